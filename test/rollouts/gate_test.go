package rollouts

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func (w *world) upgrade(kind schema.GroupVersionKind, condition string) (end func()) {
	object := &unstructured.Unstructured{}
	require.NoError(w.T, json.Unmarshal(fmt.Appendf(nil,
		`{"kind": "x", "metadata": {"name": "one"}, "status": {"conditions": [{"type": %q, "status": "True"}]}}`,
		condition), object))
	object.SetGroupVersionKind(kind)
	require.NoError(w.T, w.Client.Create(w.Ctx, object))
	return func() { require.NoError(w.T, w.Client.Delete(w.Ctx, object)) }
}

func (w *world) annotateNode(name, key, value string) (undo func()) {
	w.editNode(name, func(node *corev1.Node) { setAnnotation(&node.ObjectMeta, key, value) })
	return func() { w.annotateNode(name, key, "") }
}

func (w *world) addForeignMember(machine *machinev1.Machine, loadBalancer string) cloudsim.Member {
	server, _ := w.Project.Server(machines.ServerUUID(machine))
	pool := w.Project.AddPool(w.Project.AddLoadBalancer(loadBalancer).UUID, "legacy")
	return w.Project.AddMember(pool.UUID,
		cloudsim.MemberSeed{Name: "terraform", Address: server.PrivateAddresses()[0], ProtocolPort: 80})
}

// An obstacle is set up for the first of two Machines, and returns the way on.
type obstacle struct {
	state, cause, message string
	raise                 func(w *world, target, other *machinev1.Machine) (lift func())
}

var backup = []machinev1.LifecycleHook{{Name: "Backup", Owner: "storage"}}

var obstacles = []obstacle{
	{"Waiting", "set_budget", "not Ready", func(w *world, _, other *machinev1.Machine) func() {
		w.setReady(other.Name, corev1.ConditionFalse)
		return func() { w.setReady(other.Name, corev1.ConditionTrue) }
	}},
	{"Waiting", "set_budget", "MachineConfig", func(w *world, _, other *machinev1.Machine) func() {
		return w.annotateNode(other.Name, "machineconfiguration.openshift.io/state", "Working")
	}},
	{"Waiting", "cluster_budget", "allows no disruption", func(w *world, _, _ *machinev1.Machine) func() {
		w.setClusterBudget("0")
		return func() { w.setClusterBudget("") }
	}},
	{"Waiting", "cluster_budget", `a percentage, not "some"`, func(w *world, _, _ *machinev1.Machine) func() {
		w.setClusterBudget("some")
		return func() { w.setClusterBudget(" 50%\n") }
	}},
	{"Waiting", "cluster_budget", "loner has a cordoned Node", func(w *world, _, _ *machinev1.Machine) func() {
		_, server := w.RunningMachine("loner")
		w.cordon("loner", true)
		return func() {
			w.Project.DeleteServer(server.UUID)
			w.Delete("loner")
			w.Edit("loner", func(m *machinev1.Machine) { m.Finalizers = nil })
		}
	}},
	{"Waiting", "cluster_upgrade", "ClusterVersion one is progressing", func(w *world, _, _ *machinev1.Machine) func() {
		return w.upgrade(testbed.ClusterVersion, "Progressing")
	}},
	{"Waiting", "cluster_upgrade", "MachineConfigPool one is updating", func(w *world, _, _ *machinev1.Machine) func() {
		return w.upgrade(testbed.MachineConfigPool, "Updating")
	}},
	{"Waiting", "preflight", "cannot make servers", func(w *world, _, _ *machinev1.Machine) func() {
		w.Project.RemoveFlavor(newFlavor)
		w.passTime(11 * time.Minute)
		return func() { w.Project.AddFlavor(newFlavor, 8, 32); w.passTime(11 * time.Minute) }
	}},
	{"Waiting", "do_not_disrupt", "Pod shop/app-", func(w *world, target, _ *machinev1.Machine) func() {
		w.protectPods(target.Name, "True")
		return func() { w.protectPods(target.Name, "") }
	}},
	{"Waiting", "do_not_disrupt", "Machine: Node app-", func(w *world, target, _ *machinev1.Machine) func() {
		return w.annotateNode(target.Name, prefix+"do-not-disrupt", "true")
	}},
	{"Blocked", "not_carried_over", "which someone else made", func(w *world, target, _ *machinev1.Machine) func() {
		member := w.addForeignMember(target, "by-terraform")
		return func() { w.Project.RemoveMember(member.UUID) }
	}},
	{"Blocked", "not_carried_over", "floating IP", func(w *world, target, _ *machinev1.Machine) func() {
		w.Project.AddFloatingIP(machines.ServerUUID(target))
		return nil
	}},
	{"Blocked", "not_carried_over", "Backup, which the template", func(w *world, target, _ *machinev1.Machine) func() {
		w.Edit(target.Name, func(m *machinev1.Machine) { m.Spec.LifecycleHooks.PreTerminate = backup })
		return func() { w.Edit(target.Name, func(m *machinev1.Machine) { m.Spec.LifecycleHooks.PreTerminate = nil }) }
	}},
	{"Blocked", "not_carried_over", "Add it to the template", func(w *world, target, _ *machinev1.Machine) func() {
		inPools := func(pools ...providerspec.LoadBalancerPool) {
			w.Edit(target.Name, testbed.Spec(func(spec *providerspec.Spec) { spec.LoadBalancerPools = pools }))
			w.runMachines()
		}
		inPools(providerspec.LoadBalancerPool{UUID: w.pool, Port: 443})
		return func() { inPools() }
	}},
}

