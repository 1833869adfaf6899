package weir_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/state"
	"github.com/weir/weir/weirtest"
	"github.com/weir/weir/window"
)

func second(n int64) time.Time { return time.Unix(n, 0).UTC() }

// tens counts the records of in, which are times in seconds, in windows of ten seconds.
func tens(in *weirtest.Source[int64], timing weir.Timing[int64]) func(*weir.Job) {
	return func(job *weir.Job) { weirtest.Write(countsBy(in.Read(job, timing), 10*time.Second), "out") }
}

func wantTaken(t *testing.T, job *weirtest.Job, want ...string) {
	t.Helper()
	wantSorted(t, weirtest.Take[string](job, "out"), want...)
}

func wantHolder(t *testing.T, job *weirtest.Job, split string) {
	t.Helper()
	if got := job.Stats().Slowest; got.Split != split {
		t.Errorf("the watermark is held by %+v, want split %q", got, split)
	}
}

func TestQuietSplitDoesNotHoldTheWatermark(t *testing.T) {
	for _, parallelism := range []int{1, 2, 5} {
		active := weirtest.Input[int64]("in")
		empty, silenced := active.NewSplit(), active.NewSplit()
		weirtest.Run(t, tens(active, seconds.IdleAfter(time.Minute)), func(job *weirtest.Job) {
			active.Send(1)
			silenced.Send(2)
			job.Advance(50 * time.Second)
			active.Send(25)
			silenced.Send(11)
			wantTaken(t, job)
			wantHolder(t, job, "1")

			job.Advance(10 * time.Second)
			wantTaken(t, job, "0:2")
			wantHolder(t, job, "2")

			active.Send(26)
			job.Advance(50 * time.Second)
			wantTaken(t, job, "10:1")
			wantHolder(t, job, "0")

			// One that returns lowers nothing, and counts again from then on.
			empty.Send(5)
			active.Send(45)
			if wantTaken(t, job); job.Stats().Late != 1 {
				t.Errorf("%d late", job.Stats().Late)
			}
			empty.Send(31)
			wantTaken(t, job, "20:2")
		}, active, weirtest.Parallelism(parallelism))
	}
}

func TestIdlenessPassesDownstream(t *testing.T) {
	a, b := weirtest.Input[int64]("a"), weirtest.Input[int64]("b")
	weirtest.Run(t, func(job *weir.Job) {
		relayed := weir.Process(weir.KeyBy(b.Read(job, seconds), same), "relay", func(op *weir.Operator[int64, int64]) func(int64) error {
			return func(n int64) error { op.Emit(n); return nil }
		})
		weirtest.Write(countsBy(weir.Union(a.Read(job, seconds), weir.Rebalance(relayed)), 10*time.Second), "out")
	}, func(job *weirtest.Job) {
		a.Send(1, 15)
		wantTaken(t, job)
		b.Idle()
		wantTaken(t, job, "0:1")
		b.Send(16)
		a.Send(25)
		wantTaken(t, job)
		a.End() // the end of one input does not end time for one that is idle
		b.Idle()
		wantTaken(t, job, "10:2")
		b.Send(26)
		b.End()
		wantTaken(t, job, "20:2")
	}, a, b, weirtest.Parallelism(3))
}

// fetching is a source whose readers find nothing at every other call, as one that
// fetches in the background does.
type fetching struct{ connector.Source[int64] }

func (s fetching) Open(ctx context.Context, task *connector.Task, split connector.Split) (connector.Reader[int64], error) {
	r, err := s.Source.Open(ctx, task, split)
	return &fetchingReader{Reader: r}, err
}

type fetchingReader struct {
	connector.Reader[int64]
	calls int
}

func (r *fetchingReader) Read(ctx context.Context, b *connector.Batch[int64], limit int) error {
	if r.calls++; r.calls%2 == 0 {
		return nil
	}
	return r.Reader.Read(ctx, b, limit)
}

