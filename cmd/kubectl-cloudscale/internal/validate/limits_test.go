package validate

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// allocated returns the MiB that the work allocates in all, which bounds what it holds at once.
func allocated(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / (1 << 20)
}

func numbered(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "NUMBER", fmt.Sprint(i)) + "---\n")
	}
	return all.String()
}

func TestInputPastALimitIsRefusedCheaply(t *testing.T) {
	long := strings.Repeat("k", 500)
	selecting := set + "          userDataSecretSelector: {}\n"
	for name, c := range map[string]struct{ text, want string }{
		"a long string, aliased often": {
			set + "a: &a " + strings.Repeat("x", 65_000) + "\nb: [" + strings.Repeat("*a,", 20_000) + "]", "expand it",
		},
		"aliases of aliases": {
			"a: &a [" + strings.Repeat("1,", 999) + "]\nb: &b [" + strings.Repeat("*a,", 999) + "]\nc: [*b]",
			"expand it",
		},
		"an alias of itself":  {"a: &a [*a]", "nested deeper"},
		"an array of numbers": {"[" + strings.Repeat("1,", 1_500_000) + "1]", "lines and list items"},
		"nested YAML": {
			set + "a: " + strings.Repeat("{"+long+": ", 2000) + strings.Repeat("}", 2000), "deeper",
		},
		"nested JSON": {strings.Repeat("[", 9000) + strings.Repeat("]", 9000), "nested deeper"},
		"many Machines that select many Secrets": {
			numbered(500, selecting) + numbered(500, strings.Replace(secret, "ignition", "s-NUMBER", 1)) + secret,
			"limit of 20000 Secrets",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Less(t, allocated(func() {
				result, err := check(c.text, "-")
				assert.Contains(t, fmt.Sprint(result.Findings, err), c.want)
				assert.True(t, err != nil || result.Errors > 0)
			}), 256.0)
		})
	}
}

func TestTenTimesTheInputCostsAboutTenTimesAsMuch(t *testing.T) {
	for name, input := range map[string]func(int) string{
		"sets and Secrets": func(n int) string {
			return numbered(n, set+"---\n"+strings.Replace(secret, "ignition", "s-NUMBER", 1))
		},
		"values below a long path": func(n int) string {
			key := strings.Repeat("k", n)
			return set + "a: " + strings.Repeat("{"+key+": ", 50) + "[" + strings.Repeat("1,", 20*n) + "]" +
				strings.Repeat("}", 50)
		},
	} {
		cost := func(n int) float64 {
			text := input(n)
			return allocated(func() {
				_, err := check(text, "-")
				require.NoError(t, err)
			})
		}
		assert.Less(t, cost(500)/cost(50), 13.0, name)
	}
}

func TestTheSetsOfAnotherCloudAreNamedAsLeftOut(t *testing.T) {
	head, _, _ := strings.Cut(set, "          flavor:")
	result, err := check(head+"          kind: GCPMachineProviderSpec\n          machineType: n2-standard-4\n", "-")
	require.NoError(t, err)
	assert.Empty(t, result.Findings)
	assert.Zero(t, result.MachineSets)
	assert.Equal(t, []LeftOut{
		{File: "<stdin>", Line: 1, Object: "MachineSet/app", Kind: "GCPMachineProviderSpec"},
	}, result.LeftOut)

	copied := set + "          kind: GCPMachineProviderSpec\n          rootVolumeSizeGB: 5\n"
	assert.Equal(t, []string{"error 20 " + value + "rootVolumeSizeGB"}, findingsOf(t, copied), "one of ours")
}
