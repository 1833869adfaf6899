package diagnosis_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/state"
)

// partitions is a source of four splits, each with the numbers 0, 1, 2… at 250 a second from the job's start.
type partitions struct {
	began  time.Time
	silent func(split string) bool
}

func (partitions) Splits(context.Context) ([]connector.Split, error) {
	return []connector.Split{{ID: "p0"}, {ID: "p1"}, {ID: "p2"}, {ID: "p3"}}, nil
}

func (p partitions) Open(_ context.Context, _ *connector.Task, s connector.Split) (connector.Reader[int], error) {
	r := &partition{partitions: p, id: s.ID}
	_, _ = fmt.Sscan(string(s.Position), &r.next)
	return r, nil
}

func (p partitions) timeOf(n int) time.Time {
	return p.began.Add(time.Duration(n) * 4 * time.Millisecond)
}

type partition struct {
	partitions
	id   string
	next int
}

func (r *partition) Read(_ context.Context, b *connector.Batch[int], limit int) error {
	for ; len(b.Records) < limit && !r.timeOf(r.next).After(time.Now()) && !r.silent(r.id); r.next++ {
		b.Records = append(b.Records, r.next)
	}
	return nil
}

func (r *partition) Position() ([]byte, error) { return fmt.Append(nil, r.next), nil }

func (r *partition) Close() error { return nil }

// A stage is a healthy job, whose faults begin after two seconds and a half.
type stage struct {
	silent, hot              string
	count, format            time.Duration // for each record
	write, snapshot          time.Duration
	storage                  func(name string) error // is asked before a file is created
	crash, aligned, assigned bool
	keys                     map[string]string
}

func (s stage) read(job *weir.Job, source partitions) *weir.Stream[int] {
	switch timing := weir.EventTime(source.timeOf, 0); {
	case s.aligned:
		return weir.Read(job, "orders", source, timing.Aligned("all", time.Second))
	case s.assigned:
		return weir.AssignTime(weir.Read(job, "orders", source), "clock", timing)
	default:
		return weir.Read(job, "orders", source, timing)
	}
}

// diagnose runs it for 20 s on a fake clock.
func (s stage) diagnose(t *testing.T) (status api.Status) {
	synctest.Test(t, func(t *testing.T) {
		began, crashed := time.Now(), atomic.Bool{}
		sick := func() bool { return time.Since(began) > 2500*time.Millisecond }
		spend := func(d time.Duration) error {
			if sick() {
				time.Sleep(d)
			}
			return nil
		}
		source := partitions{began, func(id string) bool { return id == s.silent && sick() }}
		build := func(job *weir.Job) {
			keyed := weir.KeyBy(s.read(job, source), func(n int) string {
				if s.hot != "" && n%2 == 0 {
					return s.hot
				}
				return fmt.Sprint("user-", n%997)
			})
			counts := weir.Process(keyed, "count", func(op *weir.Operator[string, int]) func(int) error {
				seen := state.NewValue[int](op, "seen")
				op.OnSnapshot(func(uint64) error { return spend(s.snapshot * time.Duration(op.Index()/3)) })
				return func(int) error {
					if s.crash && sick() && !crashed.Swap(true) {
						panic("no such currency")
					}
					seen.Set(seen.Get() + 1)
					op.Emit(seen.Get())
					return spend(s.count)
				}
			})
			formatted := weir.Map(counts, func(n int) int { _ = spend(s.format); return n })
			weir.Write(formatted, "warehouse", inproc.ToFunc(func(context.Context, int) error { return spend(s.write) }))
		}
		store := blob.Intercept(&blob.Memory{}, func(op blob.Op, name string, call func() error) error {
			if op == blob.OpCreate && s.storage != nil && sick() {
				if err := s.storage(name); err != nil {
					return err
				}
			}
			return call()
		})
		config := weir.Config{Parallelism: 4, Logger: slog.New(slog.DiscardHandler), Keys: map[string]string{"execution.checkpointing.data-inline-threshold": "0"}}
		for key, value := range s.keys {
			config.Keys[key] = value
		}
		run, err := weir.Start(engine.WithOverrides(t.Context(), &engine.Overrides{Store: store}), "shop", build, config)
		if err != nil {
			t.Fatal(err)
		}
		handler, answer, request := run.Handler(), httptest.NewRecorder(), httptest.NewRequest("GET", "http://localhost/weir/status", nil)
		time.Sleep(20200 * time.Millisecond)
		request.RemoteAddr = "127.0.0.1:1"
		handler.ServeHTTP(answer, request)
		run.Cancel()
		<-run.Done()
		if err := json.Unmarshal(answer.Body.Bytes(), &status); err != nil {
			t.Fatal(err)
		}
	})
	return status
}

