package file

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
)

const ourRun, otherRun = "00000000000000aa", "00000000000000bb"

func ours(run string) bool { return run == ourRun }

func newSink(dir string, options ...SinkOption) *sink[row] {
	return Sink(dir, format.CSV[row](), options...).(*sink[row])
}

func openWriter(t *testing.T, s *sink[row], owner connector.Owner) connector.Writer[row] {
	t.Helper()
	w, err := s.Open(t.Context(), &connector.Task{Owner: owner}, nil)
	check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func prepare(t *testing.T, w connector.Writer[row], rows ...row) [][]byte {
	t.Helper()
	check(t, w.Write(t.Context(), connector.Batch[row]{Records: rows}))
	prepared, err := w.Prepare(t.Context(), connector.Barrier{})
	check(t, err)
	return prepared.Transactions
}

// prepared returns a sink with one prepared part, and that part's two paths.
func prepared(t *testing.T) (s *sink[row], transactions [][]byte, pending, final string) {
	s, owner := newSink(filepath.Join(t.TempDir(), "out")), connector.Owner{Run: ourRun}
	name := partName(owner, 0, ".csv")
	return s, prepare(t, openWriter(t, s, owner), row{1, "a"}), s.local.path(draftName(name, "")), s.local.path(name)
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		files[entry.Name()] = string(text)
	}
	return files
}

func TestSinkPublishesOnCommit(t *testing.T) {
	s := newSink(filepath.Join(t.TempDir(), "a", "b"))
	check(t, s.Claim(t.Context(), ours))
	_, rows := table(20000)
	var transactions [][]byte
	for i, epoch := range []uint64{9, 10} {
		w := openWriter(t, s, connector.Owner{Run: ourRun, Epoch: epoch})
		transactions = slices.Concat(transactions, prepare(t, w, rows[i*10000:][:9999]...), prepare(t, w), prepare(t, w, rows[i*10000+9999]))
		check(t, w.Write(t.Context(), connector.Batch[row]{Records: rows}))
		check(t, w.Close())
	}
	if got, err := readAll(t, Source(s.dir, format.CSV[row]())); err != nil || len(got) > 0 {
		t.Fatalf("%d rows are visible before the commit, %v", len(got), err)
	}
	check(t, s.Commit(t.Context(), transactions))
	if got, err := readAll(t, Source(s.dir, format.CSV[row]())); err != nil || !slices.Equal(got, rows) {
		t.Errorf("read back %d rows, %v", len(got), err)
	}
	if files := contents(t, s.dir); len(files) != 4 {
		t.Errorf("the folder holds %v", slices.Collect(maps.Keys(files)))
	}
}

func TestCommitIsIdempotentUnderRaces(t *testing.T) {
	log, dir := captureLog(t), t.TempDir()
	w := openWriter(t, newSink(dir), connector.Owner{Run: ourRun})
	var transactions [][]byte
	for i := range 20 {
		transactions = append(transactions, prepare(t, w, row{ID: i})...)
	}
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			if err := newSink(dir).Commit(t.Context(), transactions); err != nil {
				t.Error(err)
			}
		})
	}
	processes.Wait()
	if got, err := readAll(t, Source(dir, format.CSV[row]())); err != nil || len(got) != 20 || len(contents(t, dir)) != 20 || log.Len() > 0 {
		t.Errorf("got %v, %v; log %q", got, err, log)
	}
}

func TestCommitNeverOverwrites(t *testing.T) {
	s, transactions, pending, final := prepared(t)
	put(t, final, "someone else's")
	before := contents(t, s.dir)
	wantPermanent(t, s.Commit(t.Context(), transactions), final, "another file")
	if err := renameIfFree(pending, final); !errors.Is(err, os.ErrExist) || !maps.Equal(before, contents(t, s.dir)) {
		t.Errorf("the folder has changed; %v", err)
	}
}

func TestCommitRefusesAlteredFile(t *testing.T) {
	s, transactions, pending, _ := prepared(t)
	check(t, os.Truncate(pending, 3))
	wantPermanent(t, s.Commit(t.Context(), transactions), pending, "has 3 bytes")
}

func TestCommitOfConsumedFile(t *testing.T) {
	log := captureLog(t)
	s, transactions, _, final := prepared(t)
	check(t, s.Commit(t.Context(), transactions))
	check(t, os.Remove(final))
	check(t, s.Commit(t.Context(), transactions))
	if !strings.Contains(log.String(), "moved away") {
		t.Error("no warning")
	}
}

func TestCommitIntoVanishedFolder(t *testing.T) {
	s, transactions, _, _ := prepared(t)
	check(t, os.RemoveAll(s.dir))
	wantPermanent(t, s.Commit(t.Context(), transactions), s.dir, "is gone")
	for range 2 { // a rerun claims first, which must not hide the loss
		rerun := newSink(s.dir)
		check(t, rerun.Claim(t.Context(), ours))
		wantPermanent(t, rerun.Commit(t.Context(), transactions), s.dir, "is gone")
	}
}

