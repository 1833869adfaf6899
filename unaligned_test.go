package weir_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/state"
)

// slowed makes each record take a millisecond, as long as slow is true.
func slowed[T any](s *weir.Stream[T], slow *atomic.Bool) *weir.Stream[T] {
	return weir.Map(s, func(v T) T {
		if slow.Load() {
			time.Sleep(time.Millisecond)
		}
		return v
	})
}

func timeCheckpoint(t *testing.T, run *weir.Execution) time.Duration {
	t.Helper()
	began := time.Now()
	must(t, run.Checkpoint(t.Context()))
	return time.Since(began)
}

func TestBarriersOvertakeABacklog(t *testing.T) {
	for name, c := range map[string]struct {
		keys        []string
		least, most time.Duration
	}{
		"aligned":         {nil, 5 * time.Second, time.Minute},
		"unaligned":       {[]string{unalignedKey, "true"}, 0, 200 * time.Millisecond},
		"after a timeout": {[]string{unalignedKey, "true", "execution.checkpointing.aligned-checkpoint-timeout", "2s"}, 2 * time.Second, 2200 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var slow atomic.Bool
				slow.Store(true)
				counter, dir := newCounter(300_000), t.TempDir()
				build := func(job *weir.Job) {
					weir.Write(slowed(distinct(counter.stream(job)), &slow), "out", counter.out.Sink())
				}
				keys := append(c.keys, intervalKey, "0")
				run := start(t.Context(), t, build, quiet(2, dir, keys...))
				for range 3 {
					time.Sleep(time.Second)
					if took := timeCheckpoint(t, run); took < c.least || took > c.most {
						t.Errorf("a checkpoint took %v", took)
					}
				}
				crash(t, run)
				slow.Store(false)
				must(t, weir.Run(t.Context(), "job", build, quiet(3, dir))) // aligned, whatever it was
				counter.wantExact(t)
			})
		})
	}
}

// One subtask is late with its barrier, and has much to send down the longer of two ways first.
// If the others' barriers went ahead on that way, it would be blocked where the two meet.
func TestBarriersDoNotBlockTheWayOfALateOne(t *testing.T) {
	const burst = 1_000_000
	synctest.Test(t, func(t *testing.T) {
		var seen atomic.Int64
		run := start(t.Context(), t, func(job *weir.Job) {
			long := weir.NewSide[int64](job, "long")
			short := weir.ProcessUnkeyed(weir.Read(job, "in", numbers(1)), "fork", func(op *weir.Subtask[int64]) func(int64) error {
				emit := long.Emitter(op)
				return func(int64) error {
					time.Sleep(2 * time.Second)
					for n := range int64(burst) {
						emit(n)
					}
					return nil
				}
			})
			weir.Map(weir.Union(short, weir.Rebalance(long.Stream())), func(int64) int64 { return seen.Add(1) })
		}, quiet(2, "", unalignedKey, "true", restartKey, "none"))
		if err := run.Wait(); err != nil || seen.Load() != burst {
			t.Errorf("%d records, and then %v", seen.Load(), err)
		}
	})
}

// inOrder passes on records that count up in steps of keys, and fails at any gap or repeat.
func inOrder(s *weir.Stream[int64], name string, keys int64, more func(*weir.Operator[int64, int64])) *weir.Stream[int64] {
	return weir.Process(weir.KeyBy(s, func(n int64) int64 { return n % keys }), name, func(op *weir.Operator[int64, int64]) func(int64) error {
		seen := state.NewValue[int64](op, "seen")
		more(op)
		return func(n int64) error {
			if want := seen.Get()*keys + op.Key(); n != want {
				return weir.Permanent(fmt.Errorf("got %d where %d was due", n, want))
			}
			seen.Set(seen.Get() + 1)
			op.Emit(n)
			return nil
		}
	})
}

