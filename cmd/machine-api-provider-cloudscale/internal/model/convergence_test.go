package model

import (
	"regexp"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// mendEverything ends every fault. It does not restart the provider, and wakes no Machine itself.
func (w *world) mendEverything() {
	w.mendTheCloud()
	w.project.UnhideServers()
	if w.provider.stale {
		w.toggleStaleCache()
	}
	if w.frozen {
		w.frozen = false
		w.annotateSwitches(safety.FreezeAnnotation, "false")
	}
	for _, r := range w.records {
		if server, ok := w.boundServer(r); ok && r.disowned {
			server.Tags[machines.NameTag] = r.name
			w.project.SetServerTags(server.UUID, server.Tags)
		}
	}
}

// converge lets a settle window and a slow deletion pass, with a person who answers what the provider asks.
func (w *world) converge() {
	for range 14 {
		w.advance(tick)
		w.runDue()
		w.checkInvariants()
		for _, r := range w.records {
			if machine := w.stored[r.name]; machine != nil && machines.Blocked(machine) != nil {
				w.answer(r, machines.Blocked(machine))
			}
		}
	}
}

var fingerprintAskedFor = regexp.MustCompile(regexp.QuoteMeta(projects.TrustAnnotation) + `=(\w+)`)

func (w *world) answer(r *record, blocked *fault.Error) {
	switch {
	case blocked.Class == fault.Breaker:
		w.annotateSwitches(safety.ConfirmAnnotation, "true")
	case blocked.Class == fault.ProjectUnverified && w.master.serverDeletedByHand:
		// With the master's server there, the provider has proof and must need no help.
		w.patchMachine(r, func(machine *machinev1.Machine) {
			machine.Annotations = map[string]string{projects.TrustAnnotation: fingerprintAskedFor.FindStringSubmatch(blocked.Message)[1]}
		})
	case blocked.Class == fault.InvalidSpec && r.deleted && r.spec["tokenSecret"] == nil && machines.Status(w.stored[r.name]).TokenSecret == "":
		w.t.Fatalf("%s cannot be deleted for want of a token", r.name)
	}
}

func (w *world) checkConverged() {
	for _, r := range w.records {
		machine := w.stored[r.name]
		switch {
		case r.controlPlane && (r.deleted || r != w.master):
			require.True(w.t, machine == nil || machines.BlockedBy(machine, fault.ControlPlane), "%s: %v", r.name, machine)
		case r.deleted:
			require.Nil(w.t, machine, "%s was never released", r.name)
		case r.nameTaken:
			require.NotNil(w.t, machines.Blocked(machine), "%s waits without a reason", r.name)
		case r == w.master && r.serverDeletedByHand:
			require.True(w.t, machines.BlockedBy(machine, fault.ServerMissing), "%s: %v", r.name, machines.Blocked(machine))
		case r.serverDeletedByHand:
			require.Equal(w.t, machinev1.PhaseFailed, machines.Phase(machine), "%s lost its server: %v", r.name, machines.Blocked(machine))
		case machines.Phase(machine) != machinev1.PhaseFailed:
			w.checkHealthy(r, machine)
		}
	}

	unaccounted := 0
	for _, server := range w.project.Servers() {
		if owner := w.ownerOf(server.UUID); owner != nil && server.Tags[machines.ClusterTag] == clusterID {
			if bound, _ := w.boundServer(owner); bound.UUID != server.UUID {
				unaccounted++
			}
		}
	}
	strays := w.provider.Orphans.Counts()
	require.Equal(w.t, unaccounted, strays["server"]+strays["duplicate_server"], "every server without a Machine must be reported")
	for _, group := range w.project.ServerGroups() {
		require.NotEmpty(w.t, group.Servers, "an empty group was left")
	}
}

func (w *world) checkHealthy(r *record, machine *machinev1.Machine) {
	require.Nil(w.t, machines.Blocked(machine), "%s is still blocked", r.name)
	server, ok := w.boundServer(r)
	require.True(w.t, ok, "%s has no server", r.name)
	require.Equal(w.t, server.UUID, machines.ServerUUID(machine))
	require.Equal(w.t, server.Status, machines.Status(machine).Status)
	require.Contains(w.t, []string{machinev1.PhaseProvisioned, machinev1.PhaseRunning}, machines.Phase(machine))
	if r.controlPlane {
		return
	}
	require.Subset(w.t, server.Tags, identityTags(r))
	volume, _ := w.project.Volume(server.RootVolumeUUID)
	wanted, _ := r.spec["tags"].(map[string]string)
	for _, key := range []string{"a", "b"} {
		require.Equal(w.t, wanted[key], server.Tags[key], "tag %s of the server of %s", key, r.name)
		require.Equal(w.t, wanted[key], volume.Tags[key], "tag %s of the root volume of %s", key, r.name)
	}
	require.NotEqual(w.t, cloudsim.StatusChanging, server.Status)
}
