package function

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// embeddedJSON are the functions whose results become part of the JSON that they are put in, and are not quoted.
var embeddedJSON = []string{"JSON", "JSON_OBJECT", "JSON_ARRAY"}

func init() {
	declareRowwise("JSON_QUOTE", "STRING", sqlString, func(a *operands) (string, error) {
		return a.keep(appendJSONString(a.buf, a.text(0), true))
	})
	declare("JSON_STRING", "ANY", func(c fitted) (*expr.Expr, error) {
		write, err := c.jsonArgument(0)
		if err != nil {
			return nil, err
		}
		return rowwise(c, sqlString, func(a *operands) (string, error) { return a.keepJSON(write(a.json.draft[:0], a.single(0), 0)) })
	})
	declare("JSON", "STRING", func(c fitted) (*expr.Expr, error) {
		return c.embeddable(func(a *operands) (string, error) {
			switch value, ok := checkJSON(a.text(0)); {
			case ok:
				return a.keep(a.appendTidyJSON(a.buf, value))
			case value == "":
				return "", expr.ErrNull
			}
			return "", errNotJSON
		})
	})
	declare("JSON_OBJECT JSON_ARRAY", "KEYWORD, [ANY?...]", jsonContainer)
}

// embeddable returns a call that makes JSON. If it is folded, the constant keeps its name, and so is still known as JSON.
func (c fitted) embeddable(f func(*operands) (string, error)) (*expr.Expr, error) {
	e, err := rowwise(c, sqlString, f)
	if err == nil && e.Op == expr.Constant {
		e.Name = c.name
	}
	return e, err
}

// keepJSON returns a draft, which has a function's own members in any order, as a result.
func (a *operands) keepJSON(draft []byte) (string, error) {
	if len(draft) > row.MaxSize {
		return "", errTooLarge
	}
	a.json.draft = draft
	value, ok := checkJSON(row.Seal(draft))
	if !ok {
		return "", errNotJSON
	}
	return a.keep(a.appendTidyJSON(a.buf, value))
}

func jsonContainer(c fitted) (*expr.Expr, error) {
	onNull, err := c.keyword(0, "NULL", "ABSENT")
	if err != nil {
		return nil, err
	}
	brackets, keys := "[]", 0 // for each value
	if c.name == "JSON_OBJECT" {
		brackets, keys = "{}", 1
	}
	writers := make([]jsonWriter, len(c.args))
	for k, arg := range c.args {
		if keys == 1 && k%2 == 0 && (arg.Type.Kind != types.String || k+1 == len(c.args)) {
			return nil, c.misfit("a STRING as the key of each value")
		}
		if writers[k], err = c.jsonArgument(k); err != nil {
			return nil, err
		}
	}
	return c.embeddable(func(a *operands) (string, error) {
		draft := append(a.json.draft[:0], brackets[0])
		for k := keys; a.has(k) && len(draft) <= row.MaxSize; k += 1 + keys {
			switch {
			case keys == 1 && a.null(k-1):
				return "", errors.New("a key of JSON_OBJECT is NULL")
			case a.null(k) && onNull == "ABSENT":
				continue
			case keys == 1:
				draft = append(appendJSONString(draft, a.text(k-1), false), ':')
			}
			draft = append(writers[k].orNull(draft, a.single(k), 0), ',')
		}
		return a.keepJSON(closeJSON(draft, brackets[1]))
	})
}

// A jsonWriter appends a field that is not NULL. It may stop once dst is larger than [row.MaxSize].
type jsonWriter func(dst []byte, r row.Row, i int) []byte

func (write jsonWriter) orNull(dst []byte, r row.Row, i int) []byte {
	if r.IsNull(i) {
		return append(dst, "null"...)
	}
	return write(dst, r, i)
}

