package operator

import (
	"slices"

	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/row"
)

// An Analytic is a function of a row's position among those of its key.
type Analytic struct {
	Name string // ROW_NUMBER, RANK, DENSE_RANK or LAG; and for [Sorted] LEAD, NTILE, PERCENT_RANK or CUME_DIST
	// N is the offset of LAG and LEAD, or the tiles of NTILE.
	N int64
	// Value and Default are the fields that LAG and LEAD read.
	Value, Default int
}

// A position is where a row stands, counting from 1.
type position struct{ Number, Rank, Dense int64 }

// advance moves to the next row, which may be level with the last.
func (p *position) advance(level bool) {
	if p.Number++; !level {
		p.Rank, p.Dense = p.Number, p.Dense+1
	}
}

// set fills a field for the row r. Neighbour returns the row with another number, if there is one.
func (a Analytic) set(b *row.Builder, field int, r row.Row, p position, neighbour func(number int64) (row.Row, bool)) {
	switch number := p.Number - a.N; a.Name {
	case "ROW_NUMBER":
		b.SetWord(field, p.Number)
	case "RANK":
		b.SetWord(field, p.Rank)
	case "DENSE_RANK":
		b.SetWord(field, p.Dense)
	case "LEAD":
		number = p.Number + a.N
		fallthrough
	default:
		if other, ok := neighbour(number); ok {
			b.Copy(field, other, a.Value)
		} else {
			b.Copy(field, r, a.Default)
		}
	}
}

// An Over goes through each key's rows in order of time, as that passes. It emits each in Tail,
// and in Head the analytics and then the aggregates over a frame that ends at the row.
type Over struct {
	Aggregation
	Analytics []Analytic
	// Then orders the rows of one time.
	Then []row.SortKey
	// Preceding is how far back the frame reaches, in Rows or else in milliseconds, or -1 for all the way.
	Preceding        int64
	Rows, Processing bool
}

// A run is how far a key has come.
type run struct {
	Acc  aggregate.Acc
	Last position
	// Left is how many rows have left the frame.
	Left int64
}

type past struct {
	At  int64
	Row row.Row
}

type over struct {
	*subtask
	Over
	set     *aggregate.Set
	waiting timeline
	runs    *keyed.Values[run]
	history *keyed.Maps[int64, past] // by number, as far as the frame or a LAG reaches
	lag     int64
	clock   *clock
	order   sorter
	peers   []row.Row
}

// Add implements [Operator].
func (o Over) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		w := &over{subtask: s, Over: o, order: sorter{keys: o.Then}}
		ttl := forever // or what a frame holds could expire while its sum does not
		if o.Preceding < 0 {
			ttl = s.ttl
		}
		w.runs, w.history, w.waiting = values[run](s, "run", ttl), maps[int64, past](s, "history", ttl), s.newTimeline("waiting")
		w.set, w.clock = o.compile(s, ttl, false), s.newClock(o.Processing, w.fire)
		for _, a := range o.Analytics {
			w.lag = max(w.lag, a.N)
		}
		return []handler{w.take}
	})
}

func (w *over) take(r row.Record) {
	switch now := w.clock.now(); {
	case w.Processing:
		w.step(now, append(w.peers[:0], r.Tail))
	case now <= w.clock.passed():
		w.late.Add(1)
	case w.waiting.add(now, timed{Row: r.Tail}):
		w.clock.set(now)
	}
}

// fire takes the rows of one time only, so that those of all keys go out in order.
func (w *over) fire(at int64) {
	peers := w.peers[:0]
	next, more := w.waiting.drain(at, func(_ int64, v timed) { peers = append(peers, v.Row) })
	if w.peers = peers; len(peers) > 0 {
		slices.SortStableFunc(peers, w.order.compare)
		w.step(at, peers)
	} else if w.forgets() {
		if _, last, ok := w.history.Floor(nil); ok && last.At+w.Preceding < at {
			w.history.Clear()
			w.runs.Clear()
			w.set.Clear()
		} else if ok {
			w.clock.set(last.At + w.Preceding + 1)
		}
	}
	if more {
		w.clock.set(next)
	}
}

// forgets reports whether nothing of a key matters once its frame is empty.
func (w *over) forgets() bool { return !w.Rows && w.Preceding >= 0 && len(w.Analytics) == 0 }

func (w *over) step(at int64, rows []row.Row) {
	r := w.runs.Ref()
	if _, waits := w.clock.timers.First(); w.forgets() && !waits {
		w.clock.set(at + w.Preceding + 1)
	}
	added := 0
	for i, current := range rows {
		r.Last.advance(i > 0 && w.order.compare(rows[i-1], current) == 0)
		// By range, the rows that are level with this one are in its frame.
		for ; added <= i || !w.Rows && added < len(rows) && w.order.compare(rows[added], current) == 0; added++ {
			if w.set.Add(&r.Acc, rows[added], 1, 0); w.Preceding >= 0 || w.lag > 0 {
				w.history.Put(r.Last.Number+int64(added-i), past{at, rows[added]})
			}
		}
		w.slide(r, at)
		w.builder.Begin(len(w.Analytics))
		for field, a := range w.Analytics {
			a.set(&w.builder, field, current, r.Last, func(number int64) (row.Row, bool) {
				p, ok := w.history.Lookup(number)
				return p.Row, ok
			})
		}
		w.set.Results(&r.Acc, &w.builder)
		w.emit(w.builder.End(), current, row.Insert)
	}
	keep := r.Last.Number - w.lag + 1
	if w.Preceding >= 0 {
		keep = min(keep, r.Left+1)
	}
	if w.history.DeleteRange(0, keep); w.Preceding < 0 && w.ttl != forever { // they last as long as their key
		w.history.Ascend(nil, nil, func(number int64, p past) bool { w.history.Put(number, p); return true })
	}
}

// slide takes back the rows that have left the frame.
func (w *over) slide(r *run, at int64) {
	for w.Preceding >= 0 {
		p, _ := w.history.Lookup(r.Left + 1)
		if w.Rows && r.Last.Number-r.Left-1 <= w.Preceding || !w.Rows && at-p.At <= w.Preceding {
			return
		}
		w.set.Add(&r.Acc, p.Row, -1, 0)
		r.Left++
	}
}
