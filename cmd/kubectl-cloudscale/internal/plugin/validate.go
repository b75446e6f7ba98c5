package plugin

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/validate"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func (a *app) validateCommand() *cobra.Command {
	var (
		paths  []string
		strict bool
	)
	command := &cobra.Command{
		Use:   "validate -f FILE...",
		Short: "Check Machines and MachineSets in manifests, offline",
		Long: `Check the Machines and MachineSets in YAML or JSON files, folders or standard input, with the
provider's own validator. Other kinds are passed over. User data is rendered if its Secret is
among the files. Neither a cluster nor the cloud is asked. Errors exit 1, warnings alone 0.`,
		Example: `  oc cloudscale validate -f clusters/prod
  kustomize build overlays/prod | oc cloudscale validate -f -`,
		RunE: func(command *cobra.Command, args []string) error {
			// A shell turns -f *.yaml into one flag and further arguments.
			if paths = slices.Concat(paths, args); len(paths) == 0 {
				return errors.New("name what to check: -f FILE, -f FOLDER, or -f - for standard input")
			}
			result, err := validate.Run(command.Context(), validate.Options{Paths: paths, Stdin: a.In, Namespace: a.namespace(), Progress: a.progress})
			if err != nil {
				return err
			}
			if err := a.print(result, func(out io.Writer) { printValidation(out, result) }); err != nil {
				return err
			}
			return findingsIf(result.Errors > 0 || strict && result.Warnings > 0)
		},
	}
	command.Flags().StringArrayVarP(&paths, "filename", "f", nil, "A file, a folder with all below it, or - for standard input")
	command.Flags().BoolVar(&strict, "strict", false, "Exit 1 on warnings too")
	command.Flags().BoolP("recursive", "R", true, "Accepted as by kubectl; folders are always read whole")
	cobra.CheckErr(errors.Join(command.MarkFlagFilename("filename", "yaml", "yml", "json"), command.Flags().MarkHidden("recursive")))
	a.addOutputFlag(command)
	return command
}

func printValidation(out io.Writer, result validate.Result) {
	for _, finding := range result.Findings {
		parts := slices.DeleteFunc([]string{finding.Object, finding.Field, finding.Message}, func(part string) bool { return part == "" })
		console.Println(out, "%s:%d: %s: %s", finding.File, finding.Line, finding.Severity, strings.Join(parts, ": "))
		console.Println(out, "    %s", finding.Suggestion)
	}
	for _, left := range result.LeftOut {
		console.Println(out, "%s:%d: left out: %s is another cloud's (%s)", left.File, left.Line, left.Object,
			left.Kind)
	}
	console.Println(out, "Checked %s and %s in %s: %s, %s.",
		console.Count(result.MachineSets, "MachineSet"), console.Count(result.Machines, "Machine"), console.Count(result.Files, "file"),
		console.Count(result.Errors, "error"), console.Count(result.Warnings, "warning"))
	if result.Rendered > 0 {
		console.Println(out, "User data rendered for %d.", result.Rendered)
	}
	if result.NotRendered > 0 {
		console.Println(out, "User data not checked for %d: its Secret is not among the files, or is encrypted.", result.NotRendered)
	}
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the providerSpec's JSON Schema",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.Out, providerspec.Schema())
			return err
		},
	}
}
