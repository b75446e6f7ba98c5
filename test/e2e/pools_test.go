package e2e

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	poolsListMembers  = "GET /v1/load-balancers/pools/{uuid}/members"
	poolsAddMember    = "POST /v1/load-balancers/pools/{uuid}/members"
	poolsChangeMember = "PATCH /v1/load-balancers/pools/{uuid}/members/{uuid}"
	poolsRemoveMember = "DELETE /v1/load-balancers/pools/{uuid}/members/{uuid}"
	poolsListFloating = "GET /v1/floating-ips"

	// These are stored on Machines, so they are spelt out here.
	poolsHook      = "machine-api-provider-cloudscale/load-balancer-pools"
	poolsRecord    = "machine-api-provider-cloudscale/load-balancer-pools"
	poolsCondition = "LoadBalancerPoolsJoined"

	poolsSkipDrain      = "machine.openshift.io/exclude-node-draining"
	poolsStateConfigMap = "machine-api-provider-cloudscale-state"
)

func poolsNew(s *scenario.Scenario, name string) string {
	return s.Project.AddPool(s.Project.AddLoadBalancer(name).UUID, name).UUID
}

// poolsServe has a Machine serve port 443 in each pool.
func poolsServe(pools ...string) scenario.Edit {
	var entries []scenario.Object
	for _, pool := range pools {
		entries = append(entries, scenario.Object{"uuid": pool, "port": 443})
	}
	return scenario.Set("loadBalancerPools", entries)
}

func poolsHooked(machine *machinev1.Machine) bool {
	return slices.ContainsFunc(machine.Spec.LifecycleHooks.PreDrain, func(hook machinev1.LifecycleHook) bool { return hook.Name == poolsHook })
}

func poolsWaitJoined(s *scenario.Scenario, machine string) {
	s.T.Helper()
	scenario.WaitFor(s, machine, "serve its pools", func(m *machinev1.Machine) bool {
		return machines.ServesItsPools(m) && scenario.Condition(m, poolsCondition).Status == corev1.ConditionTrue
	})
}

func poolsWaitBlocked(s *scenario.Scenario, machine, text string) {
	s.T.Helper()
	scenario.WaitFor(s, machine, "be kept from its pools by "+text, func(m *machinev1.Machine) bool {
		condition := scenario.Condition(m, poolsCondition)
		return condition.Status == corev1.ConditionFalse && strings.Contains(condition.Message, text)
	})
}

// poolsWaitChecks waits until the pool has been read twice more, and so has been acted on.
func poolsWaitChecks(s *scenario.Scenario) {
	s.T.Helper()
	before := s.Cloud.Count(poolsListMembers)
	s.WaitUntil("further looks at the pool", func() bool { return s.Cloud.Count(poolsListMembers) >= before+2 })
}

func poolsFreeze(s *scenario.Scenario, value string) {
	s.T.Helper()
	scenario.WaitFor(s, poolsStateConfigMap, "exist", func(*corev1.ConfigMap) bool { return true })
	scenario.Update(s, poolsStateConfigMap, func(c *corev1.ConfigMap) {
		c.Annotations = map[string]string{"machine-api-provider-cloudscale/freeze-cloud-writes": value}
	})
	s.WaitMetric("mapi_cloudscale_cloud_writes_frozen", nil, map[string]float64{"true": 1}[value])
}

// poolsForbidEarlyDrain fails the test if a Node is cordoned while the pool points at it.
func poolsForbidEarlyDrain(s *scenario.Scenario, pool string) {
	s.Proxy.Before(func(r cluster.APIRequest) error {
		if r.Resource == "nodes" && (r.Verb == "delete" || bytes.Contains(r.Body, []byte("unschedulable"))) {
			assert.Empty(s.T, s.MembersOf(pool, r.Name), "members at the %s of Node %s", r.Verb, r.Name)
		}
		return nil
	})
}

