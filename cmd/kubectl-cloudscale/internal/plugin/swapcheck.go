package plugin

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/doctor"
)

func (a *app) swapCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "swap-check",
		Short: "Say whether APPUiO's provider can be swapped for this one now",
		Long: `Check a cluster that runs APPUiO's provider: its Deployment, the tokens, every MachineSet, and what this
provider would do with each Machine. Nothing is changed.

The verdict is go only if the swap would write nothing to the cloud and every check could be made.
It exits 0 for go, 1 if a check failed, and else 2 if one could not be made.`,
		Example: "  oc cloudscale swap-check",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			session, err := a.connect()
			if err != nil {
				return err
			}
			result, err := doctor.CheckSwap(command.Context(), session)
			if err != nil {
				return err
			}
			return cmp.Or(a.print(result, func(out io.Writer) { printSwap(out, result) }), outcomeOf(result.Result))
		},
	}
	a.addOutputFlag(command)
	return command
}

func printSwap(out io.Writer, result doctor.SwapResult) {
	printChecks(out, result.Result)
	switch {
	case result.Go:
		fmt.Fprintln(out, "GO: the swap would create, change and delete no server.")
	case result.Count(doctor.Failed) > 0:
		fmt.Fprintln(out, "NO-GO: fix what failed, and run this again.")
	default:
		fmt.Fprintln(out, "NO-GO: some checks could not be made.")
	}
}
