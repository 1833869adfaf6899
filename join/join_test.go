package join_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/join"
	"github.com/weir/weir/weirtest"
)

func TestUnmatchedRecordWaitsForItsLastPossiblePartner(t *testing.T) {
	r := newRig()
	r.run(t, r.build(left, 0, 10), func() {
		send(r.left, event{1, 1, 100}, event{2, 2, 100})
		r.watermark(110)
		send(r.right, event{3, 1, 110})
		r.expect(t, row{Left: 1, Right: 3, At: 110})
		r.watermark(111)
		r.expect(t, row{Left: 2, At: 111})
		r.expectEntries(t, 0)
	})
}

func TestLateRecordsAreCountedWithoutASideOutput(t *testing.T) {
	r := newRig()
	r.run(t, func(job *weir.Job) { weirtest.Write(full.join(r.between(job, -10, 10)), "rows") }, func() {
		r.watermark(100)
		send(r.left, event{1, 1, 99})
		send(r.right, event{2, 1, 99})
		r.End()
		r.expect(t)
		if late := r.Stats().Late; late != 2 {
			t.Errorf("%d records were counted as late, want 2", late)
		}
	})
}

func TestShortLivedKeysLeaveNothing(t *testing.T) {
	testenv.EachStorage(t, func(t *testing.T, s testenv.Storage) {
		keys := int64(6000)
		if s != testenv.Storages[0] {
			keys = 1500
		}
		for _, k := range kinds {
			t.Run(k.name, func(t *testing.T) {
				clock := weirtest.Input[event]("clock")
				weirtest.Run(t, func(job *weir.Job) {
					// A third of the keys are on the left only, a third on the right only.
					input := func(name string, first int) *weir.KeyedStream[int, event] {
						events := generate.Source(2*keys/3, func(i int64) event { return event{1, first + int(i), int64(first) + i} })
						timed := weir.Read(job, name, events, weir.EventTime(func(e event) time.Time { return time.UnixMilli(e.At) }, 0))
						if first == 0 {
							timed = weir.Union(timed, clock.Read(job))
						}
						return weir.KeyBy(timed, event.key)
					}
					k.join(join.Between(input("left", 0), input("right", int(keys/3)), -time.Second, time.Second))
				}, func(job *weirtest.Job) {
					if n := job.Entries("join"); int64(n) < 2*keys {
						t.Errorf("only %d entries are held while the watermark stands still", n)
					}
					before := job.Checkpoint().Size
					clock.Watermark(time.UnixMilli(keys + 1000))
					if n := job.Entries("join"); n != 0 {
						t.Errorf("%d entries are left", n)
					}
					for range 2 { // for any changelog to be materialized
						job.Advance(3 * time.Second)
						job.Checkpoint()
					}
					if after := job.Checkpoint().Size; after > before/100 {
						t.Errorf("checkpoints hold %d bytes, and held %d with all the keys", after, before)
					}
				}, testenv.Options[weirtest.Option](weirtest.Set, s.Keys(), clock, weirtest.Parallelism(2))...)
			})
		}
	})
}

func TestRecordsDoNotAllocate(t *testing.T) {
	testenv.OwnStorage(t) // reading a store does allocate
	const events = 50_000
	steady := func(i int64) event { return event{ID: int(i/16%2) + 1, Key: int(i % 16), At: i} }
	for _, k := range []kind{inner, full} {
		allocations := testing.AllocsPerRun(1, func() { joinEvents(t, k, events, steady, 40*time.Millisecond) })
		if allocations > events/2 {
			t.Errorf("the %s join made %v allocations for %d events", k.name, allocations, events)
		}
	}
}

func TestNarrowerBoundsAfterARestore(t *testing.T) {
	r := newRig()
	r.run(t, r.build(left, 0, 100), func() {
		send(r.left, event{1, 1, 0})
		r.watermark(50)
		if err := r.Upgrade(r.build(left, 0, 10)); err != nil {
			t.Fatal(err)
		}
		send(r.right, event{2, 1, 50})
		r.watermark(101)
		got := weirtest.Output[row](r.Job, "rows")
		if len(got) != 1 || got[0].Left != 1 || got[0].Right != 0 || got[0].Late {
			t.Errorf("got %+v, want the left event alone and in time", got)
		}
		r.expectEntries(t, 0)
	})
}

