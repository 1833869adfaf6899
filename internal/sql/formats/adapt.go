package formats

import (
	"io"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/sql/gotype"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// A translation is the step between rows and the records V of one of Weir's own formats, which
// does the rest. Its functions are for one goroutine.
type translation[V any] struct {
	newReader func() (func(*V, *row.Record) error, error)
	newWriter func() (func(*row.Record, *V) error, error)
}

type translatedMessages[V any] struct {
	format.Format[V]
	translation[V]
}

func (f translatedMessages[V]) NewDecoder() (decoder, error) {
	inner, err := f.Format.NewDecoder()
	if err != nil {
		return nil, err
	}
	read, err := f.newReader()
	value := new(V)
	return withExtrasOf(inner, decodeFunc(func(data []byte, record *row.Record) error {
		if err := inner.Decode(data, value); err != nil {
			return err
		}
		return read(value, record)
	})), err
}

// withExtrasOf gives a decoder the optional interfaces of the one that it wraps.
func withExtrasOf[V any](inner format.Decoder[V], d decoder) decoder {
	framer, frames := inner.(format.Framer)
	switch header, reads := inner.(format.HeaderDecoder); {
	case frames && reads:
		return struct {
			decoder
			format.Framer
			format.HeaderDecoder
		}{d, framer, header}
	case frames:
		return struct {
			decoder
			format.Framer
		}{d, framer}
	case reads:
		return struct {
			decoder
			format.HeaderDecoder
		}{d, header}
	}
	return d
}

func (f translatedMessages[V]) NewEncoder() (encoder, error) {
	inner, err := f.Format.NewEncoder()
	if err != nil {
		return nil, err
	}
	write, err := f.newWriter()
	value := new(V)
	e := encodeFunc(func(dst []byte, record *row.Record) ([]byte, error) {
		if err := write(record, value); err != nil {
			return nil, err
		}
		return inner.Append(dst, value)
	})
	if header, ok := inner.(format.HeaderEncoder); ok {
		return struct {
			encoder
			format.HeaderEncoder
		}{e, header}, err
	}
	return e, err
}

// translatedFiles is a [format.Container].
type translatedFiles[V any] struct {
	format.Format[row.Record]
	files format.Container[V]
	translation[V]
}

func (f translatedFiles[V]) NewFileDecoder(file io.ReaderAt, size int64) (format.FileDecoder[row.Record], error) {
	inner, err := f.files.NewFileDecoder(file, size)
	if err != nil {
		return nil, err
	}
	read, err := f.newReader()
	return &translatedDecoder[V]{FileDecoder: inner, read: read}, err
}

type translatedDecoder[V any] struct {
	format.FileDecoder[V]
	read  func(*V, *row.Record) error
	value V
}

func (d *translatedDecoder[V]) Decode(record *row.Record) error {
	if err := d.FileDecoder.Decode(&d.value); err != nil {
		return err
	}
	return d.read(&d.value, record)
}

func (f translatedFiles[V]) NewFileEncoder(file io.Writer) (format.FileEncoder[row.Record], error) {
	inner, err := f.files.NewFileEncoder(file)
	if err != nil {
		return nil, err
	}
	write, err := f.newWriter()
	return &translatedEncoder[V]{FileEncoder: inner, write: write}, err
}

type translatedEncoder[V any] struct {
	format.FileEncoder[V]
	write func(*row.Record, *V) error
	value V
}

func (e *translatedEncoder[V]) Encode(record *row.Record) error {
	if err := e.write(record, &e.value); err != nil {
		return err
	}
	return e.FileEncoder.Encode(&e.value)
}

// Of returns a format of Go values as one of rows.
func Of[T any](f format.Format[T], spec table.FormatSpec) format.Format[row.Record] {
	t := translation[T]{
		newReader: func() (func(*T, *row.Record) error, error) {
			newWriter, err := gotype.RowWriter[T](spec.Columns, spec.Zone)
			if err != nil {
				return nil, fault.Permanent(err)
			}
			write := newWriter()
			return func(v *T, r *row.Record) (err error) {
				*r = row.Record{}
				r.Tail, err = write(v)
				return err
			}, nil
		},
		newWriter: func() (func(*row.Record, *T) error, error) {
			newReader, err := gotype.RowReader[T](spec.Columns, spec.Zone)
			if err != nil {
				return nil, fault.Permanent(err)
			}
			read := newReader()
			return func(r *row.Record, v *T) error { return read(r.Tail, v) }, nil
		},
	}
	if files, ok := f.(format.Container[T]); ok {
		return translatedFiles[T]{translatedMessages[T]{f, t}, files, t}
	}
	return translatedMessages[T]{f, t}
}
