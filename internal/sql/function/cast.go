package function

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// Cast returns CAST(e AS to), or TRY_CAST, which is NULL where that would fail. Rows are cast by position.
func (env Env) Cast(e *expr.Expr, to types.Type, try bool) (*expr.Expr, error) {
	if e.Type.Equal(to) {
		return e, nil
	}
	newKernel, err := env.caster(e.Type, to)
	if err != nil {
		return nil, err
	}
	f := &expr.Func{Name: "CAST", New: newKernel}
	if try {
		f.Name, f.New = "TRY_CAST", func() expr.Kernel { return nullOnFailure(newKernel()) }
	}
	if castUsesZone(e.Type, to) {
		f.Detail = env.Zone.String()
	}
	return expr.NewCall(f, to, e), nil
}

func castUsesZone(from, to types.Type) bool {
	for i, f := range from.Fields {
		part := to // of a cast to STRING
		if to.Kind == from.Kind {
			part = to.Fields[i].Type
		}
		if castUsesZone(f.Type, part) {
			return true
		}
	}
	return from.Kind != types.Null && (from.Kind == types.TimestampLTZ) != (to.Kind == types.TimestampLTZ)
}

// nullOnFailure goes on after each position at which a kernel fails.
func nullOnFailure(kernel expr.Kernel) expr.Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		for failed, err := kernel(args, out, sel); err != nil; failed, err = kernel(args, out, sel) {
			out.Null[failed], sel = true, sel[slices.Index(sel, failed)+1:]
		}
		return 0, nil
	}
}

// A kernelMaker is an [expr.Func]'s New.
type kernelMaker = func() expr.Kernel

// sharedKernel is the maker of a kernel that has no state.
func sharedKernel(kernel expr.Kernel) kernelMaker { return func() expr.Kernel { return kernel } }

// caster is the matrix of casts.
func (env Env) caster(from, to types.Type) (kernelMaker, error) {
	hint := ""
	switch f, t := from.Kind, to.Kind; {
	case to.Fixed && to.Precision > row.MaxSize:
		hint = fmt.Sprintf("; no value may have more than %d bytes", row.MaxSize)
	case f == types.Null:
		return sharedKernel(allNull), nil
	case from.Equal(to):
		return sharedKernel(sameValues), nil
	case t == types.String && f != types.Raw, t == types.Bytes && (f == types.String || f == types.Bytes || f == types.Raw):
		return func() expr.Kernel { return env.castToText(from, to) }, nil
	case f == types.String && t != types.Null && t.Form() != types.AsText:
		return func() expr.Kernel { return env.castFromString(to) }, nil
	case (f.IsNumber() || f == types.Boolean) && t.IsNumber(), f.IsInteger() && t == types.Boolean:
		return sharedKernel(castNumber(from, to)), nil
	case onCalendar(f) && onCalendar(t) && (f == t || f.IsTimestamp() || t.IsTimestamp()):
		return func() expr.Kernel { return env.castTime(from, to) }, nil
	case f == types.Months && t.IsInteger(), f.IsInteger() && t == types.Months,
		f == types.Duration && t == types.BigInt, f.IsInteger() && t == types.Duration:
		return sharedKernel(castInterval(f, t)), nil
	case f == t && f != types.Raw && len(from.Fields) == len(to.Fields):
		return env.nestedCaster(from, to)
	case f.IsNumber() && t.IsTimestamp():
		hint = "; use TO_TIMESTAMP_LTZ(number, 0) for seconds since 1970, or TO_TIMESTAMP_LTZ(number, 3) for milliseconds"
	case f.IsTimestamp() && t.IsNumber():
		hint = "; use UNIX_TIMESTAMP(CAST(timestamp AS STRING)) for seconds since 1970"
	}
	return nil, fmt.Errorf("%v cannot be cast to %v%s", from, to, hint)
}

func allNull(_ []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
	for _, i := range sel {
		out.Null[i] = true
	}
	return 0, nil
}

func sameValues(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
	out.CopyFrom(args[0], sel)
	return 0, nil
}

// nestedCaster casts each part of a row, an array or a map.
func (env Env) nestedCaster(from, to types.Type) (kernelMaker, error) {
	makers, renamed := make([]kernelMaker, len(to.Fields)), true
	for i, f := range to.Fields {
		var err error
		if makers[i], err = env.caster(from.Fields[i].Type, f.Type); err != nil {
			return nil, fmt.Errorf("%v cannot be cast to %v, since %w", from, to, err)
		}
		renamed = renamed && from.Fields[i].Type.Equal(f.Type)
	}
	if renamed {
		return sharedKernel(sameValues), nil
	}
	return func() expr.Kernel {
		parts := make([]partCast, len(makers))
		for i, newKernel := range makers {
			parts[i] = newPartCast(newKernel(), from.Fields[i].Type, to.Fields[i].Type)
		}
		var b row.Builder
		first := firstPart(to)
		return expr.Unary(func(v string) (string, error) {
			r, n := row.Row(v), len(parts)
			if to.Kind != types.Row {
				n *= r.Len()
			}
			b.Begin(first + n)
			total := 0
			for i := range n {
				size, err := parts[i%len(parts)](&b, r, first+i)
				if err != nil {
					return "", err
				} else if total += size; total > row.MaxSize {
					return "", errTooLarge
				}
			}
			return keepRow(endNested(&b, to))
		})
	}, nil
}

// A partCast sets field i to the cast of field i of r, and returns the size of that if it is a text.
type partCast func(b *row.Builder, r row.Row, i int) (size int, err error)

func newPartCast(kernel expr.Kernel, from, to types.Type) partCast {
	args, out, sel := []*row.Vector{{Form: from.Kind.Form()}}, &row.Vector{Form: to.Kind.Form()}, []int32{0}
	args[0].Resize(1)
	out.Resize(1)
	return func(b *row.Builder, r row.Row, i int) (size int, err error) {
		args[0].Set(0, r, i)
		_, err = kernel(args, out, sel)
		if b.SetFrom(i, out, 0); out.Form == types.AsText && !out.Null[0] {
			size = len(out.Texts[0])
		}
		return size, err
	}
}