func TestWiderBoundsAfterARestore(t *testing.T) {
	r := newRig()
	r.run(t, r.build(left, 0, 10), func() {
		send(r.left, event{1, 1, 0}, event{2, 2, 0})
		if err := r.Upgrade(r.build(left, 0, 100)); err != nil {
			t.Fatal(err)
		}
		r.watermark(50)
		send(r.right, event{3, 1, 60})
		r.watermark(101)
		r.expect(t, row{Left: 1, Right: 3, At: 60}, row{Left: 2, At: 101})
		r.expectEntries(t, 0)
	})
}

func TestResultsMayHoldThePointers(t *testing.T) {
	for _, reuse := range []string{"false", "true"} {
		t.Run("object reuse "+reuse, func(t *testing.T) {
			r := newRig()
			r.run(t, func(job *weir.Job) {
				partners := join.Left(r.between(job, 0, 10), "join", func(_ event, r *event) *event { return r })
				weirtest.Write(weir.Map(partners, (*event).id), "ids")
			}, func() {
				send(r.right, event{1, 1, 5}, event{2, 1, 5}, event{3, 1, 5})
				send(r.left, event{4, 1, 0})
				if got := weirtest.Output[int](r.Job, "ids"); !slices.Equal(got, []int{1, 2, 3}) {
					t.Errorf("got the partners %v, want 1, 2 and 3", got)
				}
			}, weirtest.Set("pipeline.object-reuse", reuse))
		})
	}
}

func TestSurvivesFailures(t *testing.T) {
	r := newRig()
	weirtest.Verify(t, r.build(full, -3, 5), func(*weirtest.Script) {
		for i := range 12 {
			send(r.left, event{2*i + 1, i % 3, int64(3 * i)})
			send(r.right, event{2*i + 2, i % 4, int64(2 * i)})
			r.watermark(int64(3*i - 9))
		}
	}, r.left, r.right)
}

func TestRecordWithoutATimeEndsTheJob(t *testing.T) {
	r := newRig()
	r.run(t, func(job *weir.Job) {
		timeless := weir.ProcessUnkeyed(r.left.Read(job), "forget", func(op *weir.Subtask[event]) func(event) error {
			return func(e event) error { op.EmitAt(e, time.Time{}); return nil }
		})
		inner.join(join.Between(weir.KeyBy(timeless, event.key), weir.KeyBy(r.right.Read(job), event.key), 0, 0))
	}, func() {
		send(r.left, event{1, 7, 0})
		if err, want := r.Err(), `"join": a record has no event time`; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	})
}

func TestMistakes(t *testing.T) {
	type stream = *weir.KeyedStream[int, event]
	for want, build := range map[string]func(timed, untimed stream){
		"its lower bound, 1s, is above its upper bound, 0s": func(s, _ stream) { inner.join(join.Between(s, s, time.Second, 0)) },
		"its bounds must be in whole milliseconds":          func(s, _ stream) { inner.join(join.Between(s, s, 0, time.Microsecond)) },
		"one of its inputs has none":                        func(s, untimed stream) { inner.join(join.Between(s, untimed, 0, 0)) },
		"it needs a function": func(s, _ stream) {
			join.Full[int, event, event, row](join.Between(s, s, 0, 0), "join", nil)
		},
	} {
		err := weir.Run(context.Background(), "mistake", func(job *weir.Job) {
			none := inproc.FromSlice[event](nil)
			build(weir.KeyBy(weir.Read(job, "timed", none, weir.IngestionTime[event]()), event.key),
				weir.KeyBy(weir.Read(job, "untimed", none), event.key))
		}, weir.Config{})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "_test.go:") {
			t.Errorf("got %v, want %q and the caller's line", err, want)
		}
	}
}
