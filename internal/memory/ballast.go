package memory

import (
	"sync"
	"sync/atomic"
)

const maxBallast = 64 << 20

var (
	ballast     []byte
	ballastOnce sync.Once
	ballastSize atomic.Int64
)

// Ballast is for work that makes much garbage and keeps little, with which the collector would run
// hundreds of times a second. It adds to the heap, once for the process, a block that is never used.
func Ballast(budget int64) {
	ballastOnce.Do(func() {
		ballast = make([]byte, min(maxBallast, budget/32))
		ballastSize.Store(int64(len(ballast)))
	})
}
