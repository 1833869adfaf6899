// Package formats is SQL's built-in formats, with Flink's options and its spellings of values.
//
// A format is compiled from its columns into a tree of closures, one for each part of a type, that
// go straight between bytes and a [row.Builder]. Closures keep builders and buffers, so each
// decoder and encoder compiles its own. A value that does not fit is a [format.FieldError] with
// the path of its column.
package formats

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// Builtin returns the formats by name.
func Builtin() map[string]table.Format {
	return map[string]table.Format{
		"csv":            newCSV,
		"json":           newJSON,
		"debezium-json":  newDebezium,
		"raw":            newRaw,
		"avro":           newAvro,
		"avro-confluent": newConfluent,
		"parquet":        newParquet,
		"protobuf":       newProtobuf,
	}
}

type (
	decoder = format.Decoder[row.Record]
	encoder = format.Encoder[row.Record]
)

// messages is a format whose records are messages, or lines of a file.
type messages struct {
	extension  string
	newDecoder func() (decoder, error)
	newEncoder func() (encoder, error)
}

func (m messages) Extension() string            { return m.extension }
func (m messages) NewDecoder() (decoder, error) { return m.newDecoder() }
func (m messages) NewEncoder() (encoder, error) { return m.newEncoder() }

var errTooLarge = fmt.Errorf("the record is larger than the limit of %d MiB", format.MaxRecordSize>>20)

type decodeFunc func(data []byte, record *row.Record) error

func (f decodeFunc) Decode(data []byte, record *row.Record) error {
	if len(data) > format.MaxRecordSize {
		return errTooLarge
	}
	return f(data, record)
}

type encodeFunc func(dst []byte, record *row.Record) ([]byte, error)

// Append does not write what could not be read back.
func (f encodeFunc) Append(dst []byte, record *row.Record) ([]byte, error) {
	out, err := f(dst, record)
	switch {
	case err != nil:
		return dst, err
	case len(out)-len(dst) > format.MaxRecordSize:
		return dst, errTooLarge
	}
	return out, nil
}

// An appender adds field i of r to dst.
type appender func(dst []byte, r row.Row, i int) ([]byte, error)

// checkColumns refuses the first column of a type that a format cannot hold.
func checkColumns(name string, columns []types.Field, holds func(types.Type) bool) error {
	for _, c := range columns {
		if !holds(c.Type) {
			return fmt.Errorf("the format %s cannot hold the column %q of type %v", name, c.Name, c.Type)
		}
	}
	return nil
}

// throughout returns a test of a type and all its parts.
func throughout(test func(types.Type) bool) func(types.Type) bool {
	return func(t types.Type) bool {
		return test(t) && !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !throughout(test)(f.Type) })
	}
}

// isScalar reports whether values of t have no parts, and mean something outside the job.
func isScalar(t types.Type) bool { return t.Kind < types.Array }

// refuse returns an error that reads as the value and then the complaint. [within] gives it a column.
func refuse(value, complaint string, args ...any) error {
	return &format.FieldError{Value: strings.Clone(value), Err: errors.New(words.Excerpt(value) + " " + fmt.Sprintf(complaint, args...))}
}

func outOfRange(value any, t types.Type) error {
	return refuse(fmt.Sprint(value), "is out of range for %v", t)
}

// within makes an error that of a column, or of something inside it.
func within(column string, err error) error {
	inner, ok := errors.AsType[*format.FieldError](err)
	switch {
	case !ok:
		return &format.FieldError{Column: column, Err: err}
	case inner.Column != "":
		column += "." + inner.Column
	}
	return &format.FieldError{Column: column, Value: inner.Value, Err: inner.Err}
}
