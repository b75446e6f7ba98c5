package templatesync_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func (r *rig) secretInUse(name string) string {
	source, err := projects.SourceOf(r.Machine(name))
	require.NoError(r.T, err)
	return source.Secret
}

func TestANewTokenFlowsOnlyOnceItSeesTheServer(t *testing.T) {
	r := newRig(t, 2)
	r.requireInSync()
	r.Delete("app-2")
	r.editTemplate(tokenSecret("next"), testbed.Label("team", "a"))
	for _, step := range []struct{ token, message string }{
		{"", "cannot be used"}, {"revoked", "cannot be used"}, {testbed.ForeignToken, "does not see its server"},
	} {
		if step.token != "" {
			r.SetSecret("next", projects.TokenKey, step.token)
		}
		assert.Equal(t, "Blocked", r.run(1))
		assert.Contains(t, r.message(), step.message)
		assert.Equal(t, testbed.TokenSecret, r.secretInUse("app-1"))
	}
	assert.Equal(t, "a", r.Machine("app-1").Labels["team"], "the rest does not wait")
	assert.Contains(t, r.pending("app-1"), "the tokenSecret waits until the new token is shown to see the server")

	r.Project.AddToken("rotated")
	r.SetSecret("next", projects.TokenKey, "rotated\n")
	r.requireInSync()
	assert.Equal(t, "next", r.secretInUse("app-1"))
	assert.Equal(t, "next", r.secretInUse("app-2"), "a deletion needs a token that works")
}

func TestADroppedSecretGivesWayToTheProvidersOwnTokenIfThatSeesTheServer(t *testing.T) {
	for killAt := range 3 {
		t.Run(fmt.Sprint("killed at ", killAt), func(t *testing.T) {
			r := newRig(t, 1)
			r.EditStatus("app-1", func(status *providerspec.Status) { status.TokenSecret = testbed.TokenSecret })
			r.requireInSync()
			r.editTemplate(testbed.Spec(func(spec *providerspec.Spec) { spec.TokenSecret = nil }))
			assert.Equal(t, "Blocked", r.run(1))
			assert.Contains(t, r.message(), projects.TokenVariable)
			assert.NotNil(t, r.spec("app-1").TokenSecret)

			r.registry = func() *projects.Registry {
				return projects.NewRegistry(r.Secrets, testbed.Token,
					cloud.Options{URL: r.Cloud.URL(), Clock: r.Clock, ListSpacing: time.Nanosecond,
						CallsPerSecond: 1e9})
			}
			r.restart()
			if killAt > 0 {
				r.killAt = r.writes + killAt
			}
			r.requireInSync()
			assert.Nil(t, r.spec("app-1").TokenSecret)
			assert.Empty(t, r.secretInUse("app-1"))
		})
	}
}
