package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/fault"
)

// An Archive is a job's folder in checkpoint storage, as one coordinator sees
// it. It is not safe for concurrent use.
type Archive struct {
	store    blob.Store
	log      *slog.Logger
	head     Head
	version  blob.Version
	retained []*Manifest // one for each of head.Retained, once loaded
	broken   error       // set for good by a swap that was lost or stayed unsettled
}

// NewArchive returns the archive in store. It does no I/O.
func NewArchive(store blob.Store, log *slog.Logger) *Archive {
	return &Archive{store: store, log: log}
}

// Head returns the head as last read or written.
func (a *Archive) Head() Head { return a.head }

// Latest returns the newest complete checkpoint, or nil.
func (a *Archive) Latest() *Manifest {
	if len(a.retained) == 0 {
		return nil
	}
	return a.retained[len(a.retained)-1]
}

// Path returns the folder of one of this archive's checkpoints.
func (a *Archive) Path(m *Manifest) string {
	return a.store.Path(path.Dir(manifestName(m.Epoch, m.ID)))
}

// races bounds the tries to get ahead of a process that is still checkpointing.
const races = 100

// errReplaced is permanent so that [Retry] leaves it to Load: a lost race is no fault of storage.
var errReplaced = fault.Permanentf("a running process replaced the checkpoint while it was being read")

// Load reads the head and the manifests that it names. After an error matching
// [fault.ErrCorrupt] the archive can still be taken over by a new run.
func (a *Archive) Load(ctx context.Context) (err error) {
	for range races {
		if err = a.retry(ctx, func() error { return a.loadRetained(ctx) }); !errors.Is(err, errReplaced) {
			break
		}
	}
	return err
}

func (a *Archive) loadRetained(ctx context.Context) error {
	a.retained = nil
	if err := a.load(ctx); err != nil {
		return err
	}
	var retained []*Manifest
	for _, ref := range a.head.Retained {
		m, checksum, err := ReadManifest(ctx, a.store, manifestName(ref.Epoch, ref.ID))
		if err == nil && checksum != ref.Checksum {
			err = fmt.Errorf("%s: %w: it is not the manifest on record", a.store.Path(manifestName(ref.Epoch, ref.ID)), fault.ErrCorrupt)
		}
		if err != nil {
			if a.Overtaken(ctx) {
				return errReplaced
			}
			return err
		}
		retained = append(retained, m)
	}
	a.retained = retained
	return nil
}

// Settled reports whether the archive still knows what the head holds.
func (a *Archive) Settled() bool { return a.broken == nil }

// Overtaken reports whether the head is known to have changed since this archive
// saw it. That explains a file that has gone missing.
func (a *Archive) Overtaken(ctx context.Context) bool {
	_, version, err := a.store.Load(ctx, headName)
	return err == nil && version != a.version
}

// ErrNoManifest is the kind of [fault.ErrCorrupt] that a missing manifest gives.
var ErrNoManifest = fmt.Errorf("%w: the file is missing", fault.ErrCorrupt)

// ReadManifest reads the named manifest, and returns it with its checksum.
func ReadManifest(ctx context.Context, store blob.Store, name string) (*Manifest, uint32, error) {
	data, err := blob.ReadFile(ctx, store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, fmt.Errorf("%s: %w", store.Path(name), ErrNoManifest)
	}
	if err != nil {
		return nil, 0, err
	}
	m, err := ParseManifest(data)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", store.Path(name), err)
	}
	return m, Checksum(data), nil
}

// TakeOver raises the epoch, which fences every earlier coordinator, and installs
// next: the loaded head to resume, or that of a new run. An error matching
// [ErrFenced] means that the head has changed since it was loaded.
func (a *Archive) TakeOver(ctx context.Context, next Head) error {
	// The files have a say too, in case the head was lost: no name is used twice.
	var names []string
	if err := a.retry(ctx, func() (err error) { names, err = a.store.List(ctx); return err }); err != nil {
		return err
	}
	next.Epoch = a.head.Epoch
	for _, name := range names {
		if epoch, _, ok := parseManifestName(name); ok {
			next.Epoch = max(next.Epoch, epoch)
		} else if w, _, ok := parseFileName(name); ok {
			next.Epoch = max(next.Epoch, w.Epoch)
		} else if w, _, ok := parseBatchName(name); ok {
			next.Epoch = max(next.Epoch, w.Epoch)
		}
	}
	next.Epoch++
	next.Pinned = maps.Clone(next.Pinned)
	maps.DeleteFunc(next.Pinned, func(manifest string, _ []string) bool { return !slices.Contains(names, manifest) })
	if len(next.Retained) == 0 {
		a.retained = nil
	}
	return a.swap(ctx, next)
}

