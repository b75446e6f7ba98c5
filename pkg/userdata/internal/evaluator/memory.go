package evaluator

import "runtime/metrics"

// runtimeMemory returns the figure that debug.SetMemoryLimit bounds.
func runtimeMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// mostGarbage is how much the child allocates before it collects between two renders.
const mostGarbage = 2 << 20

// totalAllocated returns the bytes that have ever been allocated.
func totalAllocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
