package cloud_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestEveryAnswersTextIsEscapedButItsTags(t *testing.T) {
	const raw, escaped = "a\x1b[2J\nb", `a\x1b[2J\nb`
	w := newWorld(t)
	uuid := w.seed.AddServer(cloudsim.ServerSeed{Name: "app", Tags: map[string]string{raw: raw}}).UUID
	w.seed.SetServerName(uuid, raw)
	pool := w.seed.AddPool(w.seed.AddLoadBalancer(raw).UUID, raw).UUID

	servers, err := w.project.Servers.Since(t.Context(), time.Now())
	require.NoError(t, err)
	read, err := w.project.GetServer(t.Context(), uuid)
	require.NoError(t, err)
	for _, server := range []*cloud.Server{servers.Get(uuid), read} {
		assert.Equal(t, escaped, server.Name)
		assert.Equal(t, cloud.Tags{raw: raw}, server.Tags)
	}
	pools, err := w.project.Pools().Recent(t.Context())
	require.NoError(t, err)
	assert.Equal(t, escaped, pools[pool].LoadBalancer.Name)
}
