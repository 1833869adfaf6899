package weir_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/state"
	"github.com/weir/weir/weirtest"
)

// An alarm sets a timer some seconds ahead, or deletes it if they are negative.
type alarm struct {
	Key     string
	Seconds int64
}

func TestTimers(t *testing.T) {
	origin := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, clock := range []string{"event", "processing"} {
		in := weirtest.Input[alarm]("in")
		weirtest.Run(t, weirtest.Operator(in, func(s *weir.Stream[alarm]) *weir.Stream[string] {
			return weir.Process(weir.KeyBy(s, func(a alarm) string { return a.Key }), "op", func(op *weir.Operator[string, string]) func(alarm) error {
				declare := op.EventTimer
				if clock == "processing" {
					declare = op.ProcessingTimer
				}
				timer := declare("alarm", func(at time.Time) error {
					if op.Time().Equal(at) != (clock == "event") {
						return weir.Permanent(fmt.Errorf("a timer for %v has the event time %v", at, op.Time()))
					}
					op.Emit(fmt.Sprint(op.Key(), " ", at.Sub(origin)))
					return nil
				})
				return func(a alarm) error {
					if a.Seconds < 0 {
						timer.Delete(origin.Add(time.Duration(-a.Seconds) * time.Second))
					} else {
						timer.Set(origin.Add(time.Duration(a.Seconds) * time.Second))
					}
					return nil
				}
			})
		}), func(job *weirtest.Job) {
			pass := func(d time.Duration) {
				job.Advance(d)
				in.Watermark(job.Now())
			}
			in.Send(alarm{"a", 5}, alarm{"a", 5}, alarm{"a", 7}, alarm{"a", 9}, alarm{"b", 5}, alarm{"b", 20}, alarm{"c", 99})
			job.Checkpoint()
			in.Send(alarm{"a", -7}, alarm{"b", -9})
			job.Crash()
			pass(5*time.Second - time.Millisecond)
			wantTaken(t, job)
			pass(time.Millisecond)
			wantTaken(t, job, "a 5s", "b 5s")
			job.Rescale(3)
			pass(time.Minute)
			wantTaken(t, job, "a 9s", "b 20s")
			in.Send(alarm{"a", 1}) // in the past
			wantTaken(t, job, "a 1s")
			if job.End(); clock == "event" {
				wantTaken(t, job, "c 1m39s")
			}
			wantTaken(t, job)
		}, in)
	}
}

func TestTwoInputsShareStateAndTheLesserWatermark(t *testing.T) {
	a, b := weirtest.Input[string]("a"), weirtest.Input[int]("b")
	for _, bTimed := range []bool{true, false} {
		weirtest.Run(t, func(job *weir.Job) {
			var timing weir.Timing[int]
			if bTimed {
				timing = weir.SourceWatermarks[int]()
			}
			weirtest.Write(weir.Process2(weir.KeyBy(a.Read(job), func(s string) int { return len(s) }), weir.KeyBy(b.Read(job, timing), same), "op",
				func(op *weir.Operator[int, string]) (func(string) error, func(int) error) {
					count := state.NewValue[int](op, "count")
					report := op.EventTimer("report", func(time.Time) error { op.Emit(fmt.Sprint(op.Key(), ":", count.Get())); return nil })
					return func(string) error { report.Set(op.Time()); return nil },
						func(int) error { count.Set(count.Get() + 1); return nil }
				}), "out")
		}, func(job *weirtest.Job) {
			a.SendAt(second(5), "xx")
			b.Send(2, 2, 3)
			if a.Watermark(second(10)); bTimed {
				wantTaken(t, job)
				b.Watermark(second(5))
			}
			wantTaken(t, job, "2:2")
		}, a, b, weirtest.Parallelism(2))
	}
}

func TestBroadcastsLoadInTurnButNotInACircle(t *testing.T) {
	// sizes adds to each record the size of a broadcast.
	sizes := func(name string, in, entries *weir.Stream[int64]) *weir.Stream[int64] {
		all := weir.Broadcast(entries, name+" entries", func(m *state.Broadcast[int64, bool], n int64) error { m.Set(n, true); return nil }).LoadFirst()
		return weir.ProcessUnkeyed(in, name, func(op *weir.Subtask[int64]) func(int64) error {
			view := all.View(op)
			return func(n int64) error { op.Emit(n + int64(view.Len())); return nil }
		})
	}
	got, err := collect(t, quiet(2, ""), func(job *weir.Job) *weir.Stream[int64] {
		return sizes("y", sizes("x", weir.Read(job, "in", numbers(1)), weir.Read(job, "a", numbers(3000))), weir.Read(job, "b", numbers(400)))
	})
	must(t, err)
	wantSorted(t, got, 3400)
	_, err = collect(t, quiet(2, ""), func(job *weir.Job) *weir.Stream[int64] {
		a, b := weir.Read(job, "a", numbers(1)), weir.Read(job, "b", numbers(1))
		return weir.Union(sizes("x", a, b), sizes("y", b, a))
	})
	wantError(t, err, "an input that waits for it")
}

