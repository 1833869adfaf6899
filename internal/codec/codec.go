package codec

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

// MaxDepth is how many pointers, slices, maps and interfaces may lie on a path
// through a value. It turns a cyclic value into an error.
const MaxDepth = 10_000

var errTooDeep = fmt.Errorf("value is cyclic, or nested more than %d levels deep", MaxDepth)

// Codec encodes values of type T. It is immutable and safe for concurrent use.
type Codec[T any] struct {
	shape   *shape
	encoder *program
	int64s  []uintptr // the offsets of T's parts, if all of them are int64s
}

var codecs sync.Map // reflect.Type of T → *Codec[T]

// For returns the codec for T, or an error naming the field that cannot be
// stored. Of two customs for one type, the later applies.
func For[T any](custom ...Custom) (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	compile := func() (*Codec[T], error) {
		s, err := describe(t, custom)
		if err != nil {
			return nil, err
		}
		encoder, err := compileProgram(s, s)
		if err != nil {
			return nil, err
		}
		return &Codec[T]{s, encoder, encoder.int64Offsets()}, nil
	}
	if len(custom) > 0 {
		return compile()
	}
	return cached(&codecs, t, compile)
}

// Schema describes the bytes that Append writes.
func (c *Codec[T]) Schema() Schema { return c.shape.schema() }

// Append appends the encoding of *v, at least one byte, to dst. With an error
// it returns dst as it was. v escapes, so hot callers point it into the heap.
func (c *Codec[T]) Append(dst []byte, v *T) ([]byte, error) {
	if c.int64s != nil {
		return appendInt64s(dst, unsafe.Pointer(v), c.int64s), nil
	}
	out, err := c.encoder.encode(dst, unsafe.Pointer(v), 0)
	if err != nil {
		return dst, fmt.Errorf("encode %s: %w", c.shape.typ, err)
	}
	return out, nil
}

// Decoder returns a function that reads values written under the stored schema.
// Struct fields are matched by name and may have been added, removed, reordered
// or widened; any other change is an error naming the field.
//
// The function is safe for concurrent use. It overwrites all of *v, keeps no
// reference to data, and reports bad or leftover bytes as [fault.ErrCorrupt].
func (c *Codec[T]) Decoder(stored Schema) (func(data []byte, v *T) error, error) {
	from, err := link(stored)
	if err != nil {
		return nil, err
	}
	decoder, err := compileProgram(from, c.shape)
	if err != nil {
		return nil, err
	}
	return func(data []byte, v *T) error {
		var zero T
		*v = zero
		r := newReader(data)
		decoder.decode(&r, unsafe.Pointer(v))
		return r.finish(c.shape.typ)
	}, nil
}

// An Untyped is a codec for a type that is known only at run time. Its values are reached by address.
type Untyped struct {
	Schema Schema
	Append func(dst []byte, p unsafe.Pointer) ([]byte, error)
	Decode func(data []byte, p unsafe.Pointer) error
}

// ForType is [For] for a type that is known only at run time.
func ForType(t reflect.Type) (Untyped, error) {
	s, err := describe(t, nil)
	if err != nil {
		return Untyped{}, err
	}
	program, err := compileProgram(s, s)
	return Untyped{
		Schema: s.schema(),
		Append: func(dst []byte, p unsafe.Pointer) ([]byte, error) { return program.encode(dst, p, 0) },
		Decode: func(data []byte, p unsafe.Pointer) error {
			reflect.NewAt(t, p).Elem().SetZero()
			r := newReader(data)
			program.decode(&r, p)
			return r.finish(t)
		},
	}, err
}
