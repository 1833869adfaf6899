package gotype

import (
	"fmt"
	"reflect"
	"unicode/utf8"
	"unsafe"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func (c compiler) writer(g reflect.Type, t types.Type) (writer, error) {
	if !compatible(g, t) {
		return nil, fmt.Errorf("the Go type %v cannot be written as %v", g, t)
	}
	write, err := c.presentWriter(g, t)
	if k := g.Kind(); err != nil || k != reflect.Pointer && k != reflect.Slice && k != reflect.Map && k != reflect.Interface {
		return write, err
	}
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		if pointerAt(p) == nil {
			b.SetNull(i)
			return nil
		}
		return write(b, i, p)
	}, nil
}

// presentWriter writes a value that is not nil.
func (c compiler) presentWriter(g reflect.Type, t types.Type) (writer, error) {
	switch classOf(g) {
	case pointerClass:
		write, err := c.writer(g.Elem(), t)
		return func(b *row.Builder, i int, p unsafe.Pointer) error { return write(b, i, pointerAt(p)) }, err
	case nullClass:
		return c.nullWriter(g, t)
	case anyClass:
		return c.anyWriter(t), nil
	case boolClass:
		return writeBool, nil
	case integerClass, floatClass, ratClass:
		return numberOf(g).writer(t), nil
	case timeClass:
		return timeWriter(t), nil
	case durationClass:
		return durationWriter(t), nil
	case rawClass:
		return rawWriter(g)
	}
	switch t.Kind {
	case types.Array:
		return c.arrayWriter(g, t)
	case types.Map:
		return c.mapWriter(g, t)
	case types.Row:
		write, err := c.rowWriter(g, t.Fields, "field")
		return func(b *row.Builder, i int, p unsafe.Pointer) error {
			r, err := write(p)
			b.SetRow(i, r)
			return err
		}, err
	case types.Decimal:
		return func(b *row.Builder, i int, p unsafe.Pointer) error { return setDigits(b, i, *(*string)(p), t) }, nil
	}
	return textWriter(g, t), nil
}

func writeBool(b *row.Builder, i int, p unsafe.Pointer) error {
	b.SetWord(i, int64(*(*uint8)(p)))
	return nil
}

func (c compiler) nullWriter(g reflect.Type, t types.Type) (writer, error) {
	write, err := c.writer(g.Field(0).Type, t)
	valid := g.Field(1).Offset
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		if !*(*bool)(unsafe.Add(p, valid)) {
			b.SetNull(i)
			return nil
		}
		return write(b, i, p)
	}, err
}

// anyWriter compiles a writer for each type that it meets.
func (c compiler) anyWriter(t types.Type) writer {
	type known struct {
		write writer
		value reflect.Value // a place with an address
		at    unsafe.Pointer
	}
	met := map[reflect.Type]known{}
	return func(b *row.Builder, i int, p unsafe.Pointer) (err error) {
		v := reflect.ValueOf(*(*any)(p))
		k, ok := met[v.Type()]
		if !ok {
			if k.write, err = c.writer(v.Type(), t); err != nil {
				return err
			}
			k.value, k.at = newValue(v.Type())
			met[v.Type()] = k
		}
		k.value.Set(v)
		return k.write(b, i, k.at)
	}
}

// elementsOf returns a function that finds the elements of a slice or an array.
func elementsOf(g reflect.Type) func(unsafe.Pointer) (first unsafe.Pointer, n int) {
	if g.Kind() == reflect.Array {
		n := g.Len()
		return func(p unsafe.Pointer) (unsafe.Pointer, int) { return p, n }
	}
	return func(p unsafe.Pointer) (unsafe.Pointer, int) { return pointerAt(p), len(*(*[]struct{})(p)) }
}

func textWriter(g reflect.Type, t types.Type) writer {
	check := func(s string) error {
		if len(s) > row.MaxSize {
			return errTooLarge
		} else if t.Kind == types.String && !utf8.ValidString(s) {
			return fmt.Errorf("%.80q is not UTF-8, as a STRING must be; use BYTES", s)
		}
		return nil
	}
	if g.Kind() == reflect.String {
		return func(b *row.Builder, i int, p unsafe.Pointer) error {
			b.SetText(i, *(*string)(p))
			return check(*(*string)(p))
		}
	}
	elements := elementsOf(g)
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		first, n := elements(p)
		bytes := unsafe.Slice((*byte)(first), n)
		b.SetBytes(i, bytes)
		return check(row.Seal(bytes))
	}
}

var errTooLarge = fmt.Errorf("the value is larger than the limit of %d MiB", row.MaxSize>>20)

func setWhole(b *row.Builder, i int, whole row.Row) error {
	if len(whole) > row.MaxSize {
		return errTooLarge
	}
	b.SetRow(i, whole)
	return nil
}

func (c compiler) arrayWriter(g reflect.Type, t types.Type) (writer, error) {
	write, err := c.writer(g.Elem(), t.Elem())
	elements, size, inner := elementsOf(g), int(g.Elem().Size()), new(row.Builder)
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		first, n := elements(p)
		inner.Begin(1 + n)
		for j := range n {
			if err := write(inner, 1+j, unsafe.Add(first, j*size)); err != nil {
				return fmt.Errorf("element %d: %w", 1+j, err)
			}
		}
		return setWhole(b, i, inner.EndArray())
	}, err
}

func (c compiler) mapWriter(g reflect.Type, t types.Type) (writer, error) {
	writeKey, err := c.writer(g.Key(), t.Key())
	if err != nil {
		return nil, err
	}
	writeValue, err := c.writer(g.Elem(), t.Elem())
	key, keyAt := newValue(g.Key())
	value, valueAddress := newValue(g.Elem())
	inner := new(row.Builder)
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		inner.Begin(1)
		for entry := valueAt(g, p).MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			value.SetIterValue(entry)
			j := inner.Grow(2)
			if err := writeKey(inner, j, keyAt); err != nil {
				return fmt.Errorf("a key: %w", err)
			}
			if err := writeValue(inner, j+1, valueAddress); err != nil {
				return fmt.Errorf("the value of %v: %w", key, err)
			}
		}
		return setWhole(b, i, inner.EndMap(t.Key()))
	}, err
}
