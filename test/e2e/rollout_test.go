package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// These are stored on objects, so they are spelt out here.
const (
	rolloutMode      = "machine-api-provider-cloudscale/rolling-replacement"
	rolloutTakenOut  = "machine-api-provider-cloudscale/taken-out-of"
	rolloutCandidate = "machine-api-provider-cloudscale/candidate-for"
	rolloutCondition = "RollingReplacement"
)

// rolloutAnnotate sets annotations of a MachineSet, as pairs of what follows the stem and a value. An empty value removes one.
func rolloutAnnotate(s *scenario.Scenario, name, stem string, pairs ...string) {
	s.T.Helper()
	scenario.Update(s, name, func(set *machinev1.MachineSet) {
		for i := 0; i < len(pairs); i += 2 {
			if metav1.SetMetaDataAnnotation(&set.ObjectMeta, stem+pairs[i], pairs[i+1]); pairs[i+1] == "" {
				delete(set.Annotations, stem+pairs[i])
			}
		}
	})
}

func rolloutSet(s *scenario.Scenario, set string, pairs ...string) {
	s.T.Helper()
	rolloutAnnotate(s, set, rolloutMode, pairs...)
}

func rolloutWait(s *scenario.Scenario, set, state, text string) {
	s.T.Helper()
	driftWaitSet(s, set, rolloutCondition, state, text)
}

func rolloutRemaining(s *scenario.Scenario, old []string) int {
	return len(slices.DeleteFunc(s.Machines(""), func(m machinev1.Machine) bool { return !slices.Contains(old, m.Name) }))
}

// rolloutWaitReplaced waits until the old Machines are gone and the set is at rest, and returns its Machines.
func rolloutWaitReplaced(s *scenario.Scenario, set string, old []string) []string {
	s.T.Helper()
	// They go in any order, and each gets the whole timeout.
	for left := len(old) - 1; left >= 0; left-- {
		s.WaitUntil(fmt.Sprint("at most ", left, " old Machines to remain"), func() bool { return rolloutRemaining(s, old) <= left })
	}
	rolloutWait(s, set, "UpToDate", "")
	return s.WaitRunning(set, len(old))
}

// rolloutRequireUntouched looks at every version that the Machines have had.
func rolloutRequireUntouched(s *scenario.Scenario, names ...string) {
	s.T.Helper()
	for _, name := range names {
		for _, version := range append(s.History(name), s.Machine(name)) {
			require.Nil(s.T, version.DeletionTimestamp, "Machine %s", name)
			require.NotContains(s.T, version.Annotations["machine.openshift.io/delete-machine"], "replaced", name)
		}
	}
}

// rolloutInfraSet makes a set that serves a pool, and fails the test if the pool ever has fewer enabled
// members, if it points at a Node that is drained, or if the set is rolled other than one by one.
func rolloutInfraSet(s *scenario.Scenario, replicas int) (pool string, names []string) {
	s.T.Helper()
	pool = poolsNew(s, "ingress")
	s.NewMachineSet("infra", replicas, scenario.Label(scenario.RoleLabel, "infra"), scenario.Set("antiAffinityKey", "infra"), poolsServe(pool))
	names = s.WaitRunning("infra", replicas)
	for _, name := range names {
		poolsWaitJoined(s, name)
		s.NewPod("router-"+name, name, nil)
	}
	poolsForbidEarlyDrain(s, pool)
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if phase == cloudsim.After {
			enabled := slices.DeleteFunc(s.Project.Members(pool), func(m cloudsim.Member) bool { return !m.Enabled })
			assert.GreaterOrEqual(s.T, len(enabled), replicas, "enabled members after %s", r.Route)
			assert.LessOrEqual(s.T, len(s.Project.Servers()), replicas+1, "servers after %s", r.Route)
		}
	})
	return pool, names
}