func TestStallIsNotIdleness(t *testing.T) {
	const records = 120_000
	stallAt := func(n int64) func(int64) int64 {
		var once sync.Once
		return func(i int64) int64 {
			if i == n {
				once.Do(func() { time.Sleep(time.Hour) })
			}
			return i
		}
	}
	timing := seconds.IdleAfter(time.Second)
	for name, stream := range map[string]func(*weir.Job, connector.Source[int64]) *weir.Stream[int64]{
		"in the source's chain": func(job *weir.Job, s connector.Source[int64]) *weir.Stream[int64] {
			return weir.Map(weir.Read(job, "in", s, timing), stallAt(5000))
		},
		"behind an exchange": func(job *weir.Job, s connector.Source[int64]) *weir.Stream[int64] {
			return weir.Map(weir.Rebalance(weir.Read(job, "in", s, timing)), stallAt(5000))
		},
	} {
		for parallelism := 1; parallelism <= 2; parallelism++ {
			t.Run(fmt.Sprint(name, " ", parallelism), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					got, err := collect(t, quiet(parallelism, "", intervalKey, "0"), func(job *weir.Job) *weir.Stream[string] {
						return countsBy(stream(job, fetching{numbers(records, generate.Splits(4))}), 100*time.Second)
					})
					must(t, err)
					var want []string
					for start := 0; start < records; start += 100 {
						want = append(want, fmt.Sprint(start, ":100"))
					}
					wantSorted(t, got, slices.Sorted(slices.Values(want))...)
				})
			})
		}
	}
}

func TestTimeSurvivesARestore(t *testing.T) {
	for _, parallelism := range []int{1, 2, 3} {
		fast := weirtest.Input[int64]("in")
		slow := fast.NewSplit()
		weirtest.Run(t, tens(fast, seconds), func(job *weirtest.Job) {
			fast.Send(1, 12)
			slow.Send(2, 13)
			wantTaken(t, job, "0:2")
			job.Rescale(parallelism)

			fast.Send(3, 99) // the closed window stays closed, and the slow split holds the next
			slow.Send(14)
			if wantTaken(t, job); job.Stats().Late != 1 {
				t.Errorf("%d late", job.Stats().Late)
			}
			job.Rescale(2)
			slow.Watermark(second(20)) // no record comes for the key
			wantTaken(t, job, "10:3")
		}, fast, weirtest.Parallelism(2))
	}
}

func TestFutureTimestamp(t *testing.T) {
	for _, limited := range []bool{false, true} {
		in, timing := weirtest.Input[int64]("in"), seconds
		if limited {
			timing = timing.MaxAhead(time.Hour)
		}
		weirtest.Run(t, func(job *weir.Job) {
			late := weir.NewSide[int64](job, "late")
			windows := window.By(weir.KeyBy(in.Read(job, timing), func(int64) int { return 0 }), window.Tumbling(time.Minute)).LateTo(late)
			counts := window.Aggregate(windows, "w", func(n *int, _ int64) { *n++ }, nil)
			weirtest.Write(weir.Map(counts, func(r window.Result[int, int]) int { return r.Value }), "out")
			weirtest.Write(late.Stream(), "late")
		}, func(job *weirtest.Job) {
			now := job.Now().Unix()
			in.Send(now, now+24*3600, now+1, now+2)
			job.End()
			s := job.Stats()
			got := fmt.Sprint(weirtest.Output[int](job, "out"), len(weirtest.Output[int64](job, "late")), s.Late, s.Future)
			if want := map[bool]string{false: "[1 1] 2 2 0", true: "[3 1] 0 0 1"}[limited]; got != want {
				t.Errorf("with a limit %v: %s, want %s", limited, got, want)
			}
		}, in)
	}
}

