// Package disk is the engine that keeps a subtask's tables in a Pebble database.
//
// Tables are ingested whole, so Pebble's log and memtables stay empty. Its folder is
// scratch space: nothing is synced, and a restore always starts from a checkpoint.
package disk

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/store/table"
)

// Options configure an [Engine].
type Options struct {
	// Dir is a folder that does not exist yet. Closing the engine removes it.
	Dir    string
	Cache  *pebble.Cache
	Groups keygroup.Range

	// Snapshots go to Store, under the names of Writer.
	Store       blob.Store
	Writer      checkpoint.Writer
	Incremental bool
	// Inline is the size up to which a catalog goes inside the manifest.
	Inline int64
	// Keep is told the local path of each file of a snapshot. It may be nil.
	Keep func(f checkpoint.File, path string)
}

// An Engine implements [store.Engine].
type Engine struct {
	Options
	db         *pebble.DB
	compacted  chan struct{} // has an item if a compaction has ended since it was last read
	compacting atomic.Int32
	err        atomic.Pointer[error]

	purging    sync.WaitGroup
	isPurging  atomic.Bool
	tombstones atomic.Bool // some were added since the last look
	closing    context.Context
	close      context.CancelFunc

	adopted *catalog // nil if the database started empty
	frozen  int      // snapshots so far
	archive
}

// New returns an engine. It does no I/O.
func New(o Options) *Engine {
	e := &Engine{Options: o, compacted: make(chan struct{}, 1)}
	e.closing, e.close = context.WithCancel(context.Background())
	return e
}

func (e *Engine) path(name ...string) string { return filepath.Join(e.Dir, filepath.Join(name...)) }

// Open implements [store.Engine].
func (e *Engine) Open(ctx context.Context, from store.Source, subtasks []checkpoint.Subtask) (rest []checkpoint.File, err error) {
	if err := os.MkdirAll(e.path("db"), 0o700); err != nil {
		return nil, err
	}
	if rest, err = e.adopt(ctx, from, subtasks); err != nil {
		return nil, err
	}
	if e.db, err = pebble.Open(e.path("db"), e.options()); err == nil && e.adopted != nil {
		e.purge() // the snapshot may have come before the last one
	} else if e.adopted != nil {
		return e.openEmpty(subtasks)
	}
	return rest, e.explain(err)
}

// openEmpty gives up a database that Pebble will not open, as a later version of it may not.
// Its tables can be replayed like any others.
func (e *Engine) openEmpty(subtasks []checkpoint.Subtask) (all []checkpoint.File, err error) {
	e.adopted = nil
	e.err.Store(nil)
	clear(e.uploaded)
	if err = os.RemoveAll(e.path("db")); err == nil {
		e.db, err = pebble.Open(e.path("db"), e.options())
	}
	for _, sub := range subtasks {
		all = append(all, sub.Files...)
	}
	return all, e.explain(err)
}

// Close implements [store.Engine].
func (e *Engine) Close() {
	e.close()
	if e.purging.Wait(); e.db != nil {
		_ = e.db.Close()
	}
	_ = os.RemoveAll(e.Dir)
}

func (e *Engine) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state on disk, in %s: %w", e.Dir, err)
}

// fail makes the next Add or Freeze fail. Pebble would retry for ever, on a full disk too.
func (e *Engine) fail(err error) {
	e.err.CompareAndSwap(nil, &err)
	e.progressed()
}

func (e *Engine) progressed() {
	select {
	case e.compacted <- struct{}{}:
	default:
	}
}

// Add implements [store.Engine].
func (e *Engine) Add(ctx context.Context, write func(table.Sink) error) error {
	if err := e.awaitCompaction(ctx); err != nil {
		return e.explain(err)
	}
	var w *table.Writer
	path := e.path("new.sst")
	err := store.WriteLocal(path, func(file io.Writer) error {
		buffered := bufio.NewWriterSize(file, 256<<10)
		w = table.NewWriter(buffered, table.Snappy, true)
		return errors.Join(write(w), w.Close(), buffered.Flush())
	})
	switch {
	case err != nil:
	case w.Entries == 0:
		err = os.Remove(path)
	default:
		if err = e.db.Ingest(ctx, []string{path}); err == nil && w.Deletes > 0 {
			e.purge()
		}
	}
	return e.explain(err)
}

// Advance implements [store.Engine]. Pebble's compactions cannot be told what has
// expired, so the working set sweeps for that.
func (e *Engine) Advance(changelog.Clocks) {}

// awaitCompaction holds tables back while reads have too many to look at. Pebble
// does that only for memtables. With no compaction under way there is none to wait for.
func (e *Engine) awaitCompaction(ctx context.Context) error {
	for {
		if err := e.err.Load(); err != nil {
			return *err
		}
		if e.compacting.Load() == 0 || e.db.Metrics().Levels[0].Sublevels < maxSublevels {
			return nil
		}
		select {
		case <-e.compacted:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// purge compacts everything, in the background, if most of it is dead. Pebble would
// wait for more writes, which need never come.
func (e *Engine) purge() {
	if e.tombstones.Store(true); e.isPurging.Swap(true) {
		return
	}
	e.purging.Go(func() {
		for again := true; again; again = e.tombstones.Load() && !e.isPurging.Swap(true) {
			if e.tombstones.Store(false); e.mostlyDead() {
				// An error that matters is reported as that of the compaction.
				_ = e.db.Compact(e.closing, table.AppendGroup(nil, e.Groups.From), table.AppendGroup(nil, e.Groups.To), false)
			}
			e.isPurging.Store(false)
		}
	})
}

func (e *Engine) mostlyDead() bool {
	var entries, tombstones uint64
	levels, _ := e.db.SSTables(pebble.WithProperties())
	for _, level := range levels {
		for _, t := range level {
			entries, tombstones = entries+t.Properties.NumEntries, tombstones+t.Properties.NumDeletions
		}
	}
	return tombstones > 0 && 3*tombstones >= entries // each hides another entry
}

// Warm implements [store.Engine]. A local read is too quick to be worth overlapping.
func (e *Engine) Warm([]table.Span) error { return nil }

// NewReader implements [store.Engine].
func (e *Engine) NewReader() (store.Reader, error) {
	it, err := e.db.NewIter(nil)
	return reader{e, it}, e.explain(err)
}

type reader struct {
	engine *Engine
	it     *pebble.Iterator
}

func (r reader) Scan(span table.Span, visit func(key, value []byte) bool) error {
	it, next := r.it, r.it.Next
	switch it.SetBounds(span.From, span.To); {
	case span.Backward:
		next = it.Prev
		it.Last()
	case span.Prefix() != nil:
		it.SeekPrefixGE(span.From)
	default:
		it.First()
	}
	for ok := it.Valid(); ok; ok = next() {
		if value, err := it.ValueAndErr(); err != nil || !visit(it.Key(), value) {
			break
		}
	}
	return r.engine.explain(it.Error())
}

func (r reader) Close() error { return r.it.Close() }
