package provider

import (
	"context"
	"flag"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing/otlp"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/collector"
)

const (
	name         = "app"
	createServer = "POST /v1/servers"
	deleteServer = "DELETE /v1/servers/{uuid}"
)

// traced runs the assembled provider on one Machine, a reconcile at a time, and sends to the real receiver.
type traced struct {
	*testbed.Bed
	collector *collector.Collector

	ctx         context.Context
	stop        func()
	controllers []reconcile.Reconciler
	versions    watch.Interface
	seen        *machinev1.Machine
}

func newTraced(t *testing.T, edits ...testbed.Edit) *traced {
	r := &traced{Bed: testbed.New(t)}
	r.collector = collector.Start(t, nil)
	r.NewMachine(name, append(edits, testbed.Annotate(machinecontroller.ExcludeNodeDrainingAnnotation, ""))...)
	r.start()
	return r
}

func (r *traced) start() {
	env := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://" + r.collector.HTTP}
	var err error
	r.ctx, r.stop, err = otlp.Start(r.Ctx, logr.Discard(), func(name string) string { return env[name] })
	require.NoError(r.T, err)
	r.T.Cleanup(r.stop)

	var options Options
	options.Bind(flag.NewFlagSet("defaults", flag.PanicOnError))
	options.CloudURL, options.CloudToken, options.CallsPerSecond = r.Cloud.URL(), "", 1e9
	renderer := userdata.NewRenderer()
	r.T.Cleanup(renderer.Close)
	parts := Assemble(options, Surroundings{
		Client: r.Client, Live: r.Client, Events: r.Events, Registry: prometheus.NewRegistry(), Clock: r.Clock,
		Renderer: renderer, Wake: func(types.NamespacedName, time.Duration) {}, ListSpacing: time.Nanosecond,
	})
	mgr := &testbed.SteppedManager{Events: r.Events}
	require.NoError(r.T, parts.MachineController.AddTo(mgr))
	r.controllers = mgr.Controllers

	r.versions, err = r.Client.Watch(r.Ctx, &machinev1.MachineList{})
	require.NoError(r.T, err)
	r.seen = r.Machine(name)
	tracing.MachineSeen(r.ctx, nil, r.seen, r.Clock.Now())
}

func (r *traced) shutDown() {
	r.versions.Stop()
	r.stop()
}

// observe does what the informer does, and reports whether there was a new version of the Machine.
func (r *traced) observe() (changed bool) {
	for len(r.versions.ResultChan()) > 0 {
		event := <-r.versions.ResultChan()
		latest := event.Object.(*machinev1.Machine)
		if event.Type == watch.Deleted {
			tracing.MachineGone(r.ctx, latest, r.Clock.Now())
		} else {
			tracing.MachineSeen(r.ctx, r.seen, latest, r.Clock.Now())
		}
		r.seen, changed = latest, true
	}
	return changed
}

