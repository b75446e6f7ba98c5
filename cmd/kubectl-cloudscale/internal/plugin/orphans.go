package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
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
A server whose Node is here is offered for adoption instead. It exits 1 while anything is left.

A cluster ID counts if a Machine with a Node, the Infrastructure object or --cluster-id gives it.

--delete asks first, judges each server afresh just before its deletion, and refuses one whose
providerID or name matches a Node, or that is named like the control plane. Data volumes are kept.
Nothing is deleted during a freeze.`,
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
	command.Flags().StringSliceVar(&options.ClusterIDs, "cluster-id", nil,
		"A further cluster ID whose servers count as this cluster's")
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
	console.Println(out, "Cluster ID: %s", strings.Join(result.ClusterIDs, ", "))
	for _, id := range result.IgnoredClusterIDs {
		console.Println(out, "Left out: %s. A Machine or MachineSet has that ID, but it may be another cluster's.", id)
	}
	var strays, adoptable []orphans.Server
	for _, server := range result.Servers {
		if server.Node == "" {
			strays = append(strays, server)
		} else {
			adoptable = append(adoptable, server)
		}
	}
	printOrphanServers(out, strays)
	printAdoptable(out, adoptable)
	if len(result.Members) == 0 {
		return
	}
	rows := [][]string{{"POOL MEMBER", "UUID", "POOL", "ADDRESS", "PORT", "NOTE"}}
	for _, m := range result.Members {
		rows = append(
			rows,
			[]string{
				m.Name,
				m.UUID,
				m.Pool,
				m.Address,
				strconv.Itoa(m.Port),
				orphanNote("no Machine", m.Refusal, m.Deleted),
			},
		)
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

func printAdoptable(out io.Writer, servers []orphans.Server) {
	if len(servers) == 0 {
		return
	}
	rows := [][]string{{"SERVER", "UUID", "CLUSTER", "STATE", "FLAVOR", "NODE"}}
	for _, s := range servers {
		rows = append(rows, []string{s.Name, s.UUID, s.ClusterID, s.State, s.Flavor, s.Node})
	}
	fmt.Fprintln(out)
	console.Table(out, "", rows)
	console.Println(out, "%s with a Node here but no Machine, which --delete leaves alone. To adopt one:",
		console.Count(len(servers), "server"))
	fmt.Fprintln(out, "  oc cloudscale adopt SERVER --machineset MACHINESET --dry-run")
}

func printOrphanServers(out io.Writer, servers []orphans.Server) {
	if len(servers) == 0 {
		fmt.Fprintln(out, "No stray servers.")
		return
	}
	rows := [][]string{
		{"SERVER", "UUID", "CLUSTER", "STATE", "AGE", "FLAVOR", "VCPUS", "MEMORY", "ROOT DISK", "DATA VOLUMES", "NOTE"},
	}
	for _, s := range servers {
		note := "no Machine"
		if s.DuplicateOf != "" {
			note = "second server of Machine " + s.DuplicateOf
		}
		note = orphanNote(note, s.Refusal, s.Deleted)
		rows = append(rows, []string{
			s.Name, s.UUID, s.ClusterID, s.State, age(s.CreatedAt), s.Flavor, strconv.Itoa(s.VCPUs),
			gigabytes(s.MemoryGB), gigabytes(s.RootDiskGB), strconv.Itoa(s.DataVolumes), note,
		})
	}
	console.Table(out, "", rows)
	total := orphans.TotalOf(servers)
	console.Println(out, "%s: %s, %s of memory, %s of root disk.", console.Count(len(servers), "stray server"),
		console.Count(total.VCPUs, "vCPU"), gigabytes(total.MemoryGB), gigabytes(total.RootDiskGB))
}

func gigabytes(n int) string { return strconv.Itoa(n) + " GB" }

func age(since time.Time) string { return duration.HumanDuration(max(time.Since(since), 0)) }
