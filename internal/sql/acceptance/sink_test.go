package acceptance

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/sql/display"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// A ledger is an exactly-once sink. It takes upserts if its table has a primary key, and otherwise retractions.
type ledger struct {
	spec *table.Spec

	mu        sync.Mutex
	prepared  [][]row.Record // each until it is committed
	committed []row.Record
}

func (l *ledger) connector() table.Connector {
	return table.Connector{Sink: func(spec *table.Spec) (table.Sink, error) {
		sink := table.Sink{Write: table.Writing(l), Changes: table.Retractions}
		if l.spec = spec; len(spec.PrimaryKey) > 0 {
			sink.Changes = table.Upserts
		}
		var err error
		sink.Parallelism, err = strconv.Atoi(spec.Options.Text("sink.parallelism", "0"))
		return sink, err
	}}
}

// rows applies all changes. It fails if a retraction came without its row.
func (l *ledger) rows() (rows []string, err error) {
	printer := display.New(l.spec.Columns, l.spec.Zone)
	held := map[row.Row][]string{}
	for _, r := range l.committed {
		switch line, key := string(printer.AppendJSON(nil, r.Tail)), l.key(r.Tail); {
		case len(l.spec.PrimaryKey) > 0 && r.Kind.Retracts():
			delete(held, key)
		case len(l.spec.PrimaryKey) > 0:
			held[key] = []string{line}
		case !r.Kind.Retracts():
			held[r.Tail] = append(held[r.Tail], line)
		case len(held[r.Tail]) == 0:
			return nil, fmt.Errorf("%s is retracted, and is not in the table", line)
		default:
			held[r.Tail] = held[r.Tail][1:]
		}
	}
	for _, copies := range held {
		rows = append(rows, copies...)
	}
	return rows, nil
}

func (l *ledger) key(r row.Row) row.Row {
	var b row.Builder
	b.Begin(len(l.spec.PrimaryKey))
	for i, column := range l.spec.PrimaryKey {
		b.Copy(i, r, column)
	}
	return b.End()
}

func (l *ledger) Open(context.Context, *connector.Task, [][]byte) (connector.Writer[row.Record], error) {
	return &clerk{ledger: l}, nil
}

func (l *ledger) Commit(_ context.Context, transactions [][]byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range transactions {
		i, err := strconv.Atoi(string(id))
		if err != nil {
			return err
		}
		l.committed, l.prepared[i] = append(l.committed, l.prepared[i]...), nil
	}
	return nil
}

func (*ledger) Abort(context.Context, func(connector.Owner) bool) error { return nil }

// A clerk is a ledger's writer.
type clerk struct {
	*ledger
	written []row.Record
}

func (c *clerk) Write(_ context.Context, b connector.Batch[row.Record]) error {
	c.written = append(c.written, b.Records...)
	return nil
}

func (c *clerk) Prepare(context.Context, connector.Barrier) (connector.Prepared, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := []byte(strconv.Itoa(len(c.prepared)))
	c.prepared, c.written = append(c.prepared, slices.Clip(c.written)), nil
	return connector.Prepared{Transactions: [][]byte{id}}, nil
}

func (*clerk) Close() error { return nil }
