version: 2
project_name: esctl

before:
  hooks:
    - rm -rf build
    - sh -c 'SOURCE_DATE_EPOCH=$(git log -1 --format=%ct) go run ./internal/dev/reference -man build/man'
    - mkdir -p build/completions
    - sh -c 'go run ./cmd/esctl completion bash > build/completions/esctl.bash'
    - sh -c 'go run ./cmd/esctl completion zsh > build/completions/_esctl'
    - sh -c 'go run ./cmd/esctl completion fish > build/completions/esctl.fish'
    - sh -c 'go run ./cmd/esctl completion powershell > build/completions/esctl.ps1'

builds:
  - main: ./cmd/esctl
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X esctl/commands.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - CHANGELOG.md
      - docs
      - examples
      - { src: build/completions/*, dst: completions }
      - { src: build/man/*, dst: man }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    description: Find out why an Elasticsearch or OpenSearch cluster is slow, and fix it
    maintainer: The esctl project
    license: Apache-2.0
    section: utils
    contents:
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { src: build/completions/esctl.bash, dst: /usr/share/bash-completion/completions/esctl }
      - { src: build/completions/esctl.fish, dst: /usr/share/fish/vendor_completions.d/esctl.fish }
      - { src: build/completions/_esctl, dst: /usr/share/zsh/vendor-completions/_esctl, packager: deb }
      - { src: build/completions/_esctl, dst: /usr/share/zsh/site-functions/_esctl, packager: rpm }
      - { src: LICENSE, dst: /usr/share/doc/esctl/copyright, packager: deb }
      - { src: LICENSE, dst: /usr/share/licenses/esctl/LICENSE, packager: rpm }
      - { src: CHANGELOG.md, dst: /usr/share/doc/esctl/CHANGELOG.md }
      - { src: docs, dst: /usr/share/doc/esctl/docs, type: tree }
      - { src: examples, dst: /usr/share/doc/esctl/examples, type: tree }

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .ShortCommit }}"
