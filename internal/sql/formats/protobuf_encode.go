package formats

import (
	"math"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A protoWriter returns the value for field i. It is given a new one, which it fills if it has parts.
type protoWriter func(fresh protoValue, r row.Row, i int) (protoValue, error)

func (f *protoFormat) messageWriter(message protoreflect.MessageDescriptor, columns []types.Field) (func(protoreflect.Message, row.Row) error, error) {
	fields, err := protoFields(message, columns)
	if err != nil {
		return nil, err
	}
	writers := make([]protoWriter, len(fields))
	for i, field := range fields {
		if writers[i], err = f.fieldWriter(field, columns[i].Type); err != nil {
			return nil, inColumn(columns[i].Name, err)
		}
	}
	return func(m protoreflect.Message, r row.Row) error {
		for i, field := range fields {
			if r.IsNull(i) {
				continue
			}
			v, err := writers[i](m.NewField(field), r, i)
			if err != nil {
				return within(columns[i].Name, err)
			}
			m.Set(field, v)
		}
		return nil
	}, nil
}

// fieldWriter relies on the check of types that making a decoder does.
func (f *protoFormat) fieldWriter(field protoField, t types.Type) (protoWriter, error) {
	switch {
	case field.IsList():
		write, err := f.itemWriter(field, t.Elem())
		return func(fresh protoValue, r row.Row, i int) (protoValue, error) {
			list, array := fresh.List(), r.Row(i)
			for j := range array.Len() {
				v, err := write(list.NewElement(), array, 1+j)
				if err != nil {
					return v, err
				}
				list.Append(v)
			}
			return fresh, nil
		}, err
	case field.IsMap():
		writeKey, err := f.itemWriter(field.MapKey(), t.Key())
		if err != nil {
			return nil, err
		}
		write, err := f.itemWriter(field.MapValue(), t.Elem())
		return func(fresh protoValue, r row.Row, i int) (protoValue, error) {
			m, entries := fresh.Map(), r.Row(i)
			for j := 1; j < 2*entries.Len(); j += 2 {
				key, err := writeKey(field.MapKey().Default(), entries, j)
				if err != nil {
					return key, err
				}
				v, err := write(m.NewValue(), entries, j+1)
				if err != nil {
					return v, err
				}
				m.Set(key.MapKey(), v)
			}
			return fresh, nil
		}, err
	}
	return f.valueWriter(field, t)
}

// itemWriter writes NULL as the default, since a list or a map cannot leave it out.
func (f *protoFormat) itemWriter(field protoField, t types.Type) (protoWriter, error) {
	write, err := f.valueWriter(field, t)
	return func(fresh protoValue, r row.Row, i int) (protoValue, error) {
		switch {
		case !r.IsNull(i):
			return write(fresh, r, i)
		case field.Kind() == protoreflect.StringKind:
			return protoreflect.ValueOfString(f.nullString), nil
		}
		return fresh, nil
	}, err
}

func (f *protoFormat) valueWriter(field protoField, t types.Type) (protoWriter, error) {
	simply := func(value func(r row.Row, i int) protoValue) (protoWriter, error) {
		return func(_ protoValue, r row.Row, i int) (protoValue, error) { return value(r, i), nil }, nil
	}
	seconds, nanos, isTimestamp := timestampFields(field)
	switch kind := field.Kind(); {
	case t.Kind == types.Row:
		write, err := f.messageWriter(field.Message(), t.Fields)
		return func(fresh protoValue, r row.Row, i int) (protoValue, error) {
			return fresh, write(fresh.Message(), r.Row(i))
		}, err
	case isTimestamp:
		return func(fresh protoValue, r row.Row, i int) (protoValue, error) {
			whole := calendar.FloorDiv(r.Word(i), calendar.Second)
			fresh.Message().Set(seconds, protoreflect.ValueOfInt64(whole))
			fresh.Message().Set(nanos, protoreflect.ValueOfInt32(int32(r.Word(i)-whole*calendar.Second)*1000))
			return fresh, nil
		}, nil
	case kind == protoreflect.BoolKind:
		return simply(func(r row.Row, i int) protoValue { return protoreflect.ValueOfBool(r.Word(i) != 0) })
	case kind == protoreflect.FloatKind:
		return simply(func(r row.Row, i int) protoValue { return protoreflect.ValueOfFloat32(float32(r.Float(i))) })
	case kind == protoreflect.DoubleKind:
		return simply(func(r row.Row, i int) protoValue { return protoreflect.ValueOfFloat64(r.Float(i)) })
	case kind == protoreflect.StringKind:
		return simply(func(r row.Row, i int) protoValue { return protoreflect.ValueOfString(r.Text(i)) })
	case kind == protoreflect.BytesKind:
		return simply(func(r row.Row, i int) protoValue { return protoreflect.ValueOfBytes(view(r.Text(i))) })
	case t.Kind == types.String:
		return func(fresh protoValue, r row.Row, i int) (protoValue, error) {
			if value := field.Enum().Values().ByName(protoreflect.Name(r.Text(i))); value != nil {
				return protoreflect.ValueOfEnum(value.Number()), nil
			}
			return fresh, refuse(r.Text(i), "is not a value of %s", field.Enum().FullName())
		}, nil
	case t.Kind.Form() == types.AsFloat || t.Scale > 0:
		return nil, protoMisfit(field, t)
	}
	count := counter(measure{}, t)
	return func(_ protoValue, r row.Row, i int) (protoValue, error) {
		x := r.Decimal(i)
		if t.Kind != types.Decimal {
			x = decimal.Of(count(r.Word(i)))
		}
		v, ok := protoInteger(field.Kind(), x)
		if !ok {
			return v, refuse(x.Big().String(), "is out of range for protobuf's %v", field.Kind())
		}
		return v, nil
	}, nil
}

func protoInteger(kind protoreflect.Kind, x decimal.Int) (v protoValue, fits bool) {
	n, long := x.Int64()
	switch short := long && n == int64(int32(n)); kind {
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(n)), short
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOfInt32(int32(n)), short
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOfUint32(uint32(n)), x.Hi == 0 && x.Lo <= math.MaxUint32
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOfUint64(x.Lo), x.Hi == 0
	}
	return protoreflect.ValueOfInt64(n), long
}
