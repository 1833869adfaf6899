// Package weirsql runs streaming SQL, in Flink's dialect, as part of a Weir job.
//
// A [Session] holds tables, views and functions. [View] makes a stream a table, and [Query] and
// [Changes] make a query a stream. [Session.Exec] takes all other statements. Like the rest of a
// build function these do no I/O, and mistakes are reported together when the job starts.
//
// Columns and struct fields match by name, as docs/sql.md describes with the rest of the language.
package weirsql

import (
	"fmt"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/planner"
	"github.com/weir/weir/internal/sql/session"
)

// A Session is the tables, views, functions and settings of one job's statements. Make one in the build function.
type Session struct {
	job     *weir.Job
	session session.Session
	planner *planner.Planner
	failed  bool
}

// New returns a session with the built-in connectors, formats and functions, and the job's configuration.
func New(job *weir.Job) *Session {
	graph := engine.GraphOf(job)
	graph.UsesSQL = true
	s := &Session{job: job, session: session.New(graph.Keys, graph.Log), planner: planner.New()}
	s.session.InJob = true
	return s
}

// check records the session's first mistake, from which later ones mostly follow.
func (s *Session) check(err error) (ok bool) {
	if err != nil && !s.failed {
		s.failed = true
		engine.GraphOf(s.job).Errorf("%w", err)
		standIn[struct{}](s.job) // or the job might be called empty
	}
	return !s.failed
}

// standIn returns a stream for a job that will not start, from which no more mistakes follow.
func standIn[T any](job *weir.Job) *weir.Stream[T] {
	stream := weir.NewSide[T](job, "query").Stream()
	engine.GraphOf(job).Add(&engine.Node{Kind: "query", Timed: true, Setup: func(c *engine.Context) { engine.NewOutput[T](c, engine.PipeOf(stream)) }})
	return stream
}

// Exec carries out a script. Its INSERTs become part of the job, and all run together.
func (s *Session) Exec(script string) { s.check(s.exec(script)) }

func (s *Session) exec(script string) error {
	statements, err := s.session.Parse(&ast.Source{Text: script})
	for i := 0; err == nil && i < len(statements); i++ {
		var o session.Outcome
		if o, err = s.session.Execute(statements[i]); o.Query != nil || o.Shows {
			err = statements[i].Where().Errorf("Exec has nowhere to show this: use Query, Changes or Explain")
		} else if o.Inserts != nil {
			var p planner.Plan
			p, err = s.session.Inserts(s.planner, o.Inserts)
			p.Add(s.job)
		}
	}
	return err
}

func (s *Session) parseOne(text string) (ast.Statement, error) {
	statements, err := s.session.Parse(&ast.Source{Text: text})
	if err != nil {
		return nil, err
	} else if len(statements) != 1 {
		return nil, fmt.Errorf("there must be one statement, and there are %d", len(statements))
	}
	return statements[0], nil
}

// Explain returns the operators that a query or an INSERT would have, and adds nothing to the job.
func (s *Session) Explain(statement string) (string, error) {
	parsed, err := s.parseOne(statement)
	if err != nil {
		return "", err
	}
	switch parsed.(type) {
	case *ast.Query, *ast.Insert, *ast.StatementSet:
		o, err := s.session.Execute(&ast.Explain{Span: parsed.Where(), Statement: parsed})
		return o.Text, err
	}
	return "", parsed.Where().Errorf("only a query, an INSERT or a statement set can be explained")
}
