package parquet

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/parquetfile"
)

type encoder[T any] struct {
	writer     *parquet.GenericWriter[T]
	checkTimes func(reflect.Value) error // nil if no time needs it
	sizeOf     func(reflect.Value) int
	row        [1]T
	flushed    int64
}

func (files[T]) NewFileEncoder(file io.Writer) (_ format.FileEncoder[T], err error) {
	if err := check(reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	if err := checkWritable(reflect.TypeFor[T](), field{}); err != nil {
		return nil, fmt.Errorf("parquet.Format[%v]: %w", reflect.TypeFor[T](), err)
	}
	defer parquetfile.Catch(&err)
	return &encoder[T]{
		writer:     parquet.NewGenericWriter[T](file, parquet.Compression(&parquet.Snappy), parquet.WriteBufferSize(0)),
		checkTimes: timeCheck(reflect.TypeFor[T](), field{}),
		sizeOf:     measure(reflect.TypeFor[T]()),
	}, nil
}

// checkWritable refuses the types whose values parquet-go would silently drop or alter.
func checkWritable(t reflect.Type, f field) error {
	switch kind := t.Kind(); {
	case t == timeType || f.has("json"):
	case kind == reflect.Interface, kind == reflect.Struct && len(fieldsOf(t)) == 0:
		return fmt.Errorf(`field %s holds %v, which has no columns; tag it with ",json", or leave it out with "-"`, f.Name, t)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Pointer && !f.has("list"):
		return fmt.Errorf(`field %s is a slice of pointers, whose nils would be written as zeros; tag it with ",list"`, f.Name)
	case kind == reflect.Map:
		f.options = strings.Split(f.Tag.Get("parquet-value"), ",")
		fallthrough
	case kind == reflect.Pointer, kind == reflect.Slice:
		return checkWritable(t.Elem(), f)
	case kind == reflect.Struct:
		for _, f := range fieldsOf(t) {
			if err := checkWritable(f.Type, f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *encoder[T]) Encode(record *T) (err error) {
	defer parquetfile.Catch(&err)
	if e.checkTimes != nil {
		if err := e.checkTimes(reflect.ValueOf(record).Elem()); err != nil {
			return err
		}
	}
	// What could not be read back is not written.
	if e.sizeOf(reflect.ValueOf(record).Elem()) > format.MaxRecordSize {
		return parquetfile.ErrTooLarge
	}
	e.row[0] = *record
	_, err = e.writer.Write(e.row[:])
	if clear(e.row[:]); err == nil && e.writer.Size()-e.flushed >= parquetfile.RowGroupSize {
		err = e.writer.Flush()
		e.flushed = e.writer.Size()
	}
	return err
}

func (e *encoder[T]) Close() error { return e.writer.Close() }

// measure returns a function that sizes a value as a decoder will, but
// for one that is written as JSON.
func measure(t reflect.Type) func(reflect.Value) int {
	switch kind := t.Kind(); {
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return func(v reflect.Value) int { return 1 + v.Len() }
	case kind == reflect.Pointer:
		element := measure(t.Elem())
		return func(v reflect.Value) int {
			if v.IsNil() {
				return 1
			}
			return element(v.Elem())
		}
	case kind == reflect.Slice, kind == reflect.Map:
		key, element := func(reflect.Value) int { return 0 }, measure(t.Elem())
		if kind == reflect.Map {
			key = measure(t.Key())
		}
		return func(v reflect.Value) (size int) {
			for k, e := range v.Seq2() {
				size += key(k) + element(e)
			}
			return max(size, 1)
		}
	case kind == reflect.Struct && t != timeType:
		fields, sizes := fieldsOf(t), []func(reflect.Value) int(nil)
		for _, f := range fields {
			sizes = append(sizes, measure(f.Type))
		}
		return func(v reflect.Value) (size int) {
			for i, sizeOf := range sizes {
				size += sizeOf(v.FieldByIndex(fields[i].Index))
			}
			return size
		}
	}
	return func(reflect.Value) int { return 1 }
}

// timeCheck returns a function that refuses the times that do not fit a column of
// nanoseconds, the zero time among them, for which parquet-go would write others.
func timeCheck(t reflect.Type, f field) func(reflect.Value) error {
	if t == timeType {
		return nanosecondCheck(f)
	}
	switch t.Kind() {
	case reflect.Struct:
		var checks []func(reflect.Value) error
		for _, f := range fieldsOf(t) {
			if check := timeCheck(f.Type, f); check != nil && !f.has("json") {
				checks = append(checks, func(v reflect.Value) error { return check(v.FieldByIndex(f.Index)) })
			}
		}
		if checks == nil {
			return nil
		}
		return func(v reflect.Value) (err error) {
			for i := 0; i < len(checks) && err == nil; i++ {
				err = checks[i](v)
			}
			return err
		}
	case reflect.Pointer:
		f.options = nil // the pointer is what is optional
		if check := timeCheck(t.Elem(), f); check != nil {
			return func(v reflect.Value) error {
				if v.IsNil() {
					return nil
				}
				return check(v.Elem())
			}
		}
	case reflect.Slice, reflect.Map:
		if check := timeCheck(t.Elem(), f); check != nil {
			return func(v reflect.Value) error {
				for _, element := range v.Seq2() {
					if err := check(element); err != nil {
						return err
					}
				}
				return nil
			}
		}
	}
	return nil
}

func nanosecondCheck(f field) func(reflect.Value) error {
	if tag := string(f.Tag); !strings.Contains(tag, "nanosecond") && (strings.Contains(tag, ",timestamp") || strings.Contains(tag, ",date")) {
		return nil
	}
	optional := f.has("optional")
	return func(v reflect.Value) error {
		at, _ := reflect.TypeAssert[time.Time](v)
		if time.Unix(0, at.UnixNano()).Equal(at) || optional && at.IsZero() {
			return nil
		}
		text := at.Format(time.RFC3339)
		return &format.FieldError{Column: f.column, Value: text, Err: fmt.Errorf(
			`%s is not between the years 1678 and 2261, as nanoseconds must be; tag the field with ",timestamp(microsecond)", or use a nil pointer for no time`, text)}
	}
}
