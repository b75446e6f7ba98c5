package evaluator

import (
	"encoding/gob"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

const watchInterval = 20 * time.Millisecond

func init() {
	if os.Getenv(childMarker) == "" {
		return
	}
	// This goroutine is locked to its thread, which makes every switch costly.
	status := make(chan int)
	go func() { status <- serve() }()
	os.Exit(<-status)
}

// serve answers requests until the parent closes the pipe, or dies.
func serve() (status int) {
	runtime.MemProfileRate = 0 // Nothing reads a profile here, and each stack that one samples is kept for good.
	debug.SetMaxStack(maxGoStack)
	if flattenFormat() != nil || limitMemory() != nil {
		return exitSetup
	}
	parent := os.Getppid()
	requests, responses := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var templates templateCache
	collectedAt := totalAllocated()
	for {
		var request Request
		if err := requests.Decode(&request); err != nil {
			return 0
		}
		stopWatching := watch(request.CPU, parent)
		response := evaluate(&templates, request)
		stopWatching()
		if err := responses.Encode(response); err != nil {
			return 0
		}
		// Left to the memory limit, the garbage of a burst would take up half of MaxMemory.
		if totalAllocated()-collectedAt > mostGarbage {
			runtime.GC()
			collectedAt = totalAllocated()
		}
	}
}

// watch ends the process once it has used the given processor time or lost
// its parent. Wall time would punish a template for a throttled container.
func watch(allowed time.Duration, parent int) (stop func()) {
	start := cpuTime()
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if os.Getppid() != parent {
				os.Exit(0)
			}
			if cpuTime()-start > allowed {
				os.Exit(exitCPU)
			}
		}
	}()
	// Unbuffered, so that the watcher cannot strike during the next request.
	return func() { done <- struct{}{} }
}
