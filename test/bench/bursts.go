package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const (
	setSize = 100
	limit   = 20
	// burstRuns repeats the first part, which is short enough for a busy moment of the machine to show.
	burstRuns = 5
	// swappedInCPU is the container limit of clusters that swap only the image.
	swappedInCPU = 0.1

	createRoute = "POST /v1/servers"
)

var limitOf20 = cluster.ProviderOptions{Args: []string{fmt.Sprint("-max-concurrent-creates=", limit)}}

// floor is the create time for each round that the limit forces, plus one boot.
func floor(machines, limit int) float64 {
	return math.Ceil(float64(machines)/float64(limit))*createTime.Seconds() + bootTime.Seconds()
}

// phase is what scaling one way cost.
type phase struct {
	seconds, cpuSeconds       float64
	cloudCalls, machineWrites int
	// running holds the second at which each Machine was Running, in order.
	running []float64
}

// scaleTo sets every set to that size, and measures until all Machines are Running or gone.
func (r *rig) scaleTo(ctx context.Context, size int) (phase, error) {
	before, err := usageOf(r.provider.PID())
	if err != nil {
		return phase{}, err
	}
	r.cloud.ResetRequests()
	r.mu.Lock()
	r.writes = 0
	r.mu.Unlock()
	var p phase
	started, want := time.Now(), size*len(r.sets)
	if err := r.scale(ctx, size, r.sets...); err != nil {
		return p, err
	}
	if err := r.await(ctx, func(existing int, running []time.Time) bool {
		if existing != want || len(running) != want {
			return false
		}
		for _, at := range running {
			p.running = append(p.running, at.Sub(started).Seconds())
		}
		p.machineWrites = r.writes
		return true
	}); err != nil {
		return p, err
	}
	p.seconds, p.cloudCalls = time.Since(started).Seconds(), r.cloud.Count("")
	slices.Sort(p.running)
	if servers := len(r.project.Servers()); servers != want {
		return p, fmt.Errorf("%d Machines have %d servers", want, servers)
	}
	after, err := usageOf(r.provider.PID())
	p.cpuSeconds = after.cpuSeconds - before.cpuSeconds
	return p, err
}

// grow takes a new set from nothing to 100 Machines. The provider has not seen the cloud before.
func (b *bench) grow(ctx context.Context, r *rig, antiAffinityKey, label string) (phase, error) {
	if _, err := r.addSet(ctx, antiAffinityKey); err != nil {
		return phase{}, err
	}
	up, err := r.scaleTo(ctx, setSize)
	if label != "" {
		b.curves = append(b.curves, curve{label, up.running})
	}
	return up, err
}

// trip is a set's way to 100 Machines and back to none.
type trip struct{ up, down phase }

func (b *bench) roundTrip(ctx context.Context) (t trip, err error) {
	err = b.withRig(ctx, limitOf20, func(r *rig) (err error) {
		if t.up, err = b.grow(ctx, r, "", ""); err == nil {
			t.down, err = r.scaleTo(ctx, 0)
		}
		return err
	})
	return t, err
}

func (b *bench) burst(ctx context.Context) (err error) {
	var steps []float64
	for machine := range setSize {
		steps = append(steps, floor(machine+1, limit))
	}
	b.curves = append(b.curves, curve{"floor at 20 creates", steps})
	trips := make([]trip, burstRuns)
	for i := range trips {
		if trips[i], err = b.roundTrip(ctx); err != nil {
			return err
		}
	}
	slices.SortFunc(trips, func(a, b trip) int { return cmp.Compare(a.up.seconds, b.up.seconds) })
	up, down := trips[burstRuns/2].up, trips[burstRuns/2].down
	b.burstSeconds, b.curves = up.seconds, append(b.curves, curve{"20 creates at once", up.running})
	b.note("100 Machines to Running, 20 creates at once", "%.1f s, the median of %d from %.1f to %.1f s",
		up.seconds, burstRuns, trips[0].up.seconds, trips[burstRuns-1].up.seconds)
	b.atMost(fmt.Sprintf("… against the floor of %.0f s", floor(setSize, limit)), up.seconds/floor(setSize, limit), 1.5, "×")
	b.atMost("… cloud calls a Machine", float64(up.cloudCalls)/setSize, 1.5, "")
	b.note("… writes to each Machine, by anyone", "%.1f", float64(up.machineWrites)/setSize)
	b.note("… the provider's CPU time", "%.1f s, which takes %.0f s at a limit of 100m", up.cpuSeconds, up.cpuSeconds/swappedInCPU)
	b.note("… and deleted again", "%.1f s, %.1f cloud calls a Machine", down.seconds, float64(down.cloudCalls)/setSize)
	return nil
}

