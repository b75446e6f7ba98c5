// Package model checks the provider's guarantees over random histories. It runs the real provider and
// upstream's real machine and drain controllers one pass at a time, against a real API server and the
// simulator on a stepped clock, so that a seed replays.
package model

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// quickRun holds unless the command line says otherwise, as `make soak` does.
var quickRun = map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.steps": "30", "rapid.nofailfile": "true"}

func TestGuaranteesHoldThroughAnyHistory(t *testing.T) {
	flag.Visit(func(given *flag.Flag) { delete(quickRun, given.Name) })
	for name, value := range quickRun {
		require.NoError(t, flag.Set(name, value))
	}
	local, err := cluster.Start(t.Context(), cluster.Options{Bare: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, local.Stop()) }()
	renderer := userdata.NewRenderer()
	defer renderer.Close()

	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, local, renderer)
		t.Repeat(w.actions())
		w.mendEverything()
		w.converge()
		w.checkConverged()
	})
}
