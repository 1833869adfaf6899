package changelog

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keygroup"
)

var groups = keygroup.Range{From: 2, To: 5}

func newLog(t testing.TB, store blob.Store) *Log {
	l := New(context.Background(), Options{Store: store, Groups: groups, Incremental: true, Wake: func() {}})
	t.Cleanup(l.Close)
	return l
}

func appendField(b []byte, field string) []byte {
	b, start := OpenField(b)
	return CloseField(append(b, field...), start)
}

type outcome struct {
	Chain
	base bool
	err  error
}

// cut logs each value under itself, in turn in each group, and returns where the outcome will be.
func cut(l *Log, values ...string) <-chan outcome {
	base, done := l.Begin(1000, len(values)), make(chan outcome, 1)
	for i, v := range values {
		g := groups.From + i%groups.Len()
		l.Put(g, appendField(appendField(AppendHeader(l.Buffer(g), 0, Put), v), v))
	}
	for !l.Seal(Ending{Done: func(c Chain, err error) { done <- outcome{c, base, err} }}) {
	}
	return done
}

func values(t testing.TB, store blob.Store, f checkpoint.File, in keygroup.Range) (all []string, err error) {
	err = Scan(t.Context(), store, f, in, func(e *Entry) error {
		all = append(all, string(e.Value))
		return nil
	})
	return all, err
}

func TestScanByGroup(t *testing.T) {
	var store blob.Memory
	long, huge := strings.Repeat("x", 128), strings.Repeat("y", 3*chunkSize)
	f := (<-cut(newLog(t, &store), "a", long, "c", "", huge)).Files[0]
	if got, err := values(t, &store, f, keygroup.Range{From: 0, To: 4}); err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), []string{"", "a", long, huge}) {
		t.Errorf("%d values, %v", len(got), err)
	}
	f.Groups.To = 3 // a reference counts only for its own groups
	if got, _ := values(t, &store, f, groups); !slices.Equal(got, []string{"a", ""}) {
		t.Errorf("%q", got)
	}
}

func TestEveryDamagedByteIsFound(t *testing.T) {
	var store blob.Memory
	f := (<-cut(newLog(t, &store), "a", "b", "c", "d")).Files[0]
	whole, _ := blob.ReadFile(t.Context(), &store, f.Name)
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		for _, data := range [][]byte{flipped, whole[:i]} {
			_ = blob.WriteFile(t.Context(), &store, f.Name, data)
			if _, err := values(t, &store, f, groups); !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), f.Name) {
				t.Fatalf("byte %d: %v", i, err)
			}
		}
	}
}

func TestLostCutBreaksTheChainUntilABase(t *testing.T) {
	var failing atomic.Bool
	release, cause := make(chan struct{}), errors.New("lost")
	l := newLog(t, blob.Intercept(&blob.Memory{}, func(op blob.Op, _ string, call func() error) error {
		if op == blob.OpCommit && failing.CompareAndSwap(true, false) {
			<-release
			return cause
		}
		return call()
	}))
	<-cut(l, "base")
	failing.Store(true)
	lost, onTop := cut(l, "lost"), cut(l, "on top")
	close(release)
	if a, b := <-lost, <-onTop; !errors.Is(a.err, cause) || !errors.Is(b.err, cause) {
		t.Fatalf("cuts on a lost segment gave %v and %v", a.err, b.err)
	}
	if next := <-cut(l, "all"); !next.base || next.err != nil || len(next.Files) != 1 {
		t.Errorf("the next cut: %+v", next)
	}
}

func FuzzBlock(f *testing.F) {
	f.Add(appendField(appendField(AppendHeader(nil, 3, Put), "key"), "value"))
	f.Add([]byte{7, 0xff, 0xff, 0xff, 0xff, 0x0f})
	f.Fuzz(func(t *testing.T, data []byte) {
		size := 0
		err := ScanBlock(data, 0, func(e *Entry) error {
			size += 2 + len(e.Key) + len(e.Subkey) + len(e.Value)
			return nil
		})
		if size > len(data) || err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%d bytes of entries from %d, %v", size, len(data), err)
		}
	})
}

// The index gets a true checksum, so that its lengths are believed.
func FuzzSegment(f *testing.F) {
	f.Add([]byte("data"), []byte{2, 4, 0, 0, 0, 0})
	f.Add([]byte{}, []byte{2, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x0f, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, blocks, index []byte) {
		var store blob.Memory
		s := newSegment(t.Context(), &store, "f", groups, 20)
		_ = s.write(blocks)
		s.index = bytes.Clone(index)
		file, _ := s.finish()
		if _, err := values(t, &store, file, groups); err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Error(err)
		}
	})
}
