package plugin

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

func (a *app) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain (MACHINE | NODE | MACHINESET | LABEL=VALUE...)",
		Short: "Show what holds up a Machine or MachineSet, and what to do next",
		Long: `Show a Machine's timeline, the step that is stuck (cloud, boot, certificate, kubelet, hook, drain,
volumes), and the next thing to do. It works while the cloud is down. For a server that is gone or
stopped, it looks in the cloud's audit log for who did that.

It also takes a Node, a MachineSet, a Machine that is gone, or an alert's labels as you copied them.`,
		Example: `  oc cloudscale explain worker-x7k2p
  oc cloudscale explain machineset/worker
  oc cloudscale explain '{alertname="CloudscaleQuotaExceeded", machineset="worker"}'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeNames(machinev1.GroupVersion.WithKind("Machine")),
	}
	exitCode := command.Flags().Bool("exit-code", false, "Exit 1 if it is stuck, and 2 if anything could not be read")
	a.addOutputFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		subject, err := inspect.ParseSubject(args)
		if err != nil {
			return err
		}
		*a.kube.Namespace = cmp.Or(*a.kube.Namespace, subject.Namespace)
		session, err := a.connect()
		if err != nil {
			return err
		}
		machine, overview, err := inspect.Explain(command.Context(), session, subject)
		if err != nil {
			return err
		}
		if overview != nil {
			err = a.print(overview, func(out io.Writer) { printOverview(out, overview, session.Namespace) })
			return cmp.Or(err, a.warnOfGaps(overview.Gaps, *exitCode), findingsIf(*exitCode && overview.Troubled()))
		}
		err = a.print(machine, func(out io.Writer) { printExplanation(out, machine) })
		return cmp.Or(err, a.warnOfGaps(machine.Gaps, *exitCode), findingsIf(*exitCode && machine.Stuck()))
	}
	return command
}

func printExplanation(out io.Writer, e *inspect.Explanation) {
	list := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	}
	life := list(cmp.Or(e.Phase, "no phase"), age(e.CreatedAt)+" old")
	if e.Phase == inspect.PhaseGone {
		life = "gone"
	}
	rows := [][]string{
		{"Machine", list(e.Name, life)},
		{"MachineSet", setOf(e.Machine)},
		{"Server", list(e.Server.Name, e.Server.State, e.Server.Flavor, e.Server.Zone,
			e.Server.UUID, strings.Join(e.Server.Addresses, " "))},
		{"Node", list(e.Node.Name, nodeState(e.Node))},
	}
	if e.Guest != nil {
		rows = append(rows, guestRow(*e.Guest))
	}
	if e.ControlPlane {
		rows = append(rows, []string{"Role", "control plane, which the provider only mirrors"})
	}
	for _, drift := range e.Drift {
		rows = append(rows, []string{"Drift", drift.Summary})
	}
	rows = append(rows, attachmentRows(e)...)
	if !e.ImageImportedAt.IsZero() {
		rows = append(rows, []string{"Set's image", "imported " + age(e.ImageImportedAt) + " ago"})
	}
	if e.TemplateSync != "" {
		rows = append(rows, []string{"Template sync", e.TemplateSync})
	}
	if last := e.LastOperation; last.Result != "" {
		rows = append(rows, []string{"Last operation", fmt.Sprintf("%s ago. %s", age(last.At), last)})
	}
	if e.Disruption != nil {
		rows = append(rows, disruptionRows(*e.Disruption)...)
	}
	console.Table(out, "", rows)

	if rows = nil; len(e.Timeline) > 0 {
		for _, s := range e.Timeline {
			took := duration.HumanDuration(time.Duration(s.Seconds * float64(time.Second)))
			rows = append(rows, []string{s.Start.Local().Format(time.DateTime),
				strings.ReplaceAll(string(s.Step), "_", " "), took, s.State})
		}
		fmt.Fprintln(out, "\nTimeline")
		console.Table(out, "  ", rows)
	}
	printEvents(out, e.Events)
	printAudit(out, e.Audit)
	fmt.Fprintln(out)
	if e.Diagnosis == nil {
		printNothingStuck(out, e.Gaps)
	} else {
		printDiagnosis(out, "", e.Diagnosis)
	}
}

func printEvents(out io.Writer, events []inspect.Event) {
	var rows [][]string
	for _, event := range events {
		rows = append(rows, []string{event.At.Local().Format(time.DateTime), event.Reason, event.Message})
	}
	if len(rows) > 0 {
		fmt.Fprintln(out, "\nEvents")
		console.Table(out, "  ", rows)
	}
}

func printNothingStuck(out io.Writer, gaps []string) {
	if len(gaps) == 0 {
		fmt.Fprintln(out, "Nothing is stuck.")
	} else {
		fmt.Fprintln(out, "Nothing is stuck, as far as could be read.")
	}
}

func printDiagnosis(out io.Writer, indent string, d *inspect.Diagnosis) {
	verdict := "Waiting at " + stepOf(d)
	if d.Stuck {
		verdict = "Stuck at " + stepOf(d)
	}
	if !d.Since.IsZero() {
		verdict += " for " + age(d.Since)
	}
	console.Println(out, "%s%s: %s", indent, verdict, d.Cause)
	console.Println(out, "%sNext: %s", indent, d.Next)
	for _, command := range d.Commands {
		console.Println(out, "%s  %s", indent, command)
	}
}