func TestPoolsAreJoinedOnceReadyAndLeftBeforeTheDrain(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy(), scenario.WithoutKubelets())
	web, plain := poolsNew(s, "https"), poolsNew(s, "http")
	foreign := s.Project.AddMember(web, cloudsim.MemberSeed{Address: "10.255.0.9", ProtocolPort: 443})
	poolsForbidEarlyDrain(s, web)
	name := s.NewMachine("infra", scenario.PreDrainHooks("MoveData"), scenario.Set("loadBalancerPools", []scenario.Object{
		{"uuid": strings.ToUpper(web), "port": 443, "monitorPort": 1936}, {"uuid": plain, "port": 80, "monitorPort": 80},
	}))
	s.WaitPhase(name, scenario.Provisioned)
	s.Reconcile(name)
	assert.Zero(t, s.Cloud.Count(poolsAddMember))
	assert.False(t, machines.ServesItsPools(s.Machine(name)))
	s.WaitMetric("mapi_cloudscale_pool_machines", cluster.Labels{"state": "waiting"}, 1)

	s.Kubelets.RunOn(nil)
	poolsWaitJoined(s, name)
	members := s.MembersOf(web, name)
	require.Len(t, members, 1)
	assert.Equal(t, s.Server(name).PrivateAddresses()[0], members[0].Address)
	assert.Equal(t, []any{443, 1936, true}, []any{members[0].ProtocolPort, members[0].MonitorPort, members[0].Enabled})
	assert.Subset(t, members[0].Tags, map[string]string{scenario.ClusterTag: scenario.ClusterID, scenario.UIDTag: string(s.Machine(name).UID)})
	assert.Len(t, s.MembersOf(plain, name), 1)
	assert.True(t, poolsHooked(s.Machine(name)))
	assert.Contains(t, s.WaitEvent(name, "PoolJoined").Message, members[0].Address)
	s.WaitMetric("mapi_cloudscale_pool_machines", cluster.Labels{"state": "joined"}, 1)
	s.WaitMetric("mapi_cloudscale_pool_members", cluster.Labels{"pool": web}, 1)

	s.DeleteMachine(name)
	s.WaitEvent(name, "DrainBlocked")
	poolsWaitChecks(s)
	assert.Zero(t, s.Cloud.Count(poolsRemoveMember), "the Machine serves while another hook holds it")

	s.EditMachine(name, scenario.PreDrainHooks(poolsHook))
	s.WaitGone(name)
	assert.Equal(t, []cloudsim.Member{foreign}, s.Project.Members(web))
	assert.Empty(t, s.Project.Members(plain))
	s.WaitEvent(name, "PoolLeft")
	s.WaitMetric("mapi_cloudscale_pool_member_changes_total", cluster.Labels{"change": "added"}, 2)
	s.WaitMetric("mapi_cloudscale_pool_member_changes_total", cluster.Labels{"change": "removed"}, 2)
	assert.Empty(t, warningsOf(s, name))
}

func TestPoolsFollowTheSpecAndMendWhatChangesByHand(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	first, second := poolsNew(s, "first"), poolsNew(s, "second")
	name := s.NewMachine("infra", poolsServe(first))
	poolsWaitJoined(s, name)

	s.Project.RemoveMember(s.Project.Members(first)[0].UUID)
	s.WaitUntil("the member to be made anew", func() bool { return len(s.Project.Members(first)) == 1 })

	for _, entry := range []scenario.Object{{"uuid": first, "port": 8443}, {"uuid": first, "port": 8443, "monitorPort": 1936}} {
		s.EditMachine(name, scenario.Set("loadBalancerPools", []scenario.Object{entry}))
		poolsWaitJoined(s, name)
		s.WaitUntil("the old member to go", func() bool { return len(s.Project.Members(first)) == 1 })
	}
	member := s.Project.Members(first)[0]
	assert.Equal(t, []int{8443, 1936}, []int{member.ProtocolPort, member.MonitorPort})

	s.EditMachine(name, scenario.Set("loadBalancerPools", []scenario.Object{{"uuid": first, "port": "https"}}))
	s.WaitCondition(name, poolsCondition, corev1.ConditionFalse, "InvalidSpec")
	assert.Equal(t, []cloudsim.Member{member}, s.Project.Members(first), "a broken edit changes nothing")

	s.EditMachine(name, poolsServe(second))
	poolsWaitJoined(s, name)
	s.WaitUntil("the dropped pool to be left", func() bool { return len(s.Project.Members(first)) == 0 })

	s.Project.SetMemberEnabled(s.Project.Members(second)[0].UUID, false)
	s.WaitCondition(name, poolsCondition, corev1.ConditionFalse, "MemberDisabled")
	assert.False(t, machines.ServesItsPools(s.Machine(name)))
	assert.False(t, s.Project.Members(second)[0].Enabled)

	s.EditMachine(name, scenario.Unset("loadBalancerPools"))
	scenario.WaitFor(s, name, "lose every trace of its pools", func(m *machinev1.Machine) bool {
		return !poolsHooked(m) && m.Annotations[poolsRecord] == "" && scenario.Condition(m, poolsCondition).Type == ""
	})
	assert.Empty(t, s.Project.Members(second))
}

