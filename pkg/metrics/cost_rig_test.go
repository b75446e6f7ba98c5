package metrics

import (
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cloudresources"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cost"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// figures are the series of a metric, by their label values in the order of the labels' names, without namespace.
type figures = map[string]float64

// costRig is a leader that reads the ConfigMap and polls the cloud when the test says so.
type costRig struct {
	*testbed.Bed
	registry *prometheus.Registry
	loader   *cost.Loader
	poller   *cloudresources.Poller
	orphans  []string
}

func newCostRig(t *testing.T) *costRig {
	r, elected := &costRig{Bed: testbed.New(t), registry: prometheus.NewPedanticRegistry()}, make(chan struct{})
	close(elected)
	r.loader = cost.NewLoader(cost.Options{
		Cache: r.Client, Live: r.Client, Namespace: testbed.Namespace, Projects: r.Projects, Events: r.Events,
		Clock: r.Clock,
	})
	r.poller = cloudresources.NewPoller(r.Projects, r.Clock, timing.Of(timing.Intervals{}))
	recorder := NewRecorder(r.registry, nil)
	recorder.WatchCost(r.loader.Settings, r.Projects.Entries, r.poller.Of, func() []string { return r.orphans })
	require.True(t, recorder.WatchCloudResources(r.Projects.Entries, r.poller.Of))
	r.registry.MustRegister(&Fleet{Reader: r.Client, Clock: r.Clock, Recorder: recorder, Elected: elected})
	return r
}

func (r *costRig) declare(key, text string) {
	configMap := &corev1.ConfigMap{}
	configMap.Namespace, configMap.Name, configMap.Data = testbed.Namespace, cost.ConfigMapName, map[string]string{}
	_, err := controllerutil.CreateOrUpdate(r.Ctx, r.Client, configMap, func() error {
		configMap.Data[key] = text
		return nil
	})
	require.NoError(r.T, err)
	r.loader.Load(r.Ctx)
}

// listServers reads what the provider lists anyway.
func (r *costRig) listServers() {
	require.NoError(r.T, r.Projects.Sync(r.Ctx, r.Client))
	for _, entry := range r.Projects.Entries() {
		_, err := entry.Project.Servers.Since(r.Ctx, time.Now())
		require.NoError(r.T, err)
		_, err = entry.Project.Flavors.All(r.Ctx)
		require.NoError(r.T, err)
	}
}

// listAll gives the poller time for every list.
func (r *costRig) listAll() {
	for range 15 {
		r.Clock.Step(2 * time.Minute)
		r.listServers()
		r.poller.Poll(r.Ctx)
	}
}

func (r *costRig) addMachine(name, set, flavor string, edits ...testbed.Edit) cloudsim.Server {
	_, server := r.RunningMachine(name, append(edits, testbed.Label(machines.SetLabel, set))...)
	r.Project.SetFlavor(server.UUID, flavor)
	return server
}

func (r *costRig) addSet(name string, replicas int32, flavor string, annotations map[string]string) {
	set := &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: name, Annotations: annotations},
		Spec:       machinev1.MachineSetSpec{Replicas: &replicas},
	}
	set.Spec.Template.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: []byte(
		`{"flavor": "` + flavor + `", "image": "x", "rootVolumeSizeGB": 120, "tokenSecret": {"name": "token"}}`)}
	require.NoError(r.T, r.Client.Create(r.Ctx, set))
}

// withToken puts the token into a Secret of its own, and has a Machine name that.
func (r *costRig) withToken(secret, token string) testbed.Edit {
	r.SetSecret(secret, projects.TokenKey, token)
	return testbed.Spec(func(spec *providerspec.Spec) { spec.TokenSecret.Name = secret })
}

// withSecondToken is withToken for another token of the same project.
func (r *costRig) withSecondToken() testbed.Edit {
	r.Project.AddToken("second-token")
	return r.withToken("second", "second-token")
}

// scrape returns the gauges by name, and fails if that takes a cloud call.
func (r *costRig) scrape() map[string]figures {
	calls := r.Cloud.Count("")
	families, err := r.registry.Gather()
	require.NoError(r.T, err)
	require.Equal(r.T, calls, r.Cloud.Count(""))
	all := map[string]figures{}
	for _, family := range families {
		series := figures{}
		for _, metric := range family.GetMetric() {
			var values []string
			for _, label := range metric.GetLabel() {
				if label.GetName() != "namespace" {
					values = append(values, label.GetValue())
				}
			}
			series[strings.Join(values, " ")] = metric.GetGauge().GetValue()
		}
		all[strings.TrimPrefix(family.GetName(), prefix)] = series
	}
	return all
}