// The graph has keyed, broadcast, rebalancing and one-to-one edges, a stateless
// step, and a sink that lags, on the real clock and beside goroutines that spin.
func TestRescalingFromUnalignedCheckpoints(t *testing.T) {
	const total, keys, rules = 120_000, 60, 20_000
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil {
			runtime.Gosched()
		}
	}()
	rounds := 12
	if testing.Short() {
		rounds = 2
	}
	var withRecordsInFlight atomic.Int64
	play := func(t *testing.T, seed uint64) {
		var store blob.Memory
		var budget atomic.Int64 // records that the sink takes before it slows down
		out, sums := inproc.NewCollector[int64](), inproc.NewCollector[int64]()
		build := func(job *weir.Job) {
			table := weir.Broadcast(weir.Read(job, "rules", numbers(rules, generate.Splits(2))), "table", func(m *state.Broadcast[int, int64], n int64) error {
				m.Set(0, m.Get(0)+n)
				return nil
			})
			first := inOrder(weir.Read(job, "in", numbers(total, generate.Splits(3))), "first", keys, func(*weir.Operator[int64, int64]) {})
			none := weir.Filter(first, func(int64) bool { return false })
			second := inOrder(weir.Map(weir.Union(first, none), same), "second", keys, func(op *weir.Operator[int64, int64]) {
				view := table.View(op)
				op.OnEnd(func() error { op.Emit(-view.Get(0)); return nil })
			})
			weir.Write(weir.Filter(second, func(n int64) bool { return n < 0 }), "sums", sums.Sink())
			weir.Write(weir.Filter(weir.Rebalance(second), func(n int64) bool {
				if left := budget.Add(-1); left < 0 && left%64 == 0 {
					time.Sleep(time.Millisecond)
				}
				return n >= 0
			}), "out", out.Sink())
		}
		rng := rand.New(rand.NewPCG(seed, 0))
		for round, finished := seed, false; !finished; round++ {
			budget.Store(rng.Int64N(total / 3))
			run := start(withStore(t, &store), t, build, quiet([]int{7, 2}[round%2], "", unalignedKey, "true", intervalKey, "0", restartKey, "none"))
			for budget.Load() > 0 && run.Checkpoint(ctx) == nil {
			}
			if run.Checkpoint(ctx) == nil {
				run.Cancel()
			}
			if err := run.Wait(); !errors.Is(err, weir.ErrCancelled) {
				must(t, err)
				finished = true
			} else if holdsRecordsInFlight(t, &store) {
				withRecordsInFlight.Add(1)
			}
		}
		wantEachOnce(t, out.Records(), total)
		if got := slices.Compact(sums.Records()); len(got) != 1 || got[0] != -rules*(rules-1)/2 {
			t.Errorf("the broadcast came to %v", got)
		}
	}
	var plays sync.WaitGroup // side by side, since each mostly waits for its sink
	for seed := range uint64(rounds) {
		plays.Go(func() { t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { play(t, seed) }) })
	}
	if plays.Wait(); withRecordsInFlight.Load() == 0 {
		t.Error("no checkpoint held a record in flight")
	}
}

func holdsRecordsInFlight(t *testing.T, store blob.Store) bool {
	m := latestManifest(t, store)
	for _, op := range m.Operators {
		if m.InFlightTo(op.Name) != nil {
			return true
		}
	}
	return false
}

func TestRecordsInFlightFitOnlyTheSameGraph(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slow atomic.Bool
		slow.Store(true)
		c, config := newCounter(100_000), quiet(2, t.TempDir(), unalignedKey, "true")
		run := start(t.Context(), t, func(job *weir.Job) { weir.Write(slowed(c.stream(job), &slow), "out", c.out.Sink()) }, config)
		time.Sleep(1500 * time.Millisecond)
		crash(t, run)
		wantError(t, weir.Run(t.Context(), "job", c.build, config), "unaligned", "savepoint")

		type event struct{ Done func() }
		wantError(t, weir.Run(t.Context(), "other", func(job *weir.Job) {
			weir.Rebalance(weir.Map(weir.Read(job, "in", numbers(1)), func(int64) event { return event{} }))
		}, config), "unaligned_test.go", "Done")
	})
}

