package weirtest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/state"
	"github.com/weir/weir/weirtest"
	"github.com/weir/weir/window"
)

func numbers(events []event) (ns []int) {
	for _, e := range events {
		ns = append(ns, e.N)
	}
	return ns
}

func TestOutputIsExactlyOnce(t *testing.T) {
	in := weirtest.Input[event]("in")
	weirtest.Run(t, weirtest.Operator(in, sum), func(job *weirtest.Job) {
		in.Send(event{Key: "a", N: 1}, event{Key: "a", N: 2})
		equal(t, weirtest.Committed[event](job, "out"), nil)
		if c := job.Checkpoint(); c.Size == 0 {
			t.Errorf("the checkpoint has no size: %+v", c)
		}
		in.Send(event{Key: "a", N: 3})
		equal(t, numbers(weirtest.Take[event](job, "out")), []int{1, 3, 6})

		job.Crash()
		job.Crash()
		equal(t, job.Stats().Read, 1)
		equal(t, weirtest.Take[event](job, "out"), nil)
		equal(t, numbers(weirtest.Committed[event](job, "out")), []int{1, 3})

		job.Rescale(3)
		in.Send(event{Key: "a", N: 0})
		equal(t, numbers(weirtest.Take[event](job, "out")), []int{6})
		in.End()
		equal(t, job.Stats().Finished, true)
		equal(t, numbers(weirtest.Output[event](job, "out")), []int{1, 3, 6, 6})
		equal(t, weirtest.Committed[event](job, "out"), weirtest.Output[event](job, "out"))
	}, in, weirtest.Parallelism(2))
}

func TestReplayKeepsTheOrderAcrossInputs(t *testing.T) {
	a, b := weirtest.Input[event]("a"), weirtest.Input[event]("b")
	failed := false
	weirtest.Run(t, func(job *weir.Job) {
		weirtest.Write(weir.TryMap(sum(weir.Union(a.Read(job), b.Read(job))), func(e event) (int, error) {
			if e.N == 15 && !failed {
				failed = true
				return 0, errors.New("a passing fault")
			}
			return e.N, nil
		}), "out")
	}, func(job *weirtest.Job) {
		for i, in := range []*weirtest.Source[event]{a, b, b, a, b, a} {
			in.Send(event{N: i + 1})
		}
		equal(t, job.Stats().Restarts, 1)
		equal(t, weirtest.Output[int](job, "out"), []int{1, 3, 6, 10, 15, 21})
		job.Crash()
		equal(t, weirtest.Output[int](job, "out"), []int{1, 3, 6, 10, 15, 21})
	}, a, b)
}

func TestSplitsHoldTheWatermarkUntilIdle(t *testing.T) {
	first := weirtest.Input[event]("in")
	other := first.NewSplit()
	weirtest.Run(t, func(job *weir.Job) {
		totals := window.Aggregate(window.By(byKey(first.Read(job, eventTime)), window.Tumbling(10*time.Second)), "windows", add, merge)
		weirtest.Write(weir.Map(totals, func(r window.Result[string, int]) int { return r.Value }), "out")
	}, func(job *weirtest.Job) {
		first.Send(event{N: 1, At: second(1)}, event{N: 2, At: second(15)})
		equal(t, weirtest.Output[int](job, "out"), nil)
		other.Idle()
		equal(t, weirtest.TimedOutput[int](job, "out"), []weirtest.Timed[int]{{Record: 1, Time: second(10).Add(-time.Millisecond)}})
		job.Rescale(2)
		first.Watermark(second(20))
		equal(t, weirtest.Output[int](job, "out"), []int{1, 2})
	}, first)
}

