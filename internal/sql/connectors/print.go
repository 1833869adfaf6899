package connectors

import (
	"context"
	"os"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/text"
)

func printSink(spec *table.Spec) (table.Sink, error) {
	prefix := spec.Options.Text("print-identifier", "")
	if prefix != "" {
		prefix += "> "
	}
	var options []console.Option
	if spec.Options.Bool("standard-error", false) {
		options = append(options, console.To(os.Stderr))
	}
	sink := mapSink(console.Sink[string](options...), func() func(row.Record) (string, error) {
		var arena row.Arena
		line, zone := []byte(prefix), calendar.In(spec.Zone)
		return func(r row.Record) (string, error) {
			line = append(append(line[:len(prefix)], r.Kind.String()...), '[')
			for i, column := range spec.Columns {
				if i > 0 {
					line = append(line, ", "...)
				}
				if r.Tail.IsNull(i) {
					line = append(line, "null"...)
				} else {
					line = text.Append(line, r.Tail, i, column.Type, &zone)
				}
			}
			line = append(line, ']')
			return arena.Text(line), nil
		}
	})
	return table.Sink{Write: table.Writing(sink), Changes: table.Retractions, Parallelism: parallelism(spec.Options, "sink.parallelism")}, nil
}

func blackholeSink(spec *table.Spec) (table.Sink, error) {
	return table.Sink{Write: table.Writing(blackhole{}), Changes: table.Retractions, Parallelism: parallelism(spec.Options, "sink.parallelism")}, nil
}

// A blackhole is a sink, and its writer, that drops all records.
type blackhole struct{}

func (b blackhole) Open(context.Context, *connector.Task, [][]byte) (connector.Writer[row.Record], error) {
	return b, nil
}

func (blackhole) Write(context.Context, batch) error { return nil }

func (blackhole) Prepare(context.Context, connector.Barrier) (connector.Prepared, error) {
	return connector.Prepared{}, nil
}

func (blackhole) Close() error { return nil }
