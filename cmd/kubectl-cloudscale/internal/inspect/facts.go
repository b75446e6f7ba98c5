// Package inspect puts Machines beside their servers and Nodes, and says what holds each one up.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// facts is all that is known of one Machine.
type facts struct {
	now     time.Time
	machine *machinev1.Machine
	set     *machinev1.MachineSet

	// neighbour finds another Machine of its namespace, and servers are those of its project.
	neighbour func(name string) *machinev1.Machine
	servers   cloud.Snapshot

	cloud specdiff.Cloud
	// serverKnown is false if the cloud could not be asked, or a server may be hidden by a wrong token.
	serverKnown bool
	// node is the Machine's Node, linked or not.
	node       *corev1.Node
	nodesKnown bool
	// requests is nil if they were not read.
	requests *certificateRequests
	// undrained describes the pods that are left on the Node of a draining Machine.
	undrained []undrainedPod
}

// observer gathers facts. Only Machines must be readable: during an outage, half an answer is better than none.
type observer struct {
	session *live.Session
	fleet   live.Fleet
	// gaps says what could not be read.
	gaps []string

	servers    map[projects.Source]listing
	nodes      live.Nodes
	nodesKnown bool
	requests   map[string]certificateRequests
}

type listing struct {
	entry   projects.Entry
	servers cloud.Snapshot
	err     error
}

func newObserver(ctx context.Context, session *live.Session) (*observer, error) {
	fleet, err := session.Fleet(ctx)
	if err != nil {
		return nil, err
	}
	o := &observer{session: session, fleet: fleet}
	o.nodes, err = session.Nodes(ctx)
	o.nodesKnown = o.readable(err)
	o.requests, err = readCertificateRequests(ctx, session.Client)
	o.readable(err)
	return o, nil
}

func (o *observer) readable(err error) bool {
	if err != nil && !slices.Contains(o.gaps, err.Error()) {
		o.gaps = append(o.gaps, err.Error())
	}
	return err == nil
}

func (o *observer) set(name string) *machinev1.MachineSet {
	if i := slices.IndexFunc(o.fleet.Sets, func(set machinev1.MachineSet) bool { return set.Name == name }); i >= 0 {
		return &o.fleet.Sets[i]
	}
	return nil
}

func (o *observer) observe(ctx context.Context, machine *machinev1.Machine) facts {
	f := facts{now: time.Now(), machine: machine, neighbour: o.machine, nodesKnown: o.nodesKnown}
	f.set = o.set(machines.SetName(machine))
	o.observeServer(ctx, &f)
	if machine.Status.NodeRef != nil {
		f.node = o.nodes.Named(machine.Status.NodeRef.Name)
	} else if f.cloud.Server != nil {
		f.node = o.nodes.Of(f.cloud.Server)
	}
	if o.requests != nil {
		f.requests = new(o.requests[f.nodeName()].since(machine.CreationTimestamp.Time))
	}
	if f.node != nil && machines.Deleting(machine) && machines.DeletionStepOf(machine) == machines.StepDrain {
		var err error
		f.undrained, err = readUndrained(ctx, o.session.Client, f.node.Name)
		o.readable(err)
	}
	return f
}

// list reads each token's servers once.
func (o *observer) list(ctx context.Context, source projects.Source) listing {
	if o.servers == nil {
		o.servers = map[projects.Source]listing{}
	}
	list, listed := o.servers[source]
	if !listed {
		list.entry, list.servers, list.err = o.session.Servers(ctx, source, time.Now())
		o.servers[source] = list
	}
	return list
}

func (o *observer) observeServer(ctx context.Context, f *facts) {
	source, err := projects.SourceOf(f.machine)
	if err != nil {
		return // The Machine's own conditions report its spec.
	}
	list := o.list(ctx, source)
	if !o.readable(list.err) {
		return
	}
	f.servers = list.servers
	project, id := list.entry.Project, machines.IdentityOf(f.machine)
	if id.Bound() != "" {
		f.cloud.Server = list.servers.Get(id.Bound())
	} else if owned := list.servers.Where(id.Owns); len(owned) > 0 {
		f.cloud.Server = owned[0]
	}
	if f.cloud.Server == nil && id.Bound() != "" {
		if o.session.Prover.Prove(ctx, f.machine, list.entry, list.servers) != nil {
			o.readable(fmt.Errorf("the token in %s may be of another project, so a server that it does not see may still exist", source))
			return
		}
		// A list may lag behind a create.
		if f.cloud.Server, err = project.GetServer(ctx, id.Bound()); !o.readable(err) {
			return
		}
	}
	if f.serverKnown = true; f.cloud.Server == nil {
		return
	}
	f.cloud.Groups, err = project.Groups.All(ctx)
	o.readable(err)
	if specdiff.ImageByUUID(machines.Spec(f.machine).Spec) ||
		f.set != nil && specdiff.ImageByUUID(machines.Spec(machines.FromTemplate(f.set)).Spec) {
		f.cloud.CustomImages, err = project.CustomImages.All(ctx)
		o.readable(err)
	}
}

func (f facts) nodeName() string {
	if f.machine.Status.NodeRef != nil {
		return f.machine.Status.NodeRef.Name
	}
	return f.machine.Name
}

// nodeReady returns the Node's Ready condition. It is Unknown for a Node that has none yet.
func nodeReady(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown, Message: "the kubelet has not reported yet", LastTransitionTime: node.CreationTimestamp}
}
