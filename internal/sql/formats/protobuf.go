package formats

import (
	"fmt"
	"io"
	"os"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/weir/weir/format"
	"github.com/weir/weir/format/protobuf"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

const (
	maxDescriptorSet = 16 << 20
	maxProtoDepth    = 100
)

type protoFormat struct {
	message      protoreflect.MessageType
	columns      []types.Field
	readDefaults bool
	nullString   string // for a NULL inside an array or a map
}

func newProtobuf(spec table.FormatSpec) (table.Encoding, error) {
	o := spec.Options
	f := &protoFormat{columns: spec.Columns, readDefaults: o.Bool("read-default-values", false), nullString: o.Text("write-null-string-literal", "")}
	skipBad, name := o.Bool("ignore-parse-errors", false), protoreflect.FullName(o.Require("message-class-name"))
	known := table.Parsed[protoregistry.MessageTypeResolver](o, "descriptor-set", protoregistry.GlobalTypes, readDescriptorSet)
	if err := o.Mistakes(); err != nil {
		return table.Encoding{}, err
	}
	var err error
	if f.message, err = known.FindMessageByName(name); err != nil {
		return table.Encoding{}, fmt.Errorf("there is no message %q; give its full name in the .proto file, such as 'shop.Order', and either "+
			"import its Go package or set 'protobuf.descriptor-set' to what protoc --include_imports --descriptor_set_out writes", name)
	}
	_, err = f.newDecoder()
	// An Empty keeps all of a message as unknown fields, and so lets package protobuf frame any type.
	files := protobuf.Format[*emptypb.Empty]().(format.Container[*emptypb.Empty])
	return table.Encoding{SkipBad: skipBad, Format: translatedFiles[*emptypb.Empty]{
		messages{".pb", f.newDecoder, f.newEncoder}, files, translation[*emptypb.Empty]{f.newFileReader, f.newFileWriter},
	}}, err
}

func readDescriptorSet(path string) (protoregistry.MessageTypeResolver, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxDescriptorSet+1))
	if err != nil {
		return nil, err
	}
	var set descriptorpb.FileDescriptorSet
	if len(data) > maxDescriptorSet || proto.Unmarshal(data, &set) != nil {
		return nil, fmt.Errorf("%s is not a descriptor set of at most %d MiB, as protoc --descriptor_set_out writes one", path, maxDescriptorSet>>20)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, fmt.Errorf("%w; make the set with --include_imports", err)
	}
	return dynamicpb.NewTypes(files), nil
}

func (f *protoFormat) newDecoder() (decoder, error) {
	read, err := f.messageReader(f.message.Descriptor(), f.columns)
	m := f.message.New()
	return decodeFunc(func(data []byte, record *row.Record) (err error) {
		if err := (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxProtoDepth}).Unmarshal(data, m.Interface()); err != nil {
			return within(string(m.Descriptor().Name()), refuse(row.Seal(data), "is not a %s: %v", m.Descriptor().FullName(), err))
		}
		record.Tail, err = read(m)
		return err
	}), err
}

func (f *protoFormat) newEncoder() (encoder, error) {
	write, err := f.messageWriter(f.message.Descriptor(), f.columns)
	return encodeFunc(func(dst []byte, record *row.Record) ([]byte, error) {
		m := f.message.New()
		if err := write(m, record.Tail); err != nil {
			return nil, err
		}
		return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m.Interface())
	}), err
}

func (f *protoFormat) newFileReader() (func(**emptypb.Empty, *row.Record) error, error) {
	d, err := f.newDecoder()
	return func(m **emptypb.Empty, record *row.Record) error {
		return d.Decode((*m).ProtoReflect().GetUnknown(), record)
	}, err
}

func (f *protoFormat) newFileWriter() (func(*row.Record, **emptypb.Empty) error, error) {
	e, err := f.newEncoder()
	holder := new(emptypb.Empty)
	return func(record *row.Record, m **emptypb.Empty) error {
		data, err := e.Append(holder.ProtoReflect().GetUnknown()[:0], record)
		holder.ProtoReflect().SetUnknown(data)
		*m = holder
		return err
	}, err
}
