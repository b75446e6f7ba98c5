package main

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/capacity"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/companions"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/drift"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/exporters"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/pools"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/preflight"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/rollout"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/storage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/strays"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// observer has the released methods and no more, so an interface that gains one no longer takes it.
type observer struct{}

func (observer) ServerCreated(*machinev1.Machine) {}
func (observer) ServerDeleted(*machinev1.Machine) {}
func (observer) PoolMemberAdded()                 {}
func (observer) PoolMemberRemoved()               {}
func (observer) FloatingIPAbandoned()             {}
func (observer) VolumesTimedOut()                 {}
func (observer) VolumesOnDeadNode()               {}

var (
	_ upstream.Actuator    = (*actuator.Actuator)(nil)
	_ reconcile.Reconciler = (*capacity.Annotator)(nil)
	_ reconcile.Reconciler = (*companions.Keeper)(nil)
	_ reconcile.Reconciler = (*pools.Controller)(nil)
	_ manager.Runnable     = (*preflight.Inspector)(nil)
	_ manager.Runnable     = (*strays.Sweeper)(nil)
	_ metrics.Sweep        = (*strays.Sweeper)(nil)
	_ prometheus.Collector = (*metrics.Fleet)(nil)
	_                      = wire
)

// useControllers runs what needs no cluster.
func useControllers(ctx context.Context) {
	waiter := storage.NewWaiter(storage.Options{
		Events: record.NewFakeRecorder(10), Clock: clock.RealClock{}, Observer: observer{}, PollInterval: time.Second,
	})
	rootVolumeOnly := &cloud.Server{Volumes: []cloud.ServerVolume{{UUID: "root"}}}
	check(waiter.AwaitDetach(ctx, &machinev1.Machine{}, nil, rootVolumeOnly))
	equal((&strays.Sweeper{}).SweptAt().IsZero(), true)
}

// wire is only compiled. An outsider cannot name or make the parts of internal types, but can pass them on from one
// set of options to another, which apidiff does not check.
func wire(mgr manager.Manager, recorder *metrics.Recorder, given actuator.Options) upstream.Actuator {
	poolOptions := pools.Options{
		Client: given.Client, Live: given.Live, Events: given.Recorder, Clock: given.Clock, Observer: observer{},
		Projects: given.Projects, Guard: given.Guard, Switches: given.Switches, RetryInterval: given.RetryInterval,
	}
	check(pools.New(poolOptions).AddTo(mgr))
	recorder.WatchDrift(must(drift.Add(mgr, drift.Options{
		Client: given.Client, Events: given.Recorder, Projects: given.Projects, Guard: given.Guard,
	})).Sets)
	recorder.WatchRollouts(must(rollout.Add(mgr, rollout.Options{
		Client: given.Client, Projects: given.Projects, Guard: given.Guard, Switches: given.Switches, Metrics: recorder,
	})).Sets)
	recorder.WatchHostExporters(must(exporters.Add(mgr, exporters.Options{Client: given.Client})).Sets)
	recorder.WatchPreflight((&preflight.Inspector{}).Results)
	recorder.WatchProjects(given.Projects.Entries, time.Now())
	recorder.WatchSwitches(given.Switches.States)
	recorder.WatchStrays(&strays.Sweeper{Projects: given.Projects, Placement: given.Placement}, time.Now())
	metrics.NewCompanions(nil, "", (&companions.Keeper{Client: given.Client, Events: given.Recorder}).Health)

	deletion := pools.NewDeletion(poolOptions)
	given.BeforeDelete = []actuator.DeleteStep{deletion.RemoveMembers, deletion.WarnOfFloatingIPs}
	given.Limits = actuator.Limits{MaxConcurrentCreates: 2, CreateTimeout: time.Minute, SettleWindow: time.Hour}
	given.Observer, given.Wake = observer{}, func(types.NamespacedName, time.Duration) {}
	core, machine := actuator.New(given), &machinev1.Machine{}
	if !core.Rests(machine) {
		core.Notice(machine)
		core.StatusPatch(machine, client.MergeFrom(machine))
	}
	return core.ForUpstream(recorder.Measure(core))
}
