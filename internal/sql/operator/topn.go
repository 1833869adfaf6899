package operator

import "github.com/weir/weir/internal/sql/row"

// A TopN emits the first rows of each key as they change, in Tail. If they are Numbered, their rank is in Head.
// With retractions it keeps all rows, since any may rise again.
type TopN struct {
	Sorting
	N        int
	Numbered bool
}

type topN struct {
	*subtask
	TopN
	rows    *shelf
	changes *changes[[]placed]
}

type placed struct {
	place string
	row   row.Row
}

// Add implements [Operator].
func (o TopN) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		t := &topN{subtask: s, TopN: o, rows: o.compile(s, s.ttl)}
		if t.changes = newChanges(s, t.top, t.tellMembers); o.Numbered {
			t.changes.tell = t.tellRanks
		}
		return []handler{t.take}
	})
}

func (t *topN) take(r row.Record) {
	switch {
	case t.Updating:
		t.changes.around(r.Head, func() { t.rows.apply(r) })
	case t.rows.full(t.N, r.Tail):
	case t.Numbered || t.fold > 0 && len(t.Order) > 0:
		t.changes.around(r.Head, func() { t.rows.apply(r); t.rows.trim(t.N) })
	default: // which need not look at the other rows
		t.rows.apply(r)
		if last, out := t.rows.trim(t.N); out {
			t.emit("", last, row.Delete)
		}
		t.emit("", r.Tail, row.Insert)
	}
}

func (t *topN) top() (top []placed) {
	t.rows.Ascend(nil, nil, func(place string, r row.Row) bool {
		if top == nil {
			top = make([]placed, 0, min(t.N, 16))
		}
		top = append(top, placed{place, r})
		return len(top) < t.N
	})
	return top
}

func (t *topN) tellRanks(_ row.Row, before, after []placed) {
	for i := range max(len(before), len(after)) {
		switch rank := int64(i + 1); {
		case i >= len(before):
			t.emit(t.word(rank), after[i].row, row.Insert)
		case i >= len(after):
			t.emit(t.word(rank), before[i].row, row.Delete)
		case before[i].row != after[i].row:
			t.update(t.word(rank), before[i].row, after[i].row)
		}
	}
}

func (t *topN) tellMembers(_ row.Row, before, after []placed) {
	lacking := func(these, others []placed, kind row.Kind) {
		for _, p := range these {
			for len(others) > 0 && others[0].place < p.place {
				others = others[1:]
			}
			if len(others) == 0 || others[0] != p {
				t.emit("", p.row, kind)
			}
		}
	}
	lacking(before, after, row.Delete)
	lacking(after, before, row.Insert)
}
