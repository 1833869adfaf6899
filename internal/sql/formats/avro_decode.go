package formats

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	schemas "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// maxAvroSchemas bounds the writers' schemas that a decoder keeps readers for.
const maxAvroSchemas = 256

// newAvroReader reads the values of any schema that has some of the columns. It tries the expected one at once.
func newAvroReader(columns []types.Field, expected schemas.Schema) (func(*avroValue, *row.Record) error, error) {
	in, whole := new(avroInput), types.RowOf(columns...)
	readers := map[schemas.Schema]avroReader{}
	var b row.Builder
	_, err := in.reader(expected, whole)
	return func(v *avroValue, record *row.Record) (err error) {
		read, ok := readers[v.writer]
		if !ok {
			if read, err = in.reader(v.writer, whole); err != nil {
				return fmt.Errorf("the writer's schema does not fit the table: %w", err)
			}
			if len(readers) == maxAvroSchemas {
				clear(readers)
			}
			readers[v.writer] = read
		}
		in.data = v.data
		b.Begin(1)
		if err := read(&b, 0); err != nil {
			return err
		}
		if record.Tail = b.End().Row(0); record.Tail == "" {
			record.Tail = row.Nulls(len(columns))
		}
		return nil
	}, err
}

// An avroInput is a value that is known to be sound, and whose blocks have no sizes.
type avroInput struct{ data []byte }

func (in *avroInput) long() int64 {
	n, size := binary.Varint(in.data)
	in.data = in.data[size:]
	return n
}

func (in *avroInput) take(n int) (taken []byte) {
	taken, in.data = in.data[:n], in.data[n:]
	return taken
}

func (in *avroInput) bytes() []byte { return in.take(int(in.long())) }

// items yields for each item of an array or a map.
func (in *avroInput) items(yield func() bool) {
	for n := in.long(); n > 0; n = in.long() {
		for range n {
			if !yield() {
				return
			}
		}
	}
}

var avroSizes = map[schemas.Type]int{schemas.Boolean: 1, schemas.Float: 4, schemas.Double: 8}

func (in *avroInput) skip(schema schemas.Schema) {
	switch s := deref(schema); s.Type() {
	case schemas.Int, schemas.Long, schemas.Enum:
		in.long()
	case schemas.String, schemas.Bytes:
		in.bytes()
	case schemas.Fixed:
		in.take(s.(*schemas.FixedSchema).Size())
	case schemas.Union:
		in.skip(s.(*schemas.UnionSchema).Types()[in.long()])
	case schemas.Record:
		for _, f := range s.(*schemas.RecordSchema).Fields() {
			in.skip(f.Type())
		}
	case schemas.Array:
		for range in.items {
			in.skip(s.(*schemas.ArraySchema).Items())
		}
	case schemas.Map:
		for range in.items {
			in.bytes()
			in.skip(s.(*schemas.MapSchema).Values())
		}
	default:
		in.take(avroSizes[s.Type()])
	}
}

func deref(s schemas.Schema) schemas.Schema {
	if ref, ok := s.(*schemas.RefSchema); ok {
		return ref.Schema()
	}
	return s
}

// avroLogical returns the name of a logical type, whether or not the library knows it.
func avroLogical(s schemas.Schema) (name string) {
	if s, ok := s.(schemas.LogicalTypeSchema); ok && s.Logical() != nil {
		return string(s.Logical().Type())
	}
	if s, ok := s.(schemas.PropertySchema); ok {
		name, _ = s.Prop("logicalType").(string)
	}
	return name
}

func avroMeasure(s schemas.Schema) measure {
	if s, ok := s.(schemas.LogicalTypeSchema); ok {
		if d, ok := s.Logical().(*schemas.DecimalLogicalSchema); ok {
			return measure{types.Decimal, d.Scale()}
		}
	}
	kind, unit, _ := strings.Cut(strings.TrimPrefix(avroLogical(s), "local-"), "-")
	return measure{
		map[string]types.Kind{"date": types.Date, "time": types.Time, "timestamp": types.Timestamp}[kind],
		map[string]int{"millis": 3, "micros": 6, "nanos": 9}[unit],
	}
}

func avroMisfit(s schemas.Schema, t types.Type) error {
	return misfit(strings.TrimSpace(fmt.Sprint("Avro's ", s.Type(), " ", avroLogical(s))), t)
}

// An avroReader sets field i, which is NULL so far, to the next value of its input.
type avroReader func(b *row.Builder, i int) error

