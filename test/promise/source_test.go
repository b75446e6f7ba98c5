package promise

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// source is type-checked code. It has what no affordable run shows: rare reasons, and keys that are mostly left out.
type source []*packages.Package

func loadSource(dir string, patterns ...string) (source, error) {
	mode := packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: mode}, patterns...)
	if err == nil && packages.PrintErrors(loaded) > 0 {
		err = fmt.Errorf("%v do not compile", patterns)
	}
	return loaded, err
}

var loadProduct = sync.OnceValues(func() (source, error) {
	return loadSource("../..", "./cmd/...", "./internal/...", "./pkg/...")
})

func product(t *testing.T) source {
	loaded, err := loadProduct()
	require.NoError(t, err)
	return loaded
}

func sample(t *testing.T, code string) source {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/cloudscale\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sample.go"), []byte("package sample\n"+code), 0o600))
	loaded, err := loadSource(dir, ".")
	require.NoError(t, err)
	return loaded
}

// provider leaves out the code that only reads the provider's names, where an old spelling could hide a rename.
// The error classes have a check of their own.
func (s source) provider() source {
	others := regexp.MustCompile(`/(kubectl-cloudscale|internal/plugin|pkg/report|fault)(/|$)`)
	return slices.DeleteFunc(slices.Clone(s), func(p *packages.Package) bool { return others.MatchString(p.PkgPath) })
}

func stringOf(value types.TypeAndValue) string {
	if value.Value == nil || value.Value.Kind() != constant.String {
		return ""
	}
	return constant.StringVal(value.Value)
}

var (
	camelCase = regexp.MustCompile(`^([A-Z]+[a-z]+)+[A-Z]*$`)
	// ownKey matches annotations, labels, tags, hooks, the state ConfigMap, Leases and environment variables.
	ownKey = regexp.MustCompile(`^(machine-api-provider-cloudscale[/_-]\S*\w|capacity\.cluster-autoscaler\S+\w|` +
		`\w+\.appuio\.io|CLOUDSCALE_API_\w+)$`)
	// notReasons look like reasons, but are kinds, parts of HTTP, words of the providerSpec and of logs, or prefixes.
	notReasons = regexp.MustCompile(`^(Accept|Authorization|Bearer|ClusterAutoscaler|ConfigMap|CriticalAddonsOnly|` +
		`Endpoints|EndpointSlice|Machine|MachineAutoscaler|MachineHealthCheck|MachineSet|Node|Private|Public|Rollout|` +
		`Secret|Service|ServiceList|ServiceMonitor|\w+Metrics)$`)
)

// names returns the keys, and the condition types and the reasons of conditions and events, that the code spells.
func (s source) names() facts {
	seen := facts{}
	for _, pkg := range s {
		for expression, value := range pkg.TypesInfo.Types {
			_, literal := expression.(*ast.BasicLit)
			switch text := stringOf(value); {
			case ownKey.MatchString(text):
				seen.add("key", text)
			case literal && camelCase.MatchString(text) && !notReasons.MatchString(text):
				seen.add("reason", text)
			}
		}
	}
	return seen
}

// prefixes returns the constants to which the code appends a variable, as in "Rollout" + condition.Reason.
func (s source) prefixes() []string {
	var prefixes []string
	for _, pkg := range s {
		for expression, value := range pkg.TypesInfo.Types {
			if sum, ok := expression.(*ast.BinaryExpr); ok && sum.Op == token.ADD && value.Value == nil {
				prefixes = append(prefixes, stringOf(pkg.TypesInfo.Types[sum.X]))
			}
		}
	}
	return slices.DeleteFunc(prefixes, func(prefix string) bool { return !camelCase.MatchString(prefix) })
}

// possibleReasons are all that the code spells or could put together.
func (s source) possibleReasons() facts {
	seen, prefixes := facts{}, append(s.prefixes(), "")
	for line := range s.names() {
		if reason, ok := strings.CutPrefix(line, "reason "); ok {
			for _, prefix := range prefixes {
				seen.add(prefix + reason)
			}
		}
	}
	return seen
}

func TestTheProviderStillSpellsItsKeysAndReasons(t *testing.T) {
	t.Parallel()
	provider := product(t).provider()
	golden("names").require(t, provider.names())
	// Most pairs of a prefix and a reason never occur, so this list is kept by hand.
	require.NoError(t, golden("composed-reasons").compare(t, provider.possibleReasons()))
}

func TestARenamedKeyOrReasonIsNoticed(t *testing.T) {
	t.Parallel()
	const code = `const prefix = "machine-api-provider-cloudscale/"
		const keep = prefix + "keep"
		func event(reason string) string { return "Rollout" + reason }
		var _ = event("Halted")`
	requireNoticed(t, func(code string) facts { return sample(t, code).names() }, code,
		map[string]string{`"keep"`: `"exempt"`, "Halted": "Stopped"})
	requireNoticed(t, func(code string) facts { return sample(t, code).possibleReasons() }, code,
		map[string]string{"Rollout": "Replacement"})
}
