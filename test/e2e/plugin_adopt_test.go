package e2e

import (
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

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
	require.Contains(t, p.run(2, pluginAdopt("good*", "taken", "--yes")...).stderr, "exists, so pass --apply")

	run := p.answer("y\n", func() { makeControlPlane("good") }, pluginAdopt("good*", "app")...)
	require.Contains(t, p.expect(2, run).stderr, "have changed since the plan was shown")
	require.Empty(t, s.CloudWrites())
	require.Empty(t, s.Machines(""))
}

func TestPluginAdoptRefusesWhatAHealthCheckWouldDelete(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	p := pluginOf(t, s)
	p.terraformServer("good", cloudsim.ServerSeed{})
	s.Project.SetStatus(p.terraformServer("stopped", cloudsim.ServerSeed{}).UUID, cloudsim.StatusStopped)
	sick := p.terraformServer("sick", cloudsim.ServerSeed{})
	s.Kubelets.RunOn(func(server cloudsim.Server) bool { return server.UUID != sick.UUID })
	scenario.WaitFor(s, s.Name("sick"), "stop being Ready", func(n *corev1.Node) bool { return !cluster.NodeReady(n) })
	s.Project.AddServer(cloudsim.ServerSeed{Name: s.Name("nodeless"), Status: cloudsim.StatusStopped})
	s.NewHealthCheck("app", intstr.FromString("100%"))

	refusals := map[string]string{}
	plan := pluginJSON[adoptJSON](p, 1, pluginAdopt("*", "app", "--dry-run", "--without-node")...)
	for _, server := range plan.Servers {
		refusals[server.Machine] = server.Refusal
	}
	require.Empty(t, refusals[s.Name("good")])
	for name, sign := range map[string]string{
		"stopped": "it is stopped", "sick": "its Node has Ready=Unknown", "nodeless": "it has no Node",
	} {
		require.Contains(t, refusals[s.Name(name)], sign+", so MachineHealthCheck app would delete it")
	}
	p.run(1, pluginAdopt("stopped*", "app", "--yes", "--apply")...)
	require.Empty(t, s.CloudWrites())

	uncovered := p.run(0, pluginAdopt("stopped*", "other", "--dry-run")...).stdout
	require.Contains(t, uncovered, "is stopped, and a health check that is added later would delete it")
}

func TestPluginAdoptCarriesNodeLabelsOverAndAddsNone(t *testing.T) {
	t.Parallel()
	const worker, rack = "node-role.kubernetes.io/worker", "topology.rook.io/rack"
	s := scenario.New(t)
	p := pluginOf(t, s)
	for _, name := range []string{"ceph-a", "ceph-b"} {
		p.terraformServer(name, cloudsim.ServerSeed{})
		scenario.Update(s, s.Name(name), func(node *corev1.Node) {
			node.Labels[worker], node.Labels["disk"], node.Labels[rack] = "", "nvme", name
			node.Labels["csi.cloudscale.ch/zone"] = "rma1"
		})
	}
	before := s.Node(s.Name("ceph-a")).Labels

	refused := p.run(1, pluginAdopt("ceph-*", "ceph", "--yes")...).stderr
	require.Contains(t, refused, "the Nodes differ in the label "+rack)
	refused = p.run(2, pluginAdopt("ceph-*", "ceph", "--ignore-node-label=[")...).stderr
	require.Contains(t, refused, "not a valid pattern")
	require.Empty(t, s.CloudWrites())
	withRole := pluginAdopt("ceph-*", "ceph", "--dry-run", "--ignore-node-label=*.rook.io/*", "--role=db")
	plan := p.run(0, withRole...).stdout
	require.Contains(t, plan, "Node "+s.Name("ceph-a")+" gains the label node-role.kubernetes.io/db")
	require.NotContains(t, plan, rack)

	plan = p.run(0, pluginAdopt("ceph-a*", "ceph", "--yes", "--apply")...).stderr
	require.Contains(t, plan, "Node labels of the set: disk=nvme,"+worker+"=,"+rack+"=ceph-a\n")
	require.Equal(t, before, s.Node(s.Name("ceph-a")).Labels)
	s.Scale("ceph", 2)
	for _, name := range s.WaitRunning("ceph", 2) {
		scenario.WaitFor(s, name, "be in the rack", func(n *corev1.Node) bool { return n.Labels[rack] == "ceph-a" })
	}
}

