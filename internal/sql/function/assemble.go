package function

import (
	"fmt"
	"strconv"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	builtins["ROW"], builtins["ARRAY"], builtins["MAP"] = constructRow, constructArray, constructMap
}

func constructRow(c call) (*expr.Expr, error) {
	if len(c.args) == 0 {
		return nil, c.misfit("ROW(value, …)")
	}
	fields := make([]types.Field, len(c.args))
	for i, arg := range c.args {
		fields[i] = types.Field{Name: fmt.Sprintf("EXPR$%d", i), Type: arg.Type}
	}
	return Assemble(types.RowOf(fields...), c.args...), nil
}

func constructArray(c call) (*expr.Expr, error) {
	if len(c.args) == 0 {
		return nil, c.misfit("ARRAY[element, …]")
	}
	elements, err := c.unified(c.args...)
	if err != nil {
		return nil, err
	}
	return Assemble(types.ArrayOf(elements[0].Type), elements...), nil
}

func constructMap(c call) (_ *expr.Expr, err error) {
	if len(c.args) == 0 || len(c.args)%2 != 0 {
		return nil, c.misfit("MAP[key, value, …]")
	}
	var sides [2][]*expr.Expr
	for i, arg := range c.args {
		sides[i%2] = append(sides[i%2], arg)
	}
	for i, side := range sides {
		if sides[i], err = c.unified(side...); err != nil {
			return nil, err
		}
	}
	parts := make([]*expr.Expr, len(c.args))
	for i := range parts {
		parts[i] = sides[i%2][i/2]
	}
	return Assemble(types.MapOf(parts[0].Type, parts[1].Type), parts...), nil
}

// Assemble returns a ROW, an ARRAY, or a MAP of keys and values in turn, from parts that have the right types.
func Assemble(t types.Type, parts ...*expr.Expr) *expr.Expr {
	return expr.NewCall(&expr.Func{Name: t.Kind.String(), New: func() expr.Kernel {
		var b row.Builder
		first := firstPart(t)
		return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
			for _, i := range sel {
				if err := checkTotal(args, i); err != nil {
					return i, err
				}
				b.Begin(first + len(args))
				for j, arg := range args {
					b.SetFrom(first+j, arg, i)
				}
				if out.Null[i], out.Texts[i] = false, string(endNested(&b, t)); len(out.Texts[i]) > row.MaxSize {
					return i, errTooLarge
				}
			}
			return 0, nil
		}
	}}, t, parts...)
}

// firstPart returns the field at which the parts of a nested value begin.
func firstPart(t types.Type) int { return int(wordOf(t.Kind != types.Row)) }

func endNested(b *row.Builder, t types.Type) row.Row {
	switch t.Kind {
	case types.Array:
		return b.EndArray()
	case types.Map:
		return b.EndMap(t.Key())
	}
	return b.End()
}

// Field returns field i of a ROW, which is NULL if the row is.
func Field(e *expr.Expr, i int) *expr.Expr {
	if e.Is("ROW") {
		return e.Args[i]
	}
	kernel := func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		for _, at := range sel {
			if out.Null[at] = args[0].Null[at]; !out.Null[at] {
				out.Set(at, row.Row(args[0].Texts[at]), i)
			}
		}
		return 0, nil
	}
	return expr.NewCall(&expr.Func{Name: "FIELD", Detail: strconv.Itoa(i), New: sharedKernel(kernel)}, e.Type.Fields[i].Type, e)
}

// Elements returns an ARRAY with each element of a MULTISET, as often as it is there.
func Elements(multiset *expr.Expr) *expr.Expr {
	return expr.NewCall(&expr.Func{Name: "ELEMENTS", New: func() expr.Kernel {
		var b row.Builder
		return expr.Unary(func(text string) (string, error) {
			b.Begin(1)
			counts, size := row.Row(text), 0
			for i := range counts.Len() {
				for range counts.Word(2*i + 2) {
					if size += counts.Size(2*i + 1); size > row.MaxSize {
						return "", errTooLarge
					}
					b.Copy(b.Grow(1), counts, 2*i+1)
				}
			}
			return string(b.EndArray()), nil
		})
	}}, types.ArrayOf(multiset.Type.Key()), multiset)
}
