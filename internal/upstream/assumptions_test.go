package upstream_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const name = "app"

// answers is an actuator and a screen with a fixed opinion. It notes the verbs that it was asked for.
type answers struct {
	exists         bool
	existsErr, err error
	shields        bool
	// meanwhile runs within Exists.
	meanwhile func()
	asked     []string
}

func (a *answers) Exists(context.Context, *machinev1.Machine) (bool, error) {
	a.asked = append(a.asked, "exists")
	if a.meanwhile != nil {
		a.meanwhile()
	}
	return a.exists, a.existsErr
}

func (a *answers) answer(verb string) error {
	a.asked = append(a.asked, verb)
	return a.err
}

func (a *answers) Create(context.Context, *machinev1.Machine) error          { return a.answer("create") }
func (a *answers) Update(context.Context, *machinev1.Machine) error          { return a.answer("update") }
func (a *answers) Delete(context.Context, *machinev1.Machine) error          { return a.answer("delete") }
func (a *answers) Shields(context.Context, *machinev1.Machine) (bool, error) { return a.shields, nil }
func (*answers) ExplainRejection(context.Context, *machinev1.Machine) error  { return nil }

// rig has upstream's real controllers twice: as they come, and behind the adapter.
type rig struct {
	*testbed.Bed
	*answers
	plain, adapted []reconcile.Reconciler
	writes         *upstream.TrackingClient
	statusPatches  atomic.Int32
	// apiServer answers the drain's own client.
	apiServer *http.ServeMux
	// cached stands in for the Machine, as a cache that lags would.
	cached *machinev1.Machine
}

func newRig(t *testing.T, opinion answers) *rig {
	r := &rig{Bed: testbed.New(t), answers: &opinion, apiServer: http.NewServeMux()}
	server := httptest.NewServer(r.apiServer)
	t.Cleanup(server.Close)
	counted := interceptor.NewClient(r.Client, interceptor.Funcs{
		Get: func(
			ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption,
		) error {
			if machine, ok := o.(*machinev1.Machine); ok && r.cached != nil {
				r.cached.DeepCopyInto(machine)
				return nil
			}
			return c.Get(ctx, key, o)
		},
		SubResourcePatch: func(
			ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch,
			_ ...client.SubResourcePatchOption,
		) error {
			r.statusPatches.Add(1)
			return c.Status().Patch(ctx, o, p)
		},
	})
	build := func(c client.Client, inner machinecontroller.Actuator) []reconcile.Reconciler {
		mgr := &testbed.SteppedManager{Events: r.Events, Config: &rest.Config{Host: server.URL}}
		options := upstream.Options{Client: c, Actuator: inner, Waker: &upstream.Waker{}}
		require.NoError(t, upstream.NewController(options).AddTo(mgr))
		return mgr.Controllers
	}
	wake := func(types.NamespacedName, time.Duration) {}
	r.writes = upstream.TrackWrites(counted, false, wake)
	r.plain = build(counted, r.answers)
	r.adapted = build(upstream.NewClient(r.writes, r.answers),
		upstream.Actuator(r.answers, timing.Of(timing.Intervals{}), wake))
	return r
}

// run gives each controller a reconcile, and returns the result of the machine controller's.
func (r *rig) run(controllers []reconcile.Reconciler) reconcile.Result {
	request := reconcile.Request{NamespacedName: testbed.Key(name)}
	result, _ := controllers[0].Reconcile(r.Ctx, request)
	_, _ = controllers[1].Reconcile(r.Ctx, request)
	return result
}

func (r *rig) phase() string { return machines.Phase(r.Machine(name)) }

func TestTheDrainAsksNoActuatorAndOnlyHidingAMachineStopsIt(t *testing.T) {
	r := newRig(t, answers{shields: true})
	r.NewMachine(name)
	before := r.Bed.Delete(name)
	assert.Zero(t, r.run(r.adapted))
	assert.Equal(t, before, r.Machine(name))
	assert.Empty(t, r.Events.Reasons())

	r.run(r.plain)
	assert.True(t, conditions.IsTrue(r.Machine(name), machinev1.MachineDrained))
	assert.Empty(t, r.asked)
}

func TestAMachineIsHiddenUntilTheCacheShowsOurOwnWrite(t *testing.T) {
	r := newRig(t, answers{})
	r.cached = r.NewMachine(name)
	edited := r.cached.DeepCopy()
	edited.Labels["edited"] = "yes"
	require.NoError(t, r.writes.Update(r.Ctx, edited))
	r.run(r.adapted)
	assert.Empty(t, r.asked)

	r.cached = nil
	r.run(r.adapted)
	assert.NotEmpty(t, r.asked)
}

