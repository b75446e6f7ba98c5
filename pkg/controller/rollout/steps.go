package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// errStale ends a reconcile whose cache was behind, like any other conflict.
var errStale = apierrors.NewConflict(machinev1.Resource("machinesets"), "", errors.New("the cache is behind"))

func (p *scope) patch(ctx context.Context, read, changed client.Object) error {
	if err := p.options.Client.Patch(ctx, changed, status.Locked(read)); err != nil {
		return fmt.Errorf("changing %s: %w", read.GetName(), err)
	}
	p.state.overwritten = read.DeepCopyObject().(client.Object)
	return nil
}

func (p *scope) count(step metrics.RolloutStep) {
	if !p.options.DryRun {
		p.options.Metrics.RolloutStepped(p.key, step)
	}
}

// recordStep counts a step, and emits its event on the Machine and on its set.
func (p *scope) recordStep(ctx context.Context, step metrics.RolloutStep, machine client.Object, event events.Event) {
	p.count(step)
	if p.options.DryRun {
		event.Message = "Dry run, so this did not happen: " + event.Message
	}
	p.events.Emit(ctx, machine, event)
	if p.set != nil {
		p.events.Emit(ctx, p.set, event)
	}
}

// confirmSet makes sure that the step does not overlook a pause, a scale-down or a deletion.
func (p *scope) confirmSet(ctx context.Context) error {
	live, err := machinesets.Get(ctx, p.options.Live, p.key)
	if err == nil && ((live == nil) != (p.set == nil) || live != nil && live.ResourceVersion != p.set.ResourceVersion) {
		return errStale
	}
	return err
}

// confirmStep is the last check before a Machine is taken out or deleted.
func (p *scope) confirmStep(ctx context.Context, m *member) error {
	sign, err := p.options.Guard.Confirm(ctx, p.began, m.Machine, m.Server)
	if sign != "" {
		return fmt.Errorf("Machine %s is control plane, which is never replaced: %s", m.Machine.Name, sign)
	} else if err != nil {
		return err
	}
	return p.confirmSet(ctx)
}

// takeOut removes the owner and a selector label and records the set, all in one write.
func (p *scope) takeOut(ctx context.Context, old *member) (outcome, error) {
	label, err := p.labelToRemove(ctx, old.Machine)
	if err != nil {
		return undecided, err
	}
	if label == "" {
		return report(metrics.RolloutInvalid, "Machine %s cannot be taken out: without any one label, other than the cluster's, this or another "+
			"MachineSet would still select it. Give each MachineSet a selector with its own %s", old.Machine.Name, machines.SetLabel), nil
	}
	if err := p.confirmStep(ctx, old); err != nil {
		return undecided, err
	}

	record := machines.Retirement{
		SetUID: p.set.UID, Labels: map[string]string{label: old.Machine.Labels[label]}, Since: p.now.UTC().Truncate(time.Second), Replicas: p.replicas,
	}
	for _, m := range slices.Concat(p.members, p.leaving) {
		if created := m.Machine.CreationTimestamp.UTC(); created.After(record.Newest) {
			record.Newest, record.NewestNames = created, []string{m.Machine.Name}
		} else if created.Equal(record.Newest) {
			record.NewestNames = append(record.NewestNames, m.Machine.Name)
		}
	}
	changed := old.Machine.DeepCopy()
	delete(changed.Labels, label)
	changed.OwnerReferences = slices.DeleteFunc(changed.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.set.UID })
	if err := p.storeRecord(ctx, old.Machine, changed, record); err != nil {
		return undecided, err
	}
	p.recordStep(ctx, metrics.StepTakenOut, old.Machine, events.Normal("TakenOutOfSet",
		"Took Machine %s out of MachineSet %s, as it differs in %s. It keeps running, without a health check, until its replacement is ready",
		old.Machine.Name, p.key.Name, old.Drift.Outdated()))
	return stepped, nil
}

// labelToRemove returns a label without which no set would adopt the Machine, or nothing. Upstream
// neither runs nor deletes a Machine that lacks the cluster's label.
func (p *scope) labelToRemove(ctx context.Context, machine *machinev1.Machine) (string, error) {
	sets, err := machines.ListSets(ctx, p.options.Client, p.key.Namespace)
	if err != nil {
		return "", err
	}
	for _, label := range append([]string{machines.SetLabel}, slices.Sorted(maps.Keys(machine.Labels))...) {
		rest := maps.Clone(machine.Labels)
		delete(rest, label)
		selects := func(set machinev1.MachineSet) bool { return selectorOf(&set).Matches(labels.Set(rest)) }
		if label != machinev1.MachineClusterIDLabel && !slices.ContainsFunc(sets, selects) {
			return label, nil
		}
	}
	return "", nil
}

func (p *scope) updateRecord(ctx context.Context, old *member) error {
	return p.storeRecord(ctx, old.Machine, old.Machine.DeepCopy(), old.record)
}

func (p *scope) storeRecord(ctx context.Context, read, changed *machinev1.Machine, record machines.Retirement) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, machines.TakenOutAnnotation, p.key.Name)
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, machines.RetirementAnnotation, string(encoded))
	return p.patch(ctx, read, changed)
}

// retire deletes the old Machine, once the API server itself says that the replacement is ready.
func (p *scope) retire(ctx context.Context, old, replacement *member) error {
	var live machinev1.Machine
	if err := p.options.Live.Get(ctx, client.ObjectKeyFromObject(replacement.Machine), &live); err != nil {
		return fmt.Errorf("reading Machine %s: %w", replacement.Machine.Name, err)
	}
	if unready, err := p.whyUnready(ctx, p.options.Live, &live); err != nil {
		return err
	} else if unready != "" {
		return errStale
	}
	if err := p.confirmStep(ctx, old); err != nil {
		return err
	}
	machine := old.Machine.DeepCopy()
	if err := p.options.Client.Delete(ctx, machine, client.Preconditions{UID: &machine.UID, ResourceVersion: &machine.ResourceVersion}); err != nil {
		return fmt.Errorf("deleting Machine %s: %w", machine.Name, err)
	}
	p.state.overwritten = old.Machine.DeepCopy()
	p.recordStep(ctx, metrics.StepReplaced, machine, events.Normal("Replaced",
		"Deleting Machine %s (%s), as its replacement %s (%s) is ready",
		machine.Name, addressOf(machine), live.Name, addressOf(&live)))
	return nil
}

func addressOf(machine *machinev1.Machine) string {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		if i := slices.IndexFunc(machine.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == kind }); i >= 0 {
			return machine.Status.Addresses[i].Address
		}
	}
	return "no address"
}
