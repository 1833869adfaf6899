package formats

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	schemas "github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/weir/weir/format"
	"github.com/weir/weir/format/avro"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// An avroValue is a record that package avro frames and checks, but leaves in the binary encoding.
type avroValue struct {
	writer schemas.Schema
	data   []byte
}

func (v *avroValue) SetEncoded(writer schemas.Schema, data []byte) { v.writer, v.data = writer, data }
func (v *avroValue) Encoded() []byte                               { return v.data }

var avroCodecs = map[string]ocf.CodecName{"snappy": ocf.Snappy, "null": ocf.Null, "deflate": ocf.Deflate, "zstandard": ocf.ZStandard}

func newAvro(spec table.FormatSpec) (table.Encoding, error) {
	o := spec.Options
	o.Choice("encoding", "binary")
	codec := o.Choice("codec", "snappy", "null", "deflate", "zstandard")
	if _, given := o.Lookup("codec"); given && !spec.File {
		o.Refuse("codec", "it has an effect only on files")
	}
	f, schema, err := avroMessages(spec, o.Bool("timestamp_mapping.legacy", true))
	if err != nil {
		return table.Encoding{}, err
	}
	files := avroFiles{f.Format.(format.Container[avroValue]), f.Format, schema, avroCodecs[codec]}
	return table.Encoding{Format: translatedFiles[avroValue]{f, files, f.translation}}, nil
}

func newConfluent(spec table.FormatSpec) (table.Encoding, error) {
	o := spec.Options
	text := func(key string) string { return o.Text(key, o.Text("schema-registry."+key, "")) } // Flink's older spelling
	address, subject := text("url"), text("subject")
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		o.Refuse("url", "it must be the schema registry's address, such as 'https://registry:8081'")
	}
	options := []avro.Option{avro.Registry(address), avro.Subject(subject)}
	o.Choice("basic-auth.credentials-source", "USER_INFO", "URL")
	o.Choice("bearer-auth.credentials-source", "STATIC_TOKEN")
	userInfo, basic := o.Lookup("basic-auth.user-info")
	switch token, bearer := o.Lookup("bearer-auth.token"); {
	case basic && bearer:
		o.Refuse("bearer-auth.token", "it contradicts 'basic-auth.user-info'")
	case basic:
		user, password, _ := strings.Cut(userInfo, ":")
		options = append(options, avro.BasicAuth(user, password))
	case bearer:
		options = append(options, avro.BearerToken(token))
	}
	f, _, err := avroMessages(spec, true, options...)
	if spec.File {
		err = errors.New("the format avro-confluent is for messages; a file holds its own schema, so use avro")
	}
	return table.Encoding{Format: messages{".avro", f.NewDecoder, func() (encoder, error) {
		if subject == "" {
			return nil, errors.New("writing needs 'avro-confluent.subject', as in 'orders-value' for the topic orders")
		}
		return f.NewEncoder()
	}}}, err
}

var fitsAvro = throughout(func(t types.Type) bool {
	return t.Kind != types.Raw && (t.Kind != types.Map || t.Key().Kind == types.String)
})

func avroMessages(spec table.FormatSpec, legacy bool, options ...avro.Option) (f translatedMessages[avroValue], _ schemas.Schema, err error) {
	text, given := spec.Options.Lookup("schema")
	if err := checkColumns("avro", spec.Columns, fitsAvro); err != nil {
		return f, nil, err
	}
	if !given {
		derived, err := json.Marshal(avroSchema(types.RowOf(spec.Columns...), "record", legacy))
		if err != nil {
			return f, nil, err
		}
		text = string(derived)
	}
	schema, err := schemas.ParseWithCache(text, "", new(schemas.SchemaCache))
	if err != nil {
		return f, nil, fmt.Errorf("the Avro schema is not valid: %.200s", err.Error())
	}
	f.Format = avro.Format[avroValue](text, options...)
	f.newReader = func() (func(*avroValue, *row.Record) error, error) { return newAvroReader(spec.Columns, schema) }
	f.newWriter = func() (func(*row.Record, *avroValue) error, error) {
		write, err := avroWriter(schema, types.RowOf(spec.Columns...))
		var b row.Builder
		return func(record *row.Record, v *avroValue) (err error) {
			b.Begin(1)
			b.SetRow(0, record.Tail)
			v.data, err = write(v.data[:0], b.End(), 0)
			return err
		}, err
	}
	return f, schema, nil
}

type object = map[string]any

// avroSchema derives a schema as Flink does for nullable columns. A record is named after its path.
func avroSchema(t types.Type, name string, legacy bool) any {
	nullable := func(t types.Type, name string) any {
		if t.Kind == types.Null {
			return "null"
		}
		return []any{"null", avroSchema(t, name, legacy)}
	}
	stored, unit := "int", "-millis"
	if t.Precision > 3 {
		stored, unit = "long", "-micros"
	}
	switch t.Kind {
	case types.Row:
		fields := mapped(t.Fields, func(f types.Field) object {
			return object{"name": f.Name, "type": nullable(f.Type, name+"_"+f.Name), "default": nil}
		})
		return object{"type": "record", "name": name, "namespace": "org.apache.flink.avro.generated", "fields": fields}
	case types.Array:
		return object{"type": "array", "items": nullable(t.Elem(), name)}
	case types.Map:
		return object{"type": "map", "values": nullable(t.Elem(), name)}
	case types.Decimal:
		return object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	case types.Date:
		return object{"type": "int", "logicalType": "date"}
	case types.Time:
		return object{"type": stored, "logicalType": "time" + unit}
	case types.Timestamp, types.TimestampLTZ:
		if t.Kind == types.Timestamp && !legacy {
			return object{"type": "long", "logicalType": "local-timestamp" + unit}
		}
		return object{"type": "long", "logicalType": "timestamp" + unit}
	case types.TinyInt, types.SmallInt, types.Int, types.Months:
		return "int"
	case types.BigInt, types.Duration:
		return "long"
	}
	return strings.ToLower(t.Kind.String())
}

// avroFiles adds the choice of a codec to package avro's files.
type avroFiles struct {
	format.Container[avroValue]
	values format.Format[avroValue]
	schema schemas.Schema
	codec  ocf.CodecName
}

const avroBlockSize = 256 << 10

func (f avroFiles) NewFileEncoder(file io.Writer) (format.FileEncoder[avroValue], error) {
	values, err := f.values.NewEncoder()
	if err != nil {
		return nil, err
	}
	// Given an *os.File, the library would try to append to what it holds.
	blocks, err := ocf.NewEncoderWithSchema(f.schema, struct{ io.Writer }{file}, ocf.WithCodec(f.codec),
		ocf.WithBlockSize(avroBlockSize), ocf.WithBlockLength(avroBlockSize), ocf.WithSchemaMarshaler(ocf.FullSchemaMarshaler))
	return &avroFileEncoder{values: values, blocks: blocks}, err
}

type avroFileEncoder struct {
	values format.Encoder[avroValue]
	blocks *ocf.Encoder
	buf    []byte
}

func (e *avroFileEncoder) Encode(v *avroValue) (err error) {
	if e.buf, err = e.values.Append(e.buf[:0], v); err == nil {
		_, err = e.blocks.Write(e.buf)
	}
	return err
}

func (e *avroFileEncoder) Close() error { return e.blocks.Close() }
