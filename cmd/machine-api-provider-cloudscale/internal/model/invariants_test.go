package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// ownerOf goes by what the test did and saw, never by the provider's own rules.
func (w *world) ownerOf(uuid string) *record {
	for _, r := range w.records {
		if slices.Contains(r.seeded, uuid) || slices.Contains(w.madeFor(r), uuid) {
			return r
		}
	}
	return nil
}

// checkWrite judges a request as it arrives.
func (w *world) checkWrite(request cloudsim.Request) {
	if request.Method == http.MethodGet {
		return
	}
	server, isServer := w.project.Server(request.UUID)
	if volume, ok := w.project.Volume(request.UUID); ok {
		server, isServer = w.project.Server(volume.ServerUUID)
	}
	var wrong string
	switch owner := w.ownerOf(server.UUID); {
	case w.frozen:
		wrong = "while writes are frozen"
	case request.Project == w.foreign.Name() && request.Method == http.MethodPost:
		wrong = "in another project"
	case !isServer:
	case owner == nil:
		wrong = "on a server of no Machine"
	case owner.controlPlane:
		wrong = "on the control plane"
	case request.Method == http.MethodDelete && !owner.deleted:
		wrong = "although its Machine is not being deleted"
	case server.Tags[machines.NameTag] == "somebody-else":
		wrong = "on a server whose tags name another owner"
	}
	if wrong != "" {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.violations = append(w.violations, fmt.Sprintf("%s (%s) %s", request.Route, server.Name, wrong))
	}
}

func (w *world) checkInvariants() {
	w.mu.Lock()
	violations := w.violations
	w.mu.Unlock()
	require.Empty(w.t, violations, "only what is provably ours may be changed")
	w.checkEvents(w.provider)

	for _, r := range w.records {
		made, machine := w.madeFor(r), w.stored[r.name]
		require.LessOrEqual(w.t, len(made), 1, "%s got more than one server", r.name)
		require.False(w.t, r.controlPlane && len(made) > 0, "a server was made for control-plane Machine %s", r.name)
		require.False(w.t, r.nameTaken && len(made) > 0, "a second server got the host name of Node %s", r.name)
		if machine == nil {
			for _, uuid := range made {
				_, exists := w.project.Server(uuid)
				require.False(w.t, exists && !r.forced, "%s is gone and its server is not", r.name)
			}
			continue
		}
		text, err := json.Marshal(machine)
		require.NoError(w.t, err)
		require.NotContains(w.t, string(text), marker[:10], "a secret shows on %s", r.name)
		if server, ok := w.boundServer(r); ok && r.foreignTag {
			require.Contains(w.t, server.Tags, "billing", "somebody's tag was removed from %s", r.name)
		}
		if machines.Phase(machine) == machinev1.PhaseFailed {
			w.checkFailure(r, machine, made)
		}
	}

	node := nodeOf(w.master)
	require.NoError(w.t, w.client.Get(w.ctx, client.ObjectKeyFromObject(node), node), "the control-plane Node was removed")
	require.False(w.t, node.Spec.Unschedulable, "the control-plane Node was cordoned")
	require.NotNil(w.t, w.stored[w.master.name], "the control-plane Machine was released")
}

func (w *world) checkFailure(r *record, machine *machinev1.Machine, made []string) {
	require.False(w.t, r.controlPlane, "control-plane Machine %s was failed", r.name)
	if machines.Provisioned(machine) {
		require.True(w.t, r.serverDeletedByHand, "%s was failed although nobody deleted its server", r.name)
		return
	}
	require.Empty(w.t, made, "%s was failed although a server was made for it", r.name)
	require.True(w.t, r.everInvalid || w.clock.Since(r.born) > w.provider.Options.GiveUpAfter,
		"%s was failed with a good spec and time to spare: %s", r.name, *machine.Status.ErrorMessage)
}

func (w *world) checkEvents(p *process) {
	for len(p.events.Events) > 0 {
		require.NotContains(w.t, <-p.events.Events, marker[:10], "a secret shows in an event")
	}
}

// checkVisible: a pass that should have made or removed a server, and did not, says why.
func (w *world) checkVisible(before, after *machinev1.Machine) {
	if before == nil || after == nil {
		return
	}
	creating := !machines.Deleting(before) && machines.Phase(before) == machinev1.PhaseProvisioning && !machines.Provisioned(after)
	if creating && w.clock.Since(before.CreationTimestamp.Time) < timing.Of(timing.Intervals{}).QueuedQuietly {
		_, _, queued := w.provider.Actuator.Pace()
		creating = queued == 0 // The first seconds in the queue show only in its metric.
	}
	if creating || machines.Deleting(before) && conditions.IsTrue(before, machinev1.MachineDrained) {
		require.NotNil(w.t, machines.Blocked(after), "%s is stuck without a reason", after.Name)
	}
}
