package plugin

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

func (a *app) statusCommand() *cobra.Command {
	var (
		selector string
		exitCode bool
	)
	command := &cobra.Command{
		Use:               "status [MACHINESET...]",
		Short:             "Show MachineSets and Machines beside their real servers",
		Long:              "Show MachineSets and Machines beside their real servers: state, drift, load balancer pools, and what blocks them.",
		Example:           "  oc cloudscale status\n  oc cloudscale status infra -o json",
		ValidArgsFunction: a.completeNames(machinev1.GroupVersion.WithKind("MachineSet")),
		RunE: func(command *cobra.Command, sets []string) error {
			parsed, err := labels.Parse(selector)
			if err != nil {
				return fmt.Errorf("--selector: %w", err)
			}
			session, err := a.connect()
			if err != nil {
				return err
			}
			status, err := inspect.ReadStatus(command.Context(), session, sets, parsed)
			if err != nil {
				return err
			}
			err = a.print(status, func(out io.Writer) { printStatus(out, status, session.Namespace) })
			return cmp.Or(err, a.warnOfGaps(status.Gaps, exitCode), findingsIf(exitCode && status.Troubled()))
		},
	}
	command.Flags().StringVarP(&selector, "selector", "l", "", "A label selector for Machines")
	command.Flags().BoolVar(&exitCode, "exit-code", false, "Exit 1 if a Machine is stuck or a safety stop holds, and 2 if anything could not be read")
	a.addOutputFlag(command)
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
	var sections []func()
	if len(status.MachineSets) > 0 {
		sections = append(sections, func() { printSets(out, status.MachineSets) })
	}
	if len(status.Machines) > 0 {
		sections = append(sections, func() { printMachines(out, status.Machines) })
	}
	if len(sections) == 0 {
		console.Println(out, "No Machines or MachineSets found in namespace %s.", namespace)
	}
	if notes := statusNotes(status); len(notes) > 0 {
		sections = append(sections, func() { fmt.Fprintln(out, console.Lines(strings.Join(notes, "\n"))) })
	}
	for i, section := range sections {
		if i > 0 {
			fmt.Fprintln(out)
		}
		section()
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

func statusNotes(status *inspect.Status) []string {
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, console.Line(fmt.Sprintf(format, args...))) }
	if status.Frozen {
		note("Cloud writes are frozen.")
	}
	if status.BreakerOpen {
		note("The breaker is open: many servers vanished at once.")
	}
	for _, set := range status.MachineSets {
		for _, text := range set.Notes {
			note("MachineSet %s: %s", set.Name, text)
		}
	}
	stuck := ""
	for _, m := range status.Machines {
		if m.Stuck() {
			note("Machine %s is stuck: %s", m.Name, m.Diagnosis.Cause)
			stuck = cmp.Or(stuck, m.Name)
		}
	}
	if stuck != "" {
		note("For what to do: oc cloudscale explain %s", stuck)
	}
	return notes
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
