// Package evaluator evaluates Jsonnet in a child process, since a goroutine
// can be neither killed nor held to a memory limit.
//
// The child is the program's own executable, taken over by this package's init.
// It imports nothing of Kubernetes, so that it is initialised early and the
// child never pays for the rest of the program.
package evaluator

import "time"

const (
	// MaxMemory bounds what evaluating may add to the child's heap and stacks.
	MaxMemory = 24 << 20
	// MaxOutput bounds the compacted result.
	MaxOutput = 1 << 20
	// MaxCallDepth is Jsonnet's own default.
	MaxCallDepth = 500
	// MaxCPU is the usual value of [Request.CPU].
	MaxCPU = 2 * time.Second * slowdown

	// maxGoStack stops what MaxCallDepth does not count: tail calls and the parser.
	maxGoStack = 8 << 20

	childMarker = "CLOUDSCALE_USER_DATA_EVALUATOR"

	exitCPU    = 70
	exitMemory = 71
	exitSetup  = 72
)

// Request is one evaluation.
type Request struct {
	Template string
	// Context is the code of the external variable "context".
	Context string
	// CPU is the processor time after which the child gives up and exits.
	CPU time.Duration
}

// Fault says why a template gave no output.
type Fault int

// The faults of a template.
const (
	NoFault Fault = iota
	Syntax
	Runtime
	Import
	TooDeep
	TooSlow
	TooMuchMemory
	TooMuchOutput
)

// Response is the outcome of a [Request]. It has no room for the text of an
// error, which may quote a secret and so never leaves the child.
type Response struct {
	Output       string
	Fault        Fault
	Line, Column int
}
