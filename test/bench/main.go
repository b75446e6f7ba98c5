// Command bench measures the real provider on a real API server and the simulator, beside a plain
// baseline provider and the physical floor, all in one run. It exits 1 if a target is missed.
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
	"strings"
	"syscall"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// bench is one run of the benchmark.
type bench struct {
	cluster  *cluster.Cluster
	baseline string
	profiles string
	rigs     int

	// realSizeNodes gives Nodes the bulk that they have on OpenShift, where they register small and grow.
	realSizeNodes bool

	// burstSeconds is the first burst, which the baseline is compared with.
	burstSeconds float64
	rows         []row
	curves       []curve
}

// row is a line of the result.
type row struct {
	work, result, target string
	missed               bool
}

func (b *bench) note(work, format string, args ...any) {
	b.rows = append(b.rows, row{work: work, result: fmt.Sprintf(format, args...)})
}

// atMost adds a row whose value, formatted with the unit, has an upper bound.
func (b *bench) atMost(work string, value, limit float64, unit string) {
	b.rows = append(b.rows, row{work, number(value) + unit, "at most " + number(limit) + unit, value > limit})
}

func number(value float64) string {
	if value >= 20 {
		return fmt.Sprintf("%.0f", value)
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", value), "0"), ".")
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	b := &bench{}
	flag.StringVar(&b.baseline, "baseline", "", "Absolute path of the built baseline provider.")
	flag.StringVar(&b.profiles, "profiles", "", "Folder for heap and CPU profiles of the 1,000-Machine run.")
	chart := flag.String("chart", "bin/bench/performance.svg", "Where the chart goes.")
	only := flag.String("only", "", "Run only the parts whose name matches. The first always runs.")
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

	for i, part := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"burst", b.burst}, {"anti-affinity", b.antiAffinity}, {"default limit", b.defaultLimit}, {"throttling", b.throttling},
		{"hanging creates", b.hangingCreates}, {"baseline", b.compareWithBaseline}, {"thousand", b.thousand},
	} {
		if i > 0 && !wanted.MatchString(part.name) {
			continue
		}
		started, known := time.Now(), len(b.rows)
		fmt.Fprintf(os.Stderr, "Running: %s\n", part.name)
		if err := part.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		for _, r := range b.rows[known:] {
			fmt.Fprintf(os.Stderr, "  %s: %s\n", r.work, r.result)
		}
		fmt.Fprintf(os.Stderr, "  (took %s)\n", time.Since(started).Round(time.Second))
	}
	return errors.Join(b.print(), os.WriteFile(*chart, []byte(drawChart(b.curves)), 0o644))
}

func (b *bench) print() (err error) {
	fmt.Print("\n| Work | Result | Target |\n| --- | --- | --- |\n")
	for _, r := range b.rows {
		if r.missed {
			r.result += " **missed**"
			err = errors.New("a target was missed")
		}
		fmt.Printf("| %s | %s | %s |\n", r.work, r.result, r.target)
	}
	return err
}
