package formats

import (
	"time"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// jsonOptions are those of json and of debezium-json.
type jsonOptions struct {
	spelling
	zone                  *time.Location
	lenient, needsFields  bool
	numericDates          bool
	omitNulls             bool
	nullKeys, nullKeyText string
}

func readJSONOptions(spec table.FormatSpec) *jsonOptions {
	o := spec.Options
	return &jsonOptions{
		spelling: spelling{
			iso:        o.Choice("timestamp-format.standard", "SQL", "ISO-8601") != "SQL",
			scientific: !o.Bool("encode.decimal-as-plain-number", false),
		},
		zone:        spec.Zone,
		lenient:     o.Bool("ignore-parse-errors", false),
		omitNulls:   o.Bool("encode.ignore-null-fields", false),
		nullKeys:    o.Choice("map-null-key.mode", "FAIL", "DROP", "LITERAL"),
		nullKeyText: o.Text("map-null-key.literal", "null"),
	}
}

var fitsJSON = throughout(func(t types.Type) bool { return t.Kind != types.Raw && (t.Kind != types.Map || isScalar(t.Key())) })

func newJSON(spec table.FormatSpec) (table.Encoding, error) {
	o := readJSONOptions(spec)
	if o.needsFields = spec.Options.Bool("fail-on-missing-field", false); o.needsFields && o.lenient {
		spec.Options.Refuse("fail-on-missing-field", "it contradicts 'ignore-parse-errors'")
	}
	return table.Encoding{SkipBad: o.lenient, Format: messages{
		extension: ".jsonl",
		newDecoder: func() (decoder, error) {
			read := o.documentReader(spec.Columns)
			return decodeFunc(func(data []byte, record *row.Record) (err error) {
				record.Tail, err = read(row.Seal(data))
				return err
			}), nil
		},
		newEncoder: func() (encoder, error) {
			write := o.objectWriter(spec.Columns)
			return encodeFunc(func(dst []byte, record *row.Record) ([]byte, error) { return write(dst, record.Tail) }), nil
		},
	}}, checkColumns("json", spec.Columns, fitsJSON)
}

// documentReader reads text that is one object. It skips text that is blank or null.
func (o *jsonOptions) documentReader(columns []types.Field) func(string) (row.Row, error) {
	s := new(jsonScanner)
	read := o.objectReader(s, columns)
	return func(text string) (r row.Row, err error) {
		if s.reset(text); s.atEnd() || s.null() {
			err = format.ErrSkip
		} else if s.peek() != '{' {
			return "", s.expected("an object")
		} else if r, err = read(); err != nil {
			return "", err
		}
		if !s.atEnd() {
			return "", s.expected("the end of the record")
		}
		return r, err
	}
}
