package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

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
	if servers := len(r.project.Servers()) - r.foreignServers; servers != want {
		return p, fmt.Errorf("%d Machines have %d servers", want, servers)
	}
	after, err := usageOf(r.provider.PID())
	p.cpuSeconds = after.cpuSeconds - before.cpuSeconds
	return p, err
}

// grow takes a new set from nothing to that size. The provider has not seen the cloud before.
func (r *rig) grow(ctx context.Context, size int, antiAffinityKey string) (phase, error) {
	if _, err := r.addSet(ctx, antiAffinityKey); err != nil {
		return phase{}, err
	}
	return r.scaleTo(ctx, size)
}
