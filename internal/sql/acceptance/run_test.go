package acceptance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/display"
	"github.com/weir/weir/internal/sql/parser"
	"github.com/weir/weir/internal/sql/planner"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/session"
	"github.com/weir/weir/internal/sql/table"
)

// A storage is one way to keep and checkpoint state.
type storage struct {
	name string
	keys map[string]string
}

// storages has each backend plain, with the changelog and with unaligned checkpoints.
var storages = func() (all []storage) {
	for _, checkpoints := range []storage{
		{"", nil},
		{"+changelog", map[string]string{"state.changelog.enabled": "true", "state.changelog.periodic-materialize.interval": "70 ms"}},
		{"+unaligned", map[string]string{"execution.checkpointing.unaligned.enabled": "true"}},
	} {
		for _, backend := range []string{"hashmap", "rocksdb", "forst"} {
			all = append(all, storage{backend + checkpoints.name, config.Merge(map[string]string{keyBackend: backend}, checkpoints.keys)})
		}
	}
	return all
}()

const keyBackend = "state.backend.type"

func (s storage) onDisk() bool { return s.keys[keyBackend] != "hashmap" }

// holding returns the storage with a working set of some size, if it has one.
func (s storage) holding(size string) storage {
	if s.onDisk() {
		s.keys = config.Merge(s.keys, map[string]string{"state.backend.working-set.size": size})
	}
	return s
}

// With these a checkpoint is taken only on request, and no restart hides a failure.
var baseKeys = map[string]string{"execution.checkpointing.interval": "0", "restart-strategy.type": "none"}

// patience is how long a process may take, by the fake clock.
const patience = time.Hour

// A life is one process of a job. It resumes from the last checkpoint of the one before.
type life struct {
	parallelism int
	// stops says that it ends with a checkpoint. Otherwise it reads on after one, and crashes.
	stops bool
}

// A trial is one way to run a script, which ends in a query or an INSERT.
type trial struct {
	script     string
	connectors map[string]table.Connector // besides those built in
	storage    storage
	// The last life runs to the end. Each of the others gets through about a fifth of the records.
	lives   []life
	records int64
}

// An outcome is a query's final table as lines of JSON, and the figures of each life.
type outcome struct {
	rows  []string
	stats []weir.Stats
}

// resumed reports whether each life but the first went on from a checkpoint in the middle of the input.
func (o outcome) resumed(tr trial) bool {
	return len(o.stats) == len(tr.lives) && !slices.ContainsFunc(o.stats[1:], func(s weir.Stats) bool {
		return s.RestoredFrom == "" || s.Read == 0 || s.Read >= tr.records
	})
}

// A world is all that outlives the processes of a trial.
type world struct {
	trial
	session session.Session
	last    session.Outcome
	store   blob.Memory
	shown   atomic.Pointer[[]string]

	awaited atomic.Int64  // records that have yet to be read
	arrived chan struct{} // signals that they have been
}

func (tr trial) run(t *testing.T) (o outcome, err error) {
	synctest.Test(t, func(*testing.T) {
		w := &world{trial: tr, arrived: make(chan struct{}, 1)}
		err = w.prepare()
		for i := 0; err == nil && (i == 0 || !o.stats[i-1].Finished); i++ {
			var stats weir.Stats
			stats, err = w.live(tr.lives[i], i == len(tr.lives)-1)
			o.stats = append(o.stats, stats)
		}
		if shown := w.shown.Load(); shown != nil {
			o.rows = *shown
		} else if err == nil && w.last.Query != nil {
			err = errors.New("the query showed no table")
		}
	})
	return o, err
}

func (w *world) prepare() error {
	w.session = session.New(config.Merge(baseKeys, w.storage.keys), slog.New(slog.DiscardHandler))
	maps.Copy(w.session.Connectors, w.connectors)
	for name, c := range w.session.Connectors {
		if c.Source != nil && len(w.lives) > 1 {
			w.session.Connectors[name] = w.metered(c)
		}
	}
	statements, err := parser.Parse(&ast.Source{Name: "script", Text: w.script})
	for i := 0; err == nil && i < len(statements); i++ {
		w.last, err = w.session.Execute(statements[i])
	}
	return err
}

