package providerspec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func TestStoredStatusOpensWhole(t *testing.T) {
	for name, stored := range map[string]string{
		"APPUiO's provider": `{"apiVersion":"machine.appuio.io/v1beta1","instanceId":"a","status":"running"}`,
		"every field": `{"apiVersion":"machine.appuio.io/v1beta1","instanceId":"a","status":"running",
			"attempt":{"startedAt":"2026-01-02T03:04:05.000006Z","sentWith":"b","group":"c","inherited":true},"lapsedAttempts":1,
			"seenWith":"d","createdWith":"e","tokenSecret":"f","network":"g","appliedTags":["h"],"appliedVolumeTags":["i"],"controlPlane":"j",
			"timeline":{"createRequested":"2026-01-02T03:04:05.000000Z","serverCreated":"2026-01-02T03:04:06.000000Z",
			"serverRunning":"2026-01-02T03:04:07.000000Z","nodeJoined":"2026-01-02T03:04:08.000000Z",
			"deleteRequested":"2026-01-02T03:04:09.000000Z","released":"2026-01-02T03:04:10.000000Z"}}`,
	} {
		status, err := providerspec.ParseStatus(&runtime.RawExtension{Raw: []byte(stored)})
		require.NoError(t, err, name)
		encoded, err := status.Encode()
		require.NoError(t, err, name)
		assert.JSONEq(t, stored, string(encoded.Raw), name)
	}
}

func TestAnUnreadableAttemptIsAnErrorAndNotNoAttempt(t *testing.T) {
	_, err := providerspec.ParseStatus(&runtime.RawExtension{Raw: []byte(`{"attempt":"yes"}`)})
	assert.ErrorContains(t, err, "status.providerStatus")
}
