// Package userdata renders a server's user data from a Jsonnet template,
// within limits on time, memory and size, and without revealing any secret.
//
// Templates run in a child process: the program's own executable, which
// importing this package equips for that job.
package userdata

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata/internal/evaluator"
)

const (
	patience = 2 * time.Second
	idleTime = time.Minute
	// stallTime only frees the renderer from a child that gets no CPU at all.
	// It is far above the CPU limit on a tenth of a core.
	stallTime = 2 * time.Minute
)

var (
	errClosed  = errors.New("the user data renderer is closed")
	errStalled = errors.New("the Jsonnet process did not answer")
)

// Renderer renders user data, one template at a time. It is safe for
// concurrent use. A program needs one, and should close it.
type Renderer struct {
	cpuLimit time.Duration
	idleTime time.Duration
	queue    *queue
	failures failures

	lifetime context.Context
	end      context.CancelCauseFunc

	mu        sync.Mutex
	evaluator evaluator.Client
	idle      *time.Timer
}

// NewRenderer returns a Renderer. Its child process starts on first use and
// stops after an idle minute.
func NewRenderer() *Renderer {
	r := &Renderer{cpuLimit: evaluator.MaxCPU, idleTime: idleTime, queue: newQueue(patience), failures: newFailures()}
	r.lifetime, r.end = context.WithCancelCause(context.Background())
	return r
}

// Render returns the user data as compact JSON, or "" if the input has no
// Secret or an empty template.
//
// An [*Error] is the fault of the input, and is returned again at no cost until
// the input changes. Any other error, such as [ErrBusy], is worth a retry.
func (r *Renderer) Render(ctx context.Context, in Input) (string, error) {
	if in.Secret == nil {
		return "", nil
	}
	c := newContext(in)
	template, ok := c.template()
	switch {
	case !ok:
		return "", &Error{Kind: KindMissingKey}
	case template == "":
		return "", nil
	case c.valueSize() > MaxInput:
		return "", &Error{Kind: KindInputLimit}
	}
	input, err := c.fingerprint()
	if err != nil {
		return "", err
	}
	if err := r.failures.lookup(input); err != nil {
		return "", err
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}

	done, err := r.queue.wait(ctx, template)
	if err != nil {
		return "", err
	}
	// The render outlives a caller who gives up. Otherwise a deadline shorter
	// than the CPU limit would have an endless template tried again for ever.
	var output string
	finished := make(chan error, 1)
	go func() {
		var err error
		output, err = r.render(template, c, input)
		done()
		finished <- err
	}()
	select {
	case err := <-finished:
		return output, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Close ends the child process and any render in progress.
func (r *Renderer) Close() {
	r.end(errClosed)
	r.stopChild()
}

// render runs during the caller's turn.
func (r *Renderer) render(template string, c templateContext, input fingerprint) (string, error) {
	// A sibling may have failed while this one waited.
	if err := r.failures.lookup(input); err != nil {
		return "", err
	}
	code, err := c.encode()
	if err != nil {
		return "", err
	}
	response, err := r.evaluate(evaluator.Request{Template: template, Context: code, CPU: r.cpuLimit})
	if err != nil {
		return "", err
	}
	if response.Fault == evaluator.NoFault {
		r.failures.recordSuccess(input)
		return response.Output, nil
	}
	failure := Error{Kind: kindOfFault[response.Fault], Line: response.Line, Column: response.Column}
	if failure.Kind == KindSyntax && strings.HasPrefix(template, "#cloud-config") {
		failure.Kind = KindCloudConfig
	}
	r.failures.record(input, failure)
	return "", &failure
}

func (r *Renderer) evaluate(request evaluator.Request) (evaluator.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := context.Cause(r.lifetime); err != nil {
		return evaluator.Response{}, err
	}
	if r.idle != nil {
		r.idle.Stop()
	}
	defer func() { r.idle = time.AfterFunc(r.idleTime, r.stopChild) }()

	ctx, cancel := context.WithTimeoutCause(r.lifetime, stallTime, errStalled)
	defer cancel()
	return r.evaluator.Evaluate(ctx, request)
}

func (r *Renderer) stopChild() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle != nil {
		r.idle.Stop()
	}
	r.evaluator.Stop()
}
