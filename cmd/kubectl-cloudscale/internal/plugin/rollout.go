package plugin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"reflect"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

// watchInterval is the pause between two looks at a rollout, each of which lists the servers.
const watchInterval = 3 * time.Second

var machineSetKind = machinev1.GroupVersion.WithKind("MachineSet")

func (a *app) rolloutCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollout",
		Short: "Plan, follow and steer the rolling replacement of a MachineSet",
		Long: `Plan, follow and steer the rolling replacement of a MachineSet.

pause, resume, abort and restart write annotations of their own, which a GitOps tool leaves alone.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.rolloutStatusCommand(), a.rolloutPlanCommand())
	command.AddCommand(a.rolloutControls()...)
	return command
}

func (a *app) rolloutStatusCommand() *cobra.Command {
	var watch bool
	command := &cobra.Command{
		Use:   "status [MACHINESET...]",
		Short: "Show where rolling replacements stand",
		Long: `Show where the rolling replacement of each set stands, or of all that have opted in.

It exits 1 if one has stopped and needs a person, else 2 if anything could not be read.`,
		Example:           "  oc cloudscale rollout status\n  oc cloudscale rollout status infra --watch",
		ValidArgsFunction: a.completeNames(machineSetKind),
		RunE: func(command *cobra.Command, sets []string) error {
			session, err := a.connect()
			if err != nil {
				return err
			}
			for i := range sets {
				sets[i] = path.Base(sets[i]) // "oc get -o name" puts the kind in front.
			}
			rollouts, err := a.followRollouts(command.Context(), session, sets, watch)
			if err != nil {
				return err
			}
			var gaps []string
			for _, rollout := range rollouts {
				gaps = append(gaps, rollout.Gaps...)
			}
			incomplete := a.warnOfGaps(gaps, true)
			return cmp.Or(findingsIf(slices.ContainsFunc(rollouts, (*inspect.Rollout).Stopped)), incomplete)
		},
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Print each change until all are done or have stopped")
	a.addOutputFlag(command)
	return command
}

func (a *app) followRollouts(
	ctx context.Context, session *live.Session, sets []string, watch bool,
) (shown []*inspect.Rollout, err error) {
	err = wait.PollUntilContextCancel(ctx, watchInterval, true, func(ctx context.Context) (bool, error) {
		rollouts, err := inspect.ReadRollouts(ctx, session, sets)
		if err != nil {
			return false, err
		}
		if !reflect.DeepEqual(rollouts, shown) {
			err = a.print(rollouts, func(out io.Writer) { printRollouts(out, rollouts, shown, watch) })
		}
		a.progress.Clear()
		shown = rollouts
		return !watch || !slices.ContainsFunc(rollouts, func(r *inspect.Rollout) bool { return !r.Over() }), err
	})
	return shown, err
}

func printRollouts(out io.Writer, rollouts, before []*inspect.Rollout, timed bool) {
	if len(rollouts) == 0 {
		console.Println(out, "No MachineSet has opted in to rolling replacement.")
	}
	for i, r := range rollouts {
		if i < len(before) && reflect.DeepEqual(r, before[i]) {
			continue
		}
		if timed {
			fmt.Fprint(out, time.Now().Format(time.TimeOnly), "  ")
		}
		console.Println(out, "%s: %s, %d of %d up to date. %s", r.MachineSet, r.State, r.UpToDate, r.Desired, r.Message)
	}
}

func (a *app) rolloutPlanCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan MACHINESET",
		Short: "Show which Machines would go and why, and what is in the way",
		Long: `Show which Machines a rolling replacement would replace and why, what blocks each, and which Pods
its drain would evict. Nothing is changed, and the set need not have opted in.

It exits 1 if a Machine is blocked, else 2 if anything could not be read.`,
		Example:           "  oc cloudscale rollout plan infra",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeNames(machineSetKind),
		RunE: func(command *cobra.Command, args []string) error {
			session, err := a.connect()
			if err != nil {
				return err
			}
			plan, err := inspect.ReadPlan(command.Context(), session, path.Base(args[0]))
			if err != nil {
				return err
			}
			err = a.print(plan, func(out io.Writer) { printRolloutPlan(out, plan) })
			blocked := slices.ContainsFunc(plan.Machines, func(m inspect.Disruption) bool {
				return len(m.Blockers) > 0
			})
			return cmp.Or(err, findingsIf(blocked), a.warnOfGaps(plan.Gaps, true))
		},
	}
	a.addOutputFlag(command)
	return command
}

func printRolloutPlan(out io.Writer, plan *inspect.Plan) {
	printRollouts(out, []*inspect.Rollout{&plan.Rollout}, nil, false)
	done, order := "replaced", "Each new Machine is usable before an old one is drained"
	if plan.InPlace {
		done, order = "resized", "Each keeps its server, and is down while its flavor changes"
	} else if plan.DeletesFirst {
		order = "Each is deleted before its replacement is made"
	}
	if len(plan.Machines) == 0 {
		console.Println(out, "No Machine would be %s.", done)
	} else {
		console.Println(out, "%s would be %s, %d at a time to begin with. %s.",
			console.Count(len(plan.Machines), "Machine"), done, plan.Budget, order)
	}
	for _, m := range plan.Machines {
		fmt.Fprintf(out, "\n%s\n", console.Line(m.Name))
		rows := disruptionRows(m)
		for _, pod := range m.Pods {
			if pod.Budget != "" {
				rows = append(rows, []string{"Held", fmt.Sprintf(
					"Pod %s: PodDisruptionBudget %s allows no eviction now", pod.Pod, pod.Budget)})
			}
			if pod.Unmanaged {
				rows = append(rows, []string{"Lost", "Pod " + pod.Pod + " has no controller, and does not come back"})
			}
		}
		console.Table(out, "  ", append(rows, []string{"Evicts", console.Count(len(m.Pods), "Pod")}))
	}
}

func disruptionRows(d inspect.Disruption) (rows [][]string) {
	rows = append(rows, []string{"Usable", "yes"})
	if d.Unusable != "" {
		rows[0][1] = "no, it " + d.Unusable
	}
	for _, reason := range d.Reasons {
		rows = append(rows, []string{"Due", reason})
	}
	for _, blocker := range d.Blockers {
		rows = append(rows, []string{"Blocked", blocker.Message})
	}
	return rows
}