func TestClockAndKeyedState(t *testing.T) {
	in := weirtest.Input[event]("in")
	weirtest.Run(t, weirtest.Operator(in, remind), func(job *weirtest.Job) {
		in.SendAt(second(1), event{Key: "a", N: 7}, event{Key: "a", N: 8})
		equal(t, weirtest.List[int](job, "remind", "recent", "a"), []int{7, 8})
		equal(t, weirtest.Timers(job, "remind", "soon", "a"), []time.Time{second(4)})
		equal(t, weirtest.Timers(job, "remind", "later", "a"), []time.Time{second(30)})
		seen, ok := weirtest.Value[int](job, "remind", "seen", "a")
		equal(t, []any{seen, ok}, []any{2, true})
		equal(t, job.Entries("remind"), 5)

		job.Advance(time.Hour)
		equal(t, job.Now(), second(3600))
		equal(t, weirtest.Output[event](job, "out"), []event{{"a[7 8]", 2, second(30)}})
		in.Watermark(second(10))
		_, ok = weirtest.Value[int](job, "remind", "seen", "a")
		equal(t, ok, false)
		equal(t, job.Entries("remind"), 0)
	}, in, weirtest.StartAt(epoch), weirtest.Parallelism(2))
}

func TestMapsAndOperatorState(t *testing.T) {
	in := weirtest.Input[event]("in")
	weirtest.Run(t, weirtest.Operator(in, func(s *weir.Stream[event]) *weir.Stream[int] {
		tally(s)
		latest := weir.Broadcast(s, "latest", func(m *state.Broadcast[string, int], e event) error { m.Set(e.Key, e.N); return nil })
		return weir.ProcessUnkeyed(s, "keep", func(op *weir.Subtask[int]) func(event) error {
			latest.View(op)
			kept := state.NewSplitList[int](op, "kept")
			return func(e event) error { kept.Add(e.N); return nil }
		})
	}), func(job *weirtest.Job) {
		in.Send(event{Key: "a", N: 1}, event{Key: "a", N: 2}, event{Key: "a", N: 2})
		job.Rescale(2)
		equal(t, weirtest.Map[int, int](job, "tally", "counts", "a"), map[int]int{1: 1, 2: 2})
		equal(t, weirtest.OperatorList[int](job, "keep", "kept"), [][]int{{1, 2}, {2}})
		job.End()
		equal(t, weirtest.Broadcast[string, int](job, "keep", "latest"), map[string]int{"a": 2})
	}, in)
}

func TestStateIsFoundHoweverItIsStored(t *testing.T) {
	in := weirtest.Input[event]("in")
	for _, storage := range []weirtest.Option{
		weirtest.Set("execution.checkpointing.data-inline-threshold", "0"),
		weirtest.Set("execution.checkpointing.data-inline-threshold", "1 mb"),
		weirtest.Set("execution.checkpointing.unaligned.enabled", "true"),
	} {
		failures := runFailures(t, weirtest.Operator(in, sum), func(job *weirtest.Job) {
			in.Send(event{Key: "a", N: 1}, event{Key: "a", N: 2})
			total, _ := weirtest.Value[int](job, "sum", "total", "a")
			equal(t, total, 3)
			job.Entries("1") // under which a manifest lists the records in flight to "sum"
		}, in, storage, weirtest.Parallelism(2))
		mentions(t, failures, `no operator "1"; the job has ["in" "sum" "out"]`)
	}
}

func TestUpgrade(t *testing.T) {
	in := weirtest.Input[event]("in")
	weirtest.Run(t, weirtest.Operator(in, sum), func(job *weirtest.Job) {
		in.Send(event{N: 5})
		mentions(t, job.Upgrade(weirtest.Operator(in, tally)).Error(), `"sum"`)
		in.Send(event{N: 5})
		equal(t, job.Upgrade(weirtest.Operator(in, tally), weirtest.Set("execution.state-recovery.ignore-unclaimed-state", "true")), nil)
		in.Send(event{N: 5})
		equal(t, numbers(weirtest.Output[event](job, "out")), []int{5, 10, 1})
	}, in)
}

func TestRecordsAreCopiedForEachReading(t *testing.T) {
	in := weirtest.Input[[]int]("in")
	weirtest.Run(t, weirtest.Operator(in, func(s *weir.Stream[[]int]) *weir.Stream[int] {
		return weir.Map(s, func(ns []int) int { ns[0]++; return ns[0] })
	}), func(job *weirtest.Job) {
		record := []int{1}
		in.Send(record)
		record[0] = 9
		job.Crash()
		equal(t, weirtest.Output[int](job, "out"), []int{2})
	}, in)
}