func (b *bench) antiAffinity(ctx context.Context) error {
	return b.withRig(ctx, limitOf20, func(r *rig) error {
		up, err := b.grow(ctx, r, "bench", "with an antiAffinityKey")
		b.atMost("100 Machines with an `antiAffinityKey`, against the floor", up.seconds/floor(setSize, limit), 1.5, "×")
		b.atMost("… groups", float64(len(r.project.ServerGroups())), 25, "")
		return err
	})
}

func (b *bench) defaultLimit(ctx context.Context) error {
	return b.withRig(ctx, cluster.ProviderOptions{}, func(r *rig) error {
		up, err := b.grow(ctx, r, "", "10 creates at once (default)")
		b.note("100 Machines at the default of 10 creates", "%.1f s, %.2f× its floor", up.seconds, up.seconds/floor(setSize, 10))
		return err
	})
}

func (b *bench) throttling(ctx context.Context) error {
	const perSecond = 5
	return b.withRig(ctx, limitOf20, func(r *rig) error {
		r.project.SetRateLimit(perSecond, 2*perSecond)
		up, err := b.grow(ctx, r, "", "cloud allows 5 calls a second")
		refused := len(slices.DeleteFunc(r.cloud.Requests(), func(request cloudsim.Request) bool { return request.Status != http.StatusTooManyRequests }))
		b.note("100 Machines while the cloud allows 5 calls a second", "%.1f s; %d of %d calls refused", up.seconds, refused, up.cloudCalls)
		return err
	})
}

func (b *bench) compareWithBaseline(ctx context.Context) error {
	options := cluster.ProviderOptions{Binary: b.baseline, Env: []string{"CLOUDSCALE_API_TOKEN=" + cloudsim.ExampleToken}}
	return b.withRig(ctx, options, func(r *rig) error {
		up, err := b.grow(ctx, r, "", "baseline")
		b.note("100 Machines with the baseline", "%.0f s, %.1f cloud calls a Machine", up.seconds, float64(up.cloudCalls)/setSize)
		speedup := up.seconds / b.burstSeconds
		b.rows = append(b.rows, row{"… the provider is faster by", fmt.Sprintf("%.1f×", speedup), "at least 14×", speedup < 14})
		return err
	})
}

func (b *bench) hangingCreates(ctx context.Context) error {
	const hanging = 50
	return b.withRig(ctx, cluster.ProviderOptions{Args: []string{fmt.Sprint("-max-concurrent-creates=", hanging)}}, func(r *rig) error {
		shrinking, err := r.addSet(ctx, "")
		if err != nil {
			return err
		}
		if _, err := r.scaleTo(ctx, 2); err != nil {
			return err
		}
		timeDeletion := func(left, others int) (float64, error) {
			started := time.Now()
			err := errors.Join(r.scale(ctx, left, shrinking), r.await(ctx, func(existing int, _ []time.Time) bool { return existing == left+others }))
			return time.Since(started).Seconds(), err
		}
		alone, err := timeDeletion(1, 0)
		if err != nil {
			return err
		}
		r.cloud.Inject(cloudsim.Fault{Route: createRoute, Hang: true})
		r.cloud.ResetRequests()
		growing, err := r.addSet(ctx, "")
		if err := errors.Join(err, r.scale(ctx, hanging, growing)); err != nil {
			return err
		}
		if err := r.await(ctx, func(existing int, _ []time.Time) bool {
			return existing > hanging && r.cloud.Count(createRoute) == hanging
		}); err != nil {
			return err
		}
		beside, err := timeDeletion(0, hanging)
		b.note("One deletion alone", "%.2f s", alone)
		b.atMost("… beside 50 hanging creates", beside, 2, " s")
		return err
	})
}
