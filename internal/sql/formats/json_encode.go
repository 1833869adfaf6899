package formats

import (
	"errors"
	"math"
	"strings"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func (o *jsonOptions) writer(t types.Type) appender {
	var present appender
	switch t.Kind {
	case types.Row:
		write := o.objectWriter(t.Fields)
		present = func(dst []byte, r row.Row, i int) ([]byte, error) { return write(dst, r.Row(i)) }
	case types.Array:
		present = o.arrayWriter(t)
	case types.Map:
		present = o.mapWriter(t)
	default:
		spell := o.scalarWriter(t)
		present = func(dst []byte, r row.Row, i int) ([]byte, error) { return spell(dst, r, i), nil }
	}
	return func(dst []byte, r row.Row, i int) ([]byte, error) {
		if r.IsNull(i) {
			return append(dst, "null"...), nil
		}
		return present(dst, r, i)
	}
}

func (o *jsonOptions) scalarWriter(t types.Type) printer {
	bare, quoted := o.printer(t), o.stringWriter(t)
	switch t.Kind {
	case types.String, types.Bytes, types.Date, types.Time, types.Timestamp, types.TimestampLTZ:
		return quoted
	case types.Float, types.Double:
		return func(dst []byte, r row.Row, i int) []byte {
			if f := r.Float(i); math.IsNaN(f) || math.IsInf(f, 0) {
				return quoted(dst, r, i)
			}
			return bare(dst, r, i)
		}
	}
	return bare
}

// stringWriter writes any scalar as a string.
func (o *jsonOptions) stringWriter(t types.Type) printer {
	if t.Kind == types.String {
		return func(dst []byte, r row.Row, i int) []byte { return appendJSONString(dst, r.Text(i)) }
	}
	bare := o.printer(t)
	return func(dst []byte, r row.Row, i int) []byte { return append(bare(append(dst, '"'), r, i), '"') }
}

func appendJSONString(dst []byte, s string) []byte {
	const hex = "0123456789ABCDEF"
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, s[start:i]...), i+1
		if j := strings.IndexByte(jsonEscaped, c); j >= 0 {
			dst = append(dst, '\\', jsonEscapes[j])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// closeParts ends an array or an object, each of whose parts has a comma after it.
func closeParts(dst []byte, closing byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closing)
}

func (o *jsonOptions) objectWriter(fields []types.Field) func(dst []byte, r row.Row) ([]byte, error) {
	keys, writers := make([][]byte, len(fields)), make([]appender, len(fields))
	for i, f := range fields {
		keys[i], writers[i] = append(appendJSONString(nil, f.Name), ':'), o.writer(f.Type)
	}
	return func(dst []byte, r row.Row) (_ []byte, err error) {
		dst = append(dst, '{')
		for i, write := range writers {
			if o.omitNulls && r.IsNull(i) {
				continue
			}
			if dst, err = write(append(dst, keys[i]...), r, i); err != nil {
				return nil, within(fields[i].Name, err)
			}
			dst = append(dst, ',')
		}
		return closeParts(dst, '}'), nil
	}
}

func (o *jsonOptions) arrayWriter(t types.Type) appender {
	element := o.writer(t.Elem())
	return func(dst []byte, r row.Row, i int) (_ []byte, err error) {
		array := r.Row(i)
		dst = append(dst, '[')
		for j := range array.Len() {
			if dst, err = element(dst, array, j+1); err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		return closeParts(dst, ']'), nil
	}
}

var errNullJSONKey = errors.New("the map has a NULL key; set 'map-null-key.mode' to DROP or LITERAL")

func (o *jsonOptions) mapWriter(t types.Type) appender {
	key, value := o.stringWriter(t.Key()), o.writer(t.Elem())
	return func(dst []byte, r row.Row, i int) (_ []byte, err error) {
		entries := r.Row(i)
		dst = append(dst, '{')
		for j := 1; j < 2*entries.Len(); j += 2 {
			switch {
			case !entries.IsNull(j):
				dst = key(dst, entries, j)
			case o.nullKeys == "LITERAL":
				dst = appendJSONString(dst, o.nullKeyText)
			case o.nullKeys == "DROP":
				continue
			default:
				return nil, errNullJSONKey
			}
			if dst, err = value(append(dst, ':'), entries, j+1); err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		return closeParts(dst, '}'), nil
	}
}
