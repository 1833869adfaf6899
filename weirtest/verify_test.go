package weirtest_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirtest"
)

var seeds = flag.Uint64("seeds", 2, "how many seeds each test of Verify tries")

// An upload of the changelog is tried again, which must take none of the job's time.
func TestJobWithItsOwnChangelogPasses(t *testing.T) {
	s := scenarios[slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == "ingestion time" })]
	a, b := weirtest.Input[event]("a"), weirtest.Input[event]("b")
	weirtest.Verify(t, func(job *weir.Job) { s.build(job, a, b) }, randomScript(0, 50, a, b), a, b,
		weirtest.Seed(0), weirtest.Trials(10), weirtest.Set("state.changelog.enabled", "true"))
}

func TestCorrectJobsPass(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			a, b := weirtest.Input[event]("a"), weirtest.Input[event]("b")
			inputs := []*weirtest.Source[event]{a, b}
			for seed := range *seeds {
				build := func(job *weir.Job) { s.build(job, a, b) }
				weirtest.Verify(t, build, randomScript(seed, 50, inputs...), a, b, weirtest.Seed(seed), weirtest.Trials(10))
			}
		})
	}
}

// counting numbers the records of each key, in the map that counts returns to a subtask.
func counting(in *weirtest.Source[event], job *weir.Job, counts func() map[string]int) {
	weirtest.Write(weir.Process(byKey(in.Read(job)), "count", func(op *weir.Operator[string, event]) func(event) error {
		seen := counts()
		return func(e event) error {
			seen[e.Key]++
			op.Emit(event{Key: e.Key, N: seen[e.Key]})
			return nil
		}
	}), "out")
}

func fewRecords(in *weirtest.Source[event]) func(*weirtest.Script) {
	return func(*weirtest.Script) { in.Send(event{Key: "a"}, event{Key: "b"}, event{Key: "a"}) }
}

var packageCounts = map[string]int{}

func TestPlainVariablesAreCaught(t *testing.T) {
	in := weirtest.Input[event]("in")
	for scope, build := range map[string]func(*weir.Job){
		"at package scope": func(job *weir.Job) { counting(in, job, func() map[string]int { return packageCounts }) },
		"One in build": func(job *weir.Job) {
			counts := map[string]int{}
			counting(in, job, func() map[string]int { return counts })
		},
		"in a setup": func(job *weir.Job) { counting(in, job, func() map[string]int { return map[string]int{} }) },
	} {
		for seed := range 3 * *seeds {
			failures := verifyFailures(t, build, fewRecords(in), in, weirtest.Seed(seed))
			mentions(t, failures, "plain variable", scope, "state.NewValue", `sink "out"`, "missing:", "unexpected:")
			if seed == 0 {
				t.Log(failures)
			}
		}
	}
}

func TestSeedReplaysAFailure(t *testing.T) {
	in := weirtest.Input[event]("in")
	build := func(job *weir.Job) { counting(in, job, func() map[string]int { return map[string]int{} }) }
	first := verifyFailures(t, build, fewRecords(in), in, weirtest.Seed(1))
	mentions(t, first, "what was disturbed", "at step", "-run '^TestSeedReplaysAFailure$'")
	t.Setenv("WEIRTEST_SEED", regexp.MustCompile(`WEIRTEST_SEED=(\d+)`).FindStringSubmatch(first)[1])
	equal(t, verifyFailures(t, build, fewRecords(in), in, weirtest.Seed(2)), first)
}

func TestComparisons(t *testing.T) {
	in := weirtest.Input[event]("in")
	build := weirtest.Operator(in, func(s *weir.Stream[event]) *weir.Stream[event] {
		return weir.Map(s, func(e event) event { return event{Key: e.Key, N: rand.Int()} })
	})
	failures := func(o weirtest.Option) string {
		return verifyFailures(t, build, fewRecords(in), in, weirtest.Seed(1), weirtest.Trials(2), o)
	}
	key := func(e event) string { return e.Key }
	equal(t, failures(weirtest.CompareBy("out", key)), "")
	mentions(t, failures(weirtest.Seed(1)), "two undisturbed runs differ", "CompareBy")
	mentions(t, failures(weirtest.Compare("out", func(_, _ []event) error { return errors.New("not my rule") })), "not my rule")
	mentions(t, failures(weirtest.CompareBy("typo", key)), `no sink "typo"`)
	mentions(t, failures(weirtest.CompareBy("out", func(n int) int { return n })), "cannot compare", "not int")
}

func TestDependenceOnParallelism(t *testing.T) {
	in := weirtest.Input[event]("in")
	build := weirtest.Operator(in, func(s *weir.Stream[event]) *weir.Stream[int] {
		return weir.ProcessUnkeyed(s, "size", func(op *weir.Subtask[int]) func(event) error {
			return func(event) error { op.Emit(op.Parallelism()); return nil }
		})
	})
	// Under the first seed, the first run to differ starts at parallelism 1 and is rescaled.
	for _, seed := range []uint64{3186969493, 1, 2} {
		mentions(t, verifyFailures(t, build, fewRecords(in), in, weirtest.Seed(seed)), "RescaleTo")
	}
	weirtest.Verify(t, build, fewRecords(in), in, weirtest.Parallelism(2), weirtest.RescaleTo(), weirtest.Seed(1), weirtest.Trials(8))
}

func TestVerifyNeedsAnInputForEachSource(t *testing.T) {
	in := weirtest.Input[event]("in")
	mentions(t, verifyFailures(t, weirtest.Operator(in, sum), func(*weirtest.Script) {}), "nothing to play")
	build := func(job *weir.Job) {
		weirtest.Write(weir.Union(in.Read(job), weir.Read(job, "real", inproc.FromSlice([]event{{}}), weir.IngestionTime[event]())), "out")
	}
	mentions(t, verifyFailures(t, build, fewRecords(in), in, weirtest.Seed(1)), `"real" has no Input`)
	weirtest.Verify(t, build, fewRecords(in), in, weirtest.Keep("real"), weirtest.Seed(1), weirtest.Trials(4))
}

func TestJobsThatRefuseUnalignedCheckpointsPass(t *testing.T) {
	in := weirtest.Input[event]("in")
	unstorable := weirtest.Operator(in, func(s *weir.Stream[event]) *weir.Stream[any] {
		return weir.Rebalance(weir.Map(s, func(e event) any { return e.Key }))
	})
	weirtest.Verify(t, unstorable, fewRecords(in), in, weirtest.Seed(1), weirtest.Trials(10))
	weirtest.Verify(t, weirtest.Operator(in, sum), fewRecords(in), in, weirtest.Seed(1), weirtest.Trials(10),
		weirtest.Set("execution.checkpointing.max-concurrent-checkpoints", "2"))
}
