# Limits for lines that were written or changed since the revision below. Older code meets them when it is rewritten.
version: "2"

run:
  allow-parallel-runners: true

linters:
  default: none
  enable:
    - gocognit
    - lll
  settings:
    gocognit:
      min-complexity: 20
    lll:
      line-length: 120
      tab-width: 4

issues:
  new-from-rev: 710cad3
  max-issues-per-linter: 0
  max-same-issues: 0
