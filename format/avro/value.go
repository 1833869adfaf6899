package avro

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/hamba/avro/v2"

	"github.com/weir/weir/format"
)

// An encoded is a record that stays in the binary encoding, as in SQL, which learns its types
// only when it runs. What it is given is sound, but not resolved against the job's schema.
type encoded interface {
	SetEncoded(writer avro.Schema, value []byte)
	Encoded() []byte
}

func isEncoded[T any]() bool {
	_, ok := any(new(T)).(encoded)
	return ok
}

// A valueDecoder reads values in the binary encoding.
type valueDecoder[T any] struct {
	schema avro.Schema // the job's, or nil for the writer's
	plan   step        // from the writer's schema to that
	copier copier
	reader *avro.Reader
	visit  visitor
}

func (f *avroFormat[T]) newValueDecoder() (*valueDecoder[T], error) {
	visit, err := f.bind(false)
	if err != nil {
		return nil, err
	}
	return &valueDecoder[T]{schema: f.readerSchema(), reader: avro.NewReader(nil, 0, avro.WithReaderConfig(f.api)), visit: visit}, nil
}

func (f *avroFormat[T]) readerSchema() avro.Schema {
	if isEncoded[T]() {
		return nil
	}
	return f.schema
}

// Decode reads data that is exactly one value.
func (d *valueDecoder[T]) Decode(data []byte, record *T) error {
	if len(data) > format.MaxRecordSize {
		return errTooLarge
	}
	rest, err := d.next(data, record)
	if err == nil && len(rest) > 0 {
		return fmt.Errorf("%d bytes follow the value; it was written with another schema, or for avro.Registry", len(rest))
	}
	return err
}

// next reads the value at the start of data. After a [*format.FieldError], rest is
// still what follows it.
func (d *valueDecoder[T]) next(data []byte, record *T) (rest []byte, err error) {
	c := &d.copier
	if err := c.run(d.plan, data); err != nil {
		return nil, err
	}
	if c.flaw != nil {
		return c.in, c.flaw
	}
	if d.schema == nil {
		any(record).(encoded).SetEncoded(c.writer, c.out)
		return c.in, nil
	}
	d.reader.Reset(c.out).Error = nil
	if d.reader.ReadVal(d.schema, record); d.reader.Error != nil {
		return c.in, &format.FieldError{Column: wholeValue, Err: d.reader.Error}
	}
	if d.visit != nil {
		err = d.visit(reflect.ValueOf(record).Elem())
	}
	return c.in, err
}

// wholeValue is the path of a flaw that is in no field.
const wholeValue = "."

// within makes a flaw that of a field, or of something inside that.
func within(field string, err error) *format.FieldError {
	inner, ok := errors.AsType[*format.FieldError](err)
	switch {
	case !ok:
		return &format.FieldError{Column: field, Err: err}
	case inner.Column != wholeValue:
		field += "." + inner.Column
	}
	return &format.FieldError{Column: field, Err: inner.Err}
}

// A valueEncoder writes values in the binary encoding.
type valueEncoder[T any] struct {
	schema avro.Schema
	writer *avro.Writer
	visit  visitor
	plan   step // from the schema to itself
	copier copier
}

func (f *avroFormat[T]) newValueEncoder() (*valueEncoder[T], error) {
	visit, err := f.bind(true)
	if err != nil {
		return nil, err
	}
	plan, err := resolve(f.schema, f.schema)
	return &valueEncoder[T]{schema: f.schema, writer: avro.NewWriter(nil, 0, avro.WithWriterConfig(f.api)), visit: visit, plan: plan}, err
}

func (e *valueEncoder[T]) Append(dst []byte, record *T) ([]byte, error) {
	if value, ok := any(record).(encoded); ok {
		return e.appendSound(dst, value.Encoded())
	}
	if e.visit != nil {
		if err := e.visit(reflect.ValueOf(record).Elem()); err != nil {
			return dst, err
		}
	}
	e.writer.Reset(nil)
	e.writer.Error = nil
	if e.writer.WriteVal(e.schema, *record); e.writer.Error != nil {
		return dst, e.writer.Error
	}
	return e.appendSound(dst, e.writer.Buffer())
}

// appendSound does not write what could not be read back.
func (e *valueEncoder[T]) appendSound(dst, value []byte) ([]byte, error) {
	if err := e.copier.run(e.plan, value); err != nil {
		return dst, err
	}
	if e.copier.flaw != nil {
		return dst, e.copier.flaw
	}
	return append(dst, value...), nil
}
