// Package keyed is the working set of a keyed operator: its state and timers, as
// typed values.
//
// A [Table] resolves a batch of keys to dense slots in one pass. Each state is a
// column indexed by slot, so a record costs one hash lookup however many states
// it touches, and pointer-free state is invisible to the garbage collector.
//
// A checkpoint freezes the dirty entries and moves on. They are encoded in slices
// between batches, and a slot that is about to be used is encoded first. So the
// code that reads and writes state never meets a frozen entry, and only the
// task's own goroutine ever reads a live value.
//
// Invariants, for each column: frozen ⊆ present, and dirty ⊆ present. Stored marks
// what the chain holds or will hold; removing such an entry logs a delete at once.
// A slot is reclaimed only between batches, when no column has it present.
//
// Over a store the working set is a write-back cache. A key that gets a slot has its
// state fetched, and keeps the slot until the store has applied the cut after its
// last use. So the store is never asked for what it has yet to hear of.
package keyed

import (
	"fmt"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/store/table"
	"github.com/weir/weir/internal/watermark"
)

const noSlot = ^uint32(0)

// A Host is the operator subtask that a [Space] belongs to.
type Host interface {
	// Declare reserves a state's name. A non-nil err is a mistake in the declaration.
	Declare(name string, err error)
	// Fail fails the task, and does not return.
	Fail(err error)
}

// A Space holds the columns of one operator subtask. Use [NewTable] to make one.
type Space struct {
	slot uint32 // of the current key
	// Time is the event time of the record or timer being processed.
	Time int64
	// Now is the processing time, which the task sets between batches.
	Now int64

	host    Host
	copies  bool // values are deep-copied when stored
	keys    keyStore
	columns []column
	timers  []*Timers

	keyGroups int
	owned     keygroup.Range
	group     paged[uint16] // by slot

	watermark int64
	elapsed   int64   // event time as expiry sees it: never past a timer that has yet to fire
	floors    []int64 // by owned group: restored watermarks, while any is ahead

	busy     []column // those that the run before it made much use of
	prepared int      // slots in the latest run
	log      *changelog.Log
	cut      *cut // nil unless entries are frozen
	cuts     uint64
	backing  *backing // nil if all state is in memory
	journal  *journal // nil without the changelog
	slots
	scale

	_ cpu.CacheLinePad
}

// keyStore is what a space needs of its table, whose key type it does not know.
type keyStore interface {
	appendKey(b []byte, slot uint32) []byte
	load(e *changelog.Entry) (slot uint32, err error)
	forget(slot uint32) (hash uint64)
	// weigh returns the bytes that a key takes in the table, and those that it refers to.
	weigh(slot uint32) (own, beyond int)
	anticipate(later, sooner uint32)
	describe(op *checkpoint.Operator)
	check(op *checkpoint.Operator) error
}

// A column is one state, for all keys.
type column interface {
	head() *header
	// grow makes room for slots below n.
	grow(n uint32)
	// anticipate starts loading the cell of a slot that is used later, and what the
	// cell of one that is used sooner points to.
	anticipate(later, sooner uint32)
	// encode logs what the open cut needs of a slot, and returns the entries that took.
	encode(slot uint32) int
	// loader returns the function that replays the entries of a stored state.
	loader(stored checkpoint.State) (func(slot uint32, e *changelog.Entry) error, error)
	// expire removes a slot's expired entries, and returns how many it looked at.
	expire(slot uint32) int
	// rewrite marks all that a slot holds as dirty, and returns how many entries that is.
	rewrite(slot uint32) int
	// weigh returns the bytes that one of a slot's entries refers to.
	weigh(slot uint32) int
	// peek gathers the living entries of the current key.
	peek(p *peek)

	// recoder returns the function that turns a stored value into one of the declared type.
	recoder(stored codec.Schema) func(value []byte) ([]byte, error)
	// admit takes in an entry that the store holds. Of a collection it may refuse
	// this one and all after it, to read them when they are needed.
	admit(slot uint32, e *changelog.Entry) (more bool)
	// recall makes sure that an entry of the current key is in memory, if it still exists.
	recall(subkey []byte)
	// evict lets go of all that a slot holds, which the store has too.
	evict(slot uint32)
}

// A header is what all kinds of column have in common.
type header struct {
	space *Space
	marks []marks // by slot/64
	live  int     // entries
	uses  int     // since the last run of slots was prepared
	index int     // among the space's columns
	state checkpoint.State
	kind  store.Kind
	expiry

	slotBytes, entryBytes int     // that each takes in the column
	beyond                average // bytes that an entry refers to
}

// marks holds one bit for each of 64 slots in each word.
type marks struct{ present, dirty, frozen, stored uint64 }

func (h *header) head() *header { return h }

