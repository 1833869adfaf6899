package function

import (
	"bytes"
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// These make arrays from arrays.

// An arrayMaker pushes the elements, of type t, of a result.
type arrayMaker func(a *operands, t types.Type)

func init() {
	pushAll := func(a *operands, k int) { a.pushFields(a.fields(k), 1, a.fields(k).Len()) }
	pushValue := func(a *operands) { a.builder.SetFrom(a.builder.Grow(1), a.args[1], a.i) }
	for name, push := range map[string]arrayMaker{
		"ARRAY_APPEND":  func(a *operands, _ types.Type) { pushAll(a, 0); pushValue(a) },
		"ARRAY_PREPEND": func(a *operands, _ types.Type) { pushValue(a); pushAll(a, 0) },
		"ARRAY_REMOVE":  pushOthers,
	} {
		declareElementwise(name, "ARRAY, ANY?", func(c fitted, _ types.Type) (*expr.Expr, error) { return push.resolve(c) })
	}
	declareArrays("ARRAY_CONCAT", "ARRAY...", func(a *operands, _ types.Type) {
		for k := range a.args {
			pushAll(a, k)
		}
	})
	declareArrays("ARRAY_DISTINCT", "ARRAY", pushDistinct)
	declareArrays("ARRAY_UNION", "ARRAY, ARRAY", pushDistinct)
	declareArrays("ARRAY_EXCEPT", "ARRAY, ARRAY", func(a *operands, t types.Type) { a.mark(1, t); a.pushMarked(0, t, false) })
	declareArrays("ARRAY_INTERSECT", "ARRAY, ARRAY", func(a *operands, t types.Type) { a.mark(1, t); a.pushMarked(0, t, true) })
	declareArrays("ARRAY_REVERSE", "ARRAY", func(a *operands, _ types.Type) {
		for i := a.fields(0).Len(); i > 0; i-- {
			a.pushFields(a.fields(0), i, i)
		}
	})
	declare("ARRAY_SLICE", "ARRAY, INT, [INT]", arrayMaker(pushSlice).resolve)
	declare("ARRAY_SORT", "ARRAY, [BOOLEAN], [BOOLEAN]", func(c fitted) (*expr.Expr, error) {
		if !c.args[0].Type.Ordered() {
			return nil, c.misfit("an array of values that can be sorted")
		}
		return arrayMaker(pushSorted).resolve(c)
	})
	declare("ARRAY_JOIN", "ARRAY, STRING, [STRING]", arrayJoin)
}

func (push arrayMaker) resolve(c fitted) (*expr.Expr, error) {
	t := c.args[0].Type.Elem()
	return rowwise(c, c.args[0].Type, func(a *operands) (string, error) {
		if len(a.args) > 2 { // two are cheap to try, and their result may be smaller
			if err := checkTotal(a.args, a.i); err != nil {
				return "", err
			}
		}
		a.builder.Begin(1)
		clear(a.elements.seen)
		push(a, t)
		return keepRow(a.builder.EndArray())
	})
}

// declareArrays adds a function of arrays, which are cast to one type.
func declareArrays(name, params string, push arrayMaker) {
	declare(name, params, func(c fitted) (_ *expr.Expr, err error) {
		if c.args, err = c.unified(c.args...); err != nil {
			return nil, err
		}
		return push.resolve(c)
	})
}

// pushFields adds the fields from first to last to what is being built.
func (a *operands) pushFields(r row.Row, first, last int) {
	for i := first; i <= last; i++ {
		a.builder.Copy(a.builder.Grow(1), r, i)
	}
}

func pushOthers(a *operands, t types.Type) {
	array, sought := a.fields(0), a.seek(t)
	for i := 1; i <= array.Len(); i++ {
		if !bytes.Equal(a.elements.keyOf(array, i, t), sought) {
			a.pushFields(array, i, i)
		}
	}
}

func pushDistinct(a *operands, t types.Type) {
	for k := range a.args {
		a.pushMarked(k, t, false)
	}
}

func (a *operands) setMark(key []byte, marked bool) {
	if a.elements.seen == nil {
		a.elements.seen = map[string]bool{}
	}
	a.elements.seen[a.arena.Text(key)] = marked
}

// mark marks the elements of argument k.
func (a *operands) mark(k int, t types.Type) {
	for i := range a.fields(k).Len() {
		a.setMark(a.elements.keyOf(a.fields(k), i+1, t), true)
	}
}

// pushMarked pushes the elements of argument k that are marked, or that are not, once each.
func (a *operands) pushMarked(k int, t types.Type, marked bool) {
	array := a.fields(k)
	for i := 1; i <= array.Len(); i++ {
		if key := a.elements.keyOf(array, i, t); a.elements.seen[string(key)] == marked {
			a.setMark(key, !marked)
			a.pushFields(array, i, i)
		}
	}
}

func pushSlice(a *operands, _ types.Type) {
	n := a.fields(0).Len()
	bounds := [2]int{a.count(1), a.countOr(2, n)}
	for i, bound := range bounds {
		if bound < 0 {
			bounds[i] += n + 1
		}
		if bounds[i] == 0 {
			bounds[i] = 1
		}
	}
	a.pushFields(a.fields(0), max(bounds[0], 1), min(bounds[1], n))
}

type sortedElement struct {
	key   []byte
	field int
}

func pushSorted(a *operands, t types.Type) {
	array, keys, sorted := a.fields(0), a.elements.key[:0], a.elements.sorted[:0]
	ascending := a.countOr(1, 1)
	order := []row.SortKey{{Type: t, Descending: ascending == 0, NullsFirst: a.countOr(2, ascending) == 1}}
	for i := 1; i <= array.Len(); i++ {
		from := len(keys)
		order[0].Field = i
		keys = row.AppendSorted(keys, array, order)
		sorted = append(sorted, sortedElement{keys[from:], i})
	}
	slices.SortStableFunc(sorted, func(x, y sortedElement) int { return bytes.Compare(x.key, y.key) })
	for _, e := range sorted {
		a.pushFields(array, e.field, e.field)
	}
	a.elements.key, a.elements.sorted = keys, sorted
}

func arrayJoin(c fitted) (*expr.Expr, error) {
	if k := c.args[0].Type.Elem().Kind; k != types.String && k != types.Null {
		return nil, c.misfit("ARRAY_JOIN(ARRAY<STRING>, STRING, [STRING])")
	}
	return rowwise(c, sqlString, func(a *operands) (string, error) {
		array, buf, separator := a.fields(0), a.buf, ""
		for i := 1; i <= array.Len() && len(buf) <= row.MaxSize; i++ {
			element := array.Text(i)
			if array.IsNull(i) {
				if !a.has(2) {
					continue
				}
				element = a.text(2)
			}
			buf, separator = append(append(buf, separator...), element...), a.text(1)
		}
		return a.keep(buf)
	})
}
