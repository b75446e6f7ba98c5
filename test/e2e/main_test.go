// Package e2e runs the built provider against a real API server, upstream's controllers and the simulated cloud.
package e2e

import (
	"encoding/json"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	createServer = "POST /v1/servers"
	deleteServer = "DELETE /v1/servers/{uuid}"

	instanceStateAnnotation = "machine.openshift.io/instance-state"
)

func TestMain(m *testing.M) { scenario.Main(m) }

// requireNever fails if any version of the Machine had that phase.
func requireNever(t *testing.T, s *scenario.Scenario, machine, phase string) {
	t.Helper()
	require.NotContains(t, s.Phases(machine), phase, "phases of %s", machine)
}

// requireSent compares fields of the request that created a server with the JSON given; null expects none.
func requireSent(t *testing.T, server cloudsim.Server, fields string) {
	t.Helper()
	var sent, want map[string]any
	require.NoError(t, json.Unmarshal(server.CreateRequest, &sent))
	require.NoError(t, json.Unmarshal([]byte(fields), &want))
	for field, value := range want {
		require.Equal(t, value, sent[field], "field %s of the create request", field)
	}
}

func addressesOf(machine *machinev1.Machine, kind corev1.NodeAddressType) []string {
	var addresses []string
	for _, address := range machine.Status.Addresses {
		if address.Type == kind {
			addresses = append(addresses, address.Address)
		}
	}
	return addresses
}

func warningsOf(s *scenario.Scenario, machine string) []string {
	var warnings []string
	for _, event := range s.Events(machine) {
		if event.Type == corev1.EventTypeWarning {
			warnings = append(warnings, event.Reason+": "+event.Message)
		}
	}
	return warnings
}
