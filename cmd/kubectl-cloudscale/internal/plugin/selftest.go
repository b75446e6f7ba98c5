package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/selftest"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

type selfTesting struct {
	*app
	options           selftest.Options
	tokenSecret, file string
	tokenGiven, yes   bool
}

func (a *app) selftestCommand() *cobra.Command {
	c := &selfTesting{app: a, options: selftest.Options{Clock: clock.RealClock{}, Progress: a.progress}}
	command := &cobra.Command{
		Use:   "selftest",
		Short: "Check on your project what the provider assumes about the cloud",
		Long: `Create a few of the smallest servers, measure how the API behaves, and remove them again. It shows
its plan and asks first. The servers are billed for the minutes that they exist.

It prints each assumption as held, not held or not checked, and the provider's flags to set. It also
writes a file without secrets, to attach to a bug report.

Ctrl-C stops it and still removes everything. A later run removes what a killed one left.

It exits 1 if an assumption that the provider needs did not hold or there is a flag to set, and 2 if
something could not be checked or removed.`,
		Example: `  oc cloudscale selftest
  oc cloudscale selftest --token-secret cloudscale-rw-token --zone lpg1 --yes -o json
  oc cloudscale selftest --cleanup`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c.tokenGiven = command.Flags().Changed("token-secret")
			return c.run(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&c.tokenSecret, "token-secret", "",
		"The Secret with the API token, or '' for "+projects.TokenVariable+" (default: the token of the Machines)")
	flags.StringVar(&c.options.Size.Flavor, "flavor", "", "The servers' flavor (default: the smallest)")
	flags.StringVar(&c.options.Size.Image, "image", "", "The servers' stock image (default: the newest Debian)")
	flags.StringVar(&c.options.Size.Zone, "zone", "", "The servers' zone (default: the first that offers both)")
	flags.StringVar(&c.file, "file", "", "The file for a bug report (default: cloudscale-selftest-RUN.json)")
	flags.BoolVar(&c.options.CleanupOnly, "cleanup", false, "Only remove what earlier runs left")
	flags.BoolVarP(&c.yes, "yes", "y", false, "Do not ask")
	command.MarkFlagsMutuallyExclusive("cleanup", "file")
	a.addOutputFlag(command)
	return command
}

func (c *selfTesting) run(ctx context.Context) error {
	test, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	if !c.options.CleanupOnly {
		c.file = cmp.Or(c.file, "cloudscale-selftest-"+test.Plan.Run+".json")
		if err := checkWritable(c.file); err != nil {
			return err
		}
	}
	if !c.yes && (!c.options.CleanupOnly || len(test.Plan.Leftovers) > 0) {
		if err := c.confirm(ctx, "Go ahead?"); err != nil {
			return err
		}
	}

	// Cleanup must outlast a closed terminal, and a pipe whose reader the same Ctrl-C has ended.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	result, err := test.Run(ctx)
	if err != nil {
		return err
	}

	err = errors.Join(c.print(result, func(out io.Writer) { printSelfTest(out, result) }), c.save(result))
	switch {
	case err != nil || !result.Clean():
		return errors.Join(err, notRemoved(result))
	case result.NeedsAction():
		return errFindings
	case result.Stopped != "":
		return fmt.Errorf("the self-test stopped early: %s", result.Stopped)
	case result.Incomplete():
		return errors.New("not every assumption could be checked")
	}
	return nil
}

// checkWritable finds a wrong path before any server is paid for, and leaves the file as it was.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		return errors.Join(file.Close(), os.Remove(path))
	}
	if errors.Is(err, os.ErrExist) {
		if file, err = os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			return file.Close()
		}
	}
	return fmt.Errorf("%w; give another --file", err)
}

// prepare shows the plan, and changes nothing.
func (c *selfTesting) prepare(ctx context.Context) (*selftest.SelfTest, error) {
	session, err := c.connect()
	if err != nil {
		return nil, err
	}
	if err := session.Switches.Frozen(ctx); err != nil {
		return nil, err
	}
	source, err := c.source(ctx, session)
	if err != nil {
		return nil, err
	}
	api, err := url.Parse(strings.TrimSpace(cmp.Or(os.Getenv("CLOUDSCALE_API_URL"), cloud.DefaultURL)))
	if err != nil {
		return nil, err
	}
	// The session's own client has the provider's timeouts, and so could not measure anything slower.
	project, err := projects.NewRegistry(session.Secrets, os.Getenv(projects.TokenVariable), cloud.Options{
		URL: api.String(), UserAgent: session.Config.UserAgent,
		CreateTimeout: selftest.CreateTimeout, CallTimeout: selftest.CallTimeout,
		AllowWrite: func(ctx context.Context, write cloud.Write) error {
			err := session.Switches.Frozen(ctx)
			// A login to the cluster that has expired meanwhile must not leave servers behind.
			if !fault.Is(err, fault.Frozen) && !strings.HasPrefix(write.Route, http.MethodPost) {
				return nil
			}
			return err
		},
	}).For(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("%w; give --token-secret, or set %s", err, projects.TokenVariable)
	}
	test, err := selftest.Prepare(ctx, project, c.options)
	if err != nil {
		return nil, fmt.Errorf("with the token in %s: %w", source, err)
	}
	c.progress.Clear()
	console.Println(c.ErrOut, "Token:    %s (fingerprint %s), at %s", source, project.Fingerprint(), api.Host)
	printSelfTestPlan(c.ErrOut, test.Plan, c.options.CleanupOnly)
	return test, nil
}

// source picks the token that the provider uses, or would use once there is a MachineSet.
func (c *selfTesting) source(ctx context.Context, session *live.Session) (projects.Source, error) {
	source := projects.Source{Namespace: session.Namespace, Secret: c.tokenSecret}
	if c.tokenGiven {
		return source, nil
	}
	fleet, err := session.Fleet(ctx)
	if err != nil {
		return source, fmt.Errorf("%w; give --token-secret", err)
	}
	switch sources := fleet.Sources(); {
	case len(sources) > 1:
		return source, fmt.Errorf("the Machines use %d tokens, such as those in %s and %s; choose with --token-secret",
			len(sources), sources[0], sources[1])
	case len(sources) == 1:
		return sources[0], nil
	case os.Getenv(projects.TokenVariable) == "":
		source.Secret = "cloudscale-rw-token"
	}
	return source, nil
}

func (c *selfTesting) save(result *selftest.Result) error {
	if c.options.CleanupOnly {
		return nil
	}
	var encoded bytes.Buffer
	if err := write(&encoded, formatJSON, result, nil); err != nil {
		return err
	}
	if err := os.WriteFile(c.file, encoded.Bytes(), 0o644); err != nil {
		return err
	}
	c.progress.Done("Wrote %s. It holds no secret, and can be attached to a bug report.", c.file)
	return nil
}
