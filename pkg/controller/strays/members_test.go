package strays_test

import (
	"net/http"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/strays"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestLeftoverMembersAreThoseThatNoMachineWillRemove(t *testing.T) {
	const listMembers = "GET /v1/load-balancers/pools/{uuid}/members"
	sim := cloudsim.Start(cloudsim.Options{})
	t.Cleanup(sim.Close)
	seeded := sim.AddProject("one")
	seeded.SeedExample(0)
	seeded.AddToken("token")
	balancer := seeded.AddLoadBalancer("ingress").UUID
	recorded, forgotten := seeded.AddPool(balancer, "https").UUID, seeded.AddPool(balancer, "http").UUID
	seeded.AddPool(seeded.AddLoadBalancer("k8s-service-"+balancer).UUID, "tcp/443")
	add := func(pool, machine, cluster string) string {
		return seeded.AddMember(pool, cloudsim.MemberSeed{Address: "10.0.0.9", ProtocolPort: 443, Tags: machines.Identity{Name: machine, Cluster: cluster}.Tags()}).UUID
	}
	add(recorded, "alive", "c-one")
	add(recorded, "gone", "c-neighbour")
	add(recorded, "", "")
	want := []string{add(recorded, "gone", "c-one"), add(forgotten, "alive", "c-one")}
	fleet := []machinev1.Machine{{ObjectMeta: metav1.ObjectMeta{
		Name: "alive", Labels: map[string]string{machinev1.MachineClusterIDLabel: "c-one"},
		Annotations: map[string]string{machines.PoolsAnnotation: `{"pools":["` + recorded + `"]}`},
	}}}
	find := func() ([]*cloud.Member, error) {
		project, err := cloud.NewProject("token", cloud.Options{URL: sim.URL()})
		require.NoError(t, err)
		return strays.LeftoverMembers(t.Context(), project, fleet, map[string]bool{"c-one": true})
	}

	found, err := find()
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.ElementsMatch(t, want, []string{found[0].UUID, found[1].UUID})
	assert.Equal(t, 2, sim.Count(listMembers), "the cloud controller manager's pool is not read")
	assert.Empty(t, sim.Writes())

	sim.Inject(cloudsim.HTMLPage(http.StatusNotFound).On(listMembers))
	_, err = find()
	require.Error(t, err, "a pool that cannot be read is not an empty one")
}