// metered spreads a connector's records over a second or so, and counts them.
func (w *world) metered(c table.Connector) table.Connector {
	open := c.Source
	count := func(in, out *connector.Batch[row.Record], _ func(int) string) error {
		out.Records, out.Times = append(out.Records, in.Records...), append(out.Times, in.Times...)
		n := int64(len(in.Records))
		if left := w.awaited.Add(-n); left <= 0 && left+n > 0 {
			w.arrived <- struct{}{}
		}
		return nil
	}
	c.Source = func(spec *table.Spec) (table.Source, error) {
		s, err := open(spec)
		s.Source, s.Rate = table.Adapt(s.Source, func() table.Converter[row.Record, row.Record] { return count }), float64(w.records)
		return s, err
	}
	return c
}

func (w *world) build(job *weir.Job) {
	if p, err := w.plan(); err != nil {
		engine.GraphOf(job).Fail(err)
	} else {
		p.Add(job)
	}
}

func (w *world) plan() (planner.Plan, error) {
	if w.last.Query == nil {
		return w.session.Inserts(planner.New(), w.last.Inserts)
	}
	q, err := w.session.Query(w.last.Query)
	if err != nil {
		return planner.Plan{}, err
	}
	return planner.New().Table(q.Query, q.Settings, func(rows []row.Row) {
		printer, lines := display.New(q.Fields(), q.Settings.Zone), make([]string, len(rows))
		for i, r := range rows {
			lines[i] = string(printer.AppendJSON(nil, r))
		}
		w.shown.Store(&lines)
	})
}

// live runs one process.
func (w *world) live(l life, last bool) (weir.Stats, error) {
	var dead atomic.Bool
	store := blob.Intercept(&w.store, func(_ blob.Op, _ string, call func() error) error {
		if dead.Load() {
			return errors.New("the process has died")
		}
		return call()
	})
	ctx, cancel := context.WithTimeout(engine.WithOverrides(context.Background(), &engine.Overrides{Store: store}), patience)
	defer cancel()
	w.shown.Store(nil)
	w.expect(w.records / 5)
	job, err := weir.Start(ctx, "test", w.build, weir.Config{Parallelism: l.parallelism, Keys: w.session.Keys(), Logger: w.session.Log})
	if err != nil {
		return weir.Stats{}, err
	}
	if !last {
		// The checkpoint races the batch that was just read, so an unaligned one finds records in flight.
		if w.await(job); l.stops {
			err = job.Stop(ctx)
		} else if err = job.Checkpoint(ctx); err == nil {
			w.expect(w.records / 20)
			w.await(job)
			if synctest.Wait(); !job.Stats().Finished {
				dead.Store(true)
				job.Cancel()
			}
		}
	}
	if errors.Is(err, weir.ErrEnded) {
		err = nil
	}
	if failure := job.Wait(); !dead.Load() {
		err = errors.Join(err, failure)
	}
	stats := job.Stats()
	if err == nil && last && !stats.Finished {
		err = fmt.Errorf("the job had not finished after %v", patience)
	}
	return stats, err
}

func (w *world) expect(records int64) {
	w.awaited.Store(0)
	select {
	case <-w.arrived:
	default:
	}
	w.awaited.Store(max(records, 1))
}

func (w *world) await(job *weir.Execution) {
	select {
	case <-w.arrived:
	case <-job.Done():
	}
}

// difference compares two multisets of rows, and returns nothing if they are equal.
func difference(got, want []string) string {
	const most = 10
	extra := map[string]int{}
	for _, r := range got {
		extra[r]++
	}
	for _, r := range want {
		extra[r]--
	}
	maps.DeleteFunc(extra, func(_ string, n int) bool { return n == 0 })
	if len(extra) == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "got %d rows, want %d; too many (+) and too few (-):", len(got), len(want))
	for _, r := range slices.Sorted(maps.Keys(extra))[:min(len(extra), most)] {
		fmt.Fprintf(&b, "\n%+d %s", extra[r], r)
	}
	return b.String()
}