func TestWhatLacksNamesKeepsAMachineFromTheActuator(t *testing.T) {
	t.Parallel()
	for lacking, edit := range map[string]testbed.Edit{
		"the label " + machinev1.MachineClusterIDLabel: testbed.Label(machinev1.MachineClusterIDLabel, ""),
		"spec.providerSpec.value": func(machine *machinev1.Machine) {
			machine.Spec.ProviderSpec.Value = nil
		},
	} {
		t.Run(lacking, func(t *testing.T) {
			r := newRig(t, answers{})
			assert.Equal(t, lacking, upstream.Lacks(r.NewMachine(name, edit)))
			r.run(r.plain)
			assert.Empty(t, r.asked)
			assert.Empty(t, r.Machine(name).Status.Conditions)
		})
	}
}

func TestAnErrorFromExistsKeepsThePhaseAndFalseFailsForGood(t *testing.T) {
	r := newRig(t, answers{existsErr: errors.New("unknown")})
	r.RunningMachine(name)
	r.run(r.adapted)
	assert.Equal(t, machinev1.PhaseRunning, r.phase())

	r.existsErr = nil
	r.run(r.adapted)
	r.exists = true
	r.run(r.adapted)
	assert.Equal(t, machinev1.PhaseFailed, r.phase())
}

func TestExistsIsAskedInAReconcileOfItsOwnBeforeCreate(t *testing.T) {
	r := newRig(t, answers{})
	r.NewMachine(name)
	r.run(r.adapted)
	assert.Equal(t, []string{"exists"}, r.asked)
	r.run(r.adapted)
	assert.Equal(t, []string{"exists", "exists", "create"}, r.asked)
}

func TestOnlyATerminalClassFromCreateFailsAMachine(t *testing.T) {
	t.Parallel()
	for _, class := range fault.Classes() {
		t.Run(string(class), func(t *testing.T) {
			r := newRig(t, answers{err: fault.New(class, "no").After(7 * time.Second)})
			r.NewMachine(name)
			r.run(r.adapted)
			result := r.run(r.adapted)
			if class == fault.InvalidSpec || class == fault.TooLate {
				assert.Equal(t, machinev1.PhaseFailed, r.phase())
			} else {
				assert.Equal(t, machinev1.PhaseProvisioning, r.phase())
				assert.Equal(t, 7*time.Second, result.RequeueAfter)
			}
		})
	}
}

func TestAnErrorFromUpdateHoldsThePhaseBackUnlessItIsHidden(t *testing.T) {
	r := newRig(t, answers{exists: true, err: fault.New(fault.Refused, "no such tag")})
	r.NewMachine(name, func(machine *machinev1.Machine) { machine.Spec.ProviderID = new("cloudscale://a") })
	r.run(r.plain)
	assert.Empty(t, r.phase())
	r.run(r.adapted)
	assert.Equal(t, machinev1.PhaseProvisioned, r.phase())
}

func TestTheFinalizerGoesOnceDeleteSucceedsAndExistsIsFalse(t *testing.T) {
	r := newRig(t, answers{err: fault.New(fault.InvalidSpec, "even this class")})
	r.NewMachine(name)
	r.Bed.Delete(name)
	r.run(r.adapted)
	r.run(r.adapted)
	require.Equal(t, []string{"delete"}, r.asked)

	r.err, r.exists = nil, true
	r.run(r.adapted)
	require.True(t, r.Bed.Exists(name))
	r.exists = false
	r.run(r.adapted)
	assert.False(t, r.Bed.Exists(name))
}

func TestAMachineThatChangesMeanwhileIsWrittenOnlyWithoutTheAdapter(t *testing.T) {
	t.Parallel()
	for what, exists := range map[string]bool{"failing it": false, "replacing its conditions": true} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t, answers{exists: exists})
			r.RunningMachine(name)
			var edited *machinev1.Machine
			r.meanwhile = func() { edited = r.Edit(name, testbed.Label("edits", fmt.Sprint(len(r.asked)))) }
			r.run(r.adapted)
			assert.Equal(t, edited.ResourceVersion, r.Machine(name).ResourceVersion)
			r.run(r.plain)
			assert.NotEqual(t, edited.ResourceVersion, r.Machine(name).ResourceVersion)
		})
	}
}

func TestAMachineAtRestIsPatchedOnlyWithoutTheAdapter(t *testing.T) {
	r := newRig(t, answers{exists: true})
	r.RunningMachine(name)
	r.run(r.adapted)
	r.statusPatches.Store(0)
	r.run(r.adapted)
	assert.Zero(t, r.statusPatches.Load())
	r.run(r.plain)
	assert.EqualValues(t, 1, r.statusPatches.Load())
}

