package formats

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/parquetfile"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A parquetEncoder shreds rows into the values of leaves.
type parquetEncoder struct {
	writer  *parquet.GenericWriter[any]
	shred   func(r row.Row, at levels) error
	leaves  [][]parquet.Value // of the current row
	rows    [1]parquet.Row
	arena   row.Arena
	flushed int64
}

// levels are those of the next value of each leaf below some node.
type levels struct{ repetition, definition int }

// A shredder adds field i to the leaves below its node.
type shredder func(r row.Row, i int, at levels) error

func (f parquetFormat) NewFileEncoder(file io.Writer) (_ format.FileEncoder[row.Record], err error) {
	defer parquetfile.Catch(&err)
	e := new(parquetEncoder)
	var root parquet.Node
	root, e.shred = e.group(f.columns, 0)
	e.writer = parquet.NewGenericWriter[any](file, parquet.NewSchema("record", root), parquet.Compression(f.codec), parquet.WriteBufferSize(0))
	return e, nil
}

func (e *parquetEncoder) Encode(record *row.Record) (err error) {
	defer parquetfile.Catch(&err)
	for j := range e.leaves {
		e.leaves[j] = e.leaves[j][:0]
	}
	if err := e.shred(record.Tail, levels{}); err != nil {
		return err
	}
	values, size := e.rows[0][:0], 0
	for _, leaf := range e.leaves {
		values = append(values, leaf...)
	}
	for _, v := range values { // as a decoder counts
		if size++; v.Kind() == parquet.ByteArray && !v.IsNull() {
			size += len(v.ByteArray())
		}
	}
	if e.rows[0] = values; size > format.MaxRecordSize {
		return errTooLarge
	}
	if _, err = e.writer.WriteRows(e.rows[:]); err == nil && e.writer.Size()-e.flushed >= parquetfile.RowGroupSize {
		err = e.writer.Flush()
		e.flushed = e.writer.Size()
	}
	return err
}

func (e *parquetEncoder) Close() error { return e.writer.Close() }

func (e *parquetEncoder) add(leaf int, v parquet.Value, at levels) {
	e.leaves[leaf] = append(e.leaves[leaf], v.Level(at.repetition, at.definition, leaf))
}

// absence returns what notes a null, or an empty list, in the leaves that were made from first on.
func (e *parquetEncoder) absence(first int) func(levels) {
	end := len(e.leaves)
	return func(at levels) {
		for leaf := first; leaf < end; leaf++ {
			e.add(leaf, parquet.Value{}, at)
		}
	}
}

// An orderedGroup keeps the order of columns, where the library's would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return slices.Clone(g.fields) }

// group makes the node of a row that is inside depth lists.
func (e *parquetEncoder) group(columns []types.Field, depth int) (parquet.Node, func(row.Row, levels) error) {
	g, shredders := orderedGroup{Group: parquet.Group{}}, make([]shredder, len(columns))
	for i, c := range columns {
		g.Group[c.Name], shredders[i] = e.optional(c.Type, depth)
		g.fields = append(g.fields, parquet.Group{c.Name: g.Group[c.Name]}.Fields()...)
	}
	return g, func(r row.Row, at levels) error {
		for i, shred := range shredders {
			if err := shred(r, i, at); err != nil {
				return within(columns[i].Name, err)
			}
		}
		return nil
	}
}

func (e *parquetEncoder) optional(t types.Type, depth int) (parquet.Node, shredder) {
	first := len(e.leaves)
	node, shred := e.required(t, depth)
	absent := e.absence(first)
	return parquet.Optional(node), func(r row.Row, i int, at levels) error {
		if r.IsNull(i) {
			absent(at)
			return nil
		}
		return shred(r, i, levels{at.repetition, at.definition + 1})
	}
}

func (e *parquetEncoder) required(t types.Type, depth int) (parquet.Node, shredder) {
	first := len(e.leaves)
	switch t.Kind {
	case types.Row:
		node, shred := e.group(t.Fields, depth)
		return node, func(r row.Row, i int, at levels) error { return shred(r.Row(i), at) }
	case types.Array:
		element, shred := e.optional(t.Elem(), depth+1)
		return parquet.List(element), e.repeated(first, depth+1, shred)
	case types.Map:
		key, shredKey := e.required(t.Key(), depth+1)
		value, shredValue := e.optional(t.Elem(), depth+1)
		return parquet.Map(key, value), e.repeated(first, depth+1, func(r row.Row, i int, at levels) error {
			if r.IsNull(i) {
				return errNullKey
			}
			return shredKey(r, i, at)
		}, shredValue)
	}
	node, value := parquetLeaf(t, &e.arena)
	e.leaves = append(e.leaves, nil)
	return node, func(r row.Row, i int, at levels) error {
		e.add(first, value(r, i), at)
		return nil
	}
}

// repeated shreds an array or a map, each of whose items has the given parts.
func (e *parquetEncoder) repeated(first, depth int, parts ...shredder) shredder {
	absent := e.absence(first)
	return func(r row.Row, i int, at levels) error {
		items := r.Row(i)
		if items.Len() == 0 {
			absent(at)
		}
		at.definition++
		for item := range items.Len() {
			for j, shred := range parts {
				if err := shred(items, 1+item*len(parts)+j, at); err != nil {
					return err
				}
			}
			at.repetition = depth
		}
		return nil
	}
}
