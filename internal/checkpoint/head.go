package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/fault"
)

// ErrFenced means that another process has taken the job over.
var ErrFenced = errors.New("another process has taken this job over")

// The Head is the root of a job's stored state.
type Head struct {
	// Nonce lets a writer recognise its own write.
	Nonce     string   `json:"nonce"`
	Run       string   `json:"run"`
	Ancestors []string `json:"ancestors,omitempty"`
	// Replaced lists the latest runs that this one has displaced. Their
	// uncommitted output is ours to abort.
	Replaced []string `json:"replaced,omitempty"`
	Epoch    uint64   `json:"epoch"`
	Retained []Ref    `json:"retained,omitempty"` // oldest first
	Origin   *Origin  `json:"origin,omitempty"`
	// Pinned holds the files of origins in this folder, which belong to the user, by
	// their manifest. Deleting that releases them.
	Pinned map[string][]string `json:"pinned,omitempty"`
	// Spared lists the attempts that have taken a savepoint since the last checkpoint.
	// What they prepared is not aborted, since a start from that savepoint commits it.
	Spared []Attempt `json:"spared,omitempty"`
	// Connectors holds the identity of each source and sink, to tell jobs apart.
	Connectors map[string]string `json:"connectors,omitempty"`
	// Finished says that the input has ended and all output is committed.
	Finished bool `json:"finished,omitempty"`
}

// An Attempt names one of a run.
type Attempt struct {
	Epoch  uint64 `json:"epoch"`
	Number uint64 `json:"number"`
}

// A Ref names a complete checkpoint.
type Ref struct {
	Epoch    uint64 `json:"epoch"`
	ID       uint64 `json:"id"`
	Checksum uint32 `json:"checksum"`
	// Committed says that the job stopped there, and saw all its output committed. A
	// resume then does not ask a sink that may long have forgotten.
	Committed bool `json:"committed,omitempty"`
}

// An Origin is the snapshot that a run was started from.
type Origin struct {
	SnapshotID string `json:"snapshotId"`
	Path       string `json:"path"`
	// Claimed says that the run is to delete it, once it has a checkpoint of its own.
	Claimed bool `json:"claimed,omitempty"`
}

// load reads the head. A folder without one has the zero head, unless it holds
// checkpoints: starting empty there would repeat output.
func (a *Archive) load(ctx context.Context) error {
	data, version, err := a.store.Load(ctx, headName)
	if errors.Is(err, fs.ErrNotExist) {
		a.head, a.version = Head{}, ""
		names, err := a.store.List(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(names, func(name string) bool { _, _, ok := parseManifestName(name); return ok }) {
			return fmt.Errorf("%s: %w: it is missing, although there are checkpoints beside it", a.store.Path(headName), fault.ErrCorrupt)
		}
		return nil
	}
	if err != nil {
		return err
	}
	a.version = version
	head, err := Unseal[Head](headKind, data)
	if err != nil {
		return fmt.Errorf("%s: %w", a.store.Path(headName), err)
	}
	a.head = *head
	return nil
}

// swap replaces the head, and does not return until it knows the outcome or has
// to give up. Reading back the old value would prove nothing, since the write may
// still land; so it repeats the same write until one of the two wins or loses.
func (a *Archive) swap(ctx context.Context, next Head) error {
	if a.broken != nil {
		return a.broken
	}
	next.Nonce = rand.Text()
	data, err := Seal(headKind, &next)
	if err != nil {
		return err
	}
	var version blob.Version
	err = a.retry(ctx, func() (err error) {
		if version, err = a.store.Swap(ctx, headName, a.version, data); !errors.Is(err, blob.ErrConflict) {
			return err
		}
		var current []byte
		if current, version, err = a.store.Load(ctx, headName); err == nil && !slices.Equal(current, data) {
			return fault.Permanent(ErrFenced)
		}
		return err
	})
	if err != nil {
		a.broken = fault.Permanentf("write %s: %w", a.store.Path(headName), err)
		return a.broken
	}
	a.head, a.version = next, version
	return nil
}
