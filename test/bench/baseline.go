package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// baselineDrains stands in for 100, as the baseline drains one Node after the other.
const baselineDrains = 25

// baseline is the plain provider and what it took. The figures are zero if its part was left out.
type baseline struct {
	binary                     string
	burst                      phase
	besideStuck, hundredDrains float64
}

// measureBaseline runs its three works side by side, since each spends nearly all its time waiting.
func (b *bench) measureBaseline(ctx context.Context, _ *table) error {
	plain := setup{provider: cluster.ProviderOptions{
		Binary: b.baseline.binary, Env: []string{"CLOUDSCALE_API_TOKEN=" + cloudsim.ExampleToken},
	}}
	works, ctx := errgroup.WithContext(ctx)
	works.Go(func() error {
		return b.withRig(ctx, plain, func(r *rig) (err error) {
			b.baseline.burst, err = r.grow(ctx, setSize, "")
			return err
		})
	})
	works.Go(func() (err error) {
		b.baseline.besideStuck, err = b.timeDrains(ctx, plain, drainedBesideStuck, stuckDrains)
		return err
	})
	works.Go(func() error {
		seconds, err := b.timeDrains(ctx, plain, baselineDrains, 0)
		b.baseline.hundredDrains = seconds * setSize / baselineDrains
		return err
	})
	return works.Wait()
}
