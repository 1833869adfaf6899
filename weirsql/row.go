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
	kinds   []types.Kind
	zone    calendar.Zone
}

func (t *rowType) misread(i int, method string) string {
	return fmt.Sprintf("weirsql: Row.%s of the column %s, which is %v", method, t.columns[i].Name, t.columns[i].Type)
}

// IsNull reports whether a column is NULL.
func (r Row) IsNull(i int) bool { return r.values.IsNull(i) }

// Bool returns a BOOLEAN.
func (r Row) Bool(i int) bool {
	if r.of.kinds[i] != types.Boolean {
		panic(r.of.misread(i, "Bool"))
	}
	return r.values.Word(i) != 0
}

// Int returns an integer.
func (r Row) Int(i int) int64 {
	if !r.of.kinds[i].IsInteger() {
		panic(r.of.misread(i, "Int"))
	}
	return r.values.Word(i)
}

// Float returns a FLOAT or a DOUBLE.
func (r Row) Float(i int) float64 {
	if r.of.kinds[i].Form() != types.AsFloat {
		panic(r.of.misread(i, "Float"))
	}
	return r.values.Float(i)
}

// String returns a STRING, or the bytes of a BYTES. It shares the memory of a batch: clone it to keep it for long.
func (r Row) String(i int) string {
	if r.of.kinds[i] != types.String && r.of.kinds[i] != types.Bytes {
		panic(r.of.misread(i, "String"))
	}
	return r.values.Text(i)
}

// Time returns a timestamp in UTC. One without a zone has the same fields there.
func (r Row) Time(i int) time.Time {
	if !r.of.kinds[i].IsTimestamp() {
		panic(r.of.misread(i, "Time"))
	}
	if r.IsNull(i) {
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
