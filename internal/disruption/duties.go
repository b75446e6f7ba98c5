package disruption

import (
	"context"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

func hookNames(hooks machinev1.LifecycleHooks) sets.Set[string] {
	names := sets.New[string]()
	for _, hook := range machines.ForeignPreDrainHooks(hooks) {
		names.Insert("pre-drain hook " + hook)
	}
	for _, hook := range hooks.PreTerminate {
		names.Insert("pre-terminate hook " + hook.Name)
	}
	return names
}

// hooks blocks on a difference either way: the successor would lack a protection, or the target's drain would.
func (r *Review) hooks(_ context.Context, request Request) (blockers []*Blocker) {
	own, wanted := hookNames(request.Target.Spec.LifecycleHooks), hookNames(r.set.Spec.Template.Spec.LifecycleHooks)
	for _, hook := range sets.List(own.Difference(wanted)) {
		blockers = append(blockers, block(NotCarriedOver,
			"Machine %s has the %s, which the template lacks. Add it to the template, or remove it from the Machine",
			request.Target.Name, hook))
	}
	for _, hook := range sets.List(wanted.Difference(own)) {
		blockers = append(blockers, block(NotCarriedOver,
			"Machine %s would be drained without the template's %s. Add it to the Machine", request.Target.Name, hook))
	}
	return blockers
}

// listed returns a catalogue that is as fresh as the review asks for.
func listed[T any](ctx context.Context, r *Review, catalogue interface {
	Recent(context.Context) (map[string]*T, error)
	Since(context.Context, time.Time) (map[string]*T, error)
},
) (map[string]*T, error) {
	if r.listedAfter.IsZero() {
		return catalogue.Recent(ctx)
	}
	return catalogue.Since(ctx, r.listedAfter)
}

func (r *Review) floatingIPs(ctx context.Context, request Request) (blockers []*Blocker) {
	if request.Server == nil {
		return nil
	}
	var all map[string]*cloud.FloatingIP
	project, err := r.projectOf(ctx, request.Target)
	if err == nil {
		all, err = listed(ctx, r, project.FloatingIPs())
	}
	for _, network := range slices.Sorted(maps.Keys(all)) {
		if all[network].Server.UUID == request.Server.UUID {
			blockers = append(blockers, block(NotCarriedOver,
				"the server of Machine %s holds the floating IP %s. Move that to another server first",
				request.Target.Name, network))
		}
	}
	return append(blockers, unreadable("the floating IPs", err))
}
