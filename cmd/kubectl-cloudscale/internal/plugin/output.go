package plugin

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

type format string

const (
	formatText format = "text"
	formatJSON format = "json"
	formatYAML format = "yaml"
	formatHTML format = "html"
)

// formatFlag refuses an unknown format while the flags are parsed, before any work is done.
type formatFlag struct {
	value   *format
	choices []string
}

func (f formatFlag) String() string { return string(*f.value) }
func (formatFlag) Type() string     { return "format" }

func (f formatFlag) Set(text string) error {
	if text = strings.ToLower(text); !slices.Contains(f.choices, text) {
		return fmt.Errorf("use one of %s", strings.Join(f.choices, ", "))
	}
	*f.value = format(text)
	return nil
}

func (a *app) addOutputFlag(command *cobra.Command, further ...format) {
	var choices []string
	for _, choice := range append([]format{formatText, formatJSON, formatYAML}, further...) {
		choices = append(choices, string(choice))
	}
	command.Flags().VarP(formatFlag{&a.output, choices}, "output", "o", "Output format: "+strings.Join(choices, ", "))
	completeFlag(command, "output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// print writes the result to standard output in the chosen format.
func (a *app) print(result any, text func(io.Writer)) error {
	a.progress.Clear()
	return write(a.Out, a.output, result, text)
}

func write(out io.Writer, as format, result any, text func(io.Writer)) error {
	switch as {
	case formatJSON:
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	case formatYAML:
		encoded, err := yaml.Marshal(result)
		if err == nil {
			_, err = out.Write(encoded)
		}
		return err
	default:
		// Buffered, so that a full disk or a closed pipe is one error here.
		var buffer strings.Builder
		text(&buffer)
		_, err := io.WriteString(out, buffer.String())
		return err
	}
}