func (c *fitted) jsonArgument(k int) (jsonWriter, error) {
	arg := c.args[k]
	if slices.ContainsFunc(embeddedJSON, func(name string) bool { return arg.Is(name) || arg.Op == expr.Constant && arg.Name == name }) {
		c.note(fmt.Sprint("json", k))
		return func(dst []byte, r row.Row, i int) []byte { return append(dst, r.Text(i)...) }, nil
	}
	write, ok := newJSONWriter(arg.Type)
	if !ok {
		return nil, fmt.Errorf("%s cannot write %v: JSON has no intervals or RAW values, and its keys are strings", c.name, arg.Type)
	}
	return write, nil
}

func newJSONWriter(t types.Type) (jsonWriter, bool) {
	parts := make([]jsonWriter, len(t.Fields))
	for i, f := range t.Fields {
		var ok bool
		if parts[i], ok = newJSONWriter(f.Type); !ok {
			return nil, false
		}
	}
	plain := func(dst []byte, r row.Row, i int) []byte { return text.Append(dst, r, i, t, nil) }
	quoted := func(write jsonWriter) jsonWriter {
		return func(dst []byte, r row.Row, i int) []byte { return append(write(append(dst, '"'), r, i), '"') }
	}
	switch t.Kind {
	case types.Months, types.Duration, types.Raw:
		return nil, false
	case types.Boolean:
		return func(dst []byte, r row.Row, i int) []byte { return strconv.AppendBool(dst, r.Word(i) != 0) }, true
	case types.Float, types.Double:
		special := quoted(plain)
		return func(dst []byte, r row.Row, i int) []byte {
			if f := r.Float(i); math.IsNaN(f) || math.IsInf(f, 0) {
				return special(dst, r, i)
			}
			return plain(dst, r, i)
		}, true
	case types.String:
		return func(dst []byte, r row.Row, i int) []byte { return appendJSONString(dst, r.Text(i), false) }, true
	case types.Bytes:
		return quoted(func(dst []byte, r row.Row, i int) []byte {
			return base64.StdEncoding.AppendEncode(dst, []byte(r.Text(i)))
		}), true
	case types.Date, types.Time:
		return quoted(plain), true
	case types.Timestamp, types.TimestampLTZ:
		return quoted(func(dst []byte, r row.Row, i int) []byte { return appendISOTime(dst, r.Word(i), t.Kind) }), true
	case types.Array:
		return func(dst []byte, r row.Row, i int) []byte {
			dst = append(dst, '[')
			for j := 0; j < r.Row(i).Len() && len(dst) <= row.MaxSize; j++ {
				dst = append(parts[0].orNull(dst, r.Row(i), j+1), ',')
			}
			return closeJSON(dst, ']')
		}, true
	case types.Map:
		return func(dst []byte, r row.Row, i int) []byte {
			dst = append(dst, '{')
			for j := 0; j < r.Row(i).Len() && len(dst) <= row.MaxSize; j++ {
				dst = append(parts[1].orNull(append(parts[0](dst, r.Row(i), 2*j+1), ':'), r.Row(i), 2*j+2), ',')
			}
			return closeJSON(dst, '}')
		}, t.Key().Kind == types.String
	case types.Row:
		return func(dst []byte, r row.Row, i int) []byte {
			dst = append(dst, '{')
			for j, write := range parts {
				dst = append(write.orNull(append(appendJSONString(dst, t.Fields[j].Name, false), ':'), r.Row(i), j), ',')
			}
			return closeJSON(dst, '}')
		}, true
	}
	return plain, true
}

// appendISOTime spells a timestamp with a T, and with no zeros at the end of its fraction.
func appendISOTime(dst []byte, t int64, kind types.Kind) []byte {
	dst = append(text.AppendDate(dst, calendar.FloorDiv(t, calendar.Day)), 'T')
	dst = text.AppendTime(dst, calendar.FloorMod(t, calendar.Day), types.MaxTimePrecision)
	if dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte(".")); kind == types.TimestampLTZ {
		return append(dst, 'Z')
	}
	return dst
}
