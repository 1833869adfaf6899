// Package memory divides a process's one budget among the things that can grow.
//
// Each share is kept to by its user. Only [LimitHeap] and [Ballast] change the process.
package memory

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// unknown is the budget on a system that will not tell its memory.
const unknown = 2 << 30

// A Split is a budget and its shares, in bytes. Two fifths are left for the job's
// own code, and as room for the garbage collector.
type Split struct {
	Budget, WorkingSets, BlockCache, WriteBuffers, Exchange, Restore int64
}

// Budget returns the configured size, or if that is zero the cgroup's limit or the machine's memory.
func Budget(configured int64) int64 {
	if configured > 0 {
		return configured
	}
	size, err := memlimit.FromSystem()
	if limit, limitErr := memlimit.FromCgroup(); limitErr == nil && (err != nil || limit < size) {
		size, err = limit, nil
	}
	if err != nil {
		return unknown
	}
	return int64(min(size, 1<<62))
}

// Divide splits a budget, for state that is in a store or else all in memory.
func Divide(budget int64, stored bool) Split {
	percent := budget / 100
	if !stored {
		return Split{Budget: budget, WorkingSets: 50 * percent, WriteBuffers: 8 * percent, Exchange: 2 * percent}
	}
	return Split{
		Budget: budget, WorkingSets: 30 * percent, BlockCache: 15 * percent,
		WriteBuffers: 8 * percent, Exchange: 2 * percent, Restore: 5 * percent,
	}
}

// LimitHeap makes Go's collector keep the process within a budget, unless the
// environment has set a limit. It is for programs that own their process.
func LimitHeap(budget int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget / 100 * 85) // the rest is code, and with cgo the block cache
	}
}

// Heap returns the bytes of the process's objects, uncollected garbage included.
func Heap() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64()) - ballastSize.Load()
}

// Resident returns the bytes that the process has in RAM. A system that does not tell is
// taken to have there all that Go has not given back.
func Resident() int64 {
	var size, pages int64
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(text), &size, &pages); err == nil {
			return pages * int64(os.Getpagesize())
		}
	}
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