// settle reconciles until the Machine stops changing.
func (r *traced) settle() {
	r.observe()
	for changed := true; changed; changed = r.observe() {
		for _, c := range r.controllers {
			_, _ = c.Reconcile(r.ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
		}
	}
}

func (r *traced) later() {
	r.Outwait()
	r.settle()
}

func (r *traced) join() {
	r.Outwait()
	machine := r.Machine(name)
	r.SetNode(name, corev1.ConditionFalse)
	machine.Status.NodeRef = &corev1.ObjectReference{Name: name}
	require.NoError(r.T, r.Client.Status().Update(r.Ctx, machine))
	r.settle()
	r.SetNode(name, corev1.ConditionTrue)
	r.later()
}

// flush returns every span so far. They arrive in order, so the end of another Machine's trace marks the last.
func (r *traced) flush() collector.Spans {
	marker := &machinev1.Machine{}
	marker.UID, marker.Name = "marker", "marker"
	marker.CreationTimestamp.Time = r.Clock.Now()
	tracing.MachineGone(r.ctx, marker, r.Clock.Now())
	r.stop()
	var ours collector.Spans
	require.Eventually(r.T, func() bool {
		ours = nil
		for _, span := range r.collector.Spans() {
			if span.Attributes["machine.name"] == marker.Name {
				return true
			}
			ours = append(ours, span)
		}
		return false
	}, time.Minute, 5*time.Millisecond)
	return ours
}

func only(t *testing.T, spans collector.Spans, name string) collector.Span {
	t.Helper()
	require.Len(t, spans.Named(name), 1, "%s among %v", name, spans.Names())
	return spans.Named(name)[0]
}

func TestATraceHoldsStepsTriesAndCloudCalls(t *testing.T) {
	r := newTraced(t)
	r.Cloud.Inject(cloudsim.TooManyRequests(7 * time.Second).On(createServer).Once())
	r.settle()
	r.later()
	r.later()
	r.join()
	r.Outwait()
	machine := r.Machine(name)
	r.Delete(name)
	r.settle()
	require.False(t, r.Exists(name))

	spans := r.flush()
	for _, span := range spans {
		assert.Equal(t, strings.ReplaceAll(string(machine.UID), "-", ""), span.Trace)
		assert.Equal(t, testbed.Namespace, span.Attributes["k8s.namespace.name"])
	}
	provision := only(t, spans, "provision")
	assert.Empty(t, provision.Parent)
	assert.Equal(t, map[string]string{
		"k8s.namespace.name": testbed.Namespace, "machine.name": name, "result": "done", "machine.outcome": "ready",
		"host.id": machines.ServerUUID(machine), "host.type": cloudsim.ExampleFlavor,
		"cloud.availability_zone": cloudsim.ExampleZone, "k8s.node.name": name,
	}, provision.Attributes)

	steps := machines.Steps(machine)
	require.GreaterOrEqual(t, len(steps), 5)
	for _, step := range steps {
		span := only(t, spans.Under(provision), string(step.Name))
		assert.WithinDuration(t, step.Start, span.Start, 0, step.Name)
		assert.WithinDuration(t, step.End, span.End, 0, step.Name)
	}
	assert.WithinDuration(t, machine.CreationTimestamp.Time, provision.Start, 0)
	assert.WithinDuration(t, steps[len(steps)-1].End, provision.End, 0)

	tries := spans.Under(provision).Named("actuator.Create")
	require.Len(t, tries, 2)
	assert.True(t, tries[0].Failed)
	assert.Equal(t, "throttled", tries[0].Attributes["error.type"])
	assert.Equal(t, "7", tries[0].Attributes["retry.after_seconds"])
	assert.Equal(t, "429", only(t, spans.Under(tries[0]), createServer).Attributes["http.response.status_code"])
	assert.False(t, tries[1].Failed)
	assert.False(t, only(t, spans.Under(tries[1]), createServer).Failed)

	deletion := only(t, spans, "delete")
	assert.Equal(t, "done", only(t, spans.Under(deletion), "cloud_delete").Attributes["result"])
	calls := spans.Under(only(t, spans.Under(deletion), "actuator.Delete"))
	assert.Contains(t, calls.Names(), deleteServer)
	confirmation := calls[len(calls)-1]
	assert.Equal(t, "404", confirmation.Attributes["http.response.status_code"])
	assert.False(t, confirmation.Failed)
}

func TestARestartRepeatsTheSameSpansAndEndsTheSameTrace(t *testing.T) {
	r := newTraced(t)
	r.settle()
	r.shutDown()
	first := r.collector.Wait("create_call")

	r.Clock.Step(time.Hour)
	r.start()
	r.settle()
	r.join()

	spans := r.flush()
	provision := only(t, spans, "provision")
	assert.Equal(t, provision.ID, first.Parent)
	assert.Equal(t, provision.ID, only(t, spans, "actuator.Create").Parent)
	require.Len(t, spans.Named("create_call"), 2)
	again := spans.Named("create_call")[1]
	first.Headers, again.Headers = nil, nil
	assert.Equal(t, first, again)
}

func TestAMachineAtRestAddsOnlyItsWrites(t *testing.T) {
	r := newTraced(t)
	r.settle()
	r.join()
	r.shutDown()
	r.collector.Wait("provision")
	before := len(r.collector.Spans())

	r.Clock.Step(time.Hour)
	r.start()
	r.later()
	r.later()
	r.Edit(name, testbed.Spec(func(spec *providerspec.Spec) { spec.Tags = map[string]string{"team": "a"} }))
	r.later()

	added := r.flush()[before:]
	require.Equal(t, []string{"PATCH /v1/servers/{uuid}", "actuator.Update"}, added.Names())
	assert.Empty(t, added[1].Parent)
}

func TestAFaultWithoutACloudCallIsOneSpanHoweverOftenItIsMet(t *testing.T) {
	r := newTraced(t, testbed.Spec(func(spec *providerspec.Spec) { spec.TokenSecret.Name = "missing" }))
	for range 3 {
		r.later()
	}

	assert.Equal(t, "secret_missing", only(t, r.flush(), "actuator.Create").Attributes["error.type"])
}

func TestAFailedMachineEndsItsProvisioningOnceWithTheCause(t *testing.T) {
	r := newTraced(t, testbed.Spec(func(spec *providerspec.Spec) { spec.Flavor = "flex-0-0" }))
	r.settle()
	require.Equal(t, machinev1.PhaseFailed, machines.Phase(r.Machine(name)))
	r.Delete(name)
	r.settle()

	spans := r.flush()
	provision := only(t, spans, "provision")
	assert.True(t, provision.Failed)
	assert.Equal(t, "invalid_spec", provision.Attributes["error.type"])
	assert.Equal(t, "refused", provision.Attributes["machine.outcome"])
	assert.True(t, only(t, spans, "waiting_to_create").Failed)
	assert.False(t, only(t, spans, "delete").Failed)
}

func TestAMachineThatIsDeletedWithoutANodeFailsItsProvisioningOnlyIfLate(t *testing.T) {
	for outcome, age := range map[string]time.Duration{"cancelled": 0, "never_joined": time.Hour} {
		t.Run(outcome, func(t *testing.T) {
			r := newTraced(t)
			r.Clock.SetTime(time.Now().Add(-age)) // The in-memory API server dates a deletion by the real clock.
			r.settle()
			r.Delete(name)
			r.settle()

			provision := only(t, r.flush(), "provision")
			assert.Equal(t, "abandoned", provision.Attributes["result"])
			assert.Equal(t, outcome, provision.Attributes["machine.outcome"])
			assert.Equal(t, outcome != "cancelled", provision.Failed)
		})
	}
}

func TestARemovedFinalizerEndsTheOpenStep(t *testing.T) {
	r := newTraced(t, func(machine *machinev1.Machine) {
		machine.Spec.LifecycleHooks.PreTerminate = []machinev1.LifecycleHook{{Name: "backup", Owner: "test"}}
	})
	r.settle()
	r.join()
	r.Delete(name)
	r.settle()
	r.Outwait()
	held := r.Machine(name)
	held.Finalizers = nil
	require.NoError(t, r.Client.Update(r.Ctx, held))
	r.observe()

	spans := r.flush()
	hook := only(t, spans.Under(only(t, spans, "delete")), "pre_terminate_hook")
	assert.Equal(t, "abandoned", hook.Attributes["result"])
	assert.WithinDuration(t, r.Clock.Now(), hook.End, 0)
}

func TestAnAdoptionEndsTheProvisioningThatItsTriesBelongTo(t *testing.T) {
	r := newTraced(t)
	r.Project.AddServer(cloudsim.ServerSeed{Name: name, Tags: testbed.Tags(name)})
	r.settle()
	r.join()

	spans := r.flush()
	assert.Equal(t, only(t, spans, "provision").ID, only(t, spans, "actuator.Create").Parent)
	assert.Empty(t, spans.Named(createServer))
}

func TestNoSpanQuotesTheCloud(t *testing.T) {
	r := newTraced(t)
	r.Cloud.Inject(cloudsim.Fault{EchoRequest: true}.On(createServer).Once())
	r.Cloud.Inject(cloudsim.Fault{
		Status: http.StatusBadRequest, Body: `{"detail":"See https://objects.example/image?Signature=quoted"}`,
	}.On(createServer).Once())
	r.settle()
	r.later()

	refusals := r.flush().Named(createServer)
	require.Len(t, refusals, 2)
	assert.True(t, refusals[0].Failed && refusals[1].Failed)
	for _, text := range []string{testbed.Token, "objects.example", "quoted", r.Cloud.URL()} {
		assert.NotContains(t, r.collector.Text(), text)
	}
}