func TestAnObstacleHoldsARolloutBeforeACandidateIsMadeAndBeforeTheDrain(t *testing.T) {
	for _, o := range obstacles {
		for _, midway := range []bool{false, true} {
			t.Run(fmt.Sprint(o.cause, ": ", o.message, ", midway ", midway), func(t *testing.T) {
				w, old := rolling(t, "app", 2)
				w.Edit(old[1].Name, testbed.Annotate(mode+"-keep", ""))
				if midway {
					w.untilCandidate("app")
				}
				lift := o.raise(w, old[0], old[1])
				w.untilState("app", o.state, o.message)
				w.requireUntouched(old)
				assert.Equal(t, o.cause, w.rollouts.Sets()[0].BlockedBy)
				assert.Equal(t, midway, len(w.candidates("app")) == 1)
				if lift != nil && midway {
					lift()
					w.requireRolled("app", old[:1])
				}
			})
		}
	}
}

func TestATemplatesHookThatTheOldMachineLacksBlocks(t *testing.T) {
	w, old := rolling(t, "app", 1)
	w.editSet("app", func(set *machinev1.MachineSet) { set.Spec.Template.Spec.LifecycleHooks.PreDrain = backup })
	w.untilState("app", "Blocked", "would be drained without the template's pre-drain hook Backup")
	w.requireUntouched(old)
}

func TestThePoolsOfServicesAreNoObstacle(t *testing.T) {
	w, old := rolling(t, "app", 1)
	w.addForeignMember(old[0], "shop")
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	service.Annotations = map[string]string{"k8s.cloudscale.ch/loadbalancer-name": "shop"}
	require.NoError(t, w.Client.Create(w.Ctx, service))
	w.requireRolled("app", old)
}

func TestABlockedMachineDoesNotHoldUpTheOthersAndASickOneGoesFirst(t *testing.T) {
	w, old := rolling(t, "app", 3)
	w.protectPods(old[0].Name, "true")
	w.setReady(old[2].Name, corev1.ConditionFalse)
	w.untilState("app", "Waiting", "do-not-disrupt")
	w.until("the others are gone", func() bool { return !w.Exists(old[1].Name) })
	assert.Contains(t, w.Events.Messages("Replaced")[0], "Deleting Machine "+old[2].Name)
	w.requireUntouched(old[:1])
}

func TestTwoSickNodesKeepAHealthCheckShortCircuited(t *testing.T) {
	w, old := rolling(t, "app", 3)
	w.addHealthCheck("app", map[string]string{machines.SetLabel: "app"})
	w.setReady(old[0].Name, corev1.ConditionFalse)
	w.setReady(old[1].Name, corev1.ConditionFalse)
	w.untilState("app", "Waiting", "budget of 1 is used up")
	w.reconcile(w.healthChecks, "app")
	w.requireUntouched(old)
}

func TestDeadNewPoolMembersCostOneHealthyMember(t *testing.T) {
	w, old := rolling(t, "infra", 3)
	w.setImage("infra", brokenRouter)
	w.untilState("infra", "Waiting", "pool https has no healthy member for Machine")
	w.requireUntouched(old[1:])
	assert.ElementsMatch(t, names(old[1:]), w.serving())
}

func TestTheLastHealthyPoolMemberIsNeverTaken(t *testing.T) {
	w, old := rolling(t, "infra", 1)
	w.untilState("infra", "Blocked", "is the last healthy member of pool https")
	w.requireUntouched(old)

	w.addPod("infra", "ReplicaSet", "")
	w.requireRolled("infra", old)
}

func TestTwoSetsTakeTurns(t *testing.T) {
	w := newWorld(t)
	w.addSet("app", 2)
	w.addSet("infra", 2)
	old := w.fleet()
	w.setFlavor("app", newFlavor)
	w.setFlavor("infra", newFlavor)
	w.untilState("infra", "Waiting", "the cluster's budget of 1 is used up")
	w.until("the old Machines are gone", func() bool {
		require.LessOrEqual(t, len(w.fleet()), 5)
		return !slices.ContainsFunc(names(old), w.Exists)
	})
}

func TestSomeoneElsesDeleteMarkHoldsTheSwap(t *testing.T) {
	w, old := rolling(t, "app", 2)
	w.Edit(old[1].Name, testbed.Annotate(machines.DeleteMark, "true"))
	w.untilState("app", "Waiting", "might remove the wrong one")
	w.requireUntouched(old[:1])
	w.scale("app", 1)
	w.requireRolled("app", old)
}

func TestNoCandidateIsMadeThatASelectorWouldMatch(t *testing.T) {
	w, _ := rolling(t, "app", 1)
	w.addHealthCheck("everything", map[string]string{"machine.openshift.io/region": "lpg"})
	w.untilState("app", "Blocked", "MachineHealthCheck everything would select it")
	assert.Empty(t, w.candidates("app"))
}

func TestWithoutTheRightToCreateMachinesTheSetSaysSoAndNothingIsTouched(t *testing.T) {
	w, old := rolling(t, "app", 1)
	w.mayNotCreate = true
	w.untilState("app", "Blocked", "may not create Machines")
	w.requireUntouched(old)
	w.requireTidy()
	assert.Equal(t, "no_rights", w.rollouts.Sets()[0].BlockedBy)
}
