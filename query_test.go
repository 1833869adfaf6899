package weir_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/state"
)

// byLastDigits keeps each number under its last two digits.
func byLastDigits(in <-chan int, options ...state.Option) func(*weir.Job) {
	return func(job *weir.Job) {
		keyed := weir.KeyBy(weir.Read(job, "in", inproc.FromChan(in)), func(n int) int { return n % 100 })
		weir.Process(keyed, "op", func(op *weir.Operator[int, int]) func(int) error {
			sum, list := state.NewValue[int](op, "sum", options...), state.NewList[int](op, "list", options...)
			halves := state.NewMap[int, float64](op, "halves", options...)
			return func(n int) error {
				sum.Set(sum.Get() + n)
				list.Add(n)
				halves.Set(n, float64(n)/2)
				return nil
			}
		})
	}
}

func TestQueriesSeeLiveStateThroughRescales(t *testing.T) {
	onEachStorage(t, func(t *testing.T, s testenv.Storage) {
		in, ctx := make(chan int), withStore(t, &blob.Memory{})
		run := start(ctx, t, byLastDigits(in), quiet(2, "", s.Keys()...))
		for round, parallelism := range []int{3, 1, 1} {
			for n := range 1000 {
				in <- 1000*round + n
			}
			time.Sleep(time.Second)
			synctest.Wait()
			for key := 0; key < 100; key += 7 {
				wantSum, wantList, wantHalves := 0, []int{}, map[int]float64{}
				for n := key; n < 1000*(round+1); n += 100 {
					wantSum, wantList, wantHalves[n] = wantSum+n, append(wantList, n), float64(n)/2
				}
				sum, ok, sumErr := weir.QueryValue[int](ctx, run, "op", "sum", key)
				list, listErr := weir.QueryList[int](ctx, run, "op", "list", key)
				halves, err := weir.QueryMap[int, float64](ctx, run, "op", "halves", key)
				if must(t, errors.Join(sumErr, listErr, err)); !ok || sum != wantSum || !slices.Equal(list, wantList) || !maps.Equal(halves, wantHalves) {
					t.Fatalf("key %d holds %d, %v and %v", key, sum, list, halves)
				}
			}
			if _, ok, err := weir.QueryValue[int](ctx, run, "op", "sum", -1); ok || err != nil {
				t.Errorf("a key that was never seen gives %v, %v", ok, err)
			}
			must(t, run.Rescale(ctx, parallelism))
		}
		if s := run.Stats(); s.Parallelism != 1 || s.Rescales != 2 || s.Restarts != 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestQueryWaitsForTheStart(t *testing.T) {
	run, err := weir.Start(t.Context(), "job", byLastDigits(make(chan int)), quiet(2, ""))
	must(t, err)
	if _, ok, err := weir.QueryValue[int](t.Context(), run, "op", "sum", 1); ok || err != nil {
		t.Errorf("got %v, %v", ok, err)
	}
	must(t, run.Stop(t.Context()))
}

func TestKeyedStateAtTheEndIsNotTriedAgain(t *testing.T) {
	wantError(t, weir.Run(t.Context(), "job", declaring(func(op *weir.Operator[int64, int64]) {
		sum := state.NewValue[int64](op, "sum")
		op.OnEnd(func() error { op.Emit(sum.Get()); return nil })
	}), quiet(1, "")), "there is no key")
}

func TestQueriesChangeNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, ctx := make(chan int), t.Context()
		run := start(ctx, t, byLastDigits(in, state.TTL(time.Hour), state.RefreshOnRead()), quiet(1, "", intervalKey, "1d"))
		in <- 7
		for _, want := range []int{1, 0} {
			time.Sleep(31 * time.Minute)
			sum, _, sumErr := weir.QueryValue[int](ctx, run, "op", "sum", 7)
			list, err := weir.QueryList[int](ctx, run, "op", "list", 7)
			if must(t, errors.Join(sumErr, err)); sum != 7*want || len(list) != want {
				t.Errorf("%d and %v, want %d of each", sum, list, want)
			}
		}
	})
}

func TestQueriesThatCannotBeAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, ctx := make(chan int), t.Context()
		run := start(ctx, t, byLastDigits(in), quiet(1, ""))
		for n := range 10_001 {
			in <- 100 * n
		}
		time.Sleep(time.Second)
		_, err := weir.QueryList[int](ctx, run, "in", "list", 0)
		wantError(t, err, `no keyed operator named "in"`, `"op"`)
		_, err = weir.QueryList[int](ctx, run, "op", "sum", 0)
		wantError(t, err, `its kind is "value"`)
		_, err = weir.QueryList[int](ctx, run, "op", "lists", 0)
		wantError(t, err, "no such state", `"halves"`)
		_, err = weir.QueryList[int](ctx, run, "op", "list", "0")
		wantError(t, err, "key: ", "string")
		_, err = weir.QueryList[string](ctx, run, "op", "list", 0)
		wantError(t, err, `"list"`, "it holds int64, which cannot be read as string")
		_, err = weir.QueryList[int](ctx, run, "op", "list", 0)
		wantError(t, err, "more than the 10000 entries")
		wantError(t, run.Rescale(ctx, 721), "from 1 to 720")
		must(t, run.Stop(ctx))
		if _, err = weir.QueryList[int](ctx, run, "op", "list", 1); !errors.Is(err, weir.ErrEnded) || !errors.Is(run.Rescale(ctx, 2), weir.ErrEnded) {
			t.Errorf("after the end: %v", err)
		}
	})
}

func TestRescalingInPlaceIsExact(t *testing.T) {
	for _, unaligned := range []string{"false", "true"} {
		synctest.Test(t, func(t *testing.T) {
			c := steadyCounter()
			run := start(t.Context(), t, c.build, quiet(2, "", unalignedKey, unaligned))
			for _, parallelism := range []int{5, 1, 3} {
				time.Sleep(700 * time.Millisecond)
				must(t, run.Rescale(t.Context(), parallelism))
			}
			must(t, run.Wait())
			if c.wantExact(t); run.Stats().Read != c.total {
				t.Errorf("%d records were read, of %d", run.Stats().Read, c.total)
			}
		})
	}
}
