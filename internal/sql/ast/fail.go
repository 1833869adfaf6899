package ast

import "errors"

// A failure unwinds a walk over a tree, which would otherwise check an error at every call.
type failure struct{ error }

// Try returns what f does, or the error with which it has called [Fail] or [Check].
func Try[T any](f func() T) (result T, err error) {
	defer func() {
		if r := recover(); r != nil {
			f, ok := r.(failure)
			if !ok {
				panic(r)
			}
			err = f.error
		}
	}()
	return f(), nil
}

// Fail ends a [Try] with a mistake at some place.
func Fail(at Span, format string, args ...any) { panic(failure{at.Errorf(format, args...)}) }

// Check fails with err, if there is one, at its own place or else at the given one.
func Check(at Span, err error) {
	if errors.As(err, new(*Error)) {
		panic(failure{err})
	} else if err != nil {
		Fail(at, "%w", err)
	}
}
