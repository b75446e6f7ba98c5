package provider

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strings"
	"time"

	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	cliflag "k8s.io/component-base/cli/flag"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/metricsserver"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/objectcount"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/informer"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// TelemetryOptions are the settings of the metrics.
type TelemetryOptions struct {
	Address              string
	Secure               bool
	CertDir              string
	OldDeletionThreshold time.Duration
	Gates                map[string]bool
}

func (o *TelemetryOptions) bind(flags *flag.FlagSet) {
	flags.StringVar(&o.Address, "metrics-bind-address", ":8080", "Address that serves /metrics; 0 turns it off.")
	flags.BoolVar(&o.Secure, "metrics-secure", false, "Serve /metrics over TLS, and only to callers that the API server authenticates and authorises.")
	flags.StringVar(&o.CertDir, "metrics-cert-dir", "/etc/tls/private", "Directory with tls.crt and tls.key for -metrics-secure. They may appear or change at any time.")
	flags.DurationVar(&o.OldDeletionThreshold, "old-deletion-threshold", 6*time.Hour, "Age at which a deletion counts as old in the metrics.")
	flags.Var(cliflag.NewMapStringBool(&o.Gates), "feature-gates", "Name=bool pairs that switch metric families: "+
		strings.Join(metrics.GateNames(), ", ")+". MachineAPIMigration is accepted and has no effect.")
}

func (o *TelemetryOptions) validate() error {
	var problems []error
	if o.OldDeletionThreshold <= 0 {
		problems = append(problems, errors.New("-old-deletion-threshold must be above zero"))
	}
	if o.Secure && o.CertDir == "" {
		problems = append(problems, errors.New("-metrics-secure needs -metrics-cert-dir"))
	}
	return errors.Join(problems...)
}

// serveMetrics serves /metrics for any target, on the leader and on standbys.
func (o *TelemetryOptions) serveMetrics(mgr manager.Manager) error {
	// APPUiO's provider takes any name, so an unknown one must not stop a pod after an image swap.
	unknown := slices.DeleteFunc(metrics.Gates(o.Gates).Unknown(), func(name string) bool {
		return strings.EqualFold(name, string(features.FeatureGateMachineAPIMigration))
	})
	if len(unknown) > 0 {
		log.Log.Info("Ignoring unknown feature gates", "unknown", unknown, "known", metrics.GateNames())
	}
	if o.Address == "0" {
		return nil
	}
	cluster, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	server, err := metricsserver.New(metricsserver.Options{Address: o.Address, Secure: o.Secure, CertDir: o.CertDir, Cluster: cluster, Recheck: time.Minute})
	if err != nil {
		return err
	}
	return mgr.Add(server)
}

func (p *Parts) addTelemetry(mgr manager.Manager) error {
	client, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	objects, countFrom := objectcount.New(client, p.Options.Namespace), p.Clock.Now()
	p.Metrics.WatchObjects(objects.Counts)
	p.Metrics.WatchCreates(p.Actuator.Pace)
	p.Metrics.WatchSwitches(p.Switches.States)
	return errors.Join(
		p.Registry.Register(&metrics.Fleet{
			Reader: mgr.GetCache(), Clock: p.Clock, Recorder: p.Metrics, Elected: mgr.Elected(),
			DryRun: p.Options.DryRun, OldDeletionThreshold: p.Options.Telemetry.OldDeletionThreshold,
			ClusterIDs: p.clusterIDs,
		}),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			if p.Options.LeaderElect {
				countFrom = p.Clock.Now() // Until now, another process counted.
			}
			if err := p.feedMetrics(ctx, mgr, objects, countFrom); ctx.Err() == nil {
				return err
			}
			return nil
		})),
	)
}

// feedMetrics runs on the leader until the context ends.
func (p *Parts) feedMetrics(
	ctx context.Context, mgr manager.Manager, objects *objectcount.Counter, countFrom time.Time,
) error {
	p.Metrics.WatchStrays(p.Orphans, countFrom)
	p.Metrics.WatchProjects(p.Projects.Entries, countFrom)
	outcomes := &metrics.Outcomes{Reader: mgr.GetCache(), Recorder: p.Metrics, CountFrom: countFrom}
	machineSeen := func(old, latest *machinev1.Machine) {
		p.Metrics.MachineSeen(old, latest, countFrom)
		outcomes.MachineSeen(ctx, old, latest)
	}
	setSeen := func(old, latest *machinev1.MachineSet) { p.Metrics.MachineSetSeen(old, latest, countFrom) }
	if err := errors.Join(
		informer.Watch(ctx, mgr.GetCache(), &machinev1.Machine{}, machineSeen, func(*machinev1.Machine) {}),
		informer.Watch(ctx, mgr.GetCache(), &machinev1.MachineSet{}, setSeen, p.Metrics.MachineSetGone),
	); err != nil {
		return err
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if err := errors.Join(
			p.Metrics.ForgetDeletedSets(ctx, mgr.GetCache(), p.Clock.Now(), p.durations.SeriesGrace),
			objects.Refresh(ctx),
		); err != nil {
			log.FromContext(ctx).V(2).Info("Some counts for the metrics are out of date", "error", err)
		}
	}, p.durations.ObjectCount)
	return nil
}
