// Package window groups each key's records by time or count, and computes one
// result for each group.
//
// [By] joins a keyed stream to an [Assigner]; [Aggregate], [Reduce] and [Process]
// say what to compute. A time window fires when the watermark reaches its last
// millisecond, and its result has that time. A record whose windows have all
// closed is late: it is counted, and can be sent to a side output.
//
// Windows are ordinary operators, written on the state and timers that any job has.
package window

import (
	"slices"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/words"
)

// Windows is a keyed stream with the rules for its windows. Its methods return a
// changed copy.
type Windows[K comparable, T any] struct {
	stream *weir.KeyedStream[K, T]
	rules  rules[T]
}

type rules[T any] struct {
	Assigner
	lateness   time.Duration
	late       *weir.Side[T]
	trigger    Trigger
	fireWhen   func(T) bool
	discarding bool
}

// By puts the records of s into windows.
func By[K comparable, T any](s *weir.KeyedStream[K, T], a Assigner) Windows[K, T] {
	return Windows[K, T]{s, rules[T]{Assigner: a}}
}

// AllowedLateness keeps a window for d after it has fired. Each record that
// arrives in that time makes it fire again, with all that it holds.
func (w Windows[K, T]) AllowedLateness(d time.Duration) Windows[K, T] {
	w.rules.lateness = d
	return w
}

// LateTo sends late records to a side output. Otherwise they are dropped.
func (w Windows[K, T]) LateTo(side *weir.Side[T]) Windows[K, T] {
	w.rules.late = side
	return w
}

// Trigger makes windows also fire early, whenever any of the triggers does.
func (w Windows[K, T]) Trigger(triggers ...Trigger) Windows[K, T] {
	for _, t := range triggers {
		w.rules.trigger = w.rules.trigger.or(t)
	}
	return w
}

// FireWhen makes a window also fire early on each record for which when is true.
func (w Windows[K, T]) FireWhen(when func(T) bool) Windows[K, T] {
	w.rules.fireWhen = when
	return w
}

// Discarding empties a window each time it fires, so that a result covers only the
// records since the one before. Sliding windows share their records, and cannot.
func (w Windows[K, T]) Discarding() Windows[K, T] {
	w.rules.discarding = true
	return w
}

func (r rules[T]) firesEarly() bool { return r.trigger != Trigger{} || r.fireWhen != nil }

// check reports the mistakes in r, and whether there were none.
func (r rules[T]) check(in engine.Locator, name string, more ...string) bool {
	timed := r.kind == fixedKind || r.kind == sessionKind
	mistakes := slices.DeleteFunc(append(more,
		r.mistake, r.trigger.mistake,
		unless(r.kind != 0, "it has no assigner"),
		unless(r.lateness >= 0, "the allowed lateness cannot be negative"),
		unless(timed || r.lateness == 0 && r.late == nil, "no record is late for a count or global window"),
		unless(!r.discarding || !r.overlaps(), "sliding windows share their records, so they cannot be Discarding"),
		unless(r.kind != countKind || !r.firesEarly() && !r.discarding, "a count window has its own trigger: use Global with AfterCount"),
	), func(m string) bool { return m == "" })
	for _, m := range mistakes {
		engine.GraphOf(in).Errorf("window %q: %s", name, m)
	}
	return len(mistakes) == 0
}

func unless(ok bool, mistake string) string {
	if ok {
		return ""
	}
	return mistake
}

// A Firing says why a window gave a result.
type Firing uint8

const (
	// OnTime is the firing at a window's end.
	OnTime Firing = iota
	// Early is one that a trigger caused before then.
	Early
	// Late is one that a record caused within the allowed lateness.
	Late
)

// String returns "on time", "early" or "late".
func (f Firing) String() string {
	switch f {
	case Early:
		return "early"
	case Late:
		return "late"
	default:
		return "on time"
	}
}

// MarshalText returns what String does, which is how JSON and CSV hold the value.
func (f Firing) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (f *Firing) UnmarshalText(text []byte) error { return words.Parse(f, text, OnTime, Early, Late) }

// A Window is one key's window, as it fires. It runs from Start up to, but not
// including, End. Both are in UTC, and zero for count and global windows.
type Window[K comparable] struct {
	Key        K
	Start, End time.Time
	Firing     Firing
}

// A Result is the value of a window.
type Result[K comparable, V any] struct {
	Window[K]
	Value V
}
