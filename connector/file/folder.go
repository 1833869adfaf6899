package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/fault"
)

// makeFolder creates dir and any missing parents, and reports whether dir was missing.
func makeFolder(dir string) (created bool, err error) {
	info, err := os.Stat(dir)
	switch {
	case err == nil && !info.IsDir():
		return false, fault.Permanentf("%s is a file, not a folder", dir)
	case !isMissing(err) || filepath.Dir(dir) == dir:
		return false, err
	}
	if _, err := makeFolder(filepath.Dir(dir)); err != nil {
		return false, err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	return true, nil
}

// createNew creates a file that must not exist yet.
func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// removeIfThere removes a file that another process may remove first.
func removeIfThere(path string) error {
	if err := os.Remove(path); !isMissing(err) {
		return err
	}
	return nil
}

// renameIfFree renames unless the new name is taken. Its two steps leave a gap,
// so it is for systems that have nothing better.
func renameIfFree(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	} else if !isMissing(err) {
		return err
	}
	return os.Rename(from, to)
}
