package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const scaleEvents = "mapi_cloudscale_scale_events_total"

func (d *demo) showResult(ctx context.Context) error {
	if err := d.kubectl(ctx, "get", "machines"); err != nil {
		return err
	}
	if err := d.showServers(); err != nil {
		return err
	}
	return d.showMetrics(ctx)
}

func (d *demo) showServers() error {
	groups := map[string]string{}
	for _, group := range d.project.ServerGroups() {
		groups[group.UUID] = fmt.Sprintf("%s (%.8s)", group.Name, group.UUID)
	}
	servers := d.project.Servers()
	slices.SortFunc(servers, func(a, b cloudsim.Server) int { return strings.Compare(a.Name, b.Name) })

	fmt.Println("\n  Servers in the cloud")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "    NAME\tSTATUS\tFLAVOR\tADDRESS\tANTI-AFFINITY GROUP")
	for _, server := range servers {
		var memberOf []string
		for _, uuid := range server.Groups {
			memberOf = append(memberOf, groups[uuid])
		}
		fmt.Fprintf(table, "    %s\t%s\t%s\t%s\t%s\n", server.Name, server.Status, server.Flavor,
			strings.Join(server.PrivateAddresses(), ","), strings.Join(memberOf, ","))
	}
	return table.Flush()
}

// showMetrics also holds the provider's counters against the cloud's own record.
func (d *demo) showMetrics(ctx context.Context) error {
	happened := map[cloudsim.EventKind]float64{}
	for _, event := range d.project.History() {
		if !event.ByHand {
			happened[event.Kind]++
		}
	}
	var metrics *cluster.Metrics
	err := d.waitFor(ctx, "the scale events to match the cloud's record", func() (_ string, _ bool, err error) {
		if metrics, err = d.provider.Metrics(ctx); err != nil {
			return "", false, err
		}
		return "", metrics.Sum(scaleEvents, cluster.Labels{"direction": "up"}) == happened[cloudsim.Created] &&
			metrics.Sum(scaleEvents, cluster.Labels{"direction": "down"}) == happened[cloudsim.Deleted], nil
	})
	if err != nil {
		return err
	}

	fmt.Println("\n  Metrics (a selection, without zeros and the namespace label)")
	shown := []string{"mapi_cloudscale_machines{", scaleEvents, "mapi_cloudscale_scale_failures_total", "mapi_cloudscale_cloud_requests_total"}
	for _, prefix := range shown {
		for line := range strings.Lines(metrics.Text) {
			if strings.HasPrefix(line, prefix) && !strings.HasSuffix(line, " 0\n") {
				printIndented(strings.ReplaceAll(line, `,namespace="`+namespace+`"`, ""))
			}
		}
	}
	fmt.Println()
	d.say("the cloud agrees: %.0f servers made, %.0f removed", happened[cloudsim.Created], happened[cloudsim.Deleted])
	return nil
}
