package engine

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/unkeyed"
	"github.com/weir/weir/internal/watermark"
)

const (
	// pollInterval is the pause before a reader that had nothing is asked again.
	pollInterval = 10 * time.Millisecond
	// clockInterval is how often ingestion time moves on without records.
	clockInterval = 200 * time.Millisecond
)

// A split is one that has been dealt to this subtask.
type split[T any] struct {
	state splitState
	tracker[T]
	reader connector.Reader[T] // nil unless open
	// An empty read puts the split to sleep until it is woken or, if it cannot
	// notify, until the time for the next poll.
	asleep, notifies bool
	woken            atomic.Bool
	poll             time.Time
	silence          silence
	unacknowledged   []position // oldest first

	_ cpu.CacheLinePad
}

// A sourceReader is one subtask of a source. It reads its open splits in turn, and
// keeps a watermark for each.
type sourceReader[T any] struct {
	*source[T]
	c    *Context
	out  *Output[T]
	info *connector.Task
	read *metrics.Cell

	bad         *metrics.Cell
	deadLetters *Output[connector.Bad] // nil unless they are wanted

	all, open  []*split[T]
	arrived    []*split[T]     // dealt, and not yet looked at
	ending     []*split[T]     // read to the end, which their readers have yet to hear acknowledged
	waiting    []*split[T]     // serial ones, in order
	lowest     []*split[T]     // those of waiting whose watermark is below all after them
	closed     watermark.Merge // how far those that are not open have come
	turn       int
	lastRecord time.Duration // on the task's quiet clock
	endless    bool
	ended      bool // by a drain, wherever its splits are

	batch     connector.Batch[T]
	throttled time.Time // until when
	drift     *driftMember
}

func newSourceReader[T any](c *Context, s *source[T], pipe *Pipe) {
	r := &sourceReader[T]{source: s, c: c, out: NewOutput[T](c, pipe), read: c.Metric(metrics.RecordsIn)}
	unkeyed.Add(c.Lists, unkeyed.List[splitState]{Name: splitsList, Mode: unkeyed.Job, Save: r.states})
	if r.bad = c.Metric(metrics.BadRecords); c.op.BadTo != nil {
		r.deadLetters = NewOutput[connector.Bad](c, c.op.BadTo)
	}
	c.Worker = r
	c.OnSnapshot = append(c.OnSnapshot, r.snapshot)
	c.OnComplete = append(c.OnComplete, r.acknowledge)
	c.OnClose = append(c.OnClose, r.close)
	if c.probing() {
		return
	}
	r.info, r.endless = c.ConnectorTask(), s.discoverer() != nil
	if s.timing.Group != "" {
		r.drift = c.task.host.joinDrift(s.timing.Group, c.task)
	}
}

func (r *sourceReader[T]) assign(state splitState) {
	s := &split[T]{state: state}
	r.all, r.arrived = append(r.all, s), append(r.arrived, s)
}

func (r *sourceReader[T]) end() {
	r.collect()
	r.ended = true
	r.c.call(func() error { r.publish(); return nil })
}

// collect takes what readers that wait in the background may hold. They may have
// taken it for good, as from a channel.
func (r *sourceReader[T]) collect() {
	for _, s := range slices.Clone(r.open) {
		if s.notifies && s.asleep && !r.ended {
			r.c.call(func() error { r.readFrom(s, maxBatch); return nil })
		}
	}
}

func (r *sourceReader[T]) Room() int { return 0 }

func (r *sourceReader[T]) Drained() bool {
	return r.ended || !r.endless && len(r.open)+len(r.waiting)+len(r.arrived) == 0
}

func (r *sourceReader[T]) Work(limit int) bool {
	if r.ended || slices.ContainsFunc(r.c.op.awaits, r.c.task.loading) {
		if r.drift != nil {
			r.drift.report(watermark.End) // it must not pause what it waits for
		}
		return false
	}
	if len(r.arrived) > 0 {
		r.admit()
		return true
	}
	worked := false
	for range len(r.open) {
		r.turn = (r.turn + 1) % len(r.open)
		if s := r.open[r.turn]; r.ready(s) {
			if worked = r.readFrom(s, limit); worked {
				break
			}
		}
	}
	r.publish()
	return worked
}