func TestBroadcastLoadsFirst(t *testing.T) {
	rules, in := weirtest.Input[int]("rules"), weirtest.Input[int]("in")
	weirtest.Run(t, func(job *weir.Job) {
		factors := weir.Broadcast(rules.Read(job, weir.Timing[int]{}), "factors", func(m *state.Broadcast[int, bool], n int) error {
			m.Set(n, true)
			return nil
		}).LoadFirst()
		weirtest.Write(weir.Process(weir.KeyBy(in.Read(job), same), "op", func(op *weir.Operator[int, string]) func(int) error {
			view := factors.View(op)
			return func(n int) error {
				for factor := range view.All() {
					op.Emit(fmt.Sprint(n * factor))
				}
				return nil
			}
		}), "out")
	}, func(job *weirtest.Job) {
		in.Send(1, 2)
		rules.Send(10)
		job.Rescale(3) // a checkpoint passes while the main input waits
		rules.Send(300)
		wantTaken(t, job)
		rules.Idle()
		wantTaken(t, job, "10", "20", "300", "600")
		rules.Send(7) // and it is not held again
		in.Send(1)
		wantTaken(t, job, "10", "300", "7")
	}, rules, in, weirtest.Parallelism(2))
}

func TestSideOutputOfSeveralOperators(t *testing.T) {
	in := weirtest.Input[int]("in")
	build := func(job *weir.Job) {
		rejects, s := weir.NewSide[string](job, "rejects"), in.Read(job)
		for _, factor := range []int{2, 3} {
			s = weir.ProcessUnkeyed(s, fmt.Sprint("sieve ", factor), func(op *weir.Subtask[int]) func(int) error {
				reject := rejects.Emitter(op)
				return func(n int) error {
					if n%factor == 0 {
						reject(fmt.Sprint(n, " by ", factor))
					} else {
						op.Emit(n)
					}
					return nil
				}
			}).Parallelism(factor)
		}
		weirtest.Write(s, "kept")
		weirtest.Write(rejects.Stream(), "out")
	}
	weirtest.Run(t, build, func(job *weirtest.Job) {
		in.Send(5, 6, 7, 9)
		wantTaken(t, job, "6 by 2", "9 by 3")
		wantSorted(t, weirtest.Output[int](job, "kept"), 5, 7)
	}, in)
	weirtest.Verify(t, build, func(*weirtest.Script) { in.Send(5, 6, 7, 8, 9, 10) }, in, weirtest.Seed(1))
}

func TestHooksRunInOrder(t *testing.T) {
	in := weirtest.Input[int]("in")
	var calls []string
	note := func(what ...any) error { calls = append(calls, fmt.Sprint(what...)); return nil }
	weirtest.Run(t, weirtest.Operator(in, func(s *weir.Stream[int]) *weir.Stream[int] {
		return weir.ProcessUnkeyed(s, "op", func(op *weir.Subtask[int]) func(int) error {
			var attempt context.Context
			records := op.Metric("records")
			op.OnInitialize(func(restored bool) error { return note("initialize ", restored) })
			op.OnOpen(func(ctx context.Context) error { attempt = ctx; return note("open") })
			op.OnSnapshot(func(id uint64) error { return note("snapshot ", id) })
			op.OnCheckpointComplete(func(id uint64) error { return note("complete ", id) })
			op.OnEnd(func() error { return note("end at ", op.Watermark().Equal(weir.EndOfTime)) })
			op.OnClose(func(ctx context.Context) error { return note("close ", attempt.Err(), " ", ctx.Err()) })
			return func(n int) error {
				if records.Add(1); n == 2 && !slices.Contains(calls, "fail") {
					_ = note("fail")
					return errInjected
				}
				return note("record ", n)
			}
		})
	}), func(job *weirtest.Job) {
		in.Send(1)
		job.Checkpoint()
		in.Send(2)
		job.End()
		if n := job.Stats().Metrics["op"]["records"]; n != 3 {
			t.Errorf("the metric is %d", n)
		}
	}, in)
	const closed = "close context canceled <nil>"
	want := []string{
		"initialize false", "open", "record 1", "snapshot 1", "complete 1", "fail", closed,
		"initialize true", "open", "record 2", "end at true", "snapshot 2", "complete 2", closed,
	}
	if !slices.Equal(calls, want) {
		t.Errorf("got  %q\nwant %q", calls, want)
	}
}

// growing is a source that gains a split of ten records with each call of add.
type growing struct {
	connector.Source[int64]
	mu     sync.Mutex
	splits []connector.Split
}

func (g *growing) add(t *testing.T) {
	splits, err := g.Source.Splits(t.Context())
	must(t, err)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.splits = append(g.splits, connector.Split{ID: fmt.Sprint(len(g.splits)), Position: splits[0].Position})
}

func (g *growing) Splits(context.Context) ([]connector.Split, error) { return nil, nil }

func (g *growing) DiscoveryInterval() time.Duration { return 700 * time.Millisecond }

func (g *growing) Discover(context.Context) ([]connector.Split, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.splits), nil
}

func TestDiscoveredSplitsAreReadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, out, dir := &growing{Source: numbers(10)}, inproc.NewCollector[int64](), t.TempDir()
		build := func(job *weir.Job) { weir.Write(weir.Read(job, "in", weir.Throttle(source, 20)), "out", out.Sink()) }
		for round := range 8 { // crashes fall before and after discovery, and before and after a checkpoint
			run := start(t.Context(), t, build, quiet(1+round%3, dir))
			time.Sleep(100 * time.Millisecond)
			source.add(t)
			time.Sleep(time.Duration(round) * 300 * time.Millisecond)
			crash(t, run)
		}
		run := start(t.Context(), t, build, quiet(2, dir))
		time.Sleep(time.Minute)
		must(t, run.Stop(t.Context()))
		wantSorted(t, out.Records(), slices.Sorted(slices.Values(slices.Repeat([]int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, 8)))...)
	})
}
