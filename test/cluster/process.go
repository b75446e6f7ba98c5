package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is a child program that ends with the cluster, or with this process however it dies.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

// StartProcess runs a program, such as Prometheus, with the given variables as its whole environment
// besides a private HOME.
func (c *Cluster) StartProcess(path string, args, env []string) (*Process, error) {
	log, err := os.CreateTemp(c.Dir, filepath.Base(path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(path, args...)
	cmd.Dir = c.Dir
	cmd.Env = append([]string{"HOME=" + c.Dir, "TMPDIR=" + c.Dir}, env...)
	cmd.Stdout, cmd.Stderr = log, log
	// Its own group: Ctrl-C is ours to handle, and Kill takes its children too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	p := &Process{cmd: cmd, logPath: log.Name(), done: make(chan struct{})}
	pidFile := log.Name() + ".pid"
	err = os.WriteFile(pidFile, []byte(strconv.Itoa(p.PID())), 0o600)
	go func() {
		_ = cmd.Wait() // Wait reports the exit code.
		os.Remove(pidFile)
		close(p.done)
	}()
	if err != nil {
		p.Kill()
		return nil, err
	}
	c.onStop(func() error { p.Kill(); return nil })
	return p, nil
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Kill ends the process as a crash would, and returns once it is gone.
func (p *Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL) // It may have exited meanwhile.
	}
	<-p.done
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop(ctx context.Context) (int, error) {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return 0, err
	}
	return p.Wait(ctx)
}

// Wait returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%s is still running: %w", filepath.Base(p.cmd.Path), ctx.Err())
	}
}

// State returns the exit status and resource usage, or nil while the process runs.
func (p *Process) State() *os.ProcessState {
	if p.Running() {
		return nil
	}
	return p.cmd.ProcessState
}

// Logs returns all that the process has written to its standard output and error.
func (p *Process) Logs() string {
	out, err := os.ReadFile(p.logPath)
	if err != nil {
		return "log unreadable: " + err.Error()
	}
	return string(out)
}

// WaitServing waits until the URL answers 200, and gives up at once if the process exits.
func (p *Process) WaitServing(ctx context.Context, url string) error {
	for {
		_, err := Get(ctx, url)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s ended (%s):\n%s", filepath.Base(p.cmd.Path), p.State(), Tail(p.Logs(), 20))
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", url, errors.Join(ctx.Err(), err))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Tail returns the last n lines of a log.
func Tail(log string, n int) string {
	lines := strings.Split(strings.TrimRight(log, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// reaperScript waits for its input to close, which happens however the parent ends, then kills every
// process group with a PID file in the directory and removes the directory.
const reaperScript = `read -r _
for file in "$1"/*.pid; do
  [ -f "$file" ] && kill -s KILL -- "-$(cat "$file")"
done
rm -rf "$1" || { sleep 1; rm -rf "$1"; }`

// startReaper covers the ends that run no cleanup: a panic, a test timeout, SIGKILL.
func startReaper(dir string) (stop func() error, err error) {
	cmd := exec.Command("sh", "-c", reaperScript, "cluster-reaper", dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var lifeline io.Closer
	if lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() error { return errors.Join(lifeline.Close(), cmd.Wait()) }, nil
}