func TestPoolsAreLeftWithoutADrain(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool, doomed := poolsNew(s, "ingress"), poolsNew(s, "doomed")
	skipped := s.NewMachine("skipped", poolsServe(pool), scenario.Annotate(poolsSkipDrain, ""), scenario.PreDrainHooks("NeverReleased"))
	unrecorded, vanished := s.NewMachine("unrecorded", poolsServe(pool)), s.NewMachine("vanished", poolsServe(pool))
	poolless := s.NewMachine("poolless", poolsServe(doomed))
	for _, name := range []string{skipped, unrecorded, vanished, poolless} {
		poolsWaitJoined(s, name)
	}
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if server, ok := s.Project.Server(r.UUID); ok && r.Route == deleteServer && phase == cloudsim.Before {
			assert.Empty(
				t,
				s.MembersOf(pool, server.Tags[scenario.NameTag]),
				"members at the deletion of %s",
				server.Name,
			)
		}
	})

	s.Project.DeleteServer(s.Server(vanished).UUID)
	scenario.WaitFor(s, vanished, "fail and lose its hook", func(m *machinev1.Machine) bool { return scenario.Phase(m) == scenario.Failed && !poolsHooked(m) })
	assert.Empty(t, s.MembersOf(pool, vanished), "the address may go to another server")

	s.Provider.Kill()
	s.Project.DeletePool(doomed)
	s.EditMachine(unrecorded, scenario.PreDrainHooks(), func(m *scenario.Template) { delete(m.Annotations, poolsRecord) })
	for _, name := range []string{skipped, unrecorded, poolless} {
		s.DeleteMachine(name)
	}
	s.RestartProvider()
	for _, name := range []string{skipped, unrecorded, poolless} {
		s.WaitGone(name)
	}
	assert.Empty(t, s.Project.Members(pool))
}

func TestPoolsThatCannotBeJoinedSaySoAndHoldNoDeletion(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	claim := func(service, annotation, value string) {
		object := &corev1.Service{ObjectMeta: s.Meta(service), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 443}}}}
		object.Annotations, object.Spec.AllocateLoadBalancerNodePorts = map[string]string{annotation: value}, new(false)
		s.Create(object)
	}
	byUUID, byName := s.Project.AddLoadBalancer("renamed"), s.Project.AddLoadBalancer(s.Name("shop"))
	claim("by-uuid", "k8s.cloudscale.ch/loadbalancer-uuid", byUUID.UUID)
	claim("by-name", "k8s.cloudscale.ch/loadbalancer-name", byName.Name)
	free := poolsNew(s, "free")

	causes := map[string]string{
		s.NewMachine("by-uuid", poolsServe(s.Project.AddPool(byUUID.UUID, "tcp/443").UUID)): "Service " + s.Namespace + "/by-uuid",
		s.NewMachine("by-name", poolsServe(s.Project.AddPool(byName.UUID, "tcp/443").UUID)): "Service " + s.Namespace + "/by-name",
		s.NewMachine("default", poolsServe(poolsNew(s, "k8s-service-"+byUUID.UUID))):        "named after a Service",
		s.NewMachine("no-pool", poolsServe(byUUID.UUID)):                                    "has no pool " + byUUID.UUID,
		s.NewMachine("public", poolsServe(free), scenario.Unset("interfaces")):              "needs a private address",
	}
	taken := s.NewMachine("taken")
	s.WaitPhase(taken, scenario.Running)
	foreign := s.Project.AddMember(free, cloudsim.MemberSeed{Address: s.Server(taken).PrivateAddresses()[0], ProtocolPort: 443})
	s.EditMachine(taken, poolsServe(free))
	causes[taken] = foreign.UUID

	for name, cause := range causes {
		poolsWaitBlocked(s, name, cause)
		assert.False(t, machines.ServesItsPools(s.Machine(name)))
		s.WaitEvent(name, "PoolMembershipBlocked")
	}
	s.WaitMetric("mapi_cloudscale_pool_machines", cluster.Labels{"state": "blocked"}, float64(len(causes)))
	s.WaitMetric("mapi_cloudscale_pool_member_changes_total", cluster.Labels{"change": "added"}, 0)

	for name := range causes {
		s.DeleteMachine(name)
	}
	for name := range causes {
		s.WaitGone(name)
	}
	assert.Equal(t, []cloudsim.Member{foreign}, s.Project.Members(free))
	assert.Zero(t, s.Cloud.Count(poolsRemoveMember))
}

