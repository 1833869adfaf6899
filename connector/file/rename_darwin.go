package file

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// renameNew renames, or fails with fs.ErrExist.
func renameNew(from, to string) error {
	err := unix.RenamexNp(from, to, unix.RENAME_EXCL)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errors.ErrUnsupported):
		return renameIfFree(from, to)
	}
	return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
}