func TestDiagnosisNamesEachFault(t *testing.T) {
	errFull := errors.New("no space left on device")
	under := func(prefix string, f func() error) func(string) error {
		return func(name string) error {
			if !strings.HasPrefix(name, prefix) {
				return nil
			}
			return f()
		}
	}
	full, hung := func() error { return errFull }, func() error { time.Sleep(time.Minute); return nil }
	for name, c := range map[string]struct {
		stage
		// want holds the topics that are more than information, each with parts of what is said of it.
		want map[string][]string
	}{
		"none": {},
		"slow sink": {stage{write: 20 * time.Millisecond}, map[string][]string{
			api.AboutBottleneck: {`Sink "warehouse" is the bottleneck: it is busy 100%`, "what feeds it waits", "the system that it writes to"},
			api.AboutCheckpoint: {"count -> Map at staged_test.go", "unaligned.enabled"},
		}},
		"slow sink, and barriers that overtake late": {stage{write: 20 * time.Millisecond, keys: map[string]string{
			"execution.checkpointing.unaligned.enabled": "true", "execution.checkpointing.aligned-checkpoint-timeout": "5min",
		}}, map[string][]string{
			api.AboutBottleneck: {`Sink "warehouse"`},
			api.AboutCheckpoint: {"Even an unaligned barrier waits"},
		}},
		"slow step in a chain": {stage{format: 20 * time.Millisecond, write: time.Millisecond, keys: map[string]string{"execution.checkpointing.interval": "1h"}}, map[string][]string{
			api.AboutBottleneck: {"Map at staged_test.go:", "Raise the parallelism"},
		}},
		"silent partition": {stage{silent: "p2"}, map[string][]string{
			api.AboutWatermark: {`Split "p2" of source "orders" holds the watermark at 2000-01-01 00:00:02`, "silent for 18 s", "IdleAfter"},
		}},
		"silent partition that pauses the others": {stage{silent: "p2", aligned: true}, map[string][]string{
			api.AboutWatermark: {`Split "p2"`, "others are 1.0 s ahead"},
		}},
		"silent partition before AssignTime": {stage{silent: "p2", assigned: true}, map[string][]string{
			api.AboutWatermark: {`/4 of operator "clock" holds the watermark`, "silent for 18 s"},
		}},
		"silent partition and slow sink": {stage{silent: "p2", write: 20 * time.Millisecond, keys: map[string]string{"execution.checkpointing.interval": "1h"}}, map[string][]string{
			api.AboutWatermark: {`Split "p2"`}, api.AboutBottleneck: {`Sink "warehouse"`},
		}},
		"hot key": {stage{hot: "<bot>", count: 1500 * time.Microsecond}, map[string][]string{
			api.AboutHotKey:     {`Key "<bot>" is hot`, `of the records of operator "count"`, "No parallelism divides one key"},
			api.AboutBottleneck: {`Operator "count" is the bottleneck`, "Only subtask"},
		}},
		"failing storage": {stage{storage: under("shared/", full), keys: map[string]string{"execution.checkpointing.tolerable-failed-checkpoints": "100"}}, map[string][]string{
			api.AboutCheckpoint: {"Checkpoint storage is failing, and no checkpoint has completed for 18 s", `operator "count"`, errFull.Error()},
		}},
		"failing storage, by default": {stage{storage: under("", full)}, map[string][]string{
			api.AboutCheckpoint: {"Checkpoint storage is failing", errFull.Error()},
			api.AboutRestart:    {errFull.Error()},
			api.AboutJob:        nil,
		}},
		"hung upload": {stage{storage: under("shared/", hung)}, map[string][]string{
			api.AboutCheckpoint: {`Checkpoint 3 has been going for 17 s, and is held up by the upload of the state of task "count`},
		}},
		"hung manifest": {stage{storage: under("chk-", hung)}, map[string][]string{
			api.AboutCheckpoint: {"Checkpoint 3 has been going for 17 s, and is held up by storage"},
		}},
		"stuck hook": {stage{snapshot: time.Minute}, map[string][]string{
			api.AboutCheckpoint: {"is held up by the cut of", "(4/4)"},
			api.AboutBottleneck: {`Operator "count"`, "Only subtask 4/4"},
		}},
		"slow hook": {stage{snapshot: 3 * time.Second, keys: map[string]string{"execution.checkpointing.min-pause": "2500ms", "execution.checkpointing.interval": "2500ms"}}, map[string][]string{
			api.AboutCheckpoint: {"took 3.0 s, mostly in the cut of", "(4/4)"},
			api.AboutBottleneck: nil,
		}},
		"panic": {stage{crash: true}, map[string][]string{
			api.AboutRestart: {`The job has had 1 restart. The last was 18 s ago, because of this: operator "count": panic: no such currency`},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			findings, said := c.diagnose(t).Diagnosis, map[string]string{}
			for _, f := range findings {
				if t.Log(f); f.Level != api.Info {
					said[f.Topic] += f.Text + " " + f.Advice + "\n"
				}
			}
			for topic := range said {
				if _, ok := c.want[topic]; !ok {
					t.Errorf("a false alarm about the %s", topic)
				}
			}
			for topic, parts := range c.want {
				if i := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(said[topic], part) }); i >= 0 {
					t.Errorf("nothing about the %s says %q", topic, parts[i])
				}
			}
			if len(findings) == 0 || (findings[0].Level == api.Info) != (len(said) == 0) {
				t.Error("the gravest finding is not first")
			}
		})
	}
}