func TestPoolsShowARefusalThroughoutItsPauseAndHoldNoDeletion(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Cloud.Inject(cloudsim.Fault{Route: poolsAddMember, Status: http.StatusBadRequest, Header: http.Header{"Retry-After": {"600"}}})
	name := s.NewMachine("infra", poolsServe(poolsNew(s, "ingress")))
	s.WaitCondition(name, poolsCondition, corev1.ConditionFalse, "Refused")

	// This is what a write of upstream does that began before ours.
	s.Eventually("the condition to be dropped", func() error {
		machine := s.Machine(name)
		machine.Status.Conditions = slices.DeleteFunc(machine.Status.Conditions, func(c machinev1.Condition) bool { return c.Type == poolsCondition })
		return s.Client.Status().Update(s.Ctx, machine)
	})
	s.WaitCondition(name, poolsCondition, corev1.ConditionFalse, "Refused")

	s.DeleteMachine(name)
	s.WaitGone(name)
	assert.Equal(t, 1, s.Cloud.Count(poolsAddMember))
}

func TestPoolsSpareTheControlPlane(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool := poolsNew(s, "api")
	s.SeedServer("master", cloudsim.ServerSeed{})
	name := s.NewMachine("master", poolsServe(pool), scenario.Label(scenario.RoleLabel, "master"))

	s.WaitCondition(name, poolsCondition, corev1.ConditionFalse, "ControlPlane")
	assert.Empty(t, s.CloudWrites())
	assert.False(t, poolsHooked(s.Machine(name)))
}

func TestPoolsHoldUnderTheFreezeAndInADryRun(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	pool := poolsNew(s, "ingress")
	poolsForbidEarlyDrain(s, pool)
	leaving, joining := s.NewMachine("leaving", poolsServe(pool)), s.NewMachine("joining")
	poolsWaitJoined(s, leaving)
	s.WaitPhase(joining, scenario.Running)
	members := s.Project.Members(pool)

	poolsFreeze(s, "true")
	s.EditMachine(joining, poolsServe(pool))
	s.DeleteMachine(leaving)
	s.WaitCondition(joining, poolsCondition, corev1.ConditionFalse, "Frozen")
	s.WaitCondition(leaving, poolsCondition, corev1.ConditionFalse, "Frozen")
	assert.Equal(t, members, s.Project.Members(pool))
	assert.True(t, poolsHooked(s.Machine(leaving)))
	assert.False(t, poolsHooked(s.Machine(joining)))

	s.Provider.Kill()
	scenario.Update(s, poolsStateConfigMap, func(c *corev1.ConfigMap) { c.Annotations = nil })
	shadow := s.NewProvider(cluster.ProviderOptions{})
	s.Start(shadow, "-dry-run")
	for _, change := range []string{"add member " + joining, "disable member " + leaving} {
		s.WaitUntil("the dry run to log: "+change, func() bool { return strings.Contains(shadow.Logs(), change) })
	}
	s.WaitInventory()
	shadow.Kill()
	assert.Len(t, regexp.MustCompile("would write to the cloud.*add member").FindAllString(shadow.Logs(), -1), 1, "a dry run does not repeat itself")
	assert.Equal(t, members, s.Project.Members(pool))
	assert.True(t, poolsHooked(s.Machine(leaving)))
	assert.False(t, poolsHooked(s.Machine(joining)))

	s.RestartProvider()
	poolsWaitJoined(s, joining)
	s.WaitGone(leaving)
	assert.Len(t, s.Project.Members(pool), 1)
}