// admit takes in one newly dealt split. No progress is published until all are in.
func (r *sourceReader[T]) admit() {
	s := r.arrived[0]
	r.arrived = r.arrived[1:]
	s.tracker = newTracker(r.c, &r.timing, s.state.Watermark)
	switch {
	case s.state.Done:
		s.Ended = true
	case !s.state.Serial || !slices.ContainsFunc(r.open, func(o *split[T]) bool { return o.state.Serial }):
		r.openSplit(s)
	default:
		r.waiting = append(r.waiting, s)
		r.peek(s)
		for len(r.lowest) > 0 && r.lowest[len(r.lowest)-1].At >= s.At {
			r.lowest = r.lowest[:len(r.lowest)-1]
		}
		r.lowest = append(r.lowest, s)
	}
	if s.reader == nil {
		r.closed.Add(watermark.Input{At: s.At, Ended: true})
	}
}

func (r *sourceReader[T]) openSplit(s *split[T]) {
	reader, err := r.Open(r.c.task.ctx, r.info, s.state.public())
	r.c.Check(err)
	s.reader, s.lastRecord = reader, r.c.task.quiet
	r.open = append(r.open, s)
	if n, ok := reader.(connector.Notifier); ok {
		s.notifies = true
		n.Notify(func() {
			s.woken.Store(true)
			r.c.Wake()
		})
	}
}

// peek gives a waiting split the watermark that its first record will bring.
// Without that, no window of a large file could close before its last split had
// begun. Any error is left for the real read to report.
func (r *sourceReader[T]) peek(s *split[T]) {
	if s.At != watermark.None || r.timing.From == NoTime || r.timing.From == FromClock {
		return
	}
	reader, err := r.Open(r.c.task.ctx, r.info, s.state.public())
	if err != nil {
		return
	}
	defer func() { _ = reader.Close() }()
	if n, ok := reader.(connector.Notifier); ok {
		n.Notify(func() {})
	}
	if _, err := r.fill(reader, 1); err == nil && len(r.batch.Records) > 0 {
		trial := newTracker(r.c, &r.timing, watermark.None)
		trial.future = &metrics.Cell{}
		trial.follow(r.c.task.now, r.batch.Records[:1], r.batch.Times[:1], func([]T, []int64) {}, func() {})
		s.At = min(trial.At, r.batch.Times[0]-1)
	}
}

func (r *sourceReader[T]) paused(s *split[T]) bool {
	return r.drift != nil && !s.Idle && s.At > watermark.Add(r.drift.least(), r.timing.Drift.Milliseconds())
}

func (r *sourceReader[T]) ready(s *split[T]) bool {
	t := r.c.task
	if r.paused(s) || t.now.Before(r.throttled) {
		if !s.asleep {
			s.lastRecord = t.quiet // being held back is not being idle
		}
		return false
	}
	left, times := s.idleIn(t)
	return !s.asleep || s.woken.Load() || !s.notifies && !t.now.Before(s.poll) || times && left <= 0
}

func (r *sourceReader[T]) readFrom(s *split[T], limit int) bool {
	t, b := r.c.task, &r.batch
	limit = min(limit, r.out.size)
	if r.limiter != nil {
		if limit, r.throttled = r.limiter.take(t.now, limit); limit == 0 {
			return false
		}
		defer func() { r.limiter.refund(limit - len(b.Records)) }()
	}
	s.woken.Store(false)
	ended, err := r.fill(s.reader, limit)
	r.c.Check(err)

	r.emitBad()
	if t.filled = len(b.Records) >= limit; len(b.Records) > 0 {
		r.emit(s)
	} else if left, ok := s.idleIn(t); ok && left <= 0 {
		s.Idle = true
	}
	s.Idle = s.Idle || b.Idle
	moved := !b.Watermark.IsZero() && r.timing.From != NoTime && r.timing.From != FromClock && b.Watermark.UnixMilli() > s.At
	if moved {
		s.At = min(b.Watermark.UnixMilli(), watermark.End-1)
	}
	if ended {
		r.finish(s)
	}
	worked := len(b.Records)+len(b.Bad) > 0 || moved || ended
	if s.silence = (silence{from: cmp.Or(s.silence.from, t.now), until: t.now}); worked {
		s.silence = silence{}
	} else if s.notifies {
		s.silence.woken = &s.woken
	}
	s.asleep, s.poll = !worked, t.now.Add(pollInterval)
	return worked
}

