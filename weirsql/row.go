package weirsql

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// A Row is a record of any table, for a sink of [RegisterSink] that has no struct for it. Its methods
// take the index of a column, and panic if that has another type. A NULL reads as zero.
type Row struct {
	values row.Row
	of     *rowType
}

type rowType struct {
	columns []types.Field
	zone    calendar.Zone
}

func (r Row) must(i int, fits bool, method string) {
	if !fits {
		r.misread(i, method)
	}
}

func (r Row) misread(i int, method string) {
	panic(fmt.Sprintf("weirsql: Row.%s of the column %s, which is %v", method, r.of.columns[i].Name, r.of.columns[i].Type))
}

func (r Row) kind(i int) types.Kind { return r.of.columns[i].Type.Kind }

// IsNull reports whether a column is NULL.
func (r Row) IsNull(i int) bool { return r.values.IsNull(i) }

// Bool returns a BOOLEAN.
func (r Row) Bool(i int) bool {
	r.must(i, r.kind(i) == types.Boolean, "Bool")
	return r.values.Word(i) != 0
}

// Int returns an integer.
func (r Row) Int(i int) int64 {
	r.must(i, r.kind(i).IsInteger(), "Int")
	return r.values.Word(i)
}

// Float returns a FLOAT or a DOUBLE.
func (r Row) Float(i int) float64 {
	r.must(i, r.kind(i).Form() == types.AsFloat, "Float")
	return r.values.Float(i)
}

// String returns a STRING, or the bytes of a BYTES. It shares the memory of a batch: clone it to keep it for long.
func (r Row) String(i int) string {
	r.must(i, r.kind(i) == types.String || r.kind(i) == types.Bytes, "String")
	return r.values.Text(i)
}

// Time returns a timestamp in UTC. One without a zone has the same fields there.
func (r Row) Time(i int) time.Time {
	if r.must(i, r.kind(i).IsTimestamp(), "Time"); r.IsNull(i) {
		return time.Time{}
	}
	return time.UnixMicro(r.values.Word(i)).UTC()
}

// AppendText appends a column of any type as a cast to STRING spells it, and nothing for a NULL.
func (r Row) AppendText(dst []byte, i int) []byte {
	if r.IsNull(i) {
		return dst
	}
	return text.Append(dst, r.values, i, r.of.columns[i].Type, &r.of.zone)
}
