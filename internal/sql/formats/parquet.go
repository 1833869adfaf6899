package formats

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/parquetfile"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

var parquetCodecs = map[string]compress.Codec{
	"SNAPPY": &parquet.Snappy, "UNCOMPRESSED": &parquet.Uncompressed, "GZIP": &parquet.Gzip, "ZSTD": &parquet.Zstd,
	"BROTLI": &parquet.Brotli, "LZ4_RAW": &parquet.Lz4Raw,
}

type parquetFormat struct {
	columns []types.Field
	codec   compress.Codec
}

var errParquetMessage = errors.New("the format parquet is for files, and has no form for a single record")

func newParquet(spec table.FormatSpec) (table.Encoding, error) {
	codec := spec.Options.Choice("compression", "SNAPPY", "UNCOMPRESSED", "GZIP", "ZSTD", "BROTLI", "LZ4_RAW")
	if !spec.File {
		return table.Encoding{}, errParquetMessage
	}
	fits := throughout(func(t types.Type) bool {
		return t.Kind != types.Raw && t.Kind != types.Null && (t.Kind != types.Row || len(t.Fields) > 0)
	})
	return table.Encoding{Format: parquetFormat{spec.Columns, parquetCodecs[codec]}}, checkColumns("parquet", spec.Columns, fits)
}

func (parquetFormat) Extension() string            { return ".parquet" }
func (parquetFormat) NewDecoder() (decoder, error) { return nil, errParquetMessage }
func (parquetFormat) NewEncoder() (encoder, error) { return nil, errParquetMessage }

func (f parquetFormat) NewFileDecoder(file io.ReaderAt, size int64) (format.FileDecoder[row.Record], error) {
	return parquetfile.NewDecoder(file, size, func(root *parquet.Column, leaves *parquetfile.Leaves) (func(*row.Record, parquetfile.Row) error, error) {
		read, err := parquetMapper{leaves}.group(root, f.columns)
		return func(record *row.Record, values parquetfile.Row) (err error) {
			record.Tail, err = read(values)
			return err
		}, err
	}), nil
}

// A parquetMapper matches types with a file's columns.
type parquetMapper struct{ leaves *parquetfile.Leaves }

// A parquetReader sets field i, which is NULL so far, from the next values of its columns.
type parquetReader = setter[parquetfile.Row]

func (m parquetMapper) group(c *parquet.Column, columns []types.Field) (_ func(parquetfile.Row) (row.Row, error), err error) {
	names := mapped(c.Columns(), (*parquet.Column).Name)
	places, readers := matchNames(columns, names), make([]parquetReader, len(columns))
	for i, j := range places {
		if j < 0 {
			continue
		}
		if readers[i], err = m.column(c.Columns()[j], columns[i].Type); err != nil {
			return nil, inColumn(columns[i].Name, err)
		}
	}
	var b row.Builder
	return func(values parquetfile.Row) (row.Row, error) {
		b.Begin(len(readers))
		for i, read := range readers {
			if read == nil {
				continue
			}
			if err := read(values, &b, i); err != nil {
				return "", within(columns[i].Name, err)
			}
		}
		return b.End(), nil
	}, noneMatches(places, names)
}

// column maps a column together with its being optional or repeated.
func (m parquetMapper) column(c *parquet.Column, t types.Type) (parquetReader, error) {
	if c.Repeated() {
		if t.Kind != types.Array {
			return nil, misfit("Parquet's list", t)
		}
		return m.repeated(c, t, m.value, c)
	}
	first := len(*m.leaves)
	read, err := m.value(c, t)
	if err != nil || !c.Optional() {
		return read, err
	}
	absent := m.leaves.Absence(c, first)
	return func(values parquetfile.Row, b *row.Builder, i int) error {
		if absent(values) {
			return nil
		}
		return read(values, b, i)
	}, nil
}

// value maps a column that is known to be there.
func (m parquetMapper) value(c *parquet.Column, t types.Type) (parquetReader, error) {
	switch children := c.Columns(); {
	case c.Leaf():
		if set := parquetSetter(c.Type(), t); set != nil && m.leaves.Add(c) {
			index := c.Index()
			return before(func(values parquetfile.Row) parquet.Value { return values.Take(index) }, set), nil
		}
	case t.Kind == types.Row:
		read, err := m.group(c, t.Fields)
		return func(values parquetfile.Row, b *row.Builder, i int) error {
			r, err := read(values)
			b.SetRow(i, r)
			return err
		}, err
	case len(children) != 1 || !children[0].Repeated():
	case t.Kind == types.Array && parquetfile.IsEarlyList(c):
		return m.column(children[0], t)
	case len(t.Fields) > 0 && len(t.Fields) == len(children[0].Columns()):
		return m.repeated(children[0], t, m.column, children[0].Columns()...)
	}
	return nil, misfit("Parquet's "+c.Type().String(), t)
}

// repeated reads an array or a map, whose parts are mapped by part.
func (m parquetMapper) repeated(c *parquet.Column, t types.Type, part func(*parquet.Column, types.Type) (parquetReader, error), parts ...*parquet.Column) (_ parquetReader, err error) {
	first, readers := len(*m.leaves), make([]parquetReader, len(parts))
	for j, p := range parts {
		if readers[j], err = part(p, t.Fields[j].Type); err != nil {
			return nil, err
		}
	}
	absent, repeats := m.leaves.Absence(c, first), m.leaves.Repetition(c, first)
	var inner row.Builder
	return func(values parquetfile.Row, b *row.Builder, i int) error {
		inner.Begin(1)
		for more := !absent(values); more; more = repeats(values) {
			for _, read := range readers {
				if err := read(values, &inner, inner.Grow(1)); err != nil {
					return err
				}
			}
		}
		b.SetRow(i, endItems(&inner, &t))
		return nil
	}, nil
}
