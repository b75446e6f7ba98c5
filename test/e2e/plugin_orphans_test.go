package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func (p *plugin) addNode(name, providerID string) {
	node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: providerID}}
	node.Name = p.s.Name(name)
	p.s.Create(node)
	p.Cleanup(func() { require.NoError(p, p.s.Client.Delete(p.s.Ctx, node)) })
}

func TestPluginListsStraysAndDeletesOnlyWhatIsStillSafe(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithoutKubelets())
	p := pluginOf(t, s)
	require.Contains(t, p.run(2, "orphans").stderr, "give --cluster-id and --token-secret")
	require.Equal(
		t,
		"Cluster ID: "+scenario.ClusterID+"\nNo stray servers.\n",
		p.run(0, "orphans", "--cluster-id", scenario.ClusterID, "--token-secret", scenario.TokenSecret).stdout,
	)

	s.SeedServer(s.NewMachine("app"), cloudsim.ServerSeed{})
	s.Project.AddServer(cloudsim.ServerSeed{Name: "untagged"})
	s.Project.AddServer(cloudsim.ServerSeed{Name: "theirs", Tags: map[string]string{scenario.NameTag: "theirs", scenario.ClusterTag: "c-other"}})
	strays := map[string]cloudsim.Server{}
	for _, name := range []string{"leak", "by-name", "by-id", "gets-node", "gets-machine", "retagged"} {
		strays[name] = s.SeedServer(name, cloudsim.ServerSeed{RootVolumeSizeGB: 50})
	}
	volume := s.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: strays["leak"].UUID})
	s.Project.SetServerName(strays["leak"].UUID, "leak\x1b[2J")
	p.addNode("by-name", "")
	p.addNode("renamed", "cloudscale:///"+strays["by-id"].UUID)
	pool := s.Project.AddPool(s.Project.AddLoadBalancer("router").UUID, "https").UUID
	s.Project.AddMember(pool, cloudsim.MemberSeed{Name: "leftover", Address: strays["leak"].PrivateAddresses()[0], ProtocolPort: 443, Tags: scenario.IdentityTags(s.Name("leak"))})
	byHand := s.Project.AddMember(pool, cloudsim.MemberSeed{Name: "by-hand", Address: strays["by-id"].PrivateAddresses()[0], ProtocolPort: 443})

	listed := pluginJSON[orphansJSON](p, 1, "orphans")
	require.Len(t, listed.Servers, 6)
	require.Equal(t, map[string]int{"vcpus": 24, "memoryGB": 96, "rootDiskGB": 300}, listed.Total)
	require.Len(t, listed.Members, 1)
	text := p.run(1, "orphans").stdout
	require.Contains(t, text, "4 stray servers: 16 vCPUs, 64 GB of memory, 200 GB of root disk.")
	require.Contains(t, text, "2 servers with a Node here but no Machine")
	require.Contains(t, text, `leak\x1b[2J`)

	require.Contains(t, p.run(1, "orphans", "--delete").stderr, "Not confirmed")
	require.Contains(t, p.run(1, "orphans", "--delete", "--yes", s.Name("by-name")).stdout, "oc cloudscale adopt")
	require.Contains(t, p.run(2, "orphans", "--delete", "--yes", "untagged").stderr, "no stray has the name")
	require.Contains(t, p.expect(2, p.answer("y\n", func() { p.freeze(true) }, "orphans", "--delete")).stderr, "cloud writes are frozen")
	p.freeze(false)
	require.Empty(t, s.CloudWrites())

	run := p.expect(1, p.answer("y\n", func() {
		p.addNode("gets-node", "")
		s.NewMachine("gets-machine")
		s.Project.SetServerTags(strays["retagged"].UUID, nil)
	}, "orphans", "--delete"))
	require.Contains(t, run.stderr, "Delete 4 servers with their root volumes, and 1 pool member")
	for name, server := range strays {
		_, exists := s.Project.Server(server.UUID)
		require.Equal(t, name != "leak", exists, "server %s", name)
	}
	require.Equal(t, 1, s.Cloud.Count(deleteServer))
	require.Equal(t, []cloudsim.Member{byHand}, s.Project.Members(pool))
	_, kept := s.Project.Volume(volume.UUID)
	require.True(t, kept, "the data volume")

	s.Cloud.Inject(cloudsim.Unavailable())
	require.Empty(t, p.run(2, "orphans").stdout, "an outage is no clean result")
}

func TestPluginNeverDeletesAServerNamedLikeTheControlPlane(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithoutKubelets())
	s.NewMachineSet("app", 0)
	for _, name := range []string{"master-02bd", "ibis-control-plane-0", "etcd1", "mastermind"} {
		s.Project.AddServer(cloudsim.ServerSeed{
			Name: name + ".master.example.net",
			Tags: map[string]string{scenario.NameTag: name, scenario.ClusterTag: "c-old"},
		})
	}
	run := pluginOf(t, s).run(1, "orphans", "--cluster-id=c-old", "--delete", "--yes")
	require.Contains(t, run.stdout, "will not be deleted: its name is that of a control-plane server")
	require.Contains(t, run.stderr, "Deleted server mastermind")
	require.Len(t, s.Project.Servers(), 3)
}
