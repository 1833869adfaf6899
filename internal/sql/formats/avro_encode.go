package formats

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	schemas "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

var (
	errNull    = errors.New("the value is NULL, which the schema does not allow")
	errNullKey = errors.New("the map has a NULL key")
)

// avroWriter writes a value as the first alternative of the schema that goes with its type.
func avroWriter(schema schemas.Schema, t types.Type) (_ appender, err error) {
	alternatives := []schemas.Schema{schema}
	union, isUnion := schema.(*schemas.UnionSchema)
	if isUnion {
		alternatives = union.Types()
	}
	tag := func(j int) []byte {
		if !isUnion {
			return nil
		}
		return binary.AppendVarint(nil, int64(j))
	}
	null := slices.IndexFunc(alternatives, func(s schemas.Schema) bool { return s.Type() == schemas.Null })
	nullTag, presentTag, present := tag(null), []byte(nil), appender(nil)
	for j, alternative := range alternatives {
		if t.Kind != types.Null && (j != null || len(alternatives) == 1) && (present == nil || err != nil) {
			presentTag = tag(j)
			present, err = avroPresentWriter(deref(alternative), t)
		}
	}
	return func(dst []byte, r row.Row, i int) ([]byte, error) {
		switch {
		case !r.IsNull(i):
			return present(append(dst, presentTag...), r, i)
		case null < 0:
			return nil, errNull
		}
		return append(dst, nullTag...), nil
	}, err
}

func appendSized(dst []byte, s string) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}

func avroPresentWriter(s schemas.Schema, t types.Type) (appender, error) {
	m := avroMeasure(s)
	switch stored, k := s.Type(), t.Kind; {
	case stored == schemas.Record && k == types.Row:
		return avroRecordWriter(s.(*schemas.RecordSchema), t.Fields)
	case stored == schemas.Array && k == types.Array:
		return avroItemsWriter(s.(*schemas.ArraySchema).Items(), t)
	case stored == schemas.Map && k == types.Map:
		return avroItemsWriter(s.(*schemas.MapSchema).Values(), t)
	case stored == schemas.Boolean && k == types.Boolean:
		return func(dst []byte, r row.Row, i int) ([]byte, error) { return append(dst, byte(r.Word(i))), nil }, nil
	case (stored == schemas.Int || stored == schemas.Long) && m.scale <= 6 && k.Form() == types.AsWord && wordSetter(m, t) != nil:
		count := counter(m, t)
		return func(dst []byte, r row.Row, i int) ([]byte, error) {
			return binary.AppendVarint(dst, count(r.Word(i))), nil
		}, nil
	case stored == schemas.Float && k == types.Float:
		return func(dst []byte, r row.Row, i int) ([]byte, error) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(r.Float(i)))), nil
		}, nil
	case stored == schemas.Double && k.Form() == types.AsFloat:
		return func(dst []byte, r row.Row, i int) ([]byte, error) {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(r.Float(i))), nil
		}, nil
	case m.kind == types.Decimal:
		if k == types.Decimal && m.scale == t.Scale {
			return avroDecimalWriter(s, t)
		}
	case stored == schemas.String && k == types.String, stored == schemas.Bytes && k == types.Bytes:
		return func(dst []byte, r row.Row, i int) ([]byte, error) { return appendSized(dst, r.Text(i)), nil }, nil
	case stored == schemas.Fixed && k == types.Bytes:
		return func(dst []byte, r row.Row, i int) ([]byte, error) {
			if size := s.(*schemas.FixedSchema).Size(); len(r.Text(i)) != size {
				return nil, refuse(r.Text(i), "does not have the schema's %d bytes", size)
			}
			return append(dst, r.Text(i)...), nil
		}, nil
	case stored == schemas.Enum && k == types.String:
		return func(dst []byte, r row.Row, i int) ([]byte, error) {
			if j := slices.Index(s.(*schemas.EnumSchema).Symbols(), r.Text(i)); j >= 0 {
				return binary.AppendVarint(dst, int64(j)), nil
			}
			return nil, refuse(r.Text(i), "is not a symbol of the schema's enum")
		}, nil
	}
	return nil, avroMisfit(s, t)
}

// counter undoes [wordSetter], for a measure no finer than microseconds.
func counter(m measure, t types.Type) func(word int64) int64 {
	if timed := t.Kind == types.Time || t.Kind.IsTimestamp() || t.Kind == types.Duration; !timed || m.scale == 6 {
		return func(word int64) int64 { return word }
	}
	return func(word int64) int64 { return calendar.FloorDiv(word, calendar.Milli) }
}

func avroDecimalWriter(s schemas.Schema, t types.Type) (appender, error) {
	var buf [16]byte
	fixed, ok := s.(*schemas.FixedSchema)
	if !ok {
		return func(dst []byte, r row.Row, i int) ([]byte, error) {
			return appendSized(dst, row.Seal(twosComplement(&buf, r.Decimal(i), 1))), nil
		}, nil
	}
	if fixed.Size() < decimalSize(t.Precision) || fixed.Size() > len(buf) {
		return nil, avroMisfit(s, t)
	}
	return func(dst []byte, r row.Row, i int) ([]byte, error) {
		return append(dst, twosComplement(&buf, r.Decimal(i), fixed.Size())...), nil
	}, nil
}

// avroRecordWriter needs a field for each column. The other fields are written as null.
func avroRecordWriter(s *schemas.RecordSchema, columns []types.Field) (_ appender, err error) {
	names := mapped(s.Fields(), (*schemas.Field).Name)
	places, writers, sources := matchNames(columns, names), make([]appender, len(names)), make([]int, len(names))
	if i := slices.Index(places, -1); i >= 0 {
		return nil, fmt.Errorf("the record %s has no field for the column %q%s", s.Name(), columns[i].Name, words.Suggest(columns[i].Name, names))
	}
	for j, f := range s.Fields() {
		if sources[j] = slices.Index(places, j); sources[j] >= 0 {
			writers[j], err = avroWriter(f.Type(), columns[sources[j]].Type)
		} else {
			writers[j], err = avroNullWriter(f.Type())
		}
		if err != nil {
			return nil, inColumn(f.Name(), err)
		}
	}
	return func(dst []byte, r row.Row, i int) (_ []byte, err error) {
		record := r.Row(i)
		for j, write := range writers {
			if dst, err = write(dst, record, sources[j]); err != nil {
				return nil, within(names[j], err)
			}
		}
		return dst, nil
	}, nil
}

func avroNullWriter(s schemas.Schema) (appender, error) {
	write, _ := avroWriter(s, types.Of(types.Null))
	null, err := write(nil, row.Nulls(1), 0)
	if err != nil {
		return nil, errors.New("the schema requires it, but the table does not have it")
	}
	return func(dst []byte, _ row.Row, _ int) ([]byte, error) { return append(dst, null...), nil }, nil
}

// avroItemsWriter writes an array or a map, as one block.
func avroItemsWriter(item schemas.Schema, t types.Type) (appender, error) {
	write, err := avroWriter(item, t.Elem())
	step := len(t.Fields)
	return func(dst []byte, r row.Row, i int) (_ []byte, err error) {
		items := r.Row(i)
		if items.Len() > 0 {
			dst = binary.AppendVarint(dst, int64(items.Len()))
		}
		for j := step; j <= step*items.Len(); j += step {
			if t.Kind == types.Map {
				if items.IsNull(j - 1) {
					return nil, errNullKey
				}
				dst = appendSized(dst, items.Text(j-1))
			}
			if dst, err = write(dst, items, j); err != nil {
				return nil, err
			}
		}
		return append(dst, 0), nil
	}, err
}
