package providerspec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const serverUUID = "0b6f1c52-7d3e-4a90-9c11-5e2a8d40f7b3"

var providerIDs = map[string]string{
	"cloudscale://" + serverUUID:                        serverUUID,
	"cloudscale:///" + serverUUID:                       serverUUID,
	"cloudscale://" + serverUUID + "\r\n":               serverUUID,
	"cloudscale://0B6F1C52-7D3E-4A90-9C11-5E2A8D40F7B3": serverUUID,
	"cloudscale://":                                     "",
	"cloudscale://../volumes/" + serverUUID:             "",
	"aws:///" + serverUUID:                              "",
	serverUUID:                                          "",
}

func TestProviderIDsAreReadInBothSpellings(t *testing.T) {
	for providerID, want := range providerIDs {
		got, ok := providerspec.ParseProviderID(providerID)
		assert.Equal(t, want, got, providerID)
		assert.Equal(t, want != "", ok, providerID)
	}
	assert.Equal(t, "cloudscale://"+serverUUID, providerspec.ProviderID(serverUUID))
}

func FuzzParseProviderID(f *testing.F) {
	for providerID := range providerIDs {
		f.Add(providerID)
	}
	f.Fuzz(func(t *testing.T, providerID string) {
		uuid, ok := providerspec.ParseProviderID(providerID)
		if !ok {
			require.Empty(t, uuid)
			return
		}
		require.Regexp(t, `^[0-9a-f-]{36}$`, uuid, "it becomes part of a request's path")
		again, _ := providerspec.ParseProviderID(providerspec.ProviderID(uuid))
		require.Equal(t, uuid, again)
	})
}
