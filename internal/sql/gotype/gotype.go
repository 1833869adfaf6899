// Package gotype converts between Go values and rows.
//
// A Go type and a SQL type are checked against each other once, and compiled into closures that
// reach a value by its address: scalars and structs need no reflection after that. Closures keep
// builders and buffers, so each goroutine compiles its own, and nothing is cached. Fields match by
// name, never by position. What is read shares memory only with rows, which never change.
package gotype

import (
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// Writer returns a maker of functions that set a field of type t to a T. Each is for one goroutine.
func Writer[T any](t types.Type, zone *time.Location) (func() func(b *row.Builder, field int, v *T) error, error) {
	return maker(func() (func(*row.Builder, int, *T) error, error) {
		write, err := compiler{zone}.writer(reflect.TypeFor[T](), t)
		return func(b *row.Builder, field int, v *T) error { return write(b, field, unsafe.Pointer(v)) }, err
	})
}

// Reader returns a maker of functions that read a field of type t as a T. Each is for one goroutine.
func Reader[T any](t types.Type, zone *time.Location) (func() func(r row.Row, field int, v *T) error, error) {
	return maker(func() (func(row.Row, int, *T) error, error) {
		read, err := compiler{zone}.reader(reflect.TypeFor[T](), t)
		return func(r row.Row, field int, v *T) error { return read(r, field, unsafe.Pointer(v)) }, err
	})
}

// RowWriter is [Writer] for whole records. T needs a field for each column, and others are ignored.
// A T that is neither a struct nor a map[string]any is the only column.
func RowWriter[T any](columns []types.Field, zone *time.Location) (func() func(v *T) (row.Row, error), error) {
	return maker(func() (func(*T) (row.Row, error), error) {
		write, err := compiler{zone}.rowWriter(reflect.TypeFor[T](), columns, "column")
		return func(v *T) (row.Row, error) { return write(unsafe.Pointer(v)) }, err
	})
}

// RowReader is [Reader] for whole records. Each field of T needs a column, and others are ignored.
func RowReader[T any](columns []types.Field, zone *time.Location) (func() func(r row.Row, v *T) error, error) {
	return maker(func() (func(row.Row, *T) error, error) {
		read, err := compiler{zone}.rowReader(reflect.TypeFor[T](), columns, "column")
		return func(r row.Row, v *T) error { return read(r, unsafe.Pointer(v)) }, err
	})
}

// Columns returns the columns of a stream of T: the fields of a struct, or else one that is called f0.
func Columns[T any]() ([]types.Field, error) {
	g := reflect.TypeFor[T]()
	t, err := TypeOf(g)
	switch {
	case err != nil:
		return nil, err
	case classOf(g) == structClass:
		return t.Fields, nil
	}
	return []types.Field{{Name: "f0", Type: t}}, nil
}

// maker tries compile once, after which it cannot fail.
func maker[F any](compile func() (F, error)) (func() F, error) {
	if _, err := compile(); err != nil {
		return nil, err
	}
	return func() F {
		f, _ := compile()
		return f
	}, nil
}

// A compiler makes the closures for a Go type g and a SQL type t.
type compiler struct {
	zone *time.Location // in which instants are read
}

type (
	// A writer sets field i to the value at p.
	writer func(b *row.Builder, i int, p unsafe.Pointer) error
	// A reader sets the value at p to field i.
	reader func(r row.Row, i int, p unsafe.Pointer) error
)

func valueAt(g reflect.Type, p unsafe.Pointer) reflect.Value { return reflect.NewAt(g, p).Elem() }

// newValue returns a variable of type g, and its address.
func newValue(g reflect.Type) (reflect.Value, unsafe.Pointer) {
	v := reflect.New(g)
	return v.Elem(), v.UnsafePointer()
}

// pointerAt returns the pointer at p, or the first word of a slice or a map, which is nil when they are.
func pointerAt(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) }

func notOneColumn(g reflect.Type, columns []types.Field) error {
	return fmt.Errorf("the Go type %v is one column, but the table has %s; use a struct", g, words.Count(len(columns), "column"))
}

func noFit(value, target any) error { return fmt.Errorf("%v does not fit in %v", value, target) }
