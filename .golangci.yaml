version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    gocognit:
      min-complexity: 30
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      rules:
        cobra-only-in-commands:
          files: ["$all", "!**/commands/*.go", "!**/internal/dev/reference/**"]
          deny:
            - { pkg: github.com/spf13, desc: only commands parses the command line }
        http-only-in-cluster:
          files: ["$all", "!$test", "!**/internal/cluster/*.go", "!**/internal/dev/**", "!**/examples/**"]
          deny:
            - { pkg: github.com/elastic, desc: only internal/cluster speaks to the cluster }
            - { pkg: net/http, desc: only internal/cluster speaks HTTP }
        styling-only-in-render:
          files: ["$all", "!**/internal/render/**"]
          deny:
            - { pkg: github.com/charmbracelet, desc: only internal/render styles output }
            - { pkg: charm.land, desc: only internal/render drives the terminal }
            - { pkg: github.com/olekukonko, desc: only internal/render draws tables }
        results-flow-one-way:
          files: ["$all", "!**/commands/*.go", "!**/cmd/**", "!**/internal/view/**", "!**/internal/render/**", "!**/internal/dev/reference/**"]
          deny:
            - { pkg: esctl/commands, desc: packages return values and commands render them }
            - { pkg: esctl/internal/view, desc: packages return values and commands render them }
            - { pkg: esctl/internal/render, desc: packages return values and commands render them }
        pure-packages-need-no-client:
          files: ["**/analyzers/*.go", "**/profiles/*.go", "**/internal/activity/**", "**/internal/lint/**", "**/internal/mapping/**", "**/internal/query/**",
            "**/internal/reshape/**", "**/internal/sizing/**", "**/internal/stored/**", "**/internal/view/**", "**/internal/migrate/replicate/**",
            "**/internal/migrate/rewrite/**", "**/internal/migrate/verify/**", "!$test"]
          deny:
            - { pkg: esctl/internal/cluster, desc: these packages take values from internal/stored }
        only-commands-use-the-migration:
          files: ["**/internal/export/**", "**/internal/tenants/**"]
          deny:
            - { pkg: esctl/internal/migrate, desc: what they share with it is in internal/reshape }
        no-test-tools-in-the-product:
          files: ["$all", "!$test", "!**/internal/dev/**"]
          deny:
            - { pkg: esctl/internal/dev, desc: internal/dev is for tests and the demo }
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [esctl]
