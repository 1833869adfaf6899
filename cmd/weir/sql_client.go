package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/display"
	"github.com/weir/weir/internal/sql/planner"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/session"
	"github.com/weir/weir/internal/sql/table"
)

// The ways to show a query.
const (
	asTable     = "table"
	asJSON      = "json"
	asChangelog = "changelog"
)

// A sqlClient runs one script after another.
type sqlClient struct {
	session session.Session
	command *weir.Command
	out     io.Writer
	result  string // empty for the default
	name    string
	named   map[string]int // how many jobs have had each name
}

func (c *sqlClient) start() error {
	keys, err := config.WithEnvironment(c.command.Config.Keys)
	if err == nil {
		c.session, c.named = session.New(keys, c.command.Config.Logger), map[string]int{}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			_, mistake := config.Check(key, keys[key]) // one by one, since a SET may complete them
			err = errors.Join(err, mistake)
		}
	}
	return err
}

// A task is a statement that has been checked, and has something to show or to run.
type task struct {
	session.Outcome
	session session.Session // as the statement found it
	at      ast.Span
	result  string
	bounded bool
}

// runScript checks all statements before it runs any, so that a mistake in the last does not waste the first.
// After such a mistake none has had an effect.
func (c *sqlClient) runScript(ctx context.Context, sources ...*ast.Source) (finished bool, err error) {
	before := c.session
	tasks, err := c.check(sources)
	if err != nil {
		c.session = before
		return false, err
	}
	for _, t := range tasks {
		if finished, err := c.run(ctx, t); !finished || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (c *sqlClient) check(sources []*ast.Source) (tasks []task, err error) {
	var previous *task // the latest job
	for _, source := range sources {
		statements, err := c.session.Parse(source)
		if err != nil {
			return nil, err
		}
		for _, statement := range statements {
			t := task{at: statement.Where(), result: c.result}
			if t.Outcome, err = c.session.Execute(statement); err != nil {
				return nil, err
			}
			if t.session = c.session; t.Query != nil || t.Inserts != nil {
				if err := cmp.Or(t.check(), c.mayFollow(previous, t)); err != nil {
					return nil, err
				}
				previous = &t
			}
			tasks = append(tasks, t)
		}
	}
	return tasks, nil
}

func (c *sqlClient) mayFollow(previous *task, t task) error {
	const remedy = "to run several INSERTs as one job, put them in EXECUTE STATEMENT SET BEGIN … END"
	switch keys := t.session.Keys(); {
	case previous == nil:
	case !previous.bounded:
		return t.at.Errorf("this would never run, since the job at %s has no end; %s", previous.at.Place(), remedy)
	case keys[config.KeyRole] != "" || c.command.Config.From != "":
		return t.at.Errorf("this is a second job, and --role and -s are for one; %s", remedy)
	}
	return nil
}

// check plans the job once, to find its mistakes and whether it ends.
func (t *task) check() error {
	trial := *t
	trial.session.Log = slog.New(slog.DiscardHandler) // warnings come when it is built
	p, _, err := trial.plan(nil)
	if t.bounded = p.Bounded; err != nil || t.result != "" {
		return err
	}
	if t.result = asTable; !t.bounded {
		t.result, trial.result = asChangelog, asChangelog
		_, _, err = trial.plan(nil)
	}
	return err
}

func (t task) plan(show func([]row.Row)) (p planner.Plan, q session.Query, err error) {
	if t.Query == nil {
		p, err = t.session.Inserts(planner.New(), t.Inserts)
	} else if q, err = t.session.Query(t.Query); err == nil && t.result == asChangelog {
		p, err = planner.New().Changes(q.Query, q.Settings)
	} else if err == nil {
		p, err = planner.New().Table(q.Query, q.Settings, show)
	}
	return p, q, err
}

// run reports whether the statement came to its end.
func (c *sqlClient) run(ctx context.Context, t task) (finished bool, err error) {
	if t.Query == nil && t.Inserts == nil {
		_, err := io.WriteString(c.out, t.Text)
		return true, err
	}
	command := *c.command
	command.Config.Keys = t.session.Keys()
	name := cmp.Or(command.Config.Keys[config.KeyJobName], c.name)
	delete(command.Config.Keys, config.KeyJobName)
	if c.named[name]++; c.named[name] > 1 {
		name = fmt.Sprint(name, "-", c.named[name])
	}

	var query session.Query
	var rows atomic.Pointer[[]row.Row]
	build := func(job *weir.Job) {
		p, q, err := t.plan(func(all []row.Row) { rows.Store(&all) })
		if err != nil {
			engine.GraphOf(job).Fail(err)
		} else if changes := p.Add(job); t.Query != nil && t.result == asChangelog {
			weir.Write(changes, "changelog", c.changelog(q))
		}
		query = q
	}
	stats, err := command.Run(ctx, name, build)
	if stats.AlreadyFinished && t.Query != nil && t.result != asChangelog {
		err = recall(ctx, name, build, command.Config, stats.RestoredFrom)
	}
	if err != nil || rows.Load() == nil {
		return stats.Finished, err
	}
	printer := display.New(query.Fields(), query.Settings.Zone)
	if t.result == asJSON {
		return stats.Finished, printer.JSON(c.out, *rows.Load(), len(query.Order) > 0)
	}
	return stats.Finished, printer.Table(c.out, *rows.Load())
}

// recall has a finished query show its table again, which is in its last checkpoint. It writes no other.
func recall(ctx context.Context, name string, build func(*weir.Job), of weir.Config, checkpoint string) error {
	keys := maps.Clone(of.Keys)
	maps.DeleteFunc(keys, func(key, _ string) bool { return !config.IsSQL(key) && !strings.HasPrefix(key, "s3.") })
	return weir.Run(ctx, name, build, weir.Config{From: checkpoint, Keys: keys, Logger: slog.New(slog.DiscardHandler)})
}

func (c *sqlClient) changelog(q session.Query) connector.Sink[row.Record] {
	var erase string // the line of progress, which shares a terminal
	if f, _ := c.out.(*os.File); isTerminal(f) {
		erase = "\r\x1b[K"
	}
	return table.AdaptSink(console.Sink[string](console.To(c.out)), func() func(connector.Batch[row.Record], *connector.Batch[string]) error {
		printer := display.New(q.Fields(), q.Settings.Zone)
		return func(in connector.Batch[row.Record], out *connector.Batch[string]) error {
			for _, r := range in.Records {
				out.Records = append(out.Records, string(printer.AppendJSON([]byte(erase+r.Kind.String()), r.Tail)))
			}
			return nil
		}
	})
}
