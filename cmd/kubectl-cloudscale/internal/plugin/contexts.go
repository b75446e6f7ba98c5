package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

// clustersAtOnce keeps a large fleet from opening all its connections and login helpers together.
const clustersAtOnce = 16

// oneClusterFlags name one cluster, or a credential that must not be sent to the others.
var oneClusterFlags = []string{
	"context", "cluster", "user", "server", "token", "username", "password", "client-certificate", "client-key",
	"certificate-authority", "tls-server-name", "insecure-skip-tls-verify", "prometheus", "prometheus-token-file",
}

// health is the verdict on one cluster.
type health string

const (
	troubled    health = "trouble"
	unreachable health = "unreachable"
	incomplete  health = "incomplete"
	warned      health = "warning"
	healthy     health = "ok"
)

var worstFirst = []health{troubled, unreachable, incomplete, warned, healthy}

// contextFlags choose the clusters of a command that can look at several.
type contextFlags struct {
	names   []string
	all     bool
	timeout time.Duration
}

func (a *app) addContextFlags(command *cobra.Command) *contextFlags {
	chosen, flags := &contextFlags{}, command.Flags()
	flags.StringSliceVar(&chosen.names, "contexts", nil, "Look at these kubeconfig contexts at once")
	flags.BoolVar(&chosen.all, "all-contexts", false, "Look at every cluster of the kubeconfig at once")
	flags.DurationVar(&chosen.timeout, "context-timeout", 2*time.Minute, "How long each of several contexts may take")
	command.MarkFlagsMutuallyExclusive("contexts", "all-contexts")
	completeFlag(command, "contexts", a.completeContexts)
	return chosen
}

// given counts an empty list too: a script whose variable is empty must not get the current context in its place.
func (f *contextFlags) given(command *cobra.Command) bool {
	return f.all || command.Flags().Changed("contexts")
}

func (f *contextFlags) resolve(command *cobra.Command, config clientcmdapi.Config) ([]string, error) {
	for _, flag := range oneClusterFlags {
		if command.Flags().Changed(flag) {
			return nil, fmt.Errorf("--%s is for one cluster, and cannot be used with several contexts", flag)
		}
	}
	if f.timeout <= 0 {
		return nil, errors.New("--context-timeout must be above zero")
	}
	names := slices.Compact(slices.Sorted(slices.Values(f.names)))
	if f.all {
		names = distinctContexts(config)
	}
	for _, name := range names {
		if config.Contexts[name] == nil {
			return nil, fmt.Errorf("the kubeconfig has no context %q", name)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("there is no context to look at")
	}
	return names, nil
}

// distinctContexts has one context for each cluster and user, since oc adds a context for every project.
func distinctContexts(config clientcmdapi.Config) (names []string) {
	seen := map[[2]string]bool{}
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		if login := [2]string{config.Contexts[name].Cluster, config.Contexts[name].AuthInfo}; !seen[login] {
			seen[login], names = true, append(names, name)
		}
	}
	return names
}

// contextResult is what a command found in one context.
type contextResult[T any] struct {
	Context string `json:"context"`
	Health  health `json:"health"`
	Summary string `json:"summary"`
	// Result is the command's usual output. An unreachable cluster has none.
	Result *T `json:"result,omitempty"`
}

// survey is a command's work on each of several clusters.
type survey[T any] struct {
	read  func(context.Context, *live.Session) (*T, error)
	judge func(*T) (verdict health, summary string)
	// details says what is wrong in a cluster that is not healthy.
	details func(*T) []string
	// exitCode has trouble and gaps decide the exit code. An unreachable cluster always does.
	exitCode bool
}

func (s survey[T]) run(a *app, command *cobra.Command, flags *contextFlags) error {
	config, err := a.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	names, err := flags.resolve(command, config)
	if err != nil {
		return err
	}
	results := make([]contextResult[T], len(names))
	var clusters errgroup.Group
	clusters.SetLimit(clustersAtOnce)
	for i, name := range names {
		clusters.Go(func() error {
			a.progress.Step("Looking at %s", name)
			results[i] = s.visit(command.Context(), a, config, name, flags.timeout)
			return command.Context().Err()
		})
	}
	if err := clusters.Wait(); err != nil {
		return err
	}
	slices.SortStableFunc(results, func(a, b contextResult[T]) int {
		return cmp.Compare(slices.Index(worstFirst, a.Health), slices.Index(worstFirst, b.Health))
	})
	document := struct {
		Contexts []contextResult[T] `json:"contexts"`
	}{results}
	return cmp.Or(a.print(document, func(out io.Writer) { s.print(out, results) }), s.outcome(results))
}

func (s survey[T]) visit(
	ctx context.Context, a *app, config clientcmdapi.Config, name string, timeout time.Duration,
) contextResult[T] {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	session, err := a.connectTo(config, name, timeout)
	var result *T
	if err == nil {
		result, err = s.read(ctx, session)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no full answer within %s", timeout)
	}
	if err != nil {
		return contextResult[T]{Context: name, Health: unreachable, Summary: err.Error()}
	}
	verdict, summary := s.judge(result)
	return contextResult[T]{Context: name, Health: verdict, Summary: summary, Result: result}
}

func (a *app) connectTo(config clientcmdapi.Config, name string, timeout time.Duration) (*live.Session, error) {
	overrides := &clientcmd.ConfigOverrides{Timeout: *a.kube.Timeout, AuthInfo: clientcmdapi.AuthInfo{
		Impersonate: *a.kube.Impersonate, ImpersonateUID: *a.kube.ImpersonateUID,
		ImpersonateGroups: *a.kube.ImpersonateGroup,
	}}
	access := a.kube.ToRawKubeConfigLoader().ConfigAccess()
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(config, name, overrides, access).ClientConfig()
	if err != nil {
		return nil, err
	}
	// API discovery takes no context, so only this ends it.
	restConfig.Timeout = min(cmp.Or(restConfig.Timeout, timeout), timeout)
	return live.Connect(restConfig, a.namespace(), console.NewProgress(io.Discard))
}

func (s survey[T]) print(out io.Writer, results []contextResult[T]) {
	rows := [][]string{{"CONTEXT", "HEALTH", "SUMMARY"}}
	for _, r := range results {
		rows = append(rows, []string{r.Context, string(r.Health), r.Summary})
	}
	console.Table(out, "", rows)
	for _, r := range results {
		if r.Result == nil || r.Health == healthy {
			continue
		}
		fmt.Fprintln(out)
		console.Println(out, "%s", r.Context)
		for _, line := range s.details(r.Result) {
			console.Println(out, "  %s", line)
		}
	}
}

func (s survey[T]) outcome(results []contextResult[T]) error {
	unread := 0
	for _, r := range results {
		if r.Health == troubled && s.exitCode {
			return errFindings
		} else if r.Health == unreachable || r.Health == incomplete && s.exitCode {
			unread++
		}
	}
	if unread > 0 {
		return fmt.Errorf("%d of %s could not be read in full", unread, console.Count(len(results), "context"))
	}
	return nil
}
