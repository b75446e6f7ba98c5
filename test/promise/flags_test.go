package promise

import (
	"cmp"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const pluginName = "kubectl-cloudscale"

var (
	// Package flag puts the usage on a line of its own, and pflag on the same.
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--?[\w-]+)(?: (\S+))?(?:\n +\t| {2,}|\t)(.*)$`)
	flagDefault = regexp.MustCompile(`\(default ([^()]*)\)$`)
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
)

func flagsIn(command, help string) facts {
	seen := facts{}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, name, kind, usage := match[1], match[2], cmp.Or(match[3], "bool"), match[4]
		value := "none"
		if given := flagDefault.FindStringSubmatch(usage); given != nil {
			value = given[1]
		}
		seen.add(strings.TrimSpace(strings.Join([]string{command, name, kind, "default=" + value, short}, " ")))
	}
	return seen
}

// flagsOf reads the help of a command and of all below it.
func flagsOf(t *testing.T, binary string, command ...string) facts {
	help := exec.CommandContext(t.Context(), binary, slices.Concat(command[1:], []string{"--help"})...)
	help.Env = []string{"HOME=" + t.TempDir()}
	output, err := help.CombinedOutput()
	require.NoError(t, err, "%s", output)
	seen := flagsIn(strings.Join(command, " "), string(output))
	if list := commandList.FindSubmatch(output); list != nil {
		for line := range strings.Lines(string(list[1])) {
			if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
				maps.Copy(seen, flagsOf(t, binary, slices.Concat(command, []string{name})...))
			} else {
				seen.add(slices.Concat(command, []string{name})...)
			}
		}
	}
	return seen
}

func binaryOf(s *scenario.Scenario, program string) string {
	s.T.Helper()
	binary, err := s.Cluster.Binary(program)
	require.NoError(s.T, err)
	return binary
}

func TestFlagsKeepTheirNamesTypesAndDefaults(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	seen := flagsOf(t, binaryOf(s, cluster.ProviderName), "provider")
	maps.Copy(seen, flagsOf(t, binaryOf(s, pluginName), "plugin"))
	golden("flags").require(t, seen)
}

func TestAChangedFlagIsNoticed(t *testing.T) {
	const help = "  -dry-run\n    \tWrite nothing.\n  -retry-interval duration\n    \tPause. (default 1m0s)\n" +
		"  -o, --output format   Format (default text)\n      --delete          Delete\n"
	requireNoticed(t, func(help string) facts { return flagsIn("program", help) }, help, map[string]string{
		"-dry-run": "-dryrun", "duration": "int", "1m0s": "2m0s", "nothing.": "nothing. (default true)",
		"-o,": "-f,", "--output": "--output-format", "text": "json", "--delete ": "--delete string",
	})
}
