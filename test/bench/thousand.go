package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const (
	sets  = 10
	fleet = sets * setSize
	// restSpeedup shortens the provider's intervals, so that one minute covers its ten-minute catalogues.
	restSpeedup = 10
)

func (b *bench) thousand(ctx context.Context) error {
	profiler, err := b.cluster.FreeAddress()
	if err != nil {
		return err
	}
	b.realSizeNodes = true
	hundred, err := b.roundTrip(ctx)
	if err != nil {
		return err
	}
	b.note("100 Machines with Nodes of real size", "%.1f s to Running, %.1f s to delete", hundred.up.seconds, hundred.down.seconds)

	options := cluster.ProviderOptions{Args: slices.Concat(limitOf20.Args, []string{"-pprof-bind-address=" + profiler})}
	return b.withRig(ctx, options, func(r *rig) error {
		for range sets {
			if _, err := r.addSet(ctx, ""); err != nil {
				return err
			}
		}
		memory := watchMemory(ctx, r.provider.PID())
		go b.saveProfile(ctx, profiler, "profile?seconds=90", "cpu")
		up, err := r.scaleTo(ctx, setSize)
		if err != nil {
			return err
		}
		b.note("1,000 Machines to Running", "%.0f s, %.2f× the floor", up.seconds, up.seconds/floor(fleet, limit))
		b.atMost("… time a Machine, against 100", up.seconds/sets/hundred.up.seconds, 1.5, "×")
		b.atMost("… CPU a Machine, against 100", up.cpuSeconds/sets/hundred.up.cpuSeconds, 1.5, "×")
		if err := b.scrape(ctx, r); err != nil {
			return err
		}
		b.atMost("Peak memory while growing to 1,000, renderer included", memory(), 128, " MiB")
		b.saveProfile(ctx, profiler, "heap?gc=1", "heap")

		if err := errors.Join(b.rest(ctx, r), b.restart(ctx, r, options)); err != nil {
			return err
		}
		memory = watchMemory(ctx, r.provider.PID())
		go b.saveProfile(ctx, profiler, "profile?seconds=45", "cpu-delete")
		down, err := r.scaleTo(ctx, 0)
		b.note("1,000 Machines deleted", "%.0f s", down.seconds)
		b.atMost("… time a Machine, against 100", down.seconds/sets/hundred.down.seconds, 1.5, "×")
		b.atMost("… CPU a Machine, against 100", down.cpuSeconds/sets/hundred.down.cpuSeconds, 1.5, "×")
		b.atMost("Peak memory through the restart and the deletion", memory(), 128, " MiB")
		return err
	})
}

func (b *bench) saveProfile(ctx context.Context, address, path, name string) {
	if b.profiles == "" {
		return
	}
	profile, err := cluster.Get(ctx, "http://"+address+"/debug/pprof/"+path)
	if err := errors.Join(err, os.WriteFile(filepath.Join(b.profiles, name+".pprof"), []byte(profile), 0o644)); err != nil {
		fmt.Fprintln(os.Stderr, "saving a profile:", err)
	}
}

// scrape scrapes many times, so that a call for each could not hide among those of the inventory.
func (b *bench) scrape(ctx context.Context, r *rig) error {
	const scrapes = 20
	r.cloud.ResetRequests()
	lines := 0
	for range scrapes {
		metrics, err := r.provider.Metrics(ctx)
		if err != nil {
			return err
		}
		lines = strings.Count(metrics.Text, "\n")
	}
	b.atMost("A scrape with 1,000 Machines in 10 sets", float64(lines), 2999, " lines")
	b.atMost("… cloud calls a scrape, rounded down", float64(r.cloud.Count("")/scrapes), 0, "")
	return nil
}

// resync starts a new provider and waits until it has looked at every Machine.
func (r *rig) resync(ctx context.Context, options cluster.ProviderOptions) error {
	if err := r.start(ctx, options); err != nil {
		return err
	}
	return r.awaitMetric(ctx, "controller_runtime_reconcile_total", fleet)
}

func (b *bench) rest(ctx context.Context, r *rig) error {
	// A server's last changes may be a list away from its Machine.
	if err := sleep(ctx, 5*time.Second); err != nil {
		return err
	}
	proxy, err := r.cluster.StartAPIProxy(nil)
	if err != nil {
		return err
	}
	defer proxy.Close()
	if err := r.resync(ctx, cluster.ProviderOptions{Config: proxy.Config(), Args: []string{
		fmt.Sprint("-inventory-interval=", 30*time.Second/restSpeedup), fmt.Sprint("-retry-interval=", time.Minute/restSpeedup),
	}}); err != nil {
		return err
	}
	r.cloud.ResetRequests()
	const window = 70 * time.Second
	err = sleep(ctx, window)
	b.atMost("1,000 Machines at rest, cloud calls a minute", float64(r.cloud.Count(""))/window.Minutes()/restSpeedup, 4, "")
	b.atMost("… writes to the API server, a full resync included", float64(len(proxy.Writes())), 0, "")
	r.provider.Kill()
	return err
}

func (b *bench) restart(ctx context.Context, r *rig, options cluster.ProviderOptions) error {
	r.cloud.ResetRequests()
	if err := r.resync(ctx, options); err != nil {
		return err
	}
	used, err := usageOf(r.provider.PID())
	b.atMost("Restart and full resync of 1,000, cloud calls", float64(r.cloud.Count("")), 30, "")
	b.note("… the provider's CPU time", "%.1f s", used.cpuSeconds)
	return err
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
