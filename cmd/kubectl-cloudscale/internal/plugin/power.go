package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
)

const (
	powerPoll = 500 * time.Millisecond
	// longestSilence is how long a provider has to show that it has seen the request.
	longestSilence = 2 * time.Minute
)

// powerRun is one start, stop or reboot. The plugin only asks; the provider acts.
type powerRun struct {
	*app
	request      machines.PowerRequest
	approve, yes bool
	session      *live.Session
	key          client.ObjectKey
	earlier      machines.Outcome
	shown        string
}

func (a *app) powerCommands() []*cobra.Command {
	return []*cobra.Command{
		a.powerCommand(machines.Start, "Start a Machine's server, or call off a stop or reboot that is still draining"),
		a.powerCommand(machines.Stop, "Drain a Machine's Node and stop its server, which is then not repaired"),
		a.powerCommand(machines.Reboot, "Drain a Machine's Node, reboot its server, and give the Node back"),
	}
}

func (a *app) powerCommand(kind machines.OperationKind, short string) *cobra.Command {
	run := &powerRun{app: a, request: machines.PowerRequest{Kind: kind}}
	command := &cobra.Command{
		Use: string(kind) + " MACHINE", Short: short, Args: cobra.ExactArgs(1),
		Long: short + `.

The provider does the work, and goes on if this command is interrupted. It exits 1 if the request is refused or fails.`,
		Example:           "  oc cloudscale " + string(kind) + " storage-x7k2p",
		ValidArgsFunction: a.completeNames(machinev1.GroupVersion.WithKind("Machine")),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if run.session, err = a.connect(); err != nil {
				return err
			}
			run.key = client.ObjectKey{Namespace: run.session.Namespace, Name: path.Base(args[0])}
			return run.run(command.Context())
		},
	}
	if flags := command.Flags(); kind != machines.Start {
		flags.BoolVar(&run.request.NoDrain, "no-drain", false, "Leave the Pods on the Node, and go down with them")
		flags.BoolVar(&run.approve, "approve-hooks", false, "Go past the Machine's pre-drain hooks")
		flags.BoolVarP(&run.yes, "yes", "y", false, "Do not ask")
	}
	a.addOutputFlag(command)
	return command
}

func (r *powerRun) run(ctx context.Context) error {
	machine, err := r.read(ctx)
	if err != nil {
		return err
	}
	if sign, err := r.session.Guard.Confirm(ctx, time.Now(), machine, nil); err != nil {
		return err
	} else if sign != "" {
		console.Println(r.ErrOut, "Nothing was changed: Machine %s is control plane, as %s.", r.key.Name, sign)
		return errFindings
	}
	if r.request.Kind != machines.Start && !r.yes {
		how := map[bool]string{false: "after draining its Node", true: "with its Pods on it"}[r.request.NoDrain]
		question := fmt.Sprintf("Really %s the server of %s, %s?", r.request.Kind, r.key.Name, how)
		if err := r.confirm(ctx, question); err != nil {
			return err
		}
	}
	if err := r.ask(ctx); err != nil {
		return err
	}
	outcome, err := r.follow(ctx)
	if err != nil {
		return errors.Join(err, r.withdraw(context.WithoutCancel(ctx)))
	}
	asText := func(out io.Writer) { console.Println(out, "%s: %s.", r.key.Name, outcome) }
	if err := r.print(outcome, asText); err != nil {
		return err
	}
	calledOff := r.request.Kind == machines.Start && outcome.Kind != machines.Start &&
		outcome.Result == machines.ResultCancelled
	return findingsIf(outcome.Result != machines.ResultSucceeded && !calledOff)
}

func (r *powerRun) read(ctx context.Context) (*machinev1.Machine, error) {
	machine := &machinev1.Machine{}
	if err := r.session.Client.Get(ctx, r.key, machine); err != nil {
		return nil, fmt.Errorf("reading Machine %s in namespace %s: %w", r.key.Name, r.key.Namespace, err)
	}
	if machines.Deleting(machine) {
		return nil, fmt.Errorf("Machine %s is being deleted", r.key.Name)
	}
	return machine, nil
}

func (r *powerRun) edit(ctx context.Context, change func(*machinev1.Machine) bool) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		read, err := r.read(ctx)
		if err != nil {
			return err
		}
		if machine := read.DeepCopy(); change(machine) {
			return r.session.Client.Patch(ctx, machine, status.Locked(read))
		}
		return nil
	})
}

func (r *powerRun) ask(ctx context.Context) error {
	return r.edit(ctx, func(machine *machinev1.Machine) bool {
		r.request.At, r.earlier, r.shown = time.Now().UTC(), machines.HistoryOf(machine).Last, progressOf(machine)
		machines.SetRecord(&machine.ObjectMeta, machines.RequestAnnotation, r.request)
		if r.approve {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, machines.ApprovalAnnotation, "true")
		}
		return true
	})
}

func (r *powerRun) pending(machine *machinev1.Machine) bool {
	return machines.Record[machines.PowerRequest](machine, machines.RequestAnnotation).At.Equal(r.request.At)
}

func progressOf(machine *machinev1.Machine) string {
	if condition := conditions.Get(machine, machines.ServerOperation); condition != nil {
		return condition.Message
	}
	return ""
}

// follow prints each change. The outcome is the first that the Machine records once the request has gone.
func (r *powerRun) follow(ctx context.Context) (outcome machines.Outcome, err error) {
	err = wait.PollUntilContextCancel(ctx, powerPoll, false, func(ctx context.Context) (bool, error) {
		machine, err := r.read(ctx)
		if err != nil {
			return false, err
		}
		outcome = machines.HistoryOf(machine).Last
		switch pending, condition := r.pending(machine), conditions.Get(machine, machines.ServerOperation); {
		case pending && (condition == nil || condition.Reason != machines.AwaitingApproval) &&
			time.Since(r.request.At) > longestSilence:
			return false, errors.New("no provider has taken up the request; check it with: oc cloudscale doctor")
		case pending:
			r.earlier = outcome
		case !outcome.At.Equal(r.earlier.At):
			return true, nil
		case machines.OperationOf(machine) == nil:
			return false, errors.New("somebody has removed or replaced the request")
		}
		if progress := progressOf(machine); progress != r.shown {
			r.shown = progress
			r.progress.Done("%s  %s", time.Now().Format(time.TimeOnly), progress)
		}
		return false, nil
	})
	return outcome, err
}

// withdraw keeps a request that nobody follows any more from being carried out later.
func (r *powerRun) withdraw(ctx context.Context) error {
	var withdrawn, begun bool
	err := r.edit(ctx, func(machine *machinev1.Machine) bool {
		withdrawn, begun = r.pending(machine), machines.OperationOf(machine) != nil
		delete(machine.Annotations, machines.RequestAnnotation)
		if r.approve {
			delete(machine.Annotations, machines.ApprovalAnnotation)
		}
		return withdrawn
	})
	if err == nil && withdrawn {
		r.progress.Done("The request was withdrawn, and nothing was changed.")
	} else if begun {
		r.progress.Done("The provider goes on. To follow it: oc cloudscale -n %s explain %s", r.key.Namespace,
			r.key.Name)
	}
	return err
}
