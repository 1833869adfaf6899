package cluster_test

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

func same[T any](v T) T { return v }

func passOn[K comparable, T any](op *weir.Operator[K, T]) func(T) error {
	return func(v T) error { op.Emit(v); return nil }
}

func TestUnalignedBarriersOvertakeAcrossWorkers(t *testing.T) {
	c := newCounter(400_000)
	var slow atomic.Bool
	c.before = func(int) error {
		if slow.Load() {
			time.Sleep(20 * time.Millisecond) // an aligned barrier would wait for minutes
		}
		return nil
	}
	slow.Store(true)
	c.in.open.Store(1 << 60)
	r := newRig(t, c.build)
	r.lead("cluster.workers", "2", "execution.checkpointing.unaligned.enabled", "true")
	r.hire()
	r.hire()
	r.await("records in flight", func(s weir.Stats) bool { return s.Checkpoints >= 2 && s.Recent[s.Checkpoints-1].Size > 20_000 })
	r.run.Cancel()
	<-r.run.Done()
	slow.Store(false)
	r.must(r.runOn(3))
	c.finish(r)
}

func TestBlockedChannelHoldsUpNoOtherAndOnlySoManyRecords(t *testing.T) {
	const total = 300_000
	release, passed := make(chan struct{}), atomic.Int64{}
	r := newRig(t, func(job *weir.Job) {
		// The blocked input is last in a chain of its own, and shares a link with the other.
		stuck := weir.ProcessUnkeyed(weir.Rebalance(weir.Read(job, "stuck", generate.Source(total, same[int64]))), "wait",
			func(*weir.Subtask[int64]) func(int64) error { return func(int64) error { <-release; return nil } })
		free := weir.Read(job, "free", generate.Source(total, same[int64]))
		weir.Write(weir.Union(stuck, weir.Rebalance(free)), "out", inproc.ToFunc(func(context.Context, int64) error { passed.Add(1); return nil }))
	})
	r.lead("cluster.workers", "2", "execution.checkpointing.interval", "0")
	r.hire()
	r.hire()
	r.await("the other input", func(s weir.Stats) bool { return passed.Load() == total && s.Read >= total })
	if held := r.run.Stats().Read - total; held > 4*32*1024 {
		t.Errorf("%d records were read for a blocked operator", held)
	}
	close(release)
	r.must(r.run.Wait())
}

func TestLargeRecordsKeepTheirPlaceAmongWatermarks(t *testing.T) {
	type page struct {
		Number int64
		Text   string
	}
	out := inproc.NewCollector[window.Result[int64, int]]()
	text := strings.Repeat("x", 300<<10)
	r := newRig(t, func(job *weir.Job) {
		pages := weir.Read(job, "in", generate.Source(200, func(i int64) page { return page{i, text} }, generate.Splits(1)),
			weir.EventTime(func(p page) time.Time { return time.Unix(p.Number, 0) }, 0))
		windows := window.By(weir.KeyBy(pages, func(p page) int64 { return p.Number % 5 }), window.Tumbling(10*time.Second))
		weir.Write(window.Aggregate(windows, "size", func(n *int, p page) { *n += len(p.Text) }, nil), "out", out.Sink())
	})
	r.must(r.runOn(3))
	if got := out.Records(); len(got) != 100 || slices.ContainsFunc(got, func(w window.Result[int64, int]) bool { return w.Value != 2*len(text) }) {
		t.Errorf("%d windows, and %d late records", len(got), r.run.Stats().Late)
	}
}

func TestRecordsThatCannotTravelAreNamed(t *testing.T) {
	type job struct{ Run func() }
	r := newRig(t, func(j *weir.Job) {
		weir.Write(weir.Rebalance(weir.Read(j, "in", inproc.FromSlice([]job{{}}))), "out", inproc.NewCollector[job]().Sink())
	})
	r.wantError(weir.Run(t.Context(), "job", r.build, r.coordinator()), "data_test.go", "a cluster must encode", "Run")

	type hidden struct {
		Key int64 `weir:"-"`
	}
	r = newRig(t, func(j *weir.Job) {
		in := weir.Read(j, "in", generate.Source(100, func(i int64) hidden { return hidden{i} }))
		weir.Process(weir.KeyBy(in, func(h hidden) int64 { return h.Key }), "op", passOn)
	})
	r.wantError(r.runOn(2), "a key must depend only on the record's stored fields")

	r = newRig(t, func(j *weir.Job) {
		in := weir.Read(j, "in", inproc.FromSlice([]string{strings.Repeat("x", 65<<20)}))
		view := weir.Broadcast(in, "seen", func(*state.Broadcast[int, int], string) error { return nil })
		weir.ProcessUnkeyed(in, "op", func(op *weir.Subtask[int]) func(string) error {
			view.View(op)
			return func(string) error { return nil }
		})
	})
	r.wantError(r.runOn(2), "it takes 65 MB, and the limit is 64")
}

