package specdiff_test

import (
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
)

func TestSettingsShowAsDriftAndReplaceNothing(t *testing.T) {
	type machine = machinev1.Machine
	provider := func(changes object) func(*machine) {
		return func(m *machine) { m.Spec.ProviderSpec = specWith(t, changes).ProviderSpec }
	}
	pool := func(uuid string, port, monitorPort int) func(*machine) {
		return provider(object{"loadBalancerPools": []object{{"uuid": uuid, "port": port, "monitorPort": monitorPort}}})
	}
	tainted := func(m *machine) { m.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}} }
	for name, test := range map[string]struct {
		template, machine func(*machine)
		want              string
	}{
		"a label changed": {
			template: func(m *machine) { m.Labels["team"] = "b" }, want: "labels (template team=b, Machine team=a)",
		},
		"a Node label added": {
			template: func(m *machine) { m.Spec.Labels = map[string]string{"rack": "7"} },
			want:     "labels (template Node label rack=7, Machine none)",
		},
		"a taint added":   {template: tainted, want: "taints (template gpu:NoSchedule, Machine none)"},
		"a taint dropped": {machine: tainted, want: "taints (template none, Machine gpu:NoSchedule)"},
		"a hook added": {
			template: func(m *machine) { m.Spec.LifecycleHooks.PreDrain = []machinev1.LifecycleHook{{Name: "ceph"}} },
			want:     "hooks (template preDrain ceph, Machine none)",
		},
		"tags changed": {
			template: provider(object{"rootVolumeTags": object{"backup": "yes"}}),
			machine:  provider(object{"tags": object{"a": "", "b": "", "c": "", "d": "", "e": "", "f": "", "g": ""}}),
			want:     "tags (template root volume backup=yes, Machine a= + b= + c= + d= + e= + 2 more)",
		},
		"a pool's port changed": {
			template: pool(network, 443, 1936), machine: pool(network, 80, 80),
			want: "pools (template " + network + " port 443 monitor port 1936, Machine " + network + " port 80)",
		},
		"a pool respelt": {
			template: pool(strings.ToUpper(network), 80, 80),
			machine:  provider(object{"loadBalancerPools": []object{{"uuid": network, "port": 80}}}),
		},
		"wrong tags in the template": {
			template: provider(object{"tags": "a"}), machine: provider(object{"tags": object{"a": "b"}}),
		},
		"what others and the provider add": {
			template: func(m *machine) { m.Labels["machine.openshift.io/zone"] = "rma1" },
			machine: func(m *machine) {
				m.Labels["machine.openshift.io/zone"], m.Labels["owner"] = "lpg1", "ops"
				m.Spec.Labels = map[string]string{"rack": "7"}
				m.Spec.LifecycleHooks.PreDrain = []machinev1.LifecycleHook{{Name: machines.PoolsHook}, {Name: "ceph"}}
			},
		},
		"a candidate lacks only the Machine labels": {
			template: tainted, machine: func(m *machine) { m.OwnerReferences, m.Labels = nil, nil },
			want: "taints (template gpu:NoSchedule, Machine none)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			set := &machinev1.MachineSet{}
			set.Spec.Template.Labels, set.Spec.Template.Spec = map[string]string{"team": "a"}, specWith(t, nil)
			model, member := machines.FromTemplate(set).DeepCopy(), machines.FromTemplate(set).DeepCopy()
			if test.template != nil {
				test.template(model)
			}
			if test.machine != nil {
				test.machine(member)
			}
			set.Spec.Template.Labels, set.Spec.Template.Spec = model.Labels, model.Spec

			report := specdiff.Compare(set, member, cloudInSync())
			assert.Equal(t, test.want, report.String())
			assert.Empty(t, report.Outdated())
		})
	}
}
