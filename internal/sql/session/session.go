// Package session carries out statements: it holds the tables, views and settings that they have
// made so far, and hands queries to the binder and the planner.
//
// A [Session] is a value. A copy is not changed by later statements, so a job can be built from it many times.
package session

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/binder"
	"github.com/weir/weir/internal/sql/connectors"
	"github.com/weir/weir/internal/sql/formats"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/parser"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/planner"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// A Session is what the next statement can refer to.
type Session struct {
	Connectors map[string]table.Connector
	Formats    map[string]table.Format
	Scalars    map[string]binder.Scalar
	Aggregates map[string]aggregate.Resolver
	Names      *binder.Names
	Log        *slog.Logger
	// InJob says that the job is already configured, so that SET can change only the keys of queries.
	InJob bool

	base, set map[string]string
}

// New returns a session with the built-in connectors and formats, and with keys that SET can override.
func New(keys map[string]string, log *slog.Logger) Session {
	return Session{
		Connectors: connectors.Builtin(), Formats: formats.Builtin(), Log: log, base: keys,
		Scalars: map[string]binder.Scalar{}, Aggregates: map[string]aggregate.Resolver{},
	}
}

// Keys returns the configuration.
func (s Session) Keys() map[string]string { return config.Merge(s.base, s.set) }

func (s Session) env(at ast.Span) (binder.Env, config.SQL) {
	keys := s.Keys()
	maps.DeleteFunc(keys, func(key, _ string) bool { return !config.IsSQL(key) })
	settings, _, err := config.Parse(keys)
	ast.Check(at, err)
	env := binder.Env{Env: function.Env{Zone: settings.SQL.Zone}, Log: s.Log, Names: s.Names, Scalars: s.Scalars, Aggregates: s.Aggregates, Batch: settings.SQL.Batch}
	return env, settings.SQL
}

// maxWarnings is the most hints of one script that are warned of.
const maxWarnings = 20

// Parse returns the statements of a script, and warns of what it leaves out.
func (s Session) Parse(src *ast.Source) ([]ast.Statement, error) {
	statements, err := parser.Parse(src)
	if err == nil {
		hints := parser.IgnoredHints(src)
		for _, hint := range hints[:min(len(hints), maxWarnings)] {
			s.Log.Warn("the hint has no effect: Weir knows only OPTIONS", "hint", hint.Name, "at", hint.Place())
		}
	}
	return statements, err
}

// An Outcome is what a statement leaves to do. It has at most one of a text, a query and inserts.
type Outcome struct {
	Text    string
	Shows   bool // the text, even if that is empty
	Query   *ast.Query
	Inserts []*ast.Insert
}

// Execute carries out a statement as far as it can without a job. With an error nothing has changed.
func (s *Session) Execute(statement ast.Statement) (Outcome, error) {
	return ast.Try(func() Outcome {
		next := *s
		outcome := next.execute(statement)
		*s = next
		return outcome
	})
}

func (s *Session) execute(statement ast.Statement) (o Outcome) {
	switch st := statement.(type) {
	case *ast.Query:
		o.Query = st
	case *ast.Insert:
		o.Inserts = []*ast.Insert{st}
	case *ast.StatementSet:
		o.Inserts = st.Inserts
	case *ast.CreateTable:
		o.Inserts = s.createTable(*st)
	case *ast.CreateView:
		s.createView(st)
	case *ast.Drop:
		s.drop(st)
	case *ast.Set:
		o.Text, o.Shows = s.setKey(st), st.Key == ""
	case *ast.Reset:
		s.set = maps.Clone(s.set)
		maps.DeleteFunc(s.set, func(key, _ string) bool { return st.Key == "" || key == st.Key })
	case *ast.Explain:
		o.Text, o.Shows = s.explain(st), true
	case *ast.Show:
		o.Text, o.Shows = s.show(st), true
	case *ast.Describe:
		o.Text, o.Shows = s.describe(st), true
	}
	return o
}

func (s *Session) setKey(st *ast.Set) (listing string) {
	if st.Key == "" {
		keys := s.Keys()
		return lines(plan.Map(slices.Sorted(maps.Keys(keys)), func(key string) string { return fmt.Sprintf("'%s' = '%s'", key, config.Shown(key, keys[key])) }))
	}
	if s.InJob && !config.IsSQL(st.Key) {
		ast.Fail(st.KeyAt, "in a Go job, SET takes only the keys of queries: put this one in the job's configuration")
	}
	warnings, err := config.Check(st.Key, st.Value)
	ast.Check(st.KeyAt, err)
	for i := 0; s.InJob && i < len(warnings); i++ { // otherwise each job gives them
		s.Log.Warn(warnings[i])
	}
	s.set = config.Merge(s.set, map[string]string{st.Key: st.Value})
	return ""
}

func lines(all []string) string {
	return strings.Join(plan.Map(all, func(line string) string { return line + "\n" }), "")
}

func must[T any](v T, err error) T {
	ast.Check(ast.Span{}, err)
	return v
}

// Inserts plans statements that write tables.
func (s Session) Inserts(p *planner.Planner, all []*ast.Insert) (planner.Plan, error) {
	return ast.Try(func() planner.Plan {
		env, settings := s.env(all[0].Span)
		return must(p.Inserts(must(env.Inserts(all)), settings))
	})
}

// A Query is bound, and ready to be planned.
type Query struct {
	plan.Query
	Settings config.SQL
}

// Query binds a query.
func (s Session) Query(q *ast.Query) (Query, error) {
	return ast.Try(func() Query {
		env, settings := s.env(q.Span)
		return Query{must(env.Query(q)), settings}
	})
}

// Fields returns the query's columns.
func (q Query) Fields() (fields []types.Field) {
	for i, name := range q.Names {
		fields = append(fields, types.Field{Name: name, Type: q.Values[i].Type})
	}
	return fields
}

func (s Session) explain(st *ast.Explain) string {
	o := s.execute(st.Statement)
	if o.Query == nil {
		return must(s.Inserts(planner.New(), o.Inserts)).String()
	}
	q := must(s.Query(o.Query))
	changes, err := planner.New().Changes(q.Query, q.Settings)
	if err != nil && len(q.Order) > 0 { // a table can be sorted where its changes cannot
		changes, err = planner.New().Table(q.Query, q.Settings, nil)
	}
	return must(changes, err).String()
}
