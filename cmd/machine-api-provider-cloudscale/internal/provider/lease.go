package provider

import (
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// leaseName is that of APPUiO's provider. Old and new pods overlap in a rollout, and under another
// name both would lead and make servers.
const leaseName = "3a21cedd.appuio.io"

// providerLease is released on exit only if no create may still be on its way. The next leader may be APPUiO's
// provider, which does not read the record of such a create, and would send another at once.
type providerLease struct {
	resourcelock.Interface
	namespace string
	// mgr is set before the Lease is first used.
	mgr manager.Manager
}

func newProviderLease(config *rest.Config, o Options) (lease *providerLease, err error) {
	lease = &providerLease{namespace: o.Namespace}
	lease.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(config), lease, leaderelection.Options{
		LeaderElection: o.LeaderElect, LeaderElectionNamespace: o.LeaseNamespace, LeaderElectionID: leaseName,
		RenewDeadline: o.durations().LeaseRenewal,
	})
	return lease, err
}

// GetEventRecorderFor gives the lock no recorder, as there is no manager yet. The log names each new leader.
func (*providerLease) GetEventRecorderFor(string) record.EventRecorder { return nil }

// Update leaves out a release that is not known to be safe.
func (l *providerLease) Update(ctx context.Context, next resourcelock.LeaderElectionRecord) error {
	if next.HolderIdentity == "" {
		fleet, err := machines.List(ctx, l.mgr.GetAPIReader(), l.namespace)
		creating := func(machine machinev1.Machine) bool { return machines.Status(&machine).Attempt != nil }
		if err != nil || slices.ContainsFunc(fleet, creating) {
			log.Log.Info("Letting the Lease run out, as a create may still be on its way", "error", err)
			return nil
		}
	}
	return l.Interface.Update(ctx, next)
}
