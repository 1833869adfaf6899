package function

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

var (
	sqlString  = types.Of(types.String)
	sqlStrings = types.ArrayOf(sqlString)
	sqlInt     = types.Of(types.Int)
	sqlBigInt  = types.Of(types.BigInt)

	errTooLarge = fmt.Errorf("the result is larger than %d MiB", row.MaxSize>>20)
)

// paramKinds has the kinds that a parameter takes. A bare NULL becomes the first of them.
var paramKinds = map[string][]types.Kind{
	"ANY":      nil,
	"ARRAY":    {types.Array},
	"BOOLEAN":  {types.Boolean},
	"BYTES":    {types.Bytes},
	"DATETIME": {types.Timestamp, types.TimestampLTZ, types.Date, types.Time},
	"INT":      {types.Int, types.BigInt, types.SmallInt, types.TinyInt},
	"INTERVAL": {types.Duration, types.Months},
	"MAP":      {types.Map},
	"NUMBER":   {types.Int, types.BigInt, types.SmallInt, types.TinyInt, types.Decimal, types.Float, types.Double},
	"STRING":   {types.String},
	"KEYWORD":  {types.String}, // a constant, such as the parser makes of a unit
	"CHARSET":  {types.String},
	"FORMAT":   {types.String},
	"PATH":     {types.String},
	"REGEX":    {types.String},
	"TEMPLATE": {types.String},
	"ZONE":     {types.String},
}

// paramChecks has the parameters that are written in a small language, to refuse a bad constant early.
var paramChecks = map[string]func(string) error{
	"CHARSET":  checkBy(charsetNamed),
	"FORMAT":   checkBy(calendar.Compile),
	"PATH":     checkBy(compileJSONPath),
	"REGEX":    checkBy(compileMatcher),
	"TEMPLATE": checkBy(compileTemplate),
	"ZONE":     checkBy(zoneNamed),
}

func checkBy[T any](compile func(string) (T, error)) func(string) error {
	return func(s string) error {
		_, err := compile(s)
		return err
	}
}

// A fitted is a call whose arguments have been checked, and what its kernel needs to know.
type fitted struct {
	call
	strict    int // a NULL among this many first arguments makes the result NULL
	detail    string
	zone      *time.Location
	stability expr.Stability
}

// fitTo checks the arguments against parameters such as "STRING|BYTES, [INT]". Brackets mark one
// that may be left out, and "..." one that may repeat. From a "?" on, the function sees NULLs.
func (c call) fitTo(params string) (fitted, error) {
	list := strings.Fields(strings.ReplaceAll(params, ",", ""))
	misfit := c.misfit(c.name + "(" + strings.ReplaceAll(params, "?", "") + ")")
	if n := len(c.args); n < len(list)-strings.Count(params, "[") || n > len(list) && !strings.Contains(params, "...") {
		return fitted{}, misfit
	}
	c.args = slices.Clone(c.args)
	f := fitted{call: c, strict: len(c.args), zone: time.UTC}
	for i, arg := range c.args {
		param := list[min(i, len(list)-1)]
		if strings.Contains(param, "?") {
			f.strict = min(f.strict, i)
		}
		param = strings.Trim(param, "[?.]")
		var kinds []types.Kind
		for name := range strings.SplitSeq(param, "|") {
			kinds = append(kinds, paramKinds[name]...)
		}
		value, constant := literalText(arg)
		switch {
		case param == "KEYWORD" && !constant:
			return f, misfit
		case kinds == nil:
		case arg.Type.Kind == types.Null:
			c.args[i] = nullOfKind(kinds[0])
		case !slices.Contains(kinds, arg.Type.Kind):
			return f, misfit
		case constant && paramChecks[param] != nil:
			if err := paramChecks[param](value); err != nil {
				return f, fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return f, nil
}

func nullOfKind(k types.Kind) *expr.Expr {
	switch null := types.Of(types.Null); k {
	case types.Array:
		return expr.Null(types.ArrayOf(null))
	case types.Map:
		return expr.Null(types.MapOf(null, null))
	}
	return expr.Null(types.Of(k))
}

// literalText returns the value of e, if that is a constant string and not NULL.
func literalText(e *expr.Expr) (string, bool) {
	if e.Op != expr.Constant || e.Type.Kind != types.String || e.IsNull() {
		return "", false
	}
	return e.Value.Text(0), true
}

// keyword takes argument k, which must be one of the choices, out of the arguments and into the detail.
func (c *fitted) keyword(k int, choices ...string) (string, error) {
	word, _ := literalText(c.args[k])
	if word = strings.ToUpper(word); !slices.Contains(choices, word) {
		return "", fmt.Errorf("%s takes %s here, not %s", c.name, strings.Join(choices, ", "), word)
	}
	c.args = slices.Delete(c.args, k, k+1)
	if c.note(word); k < c.strict {
		c.strict--
	}
	return word, nil
}

func (c *fitted) note(detail string) { c.detail = strings.TrimSpace(c.detail + " " + detail) }

// zoned gives the kernel the statement's zone in place of UTC, if the result depends on that.
func (c *fitted) zoned(depends bool) {
	if depends {
		c.zone = c.Zone
		c.note(c.Zone.String())
	}
}

func (c fitted) yields(result types.Type, kernel func() expr.Kernel) (*expr.Expr, error) {
	return expr.NewCall(&expr.Func{Name: c.name, Detail: c.detail, Stability: c.stability, New: kernel}, result, c.args...), nil
}

// declare adds a function under each of some names, which spaces separate.
func declare(names, params string, resolve func(fitted) (*expr.Expr, error)) {
	for name := range strings.FieldsSeq(names) {
		builtins[name] = fitting(params, resolve)
	}
}

func fitting(params string, resolve func(fitted) (*expr.Expr, error)) resolver {
	return func(c call) (*expr.Expr, error) {
		f, err := c.fitTo(params)
		if err != nil {
			return nil, err
		}
		return resolve(f)
	}
}

// declareRowwise adds a function that has nothing to decide when it is resolved.
func declareRowwise[R row.Value](names, params string, result types.Type, f func(*operands) (R, error)) {
	declare(names, params, func(c fitted) (*expr.Expr, error) { return rowwise(c, result, f) })
}
