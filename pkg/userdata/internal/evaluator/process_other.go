//go:build !linux

package evaluator

import (
	"os"
	"runtime/debug"
	"time"
)

func executable() (string, error) {
	return os.Executable()
}

// limitMemory polls, as these systems have no limit that suits the Go runtime.
// One allocation can overshoot; only the command line tool runs here.
func limitMemory() error {
	base := runtimeMemory()
	debug.SetMemoryLimit(base + MaxMemory/2)
	go func() {
		for range time.Tick(watchInterval) {
			if runtimeMemory() > base+MaxMemory {
				os.Exit(exitMemory)
			}
		}
	}()
	return nil
}
