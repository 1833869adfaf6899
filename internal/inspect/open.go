// Package inspect reads checkpoints and savepoints without the job that wrote them.
//
// It trusts nothing in a snapshot: what it prints is free of control characters,
// and it holds only a few key groups of state in memory at a time.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
)

const headName = "_head"

// A Snapshot is a checkpoint or savepoint that is being inspected.
type Snapshot struct {
	checkpoint.Snapshot
	archive *checkpoint.Archive // nil unless it was found as a job's latest
	budget  int                 // bytes of entries to hold at a time
}

// Open finds the snapshot at location: its folder, its manifest, or the folder of
// a job whose latest checkpoint it is.
func Open(ctx context.Context, location string, open checkpoint.Opener, log *slog.Logger) (*Snapshot, error) {
	folder, err := blob.Clean(location)
	if err != nil {
		return nil, err
	}
	if parent, name := blob.Split(folder); name == checkpoint.ManifestFile {
		folder = parent
	}
	store, err := open(folder)
	if err != nil {
		return nil, err
	}
	manifest, err := store.Open(ctx, checkpoint.ManifestFile)
	if errors.Is(err, fs.ErrNotExist) {
		return openLatest(ctx, folder, store, log)
	}
	if err != nil {
		return nil, err
	}
	if err := manifest.Close(); err != nil {
		return nil, err
	}
	s, err := checkpoint.Open(ctx, folder, open)
	if err != nil {
		return nil, err
	}
	return &Snapshot{Snapshot: s, budget: defaultBudget}, nil
}

func openLatest(ctx context.Context, folder string, store blob.Store, log *slog.Logger) (*Snapshot, error) {
	// An archive without a head lists all that is in its folder, which here may be any.
	if _, _, err := store.Load(ctx, headName); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is no checkpoint, savepoint or job's folder: it holds neither %s nor %s. "+
			"If it is what --checkpoints was given, add the job's name", folder, checkpoint.ManifestFile, headName)
	}
	archive := checkpoint.NewArchive(store, log)
	if err := archive.Load(ctx); err != nil {
		return nil, err
	}
	if m := archive.Latest(); m != nil {
		return &Snapshot{checkpoint.Snapshot{Manifest: m, Store: store, Path: archive.Path(m)}, archive, defaultBudget}, nil
	}
	if origin := archive.Head().Origin; origin != nil {
		return nil, fmt.Errorf("%s holds no checkpoint; the job was started from %s", folder, origin.Path)
	}
	return nil, fmt.Errorf("%s holds no checkpoint", folder)
}

// Overtaken reports whether a running job has moved on since this checkpoint was
// its latest, and so may have deleted its files.
func (s *Snapshot) Overtaken(ctx context.Context) bool {
	return s.archive != nil && s.archive.Overtaken(ctx)
}

func (s *Snapshot) manifestPath() string { return blob.Join(s.Path, checkpoint.ManifestFile) }
