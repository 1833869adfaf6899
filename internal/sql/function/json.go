package function

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// These read JSON.

var (
	errJSONScalar    = errors.New("the path leads to a scalar, which JSON_VALUE returns")
	errJSONContainer = errors.New("the path leads to an array or an object, which JSON_QUERY returns")
	errJSONEmpty     = errors.New("the path leads to no such value, and the call has ERROR ON EMPTY")
)

func init() {
	builtins["IS JSON"] = fitting("STRING?, KEYWORD", isJSON)
	declare("JSON_EXISTS", "STRING, PATH, KEYWORD", jsonExists)
	declare("JSON_VALUE", "STRING, PATH, ANY?, KEYWORD, ANY, KEYWORD, ANY", jsonValue)
	declare("JSON_QUERY", "STRING, PATH, KEYWORD, KEYWORD, KEYWORD", jsonQuery)
	declareRowwise("JSON_UNQUOTE", "STRING", sqlString, func(a *operands) (string, error) {
		if rest, ok := skipJSONString(a.text(0)); ok && rest == "" {
			return a.unquoteJSON(a.text(0)), nil
		}
		return a.text(0), nil
	})
}

func isJSON(c fitted) (*expr.Expr, error) {
	kind, err := c.keyword(1, "VALUE", "OBJECT", "ARRAY", "SCALAR")
	if err != nil {
		return nil, err
	}
	opening := map[string]byte{"OBJECT": '{', "ARRAY": '['}[kind]
	return rowwise(c, expr.Boolean, func(a *operands) (int64, error) {
		if a.null(0) {
			return 0, nil
		}
		value, ok := checkJSON(a.text(0))
		return wordOf(ok && (kind == "VALUE" || value[0] == opening || kind == "SCALAR" && isJSONScalar(value))), nil
	})
}

func jsonExists(c fitted) (*expr.Expr, error) {
	onError, err := c.keyword(2, "FALSE", "TRUE", "UNKNOWN", "ERROR")
	if err != nil {
		return nil, err
	}
	return rowwise(c, expr.Boolean, func(a *operands) (int64, error) {
		path, err := a.paths.get(a.text(1), compileJSONPath)
		if err != nil {
			return 0, err
		}
		switch value, err := a.follow(path, a.text(0)); {
		case err == nil || onError == "ERROR":
			return wordOf(value != ""), err
		case onError == "UNKNOWN":
			return 0, expr.ErrNull
		}
		return wordOf(onError == "TRUE"), nil
	})
}

// unsuited returns why a value of the wrong shape, or none, cannot be returned: it is empty, or for a strict path wrong.
func (p *jsonPath) unsuited(wrong error) error {
	if p.lax {
		return errJSONEmpty
	}
	return wrong
}

func jsonValue(c fitted) (*expr.Expr, error) {
	t := c.args[2].Type
	if t.Kind == types.Null {
		t = sqlString
	} else if t.Kind >= types.Months {
		return nil, fmt.Errorf("JSON_VALUE cannot return %v", t)
	}
	var on [2]string // empty and error, whose defaults become arguments 3 and 4
	for i := range on {
		var err error
		if on[i], err = c.keyword(3+i, "NULL", "ERROR", "DEFAULT"); err != nil {
			return nil, err
		}
		if c.args[3+i], err = c.Cast(c.args[3+i], t, false); err != nil {
			return nil, err
		}
	}
	c.zoned(t.Kind == types.TimestampLTZ)
	return picking(c, t, func(a *operands) (row.Row, int, error) {
		path, err := a.paths.get(a.text(1), compileJSONPath)
		if err != nil {
			return "", 0, err
		}
		value, err := a.jsonScalar(path, t, c.zone)
		if err == nil {
			return value, 0, nil
		}
		i := int(wordOf(!errors.Is(err, errJSONEmpty)))
		switch on[i] {
		case "DEFAULT":
			return a.single(3 + i), 0, nil
		case "NULL":
			err = expr.ErrNull
		}
		return "", 0, err
	})
}

// jsonScalar returns a row of the scalar at a path, cast to t.
func (a *operands) jsonScalar(path *jsonPath, t types.Type, zone *time.Location) (row.Row, error) {
	value, err := a.follow(path, a.text(0))
	switch {
	case err != nil:
		return "", err
	case value == "" || !isJSONScalar(value):
		return "", path.unsuited(errJSONContainer)
	case value[0] == '"':
		value = a.unquoteJSON(value)
	}
	if a.json.parse == nil {
		a.json.parse = text.NewParser(t, zone)
	}
	a.builder.Begin(1)
	err = a.json.parse(value, &a.builder, 0)
	return a.builder.End(), err
}

func jsonQuery(c fitted) (*expr.Expr, error) {
	wrapper, err := c.keyword(2, "WITHOUT", "CONDITIONAL", "UNCONDITIONAL")
	var on [2]string // empty and error
	for i := 0; i < len(on) && err == nil; i++ {
		on[i], err = c.keyword(2, "NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT")
	}
	if err != nil {
		return nil, err
	}
	return rowwise(c, sqlString, func(a *operands) (string, error) {
		path, err := a.paths.get(a.text(1), compileJSONPath)
		if err != nil {
			return "", err
		}
		value, err := a.follow(path, a.text(0))
		switch {
		case err != nil:
		case value == "" || wrapper == "WITHOUT" && isJSONScalar(value):
			err = path.unsuited(errJSONScalar)
		case wrapper == "UNCONDITIONAL" || wrapper == "CONDITIONAL" && value[0] != '[':
			return a.keep(append(a.appendTidyJSON(append(a.buf, '['), value), ']'))
		default:
			return a.keep(a.appendTidyJSON(a.buf, value))
		}
		switch on[wordOf(!errors.Is(err, errJSONEmpty))] {
		case "EMPTY ARRAY":
			return "[]", nil
		case "EMPTY OBJECT":
			return "{}", nil
		case "NULL":
			err = expr.ErrNull
		}
		return "", err
	})
}
