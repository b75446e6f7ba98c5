package plugin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
)

// control changes a set's annotations. It returns what to tell the user, or an error if the set must stay as it is.
type control func(set *machinev1.MachineSet, settings replacement.Settings) (string, error)

func (a *app) rolloutControls() []*cobra.Command {
	var yes bool
	restart := a.controlCommand("restart", "Replace every Machine that the set has now", restartRollout, &yes)
	restart.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask")
	return []*cobra.Command{
		a.controlCommand("pause", "Make and drain no further Machine; a drain that has begun goes on",
			overrideRollout("paused"), nil),
		a.controlCommand("abort", "Stop, and delete the candidates; Machines that were replaced stay so",
			overrideRollout("aborted"), nil),
		a.controlCommand("resume", "Go on after a pause, an abort or a halt", resumeRollout, nil),
		restart,
	}
}

// controlCommand asks first if it has a switch to skip the question.
func (a *app) controlCommand(name, short string, change control, yes *bool) *cobra.Command {
	return &cobra.Command{
		Use: name + " MACHINESET", Short: short, Args: cobra.ExactArgs(1),
		ValidArgsFunction: a.completeNames(machineSetKind),
		RunE: func(command *cobra.Command, args []string) error {
			session, err := a.connect()
			if err != nil {
				return err
			}
			ctx, key := command.Context(), client.ObjectKey{Namespace: session.Namespace, Name: path.Base(args[0])}
			read, err := readRolledSet(ctx, session, key)
			if err != nil {
				return err
			}
			set := read.DeepCopy()
			done, err := change(set, replacement.SettingsOf(set, time.Now()))
			if err != nil {
				console.Println(a.ErrOut, "Nothing was changed: %v.", err)
				return errFindings
			}
			if yes != nil && !*yes {
				question := fmt.Sprintf("Replace all %d Machines of %s?", set.Status.Replicas, set.Name)
				if err := a.confirm(ctx, question); err != nil {
					return err
				}
			}
			if err := session.Client.Patch(ctx, set, client.MergeFrom(read)); err != nil {
				return fmt.Errorf("changing MachineSet %s: %w", key.Name, err)
			}
			console.Println(a.Out, "MachineSet %s: %s.", key.Name, done)
			return nil
		},
	}
}

func readRolledSet(ctx context.Context, session *live.Session, key client.ObjectKey) (*machinev1.MachineSet, error) {
	set, err := machinesets.Get(ctx, session.Client, key)
	switch {
	case err != nil:
		return nil, err
	case set == nil:
		return nil, fmt.Errorf("namespace %s has no MachineSet %q", key.Namespace, key.Name)
	case replacement.SettingsOf(set, time.Now()).Declared == replacement.Off:
		return nil, fmt.Errorf("MachineSet %s has not opted in with the annotation %s=enabled",
			key.Name, replacement.ModeAnnotation)
	default:
		return set, nil
	}
}

func overrideRollout(mode string) control {
	return func(set *machinev1.MachineSet, _ replacement.Settings) (string, error) {
		set.Annotations[replacement.OverrideAnnotation] = mode
		return fmt.Sprintf("the rollout is %s. To go on: oc cloudscale -n %s rollout resume %s",
			mode, set.Namespace, set.Name), nil
	}
}

func resumeRollout(set *machinev1.MachineSet, settings replacement.Settings) (string, error) {
	if settings.Declared != replacement.Enabled {
		return "", fmt.Errorf("the set's own annotation %s is %.40q. Set it to enabled, in Git if it comes from there",
			replacement.ModeAnnotation, set.Annotations[replacement.ModeAnnotation])
	}
	delete(set.Annotations, replacement.OverrideAnnotation)
	delete(set.Annotations, replacement.HaltAnnotation)
	return "the rollout goes on", nil
}

// restartRollout does not lift a stop, which someone may have set for a reason.
func restartRollout(set *machinev1.MachineSet, settings replacement.Settings) (string, error) {
	if settings.Mode != replacement.Enabled || replacement.HaltOf(set) != nil {
		return "", errors.New("the rollout is paused, aborted or halted. Resume it first")
	}
	if settings.InPlace {
		return "", errors.New("the set is updated in place, so none of its Machines is replaced")
	}
	set.Annotations[replacement.RestartAnnotation] = time.Now().UTC().Format(time.RFC3339)
	return fmt.Sprintf("its Machines will be replaced. To follow: oc cloudscale -n %s rollout status --watch %s",
		set.Namespace, set.Name), nil
}
