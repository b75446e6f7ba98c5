package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	setSize = 100
	// createsAtOnce is the default of -max-concurrent-creates.
	createsAtOnce = 10
	// burstRuns repeats the first part, which is short enough for a busy moment of the machine to show.
	burstRuns = 3
	// swappedInCPU is the container limit of clusters that swap only the image.
	swappedInCPU = 0.1
)

// floor is the create time for each round that the limit forces, plus one boot.
func floor(machines int) float64 {
	return math.Ceil(float64(machines)/createsAtOnce)*createTime.Seconds() + bootTime.Seconds()
}

// trip is a set's way to 100 Machines and back to none.
type trip struct{ up, down phase }

func (b *bench) roundTrip(ctx context.Context, setup setup) (t trip, err error) {
	err = b.withRig(ctx, setup, func(r *rig) (err error) {
		if t.up, err = r.grow(ctx, setSize, ""); err == nil {
			t.down, err = r.scaleTo(ctx, 0)
		}
		return err
	})
	return t, err
}

// medianTrip returns the round trip that is in the middle by the figure.
func (b *bench) medianTrip(ctx context.Context, setup setup, figure func(trip) float64) (_ trip, err error) {
	trips := make([]trip, burstRuns)
	for i := range trips {
		if trips[i], err = b.roundTrip(ctx, setup); err != nil {
			return trip{}, err
		}
	}
	slices.SortFunc(trips, func(a, b trip) int { return cmp.Compare(figure(a), figure(b)) })
	return trips[burstRuns/2], nil
}

func (b *bench) burst(ctx context.Context, t *table) error {
	median, err := b.medianTrip(ctx, setup{}, func(t trip) float64 { return t.up.seconds })
	if err != nil {
		return err
	}
	up, down := median.up, median.down
	var steps []float64
	for machine := range setSize {
		steps = append(steps, floor(machine+1))
	}
	t.curves = []curve{{"floor at 10 creates at once", steps}, {"this provider", up.running}}
	t.note("100 Machines to Running on a parallel cloud", "%.1f s", up.seconds)
	t.atMost(fmt.Sprintf("… against the floor of %.0f s", floor(setSize)), up.seconds/floor(setSize), 1.4, "×")
	if base := b.baseline.burst; base.seconds > 0 {
		t.curves = append(t.curves, curve{"baseline", base.running})
		t.note(fmt.Sprintf("… faster than the baseline's %.0f s by", base.seconds), "%.1f×", base.seconds/up.seconds)
		t.note("… the baseline's cloud calls a Machine", "%.1f", float64(base.cloudCalls)/setSize)
	}
	t.atMost("… cloud calls a Machine", float64(up.cloudCalls)/setSize, 1.5, "")
	t.note("… writes to each Machine, by anyone", "%.1f", float64(up.machineWrites)/setSize)
	t.note("… the provider's CPU time", "%.1f s, which takes %.0f s at a limit of 100m",
		up.cpuSeconds, up.cpuSeconds/swappedInCPU)
	t.note("… and deleted again, without Pods", "%.1f s, %.1f cloud calls a Machine",
		down.seconds, float64(down.cloudCalls)/setSize)
	return nil
}

func (b *bench) antiAffinity(ctx context.Context, t *table) error {
	return b.withRig(ctx, setup{}, func(r *rig) error {
		up, err := r.grow(ctx, setSize, "bench")
		t.curves = []curve{{"with an antiAffinityKey", up.running}}
		t.atMost("100 Machines with an `antiAffinityKey`, against the floor", up.seconds/floor(setSize), 1.6, "×")
		t.atMost("… groups", float64(len(r.project.ServerGroups())), 25, "")
		t.atMost("… creates that raced in a group", float64(len(r.project.GroupRaces())), 0, "")
		return err
	})
}

func (b *bench) throttling(ctx context.Context, t *table) error {
	const perSecond = 5
	return b.withRig(ctx, setup{}, func(r *rig) error {
		r.project.SetRateLimit(perSecond, 2*perSecond)
		up, err := r.grow(ctx, setSize, "")
		refused := slices.DeleteFunc(r.cloud.Requests(), func(request cloudsim.Request) bool {
			return request.Status != http.StatusTooManyRequests
		})
		t.curves = []curve{{"cloud allows 5 calls a second", up.running}}
		t.note("100 Machines while the cloud allows 5 calls a second", "%.1f s; %d of %d calls refused",
			up.seconds, len(refused), up.cloudCalls)
		return err
	})
}

// serial has the cloud work creates off one at a time, for twice as long in all as the settle window.
func (b *bench) serial(ctx context.Context, t *table) error {
	const machines, each = 20, 30 * time.Second
	return b.withRig(ctx, setup{serialCreateTime: each}, func(r *rig) error {
		up, err := r.grow(ctx, machines, "")
		least := (machines*each + bootTime).Seconds()
		t.note("20 Machines to Running on a serial cloud, 30 s a create", "%.0f s", up.seconds)
		t.atMost(fmt.Sprintf("… against the floor of %.0f s", least), up.seconds/least, 1.1, "×")
		t.atMost("… duplicate creates", float64(r.cloud.Count("POST /v1/servers")-machines), 0, "")
		return err
	})
}
