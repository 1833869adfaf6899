package gotype

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func (c compiler) reader(g reflect.Type, t types.Type) (_ reader, err error) {
	var read reader
	if t.Kind != types.Null { // whose values are never there
		if !compatible(g, t) {
			return nil, fmt.Errorf("%v cannot be read as the Go type %v", t, g)
		}
		read, err = c.presentReader(g, t)
	}
	nullable := Nullable(g)
	return func(r row.Row, i int, p unsafe.Pointer) error {
		switch {
		case !r.IsNull(i):
			return read(r, i, p)
		case !nullable:
			return fmt.Errorf("the value is NULL, which the Go type %v cannot hold; use a pointer, *%[1]v", g)
		}
		valueAt(g, p).SetZero()
		return nil
	}, err
}

// presentReader reads a value that is not NULL. It never writes to what the old value refers to.
func (c compiler) presentReader(g reflect.Type, t types.Type) (reader, error) {
	switch classOf(g) {
	case pointerClass:
		read, err := c.reader(g.Elem(), t)
		return func(r row.Row, i int, p unsafe.Pointer) error {
			_, *(*unsafe.Pointer)(p) = newValue(g.Elem())
			return read(r, i, pointerAt(p))
		}, err
	case nullClass:
		read, err := c.reader(g.Field(0).Type, t)
		valid := g.Field(1).Offset
		return func(r row.Row, i int, p unsafe.Pointer) error {
			*(*bool)(unsafe.Add(p, valid)) = true
			return read(r, i, p)
		}, err
	case anyClass:
		return c.anyReader(t)
	case boolClass:
		return storing(func(r row.Row, i int) bool { return r.Word(i) != 0 }), nil
	case integerClass, floatClass, ratClass:
		return numberOf(g).reader(t), nil
	case timeClass:
		return c.timeReader(t), nil
	case durationClass:
		return readDuration, nil
	case rawClass:
		return rawReader(g)
	}
	switch {
	case t.Kind == types.Array:
		return c.arrayReader(g, t)
	case t.Kind == types.Map:
		return c.mapReader(g, t)
	case t.Kind == types.Row:
		read, err := c.rowReader(g, t.Fields, "field")
		return func(r row.Row, i int, p unsafe.Pointer) error { return read(r.Row(i), p) }, err
	case t.Kind == types.Decimal:
		return storing(func(r row.Row, i int) string { return digits(r.Decimal(i), t.Scale) }), nil
	case g.Kind() == reflect.String:
		return storing(row.Row.Text), nil
	}
	allocate := allocator(g)
	return func(r row.Row, i int, p unsafe.Pointer) error {
		text := r.Text(i)
		first, err := allocate(p, len(text))
		if err == nil {
			copy(unsafe.Slice((*byte)(first), len(text)), text)
		}
		return err
	}, nil
}

// storing makes a reader of a function that cannot fail.
func storing[T any](get func(row.Row, int) T) reader {
	return func(r row.Row, i int, p unsafe.Pointer) error {
		*(*T)(p) = get(r, i)
		return nil
	}
}

func (c compiler) anyReader(t types.Type) (reader, error) {
	g := naturalType(t)
	read, err := c.reader(g, t)
	value, at := newValue(g)
	return func(r row.Row, i int, p unsafe.Pointer) error {
		err := read(r, i, at)
		*(*any)(p) = value.Interface()
		return err
	}, err
}

// allocator returns a function that gives the slice or the array at p room for n elements.
func allocator(g reflect.Type) func(p unsafe.Pointer, n int) (first unsafe.Pointer, err error) {
	return func(p unsafe.Pointer, n int) (unsafe.Pointer, error) {
		if g.Kind() == reflect.Slice {
			valueAt(g, p).Set(reflect.MakeSlice(g, n, n))
			return pointerAt(p), nil
		} else if n != g.Len() {
			return nil, noFit(fmt.Sprint("a value of length ", n), g)
		}
		return p, nil
	}
}

func (c compiler) arrayReader(g reflect.Type, t types.Type) (reader, error) {
	read, err := c.reader(g.Elem(), t.Elem())
	allocate, size := allocator(g), int(g.Elem().Size())
	return func(r row.Row, i int, p unsafe.Pointer) error {
		array := r.Row(i)
		first, err := allocate(p, array.Len())
		if err != nil {
			return err
		}
		for j := range array.Len() {
			if err := read(array, 1+j, unsafe.Add(first, j*size)); err != nil {
				return fmt.Errorf("element %d: %w", 1+j, err)
			}
		}
		return nil
	}, err
}

func (c compiler) mapReader(g reflect.Type, t types.Type) (reader, error) {
	readKey, err := c.reader(g.Key(), t.Key())
	if err != nil {
		return nil, err
	}
	readValue, err := c.reader(g.Elem(), t.Elem())
	key, keyAt := newValue(g.Key())
	value, valueAddress := newValue(g.Elem())
	return func(r row.Row, i int, p unsafe.Pointer) error {
		entries := r.Row(i)
		m := reflect.MakeMapWithSize(g, entries.Len())
		for j := 1; j < 2*entries.Len(); j += 2 {
			if err := readKey(entries, j, keyAt); err != nil {
				return fmt.Errorf("a key: %w", err)
			}
			if !key.Comparable() {
				return fmt.Errorf("a value of %v cannot be the key of a Go %v", t.Key(), g)
			}
			if err := readValue(entries, j+1, valueAddress); err != nil {
				return fmt.Errorf("the value of %v: %w", key, err)
			}
			m.SetMapIndex(key, value)
		}
		valueAt(g, p).Set(m)
		return nil
	}, err
}
