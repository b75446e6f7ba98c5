// Command dashboards takes three simulated clusters through good and bad times, and draws the Perses dashboards from
// what a real Prometheus saw of them. `make dashboards` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

func main() {
	viewer := flag.String("viewer", "", "a copy of test/dashboards/viewer with its packages installed")
	out := flag.String("out", "bin/dashboards", "the directory for the pictures")
	flag.Parse()
	if err := run(*viewer, *out); err != nil {
		log.Fatal(err)
	}
}

func run(viewer, out string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()

	c, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	f := &fleet{cluster: c}
	defer func() {
		err = errors.Join(err, c.Stop())
		for _, s := range f.sites {
			s.cloud.Close()
		}
	}()
	if err := f.start(ctx); err != nil {
		return err
	}
	moments, err := f.tellStory(ctx)
	if err != nil {
		return err
	}
	return draw(ctx, viewer, out, f.pictures(moments))
}
