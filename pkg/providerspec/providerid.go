package providerspec

import (
	"strings"

	"github.com/google/uuid"
)

// providerIDPrefix must equal what cloudscale's cloud controller manager puts on Nodes: nodelink and
// the autoscaler compare the two as text.
const providerIDPrefix = "cloudscale://"

// ProviderID returns the providerID of a server.
func ProviderID(serverUUID string) string { return providerIDPrefix + serverUUID }

// ParseProviderID returns the UUID of the server that a providerID names, in the cloud's own spelling.
// It also reads the three slashes that APPUiO's provider wrote up to v0.2.5.
func ParseProviderID(providerID string) (serverUUID string, ok bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(providerID), providerIDPrefix)
	if !ok {
		return "", false
	}
	parsed, err := uuid.Parse(strings.TrimPrefix(rest, "/"))
	if err != nil {
		return "", false
	}
	return parsed.String(), true
}
