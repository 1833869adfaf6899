package main

import (
	"sync"
	"time"
)

// A sample is the JSON line of one run.
type sample struct {
	Workload string  `json:"workload"`
	Rate     float64 `json:"events_per_sec"`
	WarmRate float64 `json:"warm_events_per_sec"` // in the second half
	answer
}

// A trial collects what the source and the sink of one job see.
type trial struct {
	mu     sync.Mutex
	first  time.Time
	halves time.Duration // from first until a lane passed the middle, summed over the lanes
	answer answer
}

func (t *trial) laneStarted() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.first.IsZero() {
		t.first = time.Now()
	}
}

func (t *trial) lanePassedHalf() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.halves += time.Since(t.first)
}

func (t *trial) writerFinished(share answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answer.merge(share)
}

// end stops the clock.
func (t *trial) end(events uint64) sample {
	took, n := time.Since(t.first), float64(events)
	return sample{"nexmark", n / took.Seconds(), n / 2 / (took - t.halves/lanes).Seconds(), t.answer}
}
