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
          files: ["**/cmd/**", "**/pkg/**", "**/internal/**", "!**/test/**", "!**/testbed/**", "!$test"]
          deny:
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/test
              desc: the product must not depend on its test harness
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed
              desc: the product must not depend on its test harness
        # A package imports only from its own floor or below: docs/explanation/architecture.md. Go itself keeps the top
        # floor, which is internal to each program.
        floor-1:
          list-mode: lax
          allow: [github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom]
          files: ["${base-path}/pkg/cloud/**", "${base-path}/pkg/fault/**", "${base-path}/pkg/providerspec/**", "${base-path}/pkg/userdata/**", "!$test"]
          deny:
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal
              desc: floor 1 imports only floor 1
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator
              desc: floor 1 imports only floor 1
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics
              desc: floor 1 imports only floor 1
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/report
              desc: floor 1 imports only floor 1
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller
              desc: floor 1 imports only floor 1
        floor-2:
          files: ["${base-path}/internal/**", "!${base-path}/internal/controller/**", "!$test"]
          deny:
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controller
              desc: controllers are above this package
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator
              desc: internal is below this package
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics
              desc: internal is below this package
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/report
              desc: internal is below this package
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller
              desc: internal is below this package
        floor-3:
          files: ["${base-path}/pkg/actuator/**", "${base-path}/pkg/metrics/**", "${base-path}/pkg/report/**", "!$test"]
          deny:
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller
              desc: controllers are above this package
            - pkg: github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controller
              desc: controllers are above this package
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
