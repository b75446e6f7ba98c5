package adopt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const pollInterval = time.Second

// Tag gives the servers and pool members their identity tags.
// It plans again first, as a question can stay open for hours.
func (p *Plan) Tag(ctx context.Context) error {
	fresh, err := NewPlan(ctx, p.session, p.options)
	if err != nil {
		return err
	}
	if fresh.Refused() || fresh.Complete || !reflect.DeepEqual(fresh.outline(), p.outline()) {
		return errors.New("the servers or the cluster have changed since the plan was shown, so nothing was tagged; run the command again")
	}
	for _, c := range p.Servers {
		if !c.Retag {
			continue
		}
		p.session.Progress.Step("Tagging server %s", c.Server)
		if err := p.tag(ctx, c); err != nil {
			return fmt.Errorf("tagging server %s: %w. Running the command again continues from here", c.Server, err)
		}
		p.session.Progress.Done("Tagged server %s (%s) for Machine %s", c.Server, c.UUID, c.Machine)
	}
	for i := range p.Servers {
		if err := p.tagMembers(ctx, &p.Servers[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) outline() []string {
	outline := []string{p.ClusterID, fmt.Sprint(p.NodeLabels, p.SetExists)}
	for _, c := range p.Servers {
		outline = append(outline, fmt.Sprint(c.UUID, c.Machine, c.Retag, c.existing != nil, c.pools()))
		for _, m := range c.PoolMembers {
			outline = append(outline, m.UUID, m.Action)
		}
	}
	return outline
}

// tag merges from a fresh read: a PATCH replaces all tags, those of others included.
func (p *Plan) tag(ctx context.Context, c Candidate) error {
	server, err := p.entry.Project.GetServer(ctx, c.UUID)
	if err != nil {
		return err
	} else if server == nil {
		return errors.New("it is gone")
	}
	id := machines.IdentityOf(c.machine)
	if refusal := foreignTags(id, server.Tags); refusal != "" {
		return errors.New(refusal)
	}
	return p.entry.Project.SetServerTags(ctx, server, retagged(server.Tags, id))
}

func retagged(present cloud.Tags, id machines.Identity) cloud.Tags {
	tags := cloud.Tags{}
	maps.Copy(tags, present)
	maps.Copy(tags, id.Tags())
	// This tag would tie it to an earlier Machine of the same name.
	delete(tags, machines.UIDTag)
	return tags
}

// Apply creates the Machines, and gives them to the MachineSet once each has found its server.
func (p *Plan) Apply(ctx context.Context, timeout time.Duration) error {
	for _, c := range p.Servers {
		if c.existing != nil {
			continue
		}
		machine := c.machine.DeepCopy()
		if p.SetExists {
			machine = p.interim(c)
		}
		if err := p.session.Client.Create(ctx, machine); err != nil {
			return fmt.Errorf("creating Machine %s: %w. Running the command again continues from here", c.Machine, err)
		}
		p.session.Progress.Done("Created Machine %s", c.Machine)
	}
	var waitsFor string
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(context.Context) (settled bool, err error) {
		waitsFor, err = p.unsettled(ctx)
		return waitsFor == "", err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("the MachineSet was not created or changed, as Machine %[1]s has not found its server and "+
			"Node. See `oc cloudscale explain %[1]s`, then run the command again", waitsFor)
	} else if err != nil {
		return err
	}
	return p.finish(ctx)
}

func (p *Plan) finish(ctx context.Context) error {
	if p.SetExists {
		if err := p.joinExistingSet(ctx); err != nil {
			return fmt.Errorf("changing MachineSet %s: %w. Do not edit it; "+
				"running the command again continues from here", p.MachineSet, err)
		}
		p.session.Progress.Done("MachineSet %s now has these servers, and as many more replicas", p.MachineSet)
		return nil
	}
	if err := p.handOver(ctx); err != nil {
		return fmt.Errorf("creating MachineSet %s: %w. Do not delete it; running the command again continues from here", p.MachineSet, err)
	}
	p.session.Progress.Done("Created MachineSet %s with %d replicas", p.MachineSet, len(p.Servers))
	return nil
}

// unsettled names a Machine that has yet to find its server or Node, if there is one.
func (p *Plan) unsettled(ctx context.Context) (string, error) {
	fleet, err := machines.List(ctx, p.session.Client, p.session.Namespace)
	if err != nil {
		return p.Servers[0].Machine, err
	}
	byName := map[string]*machinev1.Machine{}
	for i := range fleet {
		byName[fleet[i].Name] = &fleet[i]
	}
	for i, c := range p.Servers {
		machine := byName[c.Machine]
		if machine != nil && machines.ServerUUID(machine) == c.UUID &&
			(machines.Phase(machine) == machinev1.PhaseRunning || c.node == nil && machines.Phase(machine) == machinev1.PhaseProvisioned) {
			continue
		}
		p.session.Progress.Step("Waiting for Machine %s (%d of %d)", c.Machine, i+1, len(p.Servers))
		return c.Machine, nil
	}
	return "", nil
}
