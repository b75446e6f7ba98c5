package actuator_test

import (
	"cmp"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	post   = "POST /v1/servers"
	remove = "DELETE /v1/servers/{uuid}"

	settleWindow = 5 * time.Minute
	giveUpAfter  = 100 * time.Minute
)

// rig runs the actuator under upstream's real controllers, one reconcile at a time.
type rig struct {
	*testbed.Bed
	actuator    *actuator.Actuator
	controllers []reconcile.Reconciler
	steps       []actuator.DeleteStep
	dryRun      bool

	created, deleted atomic.Int64
	mu               sync.Mutex
	woken            []string
}

func newRig(t *testing.T, steps ...actuator.DeleteStep) *rig {
	r := &rig{Bed: testbed.New(t), steps: steps}
	r.restart()
	return r
}

func (r *rig) ServerCreated(*machinev1.Machine) { r.created.Add(1) }
func (r *rig) ServerDeleted(*machinev1.Machine) { r.deleted.Add(1) }

func (r *rig) wake(machine types.NamespacedName, _ time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.woken = append(r.woken, machine.Name)
}

func (r *rig) wakes() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.woken)
}

// restart is a crash, and a new process.
func (r *rig) restart() {
	r.Restart()
	renderer := userdata.NewRenderer()
	r.T.Cleanup(renderer.Close)
	writes := upstream.TrackWrites(r.Client, false, r.wake)
	r.actuator = actuator.New(actuator.Options{
		Limits: actuator.Limits{
			MaxConcurrentCreates: 1, RetryInterval: timing.DefaultRetry, CreateTimeout: 3 * time.Minute,
			SettleWindow: settleWindow, GiveUpAfter: giveUpAfter,
		},
		Client: writes, Live: r.Client, Recorder: r.Events, Clock: r.Clock, Wake: r.wake, Observer: r,
		Secrets: r.Secrets, Projects: r.Projects, Guard: r.Guard, Switches: r.Switches,
		Placement: placement.New(), Renderer: renderer, BeforeDelete: r.steps, DryRun: r.dryRun,
	})
	mgr := &testbed.SteppedManager{Events: &testbed.Events{}}
	require.NoError(r.T, upstream.NewController(upstream.Options{
		Client: upstream.NewClient(writes, r.actuator), Actuator: r.actuator.ForUpstream(r.actuator),
		Waker: &upstream.Waker{},
	}).AddTo(mgr))
	r.controllers = mgr.Controllers
}

// step is one reconcile by each controller. What it fails with shows on the Machine.
func (r *rig) step(name string) {
	for _, c := range r.controllers {
		_, _ = c.Reconcile(r.Ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
	}
}

// settle reconciles until the Machine stops changing, as its events would have it.
func (r *rig) settle(name string) {
	r.T.Helper()
	for range 10 {
		before := r.Machine(name).ResourceVersion
		r.step(name)
		if !r.Exists(name) || r.Machine(name).ResourceVersion == before {
			return
		}
	}
	r.T.Fatalf("Machine %s keeps changing although no time passes", name)
}

// add creates a Machine and settles it.
func (r *rig) add(name string, edits ...testbed.Edit) {
	r.NewMachine(name, edits...)
	r.settle(name)
}

// provision returns the server of a new Machine.
func (r *rig) provision(name string, edits ...testbed.Edit) cloudsim.Server {
	r.T.Helper()
	r.add(name, edits...)
	r.requireState(name, machinev1.PhaseProvisioned, "")
	return r.serverOf(name)
}

func (r *rig) serverOf(name string) cloudsim.Server {
	r.T.Helper()
	server, found := r.Project.Server(machines.ServerUUID(r.Machine(name)))
	require.True(r.T, found, "the server of %s", name)
	return server
}

// later settles the Machine once every backoff has ended and the server list is out of date.
func (r *rig) later(name string) {
	r.T.Helper()
	r.Outwait()
	r.settle(name)
}

// lookTwice settles the Machine twice, far enough apart to prove its server absent.
func (r *rig) lookTwice(name string) {
	r.T.Helper()
	r.later(name)
	r.later(name)
}

// forget makes the cloud deny every server until the returned function is called.
func (r *rig) forget() (remember func()) {
	r.Cloud.Inject(cloudsim.Fault{Route: "GET /v1/servers", Body: "[]"})
	r.Cloud.Inject(cloudsim.Fault{Route: "GET /v1/servers/{uuid}", Status: http.StatusNotFound})
	return r.Cloud.ClearFaults
}

// requireState checks the phase and the class that blocks the Machine, and returns the message.
func (r *rig) requireState(name, phase string, class fault.Class) string {
	r.T.Helper()
	machine := r.Machine(name)
	blocked := cmp.Or(machines.Blocked(machine), &fault.Error{})
	require.Equal(r.T, []string{phase, string(class)}, []string{machines.Phase(machine), string(blocked.Class)},
		"%s: %s", name, blocked.Message)
	return blocked.Message
}
