package planner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
)

// A step is an operator and its inputs.
type step struct {
	operator.Site
	id     expr.ID
	op     operator.Operator
	inputs []*step
	text   string // for EXPLAIN
	at     ast.Span
	fold   int
	// prompt says that something downstream goes by event time, so that no record may fall behind its watermark.
	prompt bool

	// Of a source: whether it knows where its records were, and its Go values if it has no rows.
	source, located bool
	values          operator.Values

	added  bool
	stream operator.Stream
	calc   func(operator.Calc) operator.Operator // in place of the stream, for values
}

// share returns the job's step with the ID of s, which is s if there is none yet.
func (p *planning) share(s *step) *step {
	if p.steps[s.id] == nil {
		s.at, p.steps[s.id] = p.at, s
	}
	return p.steps[s.id]
}

// chain returns a step without keyed state, whose details tell it from others of its kind.
func (p *planning) chain(in *step, kind, text string, op operator.Operator, out expr.Shape, details ...string) *step {
	return p.share(&step{
		Site: operator.Site{Name: kind, Layout: layoutOf(out), Parallelism: in.Parallelism},
		id:   expr.Hash(append(details, kind, string(in.id), string(layoutOf(out)))...), op: op, inputs: []*step{in}, text: text,
	})
}

// An identity is what a keyed operator computes.
type identity struct {
	kind, text string
	inputs     []input
	rows       expr.ID
}

// identify makes an identity from all that an operator is given, and the details of what it does with that.
func identify(kind, text string, inputs []input, details ...string) identity {
	for _, in := range inputs {
		details = append(details, fmt.Sprint(in.rows, " ", layoutOf(in.Shape), " ", in.updating))
	}
	return identity{kind, text, inputs, expr.Hash(append(details, kind)...)}
}

// columns returns the operator's own columns for values that have some role in it.
func (k identity) columns(role string, values []*expr.Expr) []*expr.Expr {
	return plan.Map(values, func(v *expr.Expr) *expr.Expr { return k.column(role, v.ID, v.String(), v.Type) })
}

func (k identity) column(role string, of expr.ID, name string, t types.Type) *expr.Expr {
	return expr.NewColumn(name, t, expr.Hash(k.rows, expr.ID(role), of))
}

// maxMeaning bounds the description of an operator, which includes those of its inputs.
const maxMeaning = 300

// relation returns the operator's output, with nothing yet known of its columns.
func (k identity) relation(s *step, out expr.Shape) relation {
	r := relation{step: s, Shape: out, rows: k.rows, values: map[expr.ID]*expr.Expr{}, bounded: true}
	for _, in := range k.inputs {
		r.bounded, r.updating = r.bounded && in.bounded, r.updating || in.updating
	}
	r.text = k.text + " of " + strings.Join(plan.Map(k.inputs, func(in input) string { return in.text }), " and ")
	if runes := []rune(r.text); len(runes) > maxMeaning {
		r.text = string(runes[:maxMeaning]) + "…"
	}
	return r
}

// batchFold is how many records are folded at a time when only final rows count.
const batchFold = 100_000

func (p *planning) fold() int {
	switch {
	case p.MiniBatch:
		return p.Size
	case p.Batch:
		return batchFold
	}
	return 0
}

// keyed returns the output of an operator with keyed state.
func (p *planning) keyed(k identity, op operator.Operator, out expr.Shape) relation {
	r := k.relation(nil, out)
	s := &step{Site: operator.Site{Name: k.kind + "-" + string(k.rows[:12]), Meaning: r.text, Layout: layoutOf(out)}, id: k.rows, op: op, fold: p.fold()}
	s.text, s.inputs = s.Name+": "+k.text, plan.Map(k.inputs, func(in input) *step { return in.step })
	if !p.Batch {
		s.TTL = p.TTL
	}
	for _, in := range k.inputs {
		if in.Time != nil {
			in.step.hurry()
		}
	}
	r.step = p.share(s)
	return r
}

func (s *step) hurry() {
	if !s.prompt {
		s.prompt = true
		for _, in := range s.inputs {
			in.hurry()
		}
	}
}

func idsOf(all []*expr.Expr) string {
	return string(expr.Hash(plan.Map(all, func(e *expr.Expr) expr.ID { return e.ID })...))
}

func layoutOf(s expr.Shape) expr.ID {
	return expr.Hash(idsOf(s.Head), idsOf(s.Tail), string(cmp.Or(s.Time, expr.True).ID))
}

// Add adds to a job the steps that it does not have yet. It returns the records of a query's changes.
func (p Plan) Add(job *weir.Job) (last operator.Stream) {
	graph := engine.GraphOf(job)
	graph.UsesSQL = true
	defer func() { graph.Place = "" }()
	for _, s := range p.ends {
		last = s.add(job)
	}
	return last
}

func (s *step) add(job *weir.Job) operator.Stream {
	if s.added {
		return s.stream
	}
	site := s.Site
	site.Job, site.Inputs = job, plan.Map(s.inputs, func(in *step) operator.Stream { return in.add(job) })
	site.Fold = func() int {
		if s.prompt {
			return 0
		}
		return s.fold
	}
	if s.at.Source != nil {
		engine.GraphOf(job).Place = s.at.Place()
	}
	switch s.added = true; {
	case s.values != nil:
		s.calc = s.values.Scan(s.op.(operator.Scan), site)
	case len(s.inputs) == 1 && s.inputs[0].calc != nil:
		s.stream = s.inputs[0].calc(s.op.(operator.Calc)).Add(site)
	default:
		s.stream = s.op.Add(site)
	}
	return s.stream
}

// String draws the steps, each above its inputs.
func (p Plan) String() string {
	var b strings.Builder
	seen := map[*step]bool{}
	var draw func(s *step, indent string)
	draw = func(s *step, indent string) {
		if seen[s] {
			fmt.Fprintf(&b, "%s%s (as above)\n", indent, s.text)
			return
		}
		seen[s] = true
		fmt.Fprintf(&b, "%s%s\n", indent, s.text)
		for _, in := range s.inputs {
			draw(in, indent+"  ")
		}
	}
	for _, s := range p.ends {
		draw(s, "")
	}
	return b.String()
}
