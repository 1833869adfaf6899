package function

import (
	"bytes"
	"fmt"
	"slices"
	"sort"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// These look into arrays and maps, and make maps. Elements are compared by their ordered bytes.

func init() {
	builtins["ITEM"] = resolveItem
	declareRowwise("CARDINALITY", "ARRAY|MAP", sqlInt, func(a *operands) (int64, error) { return int64(a.fields(0).Len()), nil })
	declare("ELEMENT", "ARRAY", func(c fitted) (*expr.Expr, error) {
		return picking(c, c.args[0].Type.Elem(), func(a *operands) (row.Row, int, error) {
			if n := a.fields(0).Len(); n > 1 {
				return "", 0, fmt.Errorf("ELEMENT takes an array of at most one element, and this has %d", n)
			}
			return elementAt(a.fields(0), 1)
		})
	})
	declareElementwise("ARRAY_CONTAINS", "ARRAY, ANY?", func(c fitted, t types.Type) (*expr.Expr, error) {
		return rowwise(c, expr.Boolean, func(a *operands) (int64, error) { return wordOf(a.position(t) > 0), nil })
	})
	declareElementwise("ARRAY_POSITION", "ARRAY, ANY", func(c fitted, t types.Type) (*expr.Expr, error) {
		return rowwise(c, sqlInt, func(a *operands) (int64, error) { return a.position(t), nil })
	})
	for name, better := range map[string]int{"ARRAY_MIN": -1, "ARRAY_MAX": 1} {
		declare(name, "ARRAY", func(c fitted) (*expr.Expr, error) { return arrayExtreme(c, better) })
	}

	for name, side := range map[string]int{"MAP_KEYS": 0, "MAP_VALUES": 1} {
		declare(name, "MAP", func(c fitted) (*expr.Expr, error) {
			return rowwise(c, types.ArrayOf(c.args[0].Type.Fields[side].Type), func(a *operands) (string, error) {
				m := a.fields(0)
				a.builder.Begin(1 + m.Len())
				for i := range m.Len() {
					a.builder.Copy(1+i, m, 1+2*i+side)
				}
				return keepRow(a.builder.EndArray())
			})
		})
	}
	declare("MAP_ENTRIES", "MAP", mapEntries)
	declare("MAP_FROM_ARRAYS", "ARRAY, ARRAY", mapFromArrays)
	declare("MAP_UNION", "MAP...", mapUnion)
}

// An elementScratch is the room in which a kernel compares elements.
type elementScratch struct {
	sought, key []byte
	seen        map[string]bool
	sorted      []sortedElement
	inner       row.Builder
}

// keyOf returns the ordered bytes of a field, until the next call.
func (s *elementScratch) keyOf(r row.Row, field int, t types.Type) []byte {
	s.key = row.AppendOrdered(s.key[:0], r, field, t)
	return s.key
}

// single returns a row of argument k alone.
func (a *operands) single(k int) row.Row {
	b := &a.elements.inner
	b.Begin(1)
	b.SetFrom(0, a.args[k], a.i)
	return b.End()
}

// seek returns the ordered bytes of argument 1.
func (a *operands) seek(t types.Type) []byte {
	a.elements.sought = row.AppendOrdered(a.elements.sought[:0], a.single(1), 0, t)
	return a.elements.sought
}

// position returns where argument 1 first is in the array of argument 0, or 0.
func (a *operands) position(t types.Type) int64 {
	array, sought := a.fields(0), a.seek(t)
	for i := 1; i <= array.Len(); i++ {
		if bytes.Equal(a.elements.keyOf(array, i, t), sought) {
			return int64(i)
		}
	}
	return 0
}

// declareElementwise adds a function of an array and a value, which are cast to one type of element.
func declareElementwise(name, params string, resolve func(c fitted, element types.Type) (*expr.Expr, error)) {
	declare(name, params, func(c fitted) (*expr.Expr, error) {
		t, err := c.unifyPart()
		if err != nil {
			return nil, err
		}
		return resolve(c, t)
	})
}

// unifyPart gives one type to argument 1 and to the elements or the keys of argument 0.
func (c fitted) unifyPart() (t types.Type, err error) {
	whole := c.args[0].Type
	t, ok := Common(whole.Key(), c.args[1].Type)
	if !ok {
		return t, c.misfit("a value that is comparable with " + whole.Key().String())
	}
	whole.Fields = slices.Concat([]types.Field{{Type: t}}, whole.Fields[1:])
	if c.args[0], err = c.Cast(c.args[0], whole, false); err == nil {
		c.args[1], err = c.Cast(c.args[1], t, false)
	}
	return t, err
}

func elementAt(array row.Row, i int) (row.Row, int, error) {
	if i < 1 || i > array.Len() {
		return "", 0, expr.ErrNull
	}
	return array, i, nil
}

func resolveItem(c call) (*expr.Expr, error) {
	if len(c.args) == 2 && c.args[0].Type.Kind == types.Row {
		name, constant := literalText(c.args[1])
		if i := slices.IndexFunc(c.args[0].Type.Fields, func(f types.Field) bool { return f.Name == name }); constant && i >= 0 {
			return Field(c.args[0], i), nil
		}
		return nil, c.misfit("the name of one of the row's fields, as a constant")
	}
	if f, err := c.fitTo("ARRAY, INT"); err == nil {
		if i := f.args[1]; i.Op == expr.Constant && !i.IsNull() && i.Value.Word(0) < 1 {
			return nil, fmt.Errorf("an array's index starts at 1, and cannot be %d", i.Value.Word(0))
		}
		return picking(f, f.args[0].Type.Elem(), func(a *operands) (row.Row, int, error) { return elementAt(a.fields(0), a.count(1)) })
	}
	f, err := c.fitTo("MAP, ANY")
	if err != nil {
		return nil, c.misfit("array[INT], map[key] or row['name']")
	}
	key, err := f.unifyPart()
	if err != nil {
		return nil, err
	}
	return picking(f, f.args[0].Type.Elem(), func(a *operands) (row.Row, int, error) {
		m, sought := a.fields(0), a.seek(key)
		i, found := sort.Find(m.Len(), func(i int) int { return bytes.Compare(sought, a.elements.keyOf(m, 2*i+1, key)) })
		if !found {
			return "", 0, expr.ErrNull
		}
		return m, 2*i + 2, nil
	})
}

func arrayExtreme(c fitted, better int) (*expr.Expr, error) {
	t := c.args[0].Type.Elem()
	if !t.Ordered() {
		return nil, c.misfit("an array of values that can be sorted")
	}
	return picking(c, t, func(a *operands) (row.Row, int, error) {
		array, s, best := a.fields(0), &a.elements, 0
		for i := 1; i <= array.Len(); i++ {
			if key := s.keyOf(array, i, t); !array.IsNull(i) && (best == 0 || bytes.Compare(key, s.sought) == better) {
				best, s.sought, s.key = i, key, s.sought
			}
		}
		return elementAt(array, best)
	})
}

func mapEntries(c fitted) (*expr.Expr, error) {
	t := c.args[0].Type
	entry := types.RowOf(types.Field{Name: "key", Type: t.Key()}, types.Field{Name: "value", Type: t.Elem()})
	return rowwise(c, types.ArrayOf(entry), func(a *operands) (string, error) {
		m, inner := a.fields(0), &a.elements.inner
		a.builder.Begin(1 + m.Len())
		for i := range m.Len() {
			inner.Begin(2)
			inner.Copy(0, m, 2*i+1)
			inner.Copy(1, m, 2*i+2)
			a.builder.SetRow(1+i, inner.End())
		}
		return keepRow(a.builder.EndArray())
	})
}

func mapFromArrays(c fitted) (*expr.Expr, error) {
	key := c.args[0].Type.Elem()
	return rowwise(c, types.MapOf(key, c.args[1].Type.Elem()), func(a *operands) (string, error) {
		keys, values := a.fields(0), a.fields(1)
		if keys.Len() != values.Len() {
			return "", fmt.Errorf("MAP_FROM_ARRAYS has %d keys and %d values", keys.Len(), values.Len())
		}
		a.builder.Begin(1 + 2*keys.Len())
		for i := 1; i <= keys.Len(); i++ {
			a.builder.Copy(2*i-1, keys, i)
			a.builder.Copy(2*i, values, i)
		}
		return keepRow(a.builder.EndMap(key))
	})
}

func mapUnion(c fitted) (_ *expr.Expr, err error) {
	if c.args, err = c.unified(c.args...); err != nil {
		return nil, err
	}
	t := c.args[0].Type
	return rowwise(c, t, func(a *operands) (string, error) {
		if err := checkTotal(a.args, a.i); err != nil {
			return "", err
		}
		a.builder.Begin(1)
		for k := range a.args {
			a.pushFields(a.fields(k), 1, 2*a.fields(k).Len())
		}
		return keepRow(a.builder.EndMap(t.Key()))
	})
}
