package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func straysWait(s *scenario.Scenario, kind string, count float64) {
	s.T.Helper()
	s.WaitMetric("mapi_cloudscale_orphaned_resources", cluster.Labels{"kind": kind}, count)
}

func straysWaitEvent(s *scenario.Scenario, reason, text string) {
	s.T.Helper()
	s.WaitUntil("the event "+reason+" about "+text, func() bool {
		return slices.ContainsFunc(s.Events(""), func(e corev1.Event) bool {
			return e.InvolvedObject.Name == poolsStateConfigMap && e.Reason == reason &&
				strings.Contains(e.Message, text)
		})
	})
}

// straysWaitSweep waits until a sweep has begun and ended.
func straysWaitSweep(s *scenario.Scenario) {
	s.T.Helper()
	for range 2 {
		since := time.Now()
		s.WaitUntil("a sweep", func() bool {
			elapsed := time.Since(since).Seconds()
			age := s.Metrics().Select("mapi_cloudscale_sweep_age_seconds", nil)
			return len(age) == 1 && age[0].Value < elapsed
		})
	}
}

func TestStraysAreReportedAndNeverDeleted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool := poolsNew(s, "ingress")
	s.Project.AddServer(cloudsim.ServerSeed{Name: "neighbour", Status: cloudsim.StatusStopped, Tags: map[string]string{scenario.NameTag: "app", scenario.ClusterTag: "c-other"}})
	s.Project.AddMember(pool, cloudsim.MemberSeed{Address: "10.255.0.8", ProtocolPort: 443})
	s.Project.AddMember(pool, cloudsim.MemberSeed{Address: "10.255.0.9", ProtocolPort: 443, Tags: map[string]string{scenario.NameTag: "app", scenario.ClusterTag: "c-other"}})
	forced, twin := s.NewMachine("forced", poolsServe(pool)), s.NewMachine("twin")
	poolsWaitJoined(s, forced)
	s.WaitPhase(twin, scenario.Running)
	orphan, member := s.Server(forced), s.MembersOf(pool, forced)[0]

	// The provider is down meanwhile, so no Machine is left to tell it of the pool.
	s.Provider.Kill()
	s.DeleteMachine(forced)
	s.RemoveFinalizers(forced)
	duplicate := s.SeedServer(twin, cloudsim.ServerSeed{Status: cloudsim.StatusStopped})
	s.Cloud.ResetRequests()
	s.RestartProvider()
	for _, kind := range []string{"adoptable_server", "duplicate_server", "pool_member"} {
		straysWait(s, kind, 1)
	}
	straysWaitEvent(s, "NodeWithoutMachine", orphan.UUID)
	straysWaitEvent(s, "StrayServer", duplicate.UUID)
	straysWaitEvent(s, "LeftoverPoolMember", member.UUID)

	// Neither a failing cloud nor a missing token is proof that a stray has gone.
	mend := s.Cloud.Inject(cloudsim.Fault{Status: http.StatusInternalServerError})
	s.WaitMetricAtLeast("mapi_cloudscale_sweep_age_seconds", nil, 3)
	assert.EqualValues(t, 3, s.Metrics().Sum("mapi_cloudscale_orphaned_resources", nil))
	mend()
	require.NoError(t, s.Client.Delete(s.Ctx, &corev1.Secret{ObjectMeta: s.Meta(scenario.TokenSecret)}))
	s.WaitCondition(twin, "CloudReconciled", corev1.ConditionFalse, "SecretMissing")
	straysWaitSweep(s)
	assert.EqualValues(t, 3, s.Metrics().Sum("mapi_cloudscale_orphaned_resources", nil))
	s.SetToken(s.Token)
	s.WaitInventory()
	straysWaitSweep(s)
	for _, write := range s.Cloud.Writes() {
		assert.NotEqual(t, http.MethodDelete, write.Method, write.Path)
	}

	s.Project.DeleteServer(orphan.UUID)
	s.Project.DeleteServer(duplicate.UUID)
	s.Project.RemoveMember(member.UUID)
	s.WaitMetric("mapi_cloudscale_orphaned_resources", nil, 0)
}

func TestStraysAreNotReportedWhileMachinesComeAndGo(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool := poolsNew(s, "ingress")
	answers := make(chan struct{})
	release := sync.OnceFunc(func() { close(answers) })
	t.Cleanup(release)
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if r.Route == createServer && phase == cloudsim.After {
			<-answers
		}
	})
	s.NewMachineSet("infra", 3, poolsServe(pool), scenario.Set("antiAffinityKey", "infra"))
	s.WaitUntil("a server that no Machine knows of yet", func() bool { return len(s.Project.Servers()) > 0 })
	s.WaitInventory()
	straysWaitSweep(s)
	s.WaitMetric("mapi_cloudscale_orphaned_resources", nil, 0)

	release()
	for _, name := range s.WaitRunning("infra", 3) {
		poolsWaitJoined(s, name)
	}
	straysWaitSweep(s)
	s.Scale("infra", 0)
	s.WaitRunning("infra", 0)
	straysWaitEvent(s, "ServerGroupRemoved", "anti-affinity group")
	straysWaitSweep(s)
	assert.Empty(t, s.Project.ServerGroups())
	assert.NotRegexp(t, "StrayServer|NodeWithoutMachine|LeftoverPoolMember", s.Provider.Logs())
}

func TestStraysOnlyOurEmptyGroupsAreRemovedAndNotWhileWritesAreStopped(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	group := func(name, cluster string) cloudsim.ServerGroup {
		tags := map[string]string{scenario.AntiAffinityTag: name}
		if cluster != "" {
			tags[scenario.ClusterTag] = cluster
		}
		return s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: name, Tags: tags})
	}
	empty, used := group("empty", scenario.ClusterID), group("used", scenario.ClusterID)
	group("inherited", "")
	group("neighbour", "c-other")
	s.Project.AddServer(cloudsim.ServerSeed{Name: "guest", Status: cloudsim.StatusStopped, Groups: []string{used.UUID}})
	s.NewMachineSet("idle", 0)

	s.StartProvider("-dry-run")
	straysWait(s, "server_group", 1)
	s.WaitUntil("the dry run to log the removal", func() bool { return strings.Contains(s.Provider.Logs(), "delete server group empty") })
	s.Provider.Kill()
	frozen := &corev1.ConfigMap{ObjectMeta: s.Meta(poolsStateConfigMap)}
	frozen.Annotations = map[string]string{"machine-api-provider-cloudscale/freeze-cloud-writes": "true"}
	s.Create(frozen)
	s.RestartProvider()
	straysWaitEvent(s, "StrayServerGroup", empty.UUID)
	assert.Empty(t, s.CloudWrites())

	poolsFreeze(s, "false")
	straysWaitEvent(s, "ServerGroupRemoved", empty.UUID)
	straysWait(s, "server_group", 0)
	var left []string
	for _, group := range s.Project.ServerGroups() {
		left = append(left, group.Name)
	}
	assert.ElementsMatch(t, []string{"used", "inherited", "neighbour"}, left)
}