// One watermark makes every timer due in front of a slow sink. Their state has a
// TTL that the watermark is far beyond, and must outlast them all the same.
func TestCheckpointsCompleteInABurstOfTimers(t *testing.T) {
	timers := int64(1_000_000)
	if testing.Short() {
		timers = 100_000
	}
	synctest.Test(t, func(t *testing.T) {
		var slow atomic.Bool
		var fired atomic.Int64
		slow.Store(true)
		out, dir := inproc.NewCollector[int64](), t.TempDir()
		build := func(job *weir.Job) {
			in := weir.Read(job, "in", numbers(timers), weir.EventTime(func(int64) time.Time { return second(1) }, 0))
			burst := weir.Process(weir.KeyBy(in, same), "burst", func(op *weir.Operator[int64, int64]) func(int64) error {
				value := state.NewValue[int64](op, "value", state.EventTimeTTL(time.Hour))
				timer := op.EventTimer("timer", func(time.Time) error { fired.Add(1); op.Emit(value.Get()); return nil })
				return func(n int64) error { value.Set(n); timer.Set(second(10 + n%1000)); return nil }
			})
			checked := weir.ProcessUnkeyed(weir.Rebalance(burst), "check", func(op *weir.Subtask[int64]) func(int64) error {
				return func(n int64) error {
					if !op.Time().After(op.Watermark()) {
						return weir.Permanent(fmt.Errorf("the watermark has overtaken timer %d", n))
					}
					op.Emit(n)
					return nil
				}
			})
			weir.Write(slowed(checked, &slow), "out", out.Sink())
		}
		run := start(t.Context(), t, build, quiet(2, dir, unalignedKey, "true", intervalKey, "0"))
		time.Sleep(2 * time.Second)
		if took := timeCheckpoint(t, run); took > 200*time.Millisecond || fired.Load() == 0 || fired.Load() > 50_000 {
			t.Errorf("a checkpoint took %v, with %d timers fired", took, fired.Load())
		}
		began := time.Now()
		if crash(t, run); time.Since(began) > 100*time.Millisecond {
			t.Errorf("cancelling took %v", time.Since(began))
		}
		slow.Store(false)
		must(t, weir.Run(t.Context(), "job", build, quiet(3, dir)))
		wantEachOnce(t, out.Records(), timers)
	})
}

func TestAtLeastOnceNeverBlocksAnInput(t *testing.T) {
	for mode, wantSeen := range map[string]int64{"EXACTLY_ONCE": 0, "AT_LEAST_ONCE": 1} {
		synctest.Test(t, func(t *testing.T) {
			var seen atomic.Int64
			in, release := make(chan int64), make(chan struct{})
			ctx := engine.WithOverrides(t.Context(), &engine.Overrides{BeforeCut: func(_ context.Context, task string, _ uint64) {
				if task == `source "held" (1/1)` {
					<-release
				}
			}})
			run := start(ctx, t, func(job *weir.Job) {
				both := weir.Union(weir.Read(job, "in", inproc.FromChan(in)), weir.Read(job, "held", numbers(0)))
				weir.Map(both, func(int64) int64 { return seen.Add(1) })
			}, quiet(1, "", "execution.checkpointing.mode", mode))
			time.Sleep(1500 * time.Millisecond)
			in <- 1
			synctest.Wait()
			if s := run.Stats(); seen.Load() != wantSeen || s.Checkpoints != 0 || s.CheckpointAwaits != `source "held" (1/1)` {
				t.Errorf("%s: %d records passed one barrier of two; %+v", mode, seen.Load(), s)
			}
			close(release)
			if synctest.Wait(); seen.Load() != 1 || run.Stats().Checkpoints != 1 {
				t.Errorf("%s: %d records and %d checkpoints", mode, seen.Load(), run.Stats().Checkpoints)
			}
		})
	}
}

func TestAtLeastOnceLosesNothing(t *testing.T) {
	const total = 200_000
	out, dir := inproc.NewCollector[int64](), t.TempDir()
	build := func(job *weir.Job) {
		weir.Write(weir.Rebalance(weir.Read(job, "in", numbers(total, generate.Splits(3)))), "out", out.Sink())
	}
	for round, finished := 0, false; !finished; round++ {
		run := start(t.Context(), t, build, quiet(2+round%2, dir, "execution.checkpointing.mode", "AT_LEAST_ONCE"))
		if round < 10 && run.Checkpoint(t.Context()) == nil {
			run.Cancel()
		}
		if err := run.Wait(); !errors.Is(err, weir.ErrCancelled) {
			must(t, err)
			finished = true
		}
	}
	wantEachOnce(t, slices.Compact(slices.Sorted(slices.Values(out.Records()))), total)
}