func TestAlignmentBoundsHowFarASourceRunsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hours = 3600
		var ahead atomic.Int64 // the fast source's latest time
		slow, out := make(chan int64), inproc.NewCollector[string]()
		timing := seconds.Aligned("group", time.Hour)
		run := start(t.Context(), t, func(job *weir.Job) {
			fast := weir.Map(weir.Read(job, "fast", numbers(1000*hours), timing), func(i int64) int64 { ahead.Store(i); return i })
			both := weir.Union(fast, weir.Read(job, "slow", inproc.FromChan(slow), timing.IdleAfter(time.Minute)))
			weir.Write(countsBy(both, 500*time.Hour), "out", out.Sink())
		}, quiet(2, ""))
		wantNear := func(at int64) {
			t.Helper()
			// It stops at the first batch that takes it past the drift.
			if synctest.Wait(); ahead.Load() < at+hours || ahead.Load() > at+hours+1025 {
				t.Fatalf("the fast source is at %d, and the slow one at %d", ahead.Load(), at)
			}
		}
		for _, at := range []int64{0, 5 * hours, 20 * hours} {
			slow <- at
			wantNear(at)
			time.Sleep(30 * time.Second)
		}
		if n := run.Stats().Checkpoints; n < 89 {
			t.Errorf("%d checkpoints while it was paused", n)
		}
		time.Sleep(31 * time.Second) // the slow one goes idle
		if ahead.Load() != 1000*hours-1 {
			t.Fatalf("the fast source is still at %d", ahead.Load())
		}
		slow <- 1000 * hours
		close(slow)
		must(t, run.Wait())
		wantSorted(t, out.Records(), "0:1800003", "1800000:1800000", "3600000:1")
	})
}

func TestPausedSplitResumesWhenTheSlowOneReturns(t *testing.T) {
	fast := weirtest.Input[int64]("in")
	slow := fast.NewSplit()
	weirtest.Run(t, tens(fast, seconds.Aligned("group", time.Minute).IdleAfter(time.Hour)), func(job *weirtest.Job) {
		wantRead := func(n int64) {
			t.Helper()
			if read := job.Stats().Read; read != n {
				t.Errorf("%d records were read, want %d", read, n)
			}
		}
		slow.Send(0)
		fast.Send(1000, 2000)
		wantRead(2)
		job.Advance(time.Hour) // only the slow one is idle: the other was paused
		wantRead(3)
		slow.Send(100)
		fast.Send(3000)
		wantRead(4)
		slow.Send(1990)
		wantRead(6)
	}, fast, weirtest.Parallelism(2))
}

// Whether a record is late must not depend on where batches happen to end.
func TestLatenessGoesByTheRecordsBefore(t *testing.T) {
	got, err := collect(t, quiet(1, ""), func(job *weir.Job) *weir.Stream[string] {
		return countsBy(weir.Read(job, "in", inproc.FromSlice([]int64{1, 14, 9, 15, 9, 25, 19}), weir.EventTime(second, 5*time.Second)), 10*time.Second)
	})
	must(t, err)
	wantSorted(t, got, "0:2", "10:2", "20:1")
}

