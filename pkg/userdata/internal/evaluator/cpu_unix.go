//go:build unix

package evaluator

import (
	"os"
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		os.Exit(exitSetup)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