// Complete stores m and records it in the head, which keeps the newest keep
// checkpoints. It returns the manifest's size. After a permanent error the
// checkpoint may be complete all the same; after any other it is not. Once the
// deadline has passed, if there is one, it no longer starts on the head.
func (a *Archive) Complete(ctx context.Context, m *Manifest, keep int, deadline time.Time) (int64, error) {
	if a.broken != nil {
		return 0, a.broken
	}
	data, err := Seal(manifestKind, m)
	if err != nil {
		return 0, err
	}
	if err := blob.WriteFile(ctx, a.store, manifestName(m.Epoch, m.ID), data); err != nil {
		return 0, err
	}
	if !deadline.IsZero() && !time.Now().Before(deadline) {
		return 0, ErrExpired
	}
	next := a.head
	next.Spared = nil
	drop := max(len(next.Retained)+1-keep, 0)
	next.Retained = append(slices.Clone(next.Retained[drop:]), Ref{Epoch: m.Epoch, ID: m.ID, Checksum: Checksum(data)})
	if err := a.swap(ctx, next); err != nil {
		return 0, err
	}
	a.retained = append(slices.Clone(a.retained[drop:]), m)
	return int64(len(data)), nil
}

// Spare records that these attempts of this epoch are taking a savepoint.
func (a *Archive) Spare(ctx context.Context, live Attempts) error {
	next := a.head
	for _, number := range live {
		if this := (Attempt{next.Epoch, number}); !slices.Contains(next.Spared, this) {
			next.Spared = append(slices.Clone(next.Spared), this)
		}
	}
	if len(next.Spared) == len(a.head.Spared) {
		return nil
	}
	return a.swap(ctx, next)
}

// Fence raises the epoch of the given run and does nothing else, so that it can
// win against a process that checkpoints faster than a restore can be validated.
func Fence(ctx context.Context, store blob.Store, log *slog.Logger, run string) (err error) {
	for range races {
		a := NewArchive(store, log)
		if err := a.retry(ctx, func() error { return a.load(ctx) }); err != nil || a.head.Run != run {
			return err
		}
		next := a.head
		next.Epoch++
		if err = a.swap(ctx, next); !errors.Is(err, ErrFenced) {
			break
		}
	}
	return err
}

// Finish records that the job has ended and committed all its output.
func (a *Archive) Finish(ctx context.Context) error {
	next := a.head
	next.Finished = true
	return a.swap(ctx, next)
}

// MarkCommitted records that all output of the latest checkpoint is committed.
func (a *Archive) MarkCommitted(ctx context.Context) error {
	next := a.head
	next.Retained = slices.Clone(next.Retained)
	next.Retained[len(next.Retained)-1].Committed = true
	return a.swap(ctx, next)
}

// Committed reports whether m is the latest checkpoint, and is marked so.
func (a *Archive) Committed(m *Manifest) bool {
	return m != nil && m == a.Latest() && a.head.Retained[len(a.head.Retained)-1].Committed
}

// Sweeper returns a function that deletes what is garbage as of now. It may be
// called at any later time, from any goroutine.
func (a *Archive) Sweeper(live ...uint64) func(context.Context) error {
	h := holding{a.head.Epoch, live, a.retained, a.head.Pinned}
	if a.broken != nil {
		return func(context.Context) error { return nil }
	}
	return func(ctx context.Context) error {
		names, err := a.store.List(ctx)
		if err != nil {
			return err
		}
		for _, name := range h.garbage(names) {
			if err := a.store.Delete(ctx, name); err != nil {
				return err
			}
		}
		return nil
	}
}

// Names returns the names of a snapshot's manifest and then of its files.
func (m *Manifest) Names() []string {
	names := []string{manifestName(m.Epoch, m.ID)}
	if m.Savepoint {
		names[0] = ManifestFile
	}
	for f := range m.Files() {
		if f.Data == nil {
			names = append(names, f.Name)
		}
	}
	return names
}

func (a *Archive) retry(ctx context.Context, call func() error) error {
	return Retry(ctx, a.log, call)
}
