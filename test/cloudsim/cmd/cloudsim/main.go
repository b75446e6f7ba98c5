// Command cloudsim serves a simulated cloudscale.ch API on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/netip"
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
	flags.DurationVar(
		&options.MonitorDelay,
		"monitor-delay",
		0,
		"time until a pool member shows a health check's result",
	)
	flags.DurationVar(&options.ImportTime, "import-time", 0, "duration of an image import")
	flags.IntVar(&options.CreateWorkers, "create-workers", 0, "server creates worked on at once; 0 for no limit")
	flags.IntVar(&options.LogPageSize, "log-page-size", 100, "records on a page of the project log")
	addGuessFlags(flags, &options.Guesses)
	var serving, failingImports []string
	flags.Func("serving", "IP `address` that passes health checks; may be repeated", func(address string) error {
		serving = append(serving, address)
		_, err := netip.ParseAddr(address)
		return err
	})
	flags.Func("fail-import", "`URL` whose import fails; may be repeated", func(url string) error {
		failingImports = append(failingImports, url)
		return nil
	})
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
	for _, address := range serving {
		project.SetServing(address, true)
	}
	for _, url := range failingImports {
		project.SetImportError(url, "The image could not be downloaded.")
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
	for _, race := range project.GroupRaces() {
		logger.Printf(
			"race in server group %s: %s and %s, %s apart",
			race.GroupUUID,
			race.Earlier,
			race.Later,
			race.Gap,
		)
	}
	return nil
}

var raceOutcomes = map[string]cloudsim.RaceOutcome{
	"succeed": cloudsim.RaceSucceeds, "refuse": cloudsim.RaceRefused, "error": cloudsim.RaceEndsInError,
}

func addGuessFlags(flags *flag.FlagSet, guesses *cloudsim.Guesses) {
	flags.BoolVar(&guesses.DropAbandonedCreates, "drop-abandoned-creates", false,
		"forget a waiting create whose sender has left")
	flags.BoolVar(&guesses.RefuseLongServerNames, "refuse-long-names", false,
		"refuse to create a server whose name is over 63 characters")
	flags.Func("group-race", "`outcome` of a create that races in its server group: succeed (default), refuse or error",
		func(name string) error {
			outcome, known := raceOutcomes[name]
			if !known {
				return errors.New("use succeed, refuse or error")
			}
			guesses.GroupRace = outcome
			return nil
		})
}
