package async_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/async"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirtest"
)

// A table takes a second to return ten times each key. It refuses 13 for good,
// and forgets to answer for 14.
type table struct {
	mu      sync.Mutex
	batches [][]int
	open    int
	refusal error // of Open
}

func (t *table) Open(context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refusal == nil {
		t.open++
	}
	return t.refusal
}

func (t *table) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open--
	return nil
}

func (t *table) Fetch(ctx context.Context, keys []int) (values []int, err error) {
	t.mu.Lock()
	t.batches = append(t.batches, keys)
	t.mu.Unlock()
	if slices.Contains(keys, 13) {
		return nil, weir.Permanent(errBusy)
	}
	for _, key := range keys {
		if key != 14 {
			values = append(values, 10*key)
		}
	}
	_, err = slow(ctx, 1)
	return values, err
}

func runIn(t *testing.T, in *table, options []async.Option, test func(*rig)) {
	t.Helper()
	r := &rig{t: t, in: weirtest.Input[int]("in")}
	weirtest.Run(t, func(job *weir.Job) {
		results := async.LookupIn(r.in.Read(job), "lookup", identity, in, options...)
		weirtest.Write(weir.ProcessUnkeyed(results, "observe", observe), "out")
	}, func(job *weirtest.Job) {
		r.Job = job
		test(r)
	}, r.in, noRestarts)
	if in.open != 0 {
		t.Errorf("the table was opened %d times more than it was closed", in.open)
	}
}

func TestKeysThatWaitShareARequest(t *testing.T) {
	in := &table{}
	runIn(t, in, with(async.Concurrency(1), async.BatchSize(3), async.Cache(10, time.Hour)), func(r *rig) {
		r.in.Send(1)
		r.in.Send(2, 3, 2, 1, 4, 5)
		r.Advance(3 * time.Second)
		r.expect(1, 2, 3, 2, 1, 4, 5)
	})
	if want := [][]int{{1}, {2, 3, 4}, {5}}; !slices.EqualFunc(in.batches, want, slices.Equal) {
		t.Errorf("the batches are %v, want %v", in.batches, want)
	}
}

func TestKeepFailedConfinesAPermanentFailureToItsKey(t *testing.T) {
	runIn(t, &table{}, with(async.Concurrency(1), async.KeepFailed()), func(r *rig) {
		r.in.Send(1, 2, 3, 13, 4, 5)
		r.Advance(time.Minute)
		results := r.take()
		if len(results) != 6 {
			t.Fatalf("got %v", results)
		}
		for _, s := range results {
			if got := s.Result; got.Record == 13 != (got.Outcome == async.Failed) || got.Record != 13 && got.Value != 10*got.Record {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestAFailedBatchEndsTheJob(t *testing.T) {
	for key, want := range map[int]string{13: "fetch 2 and 1 more: " + errBusy.Error(), 14: "gave 1 values for 2 keys"} {
		runIn(t, &table{}, with(async.Concurrency(1)), func(r *rig) {
			r.in.Send(1, 2, key)
			r.Advance(time.Minute)
			r.expectErr(want)
		})
	}
}

func TestATableThatDoesNotOpenIsNotClosed(t *testing.T) {
	in := &table{refusal: weir.Permanent(errBusy)}
	err := weir.Run(t.Context(), "job", func(job *weir.Job) {
		async.LookupIn(weir.Read(job, "in", inproc.FromSlice([]int{1})), "lookup", identity, in)
	}, weir.Config{Logger: slog.New(slog.DiscardHandler)})
	if !errors.Is(err, errBusy) || in.open != 0 {
		t.Errorf("got %v, with %d open", err, in.open)
	}
}

func TestBatchMistakesAreRefused(t *testing.T) {
	err := weir.Run(t.Context(), "job", func(job *weir.Job) {
		in := weir.Read(job, "in", inproc.FromSlice([]int{1}))
		async.Lookup(in, "a", identity, slow, async.BatchSize(2))
		async.LookupIn(in, "b", identity, &table{}, async.BatchSize(0))
		async.LookupIn(in, "c", identity, &table{}, async.BatchSize(2000), async.Concurrency(2000))
		async.LookupIn[int, int, int](in, "d", identity, nil)
	}, weir.Config{Logger: slog.New(slog.DiscardHandler)})
	for _, want := range []string{"only to LookupIn", "BatchSize must be from 1", "Concurrency times", "and a table"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
}
