// Package format turns records into bytes and back, for sources and sinks.
//
// A [Format] works on one record at a time, so the same value serves a line of a
// file and a message of a topic. [CSV], [JSON] and [Lines] are built in; Avro,
// Parquet and protobuf have packages below this one. To add another, implement
// Format; the other interfaces here are optional extras that connectors look for.
package format

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/words"
)

// A Format describes how records of type T are written. It is shared by all
// subtasks, each of which makes its own decoders and encoders.
type Format[T any] interface {
	// NewDecoder returns a decoder for one input, or says why T cannot be read.
	// It does no I/O: it is also called to check a job while the job is built.
	NewDecoder() (Decoder[T], error)
	// NewEncoder is the same for one output.
	NewEncoder() (Encoder[T], error)
	// Extension ends the names of files in this format, as in ".csv".
	Extension() string
}

// A Decoder reads the records of one input, on one goroutine.
type Decoder[T any] interface {
	// Decode fills record, which is zero, from data: a message, or a line without
	// its line ending. It must not change data, nor keep a reference to it.
	Decode(data []byte, record *T) error
}

// An Encoder writes the records of one output, on one goroutine.
type Encoder[T any] interface {
	// Append adds record to dst, without a line ending.
	Append(dst []byte, record *T) ([]byte, error)
}

// MaxRecordSize is the most bytes that Weir's formats decode as one record.
const MaxRecordSize = 16 << 20

// ErrSkip is returned by a decoder for data that is sound but holds nothing,
// such as a blank line.
var ErrSkip = errors.New("no record")

// ErrUnavailable means that a decoder could not reach something that it needs,
// such as a schema registry. A decoder's error that wraps it says nothing about
// the record; a connector returns it instead of rejecting the record. The same
// goes for an encoder's. It may pass, so it is not permanent.
var ErrUnavailable = errors.New("unavailable")

// ErrNoHeader is returned by a [HeaderDecoder] whose header is optional, for a
// first line that is a record.
var ErrNoHeader = errors.New("no header")

// A HeaderDecoder is a [Decoder] whose files begin with a header.
type HeaderDecoder interface {
	// DecodeHeader is given the first line of a file, before any call of Decode.
	// If it returns [ErrSkip], it is given the next. If it returns
	// [ErrNoHeader], the records begin with this line.
	DecodeHeader(data []byte) error
}

// A HeaderEncoder is an [Encoder] whose files begin with a header.
type HeaderEncoder interface {
	// AppendHeader adds the header to dst, without a line ending.
	AppendHeader(dst []byte) []byte
}

// A Framer is a [Decoder] whose records may span lines. Without it, each line of
// a file is a record.
type Framer interface {
	// Frame returns the index of the '\n' that ends the record at the start of
	// data, or -1 if data holds only part of it. If the record is so malformed
	// that its end is a guess, sure is false.
	Frame(data []byte) (end int, sure bool)
}

// A FieldError says which part of a record could not be read or written.
type FieldError struct {
	Column string // the CSV column, or the path of the JSON field
	Value  string // the text that was refused, if there is any
	Err    error  // what is wrong, in words that include the value
}

func (e *FieldError) Error() string { return fmt.Sprintf("column %q: %v", e.Column, e.Err) }

func (e *FieldError) Unwrap() error { return e.Err }

// refuse returns an error that reads as the value followed by the complaint.
func refuse(text []byte, complaint string) error {
	return errors.New(words.Excerpt(text) + " " + complaint)
}

func tooLarge(data []byte) error {
	return refuse(data, fmt.Sprintf("has %d bytes, and the limit for a record is %d MiB", len(data), MaxRecordSize>>20))
}

const notUTF8 = "is not UTF-8; save the input as UTF-8, or convert it with iconv"
