package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/orphans"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

func (a *app) orphansCommand() *cobra.Command {
	var (
		options     orphans.Options
		remove, yes bool
	)
	command := &cobra.Command{
		Use:   "orphans [NAME...]",
		Short: "List this cluster's servers that no Machine runs on, and delete them on request",
		Long: `List the servers that are tagged for this cluster and that no Machine runs on, with their size, and
the load balancer pool members that a Machine left behind. Names or UUIDs narrow the list.
It exits 1 while a stray is left.

--delete asks first, judges each server afresh just before its deletion, and refuses one whose
providerID or name matches a Node. Data volumes are kept. Nothing is deleted during a freeze.`,
		Example: `  oc cloudscale orphans
  oc cloudscale orphans --delete worker-x7k2p
  oc cloudscale orphans --cluster-id c-heron-4711 --token-secret cloudscale-rw-token   # once all sets are gone`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if yes && !remove {
				return errors.New("--yes answers the question of --delete, which is not given")
			}
			session, err := a.connect()
			if err != nil {
				return err
			}
			options.Only = args
			result, err := orphans.Find(command.Context(), session, options)
			if err != nil {
				return err
			}
			if servers, members := result.Deletable(); remove && servers+members > 0 {
				err = a.deleteOrphans(command.Context(), session, result, yes)
			}
			return cmp.Or(a.print(result, func(out io.Writer) { printOrphans(out, result) }), err, findingsIf(result.Remaining()))
		},
	}
	command.Flags().BoolVar(&remove, "delete", false, "Delete the strays, after asking")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask")
	command.Flags().StringSliceVar(&options.ClusterIDs, "cluster-id", nil, "A cluster ID besides those that the Machines and MachineSets have")
	command.Flags().StringSliceVar(&options.TokenSecrets, "token-secret", nil, "A token's Secret besides those that the Machines and MachineSets name")
	a.addOutputFlag(command)
	return command
}

func (a *app) deleteOrphans(ctx context.Context, session *live.Session, result *orphans.Result, confirmed bool) error {
	if err := session.Switches.Frozen(ctx); err != nil {
		return err
	}
	if !confirmed {
		a.progress.Clear()
		printOrphans(a.ErrOut, result)
		servers, members := result.Deletable()
		question := fmt.Sprintf("Delete %s with their root volumes, and %s, for good?", console.Count(servers, "server"), console.Count(members, "pool member"))
		if err := a.confirm(ctx, question); err != nil {
			return err
		}
	}
	return result.Delete(ctx, session)
}

func printOrphans(out io.Writer, result *orphans.Result) {
	printOrphanServers(out, result)
	if len(result.Members) == 0 {
		return
	}
	rows := [][]string{{"POOL MEMBER", "UUID", "POOL", "ADDRESS", "PORT", "NOTE"}}
	for _, m := range result.Members {
		rows = append(rows, []string{m.Name, m.UUID, m.Pool, m.Address, strconv.Itoa(m.Port), orphanNote("no Machine", m.Refusal, m.Deleted)})
	}
	fmt.Fprintln(out)
	console.Table(out, "", rows)
}

func orphanNote(what, refusal string, deleted bool) string {
	switch {
	case deleted:
		return "deleted"
	case refusal != "":
		return what + "; will not be deleted: " + refusal
	default:
		return what
	}
}

func printOrphanServers(out io.Writer, result *orphans.Result) {
	if len(result.Servers) == 0 {
		fmt.Fprintln(out, "No stray servers.")
		return
	}
	rows := [][]string{{"SERVER", "UUID", "STATE", "AGE", "FLAVOR", "VCPUS", "MEMORY", "ROOT DISK", "DATA VOLUMES", "NOTE"}}
	for _, s := range result.Servers {
		note := "no Machine"
		if s.DuplicateOf != "" {
			note = "second server of Machine " + s.DuplicateOf
		}
		note = orphanNote(note, s.Refusal, s.Deleted)
		rows = append(rows, []string{s.Name, s.UUID, s.State, age(s.CreatedAt), s.Flavor, strconv.Itoa(s.VCPUs), gigabytes(s.MemoryGB), gigabytes(s.RootDiskGB), strconv.Itoa(s.DataVolumes), note})
	}
	console.Table(out, "", rows)
	console.Println(out, "%s: %s, %s of memory, %s of root disk.", console.Count(len(result.Servers), "stray server"),
		console.Count(result.Total.VCPUs, "vCPU"), gigabytes(result.Total.MemoryGB), gigabytes(result.Total.RootDiskGB))
}

func gigabytes(n int) string { return strconv.Itoa(n) + " GB" }

func age(since time.Time) string { return duration.HumanDuration(max(time.Since(since), 0)) }
