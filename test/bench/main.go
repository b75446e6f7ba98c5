package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// bench is one run of the benchmark.
type bench struct {
	cluster  *cluster.Cluster
	baseline baseline
	profiles string
	rigs     atomic.Int32
}

type part struct {
	name string
	run  func(context.Context, *table) error
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	b := &bench{}
	flag.StringVar(&b.baseline.binary, "baseline", "", "Absolute path of the built baseline provider.")
	flag.StringVar(&b.profiles, "profiles", "", "Folder for heap and CPU profiles of the 1,000-Machine run.")
	chart := flag.String("chart", "bin/bench/performance.svg", "Where the chart goes.")
	only := flag.String("only", "", "Run only the parts whose name matches.")
	flag.Parse()
	// The stand-in cluster shares its cores with what is measured, so it trades memory for CPU.
	debug.SetGCPercent(800)
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.cluster, err = cluster.Start(ctx, cluster.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.cluster.Stop()) }()

	// The serial part waits for ten minutes, so it runs beside the others. That can only count against it.
	var serial, others table
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return runParts(ctx, wanted, &serial, part{"serial", b.serial}) })
	parts.Go(func() error {
		return runParts(ctx, wanted, &others, part{"baseline", b.measureBaseline}, part{"burst", b.burst},
			part{"anti-affinity", b.antiAffinity}, part{"throttling", b.throttling}, part{"drains", b.drains},
			part{"thousand", b.thousand})
	})
	if err := parts.Wait(); err != nil {
		return err
	}
	all := table{rows: slices.Concat(serial.rows, others.rows)}
	return errors.Join(all.print(), os.WriteFile(*chart, []byte(drawChart(others.curves)), 0o644))
}

func runParts(ctx context.Context, wanted *regexp.Regexp, all *table, parts ...part) error {
	for _, part := range parts {
		if !wanted.MatchString(part.name) {
			continue
		}
		fmt.Fprintf(os.Stderr, "Running: %s\n", part.name)
		started, found := time.Now(), &table{}
		err := part.run(ctx, found)
		fmt.Fprintf(os.Stderr, "Done after %s: %s\n", time.Since(started).Round(time.Second), part.name)
		for _, r := range found.rows {
			fmt.Fprintf(os.Stderr, "  %s: %s\n", r.work, r.result)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		all.rows, all.curves = append(all.rows, found.rows...), append(all.curves, found.curves...)
	}
	return nil
}
