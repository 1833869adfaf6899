package formats

import (
	"github.com/parquet-go/parquet-go"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/parquetfile"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func parquetMeasure(stored parquet.Type) measure {
	digits := func(unit spec.TimeUnit) int {
		switch unit.Value.(type) {
		case *spec.MilliSeconds:
			return 3
		case *spec.MicroSeconds:
			return 6
		}
		return 9
	}
	if annotation := stored.LogicalType(); annotation != nil {
		switch l := annotation.Value.(type) {
		case *spec.DecimalType:
			return measure{types.Decimal, int(l.Scale)}
		case *spec.DateType:
			return measure{kind: types.Date}
		case *spec.TimeType:
			return measure{types.Time, digits(l.Unit)}
		case *spec.TimestampType:
			return measure{types.Timestamp, digits(l.Unit)}
		}
	}
	return measure{}
}

func parquetSetter(stored parquet.Type, t types.Type) setter[parquet.Value] {
	if _, ok := parquetfile.Logical[*spec.NullType](stored); ok { // as in a table whose column was all nulls
		return func(parquet.Value, *row.Builder, int) error { return nil }
	}
	integer, annotated := parquetfile.Logical[*spec.IntType](stored)
	switch kind, unsigned, m := stored.Kind(), annotated && !integer.IsSigned, parquetMeasure(stored); {
	case kind == parquet.Boolean:
		return before(parquet.Value.Boolean, boolSetter(t))
	case kind == parquet.Int32 && unsigned:
		return before(func(v parquet.Value) uint64 { return uint64(v.Uint32()) }, unsignedSetter(t))
	case kind == parquet.Int64 && unsigned:
		return before(parquet.Value.Uint64, unsignedSetter(t))
	case kind == parquet.Int32:
		return before(func(v parquet.Value) int64 { return int64(v.Int32()) }, wordSetter(m, t))
	case kind == parquet.Int64:
		return before(parquet.Value.Int64, wordSetter(m, t))
	case kind == parquet.Int96:
		return before(func(v parquet.Value) int64 { return parquetfile.Int96Time(v).UnixMicro() }, wordSetter(measure{types.Timestamp, 6}, t))
	case kind == parquet.Float:
		return before(func(v parquet.Value) float64 { return float64(v.Float()) }, floatSetter(t))
	case kind == parquet.Double:
		return before(parquet.Value.Double, floatSetter(t))
	default:
		return before(parquet.Value.ByteArray, bytesSetter(m, t))
	}
}

// parquetLeaf returns the column for a scalar type, and what makes its values.
func parquetLeaf(t types.Type, arena *row.Arena) (parquet.Node, func(r row.Row, i int) parquet.Value) {
	unit := parquet.Millisecond
	if t.Precision > 3 {
		unit = parquet.Microsecond
	}
	var node parquet.Node
	switch t.Kind {
	case types.Boolean:
		return parquet.Leaf(parquet.BooleanType), func(r row.Row, i int) parquet.Value { return parquet.BooleanValue(r.Word(i) != 0) }
	case types.Float:
		return parquet.Leaf(parquet.FloatType), func(r row.Row, i int) parquet.Value { return parquet.FloatValue(float32(r.Float(i))) }
	case types.Double:
		return parquet.Leaf(parquet.DoubleType), func(r row.Row, i int) parquet.Value { return parquet.DoubleValue(r.Float(i)) }
	case types.String, types.Bytes:
		if node = parquet.String(); t.Kind == types.Bytes {
			node = parquet.Leaf(parquet.ByteArrayType)
		}
		return node, func(r row.Row, i int) parquet.Value { return parquet.ByteArrayValue(view(r.Text(i))) }
	case types.Decimal:
		size := decimalSize(t.Precision)
		return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(size)), func(r row.Row, i int) parquet.Value {
			return parquet.FixedLenByteArrayValue(twosComplement((*[16]byte)(arena.Take(16)), r.Decimal(i), size))
		}
	case types.Date:
		node = parquet.Date()
	case types.Time:
		node = parquet.TimeAdjusted(unit, false)
	case types.Timestamp, types.TimestampLTZ:
		node = parquet.TimestampAdjusted(unit, t.Kind == types.TimestampLTZ)
	case types.Months:
		node = parquet.Int(32)
	case types.Duration:
		node = parquet.Int(64)
	default:
		node = parquet.Int(8 << (t.Kind - types.TinyInt))
	}
	count := counter(parquetMeasure(node.Type()), t)
	if node.Type().Kind() == parquet.Int32 {
		return node, func(r row.Row, i int) parquet.Value { return parquet.Int32Value(int32(count(r.Word(i)))) }
	}
	return node, func(r row.Row, i int) parquet.Value { return parquet.Int64Value(count(r.Word(i))) }
}