func TestOtherWaysToTellTime(t *testing.T) {
	in := weirtest.Input[int64]("in")
	t.Run("a generator", func(t *testing.T) {
		weirtest.Run(t, tens(in, seconds.Watermarks(func() func(int64, time.Time) time.Time {
			return func(n int64, at time.Time) (mark time.Time) {
				if n%2 == 0 {
					mark = at
				}
				return mark
			}
		})), func(job *weirtest.Job) {
			in.Send(1, 35, 3)
			wantTaken(t, job)
			in.Send(12)
			wantTaken(t, job, "0:2")
		}, in)
	})
	t.Run("the source's", func(t *testing.T) {
		weirtest.Run(t, tens(in, weir.SourceTime[int64](5*time.Second)), func(job *weirtest.Job) {
			in.SendAt(second(3), 99)
			in.SendAt(second(14), 99)
			wantTaken(t, job)
			in.SendAt(second(15), 99)
			wantTaken(t, job, "0:1")
		}, in)
	})
	t.Run("ingestion", func(t *testing.T) {
		weirtest.Run(t, tens(in, weir.IngestionTime[int64]()), func(job *weirtest.Job) {
			start := job.Now().Unix()
			in.Send(5, 5)
			job.Advance(9 * time.Second)
			in.Send(5)
			wantTaken(t, job)
			job.Advance(1200 * time.Millisecond)
			wantTaken(t, job, fmt.Sprint(start, ":3"))
		}, in, weirtest.Parallelism(2))
	})
	t.Run("mid-stream", func(t *testing.T) {
		other := in.NewSplit()
		weirtest.Run(t, func(job *weir.Job) {
			halved := weir.Map(in.Read(job), func(n int64) int64 { return n / 2 })
			weirtest.Write(countsBy(weir.AssignTime(halved, "time", seconds.IdleAfter(time.Minute)), 10*time.Second), "out")
		}, func(job *weirtest.Job) {
			in.Watermark(second(1000)) // replaced
			other.Watermark(second(1000))
			in.Send(2, 30)
			other.Send(4)
			job.Rescale(2)
			job.Advance(50 * time.Second)
			in.Send(32)
			wantTaken(t, job)
			job.Advance(10 * time.Second)
			wantTaken(t, job, "0:2")
			job.End()
			wantTaken(t, job, "10:2")
		}, in, weirtest.Parallelism(2))
	})
}

// Each script leaves a watermark that no split's own can account for.
func TestRestoreForgetsNoWatermark(t *testing.T) {
	for name, script := range map[string]func(a, a2, b *weirtest.Source[int64], restore func()){
		"of an input that has ended": func(a, a2, b *weirtest.Source[int64], restore func()) {
			a.Watermark(second(100))
			a.End()
			a2.End()
			restore()
			b.Idle()
		},
		"that a returning split is behind": func(a, a2, b *weirtest.Source[int64], restore func()) {
			a2.Idle()
			a.Watermark(second(100))
			a2.Send(21)
			restore()
			b.Watermark(second(50))
		},
		"of an operator between": func(a, a2, b *weirtest.Source[int64], restore func()) {
			a.Watermark(second(100))
			a2.Watermark(second(100))
			restore()
			b.Watermark(second(15))
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := weirtest.Input[int64]("a"), weirtest.Input[int64]("b")
			a2, timing := a.NewSplit(), weir.EventTime(second, time.Hour)
			weirtest.Run(t, func(job *weir.Job) {
				relayed := weir.ProcessUnkeyed(a.Read(job, timing), "relay", func(*weir.Subtask[int64]) func(int64) error { return ignore })
				weirtest.Write(countsBy(weir.Union(relayed, b.Read(job, timing)), 10*time.Second), "out")
			}, func(job *weirtest.Job) {
				b.Send(1)
				script(a, a2, b, func() { job.Checkpoint(); job.Crash() })
				wantTaken(t, job, "0:1")
			}, a, b)
		})
	}
}

func TestSourceThatWaitsForABroadcastPausesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timing := seconds.Aligned("group", time.Second)
		got, err := collect(t, quiet(1, "", intervalKey, "0"), func(job *weir.Job) *weir.Stream[int] {
			rules := weir.Broadcast(weir.Read(job, "rules", numbers(5000), timing), "rules",
				func(m *state.Broadcast[int64, bool], n int64) error { m.Set(n, true); return nil }).LoadFirst()
			return weir.ProcessUnkeyed(weir.Read(job, "in", numbers(1), timing), "op", func(op *weir.Subtask[int]) func(int64) error {
				view := rules.View(op)
				return func(int64) error { op.Emit(view.Len()); return nil }
			})
		})
		must(t, err)
		wantSorted(t, got, 5000)
	})
}
