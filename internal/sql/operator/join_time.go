package operator

import (
	"math"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/watermark"
)

// An IntervalJoin matches rows whose times are near, and keeps each only while a match can
// come. It takes and emits only inserts.
type IntervalJoin struct {
	Joining
	// The right row's time less the left's must be from Lower to Upper, in milliseconds.
	Lower, Upper int64
	Processing   bool
}

type intervalJoin struct {
	*joiner
	sides [2]timeline
	// A row matches the other side's from its time plus the first of these to its time plus the second.
	reach      [2][2]int64
	clock      *clock
	candidates []timedAt
}

type timedAt struct {
	moment
	timed
}

// Add implements [Operator].
func (o IntervalJoin) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		j := &intervalJoin{joiner: o.compile(s.Context, s.out), reach: [2][2]int64{{o.Lower, o.Upper}, {-o.Upper, -o.Lower}}}
		j.sides, j.clock = [2]timeline{s.newTimeline("left"), s.newTimeline("right")}, s.newClock(o.Processing, j.expire)
		if !o.Processing {
			s.HoldBack = max(o.Upper, -o.Lower, 0) // so that neither side's time is late downstream
		}
		take := func(side int) handler {
			return func(r row.Record) {
				if !j.take(side, r) && j.clock.now() <= j.clock.passed() {
					s.late.Add(1)
				}
			}
		}
		return []handler{take(0), take(1)}
	})
}

// take reports whether the row has had all its chances.
func (j *intervalJoin) take(side int, r row.Record) bool {
	if j.hopeless(r.Head) {
		j.alone(side, r.Tail, false, row.Insert)
		return true
	}
	now, matched, others := j.clock.now(), false, j.sides[1-side]
	last := now + j.reach[side][1]
	meet := func() {
		for _, i := range j.try() {
			other := j.candidates[i]
			if matched = true; j.Kind.Pairs() {
				j.Emit(pair(side, r.Tail, other.Row, row.Insert))
			}
			if !other.Matched && j.Kind.Tracks(1-side) {
				others.Put(other.moment, timed{Row: other.Row, Matched: true})
				j.alone(1-side, other.Row, true, row.Insert)
			}
		}
		j.candidates = j.candidates[:0]
	}
	others.Ascend(&moment{At: now + j.reach[side][0]}, &moment{At: last + 1}, func(m moment, other timed) bool {
		j.candidates, j.pairs = append(j.candidates, timedAt{m, other}), append(j.pairs, pair(side, r.Tail, other.Row, 0))
		if len(j.pairs) == maxPairs {
			meet()
		}
		return true
	})
	if len(j.pairs) > 0 {
		meet()
	}
	over := last <= j.clock.passed()
	if matched || over {
		j.alone(side, r.Tail, matched, row.Insert)
	}
	if !over && j.sides[side].add(now, timed{Row: r.Tail, Matched: matched}) {
		j.clock.set(last)
	}
	return !over
}

func (j *intervalJoin) expire(at int64) {
	for side, rows := range j.sides {
		next, more := rows.drain(watermark.Add(max(at, j.clock.passed()), -j.reach[side][1]), func(_ int64, v timed) {
			if !v.Matched {
				j.alone(side, v.Row, false, row.Insert)
			}
		})
		if more {
			j.clock.set(next + j.reach[side][1])
		}
	}
}

// A TemporalJoin matches each left row with the version of its key that was in force at its time.
// The right side gives the versions, as upserts. A delete without a time takes back the latest.
type TemporalJoin struct{ Joining }

// Add implements [Operator].
func (o TemporalJoin) Add(at Site) Stream {
	type version struct {
		Row     row.Row
		Deleted bool
	}
	return at.shuffle(func(s *subtask) []handler {
		j, waiting, versions := o.compile(s.Context, s.out), s.newTimeline("left"), maps[int64, version](s, "versions", forever)
		var clock *clock
		clock = s.newClock(false, func(int64) {
			passed := clock.passed()
			next, more := waiting.drain(passed, func(at int64, left timed) {
				var found []row.Row
				if _, v, ok := versions.Floor(&at); ok && !v.Deleted {
					found = []row.Row{v.Row}
				}
				j.lookedUp(row.Record{Tail: left.Row, Kind: left.Kind}, found, at)
			})
			if more {
				clock.set(next)
			}
			if since, v, ok := versions.Floor(&passed); ok {
				if versions.DeleteRange(math.MinInt64, since); v.Deleted {
					versions.Delete(since)
				}
			}
		})
		return []handler{func(r row.Record) {
			if j.hopeless(r.Head) {
				j.lookedUp(r, nil, clock.now())
			} else if waiting.add(clock.now(), timed{Row: r.Tail, Kind: r.Kind}) {
				clock.set(clock.now())
			}
		}, func(r row.Record) {
			at := clock.now()
			if latest, _, ok := versions.Floor(nil); ok && at == timeless {
				at = latest
			}
			if r.Kind != row.Before {
				versions.Put(at, version{r.Tail, r.Kind == row.Delete})
				clock.set(at)
			}
		}}
	})
}
