package e2e

import (
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// terraformServer adds a server without identity tags, and waits for its Node.
func (p *plugin) terraformServer(name string, seed cloudsim.ServerSeed) cloudsim.Server {
	seed.Name = p.s.Name(name) + "." + scenario.BaseDomain
	server := p.s.Project.AddServer(seed)
	scenario.WaitFor(p.s, p.s.Name(name), "to join", func(*corev1.Node) bool { return true })
	return server
}

func pluginAdopt(pattern, set string, further ...string) []string {
	return append([]string{
		"adopt", pattern, "--machineset", set, "--cluster-id", scenario.ClusterID,
		"--token-secret", scenario.TokenSecret, "--user-data-secret", scenario.UserDataSecret,
	}, further...)
}

func TestPluginAdoptsServersWithoutMakingOne(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	first := p.terraformServer("infra-1a", cloudsim.ServerSeed{Tags: map[string]string{"owner": "terraform"}, RootVolumeSizeGB: 50})
	second := p.terraformServer("infra-2b", cloudsim.ServerSeed{})
	p.terraformServer("app-3c", cloudsim.ServerSeed{})
	infraTaint := corev1.Taint{Key: "infra", Effect: corev1.TaintEffectNoSchedule}
	scenario.Update(s, s.Name("infra-2b"), func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, infraTaint, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	})

	plan := p.run(0, pluginAdopt("infra-*", "infra", "--dry-run")...).stdout
	require.Contains(t, plan, "tag for Machine "+s.Name("infra-1a"))
	require.Contains(t, plan, s.Name("infra-1a")+" differs from the set's template in rootVolumeSizeGB")
	require.NotContains(t, plan, "app-3c")
	require.Contains(t, p.run(1, pluginAdopt("infra-*", "infra")...).stderr, "Not confirmed")
	p.expect(1, p.answer("no\n", func() {}, pluginAdopt("infra-*", "infra")...))
	p.freeze(true)
	require.Contains(t, p.run(2, pluginAdopt("infra-*", "infra", "--yes")...).stderr, "cloud writes are frozen")
	p.freeze(false)
	require.Empty(t, s.CloudWrites())

	run := p.expect(0, p.answer("Yes\r\n", func() {}, pluginAdopt("infra-*", "infra")...))
	require.Equal(t, first.UUID, s.Server(s.Name("infra-1a")).UUID)
	require.Equal(t, "terraform", s.Server(s.Name("infra-1a")).Tags["owner"])
	require.Greater(t, strings.Index(run.stdout, "kind: MachineSet\n"), strings.LastIndex(run.stdout, "kind: Machine\n"))
	require.Empty(t, s.Machines(""), "nothing is applied unless asked")
	manifests := p.file("infra.yaml", run.stdout)
	p.run(0, "validate", "--strict", "-f", manifests)

	// The steps that it printed.
	selector := scenario.MachineSetLabel + "=infra"
	require.Contains(t, run.stderr, "oc apply -f FILE -l "+selector)
	s.Kubectl("apply", "-f", manifests, "-l", selector)
	require.False(t, s.Exists("infra", &machinev1.MachineSet{}))
	s.Kubectl("wait", "machines.machine.openshift.io", "-l", selector, "--for=jsonpath={.status.phase}=Running", "--timeout=3m")
	// Upstream's takeover can race with any write to a Machine. It then adds one for a moment, which only --apply rules out.
	s.StopProvider()
	s.Kubectl("apply", "-f", manifests)

	set := scenario.WaitFor(s, "infra", "to count both", func(set *machinev1.MachineSet) bool { return set.Status.ReadyReplicas == 2 })
	require.Equal(t, []string{s.Name("infra-1a"), s.Name("infra-2b")}, s.WaitRunning("infra", 2))
	require.Equal(t, []corev1.Taint{infraTaint}, set.Spec.Template.Spec.Taints)
	require.Equal(t, "cloudscale://"+second.UUID, *s.Machine(s.Name("infra-2b")).Spec.ProviderID)
	require.Equal(t, slices.Repeat([]string{"PATCH /v1/servers/{uuid}"}, 2), s.CloudWrites())
	require.Contains(t, p.run(0, pluginAdopt("infra-*", "infra")...).stderr, "Nothing to do")

	// The set's template makes a working server.
	s.StartProvider()
	s.Scale("infra", 3)
	s.WaitRunning("infra", 3)
}

