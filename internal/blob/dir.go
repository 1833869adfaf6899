package blob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/weir/weir/internal/fsync"
)

// Dir is a store in a folder of a file system that has hard links. The folder is
// created by the first write.
type Dir string

// Path implements [Store].
func (d Dir) Path(name string) string { return filepath.Join(string(d), filepath.FromSlash(name)) }

// Create implements [Store]. The file is written in place: nothing names it
// until it is committed, so a torn one is only garbage.
func (d Dir) Create(_ context.Context, name string) (Writer, error) {
	return createFile(d.Path(name))
}

func createFile(path string) (Writer, error) {
	if err := makeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &fileWriter{File: f}, nil
}

// maxUnsynced keeps the sync of a large file from holding a turn for long.
const maxUnsynced = 16 << 20

type fileWriter struct {
	*os.File
	unsynced int
}

func (w *fileWriter) Write(data []byte) (int, error) {
	defer takeTurn()()
	if w.unsynced >= maxUnsynced {
		if err := fsync.File(w.File); err != nil {
			return 0, err
		}
		w.unsynced = 0
	}
	w.unsynced += len(data)
	return w.File.Write(data)
}

func (w *fileWriter) Commit() error {
	defer takeTurn()()
	err := errors.Join(fsync.File(w.File), w.Close())
	if err == nil {
		err = fsync.Dir(filepath.Dir(w.Name()))
	}
	if err != nil {
		_ = os.Remove(w.Name()) // so that the name can be tried again
	}
	return err
}

func (w *fileWriter) Abort() {
	_ = w.Close()
	_ = os.Remove(w.Name())
}

// Open implements [Store].
func (d Dir) Open(_ context.Context, name string) (Reader, error) {
	f, err := os.Open(d.Path(name))
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return fileReader{f, info.Size()}, nil
}

type fileReader struct {
	*os.File
	size int64
}

func (r fileReader) Size() int64 { return r.size }

// List implements [Store].
func (d Dir) List(context.Context) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(string(d)), ".", func(name string, e fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !e.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// Delete implements [Store]. A checkpoint's own folder goes with its last file.
func (d Dir) Delete(_ context.Context, name string) error {
	defer takeTurn()()
	path := d.Path(name)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if filepath.Base(path) == "_metadata" {
		_ = os.Remove(filepath.Dir(path)) // fails, rightly, if anything else is in it
	}
	return nil
}

// makeDir creates a folder and its parents durably. Those that exist are synced
// too, since whoever made them may not have got that far.
func makeDir(path string) error {
	parent, err := filepath.Dir(path), os.Mkdir(path, 0o777)
	switch {
	case errors.Is(err, fs.ErrExist) && durableFiles.is(path):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		durableParent.Store(nil)
		err = os.MkdirAll(path, 0o777)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if durableParent.is(parent) {
		err = syncDir(parent)
	} else if err = fsync.Path(path); err == nil {
		durableParent.Store(&parent)
	}
	if err == nil && filepath.Base(path) == "shared" {
		durableFiles.Store(&path)
	}
	return err
}

// The latest job's folder and folder of state files that are known to be durable. They spare each new file some syncs.
var durableParent, durableFiles knownPath

type knownPath struct{ atomic.Pointer[string] }

func (k *knownPath) is(path string) bool {
	known := k.Load()
	return known != nil && *known == path
}

func syncDir(path string) error {
	defer takeTurn()()
	return fsync.Dir(path)
}
