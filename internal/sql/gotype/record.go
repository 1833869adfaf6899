package gotype

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A field is one of a struct, or of a struct that it embeds, that stands for a column.
type field struct {
	name, goName string
	goType       reflect.Type
	offset       uintptr
	depth        int
}

func allFields(g reflect.Type) (fields []field) {
	for f := range g.Fields() {
		switch tag := f.Tag.Get("sql"); {
		case tag == "-":
		case f.Anonymous && tag == "" && outerClass(f.Type) == structClass:
			for _, inner := range allFields(f.Type) {
				inner.offset, inner.depth = inner.offset+f.Offset, inner.depth+1
				fields = append(fields, inner)
			}
		case f.Anonymous && f.Type.Size() == 0: // it only adds methods
		case f.IsExported():
			fields = append(fields, field{cmp.Or(tag, f.Name), f.Name, f.Type, f.Offset, 0})
		}
	}
	return fields
}

// fieldsOf leaves out the fields that others hide, as Go does.
func fieldsOf(g reflect.Type) (fields []field, err error) {
	all := allFields(g)
	for _, f := range all {
		if slices.ContainsFunc(all, func(o field) bool { return o.name == f.name && o.depth < f.depth }) {
			continue
		}
		if i := slices.IndexFunc(fields, func(o field) bool { return o.name == f.name }); i >= 0 {
			return nil, fmt.Errorf("the fields %s and %s of %v are both called %q; give one another sql tag", fields[i].goName, f.goName, g, f.name)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// find returns which of the names is meant, or -1.
func find(name string, names []string) (int, error) {
	if i := slices.Index(names, name); i >= 0 && slices.Contains(names[i+1:], name) {
		return -1, twoColumns(name)
	} else if i >= 0 {
		return i, nil
	}
	alike := func(other string) bool { return words.Fold(other) == words.Fold(name) }
	i := slices.IndexFunc(names, alike)
	if j := slices.IndexFunc(names[i+1:], alike); j >= 0 {
		return -1, fmt.Errorf("both %q and %q could be %q; give the field the exact name in an sql tag", names[i], names[i+1+j], name)
	}
	return i, nil
}

func twoColumns(name string) error {
	return fmt.Errorf("there are two columns named %q: give one an alias", name)
}

func namesOf[F any](fields []F, name func(F) string) (names []string) {
	for _, f := range fields {
		names = append(names, name(f))
	}
	return names
}

// A link ties a column to the place of its value in a record.
type link struct {
	column int
	field
}

// recordLinks are those of a record that is not a struct: a map, whose values are met one at a time, or else the only column.
func recordLinks(g reflect.Type, columns []types.Field) (links []link, err error) {
	if isRecordMap(g) {
		g = g.Elem()
	} else if len(columns) != 1 {
		return nil, notOneColumn(g, columns)
	}
	for i, c := range columns {
		if slices.ContainsFunc(columns[:i], func(o types.Field) bool { return o.Name == c.Name }) {
			return nil, twoColumns(c.Name)
		}
		links = append(links, link{i, field{goType: g}})
	}
	return links, nil
}

// writerLinks finds a field for each column.
func writerLinks(g reflect.Type, columns []types.Field, noun string) (links []link, err error) {
	if classOf(g) != structClass {
		return recordLinks(g, columns)
	}
	fields, err := fieldsOf(g)
	if err != nil {
		return nil, err
	}
	names := namesOf(fields, func(f field) string { return f.name })
	for i, c := range columns {
		j, err := find(c.Name, names)
		if j < 0 {
			return nil, cmp.Or(err, fmt.Errorf("the Go type %v has nothing for the %s %q%s", g, noun, c.Name, words.Suggest(c.Name, names)))
		}
		links = append(links, link{i, fields[j]})
	}
	return links, nil
}

// readerLinks finds a column for each field.
func readerLinks(g reflect.Type, columns []types.Field, noun string) (links []link, err error) {
	if classOf(g) != structClass {
		return recordLinks(g, columns)
	}
	fields, err := fieldsOf(g)
	if err != nil {
		return nil, err
	}
	names := namesOf(columns, func(c types.Field) string { return c.Name })
	for _, f := range fields {
		i, err := find(f.name, names)
		if i < 0 {
			return nil, cmp.Or(err, fmt.Errorf("there is no %s %q for the field %s of %v%s", noun, f.name, f.goName, g, words.Suggest(f.name, names)))
		}
		links = append(links, link{i, f})
	}
	return links, nil
}

func in(noun string, column types.Field, err error) error {
	return fmt.Errorf("%s %q: %w", noun, column.Name, err)
}

// rowWriter makes rows of records. The noun is what messages call their parts.
func (c compiler) rowWriter(g reflect.Type, columns []types.Field, noun string) (func(unsafe.Pointer) (row.Row, error), error) {
	links, err := writerLinks(g, columns, noun)
	if err != nil {
		return nil, err
	}
	writers := make([]writer, len(links))
	for i, l := range links {
		if writers[i], err = c.writer(l.goType, columns[i].Type); err != nil {
			return nil, in(noun, columns[i], err)
		}
		if isRecordMap(g) {
			writers[i] = fromEntry(columns[i].Name, writers[i])
		}
	}
	var b row.Builder
	return func(p unsafe.Pointer) (row.Row, error) {
		b.Begin(len(writers))
		for i, write := range writers {
			if err := write(&b, i, unsafe.Add(p, links[i].offset)); err != nil {
				return "", in(noun, columns[i], err)
			}
		}
		return b.End(), nil
	}, nil
}

// fromEntry writes the entry of a map[string]any with the given key, or else NULL.
func fromEntry(key string, write writer) writer {
	value := new(any)
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		*value = (*(*map[string]any)(p))[key]
		return write(b, i, unsafe.Pointer(value))
	}
}

func (c compiler) rowReader(g reflect.Type, columns []types.Field, noun string) (func(row.Row, unsafe.Pointer) error, error) {
	links, err := readerLinks(g, columns, noun)
	if err != nil {
		return nil, err
	}
	readers, isMap := make([]reader, len(links)), isRecordMap(g)
	for i, l := range links {
		if readers[i], err = c.reader(l.goType, columns[l.column].Type); err != nil {
			return nil, in(noun, columns[l.column], err)
		}
		if isMap {
			readers[i] = toEntry(columns[i].Name, readers[i])
		}
	}
	return func(r row.Row, p unsafe.Pointer) error {
		if isMap {
			*(*map[string]any)(p) = make(map[string]any, len(readers))
		}
		for i, read := range readers {
			l := &links[i]
			if err := read(r, l.column, unsafe.Add(p, l.offset)); err != nil {
				return in(noun, columns[l.column], err)
			}
		}
		return nil
	}, nil
}

func toEntry(key string, read reader) reader {
	value := new(any)
	return func(r row.Row, i int, p unsafe.Pointer) error {
		err := read(r, i, unsafe.Pointer(value))
		(*(*map[string]any)(p))[key] = *value
		return err
	}
}
