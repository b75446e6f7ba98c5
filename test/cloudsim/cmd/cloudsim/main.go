// Command cloudsim serves a simulated cloudscale.ch API on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "cloudsim:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var options cloudsim.Options
	flags := flag.NewFlagSet("cloudsim", flag.ContinueOnError)
	flags.SetOutput(stderr)
	listen := flags.String("listen", "127.0.0.1:0", "loopback `address` to serve on; port 0 picks a free one")
	token := flags.String("token", cloudsim.ExampleToken, "read-write token")
	readOnlyToken := flags.String("read-only-token", "", "a further token that may only read")
	empty := flags.Bool("empty", false, "start without the example's image and network")
	quota := flags.Int("quota", cloudsim.NoQuota, "most servers allowed; negative for no limit")
	rateLimit := flags.Int("rate-limit", 0, "requests allowed per second; 0 for no limit")
	flags.DurationVar(&options.Latency, "latency", 0, "delay of every request")
	flags.DurationVar(&options.CreateLatency, "create-latency", 0, "time from accepting a server to answering")
	flags.DurationVar(&options.BootTime, "boot-time", 0, "time from that answer until the server runs")
	flags.DurationVar(&options.VolumeTime, "volume-time", 0, "time from that answer until volume IDs show")
	flags.DurationVar(&options.VolumeLag, "volume-lag", 0, "further time until those volumes answer")
	flags.DurationVar(&options.ActionTime, "action-time", 0, "duration of a start, stop, reboot or flavor change")
	flags.DurationVar(&options.DeleteTime, "delete-time", 0, "time a deleted server lingers")
	flags.DurationVar(&options.ListLag, "list-lag", 0, "time until a new server is listed")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case *token == "" || *token == *readOnlyToken:
		return errors.New("-token must be set, and differ from -read-only-token")
	}

	cloud, err := cloudsim.Listen(*listen, options)
	if err != nil {
		return err
	}
	defer cloud.Close()
	project := cloud.AddProject("example")
	if !*empty {
		project.SeedExample(0)
	}
	project.SetQuota(*quota, cloudsim.QuotaDetail)
	project.SetRateLimit(float64(*rateLimit), *rateLimit)
	project.AddToken(*token)
	if *readOnlyToken != "" {
		project.AddReadOnlyToken(*readOnlyToken)
	}
	logger := log.New(stderr, "", log.Ltime)
	cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if phase == cloudsim.After {
			logger.Printf("%d %s %q", r.Status, r.Method, r.Path)
			cloud.ResetRequests() // nobody reads them here, and they would pile up
		}
	})

	if _, err := fmt.Fprintf(stdout, "CLOUDSCALE_API_URL=%s/v1\nCLOUDSCALE_API_TOKEN=%s\n", cloud.URL(), *token); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