func TestPluginAdoptTakesPoolMembersOverWithoutAGap(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	pool, ofService := poolsNew(s, "ingress"), poolsNew(s, "k8s-service-618a6cc8-d757-4fab-aa10-d49dc47e667b")
	var members []cloudsim.Member
	for _, name := range []string{"infra-a", "infra-b"} {
		seed := cloudsim.MemberSeed{
			Name: name, Address: p.terraformServer(name, cloudsim.ServerSeed{}).PrivateAddresses()[0],
			ProtocolPort: 443, MonitorPort: 1936, Tags: map[string]string{"owner": "terraform"},
		}
		members = append(members, s.Project.AddMember(pool, seed))
		s.Project.AddMember(ofService, seed)
	}
	p.terraformServer("plain", cloudsim.ServerSeed{})
	s.Project.AddMember(pool, cloudsim.MemberSeed{
		Address: p.terraformServer("claimed", cloudsim.ServerSeed{}).PrivateAddresses()[0], ProtocolPort: 443,
		Tags: map[string]string{scenario.ClusterTag: "c-other"},
	})
	const takeOver = "--pool-members=take-over"

	found := pluginJSON[adoptJSON](p, 1, pluginAdopt("infra-*", "infra", "--dry-run")...).Servers[0].PoolMembers
	require.Len(t, found, 1)
	require.Equal(t, []string{members[0].UUID, "undecided"}, []string{found[0].UUID, found[0].Action})
	for want, arguments := range map[string][]string{
		"pass " + takeOver:               pluginAdopt("infra-*", "infra", "--yes"),
		"differ in their pools or ports": pluginAdopt("[ip]*", "infra", "--yes", takeOver),
		"cannot be taken over":           pluginAdopt("claimed*", "infra", "--yes", takeOver),
	} {
		require.Contains(t, p.run(1, arguments...).stderr, want)
	}
	require.Contains(t, p.run(2, pluginAdopt("infra-*", "infra", "--pool-members=yes")...).stderr, "take-over or leave")
	left := p.run(0, pluginAdopt("infra-*", "infra", "--dry-run", "--pool-members=leave")...).stdout
	require.Contains(t, left, "the pool members stay yours")
	require.Empty(t, s.CloudWrites())

	s.Cloud.Inject(cloudsim.Fault{Status: 400}.On(poolsChangeMember).Once())
	adopt := pluginAdopt("infra-*", "infra", "--yes", "--apply", takeOver)
	require.Contains(t, p.run(2, adopt...).stderr, "continues from here")
	require.Empty(t, s.Machines(""))
	run := p.run(0, adopt...)
	t.Log(run.stderr)
	require.Contains(t, run.stderr, "2 pool members from Terraform's state")
	for i, name := range s.WaitRunning("infra", 2) {
		poolsWaitJoined(s, name)
		require.True(t, poolsHooked(s.Machine(name)))
		members[i].Tags[scenario.NameTag], members[i].Tags[scenario.ClusterTag] = name, scenario.ClusterID
		require.Equal(t, members[i:i+1], s.MembersOf(pool, name))
	}
	require.Equal(t, 3, s.Cloud.Count(poolsChangeMember), "one refusal, and the tags of each member")
	require.Zero(t, s.Cloud.Count(poolsAddMember)+s.Cloud.Count(poolsRemoveMember))
	require.Contains(t, p.run(0, adopt...).stderr, "Nothing to do")

	s.DeleteMachine(s.Name("infra-a"))
	s.WaitGone(s.Name("infra-a"))
	require.Empty(t, s.MembersOf(pool, s.Name("infra-a")))
	for _, name := range s.WaitRunning("infra", 2) {
		poolsWaitJoined(s, name)
		require.Equal(t, 1936, s.MembersOf(pool, name)[0].MonitorPort)
	}
}
