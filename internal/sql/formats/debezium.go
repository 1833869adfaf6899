package formats

import (
	"errors"
	"fmt"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// The fields of Debezium's envelope, which is read and written as a row of JSON.
const (
	fieldBefore = iota
	fieldAfter
	fieldOp
	fieldPayload // which holds the others, if the schema is included
)

type debezium struct {
	json       *jsonOptions
	envelope   []types.Field
	withSchema bool
}

func newDebezium(spec table.FormatSpec) (table.Encoding, error) {
	image := types.RowOf(spec.Columns...)
	f := debezium{
		json:       readJSONOptions(spec),
		envelope:   []types.Field{{Name: "before", Type: image}, {Name: "after", Type: image}, {Name: "op", Type: types.Of(types.String)}},
		withSchema: spec.Options.Bool("schema-include", false),
	}
	f.json.numericDates = true
	return table.Encoding{Format: f, Changes: table.Retractions, SkipBad: f.json.lenient}, checkColumns("debezium-json", spec.Columns, fitsJSON)
}

func (debezium) Extension() string { return ".jsonl" }

func (f debezium) NewDecoder() (decoder, error) {
	read := f.json.documentReader(append(f.envelope[:fieldPayload:fieldPayload], types.Field{Name: "payload", Type: types.RowOf(f.envelope...)}))
	return decodeFunc(func(data []byte, record *row.Record) error {
		r, err := read(row.Seal(data))
		switch {
		case err != nil:
			return err
		case r.IsNull(fieldOp) && !r.IsNull(fieldPayload) && !f.withSchema:
			return errors.New(`the change is inside a "payload"; set 'debezium-json.schema-include' to true`)
		case !f.withSchema:
			return decodeChange(r, record)
		case !r.IsNull(fieldPayload):
			return decodeChange(r.Row(fieldPayload), record)
		case !r.IsNull(fieldOp):
			return errors.New(`the change is not inside a "payload"; set 'debezium-json.schema-include' to false`)
		}
		return format.ErrSkip // a tombstone
	}), nil
}

func decodeChange(envelope row.Row, record *row.Record) error {
	op, before, after := envelope.Text(fieldOp), envelope.Row(fieldBefore), envelope.Row(fieldAfter)
	switch op {
	case "c", "r":
		*record = row.Record{Tail: after}
	case "u":
		*record = row.Record{Head: before, Tail: after, Kind: row.After}
	case "d":
		*record = row.Record{Tail: before, Kind: row.Delete}
	default:
		return within("op", refuse(op, "is not one of Debezium's operations c, r, u and d"))
	}
	switch {
	case record.Kind != row.Insert && envelope.IsNull(fieldBefore):
		return fmt.Errorf(`the change %q has no "before"; if it is from PostgreSQL, set the table's REPLICA IDENTITY to FULL`, op)
	case record.Kind != row.Delete && envelope.IsNull(fieldAfter):
		return fmt.Errorf(`the change %q has no "after"`, op)
	}
	return nil
}

// NewEncoder writes an update as a deletion and a creation, as Flink does.
func (f debezium) NewEncoder() (encoder, error) {
	if f.withSchema {
		return nil, errors.New("'debezium-json.schema-include' is only for reading")
	}
	write := f.json.objectWriter(f.envelope)
	var b row.Builder
	return encodeFunc(func(dst []byte, record *row.Record) ([]byte, error) {
		image, op := fieldAfter, "c"
		if record.Kind.Retracts() {
			image, op = fieldBefore, "d"
		}
		b.Begin(len(f.envelope))
		b.SetRow(image, record.Tail)
		b.SetText(fieldOp, op)
		return write(dst, b.End())
	}), nil
}
