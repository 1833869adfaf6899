package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/weir/weir/internal/fault"
)

// A place is the file or folder that a source reads, in whatever holds it. Names
// are slash-separated paths within it; the empty one is the place itself.
type place interface {
	// path returns a name in the form that a person can look up.
	path(name string) string
	// list returns the files that g selects, in name order. If files come and go,
	// it passes over those that vanish meanwhile.
	list(ctx context.Context, g glob, changing bool) ([]entry, error)
	open(ctx context.Context, name string) (*input, error)
}

// An entry is a file in a listing.
type entry struct {
	name  string
	stamp stamp
}

// An fsPlace is a place in a file system.
type fsPlace struct {
	fsys fs.FS
	root string
}

// local is the machine's file system. Unlike os.DirFS, it takes paths as the user
// wrote them, so messages show them that way.
type local struct{}

func (local) Open(name string) (fs.File, error)     { return os.Open(name) }
func (local) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func (p fsPlace) path(name string) string {
	if name == "" {
		return p.root
	}
	if _, ok := p.fsys.(local); ok {
		return filepath.Join(p.root, name)
	}
	return path.Join(p.root, name)
}

// list follows links.
func (p fsPlace) list(ctx context.Context, g glob, changing bool) ([]entry, error) {
	if len(g) > 0 {
		if _, err := fs.Stat(p.fsys, p.path(g.String())); err == nil {
			return p.walk(ctx, g.String(), nil, changing)
		}
	}
	return p.walk(ctx, "", g, changing)
}

// walk lists what g selects at or below name.
func (p fsPlace) walk(ctx context.Context, name string, g glob, changing bool) ([]entry, error) {
	var found []entry
	var visit func(below string) error
	visit = func(below string) error {
		selected, descend := g.match(below)
		if err := ctx.Err(); err != nil || !selected && !descend {
			return err
		}
		name := path.Join(name, below)
		info, err := fs.Stat(p.fsys, p.path(name))
		var children []fs.DirEntry
		if err == nil && info.IsDir() {
			children, err = fs.ReadDir(p.fsys, p.path(name))
		}
		switch {
		case isMissing(err) && below != "" && (changing || !selected):
			return nil
		case isMissing(err):
			return notFound(p.path(name))
		case errors.Is(err, syscall.ELOOP):
			return fault.Permanentf("input: %w", err)
		case err != nil:
			return err
		case selected && info.Mode().IsRegular():
			found = append(found, entry{name, stampOf(info)})
		case selected && !info.IsDir():
			return fault.Permanentf(`input %s is a pipe or a device, which cannot be read again after a failure; save it to a file, or pipe it to standard input and read "-"`, p.path(name))
		}
		for _, child := range children {
			if err := visit(path.Join(below, child.Name())); err != nil {
				return err
			}
		}
		return nil
	}
	err := visit("")
	return found, err
}

func notFound(path string) error { return fault.Permanentf("input %s: %w", path, fs.ErrNotExist) }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), uint64(info.ModTime().UnixNano())} }

func (p fsPlace) open(ctx context.Context, name string) (*input, error) {
	path := p.path(name)
	file, err := p.fsys.Open(path)
	if err != nil {
		return nil, err
	}
	raw, seeks := file.(readerAtFile)
	if !seeks {
		raw = &rewinder{File: file, reopen: func() (fs.File, error) { return p.fsys.Open(path) }}
	}
	return newInput(ctx, path, raw, seeks, func() (stamp, error) {
		info, err := raw.Stat()
		if err != nil {
			return stamp{}, err
		}
		if info.IsDir() {
			return stamp{}, fault.Permanentf("%s: %w from a file to a folder", path, ErrChanged)
		}
		return stampOf(info), nil
	})
}

type readerAtFile interface {
	fs.File
	readerAtCloser
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
