package scenario

import (
	"encoding/json"
	"maps"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// Names that the example manifests in test/testdata/specs use, and so every scenario.
const (
	ClusterID      = cluster.InfrastructureName
	BaseDomain     = "heron.example.net"
	TokenSecret    = "heron-cloud-token"
	UserDataSecret = "heron-ignition"
	SubnetUUID     = cloudsim.ExampleSubnetUUID
	NetworkUUID    = cloudsim.ExampleNetworkUUID
)

// Labels on Machines.
const (
	ClusterLabel    = "machine.openshift.io/cluster-api-cluster"
	MachineSetLabel = "machine.openshift.io/cluster-api-machineset"
	RoleLabel       = "machine.openshift.io/cluster-api-machine-role"
)

// Tags in the cloud. They are spelt out here, not imported, so that a change in the provider fails a test.
const (
	NameTag         = "machine-api-provider-cloudscale_appuio_io_name"
	ClusterTag      = "machine-api-provider-cloudscale_appuio_io_cluster_id"
	UIDTag          = "machine-api-provider-cloudscale_uid"
	AntiAffinityTag = "machine-api-provider-cloudscale_appuio_io_antiAffinityKey"
)

// Object is a JSON object in a providerSpec.
type Object = map[string]any

// Template is the part of a Machine, or of a MachineSet's template, that an Edit changes.
type Template struct {
	Labels, Annotations map[string]string
	Spec                *machinev1.MachineSpec
	ProviderSpec        Object
}

// An Edit changes a Machine or a MachineSet's template.
type Edit func(*Template)

// Set sets a providerSpec field.
func Set(field string, value any) Edit {
	return func(t *Template) { t.ProviderSpec[field] = value }
}

// Unset removes a providerSpec field.
func Unset(field string) Edit {
	return func(t *Template) { delete(t.ProviderSpec, field) }
}

// Label sets a label on the Machine.
func Label(key, value string) Edit {
	return func(t *Template) { t.Labels[key] = value }
}

// Annotate sets an annotation on the Machine.
func Annotate(key, value string) Edit {
	return func(t *Template) { t.Annotations[key] = value }
}

// NodeLabel sets a label that the Machine passes on to its Node.
func NodeLabel(key, value string) Edit {
	return func(t *Template) { t.Spec.Labels = with(t.Spec.Labels, map[string]string{key: value}) }
}

// PreDrainHooks replaces the pre-drain hooks; with no names it removes them.
func PreDrainHooks(names ...string) Edit {
	return func(t *Template) { t.Spec.LifecycleHooks.PreDrain = hooks(names) }
}

// PreTerminateHooks replaces the pre-terminate hooks; with no names it removes them.
func PreTerminateHooks(names ...string) Edit {
	return func(t *Template) { t.Spec.LifecycleHooks.PreTerminate = hooks(names) }
}

func hooks(names []string) []machinev1.LifecycleHook {
	var hooks []machinev1.LifecycleHook
	for _, name := range names {
		hooks = append(hooks, machinev1.LifecycleHook{Name: name, Owner: "test"})
	}
	return hooks
}

// workerDefaults makes a valid worker with one private interface and no anti-affinity.
func workerDefaults(t *Template) {
	t.Labels[ClusterLabel] = ClusterID
	t.Labels[RoleLabel] = "worker"
	t.ProviderSpec = Object{
		"flavor":           "flex-16-4",
		"image":            "custom:heron-coreos",
		"zone":             "lpg1",
		"rootVolumeSizeGB": 100,
		"baseDomain":       BaseDomain,
		"tokenSecret":      Object{"name": TokenSecret},
		"userDataSecret":   Object{"name": UserDataSecret},
		"interfaces":       []Object{{"type": "Private", "addresses": []Object{{"subnetUUID": SubnetUUID}}}},
	}
}

func (s *Scenario) applyEdits(labels, annotations *map[string]string, spec *machinev1.MachineSpec, edits []Edit) {
	s.T.Helper()
	template := Template{Labels: with(*labels, nil), Annotations: with(*annotations, nil), Spec: spec, ProviderSpec: Object{}}
	if value := spec.ProviderSpec.Value; value != nil {
		require.NoError(s.T, json.Unmarshal(value.Raw, &template.ProviderSpec))
	}
	for _, edit := range edits {
		edit(&template)
	}
	raw, err := json.Marshal(template.ProviderSpec)
	require.NoError(s.T, err)
	*labels, *annotations, spec.ProviderSpec.Value = template.Labels, template.Annotations, &runtime.RawExtension{Raw: raw}
}

func with(base, extra map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	maps.Copy(merged, extra)
	return merged
}
