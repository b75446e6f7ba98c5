// Package monitoring reads the rules in rules/, their settings and the dashboard rows in dashboard/, and renders
// the manifests that are generated from them. The provider does not import it.
//
// # Changing rules and panels
//
//   - config/monitoring/rules/AREA.yaml: Prometheus rules. ${…} inserts a threshold or one of the snippets. The
//     common labels, the runbook's address and the cluster label are added for you; write by before its operand.
//   - config/monitoring/settings.yaml, inhibitions.yaml: Each alert's durations and thresholds, and what it
//     silences.
//   - config/monitoring/tests/AREA.yaml: Their promtool cases: each alert quiet, pending and firing, and each
//     record's value.
//   - docs/runbooks/ALERT.md: One runbook for each alert.
//   - config/monitoring/dashboard/NN-AREA.yaml: One row of the dashboard "Details".
//
// Then run go generate ./config/monitoring and go test ./config/monitoring. The tests also ask that each alert is
// named by a story of the noise test, or by an end-to-end test, in which s.Monitor runs the same rules with their
// durations shortened.
//
// # Changing the dashboards
//
//   - boards/NAME.yaml: The overview, the MachineSet or the fleet dashboard.
//   - NN-AREA.yaml: One row of Details.
//
// Then run go generate ./config/monitoring and go test ./config/monitoring. dashboard.go describes the fields. Give
// a panel zeroWhile if its metric is absent when there is nothing to count: an or vector(0) would show zero for a
// dead provider too.
//
// # Drawing them
//
// make dashboards needs Node.js 20 and Chromium, takes about three minutes, and is not part of CI. It runs three
// providers, each with its own simulated cloud and Prometheus, through scaling, a full quota, a cluster going quiet
// and a provider's death. A fourth Prometheus federates what the fleet's remote-write list keeps. Perses' own npm
// packages then draw ten pictures into bin/dashboards. It fails if a query does, or if a page lacks what it should
// say.
//
// # What the viewers cannot do
//
// A tile without data has a query that gives -1. The console shows no descriptions, sorts a table by its first
// column, and shows five of its rows at a time.
package monitoring
