package formats

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// rawSizes are the bytes of each kind that raw holds, or zero for any number.
var rawSizes = map[types.Kind]int{
	types.String: 0, types.Bytes: 0,
	types.Boolean: 1, types.TinyInt: 1, types.SmallInt: 2, types.Int: 4, types.BigInt: 8, types.Float: 4, types.Double: 8,
}

type raw struct {
	types.Field
	size         int
	littleEndian bool
}

func newRaw(spec table.FormatSpec) (table.Encoding, error) {
	spec.Options.Choice("charset", "UTF-8", "UTF8")
	littleEndian := spec.Options.Choice("endianness", "big-endian", "little-endian") == "little-endian"
	if len(spec.Columns) != 1 {
		return table.Encoding{}, fmt.Errorf("the format raw holds one column, not %d", len(spec.Columns))
	}
	column := spec.Columns[0]
	size, known := rawSizes[column.Type.Kind]
	if spec.File && size > 0 { // whose bytes may be a line break
		return table.Encoding{}, fmt.Errorf("in a file, the format raw holds lines, so the column %q must be a STRING or BYTES", column.Name)
	}
	return table.Encoding{Format: raw{column, size, littleEndian}}, checkColumns("raw", spec.Columns, func(types.Type) bool { return known })
}

func (raw) Extension() string { return ".txt" }

func (f raw) NewDecoder() (decoder, error) {
	var b row.Builder
	return decodeFunc(func(data []byte, record *row.Record) error {
		switch b.Begin(1); {
		case data == nil: // a message without a value
		case f.Type.Kind == types.String:
			b.SetText(0, strings.ToValidUTF8(row.Seal(data), "\ufffd"))
		case f.size == 0:
			b.SetText(0, row.Seal(data))
		case len(data) != f.size:
			return within(f.Name, refuse(row.Seal(data), "has %d bytes, but %v has %d", len(data), f.Type, f.size))
		default:
			b.SetWord(0, f.word(data))
		}
		record.Tail = b.End()
		return nil
	}), nil
}

// word returns what a row holds for a value's bytes.
func (f raw) word(data []byte) (w int64) {
	for i, c := range data {
		if f.littleEndian {
			c = data[len(data)-1-i]
		}
		w = w<<8 | int64(c)
	}
	switch f.Type.Kind {
	case types.Boolean:
		return min(w, 1)
	case types.Float:
		return int64(math.Float64bits(float64(math.Float32frombits(uint32(w)))))
	}
	unused := 64 - 8*f.size
	return w << unused >> unused
}

func (f raw) NewEncoder() (encoder, error) {
	return encodeFunc(func(dst []byte, record *row.Record) ([]byte, error) {
		r := record.Tail
		if f.size == 0 || r.IsNull(0) {
			return append(dst, r.Text(0)...), nil
		}
		w := r.Word(0)
		if f.Type.Kind == types.Float {
			w = int64(math.Float32bits(float32(r.Float(0))))
		}
		for i := range f.size {
			dst = append(dst, byte(w>>(8*i)))
		}
		if !f.littleEndian {
			slices.Reverse(dst[len(dst)-f.size:])
		}
		return dst, nil
	}), nil
}
