package evaluator

import (
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"syscall"
)

// arenaSize is the unit, and the alignment, in which the Go runtime reserves
// address space for its heap on 64-bit Linux.
const arenaSize = 64 << 20

// ballast is never written to, so it takes address space and no memory.
var ballast [][]byte

// executable stays valid when the program's file is replaced or removed.
func executable() (string, error) {
	return "/proc/self/exe", nil
}

// limitMemory has the kernel refuse any heap beyond MaxMemory.
//
// RLIMIT_DATA cannot: the runtime maps its heap over a reservation, which the
// kernel does not count as growth, so one allocation of any size gets through.
// RLIMIT_AS does refuse the next arena. The heap starts at a random place in
// the present one, so ballast first uses up all of it but MaxMemory.
func limitMemory() error {
	const block = 1 << 20
	debug.SetGCPercent(-1)
	for {
		piece := make([]byte, block)
		ballast = append(ballast, piece)
		left := arenaSize - (reflect.ValueOf(piece).Pointer()+block)%arenaSize
		if left >= MaxMemory && left < MaxMemory+block {
			break
		}
		if len(ballast) > 2*arenaSize/block {
			return fmt.Errorf("the heap does not grow in arenas of %d bytes", arenaSize)
		}
	}
	// Ballast would upset a target in percent, so this limit alone drives collection.
	debug.SetMemoryLimit(runtimeMemory() + MaxMemory/2)

	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	limit := pages*uint64(os.Getpagesize()) + spareAddressSpace
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
		return err
	}
	// A core dump would hold the secrets.
	return syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
}
