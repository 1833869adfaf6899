package parquet

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/parquetfile"
	"github.com/weir/weir/internal/words"
)

// Records are put together here, since parquet-go would give zeros for a missing
// column or a null, and cut numbers to fit.

type row = parquetfile.Row

// A filler sets dst, which is zero, from the next values of its columns.
type filler func(dst reflect.Value, r row) error

// A mapper matches types with a file's columns.
type mapper struct{ leaves *parquetfile.Leaves }

func pathOf(c *parquet.Column) string { return strings.Join(c.Path(), ".") }

func mismatch(t reflect.Type, c *parquet.Column) error {
	kind := c.Type().String()
	if c.Repeated() {
		kind = "a list of " + kind
	}
	return fmt.Errorf("column %q holds %s, which cannot be read as %v", pathOf(c), kind, t)
}

func (m *mapper) structure(t reflect.Type, c *parquet.Column) (filler, error) {
	fields := fieldsOf(t)
	if c.Leaf() || len(fields) == 0 {
		return nil, mismatch(t, c)
	}
	fillers := make([]filler, len(fields))
	for i, f := range fields {
		child, err := findColumn(c, f.column)
		if err == nil {
			fillers[i], err = m.column(f.Type, f, child)
		}
		if err != nil {
			return nil, err
		}
	}
	return func(dst reflect.Value, r row) error {
		for i, fill := range fillers {
			if err := fill(dst.FieldByIndex(fields[i].Index), r); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func findColumn(group *parquet.Column, name string) (*parquet.Column, error) {
	var names []string
	var alike []*parquet.Column
	for _, c := range group.Columns() {
		if c.Name() == name {
			return c, nil
		}
		if names = append(names, pathOf(c)); words.Fold(c.Name()) == words.Fold(name) {
			alike = append(alike, c)
		}
	}
	switch len(alike) {
	case 0:
		return nil, fmt.Errorf("no column %q among %.80q; name it in the field's parquet tag", name, names[:min(len(names), 50)])
	case 1:
		return alike[0], nil
	}
	return nil, fmt.Errorf("both %q and %q could be the column %q; name one exactly in the field's parquet tag", pathOf(alike[0]), pathOf(alike[1]), name)
}

// column maps a column together with its being optional or repeated.
func (m *mapper) column(t reflect.Type, f field, c *parquet.Column) (filler, error) {
	if c.Repeated() {
		if t.Kind() != reflect.Slice {
			return nil, mismatch(t, c)
		}
		return m.repeated(c, func() (filler, error) { return appending(m.value(t.Elem(), f, c)) })
	}
	first := len(*m.leaves)
	fill, err := m.value(t, f, c)
	if err != nil || !c.Optional() {
		return fill, err
	}
	absent := m.leaves.Absence(c, first)
	nullable := t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map || f.has("optional")
	return func(dst reflect.Value, r row) error {
		switch {
		case !absent(r):
			return fill(dst, r)
		case nullable:
			return nil
		}
		return &format.FieldError{Column: pathOf(c), Err: fmt.Errorf("the value is null, which %v cannot hold; make the field a pointer", t)}
	}, nil
}

// repeated calls the filler that element makes once for each of c's elements.
func (m *mapper) repeated(c *parquet.Column, element func() (filler, error)) (filler, error) {
	first := len(*m.leaves)
	add, err := element()
	if err != nil {
		return nil, err
	}
	absent, repeats := m.leaves.Absence(c, first), m.leaves.Repetition(c, first)
	return func(dst reflect.Value, r row) error {
		for more := !absent(r); more; more = repeats(r) {
			if err := add(dst, r); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func appending(fill filler, err error) (filler, error) {
	return func(slice reflect.Value, r row) error {
		n := slice.Len()
		slice.Grow(1)
		slice.SetLen(n + 1)
		return fill(slice.Index(n), r)
	}, err
}

// value maps a column that is known to be there.
func (m *mapper) value(t reflect.Type, f field, c *parquet.Column) (filler, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		fill, err := m.value(t.Elem(), f, c)
		return func(dst reflect.Value, r row) error {
			dst.Set(reflect.New(t.Elem()))
			return fill(dst.Elem(), r)
		}, err
	case c.Leaf():
		return m.leaf(t, f, c)
	case t.Kind() == reflect.Struct:
		return m.structure(t, c)
	case len(c.Columns()) != 1 || !c.Columns()[0].Repeated():
	case t.Kind() == reflect.Slice:
		return m.list(t, f, c)
	case t.Kind() == reflect.Map && len(c.Columns()[0].Columns()) == 2:
		return m.repeated(c.Columns()[0], func() (filler, error) { return m.entry(t, f, c.Columns()[0].Columns()) })
	}
	return nil, mismatch(t, c)
}

// list also reads those of early writers, whose repeated level is itself the element.
func (m *mapper) list(t reflect.Type, f field, c *parquet.Column) (filler, error) {
	level := c.Columns()[0]
	if parquetfile.IsEarlyList(c) {
		return m.column(t, f, level)
	}
	f.options = strings.Split(f.Tag.Get("parquet-element"), ",")
	return m.repeated(level, func() (filler, error) { return appending(m.column(t.Elem(), f, level.Columns()[0])) })
}

func (m *mapper) entry(t reflect.Type, f field, pair []*parquet.Column) (filler, error) {
	f.options = strings.Split(f.Tag.Get("parquet-value"), ",")
	fillKey, keyErr := m.column(t.Key(), f, pair[0])
	fillValue, valueErr := m.column(t.Elem(), f, pair[1])
	return func(dst reflect.Value, r row) error {
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		if err := errors.Join(fillKey(key, r), fillValue(value, r)); err != nil {
			return err
		}
		if dst.IsNil() {
			dst.Set(reflect.MakeMap(t))
		}
		dst.SetMapIndex(key, value)
		return nil
	}, errors.Join(keyErr, valueErr)
}

func (m *mapper) leaf(t reflect.Type, f field, c *parquet.Column) (filler, error) {
	set, index := setterFor(t, f, c.Type()), c.Index()
	if set == nil {
		return nil, mismatch(t, c)
	}
	if !m.leaves.Add(c) {
		return nil, fmt.Errorf("two fields are for the column %q", pathOf(c))
	}
	return func(dst reflect.Value, r row) error {
		v := r.Take(index)
		if err := set(dst, v); err != nil {
			return &format.FieldError{Column: pathOf(c), Value: v.String(), Err: err}
		}
		return nil
	}, nil
}
