package expr

import (
	"errors"

	"github.com/weir/weir/internal/sql/row"
)

// ErrNull is returned by the function of a [Unary], [Binary] or [Strict] kernel for a NULL result.
var ErrNull = errors.New("NULL")

// Strict returns a kernel that is NULL where any argument is, and elsewhere calls f with the position.
func Strict[R row.Value](f func(args []*row.Vector, i int32) (R, error)) Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (_ int32, err error) {
		results := row.Values[R](out)
		for _, i := range sel {
			null := false
			for _, arg := range args {
				null = null || arg.Null[i]
			}
			if out.Null[i] = null; null {
				continue
			}
			if results[i], err = f(args, i); err != nil && !nulled(out, i, err) {
				return i, err
			}
		}
		return 0, nil
	}
}

// Unary is [Strict] for one argument.
func Unary[A, R row.Value](f func(A) (R, error)) Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (_ int32, err error) {
		a, null, results := row.Values[A](args[0]), args[0].Null, row.Values[R](out)
		for _, i := range sel {
			if out.Null[i] = null[i]; null[i] {
				continue
			}
			if results[i], err = f(a[i]); err != nil && !nulled(out, i, err) {
				return i, err
			}
		}
		return 0, nil
	}
}

// Binary is [Strict] for two arguments.
func Binary[A, B, R row.Value](f func(A, B) (R, error)) Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (_ int32, err error) {
		a, b, results := row.Values[A](args[0]), row.Values[B](args[1]), row.Values[R](out)
		for _, i := range sel {
			if out.Null[i] = args[0].Null[i] || args[1].Null[i]; out.Null[i] {
				continue
			}
			if results[i], err = f(a[i], b[i]); err != nil && !nulled(out, i, err) {
				return i, err
			}
		}
		return 0, nil
	}
}

func nulled(out *row.Vector, i int32, err error) bool {
	out.Null[i] = errors.Is(err, ErrNull)
	return out.Null[i]
}
