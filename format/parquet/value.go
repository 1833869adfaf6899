package parquet

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/parquetfile"
)

// A setter stores a value that is not null, or says why it does not fit.
type setter func(dst reflect.Value, v parquet.Value) error

// setterFor returns nil if no value of a column's type belongs in t.
func setterFor(t reflect.Type, f field, column parquet.Type) setter {
	_, isDecimal := parquetfile.Logical[*spec.DecimalType](column)
	_, isInteger := parquetfile.Logical[*spec.IntType](column)
	_, isString := parquetfile.Logical[*spec.StringType](column)
	_, isEnum := parquetfile.Logical[*spec.EnumType](column)
	_, isJSON := parquetfile.Logical[*spec.JsonType](column)
	_, isNull := parquetfile.Logical[*spec.NullType](column)
	plain := column.LogicalType() == nil || column.LogicalType().Value == nil
	switch kind, zero := column.Kind(), reflect.Zero(t); {
	case isNull: // as in a table whose column was all nulls
		return func(reflect.Value, parquet.Value) error { return nil }
	case t == timeType:
		return timeSetter(column)
	case t.Kind() == reflect.Bool && kind == parquet.Boolean:
		return func(dst reflect.Value, v parquet.Value) error { dst.SetBool(v.Boolean()); return nil }
	case t.Kind() == reflect.String && kind == parquet.ByteArray && (plain || isString || isEnum || isJSON && !f.has("json")):
		return func(dst reflect.Value, v parquet.Value) error {
			if plain && !f.has("bytes") && !utf8.Valid(v.ByteArray()) {
				return errors.New("the value is binary, not text; make the field a []byte")
			}
			dst.SetString(string(v.ByteArray()))
			return nil
		}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !isDecimal && (kind == parquet.ByteArray || kind == parquet.FixedLenByteArray):
		return func(dst reflect.Value, v parquet.Value) error {
			dst.SetBytes(append([]byte{}, v.ByteArray()...))
			return nil
		}
	case !zero.CanInt() && !zero.CanUint() && !zero.CanFloat():
	case (kind == parquet.Int32 || kind == parquet.Int64) && (plain || isInteger):
		return integerSetter(column)
	case kind == parquet.Float:
		return func(dst reflect.Value, v parquet.Value) error { return setFloat(dst, float64(v.Float())) }
	case kind == parquet.Double:
		return func(dst reflect.Value, v parquet.Value) error { return setFloat(dst, v.Double()) }
	case isDecimal && zero.CanFloat():
		return decimalSetter(column)
	}
	if !parquet.EqualTypes(writtenAs(f), column) {
		return nil
	}
	return column.AssignValue // a UUID, JSON, or a count of the unit that the tag gives
}

// writtenAs returns the type of the field's last column.
func writtenAs(f field) parquet.Type {
	alone := reflect.StructOf([]reflect.StructField{{Name: f.Name, Type: f.Type, Tag: f.Tag}})
	var node parquet.Node = parquet.SchemaOf(reflect.New(alone).Interface())
	for !node.Leaf() {
		node = node.Fields()[len(node.Fields())-1]
	}
	return node.Type()
}

func noFit[N int64 | uint64 | float64](dst reflect.Value, n N) error {
	return fmt.Errorf("%v does not fit in %v", n, dst.Type())
}

func integerSetter(column parquet.Type) setter {
	annotation, annotated := parquetfile.Logical[*spec.IntType](column)
	switch unsigned, short := annotated && !annotation.IsSigned, column.Kind() == parquet.Int32; {
	case unsigned && short:
		return func(dst reflect.Value, v parquet.Value) error { return setInt(dst, int64(v.Uint32())) }
	case unsigned:
		return func(dst reflect.Value, v parquet.Value) error { return setUint(dst, v.Uint64()) }
	case short:
		return func(dst reflect.Value, v parquet.Value) error { return setInt(dst, int64(v.Int32())) }
	}
	return func(dst reflect.Value, v parquet.Value) error { return setInt(dst, v.Int64()) }
}

func setInt(dst reflect.Value, n int64) error {
	switch {
	case dst.CanInt() && !dst.OverflowInt(n):
		dst.SetInt(n)
	case dst.CanUint() && n >= 0 && !dst.OverflowUint(uint64(n)):
		dst.SetUint(uint64(n))
	case dst.CanFloat():
		if dst.SetFloat(float64(n)); dst.Float() >= 1<<63 || int64(dst.Float()) != n {
			return noFit(dst, n)
		}
	default:
		return noFit(dst, n)
	}
	return nil
}

func setUint(dst reflect.Value, n uint64) error {
	if n <= math.MaxInt64 {
		return setInt(dst, int64(n))
	}
	if !dst.CanUint() || dst.OverflowUint(n) {
		return noFit(dst, n)
	}
	dst.SetUint(n)
	return nil
}

// setFloat also takes whole numbers, which pandas stores so if some are missing.
func setFloat(dst reflect.Value, x float64) error {
	switch {
	case dst.CanFloat() && !dst.OverflowFloat(x):
		dst.SetFloat(x)
		return nil
	case !dst.CanFloat() && x == math.Trunc(x) && math.Abs(x) < 1<<63:
		return setInt(dst, int64(x))
	}
	return noFit(dst, x)
}

func decimalSetter(column parquet.Type) setter {
	decimal, _ := parquetfile.Logical[*spec.DecimalType](column)
	const maxScale = 400 // beyond any float
	if decimal.Scale < 0 || decimal.Scale > maxScale {
		return nil
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimal.Scale)), nil)
	return func(dst reflect.Value, v parquet.Value) error {
		var n big.Int
		switch v.Kind() {
		case parquet.Int32:
			n.SetInt64(int64(v.Int32()))
		case parquet.Int64:
			n.SetInt64(v.Int64())
		default: // two's complement
			digits := v.ByteArray()
			if n.SetBytes(digits); len(digits) > 0 && digits[0] >= 0x80 {
				n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
			}
		}
		x, _ := new(big.Rat).SetFrac(&n, unit).Float64()
		return setFloat(dst, x)
	}
}

// timeSetter takes a time without a zone to be in UTC.
func timeSetter(column parquet.Type) setter {
	const day = 24 * 60 * 60
	var read func(parquet.Value) time.Time
	if stamp, ok := parquetfile.Logical[*spec.TimestampType](column); ok {
		switch stamp.Unit.Value.(type) {
		case *spec.MilliSeconds:
			read = func(v parquet.Value) time.Time { return time.UnixMilli(v.Int64()) }
		case *spec.MicroSeconds:
			read = func(v parquet.Value) time.Time { return time.UnixMicro(v.Int64()) }
		case *spec.NanoSeconds:
			read = func(v parquet.Value) time.Time { return time.Unix(0, v.Int64()) }
		}
	} else if _, ok := parquetfile.Logical[*spec.DateType](column); ok {
		read = func(v parquet.Value) time.Time { return time.Unix(int64(v.Int32())*day, 0) }
	} else if column.Kind() == parquet.Int96 {
		read = parquetfile.Int96Time
	}
	if read == nil {
		return nil
	}
	return func(dst reflect.Value, v parquet.Value) error {
		at, _ := reflect.TypeAssert[*time.Time](dst.Addr())
		*at = read(v).UTC()
		return nil
	}
}
