package keyed

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/watermark"
)

// Timers is a named set of timers. They are state like any other, a set of times
// for each key; the queue beside it only says where to look next. Deleting a
// timer leaves its ticket in the queue, to be ignored when it comes up.
type Timers struct {
	times     *Maps[int64, struct{}]
	queue     timerQueue
	eventTime bool
	fire      func(at int64) error
	batch     []uint32
	index     timerIndex // of those in the store

	_ cpu.CacheLinePad
}

// NewTimers declares a set of timers that call fire, with their key current.
func NewTimers(s *Space, name string, eventTime bool, fire func(at int64) error) *Timers {
	kind := checkpoint.ProcessingClock + " timers"
	if eventTime {
		kind = checkpoint.EventClock + " timers"
	}
	t := &Timers{times: NewMaps[int64, struct{}](s, Declaration{Name: name, Kind: kind}), eventTime: eventTime, fire: fire}
	t.times.kind, t.times.timers = store.Timers, t
	t.times.entryBytes += 24 // a ticket, and a share of the heap
	s.timers = append(s.timers, t)
	return t
}

// Set adds a timer for the current key, unless it has that one.
func (t *Timers) Set(at int64) {
	if t.times.Put(at, struct{}{}) {
		t.queue.push(at, t.times.space.slot)
	}
}

// Delete removes one timer of the current key.
func (t *Timers) Delete(at int64) { t.times.Delete(at) }

// First returns the current key's earliest timer, if it has any.
func (t *Timers) First() (at int64, ok bool) {
	at, _, ok = t.times.Ceiling(nil)
	return at, ok
}

// Clear removes all timers of the current key.
func (t *Timers) Clear() { t.times.Clear() }

// tidy keeps the tickets of deleted timers from outnumbering the others.
func (t *Timers) tidy() {
	if t.queue.size > 2*t.times.live+len(t.times.marks)+slice {
		t.rebuild()
	}
}

func (t *Timers) rebuild() {
	t.queue.reset()
	for word, m := range t.times.marks {
		for present := m.present; present != 0; present &= present - 1 {
			slot := uint32(word<<6 + bits.TrailingZeros64(present))
			for e := range t.times.trees.at(slot).each {
				t.queue.push(e.subkey, slot)
			}
		}
	}
}

// next returns a time before which no timer is, and whether the store has to be asked.
func (t *Timers) next() (at int64, stored, ok bool) {
	if first := t.index.first; first != nil && (t.queue.size == 0 || first.at < t.queue.next()) {
		return first.at, true, true
	}
	if t.queue.size == 0 {
		return 0, false, false
	}
	return t.queue.next(), false, true
}

// earliest returns the timers of one clock that come first, and their time.
func (s *Space) earliest(eventTime bool) (first *Timers, at int64) {
	for _, t := range s.timers {
		if next, _, ok := t.next(); ok && t.eventTime == eventTime && (first == nil || next < at) {
			first, at = t, next
		}
	}
	return first, at
}

// FireEventTimers fires at most limit timers that the watermark has reached, in
// order of time. It reports whether any was due, and whether more are.
func (s *Space) FireEventTimers(limit int) (fired, more bool) {
	if fired, more = s.fireUntil(true, s.watermark, limit); !more {
		s.elapsed = s.watermark
	}
	return fired, more
}

// FireProcessingTimers does the same for timers that [Space.Now] has reached.
func (s *Space) FireProcessingTimers(limit int) (fired, more bool) {
	return s.fireUntil(false, s.Now, limit)
}

func (s *Space) fireUntil(eventTime bool, until int64, limit int) (fired, more bool) {
	for {
		t, at := s.earliest(eventTime)
		if more = t != nil && at <= until; !more || limit == 0 {
			return fired, more
		}
		if _, stored, _ := t.next(); stored {
			t.recall(until)
			continue
		}
		t.batch = t.queue.pop(t.batch[:0], min(limit, Run))
		limit -= len(t.batch)
		t.times.uses = s.prepared // it is about to be
		s.prepare(t.batch)
		time := watermark.None
		if eventTime {
			time, s.elapsed = at, max(s.elapsed, watermark.Add(at, -1))
		}
		for i, slot := range t.batch {
			s.Anticipate(t.batch, i)
			s.keys.anticipate(t.batch[min(i+2*lead, len(t.batch)-1)], t.batch[min(i+lead, len(t.batch)-1)])
			if s.Enter(slot, time); t.times.Delete(at) {
				if err := t.fire(at); err != nil {
					s.host.Fail(err)
				}
			}
		}
		s.Leave()
		if fired = true; s.backing != nil {
			s.relieve() // only now, or it could evict what was just recalled, for ever
		}
	}
}

// NextWake returns the processing time at which a timer or a sweep falls due.
func (s *Space) NextWake() (at int64, ok bool) {
	first, at := s.earliest(false)
	ok = first != nil
	for _, c := range s.columns {
		h := c.head()
		if due, sweeps := h.sweepDue(); sweeps && !h.ttl.EventTime && (!ok || due < at) {
			at, ok = due, true
		}
		if due, sweeps := h.evicted.due(); sweeps && !h.ttl.EventTime && (!ok || due < at) {
			at, ok = due, true
		}
	}
	return max(at, 0), ok
}

// UsesEventTime returns the name of a state that goes by event time, if any does.
func (s *Space) UsesEventTime() (name string, ok bool) {
	for _, c := range s.columns {
		if state := c.head().state; state.Clock == checkpoint.EventClock || state.Kind == checkpoint.EventClock+" timers" {
			return state.Name, true
		}
	}
	return "", false
}
