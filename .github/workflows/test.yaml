name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The makers' full images, with every module: one node each, without security.
  engine:
    name: ${{ matrix.engine }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - engine: Elasticsearch 7.17
            image: docker.elastic.co/elasticsearch/elasticsearch:7.17.28
            options: --env xpack.security.enabled=false --env ES_JAVA_OPTS="-Xms2g -Xmx2g"
          - engine: Elasticsearch 8
            image: docker.elastic.co/elasticsearch/elasticsearch:8.19.0
            options: --env xpack.security.enabled=false --env ES_JAVA_OPTS="-Xms2g -Xmx2g"
          - engine: Elasticsearch 9
            image: docker.elastic.co/elasticsearch/elasticsearch:9.1.0
            options: --env xpack.security.enabled=false --env ES_JAVA_OPTS="-Xms2g -Xmx2g"
          - engine: OpenSearch 2
            image: opensearchproject/opensearch:2.19.1
            options: --env DISABLE_SECURITY_PLUGIN=true --env DISABLE_INSTALL_DEMO_CONFIG=true --env OPENSEARCH_JAVA_OPTS="-Xms2g -Xmx2g"
          - engine: OpenSearch 3
            image: opensearchproject/opensearch:3.5.0
            options: --env DISABLE_SECURITY_PLUGIN=true --env DISABLE_INSTALL_DEMO_CONFIG=true --env OPENSEARCH_JAVA_OPTS="-Xms2g -Xmx2g"
    services:
      server:
        image: ${{ matrix.image }}
        ports: ["9200:9200"]
        env:
          discovery.type: single-node
          cluster.routing.allocation.disk.threshold_enabled: "false"
        options: >-
          ${{ matrix.options }}
          --health-cmd "curl -fsS http://localhost:9200/_cluster/health?wait_for_status=yellow"
          --health-interval 5s --health-timeout 10s --health-retries 40
    env:
      ESCTL_TEST_URL: http://127.0.0.1:9200
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make test

  # The linters, and the suite with the race detector on servers that it starts, secures and kills.
  ci:
    name: .ci/run
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
