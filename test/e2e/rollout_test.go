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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// These are stored on objects, so they are spelt out here.
const (
	rolloutMode      = "machine-api-provider-cloudscale/rolling-replacement"
	rolloutTakenOut  = "machine-api-provider-cloudscale/taken-out-of"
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

// rolloutRequireNoneTakenOut looks at every version that the Machines have had.
func rolloutRequireNoneTakenOut(s *scenario.Scenario, names ...string) {
	s.T.Helper()
	for _, name := range names {
		for _, version := range append(s.History(name), s.Machine(name)) {
			require.NotContains(s.T, version.Annotations, rolloutTakenOut, "Machine %s", name)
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

	for _, name := range old {
		history := s.History(name)
		first := history[slices.IndexFunc(history, func(m *machinev1.Machine) bool {
			return len(m.OwnerReferences) == 0 || m.Labels[scenario.MachineSetLabel] == "" || m.Annotations[rolloutTakenOut] != ""
		})]
		assert.Empty(t, first.OwnerReferences, "owner, label and record change in one write")
		assert.NotContains(t, first.Labels, scenario.MachineSetLabel)
		assert.Equal(t, "infra", first.Annotations[rolloutTakenOut])
		assert.Contains(t, s.WaitEvent(name, "TakenOutOfSet").Message, "flavor (template plus-32-8")
		assert.Contains(t, s.WaitEvent(name, "Replaced").Message, addressesOf(first, "InternalIP")[0])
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
		"take-out":           func(r cluster.APIRequest) bool { return r.Resource == "machines" && has(r, `"ownerReferences":null`) },
		"replacement record": func(r cluster.APIRequest) bool { return r.Resource == "machines" && has(r, `\"replacement\"`) },
		"Machine's deletion": func(r cluster.APIRequest) bool { return r.Resource == "machines" && r.Verb == "delete" },
		"cordon":             func(r cluster.APIRequest) bool { return r.Resource == "nodes" && has(r, "unschedulable") },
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

func TestRolloutHaltsAfterOneMachineWithABadImage(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Project.AddCustomImage("unbootable")
	s.Project.AddCustomImage("good")
	s.Kubelets.RunOn(func(server cloudsim.Server) bool { return server.Image != "custom:unbootable" })
	s.NewMachineSet("app", 3)
	old := s.WaitRunning("app", 3)
	// Left to this policy, upstream would remove a healthy Machine and keep the bad one.
	scenario.Update(s, "app", func(set *machinev1.MachineSet) { set.Spec.DeletePolicy = "Oldest" })
	rolloutSet(s, "app", "", "enabled", "-max-concurrent", "2")
	requireHalted := func(cause string, halts float64) {
		t.Helper()
		rolloutWait(s, "app", "Halted", cause)
		s.WaitMetric("mapi_cloudscale_rollout_steps_total", cluster.Labels{"step": "put_back"}, halts)
		s.WaitUntil("only the old Machines to remain", func() bool { return len(s.Machines("")) == 3 })
		driftWaitPasses(s, "rollout", 2)
		require.Equal(t, old, s.WaitRunning("app", 3))
		require.Equal(t, halts, s.Metrics().Sum("mapi_cloudscale_rollout_steps_total", cluster.Labels{"step": "taken_out"}))
	}

	s.EditMachineSet("app", scenario.Set("image", "custom:unbootable"))
	s.WaitUntil("the new Machine's server", func() bool {
		return slices.ContainsFunc(s.Machines("app"), func(m machinev1.Machine) bool {
			return scenario.Phase(&m) == scenario.Provisioned && !slices.Contains(old, m.Name)
		})
	})
	rolloutSet(s, "app", "-ready-timeout", "1s")
	requireHalted("has no Node", 1)
	assert.Contains(t, s.WaitEvent("app", "RolloutHalted").Message, "oc -n "+s.Namespace+" annotate machineset app "+rolloutMode+"-halted-")
	assert.Len(t, s.Project.Servers(), 3)

	s.RestartProvider()
	s.WaitMetric("mapi_cloudscale_rollout_state", cluster.Labels{"state": "Halted"}, 1)
	assert.Equal(t, 4, s.Cloud.Count(createServer))

	// A new template ends the halt, and so does removing the mark.
	rolloutSet(s, "app", "-ready-timeout", "")
	s.EditMachineSet("app", scenario.Set("image", "custom:absent"))
	requireHalted(`the project has no custom image "custom:absent"`, 1)
	rolloutSet(s, "app", "-halted", "")
	requireHalted("has failed", 2)

	// Once one Machine has proved the template, two are replaced at a time.
	s.Kubelets.RunOn(func(server cloudsim.Server) bool {
		good := slices.DeleteFunc(s.Project.Servers(), func(other cloudsim.Server) bool { return other.Image != "custom:good" })
		return server.Image != "custom:good" || len(good) > 0 && good[0].UUID == server.UUID
	})
	s.EditMachineSet("app", scenario.Set("image", "custom:good"))
	s.WaitMetric("mapi_cloudscale_rollout_steps_total", cluster.Labels{"step": "taken_out"}, 5)
	assert.EqualValues(t, 1, s.Metrics().Sum("mapi_cloudscale_rollout_steps_total", cluster.Labels{"step": "replaced"}))
	s.Kubelets.RunOn(nil)
	rolloutWaitReplaced(s, "app", old)
}
