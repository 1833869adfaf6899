package planner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// A sourceKey is equal for the uses of a table that can share a source.
type sourceKey struct {
	name, zone string
	defined    ast.Span
}

func nameOf(t plan.Table) string { return strings.TrimSpace(t.Name + " " + t.Variant) }

// checkOptions fails if a connector has failed, or has left options that it does not know.
func checkOptions(t plan.Table, err error) {
	if err == nil {
		err = t.Options.Err()
	}
	ast.Check(t.At, err)
}

func (p *planning) open(t plan.Table) table.Source {
	key := sourceKey{nameOf(t), p.Zone.String(), t.Defined}
	source, ok := p.sources[key]
	if !ok {
		if t.Connector.Source == nil {
			ast.Fail(t.At, "%s cannot be read: its connector only writes", t.Name)
		}
		var err error
		source, err = t.Connector.Source(t.Spec)
		checkOptions(t, err)
		p.sources[key] = source
	}
	if p.Batch && !source.Bounded {
		ast.Fail(t.At, "%s has no end, which it needs when %s is BATCH", t.Name, config.KeyRuntimeMode)
	}
	return source
}

// stored returns a table's rows as its connector gives them, with no step.
func stored(n *plan.Scan, source table.Source) relation {
	r := relation{values: map[expr.ID]*expr.Expr{}, rows: expr.Hash("table", nameOf(n.Table)), text: n.Name}
	r.bounded, r.updating = source.Bounded, source.Changes != table.Appends
	for i, f := range n.Fields {
		r.Tail = append(r.Tail, expr.NewColumn(f.Name, f.Type, expr.Hash(string(r.rows), f.Name, f.Type.String(), fmt.Sprint(i >= len(n.Spec.Columns)))))
	}
	if r.define(n.Fields, r.Tail); n.Time != nil {
		r.values[n.Time.ID] = r.bind(n.TimeValue)
		r.times = []*expr.Expr{r.values[n.Time.ID]}
	}
	if len(n.PrimaryKey) > 0 {
		r.key = plan.Map(n.PrimaryKey, func(i int) *expr.Expr { return r.Tail[i] })
	}
	return r
}

func (p *planning) scan(n *plan.Scan, need []*expr.Expr) relation {
	p.at = n.At
	source := p.open(n.Table)
	r := stored(n, source)
	op := operator.Scan{Source: source, Columns: r.Tail, Lag: n.Lag}
	op.IdleAfter = cmp.Or(op.IdleAfter, p.IdleAfter)
	// In batch mode nothing is late, because there is no watermark.
	if n.Time != nil && n.Given {
		r.Time, op.Columns = r.times[0], without(r.Tail, r.times)
	} else if n.Time != nil && !p.Batch {
		op.Time = r.times[0]
		r.Time = expr.NewColumn(n.Time.Name, n.Time.Type, expr.Hash("time", op.Time.ID))
		op.TimeColumn, r.values[n.Time.ID], r.times[0] = r.Time, r.Time, r.Time
		if n.Watermark != nil {
			op.Watermark = r.bind(n.Watermark)
		}
	}
	s := &step{Site: operator.Site{Name: nameOf(n.Table), Parallelism: source.Parallelism}, op: op, text: "read " + nameOf(n.Table)}
	s.id = expr.Hash(fmt.Sprintf("%s %p %d %v %v", s.Name, n.Defined.Source, n.Defined.From, p.Zone, layoutOf(r.Shape)))
	s.values, _ = source.Source.(operator.Values)
	s.source, s.located = true, !n.Given
	r.step = p.share(s)

	// The metadata of a retraction are its own, and not those of the row that it takes back.
	drifts := r.updating && plan.Reads(r.Tail[len(n.Spec.Columns):], append(r.bindAll(r.has(need)), op.Time)...)
	switch upserts := source.Changes == table.Upserts || r.updating && (p.CDCUpserts || drifts); {
	case upserts && r.key == nil:
		ast.Fail(n.At, "%s needs a PRIMARY KEY, to find the rows that its changes replace", n.Name)
	case upserts && n == p.versions && !p.Batch: // so that a delete keeps its own time
		r.updating = false
	case upserts:
		return p.normalize(r, need, source.Changes)
	}
	return r
}

// beating follows the first step after a source.
func (p *planning) beating(first *step) *step {
	if !p.MiniBatch {
		return first
	}
	return p.chain(first, "Beat", fmt.Sprint("mark a mini-batch every ", p.Latency), operator.Beat(p.Latency), expr.Shape{}, p.Latency.String())
}

// normalize turns upserts into changes that retract whole rows.
func (p *planning) normalize(r relation, need []*expr.Expr, changes table.Changes) relation {
	r.updating = false // what is computed now is kept, so it need not be stable
	key := ordered(keyOf(r.key))
	in := p.feed(r, expr.Shape{Head: key, Tail: without(ordered(r.payload(need, true), r.times), key)})
	if changes == table.Retractions {
		in.step = p.chain(in.step, "Upserts", "upsert by "+expr.List(key), operator.Upserts{KeepKey: true}, in.Shape)
	}
	k := identify("upserts", "the latest row by "+expr.List(key), []input{in})
	out, through := p.oneRow(k, r, operator.Latest{Last: true})
	out.updating = true
	out.keepTime(r, through)
	return out
}

// one returns a single row.
func (p *planning) one() relation {
	const name = "(one row)"
	source := table.Source{Source: generate.Source(1, func(int64) row.Record { return row.Record{} })}
	s := p.share(&step{Site: operator.Site{Name: name}, id: name, op: operator.Scan{Source: source}, text: "one row", source: true})
	return relation{step: s, values: map[expr.ID]*expr.Expr{}, rows: name, text: "one row", bounded: true}
}
