// Package rollouts tests rolling replacement and work on running servers one reconcile at a time, on a stepped
// clock and an in-memory API server.
// The provider's controllers and upstream's for Machines, MachineSets and health checks are the real ones.
// Kubelets, the scheduler, the drain and the autoscaler are stand-ins.
package rollouts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machinehealthcheck"
	machineset "github.com/openshift/machine-api-operator/pkg/controller/machineset"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controller/operations"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/pools"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/rollout"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
)

const (
	prefix = "machine-api-provider-cloudscale/"
	mode   = prefix + "rolling-replacement"

	newFlavor = "plus-32-8"
	// tick is the time of one round. It is above the grace for open connections, and half the settle time.
	tick = 31 * time.Second
)

var errCrashed = errors.New("the process has crashed")

type world struct {
	*testbed.Bed
	pool     string
	renderer *userdata.Renderer

	machineSets, healthChecks reconcile.Reconciler
	autoscaler                *autoscaler.Autoscaler

	machines, pools reconcile.Reconciler
	rollouts        *rollout.Controller
	operations      *operations.Controller
	// rolloutTurn and operationTurn are runRollout and runOperation, unless a test judges each step.
	rolloutTurn, operationTurn func(name string)
	// fuse counts the moments, before and after each write of a rollout or operation, until it crashes. Zero is never.
	fuse    int
	crashed bool
	// mayNotCreate takes the right to create Machines away.
	mayNotCreate bool
	// budgetHolds has every eviction refused.
	budgetHolds bool
	// neverReady holds the Machines and flavors whose Nodes do not come back from a boot.
	neverReady map[string]bool
	dryRun     bool
}

func newWorld(t *testing.T) *world {
	w := &world{Bed: testbed.New(t), renderer: userdata.NewRenderer(), neverReady: map[string]bool{}}
	w.rolloutTurn, w.operationTurn = w.runRollout, w.runOperation
	t.Cleanup(w.renderer.Close)
	// Upstream goes by the real clock, to which no Machine may be of the future.
	w.Clock.SetTime(time.Now().Add(-1000 * time.Hour))
	w.Client = wrapAPIServer(w.Client, w.Clock)
	for _, slug := range []string{goodImage, neverJoins, staysTainted, brokenNetwork, brokenRouter} {
		w.Project.AddCustomImage(slug)
	}
	w.SetSecret(
		"user-data",
		"userData",
		`{ set: std.extVar('context').machine.metadata.labels['`+machines.SetLabel+`'] }`,
	)
	w.pool = w.Project.AddPool(w.Project.AddLoadBalancer("ingress").UUID, "https").UUID
	w.Project.AddHealthMonitor(w.pool)

	gate := featuregate.NewFeatureGate()
	mgr := upstreamManager{&testbed.SteppedManager{Events: &testbed.Events{}}, w.Client}
	require.NoError(t, errors.Join(
		gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{
			featuregate.Feature(features.FeatureGateMachineAPIMigration): {PreRelease: featuregate.Alpha},
		}),
		machineset.Add(mgr, manager.Options{}, gate), machinehealthcheck.Add(mgr, manager.Options{}),
	))
	w.machineSets, w.healthChecks = mgr.Controllers[0], mgr.Controllers[1]
	w.autoscaler = autoscaler.New(w.Client, autoscaler.Options{
		Namespace: testbed.Namespace, Clock: w.Clock, UnneededTime: time.Minute, ProvisionTime: 2 * time.Minute,
	})
	w.restart()
	return w
}

type upstreamManager struct {
	*testbed.SteppedManager
	client client.Client
}

func (m upstreamManager) GetClient() client.Client       { return m.client }
func (m upstreamManager) GetRESTMapper() meta.RESTMapper { return m.client.RESTMapper() }
func (upstreamManager) GetCache() cache.Cache            { return &informertest.FakeInformers{} }

// restart starts a provider that remembers nothing.
func (w *world) restart() {
	w.Restart()
	w.fuse, w.crashed = 0, false
	recorder := metrics.NewRecorder(prometheus.NewRegistry(), nil)
	wake := func(types.NamespacedName, time.Duration) {}
	writes := upstream.TrackWrites(w.Client, false, wake)
	poolOptions := pools.Options{
		Client: writes, Live: w.Client, Events: w.Events, Clock: w.Clock, Observer: recorder, Projects: w.Projects,
		Guard: w.Guard, Switches: w.Switches, CheckInterval: tick, RetryInterval: time.Minute, SettleWindow: time.Hour,
	}
	provider := actuator.New(actuator.Options{
		Limits: actuator.Limits{
			MaxConcurrentCreates: 10, RetryInterval: time.Minute, CreateTimeout: 3 * time.Minute,
			SettleWindow: 5 * time.Minute, GiveUpAfter: 100 * time.Minute,
		},
		Client: writes, Live: w.Client, Recorder: w.Events, Clock: w.Clock, Wake: wake, Observer: recorder,
		Secrets: w.Secrets, Projects: w.Projects, Guard: w.Guard, Switches: w.Switches, Placement: placement.New(),
		Renderer: w.renderer, BeforeDelete: []actuator.DeleteStep{pools.NewDeletion(poolOptions).RemoveMembers},
	})
	mgr := &testbed.SteppedManager{Events: &testbed.Events{}}
	require.NoError(w.T, upstream.NewController(upstream.Options{
		Client: upstream.NewClient(
			writes,
			provider,
		),
		Actuator: provider.ForUpstream(provider),
		Waker:    &upstream.Waker{},
	}).AddTo(mgr))
	w.machines, w.pools = mgr.Controllers[0], pools.NewController(poolOptions)
	w.rollouts = rollout.NewController(rollout.Options{
		Client: w.crashingClient(), Live: w.Client, Events: w.Events, Clock: w.Clock, Projects: w.Projects,
		Guard: w.Guard, Switches: w.Switches, Metrics: recorder, Secrets: w.Secrets, Interval: tick,
	})
	w.operations = operations.NewController(operations.Options{
		Client: w.crashingClient(), Live: w.Client, Events: w.Events, Clock: w.Clock, Projects: w.Projects,
		Guard: w.Guard, Switches: w.Switches, Metrics: recorder, Durations: timing.Of(timing.Intervals{}),
		DryRun: w.dryRun,
	})
}