func TestFiguresOfASteadyJob(t *testing.T) {
	s := stage{write: time.Millisecond, keys: map[string]string{"state.changelog.enabled": "true"}}.diagnose(t)
	near := func(what string, got, want float64) {
		t.Helper()
		if got < 0.9*want || got > 1.1*want {
			t.Errorf("%s is %v, want about %v", what, got, want)
		}
	}
	source, chain := s.Vertices[0], s.Vertices[1]
	near("the rate of reading", s.Read.Rate, 1000)
	near("the rate of writing", s.Written.Rate, 1000)
	near("the source's output", float64(source.Out.Total), 20200)
	near("the middle operator's input", chain.Operators[1].In.Rate, 1000)
	near("the watermark's advance", float64(*chain.Watermark-int64(s.Started)), 20200)
	var busy, size float64
	for _, task := range chain.Subtasks {
		busy, size = busy+task.Busy, size+float64(task.Checkpoint.Size)
		near("the sum of a task's shares", task.Busy+task.Idle+task.BackPressured, 1)
		near("the parts of a changelog", float64(task.Changelog.BaseSize+task.Changelog.LogSize), float64(task.Checkpoint.Size))
	}
	near("the time that all sinks take", busy, 1)
	near("the state's size", float64(s.Checkpoints.Latest.Size), size)
	if c, u := s.Checkpoints, s.Workers[0].Uploads; c.Completed != 20 || len(c.History) != 10 || !c.History[1].Discarded || c.History[0].Discarded || u.Segments < 80 || u.Queued != 0 {
		t.Errorf("%+v\n%+v", c, u)
	}
	if len(chain.HotKeys) > 0 && chain.HotKeys[0].Share > 0.1 || chain.Inputs[0] != (api.Input{From: source.ID, Route: "hash"}) {
		t.Errorf("%+v", chain)
	}
}
