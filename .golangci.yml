version: "2"

run:
  build-tags: [integration, chaos, browser]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: dot-imports
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unexported-return
        - name: var-declaration

    # Imports point toward schemas. Tests may import what they like.
    depguard:
      rules:
        foundation:
          files: ["**/schemas/*.go", "**/internal/pack/*.go", "!$test"]
          deny:
            - pkg: github.com/credence-health/credence
              desc: schemas and pack import nothing of ours
        reputation:
          files: ["**/reputation/*.go", "**/auditrec/*.go", "!$test"]
          deny:
            - pkg: github.com/credence-health/credence/assessment
              desc: assessment builds on reputation, and auditrec on neither
        pure:
          list-mode: strict
          files: ["**/reputation/*.go", "**/assessment/*.go", "**/auditrec/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/text
            - github.com/credence-health/credence/schemas$
            - github.com/credence-health/credence/internal/pack$
            - github.com/credence-health/credence/internal/versions$
            - github.com/credence-health/credence/internal/readrules$
            - github.com/credence-health/credence/reputation$
        no-io:
          files: ["**/reputation/*.go", "**/assessment/*.go", "**/auditrec/*.go", "**/internal/readrules/*.go", "!$test"]
          deny:
            - { pkg: os, desc: the mathematics does no I/O }
            - { pkg: net, desc: the mathematics does no I/O }
            - { pkg: log, desc: the mathematics does no I/O }
        fhir:
          list-mode: lax
          files: ["**/producers/fhir/*.go", "!$test"]
          allow:
            - github.com/credence-health/credence/schemas$
            - github.com/credence-health/credence/internal/pack$
            - github.com/credence-health/credence/internal/versions$
            - github.com/credence-health/credence/internal/erasure$
            - github.com/credence-health/credence/auditrec$
            - github.com/credence-health/credence/producers/internal/auditlog$
          deny:
            - pkg: github.com/credence-health/credence
              desc: fhir builds on schemas, pack, versions, erasure, auditrec and auditlog alone
        producers:
          list-mode: lax
          files: ["**/producers/*.go", "!$test"]
          allow:
            - github.com/credence-health/credence/schemas$
            - github.com/credence-health/credence/producers/
            - github.com/credence-health/credence/internal/connect$
          deny:
            - pkg: github.com/credence-health/credence
              desc: producers builds on schemas, its own packages and connect alone
        publisher: # what an EHR links: no file reader, no FHIR decoder
          list-mode: strict
          files: ["**/producers/publisher/*.go", "**/producers/internal/spool/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/cespare/xxhash/v2$
            - github.com/segmentio/kafka-go
            - github.com/credence-health/credence/schemas$
            - github.com/credence-health/credence/internal/connect$
            - github.com/credence-health/credence/producers/internal/spool$
        connect:
          list-mode: lax
          files: ["**/internal/connect/*.go", "!$test"]
          allow:
            - github.com/credence-health/credence/schemas$
          deny:
            - pkg: github.com/credence-health/credence
              desc: connect builds on schemas alone
            - { pkg: github.com/redis, desc: the publisher links connect }
        engine:
          files: ["**/consumers/**/*.go", "**/consumers/*.go", "**/internal/state/*.go", "**/internal/store/*.go", "!$test"]
          deny:
            - { pkg: github.com/credence-health/credence/internal/cli, desc: the command sits on top }
            - { pkg: github.com/credence-health/credence/internal/web, desc: the HTTP server sits on top }
        agents:
          list-mode: lax
          files: ["**/internal/agents/*.go", "**/internal/publication/*.go", "!$test"]
          deny:
            - { pkg: github.com/credence-health/credence/internal/store, desc: the agents' side does no I/O }
            - { pkg: github.com/credence-health/credence/internal/patients, desc: the patients' side builds on the agents' }
        format1:
          files: ["!**/consumers/replica.go", "!$test"]
          deny:
            - { pkg: github.com/credence-health/credence/internal/format1, desc: only the replica meets the old format }
        binary:
          files: ["!$test", "!**/credencetest/*.go"]
          deny:
            - { pkg: github.com/twmb/franz-go/pkg/kfake, desc: for tests only }
            - { pkg: github.com/alicebob/miniredis, desc: for tests only }
            - { pkg: github.com/credence-health/credence/internal/rapidseed, desc: for tests only }
            - { pkg: github.com/testcontainers, desc: for tests only }
            - { pkg: github.com/credence-health/credence/credencetest, desc: for tests only }
