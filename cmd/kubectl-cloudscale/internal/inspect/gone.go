package inspect

import (
	"context"
	"errors"
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// PhaseGone stands in for the phase of a Machine that no longer exists.
const PhaseGone = "Gone"

// explainGone goes by what a Machine leaves behind: its events for some hours, and a server if its finalizer was
// removed by hand. It returns nil if there is neither.
func (o *observer) explainGone(ctx context.Context, name string) *Explanation {
	events := o.readEvents(ctx, machineKind, name, "")
	f := facts{
		machine: &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: o.session.Namespace, Name: name}},
		node:    o.nodes.Named(name),
	}
	f.cloud.Server, f.serverKnown = o.serverLeftBy(ctx, name)
	if len(events) == 0 && f.cloud.Server == nil {
		return nil
	}
	gone := Machine{Name: name, Phase: PhaseGone, Server: f.describeServer(), Node: f.describeNode()}
	switch server := f.cloud.Server; {
	case server != nil && o.nodes.Of(server) != nil:
		gone.Diagnosis = &Diagnosis{
			Step: Cloud, Stuck: true, Cause: "the Machine is gone, but server " + server.Name + " still runs its Node",
			Next:     "Adopt the server to keep the Node. Nothing repairs or replaces it until then.",
			Commands: []string{f.oc("cloudscale", "adopt", server.Name, "--machineset", "MACHINESET", "--dry-run")},
		}
	case server != nil:
		gone.Diagnosis = &Diagnosis{
			Step: Cloud, Stuck: true, Cause: "the Machine is gone, but server " + server.Name + " exists and is billed",
			Next:     "Delete the server. The command asks first.",
			Commands: []string{f.oc("cloudscale", "orphans", "--delete", server.UUID)},
		}
	}
	return &Explanation{Machine: gone, Timeline: []Stretch{}, Events: events}
}

// serverLeftBy looks in every project that the namespace has a token for.
func (o *observer) serverLeftBy(ctx context.Context, name string) (server *cloud.Server, known bool) {
	own, err := o.session.ClusterIDs.Resolve(ctx)
	if err == nil && (len(own) == 0 || len(o.fleet.Sources()) == 0) {
		err = errors.New("no Machine or MachineSet names this cluster's ID and token")
	}
	if err != nil {
		return nil, o.readable(fmt.Errorf("looking for a server of %s: %w", name, err))
	}
	known = true
	for _, source := range o.fleet.Sources() {
		list := o.list(ctx, source)
		known = o.readable(list.err) && known
		if left := list.servers.Where(func(s *cloud.Server) bool {
			return s.Tags[machines.NameTag] == name && own[s.Tags[machines.ClusterTag]]
		}); len(left) > 0 {
			return left[0], true
		}
	}
	return nil, known
}
