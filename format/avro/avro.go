// Package avro is the format of Apache Avro.
//
// A message is one value in the binary encoding: bare, or with a [Registry] after
// the ID of its schema. A file is an object container file. Data written with
// another schema is resolved against the job's, by the rules of Avro.
package avro

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/hamba/avro/v2"

	"github.com/weir/weir/format"
)

// Format is the Avro format for a schema, given as JSON.
//
// The exported fields of a struct, and of those it embeds, match a record's by
// their exact names or by tags such as `avro:"card_id"`; `avro:"-"` leaves one out.
// Each must be in the schema. To write, each of the schema's must be in the struct.
//
//	boolean, float, double      bool, float32, float64
//	int, long                   int32, int64; int for either
//	string, enum                string, or a type with UnmarshalText and MarshalText
//	bytes, fixed                []byte, [N]byte
//	array, map, record          a slice, a map with string keys, a struct
//	union of null and one type  a pointer
//	other unions                any
//	date, timestamp-millis, timestamp-micros    time.Time
//	time-millis, time-micros    time.Duration
//	decimal                     *big.Rat
func Format[T any](schema string, options ...Option) format.Format[T] {
	f := new(avroFormat[T])
	f.text = schema
	f.api = avro.Config{MaxByteSliceSize: format.MaxRecordSize, DisableBlockSizeHeader: true}.Freeze()
	for _, option := range options {
		if option.apply != nil {
			option.apply(&f.settings)
		}
	}
	var schemaErr, registryErr error
	f.schema, schemaErr = parse(schema, new(avro.SchemaCache))
	f.registry, registryErr = newRegistry(f.settings)
	f.err = errors.Join(schemaErr, registryErr)
	return f
}

type avroFormat[T any] struct {
	settings
	text     string
	schema   avro.Schema
	api      avro.API
	registry *registry // nil without one
	plans    planCache
	err      error // a mistake in the schema or the options
}

// parse reads a schema, which may use the names that known has from earlier ones.
func parse(text string, known *avro.SchemaCache) (avro.Schema, error) {
	if len(text) > maxSchemaSize {
		return nil, fmt.Errorf("the schema has %d bytes, and the limit is %d MiB", len(text), maxSchemaSize>>20)
	}
	schema, err := avro.ParseWithCache(text, "", known)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %.200s", err.Error())
	}
	return schema, nil
}

func (f *avroFormat[T]) Extension() string { return ".avro" }

// bind checks that T can be read, or written, with the schema.
func (f *avroFormat[T]) bind(writing bool) (visit visitor, err error) {
	if err = f.err; err == nil && !isEncoded[T]() {
		b := binder{writing: writing, records: map[binding]*visitor{}}
		visit, err = b.bind(f.schema, reflect.TypeFor[T]())
	}
	return visit, f.mistake(err)
}

func (f *avroFormat[T]) mistake(err error) error {
	if err == nil || isEncoded[T]() {
		return err
	}
	return fmt.Errorf("avro.Format[%v]: %w", reflect.TypeFor[T](), err)
}

func (f *avroFormat[T]) NewDecoder() (format.Decoder[T], error) {
	values, err := f.newValueDecoder()
	if err != nil {
		return nil, err
	}
	if f.registry != nil {
		return &registryDecoder[T]{valueDecoder: values, format: f}, nil
	}
	values.plan, err = resolve(f.schema, values.schema)
	return values, err
}

func (f *avroFormat[T]) NewEncoder() (format.Encoder[T], error) {
	values, err := f.newValueEncoder()
	switch {
	case err != nil:
		return nil, err
	case f.registry == nil:
		return values, nil
	case f.subject == "":
		return nil, f.mistake(errors.New(`writing with a registry needs avro.Subject, as in "payments-value" for the topic payments`))
	}
	return &registryEncoder[T]{valueEncoder: values, format: f}, nil
}

var errRegistryWithFile = errors.New("a file holds its own schema, so avro.Registry has no effect on it")

// NewFileDecoder implements [format.Container].
func (f *avroFormat[T]) NewFileDecoder(file io.ReaderAt, size int64) (format.FileDecoder[T], error) {
	if f.registry != nil {
		return nil, f.mistake(errRegistryWithFile)
	}
	values, err := f.newValueDecoder()
	if err != nil {
		return nil, err
	}
	return &fileDecoder[T]{container: container{file: file, size: size}, values: values}, nil
}

// NewFileEncoder implements [format.Container].
func (f *avroFormat[T]) NewFileEncoder(file io.Writer) (format.FileEncoder[T], error) {
	if f.registry != nil {
		return nil, f.mistake(errRegistryWithFile)
	}
	values, err := f.newValueEncoder()
	if err != nil {
		return nil, err
	}
	return newFileEncoder(file, f.text, values)
}
