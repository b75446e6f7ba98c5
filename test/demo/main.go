// Command demo shows the provider at work on a local cluster and a simulated cloud. `make demo` runs it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	d := &demo{started: time.Now()}
	err := d.runSteps(ctx)
	if err == nil && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		if err = d.invite(); err == nil {
			<-ctx.Done()
		}
	}
	if ctx.Err() != nil {
		fmt.Println("\nStopping.")
	} else if err != nil {
		d.explainFailure(err)
	}
	if stopErr := d.stop(); stopErr != nil {
		fmt.Fprintln(os.Stderr, "Cleaning up failed:", stopErr)
		err = stopErr
	}
	if err != nil {
		os.Exit(1)
	}
}

func (d *demo) runSteps(ctx context.Context) error {
	for i, step := range steps {
		fmt.Printf("\n[%d/%d] %s\n", i+1, len(steps), step.title)
		if err := step.run(d, ctx); err != nil {
			return fmt.Errorf("step %d did not hold: %w", i+1, err)
		}
	}
	fmt.Printf("\nAll %d steps held, in %.0f s.\n", len(steps), time.Since(d.started).Seconds())
	return nil
}

func (d *demo) invite() error {
	kubectl, err := cluster.Tool("kubectl")
	if err != nil {
		return err
	}
	plugin, err := d.cluster.Binary(pluginName)
	if err != nil {
		return err
	}
	fmt.Printf(`
The cluster stays up until you press Ctrl-C. In another terminal:

  export KUBECONFIG=%s CLOUDSCALE_API_URL=%s PATH=%s:%s:$PATH
  kubectl scale machineset worker --replicas 6
  kubectl get pods -n shop -o wide
  kubectl cloudscale status
  kubectl delete poddisruptionbudget database -n shop   # lets the stuck deletion finish
  curl -s http://%s/metrics | grep ^mapi_cloudscale
  curl -s -H 'Authorization: Bearer %s' $CLOUDSCALE_API_URL/v1/servers
  curl -s %s/api/v1/alerts
`, d.kubeconfig, d.cloud.URL(), filepath.Dir(plugin), filepath.Dir(kubectl), d.provider.MetricsAddress, cloudsim.ExampleToken, d.prometheus.URL)
	return nil
}

func (d *demo) explainFailure(err error) {
	if d.provider != nil {
		fmt.Fprintf(os.Stderr, "\nThe provider's log ends:\n%s\n", cluster.Tail(d.provider.Logs(), 25))
	}
	fmt.Fprintf(os.Stderr, "\nFAILED: %v\n", err)
}
