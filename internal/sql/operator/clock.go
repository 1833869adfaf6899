package operator

import (
	"math"

	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/watermark"
)

// A clock is event time or processing time, in milliseconds. Either has passed all times
// once the input has ended, so nothing that waits for it is lost.
type clock struct {
	space  *keyed.Space
	timers *keyed.Timers
	end    *keyed.Timers // nil in event time
}

// newClock returns a clock that calls fire once no record at or before a time that was set can come.
func (s *subtask) newClock(processing bool, fire func(at int64)) *clock {
	c := &clock{space: s.table.Space}
	if !processing {
		c.timers = keyed.NewTimers(c.space, "timers", true, func(at int64) error { fire(at); return nil })
		return c
	}
	c.timers = keyed.NewTimers(c.space, "timers", false, func(at int64) error {
		fire(at - 1)
		if _, more := c.timers.First(); !more {
			c.end.Clear()
		}
		return nil
	})
	c.end = keyed.NewTimers(c.space, "end", true, func(int64) error {
		for at, ok := c.timers.First(); ok; at, ok = c.timers.First() {
			c.timers.Delete(at)
			fire(at - 1)
		}
		return nil
	})
	return c
}

// now returns the time of the current record.
func (c *clock) now() int64 {
	if c.end != nil {
		return c.space.Now
	}
	return c.space.Time
}

// passed returns the time at or before which a record is late.
func (c *clock) passed() int64 {
	if c.end != nil {
		return c.space.Now - 1
	}
	return c.space.Watermark()
}

func (c *clock) set(at int64) {
	if c.end == nil {
		c.timers.Set(at)
		return
	}
	c.timers.Set(at + 1)
	c.end.Set(watermark.End)
}

// A timeline holds a key's rows in order of time, and then of arrival.
type timeline struct {
	*keyed.Maps[moment, timed]
}

type moment struct {
	At     int64
	Serial uint64
}

type timed struct {
	Row     row.Row
	Matched bool
	Kind    row.Kind
}

func (s *subtask) newTimeline(name string) timeline {
	return timeline{maps[moment, timed](s, name, forever)}
}

// add reports whether the row is the first in order.
func (t timeline) add(at int64, v timed) (first bool) {
	m := moment{At: at}
	before, _, found := t.Floor(nil)
	if found && before.At > at {
		before, _, found = t.Floor(&moment{at, math.MaxUint64})
	}
	if found && before.At == at {
		m.Serial = before.Serial + 1
	}
	t.Put(m, v)
	return !found
}

// drain removes the rows up to and including a time, and shows each to visit first. It returns the time
// of the next, if there is one.
func (t timeline) drain(until int64, visit func(at int64, v timed)) (next int64, more bool) {
	t.Ascend(nil, nil, func(m moment, v timed) bool {
		if next, more = m.At, m.At > until; !more {
			visit(m.At, v)
		}
		return !more
	})
	if more {
		t.DeleteRange(moment{At: math.MinInt64}, moment{At: next})
	} else {
		t.Clear()
	}
	return next, more
}
