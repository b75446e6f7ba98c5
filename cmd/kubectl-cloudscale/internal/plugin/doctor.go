package plugin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/doctor"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

func (a *app) doctorCommand() *cobra.Command {
	options := doctor.Options{Monitoring: &monitoring.Flags{}}
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check tokens, MachineSets, controllers and monitoring, live",
		Long: `Check each token and its project, each MachineSet against the cloud, the provider and its companion
controllers, and whether metrics are scraped. Nothing is changed.

It exits 1 if a check failed, else 2 if one could not be made. Warnings alone exit 0.`,
		Example: "  oc cloudscale doctor\n  oc cloudscale doctor --prometheus http://localhost:9090\n" +
			"  oc cloudscale doctor --all-contexts",
		Args: cobra.NoArgs,
	}
	contexts := a.addContextFlags(command)
	read := func(ctx context.Context, session *live.Session) (*doctor.Result, error) {
		result, err := doctor.Run(ctx, session, options)
		return &result, err
	}
	command.RunE = func(*cobra.Command, []string) error {
		if contexts.given(command) {
			return survey[doctor.Result]{read, judgeChecks, checksNotOK, true}.run(a, command, contexts)
		}
		session, err := a.connect()
		if err != nil {
			return err
		}
		result, err := read(command.Context(), session)
		if err != nil {
			return err
		}
		return cmp.Or(a.print(result, func(out io.Writer) { printChecks(out, *result) }), outcomeOf(*result))
	}
	command.Flags().StringSliceVar(&options.TokenSecrets, "token-secret", nil,
		"A token's Secret besides those that the Machines and MachineSets name")
	options.Monitoring.Bind(command.Flags())
	a.addOutputFlag(command)
	return command
}

func outcomeOf(result doctor.Result) error {
	if unknown := result.Count(doctor.Unknown); unknown > 0 && result.Count(doctor.Failed) == 0 {
		return fmt.Errorf("%s could not be made", console.Count(unknown, "check"))
	}
	return findingsIf(result.Count(doctor.Failed) > 0)
}

func judgeChecks(result *doctor.Result) (health, string) {
	verdict := healthy
	switch {
	case result.Count(doctor.Failed) > 0:
		verdict = troubled
	case result.Count(doctor.Unknown) > 0:
		verdict = incomplete
	case result.Count(doctor.Warning) > 0:
		verdict = warned
	}
	return verdict, tally(*result)
}

func tally(result doctor.Result) string {
	return fmt.Sprintf("%d ok, %s, %d failed, %d unknown", result.Count(doctor.OK),
		console.Count(result.Count(doctor.Warning), "warning"),
		result.Count(doctor.Failed), result.Count(doctor.Unknown))
}

func checksNotOK(result *doctor.Result) []string {
	passed := func(check doctor.Check) bool { return check.Verdict == doctor.OK }
	return checkLines(slices.DeleteFunc(slices.Clone(result.Checks), passed))
}

func checkLines(checks []doctor.Check) (lines []string) {
	for _, check := range checks {
		verdict := string(check.Verdict)
		if check.Verdict != doctor.OK {
			verdict = strings.ToUpper(verdict)
		}
		lines = append(lines, fmt.Sprintf("%-8s %-11s %s: %s", verdict, check.Area, check.Subject, check.Detail))
		if check.Fix != "" {
			lines = append(lines, fmt.Sprintf("%20s %s", "", check.Fix))
		}
	}
	return lines
}

func printChecks(out io.Writer, result doctor.Result) {
	for _, line := range checkLines(result.Checks) {
		console.Println(out, "%s", line)
	}
	fmt.Fprintf(out, "\n%s.\n", tally(result))
}
