package provider

import (
	"errors"
	"flag"
	"time"

	cliflag "k8s.io/component-base/cli/flag"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// TelemetryOptions are the settings of the metrics.
type TelemetryOptions struct {
	Address              string
	OldDeletionThreshold time.Duration
}

func (o *TelemetryOptions) bind(flags *flag.FlagSet) {
	flags.StringVar(&o.Address, "metrics-bind-address", ":8080", "Address that serves /metrics; 0 turns it off.")
	flags.DurationVar(&o.OldDeletionThreshold, "old-deletion-threshold", 6*time.Hour, "Age at which a deletion counts as old in the metrics.")
	flags.Var(cliflag.NewMapStringBool(new(map[string]bool)), "feature-gates", "Name=bool pairs. MachineAPIMigration is accepted and has no effect.")
}

func (o *TelemetryOptions) validate() error {
	if o.OldDeletionThreshold <= 0 {
		return errors.New("-old-deletion-threshold must be above zero")
	}
	return nil
}

// serveMetrics serves /metrics for any target, on the leader and on standbys.
func (o *TelemetryOptions) serveMetrics(mgr manager.Manager) error {
	server, err := metricsserver.NewServer(metricsserver.Options{BindAddress: o.Address}, mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil || server == nil {
		return err
	}
	return mgr.Add(server)
}

func (p *Parts) newRecorder() *metrics.Recorder { return metrics.NewRecorder(p.Registry) }

func (p *Parts) addTelemetry(mgr manager.Manager) error {
	return p.Registry.Register(&metrics.Fleet{
		Reader: mgr.GetCache(), Clock: p.Clock, Recorder: p.Metrics, Elected: mgr.Elected(),
		OldDeletionThreshold: p.Options.Telemetry.OldDeletionThreshold, Strays: p.Strays.Counts,
	})
}
