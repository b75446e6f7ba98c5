package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/dryrun"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// rehearse has the provider's own actuator reconcile each Machine once, with every write withheld.
func (d *doctor) rehearse(ctx context.Context) {
	if d.tokenFailed {
		d.about("machine", "dry run")(Unknown, "", "not made, as it needs every token")
		return
	}
	withheld, err := newDryActuator(d.session)
	if err != nil {
		d.about("machine", "dry run")(Unknown, "", "%v", err)
		return
	}
	unchanged := 0
	for i := range d.fleet.Machines {
		machine := d.fleet.Machines[i].DeepCopy()
		if rehearseMachine(ctx, withheld, machine, d.about("machine", machine.Name)) {
			unchanged++
		}
	}
	if unchanged > 0 {
		d.about("machine", "dry run")(OK, "", "the provider would take over %s and write nothing to the cloud",
			console.Count(unchanged, "Machine"))
	}
}

// unobserved counts nothing, as a rehearsal has no metrics.
type unobserved struct{}

func (unobserved) ServerCreated(*machinev1.Machine) {}
func (unobserved) ServerDeleted(*machinev1.Machine) {}

func newDryActuator(session *live.Session) (*actuator.Actuator, error) {
	config := rest.CopyConfig(session.Config)
	config.Wrap(dryrun.Transport(logr.Discard()))
	kube, err := client.New(config,
		client.Options{Scheme: session.Client.Scheme(), Mapper: session.Client.RESTMapper()})
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	// The same rights are enough as for the other commands.
	kube = client.NewNamespacedClient(kube, session.Namespace)
	wake := func(types.NamespacedName, time.Duration) {}
	return actuator.New(actuator.Options{
		Limits: actuator.Limits{MaxConcurrentCreates: 1}, Placement: placement.New(), Observer: unobserved{},
		Client: upstream.TrackWrites(kube, true, wake), Live: kube, Clock: clock.RealClock{}, Wake: wake, DryRun: true,
		Secrets: session.Secrets, Guard: session.Guard, Switches: safety.New(kube, kube, clock.RealClock{}),
		Projects: session.NewRegistry(func(_ context.Context, write cloud.Write) error {
			return fault.New(fault.DryRun, "the provider would %s", write.Summary)
		}),
	}), nil
}

// rehearseMachine reports whether the swap would change no more than the Machine's own record of its server.
func rehearseMachine(ctx context.Context, withheld *actuator.Actuator, machine *machinev1.Machine, report add) bool {
	const wait, explain = "Wait until no Machine is being created or deleted.", "See oc cloudscale explain "
	switch {
	case machines.Deleting(machine):
		report(Failed, wait, "it is being deleted")
		return false
	case machines.Phase(machine) == machinev1.PhaseFailed:
		report(Warning, explain+machine.Name, "it is Failed, stays so, and will raise an alert")
		return false
	case upstream.Lacks(machine) != "":
		report(Warning, "", "it lacks %s, so no provider manages it, and it will raise an alert",
			upstream.Lacks(machine))
		return false
	case !machines.Provisioned(machine):
		report(Failed, wait, "it has no server yet, so the provider would adopt or create one")
		return false
	}

	exists, err := withheld.Exists(ctx, machine)
	if !exists && (err == nil || fault.Is(err, fault.Waiting)) {
		report(Failed, explain+machine.Name, "its server %s is not in the token's project",
			machines.IdentityOf(machine).Bound())
		return false
	}
	if exists {
		err = withheld.Update(ctx, machine)
	}
	switch {
	case fault.Is(err, fault.CloudUnavailable, fault.Throttled, fault.Kubernetes, fault.Conflict, fault.Waiting):
		report(Unknown, "", "%v", err)
	case fault.Is(err, fault.DryRun):
		report(Failed, "Make the tags in the cloud and in the Machine agree.", "%v", err)
	case err != nil:
		report(Failed, explain+machine.Name, "%v", err)
	case len(machines.Spec(machine).Errors) > 0:
		report(Warning, "Correct the Machine's providerSpec.",
			"its server is left as it is, but an alert will report: %s",
			machines.Spec(machine).Errors)
	case machines.Status(machine).Status != cloud.StatusRunning:
		report(Warning, explain+machine.Name, "its server is %s, which will raise an alert",
			machines.Status(machine).Status)
	}
	return err == nil
}
