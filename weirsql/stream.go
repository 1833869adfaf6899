package weirsql

import (
	"fmt"
	"reflect"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/binder"
	"github.com/weir/weir/internal/sql/gotype"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/planner"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/session"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// A ViewOption says more of the stream behind a [View].
type ViewOption struct{ apply func(*viewOptions) }

type viewOptions struct {
	time    string
	bounded bool
}

// EventTime makes a column the time attribute, with the stream's own watermarks. If the records have
// no such field, it is added as a TIMESTAMP_LTZ(3). Either way it holds their event time.
func EventTime(column string) ViewOption { return ViewOption{func(o *viewOptions) { o.time = column }} }

// Bounded promises that the stream ends, which ORDER BY, RANK and batch mode need.
func Bounded() ViewOption { return ViewOption{func(o *viewOptions) { o.bounded = true }} }

// View makes a stream a table of inserts, with a column for each field of T. A T that is no struct is
// the one column f0. A field with no SQL type is a RAW column, which queries can pass on and give to functions.
func View[T any](s *Session, name string, stream *weir.Stream[T], options ...ViewOption) {
	var o viewOptions
	for _, option := range options {
		option.apply(&o)
	}
	if err := view(s, name, stream, o); err != nil {
		s.check(fmt.Errorf("view %s: %w", name, err))
	}
}

func view[T any](s *Session, name string, stream *weir.Stream[T], o viewOptions) error {
	columns, err := gotype.Columns[T]()
	if err != nil {
		return err
	}
	def, adds := &ast.CreateTable{Name: ast.Ident{Name: name}}, o.time != ""
	for i, c := range columns {
		if c.Name == o.time && c.Type.Kind.IsTimestamp() {
			columns[i].Type.Precision = 3
		}
		adds = adds && c.Name != o.time
		def.Columns = append(def.Columns, ast.Column{Name: ast.Ident{Name: c.Name}, Type: columns[i].Type})
	}
	column := ast.Ident{Name: o.time}
	if adds {
		def.Columns = append(def.Columns, ast.Column{Name: column, Type: types.TimeOf(types.TimestampLTZ, 3)})
	}
	if o.time != "" {
		def.Watermark = &ast.Watermark{Column: column, Value: &ast.Name{Parts: []ast.Ident{column}}}
	}
	source := table.Connector{Source: func(*table.Spec) (table.Source, error) {
		return table.Source{Source: operator.ValuesOf[T]{Stream: stream, Record: reflect.TypeFor[T]()}, Bounded: o.bounded}, nil
	}}
	return s.session.Define(&binder.Table{CreateTable: def, Open: func(hints []ast.Option) (plan.Table, error) {
		return plan.Table{Spec: &table.Spec{Name: name, Options: table.NewOptions(ast.Span{}, hints)}, Connector: source, Given: true}, nil
	}})
}

// Query returns the rows of a query that never takes one back. Each field of T needs a column of its
// name. A T that is no struct is the only column. The first time attribute, if any, is the event time.
func Query[T any](s *Session, query string) *weir.Stream[T] {
	return results(s, query, false, func(v *T, _ Kind) *T { return v })
}

// Changes is [Query] for any query. All changes of one row come in order, through one subtask.
func Changes[T any](s *Session, query string) *weir.Stream[Change[T]] {
	return results(s, query, true, (*Change[T]).ofKind)
}

// results returns a query's records as values of U, each of which holds a T.
func results[T, U any](s *Session, text string, mayUpdate bool, rowOf func(*U, Kind) *T) *weir.Stream[U] {
	q, p, err := s.query(text)
	var newReader func() func(row.Row, *T) error
	if err == nil && p.Updating && !mayUpdate {
		err = q.At.Errorf("the query updates its rows: use Changes")
	} else if err == nil {
		newReader, err = gotype.RowReader[T](q.Fields(), q.Settings.Zone)
	}
	if !s.check(err) {
		return standIn[U](s.job)
	}
	return operator.Convert(s.job, p.Add(s.job), func() func(row.Record, *U) error {
		read := newReader()
		return func(r row.Record, u *U) error { return read(r.Tail, rowOf(u, Kind(r.Kind))) }
	})
}

func (s *Session) query(text string) (q session.Query, p planner.Plan, err error) {
	statement, err := s.parseOne(text)
	if err != nil {
		return q, p, err
	}
	query, ok := statement.(*ast.Query)
	if !ok {
		return q, p, statement.Where().Errorf("this is no query: use Exec")
	}
	if q, err = s.session.Query(query); err == nil {
		p, err = s.planner.Changes(q.Query, q.Settings)
	}
	return q, p, err
}