func TestSlowOperatorCatchesUpAsTimePasses(t *testing.T) {
	in := weirtest.Input[int]("in")
	weirtest.Run(t, weirtest.Operator(in, func(s *weir.Stream[int]) *weir.Stream[int] {
		return weir.Map(s, func(n int) int { time.Sleep(time.Second); return n })
	}), func(job *weirtest.Job) {
		in.Send(1, 2, 3, 4)
		job.Advance(4 * time.Second)
		equal(t, weirtest.Output[int](job, "out"), []int{1, 2, 3, 4})
	}, in)
}

func TestKeptSinkAndRealSource(t *testing.T) {
	kept := inproc.NewCollector[int]()
	weirtest.Run(t, func(job *weir.Job) {
		weir.Write(weir.Read(job, "in", inproc.FromSlice([]int{1, 2})), "out", kept.Sink())
	}, func(*weirtest.Job) { equal(t, kept.Records(), []int{1, 2}) }, weirtest.Keep("out"))
}

func TestMistakesFailTheTest(t *testing.T) {
	in := weirtest.Input[event]("in")
	for want, test := range map[string]func(*weirtest.Job){
		`no sink "typo"; the job has ["out"]`: func(job *weirtest.Job) { weirtest.Output[event](job, "typo") },
		"weirtest_test.event, not int":        func(job *weirtest.Job) { in.Send(event{}); weirtest.Output[int](job, "out") },
		`no operator "typo"`:                  func(job *weirtest.Job) { job.Entries("typo") },
		`the operator has ["total"]`:          func(job *weirtest.Job) { weirtest.Value[int](job, "sum", "typo", "a") },
		`its kind is "value"`:                 func(job *weirtest.Job) { weirtest.List[int](job, "sum", "total", "a") },
		`state "total": key`:                  func(job *weirtest.Job) { weirtest.Value[int](job, "sum", "total", 1) },
		`state "total"`:                       func(job *weirtest.Job) { weirtest.Value[string](job, "sum", "total", "a") },
		"in.Idle(): the input has ended":      func(*weirtest.Job) { in.End(); in.Idle() },
		"cannot go back":                      func(job *weirtest.Job) { job.Advance(-1) },
		"the job failed":                      func(*weirtest.Job) { in.SendAt(time.Time{}, event{}) },
	} {
		mentions(t, runFailures(t, weirtest.Operator(in, sum), test, in), want)
	}
	for want, options := range map[string][]weirtest.Option{
		`input "typo" matches no source`: {in, weirtest.Input[event]("typo")},
		"the test's input does not":      {weirtest.Input[int]("in")},
		"two inputs":                     {in, weirtest.Input[event]("in")},
		"pass its input":                 {},
		`Keep("typo")`:                   {in, weirtest.Keep("typo")},
		"cannot start before":            {in, weirtest.StartAt(time.Unix(0, 0))},
		"at least 1":                     {in, weirtest.Parallelism(0)},
		"no.such.key":                    {in, weirtest.Set("no.such.key", "1")},
	} {
		mentions(t, runFailures(t, weirtest.Operator(in, sum), func(*weirtest.Job) {}, options...), want)
	}
}

func TestErrorThatWasAskedForIsNoFailure(t *testing.T) {
	in := weirtest.Input[event]("in")
	weirtest.Run(t, weirtest.Operator(in, sum), func(job *weirtest.Job) {
		equal(t, job.Err(), nil)
		in.SendAt(time.Time{}, event{})
		mentions(t, job.Err().Error(), "no event time")
	}, in)
}

func TestGoroutineLeftBehind(t *testing.T) {
	in := weirtest.Input[int]("in")
	build := weirtest.Operator(in, func(s *weir.Stream[int]) *weir.Stream[int] {
		return weir.ProcessUnkeyed(s, "leak", func(op *weir.Subtask[int]) func(int) error {
			op.OnOpen(func(context.Context) error {
				go func() { <-make(chan int) }()
				return nil
			})
			return func(int) error { return nil }
		})
	})
	mentions(t, runFailures(t, build, func(*weirtest.Job) {}, in), "left behind", "job_test.go")
}
