package promise

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

var update = flag.Bool("update", false, "Add what is seen to the golden files. For 'make pin' only.")

func TestMain(m *testing.M) { scenario.Main(m) }

// facts are lines of words, such as "mapi_cloudscale_leader type gauge".
type facts map[string]bool

func (f facts) add(words ...string) { f[strings.Join(words, " ")] = true }

// missing returns the pinned lines that no longer hold. A line still holds if today's has further words at its end.
func (f facts) missing(pinned []string) []string {
	held := map[string]bool{}
	for line := range f {
		words := strings.Split(line, " ")
		for count := range words {
			held[strings.Join(words[:count+1], " ")] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(pinned), func(line string) bool { return held[line] })
}

func (f facts) lines() []string { return slices.Sorted(maps.Keys(f)) }

// golden is the name of a file of facts in testdata.
type golden string

func (g golden) path() string { return filepath.Join("testdata", string(g)+".txt") }

func (g golden) read(t testing.TB) []string {
	t.Helper()
	text, err := os.ReadFile(g.path())
	if *update && os.IsNotExist(err) {
		return nil
	}
	require.NoError(t, err)
	require.NotEmpty(t, text, g.path())
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func (g golden) compare(t testing.TB, seen facts) error {
	t.Helper()
	retired := golden("retired").read(t)
	missing := slices.DeleteFunc(seen.missing(g.read(t)), func(line string) bool {
		return slices.ContainsFunc(retired, func(start string) bool { return strings.HasPrefix(line+" ", start+" ") })
	})
	if len(missing) > 0 {
		return fmt.Errorf("released lines of %s no longer hold:\n%s", g.path(), strings.Join(missing, "\n"))
	}
	return nil
}

// require fails if a pinned line is missing, with -update too: a new release keeps the promises of the earlier ones.
func (g golden) require(t testing.TB, seen facts) {
	t.Helper()
	require.NoError(t, g.compare(t, seen))
	if *update {
		g.write(t, seen)
	}
}

func (g golden) write(t testing.TB, seen facts) {
	t.Helper()
	require.NoError(t, os.WriteFile(g.path(), []byte(strings.Join(seen.lines(), "\n")+"\n"), 0o644))
}

// await is require for what a running provider shows sooner or later.
func (g golden) await(s *scenario.Scenario, observe func() facts) {
	s.T.Helper()
	s.Eventually(g.path()+" to hold", func() error { return g.compare(s.T, observe()) })
	if *update {
		g.write(s.T, observe())
	}
}

// requireNoticed shows that a reader of text makes a check that fails for each edit, given as old and new text.
func requireNoticed(t *testing.T, read func(text string) facts, text string, edits map[string]string) {
	t.Helper()
	pinned := read(text).lines()
	require.Empty(t, read(text).missing(pinned))
	for old, edited := range edits {
		require.Contains(t, text, old)
		require.NotEmpty(t, read(strings.Replace(text, old, edited, 1)).missing(pinned), "%q became %q", old, edited)
	}
}

func TestAdditionsPassAndRenamesFail(t *testing.T) {
	today := facts{"machines type gauge": true, "status .frozen boolean always": true, "added": true}
	require.Empty(t, today.missing([]string{"machines type gauge", "status .frozen boolean"}))
	gone := []string{"machine", "machines type counter", "machines type gauge stable", "type gauge"}
	require.Equal(t, gone, today.missing(gone))
}
