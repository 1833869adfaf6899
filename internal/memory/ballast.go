package memory

import (
	"runtime/debug"
	"sync"
	"sync/atomic"
)

const maxBallast = 64 << 20

var (
	ballast     []byte
	ballastSize atomic.Int64
)

// Ballast is for work that makes much garbage and keeps little, with which the collector would run
// hundreds of times a second. It adds to the heap, once for the process, a block that is never used.
var Ballast = sync.OnceFunc(func() {
	ballast = make([]byte, min(maxBallast, debug.SetMemoryLimit(-1)/32))
	ballastSize.Store(int64(len(ballast)))
})
