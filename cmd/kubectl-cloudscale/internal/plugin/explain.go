package plugin

import (
	"cmp"
	"fmt"
	"io"
	"path"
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
	var exitCode bool
	command := &cobra.Command{
		Use:   "explain MACHINE",
		Short: "Show a Machine's timeline, the step that is stuck, and what to do next",
		Long: `Show a Machine's timeline, the step that is stuck (cloud, boot, certificate, kubelet, hook, drain,
volumes), and the next thing to do. A Node's name finds its Machine. It works while the cloud is down.
For a server that is gone or stopped, it looks in the cloud's audit log for who did that.`,
		Example:           "  oc cloudscale explain worker-x7k2p",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeNames(machinev1.GroupVersion.WithKind("Machine")),
		RunE: func(command *cobra.Command, args []string) error {
			session, err := a.connect()
			if err != nil {
				return err
			}
			// "oc get -o name" puts the kind in front.
			explanation, err := inspect.Explain(command.Context(), session, path.Base(args[0]))
			if err != nil {
				return err
			}
			err = a.print(explanation, func(out io.Writer) { printExplanation(out, explanation) })
			return cmp.Or(err, a.warnOfGaps(explanation.Gaps, exitCode), findingsIf(exitCode && explanation.Stuck()))
		},
	}
	command.Flags().BoolVar(&exitCode, "exit-code", false, "Exit 1 if the Machine is stuck, and 2 if anything could not be read")
	a.addOutputFlag(command)
	return command
}

func printExplanation(out io.Writer, e *inspect.Explanation) {
	list := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	}
	rows := [][]string{
		{"Machine", list(e.Name, cmp.Or(e.Phase, "no phase"), age(e.CreatedAt)+" old")},
		{"MachineSet", setOf(e.Machine)},
		{"Server", list(e.Server.Name, e.Server.State, e.Server.Flavor, e.Server.Zone, e.Server.UUID, strings.Join(e.Server.Addresses, " "))},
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
	for _, pool := range e.Pools {
		rows = append(rows, []string{"Pool", fmt.Sprintf("%s port %d, %s", pool.UUID, pool.Port, map[bool]string{true: "joined", false: "not joined"}[pool.Joined])})
	}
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
			rows = append(rows, []string{s.Start.Local().Format(time.DateTime), strings.ReplaceAll(string(s.Step), "_", " "), took, s.State})
		}
		fmt.Fprintln(out, "\nTimeline")
		console.Table(out, "  ", rows)
	}
	if rows = nil; len(e.Events) > 0 {
		for _, event := range e.Events {
			rows = append(rows, []string{event.At.Local().Format(time.DateTime), event.Reason, event.Message})
		}
		fmt.Fprintln(out, "\nEvents")
		console.Table(out, "  ", rows)
	}
	printAudit(out, e.Audit)
	fmt.Fprintln(out)
	printDiagnosis(out, e)
}

func printDiagnosis(out io.Writer, e *inspect.Explanation) {
	d := e.Diagnosis
	if d == nil {
		fmt.Fprintln(out, map[bool]string{true: "Nothing is stuck.", false: "Nothing is stuck, as far as could be read."}[len(e.Gaps) == 0])
		return
	}
	verdict := "Waiting at " + stepOf(d)
	if d.Stuck {
		verdict = "Stuck at " + stepOf(d)
	}
	if !d.Since.IsZero() {
		verdict += " for " + age(d.Since)
	}
	console.Println(out, "%s: %s", verdict, d.Cause)
	console.Println(out, "Next: %s", d.Next)
	for _, command := range d.Commands {
		console.Println(out, "  %s", command)
	}
}
