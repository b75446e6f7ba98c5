package doctor

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/companions"
)

const (
	// providerLease is that of APPUiO's provider too, and so never changes.
	providerLease = "3a21cedd.appuio.io"
	// clockSlack allows for a workstation whose clock is not the cluster's.
	clockSlack = time.Minute
)

// companionLeases are held by upstream's controllers while they work, however they were deployed.
var companionLeases = []struct{ controller, lease, job string }{
	{"MachineSet controller", "cluster-api-provider-machineset-leader", "no MachineSet scales"},
	{"nodelink controller", "cluster-api-provider-nodelink-leader", "no new Machine becomes Running"},
	{"health-check controller", "cluster-api-provider-healthcheck-leader", "no failed Node is replaced"},
}

func (d *doctor) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: d.session.Namespace, Name: name}
}

func (d *doctor) checkLease(ctx context.Context, report add, name, consequence, fix string) {
	var lease coordinationv1.Lease
	err := d.session.Client.Get(ctx, d.key(name), &lease)
	holder, lasts := ptr.Deref(lease.Spec.HolderIdentity, ""), time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
	switch {
	case client.IgnoreNotFound(err) != nil:
		report(Unknown, "", "%v", err)
	case holder == "" || lease.Spec.RenewTime == nil:
		report(Failed, fix, "nothing holds the Lease %s, so unless it runs without leader election, %s", name, consequence)
	case time.Since(lease.Spec.RenewTime.Time) > lasts+clockSlack:
		report(Failed, fix, "its Lease was last renewed %s ago, so %s", duration.HumanDuration(time.Since(lease.Spec.RenewTime.Time)), consequence)
	default:
		report(OK, "", "%s leads", holder)
	}
}

func (d *doctor) checkProvider(ctx context.Context) {
	d.checkLease(ctx, d.about("provider", "leader"), providerLease, "no server is made or deleted", "Look at the provider's pods: oc -n "+d.session.Namespace+" get pods")
}

func (d *doctor) checkSwitches(ctx context.Context) {
	report := d.about("safety", "freeze and breaker")
	states, err := d.session.Switches.States(ctx)
	if err != nil {
		report(Unknown, "", "%v", err)
		return
	}
	var state safety.State
	if len(states) > 0 {
		state = states[0]
	}
	if state.Frozen {
		report(Warning, "", "%v", d.session.Switches.Frozen(ctx))
	}
	if state.BreakerOpen {
		report(Failed, "", "%v", d.session.Switches.BreakerOpen(ctx, state.Namespace))
	}
	if !state.Frozen && !state.BreakerOpen {
		report(OK, "", "neither holds")
	}
}

func (d *doctor) checkCompanions(ctx context.Context) {
	report := d.about("companions", "Deployment")
	var deployment appsv1.Deployment
	err := d.session.Client.Get(ctx, d.key(companions.DeploymentName), &deployment)
	if apierrors.IsNotFound(err) {
		err = d.session.Client.Get(ctx, d.key(companions.StockDeploymentName), &deployment)
	}
	switch {
	case apierrors.IsNotFound(err):
		report(Failed, "Read the log of the provider's container machine-api-controllers-manager, which makes it from ConfigMap "+companions.ImagesName+".",
			"neither %s nor %s exists", companions.DeploymentName, companions.StockDeploymentName)
	case err != nil:
		report(Unknown, "", "%v", err)
	case deployment.Status.AvailableReplicas == 0:
		report(Failed, "oc -n "+d.session.Namespace+" describe deployment "+deployment.Name, "%s has no available pod", deployment.Name)
	default:
		report(OK, "", "%s is available", deployment.Name)
	}
	for _, companion := range companionLeases {
		d.checkLease(ctx, d.about("companions", companion.controller), companion.lease, companion.job, "")
	}
}
