package operator

import (
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/row"
)

// A result is what an operator has emitted for a key, if anything.
type result struct {
	row row.Row
	ok  bool
}

func some(r row.Row) result { return result{r, true} }

// changes emits for an operator that has at most one row for each key, which goes out with the key
// in Head. While it folds, only the first and the last result of a key in each mini-batch count.
type changes struct {
	*subtask
	// current returns the result of the current key.
	current func() result

	index   map[row.Row]struct{}
	keys    []row.Row
	befores []result
	records int
}

func (s *subtask) newChanges(current func() result) *changes {
	c := &changes{subtask: s, current: current, index: map[row.Row]struct{}{}}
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
func (c *changes) around(key row.Row, change func()) {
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

func (c *changes) tell(key row.Row, before, after result) {
	switch {
	case before.ok && after.ok:
		// With a TTL even no change is news, or the state downstream would expire.
		if before.row != after.row || c.ttl.Millis != 0 {
			c.update(key, before.row, after.row)
		}
	case before.ok:
		c.emit(key, before.row, row.Delete)
	case after.ok:
		c.emit(key, after.row, row.Insert)
	}
}

func (c *changes) flush() {
	c.table.Visit(c.keys, func(i int) { c.tell(c.keys[i], c.befores[i], c.current()) })
	clear(c.index)
	clear(c.befores)
	c.keys, c.befores, c.records = c.keys[:0], c.befores[:0], 0
}
