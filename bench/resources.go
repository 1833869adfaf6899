package main

import (
	"runtime"
	"runtime/metrics"
)

// allocations returns the number of objects allocated so far.
func allocations() uint64 {
	return runtimeMetric("/gc/heap/allocs:objects") + runtimeMetric("/gc/heap/tiny/allocs:objects")
}

// liveHeap collects garbage and returns the bytes that remain.
func liveHeap() uint64 {
	runtime.GC()
	return runtimeMetric("/gc/heap/live:bytes")
}

func runtimeMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
