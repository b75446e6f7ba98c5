package e2e

import (
	"slices"
	"sync/atomic"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestPluginAdoptsIntoASetThatExistsWhereverItIsInterrupted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	s.NewMachineSet("app", 1, scenario.PreDrainHooks("Rebalance"))
	own := s.WaitRunning("app", 1)
	var before machinev1.MachineSet
	s.Get("app", &before)
	p.terraformServer("old-a", cloudsim.ServerSeed{})
	p.terraformServer("old-b", cloudsim.ServerSeed{})
	adopt := pluginAdopt("old-*", "app", "--yes", "--apply")

	scenario.Update(s, s.Name("old-a"), func(node *corev1.Node) { node.Labels["disk"] = "nvme" })
	require.Contains(t, p.run(1, pluginAdopt("old-a*", "app", "--dry-run")...).stdout, "does not give a successor")
	adopt = append(adopt, "--ignore-node-label=disk")
	require.Contains(t, p.run(1, append(adopt, "--flavor=flex-8-2")...).stderr, "keeps its template")
	s.Kubectl("label", "machinesets.machine.openshift.io", "app", "argocd.argoproj.io/instance=nodes")
	require.Contains(t, p.run(1, adopt...).stderr, "Argo CD manages MachineSet app")
	adopt = append(adopt, "--sync-paused")

	// The patches are: two owners, the wider selector, two labels, and the first selector.
	for _, allowed := range []int32{2, 4, 5} {
		proxy, err := s.Cluster.StartAPIProxy(nil)
		require.NoError(t, err)
		t.Cleanup(proxy.Close)
		var patches atomic.Int32
		proxy.Fail(func(r cluster.APIRequest) bool { return r.Verb == "patch" && patches.Add(1) > allowed },
			0, cluster.ErrHangUp)
		require.Contains(t, p.as(proxy.Config()).run(2, adopt...).stderr, "continues from here")
	}
	t.Log(p.run(0, adopt...).stderr)

	set := scenario.WaitFor(s, "app", "count all three", func(set *machinev1.MachineSet) bool {
		return set.Status.ObservedGeneration == set.Generation && set.Status.FullyLabeledReplicas == 3
	})
	require.EqualValues(t, 3, *set.Spec.Replicas)
	require.Equal(t, before.Spec.Selector, set.Spec.Selector)
	require.Equal(t, slices.Concat(own, []string{s.Name("old-a"), s.Name("old-b")}), s.WaitRunning("app", 3))
	require.Equal(t, before.Spec.Template.Spec.LifecycleHooks, s.Machine(s.Name("old-a")).Spec.LifecycleHooks)
	require.Equal(t, 1, s.Cloud.Count(createServer))
	require.Zero(t, s.Cloud.Count(deleteServer))
	require.Contains(t, p.run(0, adopt...).stderr, "Nothing to do")
}
