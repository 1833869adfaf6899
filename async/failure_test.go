package async_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/async"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/state"
	"github.com/weir/weir/weirtest"
)

var errBusy = errors.New("busy")

// failing fails n times, and is then slow.
func failing(n int64, err error) fetch {
	var calls atomic.Int64
	return func(ctx context.Context, key int) (int, error) {
		if calls.Add(1) <= n {
			return -1, err
		}
		return slow(ctx, key)
	}
}

// deaf is slow, and ignores its context.
func deaf(ctx context.Context, key int) (int, error) { return slow(context.WithoutCancel(ctx), key) }

func TestErrorRestartsTheJob(t *testing.T) {
	run(t, failing(1, errBusy), nil, func(r *rig) {
		r.in.Send(1)
		r.Advance(time.Second)
		r.expect(1)
		if s := r.Stats(); s.Restarts != 1 || !errors.Is(s.LastFailure, errBusy) {
			t.Errorf("%d restarts, the last for %v; want one for %v", s.Restarts, s.LastFailure, errBusy)
		}
	})
}

func TestRetryWaitsBetweenAttempts(t *testing.T) {
	run(t, failing(2, errBusy), with(async.Retry(3, time.Second)), func(r *rig) {
		r.in.Send(0)
		r.Advance(time.Second)
		r.expectCalls(2, 1)
		r.Advance(time.Second)
		r.expect(0)
	}, noRestarts)
}

func TestRetryGivesUp(t *testing.T) {
	run(t, failing(3, errBusy), with(async.Retry(3, time.Second)), func(r *rig) {
		r.in.Send(7)
		r.Advance(time.Minute)
		r.expectCalls(3, 1)
		r.expectErr(`operator "lookup": fetch 7: busy`)
	}, noRestarts)
}

func TestPermanentErrorIsNotRetried(t *testing.T) {
	run(t, failing(1, weir.Permanent(errBusy)), with(async.Retry(3, 0)), func(r *rig) {
		r.in.Send(7)
		r.expectCalls(1, 1)
		r.expectErr("busy")
	})
}

func TestEachAttemptHasItsOwnTimeout(t *testing.T) {
	run(t, slow, with(async.Timeout(time.Second), async.Retry(2, time.Second)), func(r *rig) {
		r.in.Send(5)
		r.Advance(3 * time.Second)
		r.expectCalls(2, 1)
		if err := r.Err(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
	}, noRestarts)
}

func TestKeepFailedSaysWhy(t *testing.T) {
	run(t, failing(1, weir.Permanent(errBusy)), with(async.KeepFailed(), async.Timeout(2*time.Second)), func(r *rig) {
		r.in.SendAt(second(1), 7, 5, 1)
		r.Advance(2 * time.Second)
		want := []seen{
			{result{Record: 7, Outcome: async.Failed, Error: "busy"}, 1, 0},
			{result{Record: 5, Outcome: async.TimedOut, Error: "no answer within 2s: context deadline exceeded"}, 1, 0},
			{result{Record: 1, Value: 10}, 1, 0},
		}
		if got := r.take(); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestFetchThatIgnoresItsContextTimesOutAndStillCounts(t *testing.T) {
	run(t, deaf, with(async.KeepFailed(), async.Concurrency(1), async.Timeout(2*time.Second)), func(r *rig) {
		r.in.Send(5, 0, 0)
		r.Advance(2 * time.Second)
		if got := r.take(); len(got) != 1 || got[0].Result.Outcome != async.TimedOut {
			t.Errorf("got %v, want a timeout", got)
		}
		r.Advance(3 * time.Second)
		if got := r.take(); len(got) != 2 || got[0].Result.Outcome != async.TimedOut || got[1].Result.Outcome != async.Fetched {
			t.Errorf("got %v, want a timeout while the first call lasts, and then a value", got)
		}
		r.expectCalls(2, 1)
	})
}

func TestCrashInFetchFailsTheJob(t *testing.T) {
	for want, crash := range map[string]func(){
		"panic: boom":                    func() { panic("boom") },
		"its goroutine was made to exit": runtime.Goexit,
	} {
		f := func(context.Context, int) (int, error) { crash(); return 0, nil }
		run(t, f, with(async.KeepFailed(), async.Retry(3, 0)), func(r *rig) {
			r.in.Send(7)
			r.expectCalls(1, 1)
			r.expectErr(`operator "lookup": fetch 7: ` + want)
		}, noRestarts)
	}
}

func TestEndOfJobWaitsBrieflyForFetch(t *testing.T) {
	for _, c := range []struct {
		name          string
		fetch         fetch
		key, left     int
		takesToCancel time.Duration
	}{
		{"that heeds its context", slow, 20, 0, 0},
		{"that is slow to", deaf, 2, 0, 2 * time.Second},
		{"that never does", deaf, 20, 1, 5 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var r rig
				results := make(chan result, 1)
				job, err := weir.Start(t.Context(), "cancelled", func(job *weir.Job) {
					in := weir.Read(job, "in", inproc.FromSlice([]int{c.key}))
					weir.Write(async.Lookup(in, "lookup", identity, r.count(c.fetch), async.KeepFailed()), "out", inproc.ToChan(results))
				}, quiet)
				if err != nil {
					t.Fatal(err)
				}
				synctest.Wait()
				start := time.Now()
				job.Cancel()
				<-job.Done()
				r.mu.Lock()
				if took := time.Since(start); took != c.takesToCancel || r.active != c.left || len(results) > 0 {
					t.Errorf("it ended after %v with %d calls left and %d results, want %v, %d and none", took, r.active, len(results), c.takesToCancel, c.left)
				}
				r.mu.Unlock()
				time.Sleep(time.Minute) // the bubble must outlast the call that was left
			})
		})
	}
}

func TestRecordsMayNeedACodec(t *testing.T) {
	asText := state.Codec("text",
		func(data []byte, err error) ([]byte, error) { return append(data, err.Error()...), nil },
		func(data []byte) (error, error) { return errors.New(string(data)), nil })
	in := weirtest.Input[string]("in")
	weirtest.Run(t, func(job *weir.Job) {
		results := async.Lookup(weir.Map(in.Read(job), errors.New), "lookup", func(error) int { return 1 }, slow, async.State(asText))
		weirtest.Write(weir.Map(results, func(r async.Result[error, int]) string { return r.Record.Error() }), "out")
	}, func(job *weirtest.Job) {
		in.Send("oops")
		job.Rescale(2)
		job.Advance(time.Second)
		if got := weirtest.Output[string](job, "out"); !slices.Equal(got, []string{"oops"}) {
			t.Errorf("got %q, want the record", got)
		}
	}, in)
}

func TestMistakesAreReportedTogether(t *testing.T) {
	err := weir.Run(t.Context(), "mistakes", func(job *weir.Job) {
		async.Lookup(weir.Read(job, "in", inproc.FromSlice([]int{1})), "lookup", nil, slow,
			async.Concurrency(-1), async.Timeout(0), async.Retry(0, 0), async.Cache(1, 0))
	}, quiet)
	for _, want := range []string{"failure_test.go:", `"lookup"`, "given nil", "Concurrency", "Timeout", "Retry", "Cache"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q is not in the error: %v", want, err)
		}
	}
}
