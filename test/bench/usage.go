package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

const mebibyte = 1 << 20

// usage is what a process and its children have used so far. It is read from Linux's /proc.
type usage struct {
	cpuSeconds float64
	// peakMiB is the process's own peak resident size, program text included.
	peakMiB float64
	// childMiB is what the children hold now beyond the text that they share with it.
	childMiB float64
}

func usageOf(pid int) (usage, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return usage{}, fmt.Errorf("the benchmark needs Linux's /proc: %w", err)
	}
	var used usage
	for _, process := range all {
		stat, err := process.Stat()
		if err != nil || stat.PID != pid && stat.PPID != pid {
			continue
		}
		status, err := process.NewStatus()
		if err != nil {
			continue // It has just ended, and is in its parent's figures.
		}
		const ticksPerSecond = 100
		used.cpuSeconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		if stat.PID == pid {
			used.peakMiB = float64(status.VmHWM) / mebibyte
		} else {
			used.childMiB += float64(status.RssAnon) / mebibyte
		}
	}
	if used.peakMiB == 0 {
		return usage{}, fmt.Errorf("process %d is gone", pid)
	}
	return used, nil
}

// watchMemory samples a process until the returned function is called. That gives the sum of its peak
// and its children's, as if both had come at once.
func watchMemory(ctx context.Context, pid int) (peakMiB func() float64) {
	ctx, stop := context.WithCancel(ctx)
	var (
		most    usage
		sampler sync.WaitGroup
	)
	sample := func(context.Context) {
		if now, err := usageOf(pid); err == nil {
			most.peakMiB, most.childMiB = now.peakMiB, max(most.childMiB, now.childMiB)
		}
	}
	sampler.Go(func() { wait.UntilWithContext(ctx, sample, time.Second) })
	return func() float64 {
		stop()
		sampler.Wait()
		sample(ctx)
		return most.peakMiB + most.childMiB
	}
}
