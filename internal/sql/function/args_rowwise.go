package function

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// rowwise returns a call that applies f to each row. For a NULL, f returns [expr.ErrNull].
func rowwise[R row.Value](c fitted, result types.Type, f func(*operands) (R, error)) (*expr.Expr, error) {
	return c.yields(result, func() expr.Kernel {
		a := &operands{zone: calendar.In(c.zone)}
		return func(args []*row.Vector, out *row.Vector, sel []int32) (_ int32, err error) {
			a.args = args
			results := row.Values[R](out)
			for _, i := range sel {
				if out.Null[i] = !a.moveTo(i, c.strict); out.Null[i] {
					continue
				}
				if results[i], err = f(a); err != nil {
					if out.Null[i] = true; !errors.Is(err, expr.ErrNull) {
						return i, err
					}
				}
			}
			return 0, nil
		}
	})
}

// picking is [rowwise] for a result of any type, which f finds in a field of a row.
func picking(c fitted, result types.Type, f func(*operands) (from row.Row, field int, err error)) (*expr.Expr, error) {
	return c.yields(result, func() expr.Kernel {
		a := new(operands)
		return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
			a.args = args
			for _, i := range sel {
				if out.Null[i] = true; !a.moveTo(i, c.strict) {
					continue
				}
				if from, field, err := f(a); err == nil {
					out.Set(i, from, field)
				} else if !errors.Is(err, expr.ErrNull) {
					return i, err
				}
			}
			return 0, nil
		}
	})
}

// The operands are the arguments of one row, and what a kernel keeps from row to row.
type operands struct {
	args []*row.Vector
	i    int32

	zone    calendar.Zone
	buf     []byte // empty, with room
	arena   row.Arena
	builder row.Builder

	formats   memo[calendar.Pattern]
	zones     memo[calendar.Zone]
	regexps   memo[matcher]
	paths     memo[jsonPath]
	templates memo[template]
	likes     memo[likePattern]
	escape    string // of the likes

	formatted     string
	formattedFrom timeToFormat

	elements elementScratch
	json     jsonScratch
}

// moveTo turns to position i, and reports whether the first arguments all have values there.
func (a *operands) moveTo(i int32, strict int) bool {
	a.i = i
	for _, arg := range a.args[:strict] {
		if arg.Null[i] {
			return false
		}
	}
	return true
}

func (a *operands) has(k int) bool       { return k < len(a.args) }
func (a *operands) null(k int) bool      { return a.args[k].Null[a.i] }
func (a *operands) word(k int) int64     { return a.args[k].Words[a.i] }
func (a *operands) text(k int) string    { return a.args[k].Texts[a.i] }
func (a *operands) fields(k int) row.Row { return row.Row(a.text(k)) }

// bytes returns a text as bytes, which must not be changed.
func (a *operands) bytes(k int) []byte {
	return unsafe.Slice(unsafe.StringData(a.text(k)), len(a.text(k)))
}

// count returns a position or a length, cut to a size that is safe to compute with.
func (a *operands) count(k int) int { return int(max(-1<<30+1, min(a.word(k), 1<<30-1))) }

func (a *operands) countOr(k, otherwise int) int {
	if a.has(k) {
		return a.count(k)
	}
	return otherwise
}

func (a *operands) textOr(k int, otherwise string) string {
	if a.has(k) {
		return a.text(k)
	}
	return otherwise
}

// keep returns a lasting copy of what was appended to a.buf.
func (a *operands) keep(buf []byte) (string, error) {
	if len(buf) > row.MaxSize {
		return "", errTooLarge
	}
	a.buf = buf[:0]
	return a.arena.Text(buf), nil
}

// checkTotal fails if the texts among the arguments at position i are too large to be put together.
func checkTotal(args []*row.Vector, i int32) error {
	size := 0
	for _, arg := range args {
		if arg.Form == types.AsText && !arg.Null[i] {
			size += len(arg.Texts[i])
		}
	}
	if size > row.MaxSize {
		return errTooLarge
	}
	return nil
}

func keepRow(r row.Row) (string, error) {
	if len(r) > row.MaxSize {
		return "", errTooLarge
	}
	return string(r), nil
}

// maxMemos is how many patterns of a sort one kernel keeps compiled.
const maxMemos = 64

// A memo keeps what a kernel has compiled. For a constant, that costs one comparison of pointers.
type memo[T any] struct {
	source string
	latest *T
	all    map[string]*T
}

func (m *memo[T]) get(source string, compile func(string) (*T, error)) (_ *T, err error) {
	if m.latest != nil && source == m.source {
		return m.latest, nil
	}
	found := m.all[source]
	if found == nil {
		source = strings.Clone(source)
		if found, err = compile(source); err != nil {
			return nil, err
		}
		if m.all == nil || len(m.all) == maxMemos {
			m.all = map[string]*T{}
		}
		m.all[source] = found
	}
	m.source, m.latest = source, found
	return found, nil
}
