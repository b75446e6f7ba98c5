package plugin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [MACHINESET...]",
		Short: "Show MachineSets and Machines beside their real servers",
		Long: `Show MachineSets and Machines beside their real servers: state, drift, load balancer pools, and what
blocks them. Each set gets a preflight.`,
		Example: "  oc cloudscale status\n  oc cloudscale status infra -o json\n" +
			"  oc cloudscale status --all-contexts --exit-code",
		ValidArgsFunction: a.completeNames(machinev1.GroupVersion.WithKind("MachineSet")),
	}
	selector := command.Flags().StringP("selector", "l", "", "A label selector for Machines")
	exitCode := command.Flags().Bool("exit-code", false,
		"Exit 1 if a Machine or set needs a person or a safety stop holds, and 2 if anything could not be read")
	contexts := a.addContextFlags(command)
	a.addOutputFlag(command)
	command.RunE = func(_ *cobra.Command, sets []string) error {
		parsed, err := labels.Parse(*selector)
		if err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		read := func(ctx context.Context, session *live.Session) (*inspect.Status, error) {
			return inspect.ReadStatus(ctx, session, sets, parsed)
		}
		if contexts.given(command) {
			return survey[inspect.Status]{read, judgeStatus, statusDetails, *exitCode}.run(a, command, contexts)
		}
		session, err := a.connect()
		if err != nil {
			return err
		}
		status, err := read(command.Context(), session)
		if err != nil {
			return err
		}
		err = a.print(status, func(out io.Writer) { printStatus(out, status, session.Namespace) })
		return cmp.Or(err, a.warnOfGaps(status.Gaps, *exitCode), findingsIf(*exitCode && status.Troubled()))
	}
	return command
}

// warnOfGaps returns an error if a script relies on an answer that has gaps.
func (a *app) warnOfGaps(gaps []string, reliedOn bool) error {
	for _, gap := range gaps {
		console.Println(a.ErrOut, "Warning: %s", gap)
	}
	if reliedOn && len(gaps) > 0 {
		return fmt.Errorf("the answer has %s", console.Count(len(gaps), "gap"))
	}
	return nil
}

func printStatus(out io.Writer, status *inspect.Status, namespace string) {
	printTables(out, status, namespace)
	notes := statusNotes(status)
	if stuck := stuckByCause(status); len(stuck) > 0 {
		notes = append(notes, "For what to do: oc cloudscale explain "+stuck[0].names[0])
	}
	if len(notes) > 0 {
		fmt.Fprintln(out)
	}
	for _, note := range notes {
		console.Println(out, "%s", note)
	}
}

func printTables(out io.Writer, status *inspect.Status, namespace string) {
	switch sets, fleet := status.MachineSets, status.Machines; {
	case len(sets)+len(fleet) == 0:
		console.Println(out, "No Machines or MachineSets found in namespace %s.", namespace)
	case len(fleet) == 0:
		printSets(out, sets)
	case len(sets) == 0:
		printMachines(out, fleet)
	default:
		printSets(out, sets)
		fmt.Fprintln(out)
		printMachines(out, fleet)
	}
}

func printSets(out io.Writer, sets []inspect.MachineSet) {
	rows := [][]string{{"MACHINESET", "READY", "FLAVOR", "ZONE", "DRIFTED", "STUCK", "IMAGE AGE"}}
	for _, set := range sets {
		imageAge := ""
		if !set.ImageImportedAt.IsZero() {
			imageAge = age(set.ImageImportedAt)
		}
		rows = append(rows, []string{
			set.Name, fmt.Sprintf("%d/%d", set.Ready, set.Desired), set.Flavor, set.Zone, strconv.Itoa(set.Drifted),
			strconv.Itoa(set.Stuck), imageAge,
		})
	}
	console.Table(out, "", rows)
}

func printMachines(out io.Writer, fleet []inspect.Machine) {
	rows := [][]string{{"MACHINE", "SET", "PHASE", "AGE", "SERVER", "FLAVOR", "NODE", "DRIFT", "POOLS", "WAITS FOR"}}
	for _, m := range fleet {
		var (
			fields          []string
			pools, waitsFor string
			joined          int
		)
		for _, drift := range m.Drift {
			fields = append(fields, drift.Field)
		}
		for _, pool := range m.Pools {
			if pool.Joined {
				joined++
			}
			pools = fmt.Sprintf("%d/%d", joined, len(m.Pools))
		}
		if m.Diagnosis != nil {
			waitsFor = stepOf(m.Diagnosis)
		}
		if m.Operation != nil {
			waitsFor = operationOf(m.Operation)
		}
		rows = append(rows, []string{
			m.Name, setOf(m), m.Phase, age(m.CreatedAt), m.Server.State, m.Server.Flavor, nodeState(m.Node),
			strings.Join(fields, ","), pools, waitsFor,
		})
	}
	console.Table(out, "", rows)
}

func setOf(m inspect.Machine) string {
	if m.Candidate {
		return m.MachineSet + " (candidate)"
	}
	return m.MachineSet
}

func stepOf(d *inspect.Diagnosis) string {
	if d.Class != "" {
		return fmt.Sprintf("%s (%s)", d.Step, d.Class)
	}
	return string(d.Step)
}

func operationOf(operation *inspect.Operation) string {
	if operation.Step == machines.Stopped {
		return "start (stopped by an operator)"
	}
	return fmt.Sprintf("%s (%s)", operation.Kind, strings.ReplaceAll(string(operation.Step), "_", " "))
}

func nodeState(node inspect.Node) string {
	if node.Cordoned {
		return node.State + ",cordoned"
	}
	return node.State
}
