package plugin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/adopt"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

type adoption struct {
	*app
	options            adopt.Options
	dryRun, yes, apply bool
	timeout            time.Duration
}

func (a *app) adoptCommand() *cobra.Command {
	c := &adoption{app: a}
	command := &cobra.Command{
		Use:   "adopt PATTERN... --machineset NAME",
		Short: "Bring existing servers under a MachineSet",
		Long: `Find servers by name pattern and show the plan. On confirmation, tag them and print their Machines
and then a MachineSet, to be applied in that order. --apply applies them too.

Into a MachineSet that exists, it needs --apply: it raises the replicas, and prints no manifests.

No server is restarted or changed beyond its tags. Nothing at all is done if a server is control
plane, belongs to another cluster or Machine, has no Node here, or would be deleted by a health check.
Nor is it while a replacement would lose a pool membership or a Node label, unless a flag says so.`,
		Example: `  oc cloudscale adopt 'worker-*' --machineset worker --dry-run
  oc cloudscale adopt 'infra-*' --machineset infra --pool-members take-over --apply > infra.yaml`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, patterns []string) error {
			c.options.Patterns = patterns
			return c.run(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&c.options.MachineSet, "machineset", "", "The name of a new or existing MachineSet")
	flags.StringVar(&c.options.Role, "role", "",
		"The Machines' role, which their Nodes get too (default: the MachineSet's name, and Nodes keep their roles)")
	flags.StringVar(&c.options.ClusterID, "cluster-id", "", "The cluster's ID (default: that of the other Machines, else the infrastructure name)")
	flags.StringVar(&c.options.TokenSecret, "token-secret", "cloudscale-rw-token", "The Secret with the API token")
	flags.StringVar(&c.options.UserDataSecret, "user-data-secret", "cloudscale-user-data", "The Secret with the user data of new servers")
	flags.StringVar(&c.options.AntiAffinityKey, "anti-affinity-key", "", "The anti-affinity key of new servers (default: CLUSTER-ID_MACHINESET)")
	flags.StringVar(&c.options.Flavor, "flavor", "", "The flavor of new servers (default: that of the newest one)")
	flags.StringVar(&c.options.Image, "image", "", "The image of new servers (default: that of the newest one)")
	flags.BoolVar(&c.options.WithoutNode, "without-node", false, "Also adopt servers that have no Node in this cluster")
	flags.StringVar(&c.options.PoolMembers, "pool-members", "",
		"What to do with the servers' load balancer pool members: take-over or leave (default: refuse)")
	completeFlag(command, "pool-members",
		cobra.FixedCompletions([]string{adopt.TakeOver, adopt.Leave}, cobra.ShellCompDirectiveNoFileComp))
	flags.StringSliceVar(&c.options.IgnoreNodeLabels, "ignore-node-label", nil,
		"A Node label, or a pattern of them, that new Nodes need not have")
	flags.BoolVar(&c.options.SyncPaused, "sync-paused", false,
		"Confirm that GitOps will not put the replicas of an existing MachineSet back")
	flags.BoolVar(&c.dryRun, "dry-run", false, "Print the plan and stop")
	flags.BoolVarP(&c.yes, "yes", "y", false, "Do not ask")
	flags.BoolVar(&c.apply, "apply", false, "Also create the Machines and, once they run, the MachineSet")
	flags.DurationVar(&c.timeout, "timeout", 10*time.Minute, "How long --apply waits for the Machines")
	cobra.CheckErr(command.MarkFlagRequired("machineset"))
	a.addOutputFlag(command)
	return command
}

func (c *adoption) run(ctx context.Context) error {
	session, err := c.connect()
	if err != nil {
		return err
	}
	plan, err := adopt.NewPlan(ctx, session, c.options)
	if err != nil {
		return err
	}
	if c.dryRun {
		return cmp.Or(c.print(plan, func(out io.Writer) { printPlan(out, plan) }), findingsIf(plan.Refused()))
	}
	// Standard output is for the manifests alone.
	c.progress.Clear()
	printPlan(c.ErrOut, plan)
	if plan.Refused() || plan.Complete {
		return findingsIf(plan.Refused())
	}
	if plan.SetExists && !c.apply {
		return fmt.Errorf("MachineSet %s exists, so pass --apply: it would answer manifests that are applied by hand "+
			"by deleting a Machine", plan.MachineSet)
	}
	manifests, err := plan.Manifests()
	if err = cmp.Or(err, session.Switches.Frozen(ctx)); err != nil {
		return err
	}
	if !c.yes {
		if err := c.confirm(ctx, "Adopt these servers? From then on, deleting a Machine deletes its server."); err != nil {
			return err
		}
	}
	if err := plan.Tag(ctx); err != nil {
		return err
	}
	if plan.SetExists {
		return plan.Apply(ctx, c.timeout)
	}
	if err := c.printManifests(manifests); err != nil {
		return err
	}
	if c.apply {
		return plan.Apply(ctx, c.timeout)
	}
	selector := machines.SetLabel + "=" + plan.MachineSet
	fmt.Fprintf(c.ErrOut, `Apply the manifests in two steps. A MachineSet that comes before its Machines run makes new servers.
  oc apply -f FILE -l %[1]s
  oc -n %[2]s wait machines.machine.openshift.io -l %[1]s --for=jsonpath='{.status.phase}'=Running --timeout=10m
  oc apply -f FILE
`, selector, console.Quote(session.Namespace))
	return nil
}

func (c *adoption) printManifests(manifests []*unstructured.Unstructured) error {
	c.progress.Clear()
	if c.output == formatJSON {
		return c.print(struct {
			APIVersion string                       `json:"apiVersion"`
			Kind       string                       `json:"kind"`
			Items      []*unstructured.Unstructured `json:"items"`
		}{"v1", "List", manifests}, nil)
	}
	var printer printers.YAMLPrinter
	for _, manifest := range manifests {
		if err := printer.PrintObj(manifest, c.Out); err != nil {
			return err
		}
	}
	return nil
}

func printPlan(out io.Writer, plan *adopt.Plan) {
	rows := [][]string{{"SERVER", "UUID", "FLAVOR", "IMAGE", "NODE", "PLAN"}}
	for _, c := range plan.Servers {
		step := "already tagged for Machine " + c.Machine
		if c.Refusal != "" {
			step = "refused: " + c.Refusal
		} else if c.Retag {
			step = "tag for Machine " + c.Machine
		}
		rows = append(rows, []string{c.Server, c.UUID, c.Flavor, c.Image, c.Node, step})
	}
	console.Table(out, "", rows)
	printPlannedMembers(out, plan)
	if len(plan.NodeLabels) > 0 && !plan.SetExists {
		console.Println(out, "Node labels of the set: %s", labels.Set(plan.NodeLabels))
	}
	for _, warning := range plan.Warnings {
		console.Println(out, "Warning: %s", warning)
	}
	for _, refusal := range plan.Refusals {
		console.Println(out, "Refused: %s", refusal)
	}
	switch {
	case plan.Refused():
		fmt.Fprintln(out, "Nothing is adopted while anything is refused.")
	case plan.Complete:
		console.Println(out, "MachineSet %s already has these servers. Nothing to do.", plan.MachineSet)
	default:
		console.Println(out, "Plan: %s.", planSummary(plan))
		if count := plan.Members(adopt.TakeOver) + plan.Members(adopt.Tagged); count > 0 {
			console.Println(out, "Then drop the servers and %s from Terraform's state (terraform state rm) and "+
				"configuration, or its next run undoes this.", console.Count(count, "pool member"))
		}
	}
}

func planSummary(plan *adopt.Plan) string {
	if plan.SetExists {
		return fmt.Sprintf("%s more under MachineSet %s, whose replicas rise by as many",
			console.Count(plan.Joining(), "Machine"), plan.MachineSet)
	}
	return fmt.Sprintf("%s under the new MachineSet %s of cluster %s",
		console.Count(len(plan.Servers), "Machine"), plan.MachineSet, plan.ClusterID)
}

func printPlannedMembers(out io.Writer, plan *adopt.Plan) {
	steps := map[string]string{
		adopt.TakeOver: "take over", adopt.Leave: "leave as it is", adopt.Tagged: "already tagged",
		adopt.Undecided: "see --pool-members",
	}
	rows := [][]string{{"POOL MEMBER", "UUID", "POOL", "PORT", "MACHINE", "PLAN"}}
	for _, c := range plan.Servers {
		for _, m := range c.PoolMembers {
			rows = append(rows, []string{m.Name, m.UUID, m.Pool, strconv.Itoa(m.Port), c.Machine, steps[m.Action]})
		}
	}
	if len(rows) > 1 {
		fmt.Fprintln(out)
		console.Table(out, "", rows)
		fmt.Fprintln(out)
	}
}
