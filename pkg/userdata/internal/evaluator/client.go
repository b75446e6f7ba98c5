package evaluator

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
)

// Client evaluates templates in one child process, which it starts when there
// is none. The zero value is ready. It is not safe for concurrent use.
type Client struct {
	child *process
}

// Evaluate returns the template's output or fault. An error means that the
// child failed for a reason that is not known to be the template's.
// The end of ctx kills the child.
func (c *Client) Evaluate(ctx context.Context, request Request) (Response, error) {
	reused := c.child != nil
	response, err := c.try(ctx, request)
	// A used child may have been killed while idle, or have a fragmented heap.
	if reused && ctx.Err() == nil && (err != nil || response.Fault == TooMuchMemory) {
		return c.try(ctx, request)
	}
	return response, err
}

// Stop ends the child, if there is one, and waits for it.
func (c *Client) Stop() {
	if c.child != nil {
		c.child.kill()
		_ = c.child.cmd.Wait() // The status is that of the kill.
		c.child = nil
	}
}

func (c *Client) try(ctx context.Context, request Request) (Response, error) {
	if c.child == nil {
		child, err := start()
		if err != nil {
			return Response{}, fmt.Errorf("starting the Jsonnet process: %w", err)
		}
		c.child = child
	}
	child := c.child
	defer context.AfterFunc(ctx, child.kill)()

	var response Response
	if child.requests.Encode(request) == nil && child.responses.Decode(&response) == nil {
		return response, nil
	}
	c.Stop()
	if fault := child.causeOfDeath(); fault != NoFault {
		return Response{Fault: fault}, nil
	}
	if ctx.Err() != nil {
		return Response{}, context.Cause(ctx)
	}
	return Response{}, fmt.Errorf("the Jsonnet process ended unexpectedly: %s", child.cmd.ProcessState)
}

type process struct {
	cmd       *exec.Cmd
	requests  *gob.Encoder
	responses *gob.Decoder
	lastWords head
}

func start() (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(path)}
	p.cmd.Args = []string{os.Args[0], "(user data renderer)"}
	p.cmd.Env = append(childEnvironment(), childMarker+"=1")
	p.cmd.Stderr = &p.lastWords
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.requests, p.responses = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	return p, p.cmd.Start()
}

// childEnvironment inherits nothing: the parent's may hold the API token.
func childEnvironment() []string {
	return []string{
		"GOMAXPROCS=1",
		"GOTRACEBACK=none",
		"GODEBUG=disablethp=1", // Huge pages would make ballast resident.
		"MALLOC_ARENA_MAX=1",   // With cgo, glibc reserves 64 MiB for each thread.
		"GORACE=atexit_sleep_ms=0",
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process is gone.
}

// causeOfDeath tells which limit, if any, ended the process. The runtime exits
// with one status for all its fatal errors, so only its words tell them apart.
func (p *process) causeOfDeath() Fault {
	said := func(text string) bool { return bytes.Contains(p.lastWords, []byte(text)) }
	switch status := p.cmd.ProcessState.ExitCode(); {
	case status == exitCPU:
		return TooSlow
	case said("stack overflow"):
		return TooDeep
	case status == exitMemory, said("out of memory"), said("cannot allocate memory"),
		said("ThreadSanitizer failed to allocate"), said("too many address space collisions"):
		return TooMuchMemory
	default:
		return NoFault
	}
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	const size = 4 << 10
	*h = append(*h, data[:min(len(data), size-len(*h))]...)
	return len(data), nil
}