func TestCommitStaysInsideFolder(t *testing.T) {
	s, _, _, final := prepared(t)
	name := filepath.Base(final)
	for _, transaction := range []string{"", "1 12 ../" + name, "1 12 " + name + "/../../x", "1 12 " + final, "1 -1 " + name, "2 12 " + name, "1 12 notes.txt"} {
		wantPermanent(t, s.Commit(t.Context(), [][]byte{[]byte(transaction)}), "damaged")
	}
}

func TestAbortRemovesOnlyAbandonedFiles(t *testing.T) {
	s := newSink(t.TempDir())
	old := connector.Owner{Run: ourRun, Epoch: 1, Attempt: 2, Subtask: 3}
	check(t, s.Commit(t.Context(), prepare(t, openWriter(t, s, old), row{})))
	prepare(t, openWriter(t, s, connector.Owner{Run: ourRun, Epoch: 2}), row{})
	put(t, s.local.path(".keep"), "")
	put(t, s.local.path("."+partName(old, 0, ".csv.swp")), "")
	want := contents(t, s.dir)
	prepare(t, openWriter(t, s, old), row{})
	put(t, s.local.path(probePrefix+"of-a-killed-process"), "")
	check(t, s.Abort(t.Context(), func(o connector.Owner) bool { return o == old }))
	if got := contents(t, s.dir); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClaim(t *testing.T) {
	s := newSink(t.TempDir())
	put(t, s.local.path("README"), "")
	prepare(t, openWriter(t, s, connector.Owner{Run: ourRun}), row{})
	check(t, s.Claim(t.Context(), ours))

	theirs := prepare(t, openWriter(t, s, connector.Owner{Run: otherRun}), row{})
	for range 2 { // unfinished, then visible
		wantPermanent(t, s.Claim(t.Context(), ours), s.dir, otherRun, "another folder", "file.Shared()")
		check(t, newSink(s.dir, Shared()).Claim(t.Context(), ours))
		check(t, s.Commit(t.Context(), theirs))
	}
	if files := contents(t, s.dir); len(files) != 3 {
		t.Errorf("the folder holds %q", files)
	}
}

func TestUnwritableFolder(t *testing.T) {
	blocker := temp(t, "precious")
	for _, dir := range []string{blocker, filepath.Join(blocker, "out")} {
		wantPermanent(t, newSink(dir).Claim(t.Context(), ours), dir, "is a file, not a folder")
	}
	s := newSink(t.TempDir())
	s.local.createNew = func(path string) (*os.File, error) {
		return nil, &os.PathError{Op: "open", Path: path, Err: syscall.EACCES}
	}
	wantPermanent(t, s.Claim(t.Context(), ours), s.dir, "permission denied")
}

func TestFullDisk(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	s, transactions, _, _ := prepared(t)
	before := contents(t, s.dir)
	s.local.createNew = func(path string) (*os.File, error) {
		put(t, path, "")
		return os.OpenFile("/dev/full", os.O_WRONLY, 0)
	}
	wantPermanent(t, s.Claim(t.Context(), ours), s.dir, "no space left")
	for _, n := range []int{1, 20000} { // failing in Prepare, and in Write
		_, rows := table(n)
		w := openWriter(t, s, connector.Owner{Run: ourRun, Epoch: 1})
		_ = w.Write(t.Context(), connector.Batch[row]{Records: rows})
		_, err := w.Prepare(t.Context(), connector.Barrier{})
		wantPermanent(t, err, s.dir, "no space left")
		check(t, w.Close())
	}
	if !maps.Equal(before, contents(t, s.dir)) {
		t.Error("the folder has changed")
	}
	check(t, s.Commit(t.Context(), transactions))
}

func TestPrepareNoticesDeletedFile(t *testing.T) {
	s := newSink(t.TempDir())
	w := openWriter(t, s, connector.Owner{Run: ourRun})
	check(t, w.Write(t.Context(), connector.Batch[row]{Records: []row{{}}}))
	check(t, s.Abort(t.Context(), func(connector.Owner) bool { return true }))
	if _, err := w.Prepare(t.Context(), connector.Barrier{}); err == nil {
		t.Error("a deleted file was prepared")
	}
}

func TestSinkMistakes(t *testing.T) {
	wantPermanent(t, newSink("").Validate(), "path is empty")
	wantPermanent(t, newSink("out", Roll(0, 1), MaxOpenFiles(0)).Validate(), "file.Roll(0, 1ns)", "file.MaxOpenFiles(0)")
	wantPermanent(t, newSink("s3://bucket/out").Claim(t.Context(), ours), "plugin/s3")
	wantPermanent(t, PartitionedSink("out", format.CSV[row](), byText.Then("../up", textOf).Then("text", textOf).Then("x", nil)).(validator).Validate(),
		`"../up" is not`, "used twice", "no function")
	wantPermanent(t, Sink("out", format.CSV[int]()).(validator).Validate(), "must be a struct")

	w, err := Sink(t.TempDir(), format.JSON[float64]()).Open(t.Context(), &connector.Task{Owner: connector.Owner{Run: ourRun}}, nil)
	check(t, err)
	defer w.Close()
	wantPermanent(t, w.Write(t.Context(), connector.Batch[float64]{Records: []float64{math.NaN()}}), "cannot encode", "NaN")
}
