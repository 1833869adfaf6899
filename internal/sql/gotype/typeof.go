package gotype

import (
	"fmt"
	"math/big"
	"reflect"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir/weir/internal/sql/types"
)

// A class is a set of Go types that are converted alike.
type class uint8

const (
	rawClass class = iota
	boolClass
	integerClass
	floatClass
	ratClass
	stringClass
	bytesClass // a slice or an array of bytes
	timeClass
	durationClass
	pointerClass
	nullClass // sql.Null[T] and its kin: a value, and then whether it is valid
	listClass // a slice or an array
	mapClass
	structClass
	anyClass
)

// classOf makes a type that holds itself raw, since no SQL type does.
func classOf(g reflect.Type) class {
	c := outerClass(g)
	if c == pointerClass && g.Name() == "" || !reaches(g, g, map[reflect.Type]bool{}) {
		return c
	}
	return rawClass
}

func outerClass(g reflect.Type) class {
	switch kind := g.Kind(); {
	case g == reflect.TypeFor[time.Duration]():
		return durationClass
	case kind == reflect.Bool:
		return boolClass
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return integerClass
	case kind == reflect.Float32, kind == reflect.Float64:
		return floatClass
	case kind == reflect.String:
		return stringClass
	case kind == reflect.Pointer:
		return pointerClass
	case kind == reflect.Slice, kind == reflect.Array:
		if g.Elem().Kind() == reflect.Uint8 {
			return bytesClass
		}
		return listClass
	case kind == reflect.Map:
		return mapClass
	case kind == reflect.Interface && g.NumMethod() == 0:
		return anyClass
	case kind != reflect.Struct, reflect.PointerTo(g).Implements(reflect.TypeFor[proto.Message]()):
		return rawClass
	case g.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return timeClass
	case g.ConvertibleTo(reflect.TypeFor[big.Rat]()):
		return ratClass
	case g.PkgPath() == "database/sql" && g.NumField() == 2 && g.Field(1).Name == "Valid":
		return nullClass
	case len(allFields(g)) > 0:
		return structClass
	}
	return rawClass
}

// partsOf returns the types that g is converted by way of.
func partsOf(g reflect.Type) (parts []reflect.Type) {
	switch outerClass(g) {
	case pointerClass, listClass:
		return []reflect.Type{g.Elem()}
	case nullClass:
		return []reflect.Type{g.Field(0).Type}
	case mapClass:
		return []reflect.Type{g.Key(), g.Elem()}
	case structClass:
		for _, f := range allFields(g) {
			parts = append(parts, f.goType)
		}
	}
	return parts
}

func reaches(from, to reflect.Type, seen map[reflect.Type]bool) bool {
	seen[from] = true
	for _, part := range partsOf(from) {
		if part == to && to.Name() != "" || !seen[part] && reaches(part, to, seen) {
			return true
		}
	}
	return false
}

// Nullable reports whether a value of g can stand for NULL.
func Nullable(g reflect.Type) bool {
	switch g.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		return true
	}
	c := outerClass(g)
	return c == nullClass || c == timeClass
}

// NullableFields is [Nullable] for each column of a struct.
func NullableFields(g reflect.Type) (all []bool) {
	for g.Kind() == reflect.Pointer {
		g = g.Elem()
	}
	fields, _ := fieldsOf(g) // [TypeOf] reports any mistake
	for _, f := range fields {
		all = append(all, Nullable(f.goType))
	}
	return all
}

var basicKinds = map[reflect.Kind]types.Kind{
	reflect.Bool: types.Boolean, reflect.String: types.String, reflect.Float32: types.Float, reflect.Float64: types.Double,
	reflect.Int8: types.TinyInt, reflect.Int16: types.SmallInt, reflect.Int32: types.Int, reflect.Int64: types.BigInt, reflect.Int: types.BigInt,
	reflect.Uint8: types.SmallInt, reflect.Uint16: types.Int, reflect.Uint32: types.BigInt,
}

