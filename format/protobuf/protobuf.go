// Package protobuf is the format of Protocol Buffers.
//
// A record of a topic is one whole message. In a file, each message follows its size.
package protobuf

import (
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weir/weir/format"
)

// maxDepth bounds the nesting of messages, as in protobuf for Java and C++.
const maxDepth = 100

// Format is the binary format of a generated message type, as in
// Format[*pb.Payment](). Unknown fields are kept, and messages may be nested 100 deep.
//
// A message of a topic is one whole message. In a file, each follows its size as a
// varint, as Java's writeDelimitedTo and package protodelim write them. Nothing in
// such a file marks a border, so one subtask reads all of it.
func Format[M proto.Message]() format.Format[M] {
	var f protoFormat[M]
	if t := reflect.TypeFor[M](); t.Kind() == reflect.Pointer && t != reflect.TypeFor[*dynamicpb.Message]() {
		f.messages = (*new(M)).ProtoReflect().Type()
	}
	return f
}

// A protoFormat is also its own decoder and encoder.
type protoFormat[M proto.Message] struct {
	messages protoreflect.MessageType // nil if M does not say which
}

func (f protoFormat[M]) Extension() string { return ".pb" }

func (f protoFormat[M]) NewDecoder() (format.Decoder[M], error) { return f, f.check() }

func (f protoFormat[M]) NewEncoder() (format.Encoder[M], error) { return f, f.check() }

func (f protoFormat[M]) check() error {
	if f.messages == nil {
		return fmt.Errorf("protobuf.Format[%v]: the type must be a pointer to a generated message", reflect.TypeFor[M]())
	}
	return nil
}

var errTooLarge = fmt.Errorf("the message is larger than the limit of %d MiB", format.MaxRecordSize>>20)

func (f protoFormat[M]) Decode(data []byte, record *M) error {
	if len(data) > format.MaxRecordSize {
		return errTooLarge
	}
	*record = f.messages.New().Interface().(M)
	err := proto.UnmarshalOptions{Merge: true, RecursionLimit: maxDepth}.Unmarshal(data, *record)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%.16q is not a %s: %w", data, f.messages.Descriptor().FullName(), err)
	if len(data) > 0 && data[0] == 0 {
		return fmt.Errorf("%w; it seems to have a schema registry's prefix, which this format does not read", err)
	}
	return err
}

func (f protoFormat[M]) Append(dst []byte, record *M) ([]byte, error) {
	if !(*record).ProtoReflect().IsValid() {
		return dst, errors.New("the message is nil")
	}
	out, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, *record)
	switch {
	case err != nil:
		return dst, err
	case len(out)-len(dst) > format.MaxRecordSize:
		return dst, errTooLarge
	}
	return out, nil
}
