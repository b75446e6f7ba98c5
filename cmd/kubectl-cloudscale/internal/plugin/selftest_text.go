package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/selftest"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

func printSelfTestPlan(out io.Writer, plan selftest.Plan, cleanupOnly bool) {
	const named = 3
	project := "the one that has " + console.Count(len(plan.ProjectServers), "server")
	if count := len(plan.ProjectServers); count > named {
		project += ", such as " + strings.Join(plan.ProjectServers[:named], ", ")
	} else if count > 0 {
		project += ": " + strings.Join(plan.ProjectServers, ", ")
	}
	console.Println(out, "Project:  %s", project)
	if len(plan.Leftovers) > 0 {
		fmt.Fprintln(out, "Removes:  what earlier self-tests left")
		printResources(out, "          ", plan.Leftovers)
	}
	if !cleanupOnly {
		fmt.Fprintln(out, console.Lines(fmt.Sprintf(
			`Creates:  %d servers (%s, %s, %d GB disk) in %s, a server group and a private network
          The servers have no public address, and nobody can log in to them.
          %d more creates are wrong on purpose, and should be refused.
Tag:      %s=%s
All of it is removed at the end, also after Ctrl-C. The servers are billed until then.`,
			selftest.Servers, plan.Size.Flavor, plan.Size.Image, selftest.RootVolumeGB, plan.Size.Zone,
			selftest.Probes, selftest.RunTag, plan.Run)))
	}
	fmt.Fprintln(out)
}

func printResources(out io.Writer, indent string, resources []selftest.Resource) {
	var rows [][]string
	for _, resource := range resources {
		row := []string{string(resource.Kind), resource.Name, cmp.Or(resource.UUID, "UUID unknown")}
		if resource.Problem != "" {
			row = append(row, resource.Problem)
		}
		rows = append(rows, row)
	}
	console.Table(out, indent, rows)
}

func printSelfTest(out io.Writer, result *selftest.Result) {
	if len(result.Checks) > 0 {
		printAssumptions(out, result)
	}
	switch {
	case !result.Clean():
		fmt.Fprintln(out, "CLEANUP IS INCOMPLETE.")
	case result.Removed == 0:
		fmt.Fprintln(out, "There was nothing to remove.")
	default:
		console.Println(out, "Removed %s. Nothing is left.", console.Count(result.Removed, "resource"))
	}
}

func printAssumptions(out io.Writer, result *selftest.Result) {
	const detailWidth = 86
	fmt.Fprintln(out)
	for _, check := range result.Checks {
		verdict := string(check.Verdict)
		if check.Verdict != selftest.Held && !check.Optional {
			verdict = strings.ToUpper(verdict)
		}
		console.Println(out, "%-12s %s", verdict, check.Assumption)
		for line := range strings.SplitSeq(wordwrap.WrapString(console.Line(check.Detail), detailWidth), "\n") {
			console.Println(out, "%14s %s", "", line)
		}
	}
	fmt.Fprintf(out, "\n%d held, %d not held, %d not checked. The answers for quota and throttling are not provoked.\n",
		result.Count(selftest.Held), result.Count(selftest.NotHeld), result.Count(selftest.NotChecked))
	if result.Stopped != "" {
		console.Println(out, "Stopped early: %s", result.Stopped)
	}
	switch {
	case len(result.Flags) > 0:
		fmt.Fprintln(out, "Set these flags on the provider:")
		var rows [][]string
		for _, flag := range result.Flags {
			rows = append(rows, []string{flag.Name + "=" + flag.Value, flag.Reason})
		}
		console.Table(out, "  ", rows)
	case result.Incomplete():
		fmt.Fprintln(out, "What was measured calls for no flag, but not everything was measured.")
	default:
		fmt.Fprintln(out, "No flag to set: the provider's defaults suit this project.")
	}
}

// notRemoved is the last thing printed, and goes to standard error in every output format.
func notRemoved(result *selftest.Result) error {
	if result.Clean() {
		return nil
	}
	var text strings.Builder
	text.WriteString("CLEANUP IS INCOMPLETE, and servers are billed until they are deleted.\n")
	printResources(&text, "  ", result.Remaining)
	if result.CleanupError != "" {
		console.Println(&text, "Cause: %s", result.CleanupError)
	}
	fmt.Fprintf(&text, "Run 'oc cloudscale selftest --cleanup' with the same token, or delete in the control panel "+
		"all that has the tag %s.", selftest.RunTag)
	return errors.New(text.String())
}
