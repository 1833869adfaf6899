// Package fault classifies errors by their remedy: a passing fault is worth a
// restart, a permanent one needs a person.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
)

// ErrCorrupt means stored bytes failed validation. Retrying cannot help.
var ErrCorrupt = errors.New("stored data is damaged")

// Corrupt returns an error that matches [ErrCorrupt].
func Corrupt(why string) error { return fmt.Errorf("%w: %s", ErrCorrupt, why) }

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks err as one that no restart can cure. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// Permanentf is [fmt.Errorf] for an error that no restart can cure.
func Permanentf(format string, args ...any) error { return permanent{fmt.Errorf(format, args...)} }

// lasting are the causes that are permanent without being marked.
var lasting = []error{
	ErrCorrupt, fs.ErrPermission,
	syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EROFS, syscall.ENOTDIR,
}

// IsPermanent reports whether err was marked by Permanent, or comes from
// damaged data or from a full, read-only or forbidden file system.
func IsPermanent(err error) bool {
	return errors.As(err, new(permanent)) ||
		slices.ContainsFunc(lasting, func(cause error) bool { return errors.Is(err, cause) })
}