// idleManager has informers that never report anything.
type idleManager struct{ *testbed.SteppedManager }

func (m idleManager) GetCache() cache.Cache {
	return &informertest.FakeInformers{Scheme: m.GetScheme()}
}

func TestTheWakerStartsAReconcileWithoutAnyEvent(t *testing.T) {
	reconciled := make(chan struct{})
	r := newRig(t, answers{meanwhile: sync.OnceFunc(func() { close(reconciled) })})
	r.NewMachine(name)
	mgr, waker := idleManager{&testbed.SteppedManager{Events: r.Events}}, &upstream.Waker{}
	options := upstream.Options{Client: r.Client, Actuator: r.answers, Waker: waker}
	require.NoError(t, upstream.NewController(options).AddTo(mgr))
	go func() { _ = mgr.Controllers[0].(manager.Runnable).Start(r.Ctx) }()

	require.Eventually(t, func() bool {
		waker.Wake(testbed.Key(name), 0)
		select {
		case <-reconciled:
			return true
		default:
			return false
		}
	}, time.Minute, time.Millisecond)
}

// deleteWithNode leaves a Machine ready for its drain, whose Node has no Pods. cordon answers the Node's patch.
func (r *rig) deleteWithNode(name string, cordon func() (status int), nodeLabels ...string) {
	r.RunningMachine(name)
	node := r.SetNode(name, corev1.ConditionTrue, nodeLabels...)
	machine := r.Bed.Delete(name)
	machine.Status.Phase = new(machinev1.PhaseDeleting)
	require.NoError(r.T, r.Client.Status().Update(r.Ctx, machine))
	r.apiServer.HandleFunc("/api/v1/nodes/"+name, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if request.Method == http.MethodPatch {
			w.WriteHeader(cordon())
		}
		assert.NoError(r.T, json.NewEncoder(w).Encode(node))
	})
}

func (r *rig) listPods(status int) {
	r.apiServer.HandleFunc("/api/v1/pods", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		assert.NoError(r.T, json.NewEncoder(w).Encode(corev1.PodList{}))
	})
}

// drainTogether drains two Nodes, and lets neither be cordoned until both are about to be.
func (r *rig) drainTogether(controllers []reconcile.Reconciler, nodeLabels ...string) (drained []string) {
	names := []string{"a", "b"}
	var arrived, drains sync.WaitGroup
	arrived.Add(len(names))
	r.listPods(http.StatusOK)
	for _, name := range names {
		r.deleteWithNode(name, func() int {
			arrived.Done()
			arrived.Wait()
			return http.StatusOK
		}, nodeLabels...)
	}
	for _, name := range names {
		drains.Go(func() {
			_, err := controllers[1].Reconcile(r.Ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
			assert.NoError(r.T, err)
		})
	}
	drains.Wait()
	for _, name := range names {
		if conditions.IsTrue(r.Machine(name), machinev1.MachineDrained) {
			drained = append(drained, name)
		}
	}
	return drained
}

func TestTheSecondControllerDrainsSeveralNodesAtOnceWithoutBeingStarted(t *testing.T) {
	r := newRig(t, answers{})
	assert.Equal(t, []string{"a", "b"}, r.drainTogether(r.adapted))
}

func TestAnUnfinishedDrainShowsOnlyInItsResult(t *testing.T) {
	t.Parallel()
	for failing, cordon := range map[string]int{"cordon": http.StatusForbidden, "eviction": http.StatusOK} {
		t.Run(failing, func(t *testing.T) {
			r := newRig(t, answers{})
			r.listPods(http.StatusForbidden)
			r.deleteWithNode(name, func() int { return cordon })
			before := r.Machine(name)
			result, err := r.adapted[1].Reconcile(r.Ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
			assert.True(t, err != nil || result.RequeueAfter > 0)
			assert.Equal(t, before, r.Machine(name))
		})
	}
}

func TestOnlyHidingKeepsTwoControlPlaneNodesFromBeingDrainedAtOnce(t *testing.T) {
	t.Parallel()
	master := machines.ControlPlaneNodeLabels()[0]
	t.Run("upstream's check lets both pass", func(t *testing.T) {
		r := newRig(t, answers{})
		assert.Len(t, r.drainTogether(r.plain, master), 2)
	})
	t.Run("hidden", func(t *testing.T) {
		r := newRig(t, answers{shields: true})
		assert.Empty(t, r.drainTogether(r.adapted, master))
	})
}
