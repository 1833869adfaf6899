package operator

import (
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/row"
)

// changes emits for an operator that has a result for each key. While it folds, only the first
// and the last result of a key in each mini-batch count.
type changes[R any] struct {
	*subtask
	// current returns the result of the current key, and tell emits how that has changed.
	current func() R
	tell    func(key row.Row, before, after R)

	index   map[row.Row]struct{}
	keys    []row.Row
	befores []R
	records int
}

func newChanges[R any](s *subtask, current func() R, tell func(key row.Row, before, after R)) *changes[R] {
	c := &changes[R]{subtask: s, current: current, tell: tell, index: map[row.Row]struct{}{}}
	if s.fold > 0 {
		flushOnMarks(s.Context, c.flush)
		s.AfterBatch = func() {
			if c.records >= s.fold {
				c.flush()
			}
		}
	}
	return c
}

// flushOnMarks calls flush before a beat, a barrier or the end of input passes.
func flushOnMarks(c *engine.Context, flush func()) {
	var beat int64
	passOn := c.OnProgress
	if passOn == nil {
		passOn = c.Announce
	}
	c.OnProgress = func(p engine.Progress) {
		if p.Beat > beat {
			beat = p.Beat
			flush()
		}
		passOn(p)
	}
	c.OnSnapshot = append(c.OnSnapshot, func(connector.Barrier) error { flush(); return nil })
	c.OnEnd = append(c.OnEnd, func() error { flush(); return nil })
}

// around runs what may change the result of the current key.
func (c *changes[R]) around(key row.Row, change func()) {
	if c.fold == 0 {
		before := c.current()
		change()
		c.tell(key, before, c.current())
		return
	}
	c.records++
	if _, ok := c.index[key]; !ok {
		key = c.table.Key() // which pins no batch
		c.index[key], c.keys, c.befores = struct{}{}, append(c.keys, key), append(c.befores, c.current())
	}
	change()
}

func (c *changes[R]) flush() {
	c.table.Visit(c.keys, func(i int) { c.tell(c.keys[i], c.befores[i], c.current()) })
	clear(c.index)
	clear(c.befores)
	c.keys, c.befores, c.records = c.keys[:0], c.befores[:0], 0
}

// A result is the one row of a key, if it has one. It goes out with the key in Head.
type result struct {
	row row.Row
	ok  bool
}

func (s *subtask) newChanges(current func() result) *changes[result] {
	return newChanges(s, current, s.tellRow)
}

func (s *subtask) tellRow(key row.Row, before, after result) {
	switch {
	case before.ok && after.ok:
		// With a TTL even no change is news, or the state downstream would expire.
		if before.row != after.row || s.ttl.Millis != 0 {
			s.update(key, before.row, after.row)
		}
	case before.ok:
		s.emit(key, before.row, row.Delete)
	case after.ok:
		s.emit(key, after.row, row.Insert)
	}
}
