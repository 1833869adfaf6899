// Package parquet reads and writes Apache Parquet files, for the file connector.
//
// A row is a struct whose fields match columns by name. Other columns are not read.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/parquetfile"
)

// Format returns the format of Parquet files whose rows are the struct T. Each
// exported field is a column, named by itself or by its tag, which may also hold
// the options of parquet-go, as in `parquet:"at,timestamp(microsecond)"`.
//
// Names match whatever their case, spaces, underscores, hyphens and dots. Other columns are not
// read, and a missing one is an error. A value that its field cannot hold, such as
// a null for a field that is no pointer, makes its record malformed.
//
// Files are written with Snappy, in row groups of about 16 MiB.
func Format[T any]() format.Format[T] { return files[T]{} }

type files[T any] struct{}

var _ format.Container[struct{}] = files[struct{}]{}

var errNoMessages = errors.New("parquet.Format is for files, and has no form for a single record")

func (files[T]) NewDecoder() (format.Decoder[T], error) { return nil, errNoMessages }

func (files[T]) NewEncoder() (format.Encoder[T], error) { return nil, errNoMessages }

func (files[T]) Extension() string { return ".parquet" }

func (files[T]) NewFileDecoder(file io.ReaderAt, size int64) (format.FileDecoder[T], error) {
	if err := check(reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	return parquetfile.NewDecoder(file, size, func(root *parquet.Column, leaves *parquetfile.Leaves) (func(*T, row) error, error) {
		fill, err := (&mapper{leaves}).structure(reflect.TypeFor[T](), root)
		return func(record *T, r row) error { return fill(reflect.ValueOf(record).Elem(), r) }, err
	}), nil
}

// check says why t has no schema.
func check(t reflect.Type) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("parquet.Format[%v]: %w", t, err)
		}
	}()
	defer parquetfile.Catch(&err)
	if t.Kind() != reflect.Struct {
		return errors.New("the type must be a struct")
	}
	if err := checkNesting(t, 0); err != nil {
		return err
	}
	if len(parquet.SchemaOf(reflect.New(t).Interface()).Columns()) == 0 {
		return errors.New("the struct has no exported fields")
	}
	return nil
}

const maxDepth = 64

// checkNesting refuses a type that contains itself, on which parquet-go would not return.
func checkNesting(t reflect.Type, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("%v contains itself, or is more than %d levels deep", t, maxDepth)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return checkNesting(t.Elem(), depth+1)
	case reflect.Struct:
		for f := range t.Fields() {
			switch {
			case !f.IsExported() && !f.Anonymous || f.Tag.Get("parquet") == "-":
			case f.Anonymous && f.Type.Kind() != reflect.Struct:
				return fmt.Errorf("the embedded %v is not a struct; give the field a name", f.Type)
			case f.Anonymous && f.Type == timeType:
				return errors.New("the embedded time.Time would have no column; give the field a name")
			default:
				if err := checkNesting(f.Type, depth+1); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
