package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/fault"
)

const testRun = "0123456789abcdef"

func takeOver(t *testing.T, store blob.Store) *Archive {
	t.Helper()
	a := NewArchive(store, slog.New(slog.DiscardHandler))
	if err := a.Load(t.Context()); err != nil {
		t.Fatal(err)
	}
	head := a.Head()
	head.Run = testRun
	if err := a.TakeOver(t.Context(), head); err != nil {
		t.Fatal(err)
	}
	return a
}

func complete(t *testing.T, a *Archive, id uint64, keep int) error {
	_, err := a.Complete(t.Context(), &Manifest{Run: testRun, Epoch: a.Head().Epoch, ID: id, KeyGroups: 1}, keep, time.Time{})
	return err
}

func TestSuccessorFencesPredecessor(t *testing.T) {
	store := blob.Dir(t.TempDir())
	old := takeOver(t, store)
	if err := complete(t, old, 1, 1); err != nil {
		t.Fatal(err)
	}
	staleSweep := old.Sweeper(7)
	next := takeOver(t, store)
	if err := errors.Join(complete(t, next, 2, 2), complete(t, next, 3, 3), staleSweep(t.Context())); err != nil {
		t.Fatal(err)
	}
	for id := range uint64(2) {
		if err := complete(t, old, 2+id, 1); !errors.Is(err, ErrFenced) || !fault.IsPermanent(err) {
			t.Errorf("the predecessor's checkpoint: %v", err)
		}
	}
	if err := old.Sweeper(7)(t.Context()); err != nil {
		t.Fatal(err)
	}
	if last := takeOver(t, store); last.Head().Epoch != 3 || len(last.retained) != 3 || last.Latest().ID != 3 {
		t.Errorf("head %+v", last.Head())
	}
}

func TestSlowLoadOutlastsARunningProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var store blob.Memory
		running, id := takeOver(t, &store), uint64(1)
		err := complete(t, running, id, 1)
		next := takeOver(t, blob.Intercept(&store, func(op blob.Op, _ string, call func() error) error {
			if op == blob.OpOpen && id < 10 {
				time.Sleep(time.Minute)
				id++
				err = errors.Join(err, complete(t, running, id, 1), running.Sweeper()(t.Context()))
			}
			return call()
		}))
		if err != nil || next.Latest().ID != 10 {
			t.Errorf("loaded checkpoint %d: %v", next.Latest().ID, err)
		}
	})
}

func TestUnknownOutcomeIsSettled(t *testing.T) {
	timeout := errors.New("timeout")
	var delayed func() error
	for name, c := range map[string]struct {
		swap     func(nth int, call func() error) error
		complete bool // as Complete reports it
		onRecord bool
	}{
		"lands but reports an error": {func(nth int, call func() error) error {
			if err := call(); nth > 1 {
				return err
			}
			return timeout
		}, true, true},
		"is lost": {func(nth int, call func() error) error {
			if nth < 4 {
				return timeout
			}
			return call()
		}, true, true},
		"lands after it was given up": {func(nth int, call func() error) error {
			switch nth {
			case 1:
				delayed = call
			case 3:
				_ = delayed()
			}
			if nth < 4 {
				return timeout
			}
			return call()
		}, true, true},
		"lands, and storage stays down": {func(_ int, call func() error) error { _ = call(); return timeout }, false, true},
		"meets a full disk":             {func(int, func() error) error { return syscall.ENOSPC }, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var store blob.Memory
				swaps := -2 // the takeover and the first checkpoint go well
				a := takeOver(t, blob.Intercept(&store, func(op blob.Op, _ string, call func() error) error {
					if op == blob.OpSwap {
						if swaps++; swaps > 0 {
							return c.swap(swaps, call)
						}
					}
					return call()
				}))
				err := errors.Join(complete(t, a, 1, 1), complete(t, a, 2, 1))
				if (err == nil) != c.complete || a.Settled() != c.complete || err != nil && !fault.IsPermanent(err) {
					t.Fatalf("settled %v: %v", a.Settled(), err)
				}
				if err := a.Sweeper(1)(t.Context()); err != nil {
					t.Fatal(err)
				}
				if id := takeOver(t, &store).Latest().ID; (id == 2) != c.onRecord {
					t.Errorf("checkpoint %d is on record", id)
				}
			})
		})
	}
}

