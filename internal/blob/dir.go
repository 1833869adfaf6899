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

// makeDir creates a folder and its parents durably. A folder that exists has its
// parent synced too, since whoever made it may not have got that far.
func makeDir(path string) error {
	err := os.Mkdir(path, 0o777)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := makeDir(parent); err != nil {
			return err
		}
		err = os.Mkdir(path, 0o777)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if known := lastFound.Load(); err != nil && known != nil && *known == path {
		return nil
	}
	if err := syncDir(filepath.Dir(path)); err != nil {
		return err
	}
	if filepath.Base(path) == "shared" {
		lastFound.Store(&path)
	}
	return nil
}

// lastFound is a folder of state files that is known to be durable, which spares each new file a sync.
var lastFound atomic.Pointer[string]

func syncDir(path string) error {
	defer takeTurn()()
	return fsync.Dir(path)
}
