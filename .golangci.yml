version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    depguard:
      rules:
        product:
          files: ["**/cmd/**", "**/pkg/**", "**/internal/**", "!**/test/**", "!$test"]
          deny:
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/test
              desc: the product must not depend on its test harness
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Quick fixes are matters of taste, and messages may start with a Kubernetes kind.
      checks: ["all", "-QF*", "-ST1000", "-ST1003", "-ST1005", "-ST1016", "-ST1020", "-ST1021", "-ST1022"]
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