func TestGarbage(t *testing.T) {
	file := func(epoch, attempt uint64, subtask int, n uint64) string {
		return Writer{Epoch: epoch, Run: testRun, Attempt: attempt, Subtask: subtask}.FileName(n)
	}
	manifest := func(epoch, attempt, id, next uint64, names ...string) *Manifest {
		sub := Subtask{Attempt: attempt, NextFile: next}
		for _, name := range names {
			sub.Files = append(sub.Files, File{Name: name})
		}
		return &Manifest{Epoch: epoch, Attempt: attempt, ID: id, Operators: []Operator{{Subtasks: []Subtask{sub}}}}
	}
	h := holding{
		epoch: 5, live: Attempts{2},
		pinned:   map[string][]string{"chk-1-1/_metadata": {"chk-1-1/_metadata", file(1, 0, 0, 0)}, "chk-2-2/_metadata": {file(2, 0, 0, 0)}},
		retained: []*Manifest{manifest(4, 0, 8, 1, file(4, 0, 0, 0)), manifest(5, 2, 10, 6, file(5, 2, 0, 3), file(5, 2, 0, 5))},
	}
	for why, c := range map[string]struct {
		name    string
		garbage bool
	}{
		"in the latest checkpoint":      {file(5, 2, 0, 3), false},
		"in an older retained one":      {file(4, 0, 0, 0), false},
		"in the origin":                 {file(1, 0, 0, 0), false},
		"in an origin that was deleted": {file(2, 0, 0, 0), true},
		"no longer listed":              {file(5, 2, 0, 4), true},
		"not finished at the last ack":  {file(5, 2, 0, 6), false},
		"of a writer not heard from":    {file(5, 2, 1, 0), false},
		"of an earlier attempt":         {file(5, 1, 0, 99), true},
		"of an earlier epoch":           {file(4, 7, 0, 99), true},
		"of a later attempt":            {file(5, 3, 0, 0), false},
		"of a successor":                {file(6, 0, 0, 0), false},
		"a retained manifest":           {"chk-4-8/_metadata", false},
		"a subsumed manifest":           {"chk-5-9/_metadata", true},
		"a predecessor's stray one":     {"chk-4-11/_metadata", true},
		"one being stored":              {"chk-5-11/_metadata", false},
		"a successor's":                 {"chk-6-1/_metadata", false},
		"the head":                      {"_head/00000000000000000001", false},
		"somebody's copy":               {file(4, 0, 0, 1) + ".bak", false},
	} {
		if got := len(h.garbage([]string{c.name, "chk-1-1/_metadata"})) == 1; got != c.garbage {
			t.Errorf("%s: garbage = %v", why, got)
		}
	}
}

func TestEveryDamagedByteOfAManifestIsFound(t *testing.T) {
	whole, _ := Seal(manifestKind, &Manifest{Job: "job", Run: testRun, KeyGroups: 720})
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x20
		for _, data := range [][]byte{flipped, whole[:i]} {
			if _, err := ParseManifest(data); !errors.Is(err, fault.ErrCorrupt) {
				t.Fatalf("byte %d: %v", i, err)
			}
		}
	}
	newer := bytes.Replace(whole, []byte(" 1 "), []byte(" 2 "), 1)
	if _, err := ParseManifest(newer); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("a later format: %v", err)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"keyGroups":3,"operators":[{"name":"a","subtasks":[{"files":[{"name":"shared/x"}]}]}]}`)
	f.Add(`{"keyGroups":3,"operators":[{"lists":[{}],"subtasks":[{"files":[{"name":"../x"}]}]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		m, err := ParseManifest(fmt.Appendf(firstLine(manifestKind, []byte(body)), "\n%s", body))
		if err != nil {
			if !errors.Is(err, fault.ErrCorrupt) {
				t.Error(err)
			}
			return
		}
		if slices.ContainsFunc(m.Names(), func(name string) bool { return strings.HasPrefix(name, "../") }) {
			t.Errorf("names %q", m.Names())
		}
	})
}

