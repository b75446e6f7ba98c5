package noise

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

func TestTimersAgreeWithPrometheus(t *testing.T) {
	const history = "011101111100100001000001111111000000"
	active := activity{steps: map[int]bool{}}
	for at, value := range history {
		active.steps[at] = value == '1'
	}
	raised := applyTimers(active, stepsIn(t, "90s"), stepsIn(t, "2m"), len(history)-1)
	require.NotEmpty(t, raised.firing)

	cases := fmt.Sprintf("rule_files: [rules.yaml]\nevaluation_interval: 30s\ntests:\n"+
		"- input_series: [{series: x, values: %s}]\n  promql_expr_test:\n",
		strings.Join(strings.Split(history, ""), " "))
	for at := range len(history) {
		want := ""
		for state, steps := range map[string][]int{"pending": raised.pending, "firing": raised.firing} {
			if slices.Contains(steps, at) {
				want = fmt.Sprintf(`{value: 1, labels: 'ALERTS{alertname="A", alertstate=%q}'}`, state)
			}
		}
		cases += fmt.Sprintf("  - {eval_time: %ds, expr: ALERTS, exp_samples: [%s]}\n", 30*at, want)
	}
	const rules = "groups: [{name: g, rules: [{alert: A, expr: x == 1, for: 90s, keep_firing_for: 2m}]}]"
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cases.yaml"), []byte(cases), 0o600))
	promtool, err := cluster.Tool("promtool")
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), promtool, "test", "rules", filepath.Join(dir, "cases.yaml"))
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