func TestPoolsHoldTheDrainWhileTheTokenIsOfAnotherProject(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	pool := poolsNew(s, "ingress")
	poolsForbidEarlyDrain(s, pool)
	name := s.NewMachine("infra", poolsServe(pool))
	poolsWaitJoined(s, name)
	wrong := s.NewMarker()
	s.Cloud.AddProject("other").AddToken(wrong)
	s.SetToken(wrong)
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "ProjectUnverified")

	s.DeleteMachine(name)
	s.WaitCondition(name, poolsCondition, corev1.ConditionFalse, "ProjectUnverified")
	assert.True(t, poolsHooked(s.Machine(name)))

	s.SetToken(s.Token)
	s.WaitGone(name)
	assert.Empty(t, s.Project.Members(pool))
}

func TestPoolsTakeOneChangeAtATimeAndCostLittleAtRest(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	pool := poolsNew(s, "ingress")
	busy := make(chan struct{}, 1)
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if r.Route == poolsAddMember && phase == cloudsim.Before {
			select {
			case busy <- struct{}{}:
				// A round trip gives a second request the time to arrive.
				assert.NoError(t, s.Client.List(s.Ctx, &corev1.NamespaceList{}))
				<-busy
			default:
				t.Error("two changes of one load balancer were under way together")
			}
		}
	})
	s.NewMachineSet("infra", 6)
	names := s.WaitRunning("infra", 6)
	s.Provider.Kill()
	for _, name := range names {
		s.EditMachine(name, poolsServe(pool))
	}
	s.RestartProvider()
	for _, name := range names {
		poolsWaitJoined(s, name)
		// Other controllers follow the edit and the hook with a write each, which is not yet rest.
		s.WaitCondition(name, "Drainable", corev1.ConditionFalse, "HookPresent")
		s.WaitCondition(name, "Drifted", corev1.ConditionTrue, "Tolerated")
	}

	poolsWaitChecks(s)
	s.Cloud.ResetRequests()
	since := len(s.Proxy.Requests())
	poolsWaitChecks(s)
	var lists []cloudsim.Request
	for _, r := range s.Cloud.Requests() {
		if r.Route == poolsListMembers {
			lists = append(lists, r)
		}
	}
	// Two inventory intervals, which is a minute by default. A slow machine only widens the gap.
	assert.GreaterOrEqual(t, lists[1].Time.Sub(lists[0].Time).Seconds(), 2.0)
	assert.Empty(t, s.CloudWrites())
	for _, r := range s.Proxy.Requests()[since:] {
		assert.False(t, r.Resource == "services" && r.Namespace == "", "%s %s at rest", r.Verb, r.URL)
		assert.False(t, r.IsWrite() && r.Status == http.StatusOK && strings.Contains(string(r.Body), "load-balancer-pools"), "%s %s at rest", r.Verb, r.URL)
	}
}

func TestPoolsWarnOfAFloatingIPButNeverWaitForThat(t *testing.T) {
	t.Parallel()
	// With lists this far apart, the deletions of this test share one list however slowly they run.
	s := scenario.New(t, scenario.WithFlags("-inventory-interval=10m"))
	holder, plain, unlucky := s.NewMachine("holder"), s.NewMachine("plain"), s.NewMachine("unlucky")
	for _, name := range []string{holder, plain, unlucky} {
		s.WaitPhase(name, scenario.Running)
	}
	address := s.Project.AddFloatingIP(s.Server(holder).UUID).Address

	for _, name := range []string{holder, plain} {
		s.DeleteMachine(name)
		s.WaitGone(name)
	}
	warning := s.WaitEvent(holder, "FloatingIPAssigned")
	assert.Equal(t, corev1.EventTypeWarning, warning.Type)
	assert.Contains(t, warning.Message, address)
	assert.Empty(t, warningsOf(s, plain))
	s.WaitMetric("mapi_cloudscale_floating_ip_warnings_total", nil, 1)
	assert.Equal(t, 1, s.Cloud.Count(poolsListFloating))
	assert.Len(t, s.Project.FloatingIPs(), 1)

	s.Cloud.Inject(cloudsim.Fault{Route: poolsListFloating, Status: http.StatusInternalServerError})
	s.RestartProvider()
	s.DeleteMachine(unlucky)
	s.WaitGone(unlucky)
	assert.Greater(t, s.Cloud.Count(poolsListFloating), 1)
}
