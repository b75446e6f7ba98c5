package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const exporterCondition = "HostExporter"

//nolint:staticcheck // The provider keeps them for older Prometheus operators.
type exporterEndpoints = corev1.Endpoints

func exporterSet(s *scenario.Scenario, set string, pairs ...string) {
	s.T.Helper()
	rolloutAnnotate(s, set, "machine-api-provider-cloudscale/host-exporter", pairs...)
}

// exporterWaitListed waits until a set's EndpointSlices and Endpoints list exactly these Machines.
func exporterWaitListed(s *scenario.Scenario, set string, port int, machines ...string) {
	s.T.Helper()
	service, want := "host-exporter-"+set, map[string]string{}
	for _, name := range machines {
		want[name] = fmt.Sprintf("%s:%d", s.Server(name).PrivateAddresses()[0], port)
	}
	s.Eventually(fmt.Sprintf("%s to list %v", service, want), func() error {
		var list discoveryv1.EndpointSliceList
		require.NoError(s.T, s.Client.List(s.Ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service}))
		inSlices, inEndpoints := map[string]string{}, map[string]string{}
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				inSlices[endpoint.TargetRef.Name] = fmt.Sprintf("%s:%d", endpoint.Addresses[0], *slice.Ports[0].Port)
			}
		}
		var endpoints exporterEndpoints
		exists := s.Exists(service, &endpoints)
		for _, subset := range endpoints.Subsets {
			for _, address := range subset.Addresses {
				inEndpoints[address.TargetRef.Name] = fmt.Sprintf("%s:%d", address.IP, subset.Ports[0].Port)
			}
		}
		if !exists || !maps.Equal(inSlices, want) || !maps.Equal(inEndpoints, want) {
			return fmt.Errorf("the slices list %v, and the Endpoints %v", inSlices, inEndpoints)
		}
		return nil
	})
}

func exporterRequests(requests []cluster.APIRequest) []cluster.APIRequest {
	return slices.DeleteFunc(requests, func(r cluster.APIRequest) bool {
		return !slices.Contains([]string{"services", "endpoints", "endpointslices", "servicemonitors"}, r.Resource)
	})
}

func TestExporterEndpointsFollowTheMachines(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	const service = "host-exporter-win"
	s.NewMachineSet("win", 1)
	first := s.WaitRunning("win", 1)
	assert.Empty(t, exporterRequests(s.Proxy.Requests()), "a cluster that does not opt in pays nothing")

	foreign := &corev1.Service{ObjectMeta: s.Meta(service), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
	s.Create(foreign)
	exporterSet(s, "win", "", "windows")
	driftWaitSet(s, "win", exporterCondition, "NameTaken", "not made by the provider")
	exporterSet(s, "win", "", "")
	driftWaitSet(s, "win", exporterCondition, "", "")
	assert.Empty(t, exporterRequests(s.Proxy.Writes()))
	require.NoError(t, s.Client.Delete(s.Ctx, foreign))

	exporterSet(s, "win", "", "windows")
	exporterWaitListed(s, "win", 9182, first...)
	s.Scale("win", 2)
	both := s.WaitRunning("win", 2)
	exporterWaitListed(s, "win", 9182, both...)
	s.WaitMetric("mapi_cloudscale_host_exporter_targets", cluster.Labels{"machineset": "win"}, 2)
	var made corev1.Service
	s.Get(service, &made)
	assert.Empty(t, made.Spec.Selector)
	assert.Equal(t, "win", made.OwnerReferences[0].Name)

	exporterSet(s, "win", "", "ninety-one hundred")
	assert.Contains(t, s.WaitEvent("win", "HostExporterInvalid").Message, "must be windows or a port")
	exporterWaitListed(s, "win", 9182, both...)
	exporterSet(s, "win", "", "9100")
	require.NoError(t, s.Client.Delete(s.Ctx, &exporterEndpoints{ObjectMeta: s.Meta(service)}))
	exporterWaitListed(s, "win", 9100, both...)

	// A candidate runs, so it is scraped too.
	s.Kubelets.RunOn(rolloutOldFlavorOnly)
	rolloutSet(s, "win", "", "enabled")
	s.EditMachineSet("win", scenario.Set("flavor", driftNewFlavor))
	s.WaitMetric("mapi_cloudscale_host_exporter_targets", cluster.Labels{"machineset": "win"}, 3)
	s.Scale("win", 0)
	exporterWaitListed(s, "win", 9100)

	s.Provider.Kill()
	exporterSet(s, "win", "", "")
	s.StartProvider()
	driftWaitSet(s, "win", exporterCondition, "", "")
	assert.False(t, s.Exists(service, &corev1.Service{}))
	assert.False(t, s.Exists(service, &exporterEndpoints{}))

	exporterSet(s, "win", "", "9100")
	exporterWaitListed(s, "win", 9100)
	require.NoError(t, s.Client.Delete(s.Ctx, &machinev1.MachineSet{ObjectMeta: s.Meta("win")}))
	s.WaitDeleted(service, &exporterEndpoints{})
}
