package userdata

import (
	"errors"
	"fmt"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata/internal/evaluator"
)

// ErrBusy means that another render has been running for more than two
// seconds. It says nothing about the caller's template: try again later.
var ErrBusy = errors.New("the user data renderer is busy with a slow template")

// Kind says what is wrong with a template.
type Kind string

// The kinds of [Error].
const (
	KindMissingKey  Kind = "missing_key"
	KindSyntax      Kind = "syntax"
	KindCloudConfig Kind = "cloud_config"
	KindRuntime     Kind = "runtime"
	KindImport      Kind = "import"
	KindInputLimit  Kind = "input_limit"
	KindDepthLimit  Kind = "depth_limit"
	KindCPULimit    Kind = "cpu_limit"
	KindMemoryLimit Kind = "memory_limit"
	KindOutputLimit Kind = "output_limit"
)

var kindOfFault = map[evaluator.Fault]Kind{
	evaluator.Syntax:        KindSyntax,
	evaluator.Runtime:       KindRuntime,
	evaluator.Import:        KindImport,
	evaluator.TooDeep:       KindDepthLimit,
	evaluator.TooSlow:       KindCPULimit,
	evaluator.TooMuchMemory: KindMemoryLimit,
	evaluator.TooMuchOutput: KindOutputLimit,
}

var descriptions = map[Kind]string{
	KindMissingKey:  fmt.Sprintf("the Secret has no key %q", Key),
	KindSyntax:      "Jsonnet syntax error or unknown variable",
	KindCloudConfig: "the template is #cloud-config YAML, but must be Jsonnet or JSON: syntax error",
	KindRuntime:     "Jsonnet runtime error",
	KindImport:      "Jsonnet imports are not allowed",
	KindInputLimit:  fmt.Sprintf("the Machine and its Secrets exceed the input limit of %d MiB", MaxInput>>20),
	KindDepthLimit:  "Jsonnet exceeded the stack depth limit",
	KindCPULimit:    fmt.Sprintf("Jsonnet exceeded the CPU time limit of %s", evaluator.MaxCPU),
	KindMemoryLimit: fmt.Sprintf("Jsonnet exceeded the memory limit of %d MiB", evaluator.MaxMemory>>20),
	KindOutputLimit: fmt.Sprintf("the result exceeds the output limit of %d MiB", evaluator.MaxOutput>>20),
}

// Error is a fault of a template or its input, which lasts until one of them
// changes. Its text is stable and safe to publish: Jsonnet's own message may
// quote a Secret, and is left out.
type Error struct {
	Kind Kind
	// Line and Column are a place in the template, from 1, or 0 if there is none.
	Line, Column int
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return descriptions[e.Kind]
	}
	return fmt.Sprintf("%s at line %d, column %d", descriptions[e.Kind], e.Line, e.Column)
}
