package acceptance

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// A tuple is the columns a, b, c and s of a table, as SQL spells them.
type tuple [4]string

func (t tuple) String() string { return "(" + strings.Join(t[:], ", ") + ")" }

func (t tuple) row() row.Row {
	var b row.Builder
	b.Begin(len(t))
	for i, value := range t {
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			b.SetWord(i, n)
		} else if value != "NULL" {
			b.SetText(i, strings.Trim(value, "'"))
		}
	}
	return b.End()
}

// A change comes after its split has been silent for some polls.
type change struct {
	kind row.Kind
	tuple
	pauses int
}

func (c change) String() string {
	return strings.Repeat(".", c.pauses) + c.kind.String() + c.tuple.String()
}

// A history is all that happens to a table. It is also the source that tells it.
type history struct {
	changes table.Changes
	keyed   bool // by a
	delay   int  // of a watermark on the second in c, or zero for none
	splits  [][]change
	final   []tuple
}

// maxRows bounds a table at any time.
const maxRows = 9

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomHistory(r *rand.Rand) *history {
	h := &history{changes: pick(r, table.Appends, table.Retractions, table.Retractions, table.Upserts), splits: make([][]change, 1+r.IntN(3))}
	h.keyed = h.changes == table.Upserts || r.IntN(4) == 0
	hurried := r.IntN(4) == 0
	tell := func(split int, kind row.Kind, t tuple) {
		c := change{kind: kind, tuple: t}
		if !hurried {
			c.pauses = pick(r, 0, 0, 1, 1, 3)
		}
		h.splits[split] = append(h.splits[split], c)
	}
	var homes []int // the split of each final row, in which all its changes must be
	for range r.IntN(32) {
		t := tuple{pick(r, "NULL", "0", "1", "1", "2", "3"), pick(r, "NULL", "0", "1", "2", "2"), pick(r, "NULL", "-2", "0", "1", "3", "5"), pick(r, "NULL", "''", "'x'", "'x'", "'longer than a slot'")}
		split, old := r.IntN(len(h.splits)), -1
		if h.keyed {
			key := r.IntN(maxRows - 2)
			t[0], split = strconv.Itoa(key), key%len(h.splits)
			old = slices.IndexFunc(h.final, func(o tuple) bool { return o[0] == t[0] })
		} else if r.IntN(maxRows) < len(h.final)-2 && h.changes != table.Appends {
			old = r.IntN(len(h.final))
		} else if len(h.final) > 0 && r.IntN(5) == 0 {
			t = pick(r, h.final...)
		}
		switch {
		case old < 0 && len(h.final) < maxRows:
			tell(split, row.Insert, t)
			h.final, homes = append(h.final, t), append(homes, split)
		case old < 0 || h.changes == table.Appends:
		case r.IntN(3) > 0:
			if h.changes == table.Retractions {
				tell(homes[old], row.Before, h.final[old])
			}
			tell(homes[old], row.After, t)
			h.final[old] = t
		default:
			if t = h.final[old]; h.changes == table.Upserts {
				t = tuple{t[0], "NULL", "NULL", "NULL"}
			}
			tell(homes[old], row.Delete, t)
			h.final, homes = slices.Delete(h.final, old, old+1), slices.Delete(homes, old, old+1)
		}
	}
	return h
}

func (h *history) Splits(context.Context) (all []connector.Split, _ error) {
	for i := range h.splits {
		all = append(all, connector.Split{ID: strconv.Itoa(i), Position: []byte{0}})
	}
	return all, nil
}

func (h *history) Open(_ context.Context, _ *connector.Task, split connector.Split) (connector.Reader[row.Record], error) {
	i, err := strconv.Atoi(split.ID)
	return &teller{changes: h.splits[i], next: int(split.Position[0])}, err
}

type teller struct {
	changes      []change
	next, paused int
}

func (r *teller) Read(_ context.Context, b *connector.Batch[row.Record], limit int) error {
	for ; r.next < len(r.changes); r.next, r.paused = r.next+1, 0 {
		c := r.changes[r.next]
		if len(b.Records) == limit {
			return nil
		} else if r.paused < c.pauses {
			if len(b.Records) == 0 {
				r.paused++
			}
			return nil
		}
		b.Records = append(b.Records, row.Record{Kind: c.kind, Tail: c.row()})
	}
	return io.EOF
}

func (r *teller) Position() ([]byte, error) { return []byte{byte(r.next)}, nil }

func (*teller) Close() error { return nil }

// A database is the tables t0, t1 and so on.
type database []*history

func (d database) connector() table.Connector {
	return table.Connector{Source: func(spec *table.Spec) (table.Source, error) {
		h := d[spec.Name[1]-'0']
		return table.Source{Source: h, Changes: h.changes, Bounded: true}, nil
	}}
}

// forWeir declares the tables, with their changes as comments. A dot is a pause.
func (d database) forWeir() string {
	var b strings.Builder
	for i, h := range d {
		more := ""
		if h.delay > 0 {
			more = fmt.Sprintf(timeColumn, h.delay)
		}
		if h.keyed {
			more += ", PRIMARY KEY (a) NOT ENFORCED"
		}
		fmt.Fprintf(&b, "CREATE TABLE t%d (a INT, b INT, c BIGINT, s STRING%s) WITH ('connector' = 'history'); -- %s\n",
			i, more, []string{"appends", "upserts", "retractions"}[h.changes])
		for _, split := range h.splits {
			fmt.Fprintf(&b, "-- %v\n", split)
		}
	}
	return b.String()
}

// forSQLite makes the final tables.
func (d database) forSQLite() string {
	var b strings.Builder
	for i, h := range d {
		fmt.Fprintf(&b, "CREATE TABLE t%d (a INT, b INT, c INT, s TEXT);\n", i)
		for _, t := range h.final {
			fmt.Fprintf(&b, "INSERT INTO t%d VALUES %v;\n", i, t)
		}
	}
	return b.String()
}
