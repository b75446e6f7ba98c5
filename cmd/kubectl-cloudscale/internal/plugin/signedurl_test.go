package plugin

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestAURLInTheWrongPlaceIsNotPrinted(t *testing.T) {
	const signed = `https://images.invalid/rhcos.qcow2?a=b\&signature=hunter2`
	for _, c := range []struct{ line, stdin, says string }{
		{"images URL", "", "unknown command"},
		{"images list URL", "", "unknown command"},
		{"images import --timeout URL", "", "--timeout"},
		{"images import --dry-run=URL", "", "--dry-run"},
		{"images import -o URL", "", "use one of"},
		{"images import URL URL", "", "accepts 1 arg"},
		{"images import -", " \n", "has no URL"},
		{"images import -", signed + "\n" + signed, "line break"},
		{"images import -", strings.Repeat(signed, 2000), "too long"},
	} {
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString(c.stdin)
		args := append([]string{"kubectl-cloudscale", "--kubeconfig", filepath.Join(t.TempDir(), "absent")},
			strings.Fields(strings.ReplaceAll(c.line, "URL", signed))...)
		assert.Equal(t, exitTrouble, Run(t.Context(), args, streams), c.line)
		assert.Contains(t, errOut.String(), c.says)
		assert.NotContains(t, out.String()+errOut.String(), "hunter2")
	}
}
