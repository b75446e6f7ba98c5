package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// judge returns why the server cannot be adopted, or nothing, and notes what is left to do for it.
func (p *Plan) judge(ctx context.Context, moment time.Time, c *Candidate, fleet live.Fleet, servers cloud.Snapshot) (string, error) {
	if len(validation.IsDNS1123Subdomain(c.Machine)) > 0 {
		return "its name up to the first dot cannot name a Machine", nil
	}
	if sign, err := p.controlPlaneSign(ctx, moment, c); sign != "" || err != nil {
		return "it is control plane: " + sign, err
	}
	id := machines.IdentityOf(c.machine)
	if refusal := foreignTags(id, c.server.Tags); refusal != "" {
		return refusal, nil
	}
	twins := servers.Where(func(other *cloud.Server) bool {
		return other.UUID != c.UUID && (id.Tagged(other) || p.options.matches(other) && strings.EqualFold(other.ShortName(), c.Machine))
	})
	if len(twins) > 0 {
		return fmt.Sprintf("server %s (%s) would be that of the same Machine", twins[0].Name, twins[0].UUID), nil
	}
	for i := range fleet.Machines {
		other := &fleet.Machines[i]
		switch theirs := machines.IdentityOf(other); {
		case other.Name != c.Machine && theirs.Bound() == c.UUID:
			return "Machine " + other.Name + " runs on it", nil
		case other.Name != c.Machine:
		case theirs.Cluster != p.ClusterID || !p.isOfTheSet(other):
			return "Machine " + other.Name + " exists, and is not of this cluster and set", nil
		case theirs.Bound() != "" && theirs.Bound() != c.UUID, machines.Status(other).Attempt != nil:
			return "Machine " + other.Name + " exists, and has or is getting another server", nil
		case machines.Deleting(other) || machines.Phase(other) == machinev1.PhaseFailed:
			return "Machine " + other.Name + " has failed or is being deleted", nil
		default:
			c.existing, id = other, theirs
		}
	}
	c.Retag = !id.Tagged(c.server) || !id.Owns(c.server)

	if c.node == nil && !p.options.WithoutNode {
		return "it has no Node in this cluster, so it may be another cluster's; see --without-node", nil
	}
	if c.node != nil && c.node.Spec.ProviderID != "" {
		if uuid, _ := providerspec.ParseProviderID(c.node.Spec.ProviderID); uuid != c.UUID {
			return "Node " + c.node.Name + " runs on another server", nil
		}
	}
	if faults := machines.Spec(c.machine).Errors; len(faults) > 0 {
		return "its providerSpec would be invalid: " + faults.String(), nil
	}
	return "", nil
}

func (p *Plan) controlPlaneSign(ctx context.Context, moment time.Time, c *Candidate) (string, error) {
	if sign, err := p.session.Guard.Confirm(ctx, moment, c.machine, c.server); sign != "" || err != nil {
		return sign, err
	}
	// Terraform names a server <role>-<suffix>, which tells a master whose Node is gone.
	if end := strings.LastIndex(c.Machine, "-"); end > 0 {
		named := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{machines.RoleLabel: c.Machine[:end]}}}
		if machines.ControlPlaneSign(named) != "" {
			return "its name starts with " + c.Machine[:end], nil
		}
	}
	return "", nil
}

func foreignTags(id machines.Identity, tags cloud.Tags) string {
	name, cluster := tags[machines.NameTag], tags[machines.ClusterTag]
	if name != "" && name != id.Name || cluster != "" && cluster != id.Cluster {
		return fmt.Sprintf("it is tagged for Machine %.70q of cluster %.70q", name, cluster)
	}
	return ""
}

// isOfTheSet includes a Machine that an interrupted run has left on its way in.
func (p *Plan) isOfTheSet(machine *machinev1.Machine) bool {
	owner := metav1.GetControllerOf(machine)
	return (owner == nil || owner.Name == p.MachineSet) &&
		slices.Contains([]string{p.setLabel(), p.interimLabel()}, machine.Labels[machines.SetLabel])
}

// judgeSet refuses whatever would leave a MachineSet with more Machines than replicas: it would delete some.
func (p *Plan) judgeSet(fleet live.Fleet) {
	first := p.Servers[0]
	for i := range fleet.Sets {
		other := &fleet.Sets[i]
		if other.Name != p.MachineSet && (selects(other, first.machine) || selects(other, p.interim(first))) {
			p.refuse("the selector of MachineSet %s matches the new Machines, so it would take them and delete its "+
				"surplus; narrow it first", other.Name)
		}
	}
	if p.SetExists {
		p.judgeExistingSet(fleet)
		return
	}
	for i := range fleet.Machines {
		other := &fleet.Machines[i]
		planned := slices.ContainsFunc(p.Servers, func(c Candidate) bool { return c.Machine == other.Name })
		if !planned && selects(p.set, other) && !machines.Deleting(other) {
			p.refuse("Machine %s has the new set's labels, but no pattern matches its server", other.Name)
		}
	}
}

func selects(set *machinev1.MachineSet, machine *machinev1.Machine) bool {
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.Selector)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(machine.Labels))
}
