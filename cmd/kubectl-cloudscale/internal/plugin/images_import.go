package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/images"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

func (c *imageCommands) importCommand() *cobra.Command {
	var (
		options images.ImportOptions
		timeout time.Duration
	)
	command := &cobra.Command{
		Use:   "import URL|-",
		Short: "Have the cloud fetch an image, for every zone that uses its slug",
		Long: `Have the cloud fetch an image from a URL, and wait for it. The defaults suit an unpacked RHCOS qcow2.
It shows its plan and asks first.

The new image takes its slug in every zone, so it goes to all zones that use the slug, and an import
that would leave one out is refused.

The URL is never printed, but the cloud shows it to every token of the project. With "-" it is read
from standard input, which keeps it out of the shell's history and the process list.

It exits 1 if the import is refused or fails. The import is sent once, and goes on if this command is
stopped. While it runs, the same command waits for it again.`,
		Example: `  oc cloudscale images import https://objects.example.com/rhcos.qcow2 --dry-run
  oc cloudscale images import - --slug rhcos-4.20 --zone lpg1,rma1 --yes < signed-url.txt`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) (err error) {
			if timeout <= 0 {
				return errors.New("--timeout must be more than zero")
			}
			if options.URL = args[0]; options.URL == "-" {
				if options.URL, err = c.readURL(command.Context()); err != nil {
					return err
				}
			}
			request, err := images.NewRequest(options)
			if err != nil {
				return err
			}
			return c.runImport(command.Context(), request, timeout)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Slug, "slug", "", "The image's slug (default: the one that the MachineSets use)")
	flags.StringVar(&options.Name, "name", "", "The image's name (default: the slug and the time)")
	flags.StringSliceVar(&options.Zones, "zone", nil, "The image's zones (default: all that use the slug)")
	flags.StringSliceVar(&options.DropZones, "drop-zone", nil, "A zone that has the slug now, and no cluster needs")
	choice := func(value *string, name, usage string, choices []string, fallback string) {
		flags.StringVar(value, name, "",
			fmt.Sprintf("%s: %s (default: %s)", usage, strings.Join(choices, ", "), fallback))
		completeFlag(command, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	choice(&options.Format, "format", "The file's format", images.Formats, images.Formats[0])
	choice(&options.UserDataHandling, "user-data-handling", "What the cloud does with user data",
		images.UserDataHandlings, images.UserDataHandlings[0])
	choice(&options.Firmware, "firmware", "The firmware", images.Firmwares, "that of the slug's image, else bios")
	flags.BoolVar(&options.AllowCompressed, "allow-compressed", false, "Send a file whose name says that it is packed")
	flags.DurationVar(&timeout, "timeout", 30*time.Minute, "How long to wait for the import")
	c.addWriteFlags(command)
	return command
}

func (c *imageCommands) runImport(ctx context.Context, request images.Request, timeout time.Duration) error {
	manager, err := c.manager()
	if err != nil {
		return err
	}
	plan, err := manager.PlanImport(ctx, request)
	if err != nil {
		return err
	}
	if c.dryRun || plan.Failed() {
		return cmp.Or(c.print(plan, func(out io.Writer) { printImportPlan(out, plan) }), findingsIf(plan.Failed()))
	}
	c.progress.Clear()
	printImportPlan(c.ErrOut, plan)
	if plan.Import == nil {
		if err := manager.AllowWrite(ctx); err != nil {
			return err
		}
		if !c.yes {
			if err := c.confirm(ctx, "Import it?"); err != nil {
				return err
			}
		}
	}
	err = manager.Import(ctx, plan, timeout)
	return cmp.Or(c.print(plan, func(out io.Writer) {
		if err == nil {
			printImportOutcome(out, plan)
		}
	}), err, findingsIf(plan.Failed()))
}

func printImportPlan(out io.Writer, plan *images.Plan) {
	if plan.Import != nil && !plan.Failed() {
		console.Println(out, "This URL is being imported already, as %s (%s), so nothing is sent.",
			plan.Name, plan.Import.UUID)
		return
	}
	rows := [][]string{
		{"Image:", plan.Name},
		{"Slug:", bootimage.Prefix + plan.Slug},
		{"Zones:", strings.Join(plan.Zones, ", ")},
		{"From:", fmt.Sprintf("a %s file on %s", plan.Format, plan.Host)},
		{"User data:", plan.UserDataHandling},
		{"Firmware:", plan.Firmware},
		{"Token:", plan.Token},
	}
	if old := plan.Supersedes; old != nil {
		rows = append(rows, []string{"Supersedes:",
			fmt.Sprintf("%s (%s old), for new servers of every cluster in the project", old.Name, imageAge(*old))})
	}
	console.Table(out, "", rows)
	printImageNotes(out, "Warning", plan.Warnings)
	printImageNotes(out, "Refused", plan.Refusals)
}

func printImportOutcome(out io.Writer, plan *images.Plan) {
	switch {
	case len(plan.Refusals) > 0:
		printImageNotes(out, "Refused", plan.Refusals)
	case plan.Failed():
		console.Println(out, "The import of %s failed: %s", plan.Name, cmp.Or(plan.Import.Error, "no reason given"))
	default:
		console.Println(out, "Imported %s (%s). %s now stands for it in %s.",
			plan.Name, plan.Import.UUID, bootimage.Prefix+plan.Slug, strings.Join(plan.Zones, ", "))
	}
}