func (r *sourceReader[T]) emit(s *split[T]) {
	b := &r.batch
	if s.lastRecord, r.lastRecord = r.c.task.quiet, r.c.task.quiet; s.Idle {
		s.Idle = false
		r.publish()
	}
	r.read.Add(int64(len(b.Records)))
	r.c.in.Add(int64(len(b.Records)))
	t := r.c.task
	if t.emitted = 0; len(b.Bad) == 0 {
		t.locator, _ = s.reader.(connector.Locator)
	}
	if r.timing.From == NoTime || r.timing.From == FromClock {
		r.out.Push(b.Records, b.Times)
	} else {
		s.follow(t.now, b.Records, b.Times, r.push, r.publish)
	}
	t.locator = nil
}

func (r *sourceReader[T]) push(records []T, times []int64) {
	r.out.Push(records, times)
	r.c.task.emitted += len(records)
}

// finish closes a split that has ended, and opens the next that waits for it.
func (r *sourceReader[T]) finish(s *split[T]) {
	var err error
	s.state.Position, err = s.reader.Position()
	r.c.Check(err)
	s.state.Done, s.Ended = true, true
	r.open = slices.DeleteFunc(r.open, func(o *split[T]) bool { return o == s })
	if _, ok := s.reader.(connector.Acknowledger); ok {
		r.ending = append(r.ending, s)
	} else {
		r.c.Check(s.close())
	}
	r.closed.Add(s.Input)
	if s.state.Serial && len(r.waiting) > 0 {
		if r.lowest[0] == r.waiting[0] {
			r.lowest = r.lowest[1:]
		}
		r.openSplit(r.waiting[0])
		r.waiting = r.waiting[1:]
	}
}

func (r *sourceReader[T]) publish() {
	none := holding{Holder: Holder{Watermark: watermark.End}}
	merge, least := r.closed, none
	for _, s := range r.open {
		if merge.Add(s.Input); !s.Idle && s.At < least.Watermark {
			least = holding{Holder: Holder{r.c.op.Name, s.state.ID, s.At}, silence: s.silence}
		}
	}
	if len(r.lowest) > 0 {
		merge.Add(r.lowest[0].Input)
	}
	if r.endless {
		merge.Add(watermark.Input{At: watermark.None, Idle: true}) // the splits to come
	}
	p := progressOf(&merge)
	left, expires := r.vacancy()
	if p.Vacant = p.Idle && len(r.open) == 0 && (!expires || left > 0); r.ended {
		p.Watermark, p.Idle, p.Vacant, least = watermark.End, false, false, none
	} else if r.timing.From == FromClock && p.Watermark != watermark.End {
		p.Watermark = r.clock() - 1
		for _, s := range r.open {
			s.At = p.Watermark
		}
	}
	r.c.Announce(p)
	// Waiting splits are left out here: they cannot move until an open one has ended.
	if least.ahead = p.Reached; r.timing.From != NoTime && !r.c.task.assigns {
		least.pauses = r.drift != nil && slices.ContainsFunc(r.open, func(s *split[T]) bool { return !s.asleep && r.paused(s) })
		r.c.task.holder.set(least)
	}
	if r.drift != nil {
		r.drift.report(least.Watermark)
	}
}

// vacancy returns how much longer the subtask may be without a split before it is idle outright.
func (r *sourceReader[T]) vacancy() (left time.Duration, expires bool) {
	t := r.c.task
	return r.timing.IdleAfter - (t.quiet - r.lastRecord), r.timing.IdleAfter > 0 && !t.overrides.NeverIdle
}

func (r *sourceReader[T]) NextWork() (next time.Time) {
	t := r.c.task
	if t.drained {
		return next
	}
	if r.timing.From == FromClock {
		next = t.now.Add(clockInterval)
	}
	if left, expires := r.vacancy(); expires && r.c.passed.Vacant {
		next = sooner(next, t.now.Add(left))
	}
	if t.now.Before(r.throttled) {
		return sooner(next, r.throttled)
	}
	for _, s := range r.open {
		if r.paused(s) {
			continue
		}
		if !s.asleep { // it was paused or throttled a moment ago
			return t.now
		}
		if !s.notifies {
			next = sooner(next, s.poll)
		}
		if left, ok := s.idleIn(t); ok {
			next = sooner(next, t.now.Add(left))
		}
	}
	return next
}