func rolloutRequireRolled(s *scenario.Scenario, pool string, old []string) {
	s.T.Helper()
	for _, name := range rolloutWaitReplaced(s, "infra", old) {
		assert.Equal(s.T, driftNewFlavor, s.Server(name).Flavor)
		assert.Len(s.T, s.MembersOf(pool, name), 1)
	}
	assert.Len(s.T, s.Project.Members(pool), len(old))
	assert.Len(s.T, s.Project.Servers(), len(old))
	assert.Len(s.T, s.Project.History(), 3*len(old), "servers made and removed: no Machine is replaced twice")
	var drained []string
	for _, write := range s.Proxy.Writes() {
		if write.Resource == "machinesets" {
			assert.NotContains(s.T, string(write.Body), `"replicas"`)
		} else if write.Subresource == "eviction" {
			drained = append(drained, write.Name)
		}
	}
	for _, name := range old {
		assert.Contains(s.T, drained, "router-"+name)
	}
}

func TestRolloutGivesAnInfraSetANewFlavorWithoutThinningItsPool(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	pool, old := rolloutInfraSet(s, 3)
	rolloutSet(s, "infra", "", "enabled")
	rolloutWait(s, "infra", "UpToDate", "")

	// A Ready Node is not enough while the load balancer does not take it.
	mend := s.Cloud.Inject(cloudsim.Fault{Status: 400, Body: `{"detail": "Not now."}`}.On(poolsAddMember))
	s.EditMachineSet("infra", scenario.Set("flavor", driftNewFlavor))
	rolloutWait(s, "infra", "Replacing", "is not in its load balancer pools")
	s.WaitMetricAtLeast("mapi_cloudscale_rollout_taken_out_timestamp_seconds", cluster.Labels{"machineset": "infra"}, 1)
	mend()
	rolloutRequireRolled(s, pool, old)

	assert.Contains(t, s.WaitEvent("infra", "CandidateCreated").Message, "flavor (template plus-32-8")
	for _, name := range old {
		history := s.History(name)
		deleting := func(m *machinev1.Machine) bool { return m.DeletionTimestamp != nil }
		last := history[slices.IndexFunc(history, deleting)]
		assert.Len(t, last.OwnerReferences, 1, "it never left its set")
		assert.Contains(t, s.WaitEvent(name, "Replaced").Message, addressesOf(last, "InternalIP")[0])
	}
	s.WaitMetric("mapi_cloudscale_rollout_steps_total", cluster.Labels{"step": "replaced"}, 3)
	s.WaitMetric("mapi_cloudscale_rollout_state", cluster.Labels{"machineset": "infra", "state": "UpToDate"}, 1)
	driftWaitSet(s, "infra", "Drifted", "InSync", "")
}

func TestRolloutKeepsThePoolWhenKilledAtEachStep(t *testing.T) {
	t.Parallel()
	// A kill may fall between an attempt and its request, which costs one settle window.
	s := scenario.New(t, scenario.WithAPIProxy(), scenario.WithFlags("-create-timeout=20s", "-create-settle-window=21s"))
	pool, old := rolloutInfraSet(s, 2)

	var mu sync.Mutex
	pending := map[string]bool{}
	killsAt := func(step string) bool {
		mu.Lock()
		due := pending[step]
		delete(pending, step)
		mu.Unlock()
		if due {
			s.Provider.Kill()
		}
		return due
	}
	has := func(r cluster.APIRequest, text string) bool { return bytes.Contains(r.Body, []byte(text)) }
	writes := map[string]func(cluster.APIRequest) bool{
		"candidate": func(r cluster.APIRequest) bool { return r.Resource == "machines" && r.Verb == "create" },
		"mark":      func(r cluster.APIRequest) bool { return r.Resource == "machines" && has(r, `/replaced"`) },
		"admission": func(r cluster.APIRequest) bool { return r.Verb == "patch" && has(r, `"ownerReferences"`) },
		"cordon":    func(r cluster.APIRequest) bool { return r.Resource == "nodes" && has(r, "unschedulable") },
	}
	for step := range writes {
		pending["before the "+step], pending["after the "+step] = true, true
	}
	for _, route := range []string{createServer, poolsAddMember, poolsRemoveMember, deleteServer} {
		pending[route] = true
	}
	atWrite := func(when string) cluster.APIHook {
		return func(r cluster.APIRequest) error {
			for step, matches := range writes {
				if r.IsWrite() && r.Status < 300 && matches(r) && killsAt(when+step) {
					return cluster.ErrHangUp
				}
			}
			return nil
		}
	}
	s.Proxy.Before(atWrite("before the "))
	s.Proxy.After(atWrite("after the "))
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if phase == cloudsim.After {
			killsAt(r.Route)
		}
	})

	rolloutSet(s, "infra", "", "enabled")
	s.EditMachineSet("infra", scenario.Set("flavor", driftNewFlavor))
	// One wait for each kill and each old Machine, so that every one has the whole timeout.
	for left := len(pending) + len(old); left > 0; left-- {
		s.Eventually("the next step", func() error {
			if !s.Provider.Running() {
				_, err := s.Provider.Launch()
				require.NoError(t, err)
			}
			remaining := rolloutRemaining(s, old)
			mu.Lock()
			defer mu.Unlock()
			if len(pending)+remaining >= left {
				return fmt.Errorf("%d old Machines remain, and these kills: %v", remaining, pending)
			}
			return nil
		})
	}
	rolloutRequireRolled(s, pool, old)
}