func (w *world) crashingClient() client.Client {
	alive := func() bool {
		w.fuse--
		w.crashed = w.crashed || w.fuse == 0
		return !w.crashed
	}
	write := func(send func() error) error {
		if !alive() {
			return errCrashed
		}
		if err := send(); alive() {
			return err
		}
		return errCrashed
	}
	return interceptor.NewClient(w.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			if w.mayNotCreate {
				return apierrors.NewForbidden(machinev1.Resource("machines"), "", errors.New("no right"))
			}
			return write(func() error { return c.Create(ctx, o) })
		},
		Patch: func(ctx context.Context, c server, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			return write(func() error { return c.Patch(ctx, o, p) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return write(func() error { return c.Delete(ctx, o, options...) })
		},
		SubResourceCreate: func(
			_ context.Context, _ client.Client, _ string, pod, _ client.Object, _ ...client.SubResourceCreateOption,
		) error {
			if w.budgetHolds {
				return apierrors.NewTooManyRequests("the disruption budget allows no eviction", 0)
			}
			return write(func() error { w.evict(pod.(*corev1.Pod)); return nil })
		},
	})
}

// reconcile leaves errors to show on the objects.
func (w *world) reconcile(controller reconcile.Reconciler, name string) {
	_, _ = controller.Reconcile(w.Ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
}

// runRollout is one reconcile of a set's rollout, and upstream's answer to it.
func (w *world) runRollout(set string) {
	w.reconcile(w.rollouts, set)
	if w.crashed {
		w.restart()
	}
	w.reconcile(w.machineSets, set)
}

// runOperation is one reconcile of a Machine's operation, or for no name of the paused health checks.
func (w *world) runOperation(machine string) {
	if w.reconcile(w.operations, machine); w.crashed {
		w.restart()
	}
}

func (w *world) runOperations() {
	for _, machine := range w.fleet() {
		w.operationTurn(machine.Name)
		w.operationTurn(machine.Name)
	}
	w.operationTurn("")
}

// runMachines has the provider look at each Machine that is not at rest.
func (w *world) runMachines() {
	for _, machine := range w.fleet() {
		if machines.Phase(machine) != machinev1.PhaseRunning || machines.Deleting(machine) ||
			machines.Status(machine).Status != w.server(machine).Status ||
			machines.OperationOf(machine).Step() == machines.Stopped {
			for range 3 {
				w.reconcile(w.machines, machine.Name)
			}
		}
		w.reconcile(w.pools, machine.Name)
	}
}

// passTime also does what the inventory does in the background.
func (w *world) passTime(by time.Duration) {
	w.Clock.Step(by)
	project, err := w.Projects.For(w.Ctx, projects.Source{Namespace: testbed.Namespace, Secret: testbed.TokenSecret})
	require.NoError(w.T, err)
	_, err = project.Servers.Since(w.Ctx, time.Now())
	require.NoError(w.T, err)
}

var setNames = []string{"app", "infra"}

// round lets a tick pass, and gives everything but the health checks and the autoscaler a turn.
func (w *world) round() {
	w.passTime(tick)
	w.runMachines()
	w.runNodes()
	w.runOperations()
	for _, set := range setNames {
		w.rolloutTurn(set)
		w.rolloutTurn(set)
	}
}

func (w *world) rounds(count int) {
	for range count {
		w.round()
	}
}

// until runs rounds until the condition holds.
func (w *world) until(what string, holds func() bool) {
	w.T.Helper()
	for range 150 {
		if holds() {
			return
		}
		w.round()
	}
	for _, machine := range w.fleet() {
		w.T.Log(machine.Name, w.operationState(machine.Name))
	}
	w.T.Fatalf("never: %s\napp: %s\ninfra: %s", what, w.state("app"), w.state("infra"))
}

// untilState waits for "State: message" to contain each of the texts.
func (w *world) untilState(set string, texts ...string) {
	w.T.Helper()
	w.round()
	w.until(fmt.Sprint(set, " is ", texts), func() bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(w.state(set), text) })
	})
}
