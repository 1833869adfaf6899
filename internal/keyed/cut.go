package keyed

import (
	"math/bits"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store/changelog"
)

// A cut is the changes up to one moment, while they are being encoded.
type cut struct {
	base         bool
	column, word int // how far background encoding has come
	ending       changelog.Ending
}

// Start ends the restore, if any. Changes go to log from here on.
func (s *Space) Start(log *changelog.Log) { s.log = log }

// Cut freezes the state as it is now and returns at once. It fills in part, and
// calls done from another goroutine when part is durable or cannot become so.
func (s *Space) Cut(part *checkpoint.Subtask, done func(written int64, err error)) {
	for s.cut != nil { // one cut is frozen at a time
		s.encodeSome()
	}
	part.Groups, part.Watermark, part.Ahead = s.owned, s.watermark, s.ahead()
	if s.elapsed < s.watermark {
		part.Elapsed = new(s.elapsed)
	}
	s.freeze(changelog.Ending{Flush: s.journal == nil, Done: func(chain changelog.Chain, err error) {
		chain.Fill(part)
		done(chain.Written, err)
	}})
	if s.journal != nil {
		s.encodeSlice()
	}
}

// dirtySlots counts a slot once for each column in which it has changed.
func (s *Space) dirtySlots() (dirty int) {
	for _, c := range s.columns {
		for _, m := range c.head().marks {
			dirty += bits.OnesCount64(m.dirty)
		}
	}
	return dirty
}

// freeze opens a cut. None may be open.
func (s *Space) freeze(ending changelog.Ending) {
	live := s.Entries()
	ending.Now = changelog.Clocks{Event: s.elapsed, Processing: s.Now}
	s.cut = &cut{base: s.log.Begin(live, s.dirtySlots()), ending: ending}
	if s.cuts++; s.journal != nil {
		s.journal.began(s.cut, live)
	}
	if s.backing != nil && ending.Flush {
		s.backing.flushed, s.backing.grown = s.cuts, -s.Weight()
	}
	for _, c := range s.columns {
		all := c.head().marks
		for i := range all {
			m := &all[i]
			if m.frozen = m.dirty; s.cut.base {
				m.frozen = m.present
			}
			m.stored, m.dirty = m.present, 0
		}
	}
	if live < s.inUse/2 {
		s.startReclaiming() // growth alone would never release keys that have gone quiet
	}
}

// ahead lists the runs of groups whose restored watermark has not been reached.
func (s *Space) ahead() (runs []checkpoint.GroupWatermark) {
	for i, floor := range s.floors {
		group, n := s.owned.From+i, len(runs)
		switch {
		case floor <= s.watermark:
		case n > 0 && runs[n-1].Watermark == floor && runs[n-1].Groups.To == group:
			runs[n-1].Groups.To++
		default:
			runs = append(runs, checkpoint.GroupWatermark{Groups: keygroup.Range{From: group, To: group + 1}, Watermark: floor})
		}
	}
	return runs
}

// prepare readies a run of slots for use, in order, each after [Space.Anticipate].
func (s *Space) prepare(slots []uint32) {
	if s.used += len(slots); s.backing != nil {
		s.lodge(slots)
	}
	s.busy = s.busy[:0]
	for _, c := range s.columns {
		h := c.head()
		if h.live > 0 && 4*h.uses >= s.prepared {
			s.busy = append(s.busy, c)
		}
		if h.uses = 0; s.cut != nil {
			thaw(c, slots...)
		}
	}
	s.prepared = len(slots)
	for i := -2 * lead; i < 0 && len(slots) > 0; i++ {
		s.Anticipate(slots, i)
	}
}

// lead is how many records ahead of its use each level of memory is asked for.
const lead = 8

// Anticipate starts loading the state of the slots that come after the ith, so
// that their cache misses pass while this one is processed.
func (s *Space) Anticipate(slots []uint32, i int) {
	later, sooner := slots[min(i+2*lead, len(slots)-1)], slots[min(max(i+lead, 0), len(slots)-1)]
	for _, c := range s.busy {
		c.anticipate(later, sooner)
	}
}

func thaw(c column, slots ...uint32) {
	h := c.head()
	for _, slot := range slots {
		if m, bit := h.at(slot); m.frozen&bit != 0 {
			m.frozen &^= bit
			c.encode(slot)
		}
	}
}

func (s *Space) encodeSlice() (worked bool) {
	// With the changelog a checkpoint's cut is small, and is all that it waits for.
	for s.cut != nil && s.journal != nil && s.cut.ending.Done != nil && !s.cut.base && !s.journal.Behind() {
		s.encodeSome()
		worked = true
	}
	if s.cut == nil || s.log.Busy() {
		return worked
	}
	s.encodeSome()
	return true
}

func (s *Space) encodeSome() {
	k := s.cut
	if k.column == len(s.columns) {
		if s.log.Seal(k.ending) {
			s.cut = nil
		}
		return
	}
	c := s.columns[k.column]
	all := c.head().marks
	for work := 0; k.word < len(all); k.word++ {
		for m := &all[k.word]; m.frozen != 0; m.frozen &= m.frozen - 1 {
			if work >= slice {
				return
			}
			work += c.encode(uint32(k.word<<6 + bits.TrailingZeros64(m.frozen)))
		}
	}
	k.column, k.word = k.column+1, 0
}
