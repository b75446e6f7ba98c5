package provider

import (
	"context"
	"errors"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/capacity"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/preflight"
)

// addMachineSetCare adds the capacity annotations and the continuous preflight.
func (p *Parts) addMachineSetCare(mgr manager.Manager) error {
	annotator := &capacity.Annotator{Client: p.Client, Projects: p.Projects, RetryInterval: p.Options.RetryInterval}
	checker := speccheck.SetChecker{Projects: p.Projects, Secrets: p.Secrets, Renderer: p.Renderer}
	inspector := preflight.New(p.Client, checker, p.Events, p.Options.InventoryInterval)
	p.Metrics.WatchPreflight(inspector.Results)
	return errors.Join(
		builder.ControllerManagedBy(mgr).Named("machineset-capacity").For(&machinev1.MachineSet{}).Complete(annotator),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			if err := wakeOnChanges(ctx, mgr, inspector); err != nil && ctx.Err() == nil {
				return err
			}
			return inspector.Start(ctx)
		})),
	)
}

func wakeOnChanges(ctx context.Context, mgr manager.Manager, inspector *preflight.Inspector) error {
	return errors.Join(
		watch(ctx, mgr, &machinev1.MachineSet{},
			func(old, set *machinev1.MachineSet) {
				if old == nil || old.Generation != set.Generation {
					inspector.SetChanged()
				}
			},
			func(*machinev1.MachineSet) { inspector.SetChanged() }),
		watch(ctx, mgr, secrets.Metadata(),
			func(_, _ *metav1.PartialObjectMetadata) { inspector.SecretChanged() },
			func(*metav1.PartialObjectMetadata) { inspector.SecretChanged() }),
	)
}
