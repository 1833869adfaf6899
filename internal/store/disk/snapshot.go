package disk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/store/table"
)

// A snapshot lists its tables from the oldest to the newest, so that any reader can
// replay them, and then a catalog, with which Pebble can open them as they are.

const catalogKind = "weir-pebble"

type catalog struct {
	Tables []string          `json:"tables"` // Pebble's name for each
	Files  map[string][]byte `json:"files"`  // its manifest, and the markers that lead there
}

// An archive remembers what is in checkpoint storage. Pebble's names say nothing
// across databases: two restores of one snapshot each write a different 000025.sst.
type archive struct {
	uploaded map[string]checkpoint.File // by Pebble's name
	next     uint64
	latest   []string // the tables of the latest snapshot
	catalog  checkpoint.File
}

type frozenTable struct {
	name   string
	groups keygroup.Range
}

// Freeze implements [store.Engine].
func (e *Engine) Freeze() (func(context.Context) (changelog.Chain, error), error) {
	e.frozen++
	dir := e.path(fmt.Sprint("snapshot-", e.frozen))
	for {
		tables, c, err := e.link(dir)
		if err == nil && c != nil {
			return func(ctx context.Context) (changelog.Chain, error) {
				defer func() { _ = os.RemoveAll(dir) }()
				return e.upload(ctx, dir, tables, c)
			}, nil
		}
		if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
			return nil, e.explain(err)
		}
	}
}

// link makes a Pebble checkpoint and puts its tables in order. It returns no catalog
// if a compaction ended in between.
func (e *Engine) link(dir string) (tables []frozenTable, _ *catalog, err error) {
	if err := e.db.Checkpoint(dir); err != nil {
		return nil, nil, err
	}
	if err := e.err.Load(); err != nil { // after which Pebble's manifest cannot be trusted
		return nil, nil, *err
	}
	levels, err := e.db.SSTables() // those of level 0 from the oldest
	if err != nil {
		return nil, nil, err
	}
	c := &catalog{Files: map[string][]byte{}}
	for _, level := range slices.Backward(levels) {
		for _, t := range level {
			groups := keygroup.Range{From: table.GroupOf(t.Smallest.UserKey), To: table.GroupOf(t.Largest.UserKey) + 1}
			name := t.BackingSSTNum.String() + ".sst"
			tables, c.Tables = append(tables, frozenTable{name, groups}), append(c.Tables, name)
		}
	}
	var linked []string
	entries, err := os.ReadDir(dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name := entries[i].Name(); {
		case strings.HasSuffix(name, ".sst"):
			linked = append(linked, name)
		case strings.HasPrefix(name, "MANIFEST-"), strings.HasPrefix(name, "marker."):
			c.Files[name], err = os.ReadFile(filepath.Join(dir, name))
		}
	}
	if !slices.Equal(linked, slices.Sorted(slices.Values(c.Tables))) {
		return nil, nil, err
	}
	// Until a reopened database changes, Pebble gives its checkpoints an empty manifest.
	if e.adopted != nil && slices.Equal(linked, slices.Sorted(slices.Values(e.adopted.Tables))) {
		c.Files = e.adopted.Files
	}
	return tables, c, err
}

func (e *Engine) upload(ctx context.Context, dir string, tables []frozenTable, c *catalog) (chain changelog.Chain, err error) {
	maps.DeleteFunc(e.uploaded, func(name string, _ checkpoint.File) bool { return !e.Incremental || !slices.Contains(c.Tables, name) })
	for _, t := range tables {
		f, ok := e.uploaded[t.name]
		if !ok {
			if f, err = e.uploadFile(ctx, dir, t.name, checkpoint.Table, t.groups); err != nil {
				return chain, err
			}
			e.uploaded[t.name], chain.Written = f, chain.Written+f.Size
		}
		e.keep(f, dir, t.name)
		chain.Files = append(chain.Files, f)
	}
	if len(tables) > 0 && (!e.Incremental || !slices.Equal(c.Tables, e.latest)) {
		f, err := e.uploadCatalog(ctx, dir, c)
		if err != nil {
			return chain, err
		}
		e.catalog, chain.Written = f, chain.Written+f.Size-int64(len(f.Data))
	}
	if e.latest, chain.NextFile = c.Tables, e.next; len(tables) > 0 {
		chain.Files = append(chain.Files, e.catalog)
	}
	return chain, nil
}

func (e *Engine) keep(f checkpoint.File, dir, name string) {
	if e.Keep != nil {
		e.Keep(f, filepath.Join(dir, name))
	}
}

func (e *Engine) uploadCatalog(ctx context.Context, dir string, c *catalog) (f checkpoint.File, err error) {
	data, err := checkpoint.Seal(catalogKind, c)
	if err != nil || int64(len(data)) <= e.Inline {
		return checkpoint.File{Format: checkpoint.Catalog, Data: data, Size: int64(len(data)), Checksum: checkpoint.Checksum(data), Groups: e.Groups}, err
	}
	if err := os.WriteFile(filepath.Join(dir, catalogKind), data, 0o600); err != nil {
		return f, e.explain(err)
	}
	if f, err = e.uploadFile(ctx, dir, catalogKind, checkpoint.Catalog, e.Groups); err == nil {
		e.keep(f, dir, catalogKind)
	}
	return f, err
}

func (e *Engine) uploadFile(ctx context.Context, dir, name string, format checkpoint.Format, groups keygroup.Range) (checkpoint.File, error) {
	f := checkpoint.File{Name: e.Writer.FileName(e.next), Format: format, Groups: groups}
	e.next++
	r, err := blob.Dir(dir).Open(ctx, name)
	if err != nil {
		return f, e.explain(err)
	}
	defer func() { _ = r.Close() }()
	w, err := e.Store.Create(ctx, f.Name)
	if err != nil {
		return f, err
	}
	if f.Checksum, err = checkpoint.Pour(ctx, w, r); err != nil {
		w.Abort()
		return f, err
	}
	f.Size = r.Size()
	return f, w.Commit()
}
