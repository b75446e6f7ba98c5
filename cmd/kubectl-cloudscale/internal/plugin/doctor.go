package plugin

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/doctor"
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
		Example: "  oc cloudscale doctor\n  oc cloudscale doctor --prometheus http://localhost:9090",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			session, err := a.connect()
			if err != nil {
				return err
			}
			result, err := doctor.Run(command.Context(), session, options)
			if err != nil {
				return err
			}
			if err := a.print(result, func(out io.Writer) { printChecks(out, result) }); err != nil {
				return err
			}
			if unknown := result.Count(doctor.Unknown); unknown > 0 && result.Count(doctor.Failed) == 0 {
				return fmt.Errorf("%s could not be made", console.Count(unknown, "check"))
			}
			return findingsIf(result.Count(doctor.Failed) > 0)
		},
	}
	command.Flags().StringSliceVar(&options.TokenSecrets, "token-secret", nil, "A token's Secret besides those that the Machines and MachineSets name")
	options.Monitoring.Bind(command.Flags())
	a.addOutputFlag(command)
	return command
}

func printChecks(out io.Writer, result doctor.Result) {
	for _, check := range result.Checks {
		verdict := string(check.Verdict)
		if check.Verdict != doctor.OK {
			verdict = strings.ToUpper(verdict)
		}
		console.Println(out, "%-8s %-11s %s: %s", verdict, check.Area, check.Subject, check.Detail)
		if check.Fix != "" {
			console.Println(out, "%20s %s", "", check.Fix)
		}
	}
	fmt.Fprintf(out, "\n%d ok, %s, %d failed, %d unknown.\n",
		result.Count(doctor.OK), console.Count(result.Count(doctor.Warning), "warning"), result.Count(doctor.Failed), result.Count(doctor.Unknown))
}