func TestRollingRoutersAndWorkersKeepsEveryBudgetAndThePoolAndABadTemplateCostsNoNode(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	pool := s.NewMonitoredPool("ingress")
	s.NewMachineSet("infra", 3, scenario.NodeLabel("node-role.kubernetes.io/infra", ""), poolsServe(pool))
	s.NewMachineSet("app", 10, scenario.NodeLabel("node-role.kubernetes.io/app", ""))
	oldInfra, oldApp := s.WaitRunning("infra", 3), s.WaitRunning("app", 10)
	s.NewDeployment("router", 3, workload.Router, workload.OnRole("infra"))
	s.NewDeployment("web", 12, workload.OnRole("app"))
	s.WaitPods("router", 3)
	s.WaitPods("web", 12)
	s.NewBudget("router", 2)
	s.NewBudget("web", 10)
	s.WaitMembersUp(pool, 3)
	routers, web := s.WatchWorst("router", pool), s.WatchWorst("web")
	scenario.Update(s, poolsStateConfigMap, func(state *corev1.ConfigMap) {
		state.Annotations = map[string]string{"machine-api-provider-cloudscale/disruption-budget": "30%"}
	})

	s.Project.AddCustomImage("bad")
	s.Kubelets.HoldStartupOn(func(server cloudsim.Server) bool { return server.Image == "custom:bad" })
	for _, set := range []string{"infra", "app"} {
		rolloutSet(s, set, "", "enabled", "-max-concurrent", "30%")
		s.EditMachineSet(set, scenario.Set("image", "custom:bad"))
	}
	for _, set := range []string{"infra", "app"} {
		rolloutWait(s, set, "Replacing", "with the taint "+cluster.StartupTaint)
		rolloutSet(s, set, "-ready-timeout", "1s")
		rolloutWait(s, set, "Halted", "is kept for a look")
	}
	rolloutRequireUntouched(s, slices.Concat(oldInfra, oldApp)...)

	for _, set := range []string{"infra", "app"} {
		rolloutSet(s, set, "-ready-timeout", "")
		s.EditMachineSet(set, scenario.Set("image", cloudsim.ExampleImage), scenario.Set("flavor", driftNewFlavor))
	}
	rolloutWaitReplaced(s, "app", oldApp)
	rolloutWaitReplaced(s, "infra", oldInfra)
	s.WaitPods("web", 12)
	s.WaitMembersUp(pool, 3)
	assert.GreaterOrEqual(t, web().ReadyPods, 10)
	assert.Equal(t, 2, routers().ReadyPods)
	assert.Equal(t, 2, routers().MembersUp)
	assert.Len(t, s.Project.Servers(), 13)
}
