package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const (
	sets           = 10
	fleet          = sets * setSize
	foreignServers = 3000
	// restSpeedup shortens the provider's intervals, so that one minute covers its ten-minute catalogues.
	restSpeedup = 10
)

func (b *bench) thousand(ctx context.Context, t *table) error {
	profiler, err := b.cluster.FreeAddress()
	if err != nil {
		return err
	}
	large := setup{realSizeNodes: true}
	hundred, err := b.medianTrip(ctx, large, func(t trip) float64 { return t.up.cpuSeconds })
	if err != nil {
		return err
	}
	if b.profiles != "" {
		large.provider.Args = []string{"-pprof-bind-address=" + profiler}
	}
	return b.withRig(ctx, large, func(r *rig) error {
		for range sets {
			if _, err := r.addSet(ctx, ""); err != nil {
				return err
			}
		}
		memory := watchMemory(ctx, r.provider.PID())
		go b.saveProfile(ctx, profiler, "profile?seconds=200", "cpu")
		up, err := r.scaleTo(ctx, setSize)
		if err != nil {
			return err
		}
		t.note("1,000 Machines to Running", "%.0f s, %.2f× the floor", up.seconds, up.seconds/floor(fleet))
		t.note("… CPU a Machine", "%.0f ms", up.cpuSeconds/fleet*1000)
		t.atMost("… CPU a Machine, against 100", up.cpuSeconds/sets/hundred.up.cpuSeconds, 1.3, "×")
		t.note("… writes to each Machine, by anyone", "%.1f", float64(up.machineWrites)/fleet)
		if err := r.scrape(ctx, t); err != nil {
			return err
		}
		t.atMost("Peak memory while growing to 1,000, renderer included", memory(), 110, " MiB")
		b.saveProfile(ctx, profiler, "heap?gc=1", "heap")

		neighbours := r.addNeighbours()
		if err := errors.Join(r.rest(ctx, t, neighbours), r.restart(ctx, t, large.provider)); err != nil {
			return err
		}
		memory = watchMemory(ctx, r.provider.PID())
		go b.saveProfile(ctx, profiler, "profile?seconds=45", "cpu-delete")
		down, err := r.scaleTo(ctx, 0)
		t.note("1,000 Machines deleted beside 3,000 foreign servers", "%.0f s", down.seconds)
		t.atMost("… CPU a Machine, against 100 without neighbours",
			down.cpuSeconds/sets/hundred.down.cpuSeconds, 1.5, "×")
		t.atMost("Peak memory with the foreign servers, from the restart on", memory(), 128, " MiB")
		return err
	})
}

// addNeighbours fills the project with the servers of a sister cluster, and returns their UUIDs.
func (r *rig) addNeighbours() (uuids []string) {
	const sister = "c-sister"
	r.kubelets.RunOn(func(server cloudsim.Server) bool { return server.Tags[machines.ClusterTag] != sister })
	for i := range foreignServers {
		name := fmt.Sprint("sister-", i)
		uuids = append(uuids, r.project.AddServer(cloudsim.ServerSeed{
			Name: name, Tags: machines.Identity{Name: name, Cluster: sister}.Tags(),
			Interfaces: []cloudsim.Interface{{Type: "public"}},
		}).UUID)
	}
	r.foreignServers = len(uuids)
	return uuids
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
func (r *rig) scrape(ctx context.Context, t *table) error {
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
	t.atMost("A scrape with 1,000 Machines in 10 sets", float64(lines), 2999, " lines")
	t.atMost("… cloud calls a scrape, rounded down", float64(r.cloud.Count("")/scrapes), 0, "")
	return nil
}

// resync starts a new provider and waits until it has looked at every Machine.
func (r *rig) resync(ctx context.Context, options cluster.ProviderOptions) error {
	if err := r.start(ctx, options); err != nil {
		return err
	}
	return r.awaitMetric(ctx, "controller_runtime_reconcile_total", fleet)
}

func (r *rig) rest(ctx context.Context, t *table, neighbours []string) error {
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
	for _, uuid := range neighbours[:window/time.Second] {
		r.project.SetStatus(uuid, cloudsim.StatusChanging)
		err = sleep(ctx, time.Second)
	}
	perMinute := float64(r.cloud.Count("")) / window.Minutes() / restSpeedup
	t.atMost("1,000 Machines at rest beside 3,000 busy foreign servers, cloud calls a minute", perMinute, 4, "")
	t.atMost("… writes to the API server, a full resync included", float64(len(proxy.Writes())), 0, "")
	r.provider.Kill()
	return err
}

func (r *rig) restart(ctx context.Context, t *table, options cluster.ProviderOptions) error {
	r.cloud.ResetRequests()
	if err := r.resync(ctx, options); err != nil {
		return err
	}
	used, err := usageOf(r.provider.PID())
	t.atMost("Restart and full resync of 1,000, cloud calls", float64(r.cloud.Count("")), 30, "")
	t.note("… the provider's CPU time", "%.1f s", used.cpuSeconds)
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
