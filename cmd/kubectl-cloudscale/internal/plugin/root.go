// Package plugin is the command line of kubectl-cloudscale: flags, questions and text. The work is done
// in its subpackages, whose results are also the JSON and YAML output.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
)

// Exit codes.
const (
	exitOK       = 0
	exitFindings = 1
	exitTrouble  = 2
)

// defaultNamespace holds the Machines of every OpenShift cluster, whatever project the user is in.
const defaultNamespace = "openshift-machine-api"

// errFindings ends a command that did its job and has already printed what is wrong.
var errFindings = errors.New("findings")

// app is what all commands share.
type app struct {
	genericiooptions.IOStreams
	kube     *genericclioptions.ConfigFlags
	output   format
	progress *console.Progress
}

// Run runs the command line, whose first element is the program, and returns the exit code.
func Run(ctx context.Context, commandLine []string, streams genericiooptions.IOStreams) int {
	a := &app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true), output: formatText, progress: console.NewProgress(streams.ErrOut)}
	args := commandLine[1:]
	// kubectl and oc complete a plugin's arguments by running it under such a name.
	if strings.Contains(filepath.Base(commandLine[0]), "_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	a.progress.Clear()
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		message := err.Error()
		if slices.Contains(args, "images") || slices.Contains(args, "import") {
			message = withoutURLs(message, args)
		}
		fmt.Fprintln(a.ErrOut, "error:", console.Lines(message))
		return exitTrouble
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-cloudscale",
		Short: "Validate, explain, adopt and report on Machines at cloudscale.ch",
		Long: `Validate, explain, adopt and report on Machines at cloudscale.ch.

Commands that ask the cloud read the API token from the Secret that the Machines name.
Whatever deletes, stops or retags a server, or changes an image, asks first.

Exit codes: 0 done, 1 something is wrong or was refused, 2 the command could not do its job.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "oc cloudscale"},
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, command.CommandPath())
	})
	a.kube.CacheDir = nil
	a.kube.AddFlags(root.PersistentFlags())
	root.PersistentFlags().Lookup("namespace").Usage = "The namespace of the Machines (default " + defaultNamespace + ")"
	a.completeKubeFlags(root)
	root.AddCommand(
		a.validateCommand(), a.schemaCommand(), a.doctorCommand(), a.statusCommand(), a.explainCommand(),
		a.adoptCommand(), a.orphansCommand(), a.reportCommand(), a.selftestCommand(), a.rolloutCommand(),
		a.imagesCommand(), a.swapCheckCommand(), a.gatherCommand(),
	)
	root.AddCommand(a.powerCommands()...)
	return root
}

func (a *app) namespace() string {
	if *a.kube.Namespace != "" {
		return *a.kube.Namespace
	}
	return defaultNamespace
}

func (a *app) connect() (*live.Session, error) {
	config, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	return live.Connect(config, a.namespace(), a.progress)
}

// confirm asks on standard error, so that the question never ends up in redirected output.
func (a *app) confirm(ctx context.Context, question string) error {
	a.progress.Clear()
	yes, err := console.Ask(ctx, a.In, a.ErrOut, question)
	if err == nil && !yes {
		fmt.Fprintln(a.ErrOut, "Not confirmed, so nothing was changed. A script can pass --yes.")
		return errFindings
	}
	return err
}

func findingsIf(found bool) error {
	if found {
		return errFindings
	}
	return nil
}
