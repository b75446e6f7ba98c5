package placement_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestABurstSharesOneListOfGroupsAndALaterMachineReadsAfresh(t *testing.T) {
	sim := cloudsim.Start(cloudsim.Options{})
	defer sim.Close()
	seed := sim.AddProject("heron")
	seed.AddToken(cloudsim.ExampleToken)
	project, err := cloud.NewProject(cloudsim.ExampleToken, cloud.Options{URL: sim.URL(), CallsPerSecond: 1e6})
	require.NoError(t, err)
	places := placement.New()
	request := func(machine any, seen time.Time) placement.Request {
		return placement.Request{Machine: types.UID(fmt.Sprint(machine)), Key: "app", Zone: cloudsim.ExampleZone, Cluster: "c-heron", Seen: seen}
	}

	var burst errgroup.Group
	seen := time.Now()
	for machine := range 100 {
		burst.Go(func() error {
			_, _, err := places.Reserve(t.Context(), project, request(machine, seen))
			return err
		})
	}
	require.NoError(t, burst.Wait())
	groups := seed.ServerGroups()
	assert.Len(t, groups, 25)
	assert.Equal(t, 1, sim.Count("GET /v1/server-groups"))

	roomy := seed.AddServerGroup(cloudsim.ServerGroupSeed{Name: "app", Tags: groups[0].Tags})
	group, created, err := places.Reserve(t.Context(), project, request("late", time.Now()))
	require.NoError(t, err)
	assert.False(t, created)
	assert.Equal(t, roomy.UUID, group.UUID)
}
