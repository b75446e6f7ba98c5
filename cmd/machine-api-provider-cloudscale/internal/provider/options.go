// Package provider wires the parts of the provider into a running manager.
package provider

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/pacing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const urlVariable = "CLOUDSCALE_API_URL"

// Options are the provider's settings.
type Options struct {
	ProbeAddress, ProfileAddress string

	LeaderElect bool
	// LeaseNamespace is the pod's own namespace.
	LeaseNamespace string
	// Namespace is the one to watch. Empty means all.
	Namespace string
	DryRun    bool

	actuator.Limits
	MaxConcurrentDrains int
	InventoryInterval   time.Duration
	CallsPerSecond      float64
	// ReadTimeout and WriteTimeout are zero for their defaults.
	ReadTimeout, WriteTimeout time.Duration

	CloudURL, CloudToken string

	Telemetry TelemetryOptions
	Admission AdmissionOptions
}

// Bind registers the flags and reads the environment.
func (o *Options) Bind(flags *flag.FlagSet) {
	o.Telemetry.bind(flags)
	o.Admission.bind(flags)
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "Address that serves /healthz and /readyz.")
	flags.StringVar(&o.ProfileAddress, "pprof-bind-address", "", "Address that serves Go's profiles under /debug/pprof, to anyone who reaches it. Off if empty.")
	flags.BoolVar(&o.LeaderElect, "leader-elect", false, "Take the target's Lease before working.")
	flags.StringVar(&o.Namespace, "namespace", "", "Namespace to watch; all if empty.")
	flags.BoolVar(&o.DryRun, "dry-run", false, "Read everything, log each write that would be made to the cloud or the cluster, and make none. Takes no Lease.")

	flags.IntVar(&o.MaxConcurrentCreates, "max-concurrent-creates", 10,
		"Most server creates in flight. The provider starts with 2, and sends more only while they run in parallel.")
	flags.IntVar(&o.MaxConcurrentDrains, "max-concurrent-drains", 20, "Most Nodes that are drained at once.")
	flags.DurationVar(&o.GroupGap, "server-group-gap", pacing.DefaultGroupGap,
		"Least time between the starts of two creates into one server group.")
	flags.DurationVar(&o.ReadTimeout, "cloud-read-timeout", 0,
		"Deadline of a read from the cloud. Unless set, 30s or -create-timeout if that is shorter.")
	flags.DurationVar(&o.WriteTimeout, "cloud-write-timeout", 0,
		"Deadline of a cloud write other than a create. Unless set, 2m or -create-timeout if that is shorter.")
	flags.Float64Var(&o.CallsPerSecond, "cloud-calls-per-second", 25, "Most cloud requests a second for each API token.")
	flags.DurationVar(&o.InventoryInterval, "inventory-interval", timing.DefaultInventory,
		"Pause between server lists while nothing changes.")
	flags.DurationVar(&o.RetryInterval, "retry-interval", timing.DefaultRetry,
		"Longest pause before a blocked Machine is tried again.")
	flags.DurationVar(&o.CreateTimeout, "create-timeout", 3*time.Minute, "Deadline of a server's create request.")
	flags.DurationVar(&o.SettleWindow, "create-settle-window", 5*time.Minute, "How long a create with an unknown result blocks the next.")
	flags.DurationVar(&o.GiveUpAfter, "give-up-after", 100*time.Minute, "Age at which a Machine that has no server is failed.")

	o.CloudURL, o.CloudToken = os.Getenv(urlVariable), os.Getenv(projects.TokenVariable)
	if o.CloudURL == "" {
		o.CloudURL = cloud.DefaultURL
	}
}

func (o *Options) durations() timing.Durations {
	return timing.Of(timing.Intervals{Inventory: o.InventoryInterval, Retry: o.RetryInterval})
}

// Validate names every setting that cannot work.
func (o *Options) Validate() error {
	problems := []error{o.Telemetry.validate()}
	for _, setting := range []struct {
		flag     string
		positive bool
	}{
		{"max-concurrent-creates", o.MaxConcurrentCreates > 0}, {"cloud-calls-per-second", o.CallsPerSecond > 0},
		{"max-concurrent-drains", o.MaxConcurrentDrains > 0},
		{"inventory-interval", o.InventoryInterval > 0}, {"retry-interval", o.RetryInterval > 0},
		{"create-timeout", o.CreateTimeout > 0}, {"give-up-after", o.GiveUpAfter > 0},
		{"server-group-gap", o.GroupGap > 0},
		{"cloud-read-timeout", o.ReadTimeout >= 0}, {"cloud-write-timeout", o.WriteTimeout >= 0},
	} {
		if !setting.positive {
			problems = append(problems, fmt.Errorf("-%s must be above zero", setting.flag))
		}
	}
	if o.SettleWindow <= o.CreateTimeout {
		problems = append(problems, errors.New("-create-settle-window must be longer than -create-timeout, or a slow create could be sent twice"))
	}
	if o.SettleWindow <= o.WriteTimeout {
		problems = append(problems, errors.New(
			"-create-settle-window must be longer than -cloud-write-timeout, or a pool member could be added twice"))
	}
	if err := cloud.CheckURL(o.CloudURL); err != nil {
		problems = append(problems, fmt.Errorf("%s: %w", urlVariable, err))
	}
	return errors.Join(problems...)
}
