// Package connectors gives SQL its built-in connectors, under Flink's names and options.
//
// Each is a thin layer over one of Weir's connectors, and has its guarantees. A connector reads
// all its options in one place, whether the table is read or written. No error or warning holds a
// secret: since an error with a place quotes the script, one about a secret option has none.
package connectors

import (
	"maps"
	"slices"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// Builtin returns the connectors by name.
func Builtin() map[string]table.Connector {
	return map[string]table.Connector{
		"blackhole":    {Sink: blackholeSink},
		"datagen":      {Source: datagenSource},
		"filesystem":   {Metadata: fileMetadata, Source: fileSource, Sink: fileSink},
		"jdbc":         {Source: jdbcSource, Sink: jdbcSink, Lookup: jdbcLookup},
		"kafka":        kafkaConnector(false),
		"upsert-kafka": kafkaConnector(true),
		"print":        {Sink: printSink},
	}
}

// A batch is one of a table's records.
type batch = connector.Batch[row.Record]

// encoding returns the format that an option names, for some columns. Its options are under the
// prefix and its name. If that fails, a mistake is noted or else an error returned.
func encoding(spec *table.Spec, prefix string, columns []types.Field, inFile bool) (table.Encoding, error) {
	o := spec.Options.Under(prefix)
	name, ok := o.Lookup("format")
	format := spec.Formats[name]
	switch known := slices.Sorted(maps.Keys(spec.Formats)); {
	case !ok:
		o.Require("format")
	case format == nil:
		o.Refuse("format", "there is no format '%s'%s", name, words.Suggest(name, known))
	default:
		return format(table.FormatSpec{Columns: columns, Options: o.Under(name + "."), Zone: spec.Zone, File: inFile})
	}
	return table.Encoding{}, o.Mistakes()
}

// A part is some of a table's columns, by their indexes, as a row of its own holds them.
type part []int

// columnsWhere returns the part of the columns for which keep is true.
func columnsWhere(spec *table.Spec, keep func(column int) bool) (p part) {
	for i := range spec.Columns {
		if keep(i) {
			p = append(p, i)
		}
	}
	return p
}

func (p part) lacks(column int) bool { return !slices.Contains(p, column) }

func (p part) fields(spec *table.Spec) []types.Field {
	fields := make([]types.Field, len(p))
	for i, column := range p {
		fields[i] = spec.Columns[column]
	}
	return fields
}

// cut returns the part's own row.
func (p part) cut(b *row.Builder, whole row.Row) row.Row {
	b.Begin(len(p))
	for i, column := range p {
		b.Copy(i, whole, column)
	}
	return b.End()
}

// paste sets the part's columns in a whole row.
func (p part) paste(b *row.Builder, own row.Row) {
	for i, column := range p {
		b.Copy(column, own, i)
	}
}

func names(fields []types.Field) []string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.Name
	}
	return list
}

// splitUpdates makes two records of each update that an encoding gave as one.
func splitUpdates(source connector.Source[row.Record], e table.Encoding) connector.Source[row.Record] {
	if e.Changes != table.Retractions {
		return source
	}
	return table.Adapt(source, func() table.Converter[row.Record, row.Record] {
		return func(in, out *batch, _ func(int) string) error {
			for i, r := range in.Records {
				if r.Kind == row.After && r.Head != "" {
					out.Records = append(out.Records, row.Record{Tail: r.Head, Kind: row.Before})
				}
				out.Records = append(out.Records, row.Record{Tail: r.Tail, Kind: r.Kind})
				for len(in.Times) > 0 && len(out.Times) < len(out.Records) {
					out.Times = append(out.Times, in.Times[i])
				}
			}
			return nil
		}
	})
}

// mapSink returns a sink that converts each record. It calls open for each writer.
func mapSink[U any](sink connector.Sink[U], open func() func(row.Record) (U, error)) connector.Sink[row.Record] {
	return table.AdaptSink(sink, func() func(batch, *connector.Batch[U]) error {
		convert := open()
		return func(in batch, out *connector.Batch[U]) error {
			for _, r := range in.Records {
				converted, err := convert(r)
				if err != nil {
					return err
				}
				out.Records = append(out.Records, converted)
			}
			return nil
		}
	})
}