// TypeOf returns the SQL type that holds the values of g.
func TypeOf(g reflect.Type) (types.Type, error) {
	switch classOf(g) {
	case boolClass, integerClass, floatClass, stringClass:
		if kind, ok := basicKinds[g.Kind()]; ok {
			return types.Of(kind), nil
		}
		return types.DecimalOf(20, 0), nil // for 64 bits without a sign
	case ratClass:
		return types.DecimalOf(types.MaxDigits, 18), nil
	case bytesClass:
		return types.Of(types.Bytes), nil
	case timeClass:
		return types.TimeOf(types.TimestampLTZ, types.MaxTimePrecision), nil
	case durationClass:
		return types.Of(types.Duration), nil
	case pointerClass, nullClass:
		return TypeOf(partsOf(g)[0])
	case listClass:
		element, err := TypeOf(g.Elem())
		return types.ArrayOf(element), err
	case mapClass:
		key, err := TypeOf(g.Key())
		if err != nil {
			return key, err
		}
		value, err := TypeOf(g.Elem())
		return types.MapOf(key, value), err
	case structClass:
		return rowTypeOf(g)
	case anyClass:
		return types.Type{}, fmt.Errorf("the Go type %v does not say which SQL type it holds", g)
	}
	return Opaque(g)
}

func rowTypeOf(g reflect.Type) (types.Type, error) {
	fields, err := fieldsOf(g)
	if err != nil {
		return types.Type{}, err
	}
	columns := make([]types.Field, len(fields))
	for i, f := range fields {
		columns[i].Name = f.name
		if columns[i].Type, err = TypeOf(f.goType); err != nil {
			return types.Type{}, fmt.Errorf("field %s of %v: %w", f.goName, g, err)
		}
	}
	return types.RowOf(columns...), nil
}

func qualifiedName(g reflect.Type) string {
	if g.PkgPath() == "" {
		return g.String()
	}
	return g.PkgPath() + "." + g.Name()
}

// naturalType returns the type in which a value of t is read into an interface.
func naturalType(t types.Type) reflect.Type {
	switch t.Kind {
	case types.Boolean:
		return reflect.TypeFor[bool]()
	case types.Float, types.Double:
		return reflect.TypeFor[float64]()
	case types.Decimal, types.String:
		return reflect.TypeFor[string]()
	case types.Bytes, types.Raw:
		return reflect.TypeFor[[]byte]()
	case types.Date, types.Timestamp, types.TimestampLTZ:
		return reflect.TypeFor[time.Time]()
	case types.Time, types.Duration:
		return reflect.TypeFor[time.Duration]()
	case types.Array:
		return reflect.TypeFor[[]any]()
	case types.Map, types.Row:
		if t.Kind == types.Map && t.Key().Kind != types.String {
			return reflect.TypeFor[map[any]any]()
		}
		return reflect.TypeFor[map[string]any]()
	}
	return reflect.TypeFor[int64]()
}

// compatible reports whether g, which is not nullable by a pointer or the like, goes with t at the outermost level.
func compatible(g reflect.Type, t types.Type) bool {
	switch k := t.Kind; classOf(g) {
	case boolClass:
		return k == types.Boolean
	case integerClass:
		return k.IsNumber() || k == types.Months
	case floatClass, ratClass:
		return k.IsNumber()
	case stringClass:
		return k == types.String || k == types.Bytes || k == types.Decimal
	case bytesClass:
		return k == types.String || k == types.Bytes || k == types.Raw || k == types.Array
	case timeClass:
		return k.IsTimestamp() || k == types.Date
	case durationClass:
		return k == types.Duration || k == types.Time
	case listClass:
		return k == types.Array
	case mapClass:
		return k == types.Map || k == types.Row && isRecordMap(g)
	case structClass:
		return k == types.Row
	case rawClass:
		opaque, err := Opaque(g)
		return err == nil && t.Equal(opaque)
	}
	return true
}

func isRecordMap(g reflect.Type) bool {
	return g.Kind() == reflect.Map && g.ConvertibleTo(reflect.TypeFor[map[string]any]())
}
