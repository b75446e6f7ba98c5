package console

import (
	"fmt"
	"io"
	"sync"
	"time"

	"k8s.io/cli-runtime/pkg/printers"
)

const (
	// logEvery keeps quick commands silent in a log, and slow ones from filling it.
	logEvery = 5 * time.Second
	// widest fits a terminal's line: one that wraps could not be erased.
	widest    = 76
	eraseLine = "\r\x1b[K"
)

// Progress says what a command is doing: on a terminal in one line that is rewritten, elsewhere now and then.
type Progress struct {
	out      io.Writer
	terminal bool

	mu       sync.Mutex
	showing  bool
	loggedAt time.Time
}

// NewProgress returns a Progress that writes to out, which should be standard error.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, terminal: printers.IsTerminal(out), loggedAt: time.Now()}
}

// Step announces the work that begins.
func (p *Progress) Step(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := Line(fmt.Sprintf(format, args...))
	if p.terminal {
		fmt.Fprintf(p.out, "%s%.*s...", eraseLine, widest, text)
		p.showing = true
	} else if time.Since(p.loggedAt) >= logEvery {
		fmt.Fprintln(p.out, text+"...")
		p.loggedAt = time.Now()
	}
}

// Done leaves a line for good: a record of something that was changed.
func (p *Progress) Done(format string, args ...any) {
	p.Clear()
	Println(p.out, format, args...)
}

// Clear erases the line, so that other output can follow.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.showing {
		fmt.Fprint(p.out, eraseLine)
		p.showing = false
	}
}
