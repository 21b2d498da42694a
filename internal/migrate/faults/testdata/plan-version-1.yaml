version: 1
cluster:
  name: esctl-test
  uuid: "${cluster}"
source: ${shop}
alias: ${shop}
backup: "${backup}"
queries: []
target:
  index: ${shop}_new
  shards: 1
  replicas: 0
  settings:
    index.gc_deletes: "-1"
    index.unassigned.node_left.delayed_timeout: "0"
  mappings:
    properties:
      attrs:
        type: nested
        dynamic: strict
        properties:
          name: {type: keyword}
          value_boolean: {type: boolean}
          value_date: {type: date}
          value_double: {type: double}
          value_float: {type: float}
          value_keyword: {type: keyword}
          value_long: {type: long}
          value_text:
            type: text
            fields:
              keyword: {type: keyword, ignore_above: 256}
          value_unmapped: {type: object, enabled: false}
      title: {type: keyword}
shape:
  nest:
    - field: attrs
      slots:
        value_boolean: {type: boolean}
        value_date: {type: date}
        value_double: {type: double}
        value_float: {type: float}
        value_keyword: {type: keyword}
        value_long: {type: long}
        value_text:
          type: text
          fields:
            keyword: {type: keyword, ignore_above: 256}
fields:
  indices: ${indices}
  attributes:
    attrs:
      value_boolean: b0
      value_keyword: k0
      value_long: n0
