package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// What stands in for the state of a server or Node that cannot be seen.
const (
	stateNone    = "none"
	stateMissing = "missing"
	stateUnknown = "unknown"
)

// Machine is a Machine beside its server and Node.
type Machine struct {
	Name         string    `json:"name"`
	MachineSet   string    `json:"machineSet,omitempty"`
	Phase        string    `json:"phase"`
	CreatedAt    time.Time `json:"createdAt"`
	ControlPlane bool      `json:"controlPlane,omitempty"`
	// Candidate is set while the Machine waits outside its set, to replace another.
	Candidate bool    `json:"candidate,omitempty"`
	Server    Server  `json:"server"`
	Node      Node    `json:"node"`
	Drift     []Drift `json:"drift,omitempty"`
	Pools     []Pool  `json:"pools,omitempty"`
	// Operation is the one that is under way, and LastOperation how the one before it ended.
	Operation     *Operation       `json:"operation,omitempty"`
	LastOperation machines.Outcome `json:"lastOperation,omitzero"`
	// TemplateSync says what has yet to flow from the template.
	TemplateSync string `json:"templateSync,omitempty"`
	// Diagnosis is nil if the Machine waits for nothing.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
}

// Server is a server as the cloud shows it now.
type Server struct {
	// State is the cloud's word, or none, missing or unknown.
	State     string   `json:"state"`
	Name      string   `json:"name,omitempty"`
	UUID      string   `json:"uuid,omitempty"`
	Flavor    string   `json:"flavor,omitempty"`
	Zone      string   `json:"zone,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
}

// Node is a Machine's Node.
type Node struct {
	// State is Ready, NotReady, none, missing or unknown.
	State    string `json:"state"`
	Name     string `json:"name,omitempty"`
	Cordoned bool   `json:"cordoned,omitempty"`
}

// Drift is a field in which template, Machine and server disagree.
type Drift struct {
	Field    string `json:"field"`
	Template string `json:"template,omitempty"`
	Machine  string `json:"machine,omitempty"`
	Server   string `json:"server,omitempty"`
	Summary  string `json:"summary"`
}

// Pool is a load balancer pool that the Machine is in, or should be in.
type Pool struct {
	providerspec.LoadBalancerPool
	Joined bool `json:"joined"`
}

// Status is a namespace at a glance.
type Status struct {
	Frozen      bool         `json:"frozen"`
	BreakerOpen bool         `json:"breakerOpen"`
	MachineSets []MachineSet `json:"machineSets"`
	Machines    []Machine    `json:"machines"`
	// Gaps says what could not be read.
	Gaps []string `json:"gaps,omitempty"`
}

// Troubled reports whether a Machine is stuck, a set needs a person, or a safety stop holds.
func (s *Status) Troubled() bool {
	return s.Frozen || s.BreakerOpen || slices.ContainsFunc(s.Machines, Machine.Stuck) ||
		slices.ContainsFunc(s.MachineSets, func(set MachineSet) bool { return set.Troubled })
}

// Stuck reports whether the Machine needs a person.
func (m Machine) Stuck() bool { return m.Diagnosis != nil && m.Diagnosis.Stuck }

// ReadStatus covers the named MachineSets, or all, and the Machines that the selector matches.
func ReadStatus(ctx context.Context, session *live.Session, sets []string, selector labels.Selector) (*Status, error) {
	o, err := newObserver(ctx, session)
	if err != nil {
		return nil, err
	}
	for _, name := range sets {
		if o.set(name) == nil {
			return nil, fmt.Errorf("namespace %s has no MachineSet %q", session.Namespace, name)
		}
	}
	return o.status(ctx, sets, selector), ctx.Err()
}

func (o *observer) status(ctx context.Context, sets []string, selector labels.Selector) *Status {
	session, preflight := o.session, o.session.Preflight()
	defer preflight.Close()
	wanted := func(set string, machine *machinev1.Machine) bool {
		return (len(sets) == 0 || slices.Contains(sets, set)) && selector.Matches(labels.Set(machine.Labels))
	}
	status := &Status{MachineSets: []MachineSet{}, Machines: []Machine{}}
	for i := range o.fleet.Machines {
		if machine := &o.fleet.Machines[i]; wanted(machines.SetName(machine), machine) {
			session.Progress.Step("Looking at Machine %d of %d", i+1, len(o.fleet.Machines))
			status.Machines = append(status.Machines, o.observe(ctx, machine).describe())
		}
	}
	for i := range o.fleet.Sets {
		if set := &o.fleet.Sets[i]; wanted(set.Name, machines.FromTemplate(set)) {
			session.Progress.Step("Checking MachineSet %s", set.Name)
			status.MachineSets = append(status.MachineSets, o.describeSet(ctx, preflight, set, status.Machines))
		}
	}
	states, err := session.Switches.States(ctx)
	if o.readable(err) && len(states) > 0 {
		status.Frozen, status.BreakerOpen = states[0].Frozen, states[0].BreakerOpen
	}
	status.Gaps = o.gaps
	return status
}

func (f facts) describe() Machine {
	machine := f.machine
	described := Machine{
		Name: machine.Name, MachineSet: machines.SetName(machine), Phase: machines.Phase(machine), CreatedAt: machine.CreationTimestamp.Time,
		ControlPlane: machines.ControlPlaneSign(machine) != "", Server: f.describeServer(), Node: f.describeNode(), Diagnosis: f.diagnose(),
	}
	described.Candidate = machines.IsCandidate(machine)
	f.describeOperations(&described)
	if f.set != nil {
		described.TemplateSync = syncplan.Pending(f.set, machine, f.node)
	}
	for _, d := range specdiff.Compare(f.set, machine, f.cloud) {
		described.Drift = append(described.Drift, Drift{Field: string(d.Field), Template: d.Template, Machine: d.Machine, Server: d.Server, Summary: d.String()})
	}
	joined := machines.JoinedPools(machine)
	for _, pool := range joined {
		described.Pools = append(described.Pools, Pool{pool, true})
	}
	wanted, _ := machines.WantedPools(machine)
	for _, pool := range wanted {
		if !slices.Contains(joined, pool) {
			described.Pools = append(described.Pools, Pool{pool, false})
		}
	}
	return described
}

func (f facts) describeServer() Server {
	server, bound := f.cloud.Server, machines.IdentityOf(f.machine).Bound()
	switch {
	case !f.serverKnown:
		return Server{State: stateUnknown, UUID: bound}
	case server == nil && bound == "":
		return Server{State: stateNone}
	case server == nil:
		return Server{State: stateMissing, UUID: bound}
	}
	described := Server{State: server.Status, Name: server.Name, UUID: server.UUID, Flavor: server.Flavor.Slug, Zone: server.Zone.Slug}
	for _, nic := range server.Interfaces {
		for _, address := range nic.Addresses {
			described.Addresses = append(described.Addresses, address.Address)
		}
	}
	return described
}

func (f facts) describeNode() Node {
	switch {
	case f.node != nil && nodeReady(f.node).Status == corev1.ConditionTrue:
		return Node{State: "Ready", Name: f.node.Name, Cordoned: f.node.Spec.Unschedulable}
	case f.node != nil:
		return Node{State: "NotReady", Name: f.node.Name, Cordoned: f.node.Spec.Unschedulable}
	case f.machine.Status.NodeRef == nil:
		return Node{State: stateNone}
	case f.nodesKnown:
		return Node{State: stateMissing, Name: f.nodeName()}
	default:
		return Node{State: stateUnknown, Name: f.nodeName()}
	}
}
