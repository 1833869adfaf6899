package operator

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// A LookupJoin matches each record with the rows that a table has for its Head now.
type LookupJoin struct {
	Joining
	// Without Lookup, each subtask reads all of Source when it starts, and finds rows by the fields in Key.
	Lookup table.Lookup
	Source table.Source
	Key    []int
}

// maxLoaded is the most bytes of a table that is read whole.
const maxLoaded = 1 << 30

// Add implements [Operator].
func (o LookupJoin) Add(at Site) Stream {
	if o.Lookup != nil {
		return chain(at, o.Lookup(at.Inputs[0], at.Name), func(c *engine.Context, out *output) engine.Receiver[table.Found] {
			j := o.compile(c, out)
			return func(found []table.Found, times []int64) {
				for i, f := range found {
					j.lookedUp(f.Record, f.Rows, times[i])
				}
			}
		})
	}
	return chain(at, at.Inputs[0], func(c *engine.Context, out *output) engine.Receiver[row.Record] {
		j, rows := o.compile(c, out), map[row.Row][]row.Row{}
		c.OnOpen = append(c.OnOpen, func(ctx context.Context) error { return o.load(ctx, c, j, rows) })
		return func(records []row.Record, times []int64) {
			for i, r := range records {
				j.lookedUp(r, rows[r.Head], times[i])
			}
		}
	})
}

// lookedUp emits what a left row, in Tail, gives with the rows that a table has for its key.
func (j *joiner) lookedUp(r row.Record, rows []row.Row, time int64) {
	emit, matched := func(right row.Row) { j.EmitAt(pair(0, r.Tail, right, r.Kind), time) }, false
	if j.Gathers {
		j.gathered.Begin(1)
		emit = func(right row.Row) { j.gathered.SetRow(j.gathered.Grow(1), right) }
	}
	for _, found := range rows {
		if j.matches(r.Tail, found) {
			matched = true
			emit(found)
		}
	}
	if !matched && j.Kind == Left {
		emit(j.nulls[1])
	}
	if j.Gathers {
		j.EmitAt(pair(0, r.Tail, j.gathered.EndArray(), r.Kind), time)
	}
}

func (o LookupJoin) load(ctx context.Context, c *engine.Context, j *joiner, rows map[row.Row][]row.Row) error {
	var b row.Builder
	size := 0
	return readAll(ctx, c.ConnectorTask(), o.Source, func(r row.Row) error {
		b.Begin(len(o.Key))
		for i, field := range o.Key {
			b.Copy(i, r, field)
		}
		if key := b.End(); !j.hopeless(key) {
			rows[key] = append(rows[key], row.Row(strings.Clone(string(r))))
		}
		if size += len(r); size > maxLoaded {
			return fault.Permanentf("the table is over %d MiB, too much to hold for lookups: join it without FOR SYSTEM_TIME", maxLoaded>>20)
		}
		return nil
	})
}

func readAll(ctx context.Context, task *connector.Task, source table.Source, take func(row.Row) error) error {
	splits, err := source.Splits(ctx)
	for i := 0; i < len(splits) && err == nil; i++ {
		var reader connector.Reader[row.Record]
		if reader, err = source.Open(ctx, task, splits[i]); err == nil {
			err = errors.Join(readSplit(ctx, reader, source.SkipBad, take), reader.Close())
		}
	}
	return err
}

func readSplit(ctx context.Context, reader connector.Reader[row.Record], skipBad bool, take func(row.Row) error) error {
	if n, ok := reader.(connector.Notifier); ok {
		n.Notify(func() {})
	}
	for ctx.Err() == nil {
		b := batch{KeepBad: skipBad}
		err := reader.Read(ctx, &b, maxPairs)
		for _, r := range b.Records {
			if err := take(r.Tail); err != nil {
				return err
			}
		}
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a failure
			return nil
		case err != nil:
			return err
		case len(b.Records)+len(b.Bad) == 0:
			time.Sleep(10 * time.Millisecond)
		}
	}
	return ctx.Err()
}
