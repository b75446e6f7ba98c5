package scenario

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// What controller-runtime logs around each reconcile, in the console format and in JSON.
var (
	reconcileStart = regexp.MustCompile(`[\t"]Reconciling[\t"]`)
	reconcileEnd   = regexp.MustCompile(`[\t"](Reconcile successful|Reconcile done|Reconciler error)`)
)

// Reconcile makes s.Provider look at a Machine again, and waits until it has. The provider must log at
// top verbosity. Call it before asserting that something did not happen, in place of a sleep.
func (s *Scenario) Reconcile(machine string) {
	s.T.Helper()
	// Twice, because the first reconcile may have read the Machine from before the touch.
	for range 2 {
		before := len(s.Provider.Logs())
		s.EditMachine(machine, Annotate("test.example.net/touched", strconv.FormatInt(time.Now().UnixNano(), 10)))
		s.WaitUntil("the provider to log a whole reconcile of "+machine, func() bool {
			return showsReconcile(s.Provider.Logs()[before:], machine)
		})
	}
}

// showsReconcile reports whether a reconcile of the Machine both starts and ends within the log.
func showsReconcile(log, machine string) bool {
	subject := regexp.MustCompile(`"controller": ?"machine-controller".*"name": ?"` + regexp.QuoteMeta(machine) + `"`)
	started := false
	for line := range strings.Lines(log) {
		if !strings.Contains(line, machine) || !subject.MatchString(line) {
			continue
		}
		// Two reconciles of one object never overlap, so the first end after a start belongs to it.
		if started && reconcileEnd.MatchString(line) {
			return true
		}
		started = started || reconcileStart.MatchString(line)
	}
	return false
}
