package disk

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/table"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, remote blob.Store, from ...checkpoint.Subtask) *Engine {
	e := New(Options{Dir: filepath.Join(t.TempDir(), "db"), Groups: keygroup.Range{To: 1}, Store: remote, Incremental: true})
	t.Cleanup(e.Close)
	_, err := e.Open(t.Context(), store.Source{Store: remote, Own: true}, from)
	must(t, err)
	return e
}

// add adds a table that has the keys from from up to to, with a value or without one deleted.
func add(t *testing.T, e *Engine, from, to int, value []byte) {
	must(t, e.Add(t.Context(), func(w table.Sink) (err error) {
		for i := from; i < to && err == nil; i++ {
			if key := table.AppendState(table.AppendPrefix(nil, 0, fmt.Appendf(nil, "%05d", i)), 0, false); value == nil {
				err = w.Delete(key)
			} else {
				err = w.Set(key, value)
			}
		}
		return err
	}))
}

func snapshot(t *testing.T, e *Engine) (part checkpoint.Subtask) {
	upload, err := e.Freeze()
	must(t, err)
	chain, err := upload(t.Context())
	must(t, err)
	part.Groups = e.Groups
	chain.Fill(&part)
	return part
}

// Each table overlaps only the one before, as when timers fire group by group. That
// makes many sublevels but no depth, which is what Pebble compacts by.
func TestStaircaseOfTablesHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := open(t, &blob.Memory{})
		for i := range 4 * maxSublevels {
			add(t, e, i, i+2, []byte{0})
		}
		if synctest.Wait(); e.db.Metrics().Levels[0].Sublevels >= maxSublevels {
			t.Errorf("reads are left with %d sublevels", e.db.Metrics().Levels[0].Sublevels)
		}
	})
}

func TestDeadEntriesThatWereRestoredArePurged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var remote blob.Memory
		e := open(t, &remote)
		e.isPurging.Store(true) // the snapshot comes first
		add(t, e, 0, 1000, []byte{0})
		pin := e.db.NewSnapshot() // or Pebble may drop them by itself
		add(t, e, 0, 1000, nil)
		dead := snapshot(t, e)
		must(t, pin.Close())

		e = open(t, &remote, dead)
		if synctest.Wait(); len(dead.Files) == 0 || len(snapshot(t, e).Files) != 0 {
			t.Errorf("%d files are left of %d", len(snapshot(t, e).Files), len(dead.Files))
		}
	})
}

func TestDatabaseThatPebbleRefusesIsReplayed(t *testing.T) {
	var remote blob.Memory
	e := open(t, &remote)
	e.Inline = 1 << 20
	add(t, e, 0, 10, []byte{0})
	part := snapshot(t, e)
	list := &part.Files[len(part.Files)-1]
	c, err := checkpoint.Unseal[catalog](catalogKind, list.Data)
	must(t, err)
	c.Files["marker.format-version.999999.999"] = nil
	*list, err = e.uploadCatalog(t.Context(), "", c)
	must(t, err)

	e = New(Options{Dir: filepath.Join(t.TempDir(), "db"), Groups: e.Groups, Store: &remote})
	defer e.Close()
	rest, err := e.Open(t.Context(), store.Source{Store: &remote, Own: true}, []checkpoint.Subtask{part})
	if must(t, err); len(rest) != len(part.Files) || len(snapshot(t, e).Files) != 0 {
		t.Errorf("%d of %d files are left to replay", len(rest), len(part.Files))
	}
}

func TestNoSnapshotFollowsAFailureInTheBackground(t *testing.T) {
	e, cause := open(t, &blob.Memory{}), errors.New("a compaction failed")
	e.fail(cause)
	if _, err := e.Freeze(); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestSyncOfATableReportsAFailedWrite(t *testing.T) {
	f, err := unsynced{vfs.Default}.Create(filepath.Join(t.TempDir(), "1.sst"), vfs.WriteCategoryUnspecified)
	must(t, err)
	must(t, f.(bufferedFile).File.Close())
	if _, err = f.Write([]byte("lost")); errors.Join(err, f.Sync()) == nil {
		t.Error("no error")
	}
}