// use returns the current slot, for an access to the column.
func (h *header) use() uint32 {
	h.uses++
	return h.space.current()
}

func (h *header) at(slot uint32) (*marks, uint64) { return &h.marks[slot>>6], 1 << (slot & 63) }

func (h *header) has(slot uint32) bool { return h.marks[slot>>6].present>>(slot&63)&1 != 0 }

func (h *header) isDirty(slot uint32) bool { return h.marks[slot>>6].dirty>>(slot&63)&1 != 0 }

func (h *header) growMarks(n uint32) {
	h.marks = append(h.marks, make([]marks, int(n>>6)-len(h.marks))...)
}

// fail fails the task for an error that a value caused.
func (h *header) fail(err error) {
	h.space.host.Fail(fault.Permanentf("state %q: %w", h.state.Name, err))
}

// logDelete logs the removal of a slot's entries, or of the one with the subkey
// that appendSubkey writes.
func (h *header) logDelete(slot uint32, appendSubkey func([]byte) []byte) {
	s := h.space
	if s.log == nil {
		return // still restoring: the first cut is a base
	}
	buffer := s.log.Deletes(s.groupOf(slot))
	if appendSubkey == nil {
		*buffer = h.appendKey(*buffer, slot, changelog.Delete)
		return
	}
	b, start := changelog.OpenField(h.appendKey(*buffer, slot, changelog.Delete|changelog.Subkey))
	*buffer = changelog.CloseField(appendSubkey(b), start)
}

// appendKey starts an entry, up to and including its key.
func (h *header) appendKey(b []byte, slot uint32, op changelog.Op) []byte {
	b, start := changelog.OpenField(changelog.AppendHeader(b, h.index, op))
	return changelog.CloseField(h.space.keys.appendKey(b, slot), start)
}

// add registers a column. One with a faulty declaration is never used, since the job does not start.
func (s *Space) add(c column, state checkpoint.State, ttl TTL, err error) {
	if len(s.columns) == table.MaxStates {
		err = fmt.Errorf("an operator can have at most %d states", table.MaxStates)
	}
	s.host.Declare(state.Name, err)
	if err == nil {
		state.Clock = ttl.clock()
		*c.head() = header{space: s, index: len(s.columns), state: state, expiry: newExpiry(ttl)}
		s.columns = append(s.columns, c)
	}
}

var errNoKey = fault.Permanentf("keyed state was used outside a record or a timer, where there is no key")

func (s *Space) current() uint32 {
	if s.slot == noSlot {
		panic(errNoKey)
	}
	return s.slot
}

// Enter makes slot the current key, for a record with the given event time.
func (s *Space) Enter(slot uint32, time int64) { s.slot, s.Time = slot, time }

// Leave ends the run of calls that Enter began.
func (s *Space) Leave() { s.slot, s.Time = noSlot, watermark.None }

func (s *Space) groupOf(slot uint32) int { return int(*s.group.at(slot)) }

// Watermark returns how far event time has come for the current key.
func (s *Space) Watermark() int64 {
	if s.floors != nil && s.slot != noSlot {
		return max(s.watermark, s.floors[s.groupOf(s.slot)-s.owned.From])
	}
	return s.watermark
}

// Advance raises the watermark. [Space.Fire] then has timers to fire.
func (s *Space) Advance(to int64) {
	s.watermark = max(s.watermark, to)
	if s.floors != nil && slices.Max(s.floors) <= s.watermark {
		s.floors = nil
	}
}

// Entries returns the number of values, collection entries and timers in memory.
func (s *Space) Entries() (n int) {
	for _, c := range s.columns {
		n += c.head().live
	}
	return n
}

// Work does a bounded slice of background work, and reports whether it did any.
// It must be called between batches.
func (s *Space) Work() bool {
	encoded, reclaimed, swept := s.encodeSlice(), s.reclaimSlice(), s.sweepSlice()
	for _, t := range s.timers {
		t.tidy()
	}
	s.sample()
	stored, logged := s.backing != nil && s.storeSlice(), s.journal != nil && s.journalSlice()
	return encoded || reclaimed || swept || stored || logged
}

// A Scope gives access to a space without exposing it: only a type that embeds a
// [Handle] can be one.
type Scope interface{ keyedSpace() *Space }

// A Handle implements [Scope].
type Handle struct{ space *Space }

func (h Handle) keyedSpace() *Space { return h.space }

// HandleOf returns the handle of s.
func HandleOf(s *Space) Handle { return Handle{s} }

// SpaceOf returns the space behind a scope.
func SpaceOf(s Scope) *Space { return s.keyedSpace() }

// InMemory reports whether there is no store, so that no entry is ever evicted.
func (s *Space) InMemory() bool { return s.backing == nil }
