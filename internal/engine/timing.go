package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/unkeyed"
	"github.com/weir/weir/internal/watermark"
)

// A TimeSource says where records get their event time.
type TimeSource int

// The sources of event time.
const (
	NoTime TimeSource = iota
	FromRecord
	FromConnector
	FromClock
)

// A Timing says how a stream gets event times and watermarks.
type Timing[T any] struct {
	From  TimeSource
	Stamp func(T) time.Time // with FromRecord
	// Lag is how far the watermark stays behind the latest time. If it is
	// negative, only the connector or the generator moves the watermark.
	Lag       time.Duration
	Generator func() func(record T, at time.Time) time.Time
	IdleAfter time.Duration
	MaxAhead  time.Duration
	// Sources in one Group stay within Drift of each other.
	Group string
	Drift time.Duration
}

var errNoTime = errors.New("the record has no event time: its time is zero")

// stamp fills in the times of records from the records themselves. If any has
// none, it returns errNoTime.
func (t *Timing[T]) stamp(records []T, times []int64) (err error) {
	for i := range records {
		at := t.Stamp(records[i])
		if times[i] = at.UnixMilli(); at.IsZero() {
			times[i], err = watermark.None, errNoTime
		}
	}
	return err
}

// A tracker follows the watermark of one ordered sequence of records.
type tracker[T any] struct {
	*Timing[T]
	watermark.Input
	generate func(T, time.Time) time.Time
	latest   int64
	// lastRecord is when it last saw one, by the task's quiet clock.
	lastRecord       time.Duration
	disorder, future *metrics.Cell
}

func newTracker[T any](c *Context, timing *Timing[T], at int64) tracker[T] {
	t := tracker[T]{
		Timing: timing, Input: watermark.Input{At: at}, latest: watermark.None,
		disorder: c.Metric(metrics.Disorder), future: c.Metric(metrics.FutureRecords),
	}
	if timing.Generator != nil {
		t.generate = timing.Generator()
	}
	return t
}

// follow advances the watermark over a batch, which it passes to emit in runs.
//
// Progress is published after the batch, and also before any record that is behind
// the watermark by then. So whether a record is late depends on the records before
// it alone, never on where a batch happened to end.
func (t *tracker[T]) follow(now time.Time, records []T, times []int64, emit Receiver[T], publish func()) {
	horizon, lag := watermark.End-1, t.Lag.Milliseconds()
	if t.Lag < 0 {
		lag = -1
	}
	if t.MaxAhead > 0 {
		horizon = now.Add(t.MaxAhead).UnixMilli()
	}
	start, published, disorder := 0, t.At, int64(0)
	mark, latest := t.At, t.latest
	for i, at := range times {
		if at <= mark && mark > published {
			emit(records[start:i], times[start:i])
			start, published, t.At = i, mark, mark
			publish()
		}
		if at > horizon {
			t.future.Add(1)
			continue
		}
		latest = max(latest, at)
		disorder = max(disorder, latest-at)
		if lag >= 0 {
			mark = max(mark, watermark.Add(at, -lag-1))
		} else if t.generate != nil {
			if promised := t.generate(records[i], time.UnixMilli(at).UTC()); !promised.IsZero() {
				mark = max(mark, min(promised.UnixMilli(), horizon))
			}
		}
	}
	t.At, t.latest = mark, latest
	emit(records[start:], times[start:])
	t.disorder.Raise(disorder)
}

// idleIn returns how much longer the sequence may be silent before it is idle.
func (t *tracker[T]) idleIn(task *task) (time.Duration, bool) {
	if t.IdleAfter == 0 || t.Idle || t.Ended || task.overrides.NeverIdle {
		return 0, false
	}
	return t.IdleAfter - (task.quiet - t.lastRecord), true
}

// AddTiming adds an operator that gives the records of in new times and watermarks.
func AddTiming[T any](g *Graph, name string, in *Input, pipe *Pipe, timing Timing[T]) *Node {
	return g.AddNamed(&Node{Kind: "operator", Name: name, Inputs: []*Input{in}, Timed: true, Setup: func(c *Context) {
		a := &assigner[T]{c: c, out: NewOutput[T](c, pipe), tracker: newTracker(c, &timing, watermark.None)}
		unkeyed.Add(c.Lists, unkeyed.List[int64]{
			Name: "watermark", Mode: unkeyed.Union,
			Save: func() []int64 { return []int64{a.At} },
			Load: a.restore,
		})
		c.OnProgress, c.Worker, c.task.assigns = func(Progress) { a.publish() }, a, true
		Consume(c, in, a.receive)
	}})
}

// An assigner replaces its input's watermarks with its own, but for the last.
type assigner[T any] struct {
	c   *Context
	out *Output[T]
	tracker[T]
	times []int64
	heard time.Time // when it last had a record
}

// restore resumes from the least watermark, since records may be dealt out anew.
func (a *assigner[T]) restore(_, all []int64) {
	for i, at := range all {
		if i == 0 || at < a.At {
			a.At = at
		}
	}
}

func (a *assigner[T]) publish() {
	p := Progress{Watermark: a.At, Idle: a.Idle || a.c.progress.Idle, Vacant: !a.Idle && a.c.progress.Vacant, Reached: a.At}
	if a.c.progress.Watermark == watermark.End {
		p.Watermark, p.Idle, a.Ended = watermark.End, false, true
	}
	a.c.Announce(p)
	h := holding{assigned: true}
	if a.heard = cmp.Or(a.heard, a.c.task.now); !p.Idle && !a.Ended {
		h.Holder, h.ahead, h.silence = Holder{Source: a.c.op.Name, Watermark: a.At}, a.At, silence{from: a.heard, woken: &never}
	}
	a.c.task.holder.set(h)
}

// never wakes an assigner, whose silence therefore runs with the clock.
var never atomic.Bool

func (a *assigner[T]) receive(records []T, _ []int64) {
	a.times = resize(a.times, len(records))
	if err := a.stamp(records, a.times); err != nil {
		record := records[slices.Index(a.times, watermark.None)]
		a.c.Fail(fault.Permanentf("%.200s: %w", fmt.Sprintf("%+v", record), err))
	}
	a.Idle, a.lastRecord, a.heard = false, a.c.task.quiet, a.c.task.now
	a.publish()
	a.follow(a.c.task.now, records, a.times, a.out.Push, a.publish)
	a.publish()
}

func (a *assigner[T]) Work(int) bool {
	if left, ok := a.idleIn(a.c.task); ok && left <= 0 {
		a.Idle = true
	}
	a.publish()
	return false
}

func (a *assigner[T]) Room() int { return maxBatch }

func (a *assigner[T]) Drained() bool { return true }

func (a *assigner[T]) NextWork() time.Time {
	if left, ok := a.idleIn(a.c.task); ok {
		return a.c.task.now.Add(left)
	}
	return time.Time{}
}
