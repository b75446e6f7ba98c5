//go:build !race

package evaluator

const (
	slowdown = 1
	// Enough for thread stacks and the runtime's books, too little for a heap arena.
	spareAddressSpace = 56 << 20
)