func taking[V any](next func() V, set setter[V]) avroReader {
	if set == nil {
		return nil
	}
	return func(b *row.Builder, i int) error { return set(next(), b, i) }
}

func (in *avroInput) reader(schema schemas.Schema, t types.Type) (read avroReader, err error) {
	switch s := deref(schema).(type) {
	case *schemas.UnionSchema:
		return in.unionReader(s, t)
	case *schemas.RecordSchema:
		if t.Kind == types.Row {
			return in.recordReader(s, t.Fields)
		}
	case *schemas.ArraySchema:
		if t.Kind == types.Array {
			return in.itemsReader(s.Items(), t)
		}
	case *schemas.MapSchema:
		if t.Kind == types.Map {
			return in.itemsReader(s.Values(), t)
		}
	case *schemas.EnumSchema:
		read = taking(func() []byte { return view(s.Symbols()[in.long()]) }, bytesSetter(measure{}, t))
	case *schemas.FixedSchema:
		read = taking(func() []byte { return in.take(s.Size()) }, bytesSetter(avroMeasure(s), t))
	default:
		read = in.primitiveReader(s, t)
	}
	if read == nil {
		return nil, avroMisfit(deref(schema), t)
	}
	return read, nil
}

func (in *avroInput) primitiveReader(s schemas.Schema, t types.Type) avroReader {
	switch s.Type() {
	case schemas.Boolean:
		return taking(func() bool { return in.take(1)[0] != 0 }, boolSetter(t))
	case schemas.Int, schemas.Long:
		if t.Kind.IsInteger() { // whatever it counts
			return taking(in.long, integerSetter(t))
		}
		return taking(in.long, wordSetter(avroMeasure(s), t))
	case schemas.Float:
		return taking(func() float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(in.take(4)))) }, floatSetter(t))
	case schemas.Double:
		return taking(func() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(in.take(8))) }, floatSetter(t))
	case schemas.String, schemas.Bytes:
		return taking(in.bytes, bytesSetter(avroMeasure(s), t))
	}
	return func(*row.Builder, int) error { return nil } // null
}

// unionReader refuses an alternative that does not fit only where a value uses it, unless none fits.
func (in *avroInput) unionReader(s *schemas.UnionSchema, t types.Type) (_ avroReader, unfit error) {
	readers, fits := make([]avroReader, len(s.Types())), false
	for j, alternative := range s.Types() {
		read, err := in.reader(alternative, t)
		if err != nil {
			read, unfit = func(*row.Builder, int) error { return err }, err
		}
		readers[j], fits = read, fits || err == nil && alternative.Type() != schemas.Null
	}
	if fits {
		unfit = nil
	}
	return func(b *row.Builder, i int) error { return readers[in.long()](b, i) }, unfit
}

func (in *avroInput) recordReader(s *schemas.RecordSchema, columns []types.Field) (_ avroReader, err error) {
	fields, names := s.Fields(), mapped(s.Fields(), (*schemas.Field).Name)
	places, readers, targets := matchNames(columns, names), make([]avroReader, len(fields)), make([]int, len(fields))
	for i, j := range places {
		if j < 0 {
			continue
		}
		targets[j] = i
		if readers[j], err = in.reader(fields[j].Type(), columns[i].Type); err != nil {
			return nil, inColumn(columns[i].Name, err)
		}
	}
	var inner row.Builder
	return func(b *row.Builder, i int) error {
		inner.Begin(len(columns))
		for j, read := range readers {
			if read == nil {
				in.skip(fields[j].Type())
			} else if err := read(&inner, targets[j]); err != nil {
				return within(columns[targets[j]].Name, err)
			}
		}
		b.SetRow(i, inner.End())
		return nil
	}, noneMatches(places, names)
}

// itemsReader reads an array or a map.
func (in *avroInput) itemsReader(item schemas.Schema, t types.Type) (avroReader, error) {
	read, err := in.reader(item, t.Elem())
	var inner row.Builder
	return func(b *row.Builder, i int) error {
		inner.Begin(1)
		for range in.items {
			if t.Kind == types.Map {
				inner.SetText(inner.Grow(1), row.Seal(in.bytes()))
			}
			if err := read(&inner, inner.Grow(1)); err != nil {
				return err
			}
		}
		b.SetRow(i, endItems(&inner, &t))
		return nil
	}, err
}

// endItems ends an array or a map.
func endItems(b *row.Builder, t *types.Type) row.Row {
	if t.Kind == types.Map {
		return b.EndMap(t.Key())
	}
	return b.EndArray()
}
