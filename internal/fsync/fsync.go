// Package fsync makes files and their names outlast a power cut. Weir assumes no more than
// this: a file's bytes are safe once it is synced, a name once its folder is, and a rename is atomic.
//
// Every sync that a guarantee rests on goes through here, so that a test can lose all else.
package fsync

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

var standIns sync.Map // folder → func(*os.File) error

// Replace has syncs of root and all beneath it done by standIn, until undo is called.
func Replace(root string, standIn func(*os.File) error) (undo func()) {
	standIns.Store(root, standIn)
	return func() { standIns.Delete(root) }
}

// File makes the bytes of f durable.
func File(f *os.File) error {
	for root, standIn := range standIns.Range {
		if strings.HasPrefix(f.Name()+"/", root.(string)+"/") {
			return standIn.(func(*os.File) error)(f)
		}
	}
	return f.Sync()
}

// Dir makes the names in a folder durable.
func Dir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // which cannot sync a folder
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(File(f), f.Close())
}

// Path makes the name of a folder durable, and those of all that lead to it. That one exists
// proves nothing: whoever made it may have failed or died before syncing.
func Path(path string) error {
	path, err := filepath.Abs(path)
	for ; err == nil && filepath.Dir(path) != path; path = filepath.Dir(path) {
		if err = Dir(filepath.Dir(path)); foreign(err) {
			return nil
		}
	}
	return err
}

// foreign reports whether err is that of a folder in which Weir cannot have made anything.
func foreign(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) ||
		errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS)
}
