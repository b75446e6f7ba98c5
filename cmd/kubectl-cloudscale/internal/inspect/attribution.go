package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/audit"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// askAuditLog finds out who deleted or stopped the server. It returns nil if neither has happened.
func (o *observer) askAuditLog(ctx context.Context, f facts) *audit.Finding {
	change := f.serverChange()
	if change == "" {
		return nil
	}
	source, err := projects.SourceOf(f.machine)
	if err != nil || !f.serverKnown {
		return &audit.Finding{Change: change, Doubt: audit.Unreadable, Detail: "the server's project could not be read"}
	}
	o.session.Progress.Step("Reading the cloud's audit log")
	return audit.Ask(ctx, o.list(ctx, source).entry.Project, f.auditQuestion(change))
}

// serverChange goes by the cloud, and by the Machine if the cloud could not be asked. A stop that the provider has
// made needs no search.
func (f facts) serverChange() audit.Change {
	status := machines.Status(f.machine)
	state, gone := status.Status, machines.BlockedBy(f.machine, fault.ServerMissing)
	if f.cloud.Server != nil {
		state, gone = f.cloud.Server.Status, false
	} else if f.serverKnown {
		state, gone = "", machines.IdentityOf(f.machine).Bound() != ""
	}
	switch change := audit.Change(state); {
	case gone && status.Timeline.DeleteRequested == nil:
		return audit.Deleted
	case change == audit.Stopped && machines.OperationOf(f.machine).OutOfService():
		return ""
	case change == audit.Stopped, change == audit.Paused:
		return change
	}
	return ""
}

func (f facts) auditQuestion(change audit.Change) audit.Question {
	status := machines.Status(f.machine)
	q := audit.Question{Change: change, Server: f.serverName(), Created: f.machine.CreationTimestamp.Time, Now: f.now}
	if server := f.cloud.Server; server != nil && !server.CreatedAt.IsZero() {
		q.Created = server.CreatedAt
	} else if status.Timeline.ServerCreated != nil {
		q.Created = status.Timeline.ServerCreated.Time
	}
	q.Namesakes = f.servers.Where(func(other *cloud.Server) bool {
		return other.Name == q.Server && other != f.cloud.Server
	})

	if change == audit.Deleted && machines.BlockedBy(f.machine, fault.ServerMissing) {
		q.Noticed = f.falseSince(machines.CloudReconciled)
	} else if audit.Change(status.Status) == change {
		q.Noticed = f.falseSince(machines.ServerRunning)
	}
	if conditions.IsTrue(f.machine, machines.ServerRunning) {
		q.LastAlive = conditions.Get(f.machine, machines.ServerRunning).LastTransitionTime.Time
	}
	if heartbeat := f.lastHeartbeat(); !heartbeat.IsZero() {
		q.LastAlive, q.Watched = slices.MaxFunc([]time.Time{q.LastAlive, heartbeat}, time.Time.Compare), true
	}
	return q
}

// lastHeartbeat is zero unless the Node is provably the server's: by now, its name may be a later server's.
func (f facts) lastHeartbeat() time.Time {
	if f.node == nil {
		return time.Time{}
	}
	if uuid, _ := providerspec.ParseProviderID(f.node.Spec.ProviderID); uuid != machines.IdentityOf(f.machine).Bound() {
		return time.Time{}
	}
	return nodeReady(f.node).LastHeartbeatTime.Time
}

// serverName falls back on the spec, since a Machine loses its addresses with its server.
func (f facts) serverName() string {
	if f.cloud.Server != nil {
		return f.cloud.Server.Name
	}
	for _, address := range f.machine.Status.Addresses {
		if address.Type == corev1.NodeHostName {
			return address.Address
		}
	}
	return machines.Spec(f.machine).Spec.ServerName(f.machine.Name)
}
