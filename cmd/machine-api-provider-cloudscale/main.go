// Command machine-api-provider-cloudscale is the OpenShift Machine API provider for cloudscale.ch.
package main

import (
	"cmp"
	"context"
	"crypto/fips140"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/clusternet"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/logging"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/provider"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
)

const (
	name = "machine-api-provider-cloudscale"

	targetManager    = "manager"
	targetCompanions = "machine-api-controllers-manager"

	// heapShare of the container's memory leaves room for the program's code and the user data renderer.
	heapShare = 0.55
	// gcPercent buys memory with a little CPU, as the heap would otherwise double between collections.
	gcPercent = 50
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

func run() error {
	var options provider.Options
	options.Bind(flag.CommandLine)
	logOptions := zap.Options{Development: true, StacktraceLevel: zapcore.PanicLevel}
	logOptions.BindFlags(flag.CommandLine)
	target := flag.String("target", targetManager, "What to run: "+targetManager+" or "+targetCompanions+".")
	clusterProxy := flag.Bool("cluster-proxy", false, "Reach the cloud through OpenShift's cluster-wide proxy, and exit, to be restarted, when that or SSL_CERT_DIR changes.")
	showVersion := flag.Bool("version", false, "Print the version and exit.")
	flag.Parse()

	switch {
	case *showVersion:
		_, err := fmt.Println(name, version.String())
		return err
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; a switch is written -leader-elect=true", flag.Arg(0))
	case *target == targetCompanions && options.Namespace == "":
		return fmt.Errorf("-target=%s needs -namespace", targetCompanions)
	case *target != targetManager && *target != targetCompanions:
		return fmt.Errorf("unknown -target %q; use %s or %s", *target, targetManager, targetCompanions)
	}
	if err := options.Validate(); err != nil {
		return err
	}

	log := logging.Install(zap.New(zap.UseFlagOptions(&logOptions)))
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if options.ProfileAddress == "" {
		runtime.MemProfileRate = 0 // Each stack that is sampled is kept for good.
	}
	memoryLimit, err := memlimit.Set(memlimit.WithRatio(heapShare))
	if err != nil {
		log.V(2).Info("The container's memory limit is unknown", "error", err)
	}
	restConfig, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	options.LeaseNamespace = ownNamespace(options.Namespace)
	// The plugin's gather tells this program's log by the key goMemoryLimit.
	log.Info("Starting", "version", version.String(), "target", *target, "namespace", options.Namespace,
		"dryRun", options.DryRun, "goMemoryLimit", memoryLimit, "fips", fips140.Enabled())
	ctx, stop := context.WithCancel(signals.SetupSignalHandler())
	defer stop()
	if *clusterProxy {
		settings, err := clusternet.Adopt(ctx, restConfig)
		if err != nil {
			return err
		}
		go func() {
			if settings.WaitForChange(ctx, options.RetryInterval) {
				log.Info("Exiting to be restarted, as the cluster's proxy or trust bundle has changed")
				stop()
			}
		}()
	}
	if *target == targetCompanions {
		return provider.RunCompanions(ctx, restConfig, options)
	}
	return provider.Run(ctx, restConfig, options)
}

// ownNamespace is the pod's namespace or, outside a pod, that of the kubeconfig, else the watched one.
func ownNamespace(watched string) string {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = flag.Lookup(config.KubeconfigFlagName).Value.String()
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).Namespace()
	if err != nil || namespace == "default" {
		return cmp.Or(watched, namespace)
	}
	return namespace
}
