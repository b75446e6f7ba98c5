package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestPoolsAndVolumesAlertUntilTheyAreMended(t *testing.T) {
	t.Parallel()
	const blocked, attached = "CloudscalePoolMembershipBlocked", "CloudscaleVolumesNotDetaching"
	s := scenario.New(t, scenario.WithMonitoring())
	m := s.Monitor(blocked, attached)
	pool := poolsNew(s, "ingress")
	refusal := s.Cloud.Inject(cloudsim.Fault{Route: poolsAddMember, Status: 400, Body: `{"subnet":["The subnet is in another zone."]}`})
	infra := s.NewMachine("infra", poolsServe(pool), scenario.Label(scenario.MachineSetLabel, "infra"))
	storage := s.NewMachine("storage", scenario.Label(scenario.MachineSetLabel, "storage"))
	volume := storageAttach(s, storage)
	s.DeleteMachine(storage)

	m.WaitFiring(blocked, cluster.Labels{"machineset": "infra"})
	poolsWaitBlocked(s, infra, "The subnet is in another zone")
	m.WaitFiring(attached, cluster.Labels{"machineset": "storage"})
	m.WaitPanels("pools")

	refusal()
	s.Project.DetachVolume(volume.UUID)
	poolsWaitJoined(s, infra)
	m.WaitResolved(blocked)
	m.WaitResolved(attached)
}

func TestPoolsAlertOnAFloatingIPThatLosesItsServer(t *testing.T) {
	t.Parallel()
	const alert = "CloudscaleFloatingIPAbandoned"
	s := scenario.New(t, scenario.WithMonitoring())
	m := s.Monitor(alert)
	m.WaitValue("mapi_cloudscale_floating_ip_warnings_total", 0)

	// The alert lasts for seconds here, and a slow machine can miss them all. So the fault is repeated.
	deleted := 0
	s.WaitUntil(alert+" to have fired", func() bool {
		deleted++
		name := s.NewMachine(fmt.Sprint("holder", deleted))
		s.WaitPhase(name, scenario.Running)
		s.Project.AddFloatingIP(s.Server(name).UUID)
		s.WaitInventory()
		s.DeleteMachine(name)
		s.WaitGone(name)
		fired, err := m.Query(s.Ctx, fmt.Sprintf(`max_over_time(ALERTS{alertname=%q, alertstate="firing"}[10m])`, alert))
		require.NoError(t, err)
		return len(fired) > 0
	})
	m.WaitResolved(alert)
}