func FuzzHead(f *testing.F) {
	f.Add(`{"run":"0123456789abcdef","epoch":3,"retained":[{"epoch":1,"id":2,"checksum":3}]}`)
	f.Add(`{"origin":null,"retained":[]}`)
	f.Fuzz(func(t *testing.T, body string) {
		var store blob.Memory
		if _, err := store.Swap(t.Context(), headName, "", fmt.Appendf(firstLine(headKind, []byte(body)), "\n%s", body)); err != nil {
			t.Fatal(err)
		}
		a := NewArchive(&store, slog.New(slog.DiscardHandler))
		if err := a.Load(t.Context()); err != nil && !errors.Is(err, fault.ErrCorrupt) || a.Latest() != nil {
			t.Errorf("%v, with the checkpoint %v", err, a.Latest())
		}
	})
}

// Only a name that Weir would make may be taken for garbage.
func FuzzNames(f *testing.F) {
	f.Add("chk-1-2/_metadata")
	f.Add(Writer{Epoch: 1, Run: testRun}.FileName(3))
	f.Fuzz(func(t *testing.T, name string) {
		h := holding{epoch: 5, live: Attempts{0}, retained: []*Manifest{{Epoch: 5, ID: 9, Operators: []Operator{{Subtasks: []Subtask{{NextFile: 3}}}}}}}
		if len(h.garbage([]string{name})) > 0 && !strings.HasPrefix(name, "chk-") && !strings.HasPrefix(name, "shared/") {
			t.Errorf("%q is garbage", name)
		}
	})
}

func TestGarbageOfARegionThatRestartedAlone(t *testing.T) {
	writer := func(attempt uint64, subtask int) Writer {
		return Writer{Epoch: 1, Run: "0123456789abcdef", Attempt: attempt, Subtask: subtask}
	}
	h := holding{epoch: 1, live: Attempts{0, 2, 4}, retained: []*Manifest{{Epoch: 1, Attempt: 2, Operators: []Operator{{Subtasks: []Subtask{
		{NextFile: 5, NextBatch: 7}, {Attempt: 2, NextFile: 1, NextBatch: 2, Batcher: 1},
	}}}}}}
	for name, want := range map[string]bool{
		writer(0, 0).FileName(4): true, writer(0, 0).FileName(5): false, writer(0, 0).BatchName(6): true, writer(0, 0).BatchName(7): false,
		writer(0, 1).FileName(9): true, writer(2, 1).FileName(1): false, writer(0, 1).BatchName(9): true, writer(2, 1).BatchName(2): false,
		writer(3, 2).FileName(0): true, writer(4, 2).FileName(0): false, writer(3, 2).BatchName(1): true, writer(4, 2).BatchName(1): false,
	} {
		if got := len(h.garbage([]string{name})) == 1; got != want {
			t.Errorf("%s: garbage = %v", name, got)
		}
	}
}

func TestSavepointIsPublishedOverAnEarlierTry(t *testing.T) {
	store := blob.Dir(t.TempDir())
	savepoint := Snapshot{Manifest: &Manifest{Run: testRun, ID: 7, KeyGroups: 1, Savepoint: true}, Store: store}
	if err := errors.Join(blob.WriteFile(t.Context(), store, ManifestFile, []byte("torn")), savepoint.Publish(t.Context())); err != nil {
		t.Fatal(err)
	}
	if m, _, err := ReadManifest(t.Context(), store, ManifestFile); err != nil || m.ID != 7 {
		t.Errorf("got %+v and %v", m, err)
	}
}
