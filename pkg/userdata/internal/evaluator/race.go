//go:build race

package evaluator

const (
	slowdown = 3
	// The race detector needs address space of its own. This is still too
	// little for a heap arena together with its shadow memory.
	spareAddressSpace = 160 << 20
)
