package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/report"
)

var formatOfExtension = map[string]format{".html": formatHTML, ".htm": formatHTML, ".json": formatJSON, ".yaml": formatYAML, ".yml": formatYAML}

type reporting struct {
	*app
	endpoints                   monitoring.Flags
	options                     report.Options
	since, from, to, step, file string
	exitCode, details           bool
}

func (a *app) reportCommand() *cobra.Command {
	c := &reporting{app: a}
	command := &cobra.Command{
		Use:   "report",
		Short: "Turn the telemetry of one cluster or a fleet into findings",
		Long: `List the trouble in one cluster or a fleet, each finding with its evidence. Then give the alert history,
the outcomes of Machines and remediations, cost, and the nine questions of the telemetry: as text, JSON, YAML,
or one self-contained HTML page with charts.`,
		Example: `  oc cloudscale report --since 7d
  oc cloudscale report --prometheus https://thanos.example.net --cluster-label cluster_id \
      --from 2026-11-01 --to 2026-12-01 --price-vcpu-hour 0.02 --file november.html`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !command.Flags().Changed("output") {
				a.output = cmp.Or(formatOfExtension[strings.ToLower(filepath.Ext(c.file))], formatText)
			}
			return c.run(command.Context())
		},
	}
	flags := command.Flags()
	c.endpoints.Bind(flags)
	flags.StringVar(&c.since, "since", "30d", "The length of the range, such as 12h, 7d or 4w")
	flags.StringVar(&c.from, "from", "", "The start of the range: 2026-11-01, or 2026-11-01T08:00:00+01:00; UTC unless it says otherwise")
	flags.StringVar(&c.to, "to", "", "The end of the range (default: now)")
	flags.StringVar(&c.step, "step", "", "The resolution, no finer than the scrapes (default: 1h for 30 days)")
	flags.StringVar(&c.options.ClusterLabel, "cluster-label", "cluster", "The label that tells the clusters of one endpoint apart")
	flags.BoolVar(&c.options.Anonymous, "anonymous", false, "Leave out the name of every endpoint, cluster, namespace, MachineSet and health check")
	flags.Float64Var(&c.options.Prices.VCPUHour, "price-vcpu-hour", 0, "The price of one vCPU for an hour")
	flags.Float64Var(&c.options.Prices.MemoryGBHour, "price-memory-gb-hour", 0, "The price of one GB of memory for an hour")
	flags.StringVar(&c.options.Prices.Currency, "currency", "CHF", "The currency of the prices")
	flags.StringVar(&c.file, "file", "", "Write to this file, in the format that its name ends in")
	flags.BoolVar(&c.exitCode, "exit-code", false, "Exit 1 on a warning or a critical finding")
	flags.BoolVar(&c.details, "details", false, "In text, add every finding's query and each cluster's answers")
	command.MarkFlagsMutuallyExclusive("since", "from")
	a.addOutputFlag(command, formatHTML)
	return command
}

func (c *reporting) run(ctx context.Context) (err error) {
	if err := c.readRange(); err != nil {
		return err
	}
	if c.options.Sources, err = c.sources(ctx); err != nil {
		return err
	}
	c.options.Progress = func(activity string) { c.progress.Step("%s", activity) }
	result, err := report.Build(ctx, c.options)
	if err != nil {
		return err
	}
	if err := c.write(result); err != nil {
		return err
	}
	switch {
	case len(result.Unread) > 0:
		return fmt.Errorf("the report lacks %s: %s", console.Count(len(result.Unread), "endpoint"), strings.Join(result.Unread, "; "))
	case c.exitCode && slices.ContainsFunc(result.Clusters, func(cluster report.Cluster) bool { return cluster.Coverage == 0 }):
		return errors.New("a cluster has no data of the provider in this range, so the lack of findings says nothing")
	}
	return findingsIf(c.exitCode && slices.ContainsFunc(result.Findings, func(finding report.Finding) bool { return finding.Severity != report.Info }))
}

func (c *reporting) sources(ctx context.Context) ([]report.Source, error) {
	if c.endpoints.Given() {
		return c.endpoints.Sources()
	}
	session, err := c.connect()
	if err != nil {
		return nil, err
	}
	source, err := c.endpoints.Discover(ctx, session)
	if err != nil {
		return nil, fmt.Errorf("%w; give --prometheus URL", err)
	}
	return []report.Source{source}, nil
}

// write renders first, so that a failure leaves an earlier file as it was.
func (c *reporting) write(result *report.Report) (err error) {
	var rendered bytes.Buffer
	switch {
	case c.output == formatHTML:
		err = result.WriteHTML(&rendered)
	case c.output == formatText && c.details:
		err = result.WriteDetailedText(&rendered)
	case c.output == formatText:
		err = result.WriteText(&rendered)
	default:
		err = write(&rendered, c.output, result, nil)
	}
	if c.progress.Clear(); err != nil {
		return err
	}
	if c.file == "" {
		_, err = rendered.WriteTo(c.Out)
	} else if err = os.WriteFile(c.file, rendered.Bytes(), 0o644); err == nil {
		c.progress.Done("Wrote %s: %s in %s.", c.file, console.Count(len(result.Findings), "finding"), console.Count(len(result.Clusters), "cluster"))
	}
	return err
}

func (c *reporting) readRange() (err error) {
	o := &c.options
	if o.To = time.Now(); c.to != "" {
		if o.To, err = parseTime("to", c.to); err != nil {
			return err
		}
	}
	if c.step != "" {
		if o.Step, err = parseDuration("step", c.step); err != nil {
			return err
		}
	}
	if c.from != "" {
		o.From, err = parseTime("from", c.from)
		return err
	}
	length, err := parseDuration("since", c.since)
	o.From = o.To.Add(-length)
	return err
}

func parseDuration(flag, text string) (time.Duration, error) {
	parsed, err := model.ParseDuration(strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("--%s %q is not a duration such as 90m, 12h, 30d or 4w", flag, text)
	}
	return time.Duration(parsed), nil
}

func parseTime(flag, text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if parsed, err := time.Parse(layout, strings.Replace(strings.TrimSpace(text), " ", "T", 1)); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("--%s %q is not a time such as 2026-11-01 or 2026-11-01T08:00:00+01:00", flag, text)
}
