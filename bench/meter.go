package main

import (
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/gauge"
	"github.com/weir/weir/bench/internal/reference"
)

// A reading is what the process had used at one moment.
type reading struct {
	wall   time.Time
	cpu    time.Duration
	allocs uint64
}

func takeReading() reading { return reading{time.Now(), gauge.CPU(), allocations()} }

// A meter collects what a job's source and sink see. Read it once the job has ended.
type meter struct {
	mu             sync.Mutex
	first          reading   // at the first record
	halves         []reading // as each lane passed event N/2
	writersStarted time.Time // when the slowest got its first output
	result         reference.Result
}

func (m *meter) laneStarted() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.first.wall.IsZero() {
		m.first = takeReading()
	}
}

func (m *meter) lanePassedHalf() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.halves = append(m.halves, takeReading())
}

func (m *meter) writerStarted() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writersStarted = time.Now()
}

func (m *meter) writerFinished(share reference.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.result.Merge(share)
}

// secondHalf returns what was used from event N/2 until last, averaged over the lanes.
func (m *meter) secondHalf(last reading) (seconds, allocs float64) {
	halves := m.halves
	if len(halves) == 0 {
		halves = []reading{m.first}
	}
	for _, half := range halves {
		seconds += last.wall.Sub(half.wall).Seconds()
		allocs += float64(last.allocs - half.allocs)
	}
	return seconds / float64(len(halves)), allocs / float64(len(halves))
}
