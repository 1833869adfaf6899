package formats

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

type (
	protoField = protoreflect.FieldDescriptor
	protoValue = protoreflect.Value
)

// protoFields returns the field of each column.
func protoFields(message protoreflect.MessageDescriptor, columns []types.Field) ([]protoField, error) {
	var names []string
	for j := range message.Fields().Len() {
		names = append(names, string(message.Fields().Get(j).Name()))
	}
	places := matchNames(columns, names)
	if i := slices.Index(places, -1); i >= 0 {
		return nil, fmt.Errorf("the message %s has no field for the column %q%s", message.FullName(), columns[i].Name, words.Suggest(columns[i].Name, names))
	}
	return mapped(places, message.Fields().Get), nil
}

func (f *protoFormat) messageReader(message protoreflect.MessageDescriptor, columns []types.Field) (func(protoreflect.Message) (row.Row, error), error) {
	fields, err := protoFields(message, columns)
	if err != nil {
		return nil, err
	}
	setters, always := make([]setter[protoValue], len(fields)), make([]bool, len(fields))
	for i, field := range fields {
		if setters[i], err = f.fieldSetter(field, columns[i].Type); err != nil {
			return nil, inColumn(columns[i].Name, err)
		}
		always[i] = f.readDefaults || !field.HasPresence() && field.Cardinality() != protoreflect.Repeated
	}
	var b row.Builder
	return func(m protoreflect.Message) (row.Row, error) {
		b.Begin(len(fields))
		for i, field := range fields {
			if !always[i] && !m.Has(field) {
				continue
			}
			if err := setters[i](m.Get(field), &b, i); err != nil {
				return "", within(columns[i].Name, err)
			}
		}
		return b.End(), nil
	}, nil
}

func (f *protoFormat) fieldSetter(field protoField, t types.Type) (setter[protoValue], error) {
	var inner row.Builder
	switch {
	case field.IsList() && t.Kind == types.Array:
		set, err := f.valueSetter(field, t.Elem())
		return func(v protoValue, b *row.Builder, i int) error {
			list := v.List()
			inner.Begin(1 + list.Len())
			for j := range list.Len() {
				if err := set(list.Get(j), &inner, 1+j); err != nil {
					return err
				}
			}
			b.SetRow(i, inner.EndArray())
			return nil
		}, err
	case field.IsMap() && t.Kind == types.Map:
		setKey, err := f.valueSetter(field.MapKey(), t.Key())
		if err != nil {
			return nil, err
		}
		set, err := f.valueSetter(field.MapValue(), t.Elem())
		return func(v protoValue, b *row.Builder, i int) error {
			inner.Begin(1)
			for key, value := range v.Map().Range {
				if err := setKey(key.Value(), &inner, inner.Grow(1)); err != nil {
					return err
				}
				if err := set(value, &inner, inner.Grow(1)); err != nil {
					return err
				}
			}
			b.SetRow(i, inner.EndMap(t.Key()))
			return nil
		}, err
	case field.Cardinality() == protoreflect.Repeated:
		return nil, misfit("protobuf's repeated field", t)
	}
	return f.valueSetter(field, t)
}

// valueSetter reads one value of a field.
func (f *protoFormat) valueSetter(field protoField, t types.Type) (set setter[protoValue], err error) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if t.Kind == types.Row {
			read, err := f.messageReader(field.Message(), t.Fields)
			return func(v protoValue, b *row.Builder, i int) error {
				r, err := read(v.Message())
				b.SetRow(i, r)
				return err
			}, err
		}
		if seconds, nanos, ok := timestampFields(field); ok {
			set = before(func(v protoValue) int64 {
				const far = 1 << 40 // beyond the range, but short of an overflow
				return min(max(v.Message().Get(seconds).Int(), -far), far)*calendar.Second + v.Message().Get(nanos).Int()/1000
			}, wordSetter(measure{types.Timestamp, 6}, t))
		}
	case protoreflect.BoolKind:
		set = before(protoValue.Bool, boolSetter(t))
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		set = before(protoValue.Float, floatSetter(t))
	case protoreflect.StringKind:
		set = before(func(v protoValue) []byte { return view(v.String()) }, bytesSetter(measure{}, t))
	case protoreflect.BytesKind:
		set = before(protoValue.Bytes, bytesSetter(measure{}, t))
	case protoreflect.EnumKind:
		if t.Kind == types.String {
			set = before(func(v protoValue) string { return enumName(field, v.Enum()) }, setString)
		} else {
			set = before(func(v protoValue) int64 { return int64(v.Enum()) }, wordSetter(measure{}, t))
		}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		set = before(protoValue.Uint, unsignedSetter(t))
	default:
		set = before(protoValue.Int, wordSetter(measure{}, t))
	}
	if set == nil {
		return nil, protoMisfit(field, t)
	}
	return set, nil
}

func protoMisfit(field protoField, t types.Type) error {
	return misfit(fmt.Sprint("protobuf's ", field.Kind()), t)
}

func timestampFields(field protoField) (seconds, nanos protoField, ok bool) {
	if m := field.Message(); m != nil && m.FullName() == "google.protobuf.Timestamp" {
		seconds, nanos = m.Fields().ByName("seconds"), m.Fields().ByName("nanos")
	}
	return seconds, nanos, seconds != nil && nanos != nil
}

func enumName(field protoField, n protoreflect.EnumNumber) string {
	if value := field.Enum().Values().ByNumber(n); value != nil {
		return string(value.Name())
	}
	return "UNRECOGNIZED" // as Java calls it
}
