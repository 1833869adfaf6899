package campaign

import (
	"math/rand/v2"
	"sync"
	"time"
)

// dice are random numbers that goroutines can share.
type dice struct {
	mu  sync.Mutex
	rng *rand.Rand
}

func newDice(seed, stream uint64) *dice { return &dice{rng: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rng.IntN(n)
}

func (d *dice) oneIn(n int) bool { return d.below(n) == 0 }

func (d *dice) upTo(longest time.Duration) time.Duration {
	return time.Duration(d.below(int(longest) + 1))
}

func pick[T any](d *dice, among ...T) T { return among[d.below(len(among))] }
