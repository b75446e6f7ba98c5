package plugin

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/doctor"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/gather"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

func (a *app) gatherCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "gather",
		Short: "Write a support bundle without secrets",
		Long: `Write a .tar.gz with the Machine API's objects, the provider's own, their events and logs, and the output
of status, doctor and orphans. Nothing is changed in the cluster or the cloud.

Of Secrets it holds only names and sizes, and their values are blanked wherever else they show.
It does hold host names, addresses and cloud UUIDs.`,
		Example: "  oc cloudscale gather\n  oc cloudscale gather --to incident-4711.tar.gz",
		Args:    cobra.NoArgs,
	}
	to := command.Flags().String("to", "",
		"The file to write, which must not exist (default: cloudscale-gather-TIME.tar.gz)")
	checks := doctor.Options{Monitoring: &monitoring.Flags{}}
	checks.Monitoring.Bind(command.Flags())
	a.addOutputFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		session, err := a.connect()
		if err != nil {
			return err
		}
		name := cmp.Or(*to, time.Now().UTC().Format("cloudscale-gather-20060102-150405.tar.gz"))
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		summary, err := gather.Write(command.Context(), session, checks, file)
		if err := cmp.Or(err, file.Close()); err != nil {
			return errors.Join(err, os.Remove(name))
		}
		written := struct {
			File string `json:"file"`
			*gather.Summary
		}{name, summary}
		err = a.print(written, func(out io.Writer) {
			console.Println(out, "Wrote %s: %s, %s.", name,
				console.Count(len(summary.Files), "file"), console.Count(len(summary.Gaps), "gap"))
		})
		return cmp.Or(err, a.warnOfGaps(summary.Gaps, false))
	}
	return command
}
