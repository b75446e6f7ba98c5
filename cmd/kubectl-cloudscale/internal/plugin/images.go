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
	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/images"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

type imageCommands struct {
	*app
	tokenSecret string
	dryRun, yes bool
}

func (a *app) imagesCommand() *cobra.Command {
	c := &imageCommands{app: a}
	command := &cobra.Command{
		Use:   "images",
		Short: "List, import and prune the custom images that servers boot from",
		Long: `List, import and prune the custom images that servers boot from.

custom:<slug> stands for the newest image with that slug in the project, even if it is only in
another zone. import and prune ask first, and change nothing while the freeze or the breaker holds.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.PersistentFlags().StringVar(&c.tokenSecret, "token-secret", "",
		"The Secret with the API token (default: those that the Machines and MachineSets name)")
	command.AddCommand(c.listCommand(), c.importCommand(), c.pruneCommand())
	return command
}

func (c *imageCommands) manager() (images.Manager, error) {
	session, err := c.connect()
	return images.Manager{Session: session, Clock: clock.RealClock{}, TokenSecret: c.tokenSecret}, err
}

func (c *imageCommands) addWriteFlags(command *cobra.Command) {
	command.Flags().BoolVar(&c.dryRun, "dry-run", false, "Print the plan and stop")
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask")
	c.addOutputFlag(command)
}

func (c *imageCommands) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "Show each image's age, zones and users, and which one wins each slug",
		Long: `Show each image's age, zones and users, which one wins each slug, and the imports that are under
way or have failed.

A server does not tell its image's UUID, so it counts for each image that it can have come from.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			manager, err := c.manager()
			if err != nil {
				return err
			}
			listing, err := manager.List(command.Context())
			if err != nil {
				return err
			}
			return c.print(listing, func(out io.Writer) { printImageListing(out, listing) })
		},
	}
	c.addOutputFlag(command)
	return command
}

func printImageListing(out io.Writer, listing *images.Listing) {
	for i, project := range listing.Projects {
		if i > 0 {
			fmt.Fprintln(out)
		}
		if len(listing.Projects) > 1 {
			console.Println(out, "Project of the token in %s:", project.Token)
		}
		rows := [][]string{{"SLUG", "WINS", "NAME", "UUID", "AGE", "ZONES", "USED BY"}}
		for _, image := range project.Images {
			wins := ""
			if image.WinsSlug {
				wins = "yes"
			}
			rows = append(rows, []string{
				image.Slug, wins, image.Name, image.UUID, imageAge(image), strings.Join(image.Zones, ","),
				image.UsedBy.String(),
			})
		}
		printImageTable(out, rows)
		printImports(out, project.Imports)
		printImageNotes(out, "Warning", project.Warnings)
	}
}

func printImageTable(out io.Writer, rows [][]string) {
	if len(rows) == 1 {
		fmt.Fprintln(out, "No custom images.")
		return
	}
	console.Table(out, "", rows)
}

func printImports(out io.Writer, imports []images.Import) {
	if len(imports) == 0 {
		return
	}
	rows := [][]string{{"IMPORT", "UUID", "STATUS", "ERROR"}}
	for _, i := range imports {
		rows = append(rows, []string{i.Name, i.UUID, i.Status, i.Error})
	}
	fmt.Fprintln(out)
	console.Table(out, "", rows)
}

func printImageNotes(out io.Writer, kind string, notes []string) {
	if len(notes) > 0 {
		fmt.Fprintln(out)
	}
	for _, note := range notes {
		console.Println(out, "%s: %s", kind, note)
	}
}

func imageAge(image images.Image) string {
	if image.CreatedAt.IsZero() {
		return "unknown"
	}
	return age(image.CreatedAt)
}

func (c *imageCommands) pruneCommand() *cobra.Command {
	var options images.PruneOptions
	command := &cobra.Command{
		Use:   "prune [NAME|UUID...]",
		Short: "Delete the images that nothing uses, after asking",
		Long: `Delete the images that a newer one has superseded and that nothing uses. It asks first, and judges
each image afresh just before its deletion.

It keeps whatever a MachineSet, a Machine or any server of the project uses or may use, the newest
image of each slug in each zone, and imports under way. An image whose slug this cluster does not
use, or that has none, is deleted only if it is named. It exits 1 if a named image is kept.`,
		Example: `  oc cloudscale images prune --dry-run
  oc cloudscale images prune rhcos-20250114-093012`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if options.Grace < 0 {
				return errors.New("--grace must not be negative")
			}
			options.Only = args
			return c.prune(command.Context(), options)
		},
	}
	command.Flags().DurationVar(&options.Grace, "grace", time.Hour,
		"How long an image is kept after a newer one has taken its slug")
	c.addWriteFlags(command)
	return command
}

func (c *imageCommands) prune(ctx context.Context, options images.PruneOptions) error {
	manager, err := c.manager()
	if err != nil {
		return err
	}
	pruning, err := manager.PlanPruning(ctx, options)
	if err != nil {
		return err
	}
	if !c.dryRun && pruning.Deletable() > 0 {
		if err := manager.AllowWrite(ctx); err != nil {
			return err
		}
		if err := c.confirmPruning(ctx, pruning); err != nil {
			return err
		}
		err = manager.Prune(ctx, pruning)
	}
	printErr := c.print(pruning, func(out io.Writer) { printPruning(out, pruning) })
	return cmp.Or(printErr, err, findingsIf(pruning.Refused()))
}

func (c *imageCommands) confirmPruning(ctx context.Context, pruning *images.Pruning) error {
	if c.yes {
		return nil
	}
	c.progress.Clear()
	printPruning(c.ErrOut, pruning)
	return c.confirm(ctx, fmt.Sprintf("Delete %s for good?", console.Count(pruning.Deletable(), "image")))
}

func printPruning(out io.Writer, pruning *images.Pruning) {
	rows, deleted := [][]string{{"SLUG", "NAME", "UUID", "AGE", "SIZE", "NOTE"}}, 0
	for _, image := range pruning.Images {
		note := "to delete"
		if image.Deleted {
			note = "deleted"
			deleted++
		} else if image.Kept != "" {
			note = "kept: " + image.Kept
		}
		rows = append(rows,
			[]string{image.Slug, image.Name, image.UUID, imageAge(image.Image), gigabytes(image.SizeGB), note})
	}
	printImageTable(out, rows)
	switch left := pruning.Deletable(); {
	case left > 0:
		console.Println(out,
			"%s to delete. Another cluster's template that names one by UUID cannot be seen from here.",
			console.Count(left, "image"))
	case deleted > 0:
		console.Println(out, "%s deleted.", console.Count(deleted, "image"))
	default:
		fmt.Fprintln(out, "Nothing to delete.")
	}
}