func TestPluginAdoptAppliesTheSetOnlyAfterItsMachinesRun(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	p := pluginOf(t, s)
	p.terraformServer("app-1a", cloudsim.ServerSeed{})
	p.terraformServer("app-2b", cloudsim.ServerSeed{Tags: map[string]string{scenario.UIDTag: "of-an-earlier-machine"}})

	require.Contains(t, p.run(2, pluginAdopt("app-*", "app", "--yes", "--apply", "--timeout=1ms")...).stderr, "the MachineSet was not created")
	require.True(t, s.Exists(s.Name("app-2b"), &machinev1.Machine{}))
	require.False(t, s.Exists("app", &machinev1.MachineSet{}))

	s.StartProvider()
	proxy, err := s.Cluster.StartAPIProxy(nil)
	require.NoError(t, err)
	defer proxy.Close()
	proxy.Fail(func(r cluster.APIRequest) bool { return r.Resource == "machinesets" && r.Verb == "patch" }, 0, cluster.ErrHangUp)
	require.Contains(t, p.as(proxy.Config()).run(2, pluginAdopt("app-*", "app", "--yes", "--apply")...).stderr, "continues from here")
	require.Equal(t, "app", metav1.GetControllerOf(s.Machine(s.Name("app-1a"))).Name)

	p.run(0, pluginAdopt("app-*", "app", "--yes", "--apply")...)
	scenario.WaitFor(s, "app", "to count both", func(set *machinev1.MachineSet) bool { return set.Status.ReadyReplicas == 2 })
	require.Equal(t, []string{s.Name("app-1a"), s.Name("app-2b")}, s.WaitRunning("app", 2))
	require.Zero(t, s.Cloud.Count(createServer))
}

func TestPluginAdoptRefuses(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	p := pluginOf(t, s)
	makeControlPlane := func(node string) {
		scenario.Update(s, s.Name(node), func(node *corev1.Node) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, "node-role.kubernetes.io/control-plane", "")
		})
	}
	p.terraformServer("good", cloudsim.ServerSeed{})
	p.terraformServer("plain", cloudsim.ServerSeed{})
	makeControlPlane("plain")
	p.terraformServer("master", cloudsim.ServerSeed{})
	p.terraformServer("theirs", cloudsim.ServerSeed{Tags: map[string]string{scenario.ClusterTag: "c-other"}})
	p.terraformServer("twin", cloudsim.ServerSeed{})
	s.Project.AddServer(cloudsim.ServerSeed{Name: s.Name("twin") + ".elsewhere.example", Status: cloudsim.StatusStopped})
	s.Project.AddServer(cloudsim.ServerSeed{Name: s.Name("off"), Status: cloudsim.StatusStopped})

	refusals := map[string]string{}
	for _, server := range pluginJSON[adoptJSON](p, 1, pluginAdopt("*", "app", "--dry-run")...).Servers {
		refusals[server.Machine] = server.Refusal
	}
	require.Empty(t, refusals[s.Name("good")])
	for name, want := range map[string]string{
		"plain": "label node-role.kubernetes.io/control-plane", "master": "it is control plane: its name", "theirs": `of cluster "c-other"`,
		"twin": "would be that of the same Machine", "off": "it has no Node in this cluster",
	} {
		require.Contains(t, refusals[s.Name(name)], want)
	}
	require.Empty(t, p.run(1, pluginAdopt("*", "app", "--yes", "--apply")...).stdout)
	require.Contains(t, p.run(1, pluginAdopt("good*", "master", "--yes")...).stderr, "it is control plane")
	p.run(0, pluginAdopt("off*", "app", "--dry-run", "--without-node")...)
	require.Contains(t, p.run(2, pluginAdopt("none*", "app")...).stderr, "no server")
	require.Contains(t, p.run(2, pluginAdopt("[", "app")...).stderr, "not a valid pattern")
	s.NewMachineSet("taken", 0)
	require.Contains(t, p.run(1, pluginAdopt("good*", "taken", "--yes")...).stderr, "would delete Machines beyond its replicas")

	run := p.answer("y\n", func() { makeControlPlane("good") }, pluginAdopt("good*", "app")...)
	require.Contains(t, p.expect(2, run).stderr, "have changed since the plan was shown")
	require.Empty(t, s.CloudWrites())
	require.Empty(t, s.Machines(""))
}