func TestSourcesWaitForABroadcastOnAllWorkers(t *testing.T) {
	const rules = 30_000
	out := inproc.NewCollector[int]()
	r := newRig(t, func(job *weir.Job) {
		table := weir.Broadcast(weir.Read(job, "rules", generate.Source(rules, same[int64], generate.Splits(2))), "table",
			func(m *state.Broadcast[int, int], _ int64) error { m.Set(0, m.Get(0)+1); return nil }).LoadFirst()
		in := weir.KeyBy(weir.Read(job, "in", generate.Source(100, same[int64], generate.Splits(3))), same)
		weir.Write(weir.Process(in, "op", func(op *weir.Operator[int64, int]) func(int64) error {
			view := table.View(op)
			return func(int64) error { op.Emit(view.Get(0)); return nil }
		}), "out", out.Sink())
	})
	r.must(r.runOn(3))
	if got := out.Records(); len(got) != 100 || slices.Min(got) != rules {
		t.Errorf("records saw %v rules", got)
	}
}

func TestAlignedSourcesKeepPaceAcrossWorkers(t *testing.T) {
	var slowAt, lead atomic.Int64
	r := newRig(t, func(job *weir.Job) {
		timing := weir.EventTime(time.UnixMilli, 0).Aligned("all", 5*time.Second)
		// The first split goes to the first worker, and the second to the other.
		in := weir.Read(job, "in", generate.Source(60_000, same[int64], generate.Splits(2)), timing)
		weir.ProcessUnkeyed(in, "op", func(op *weir.Subtask[int]) func(int64) error {
			return func(n int64) error {
				if op.Index() == 1 {
					lead.Store(max(lead.Load(), n-slowAt.Load()))
				} else if slowAt.Store(n); n%200 == 0 {
					time.Sleep(time.Millisecond)
				}
				return nil
			}
		})
	})
	if r.must(r.runOn(2)); lead.Load() > 5000+2*2*1024 {
		t.Errorf("one split was %d ms ahead", lead.Load())
	}
}

func TestAClusterIsObservedQueriedAndRescaledThroughItsCoordinator(t *testing.T) {
	c := newCounter(200_000)
	r := newRig(t, c.build)
	r.lead("cluster.workers", "2", "rest.token", "hunter2")
	r.hire()
	r.hire()
	for _, parallelism := range []int{3, 1} {
		c.advance(r)
		r.must(r.run.Rescale(t.Context(), parallelism))
		var s api.Status
		r.await("figures of all tasks", func(weir.Stats) bool {
			w, request := httptest.NewRecorder(), httptest.NewRequest("GET", "http://localhost/weir/status", nil)
			request.Header.Set("Authorization", "Bearer hunter2")
			r.run.Handler().ServeHTTP(w, request)
			r.must(json.Unmarshal(w.Body.Bytes(), &s))
			return !slices.ContainsFunc(s.Vertices[1].Subtasks, func(task api.Subtask) bool { return task.State != api.Running || task.Checkpoint == nil })
		})
		if len(s.Vertices[1].Subtasks) != parallelism || len(s.Workers) != 2 || s.Workers[0].Memory.Resident == 0 || s.Restarts != 0 {
			t.Errorf("%+v", s)
		}
		sum, committed := int64(0), len(c.out.Records())
		for key := range int64(500) {
			seen, _, err := weir.QueryValue[int64](t.Context(), r.run, "count", "seen", key)
			r.must(err)
			sum += seen
		}
		if sum < int64(committed) || sum > c.total {
			t.Errorf("the keys have seen %d records, and %d are committed", sum, committed)
		}
	}
	c.finish(r)
}
