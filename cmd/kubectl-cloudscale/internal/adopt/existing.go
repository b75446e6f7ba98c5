package adopt

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
)

// interimLabel stands in for the set's name on Machines that an existing set must not count yet. It is particular to
// the servers, so that the leftovers of another adoption never match.
func (p *Plan) interimLabel() string {
	var uuids []string
	for _, c := range p.Servers {
		uuids = append(uuids, c.UUID)
	}
	slices.Sort(uuids)
	return fmt.Sprintf("adopting-%.5x", sha256.Sum256(fmt.Append(nil, uuids)))
}

// widening is the part of a selector that takes in the set's Machines and the new ones.
func (p *Plan) widening() metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{
		Key: machines.SetLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{p.setLabel(), p.interimLabel()},
	}
}

func (p *Plan) isWidening(requirement metav1.LabelSelectorRequirement) bool {
	return requirement.Key == machines.SetLabel && slices.Equal(requirement.Values, p.widening().Values)
}

func (p *Plan) widened(set *machinev1.MachineSet) bool {
	return slices.ContainsFunc(set.Spec.Selector.MatchExpressions, p.isWidening)
}

// setLabel is the value of the set label on the set's Machines, which need not be the set's name.
func (p *Plan) setLabel() string { return p.machineLabels()[machines.SetLabel] }

// interim returns the Machine as it is created for an existing set.
func (p *Plan) interim(c Candidate) *machinev1.Machine {
	machine := c.machine.DeepCopy()
	machine.Labels[machines.SetLabel] = p.interimLabel()
	return machine
}

// judgeExistingSet refuses a set that could not take the servers without creating or deleting another.
func (p *Plan) judgeExistingSet(fleet live.Fleet) {
	set, template := p.existingSet, machines.FromTemplate(p.existingSet)
	counted := func(c Candidate) bool {
		return c.existing != nil && !c.Retag && c.existing.Labels[machines.SetLabel] == p.setLabel()
	}
	all := !slices.ContainsFunc(p.Servers, func(c Candidate) bool { return !counted(c) })
	if p.Complete = all && !p.widened(set); p.Complete {
		return
	}
	source, _ := projects.SourceOf(template)
	switch o := p.options; {
	case speccheck.Exempt(set) != "":
		p.refuse("MachineSet %s takes no servers, as %s", set.Name, speccheck.Exempt(set))
	case o.Role != "" || o.Flavor != "" || o.Image != "" || o.AntiAffinityKey != "":
		p.refuse("MachineSet %s keeps its template; leave out --role, --flavor, --image and --anti-affinity-key",
			set.Name)
	case machines.ClusterID(template) != p.ClusterID:
		p.refuse("MachineSet %s is of cluster %q", set.Name, machines.ClusterID(template))
	case source != p.entry.Source:
		p.refuse("MachineSet %s uses the token in %s; give that as --token-secret", set.Name, source)
	case p.widened(set) && slices.ContainsFunc(p.Servers, func(c Candidate) bool { return c.existing == nil }):
		p.refuse("an interrupted adoption has raised the replicas of MachineSet %s, and a Machine of it is gone",
			set.Name)
	case !p.widened(set) && set.Spec.Selector.MatchLabels[machines.SetLabel] == "":
		p.refuse("the selector of MachineSet %s lacks %s in matchLabels. If another adoption was interrupted, "+
			"run that again; otherwise adopt under a new name", set.Name, machines.SetLabel)
	case live.SyncedBy(set) != "" && !o.SyncPaused:
		p.refuse("%s manages MachineSet %s. It would put the replicas back, and the set would delete a Machine. "+
			"Pause its sync, pass --sync-paused, and raise the replicas in the source before you resume",
			live.SyncedBy(set), set.Name)
	}
	p.judgeSuccessors(fleet)
}

// judgeSuccessors refuses what the set's next Machines would lack.
func (p *Plan) judgeSuccessors(fleet live.Fleet) {
	set, template := p.existingSet, machines.FromTemplate(p.existingSet)
	for _, label := range slices.Sorted(maps.Keys(p.NodeLabels)) {
		// Every kubelet that is not the control plane's gives itself the worker role.
		if value, ok := template.Spec.Labels[label]; (!ok || value != p.NodeLabels[label]) &&
			label != machines.NodeRolePrefix+"worker" {
			p.refuse("the Nodes have the label %[1]s, which the set's template does not give a successor; "+
				"add it there, or pass --ignore-node-label=%[1]s", label)
		}
	}
	named, _ := machines.WantedPools(template)
	for _, entry := range p.Servers[0].pools() {
		if !slices.Contains(named, entry) {
			p.refuse("the set's template lacks pool %s, port %d, which a successor would not join",
				entry.UUID, entry.Port)
		}
	}
	if slices.ContainsFunc(machinesets.Among(fleet.Machines, set.Name), func(m *machinev1.Machine) bool {
		return machines.IsCandidate(m)
	}) {
		p.refuse("MachineSet %s is being rolled; wait until that is over", set.Name)
	} else if replacement.Feature.Mentioned(set) {
		p.warn("the set has rolling replacement, which replaces an adopted server that differs from the template")
	}
}

// joinExistingSet has the set take the Machines and grow by as many in one write. With two, it would create or
// delete a Machine in between. Each step can be repeated.
func (p *Plan) joinExistingSet(ctx context.Context) error {
	if err := p.ownAll(ctx, p.existingSet); err != nil {
		return err
	}
	if err := p.editSet(ctx, func(set *machinev1.MachineSet) {
		if selector := &set.Spec.Selector; !p.widened(set) {
			delete(selector.MatchLabels, machines.SetLabel)
			selector.MatchExpressions = append(selector.MatchExpressions, p.widening())
			set.Spec.Replicas = new(ptr.Deref(set.Spec.Replicas, 1) + int32(p.Joining()))
		}
	}); err != nil {
		return err
	}
	// The controller must know the wider selector before a label changes, and the labels before it narrows again.
	if err := awaitCache(ctx); err != nil {
		return err
	}
	for _, c := range p.Servers {
		if err := p.editMachine(ctx, c, func(machine *machinev1.Machine) error {
			machine.Labels[machines.SetLabel] = p.setLabel()
			return nil
		}); err != nil {
			return err
		}
	}
	if err := awaitCache(ctx); err != nil {
		return err
	}
	return p.editSet(ctx, func(set *machinev1.MachineSet) {
		selector := &set.Spec.Selector
		selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, p.isWidening)
		selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{machines.SetLabel: p.setLabel()})
	})
}

// Joining counts the servers whose Machines an existing set does not have yet.
func (p *Plan) Joining() (count int) {
	for _, c := range p.Servers {
		if c.existing == nil || c.existing.Labels[machines.SetLabel] != p.setLabel() {
			count++
		}
	}
	return count
}

func (p *Plan) editSet(ctx context.Context, edit func(*machinev1.MachineSet)) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		var set machinev1.MachineSet
		if err := p.session.Client.Get(ctx, client.ObjectKeyFromObject(p.existingSet), &set); err != nil {
			return err
		}
		edited := set.DeepCopy()
		edit(edited)
		return p.session.Client.Patch(ctx, edited,
			client.MergeFromWithOptions(&set, client.MergeFromWithOptimisticLock{}))
	})
}
