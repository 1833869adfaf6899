package binder

import (
	"slices"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
)

func (b *binder) from(t ast.Table, outer *scope) relation {
	if b.relations++; b.relations > MaxRelations && t != nil {
		ast.Fail(t.Where(), "with its views written out, the statement reads more than %d tables", MaxRelations)
	}
	switch t := t.(type) {
	case *ast.Query:
		return relationOf(b.query(t, outer), "")
	case *ast.TableName:
		if t.AsOf != nil {
			ast.Fail(t.AsOf.Where(), "FOR SYSTEM_TIME AS OF belongs on the right side of a join")
		}
		return b.named(t)
	case *ast.Alias:
		r := b.from(t.Table, outer)
		return relation{r.node, aliased(r.fields, t)}
	case *ast.Join:
		return b.join(t, outer)
	case *ast.Unnest:
		return b.unnest(t, plan.One{}, outer, false)
	case *ast.WindowTable:
		return b.windowTable(t, outer)
	}
	return relation{node: plan.One{}}
}

func (b *binder) named(t *ast.TableName) relation {
	found, err := b.Names.Must(t.Ident)
	ast.Check(t.Span, err)
	if found.Table != nil {
		return b.scan(found.Table, t)
	} else if t.Options != nil {
		ast.Fail(t.Span, "%s is a view, and has no options", t.Name)
	}
	names := b.Names
	defer func() { b.Names = names }()
	b.Names = found.Rest
	return relationOf(b.view(found.View), t.Name)
}

func aliased(fields []field, alias *ast.Alias) []field {
	if alias == nil {
		return fields
	}
	fields = slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.merged })
	for i := range fields {
		fields[i].table = alias.Name.Name
	}
	if alias.Columns != nil {
		for i, name := range renamed(alias.Name, len(fields), alias.Columns) {
			fields[i].name = name
		}
	}
	return fields
}

func (b *binder) join(j *ast.Join, outer *scope) relation {
	left := b.from(j.Left, outer)
	lateral := &scope{left.fields, outer}
	n := &plan.Join{At: j.Span, Kind: operator.JoinKind(j.Kind), Left: left.node}
	table := j.Right
	alias, _ := table.(*ast.Alias)
	if alias != nil {
		table = alias.Table
	}
	var right relation
	if name, ok := table.(*ast.TableName); ok && name.AsOf != nil {
		right, n.AsOf = b.named(name), b.expr(name.AsOf, context{scope: lateral, clause: "AS OF"})
	} else if u, ok := table.(*ast.Unnest); ok {
		return b.joinUnnest(j, left, u, alias, lateral)
	} else {
		right = b.from(table, lateral)
		right.node, n.On = b.decorrelate(j.Span, right.node, left.node)
	}
	right.fields, n.Right = aliased(right.fields, alias), right.node
	for _, f := range right.fields {
		if f.table != "" && slices.ContainsFunc(left.fields, func(l field) bool { return l.table == f.table }) {
			ast.Fail(j.Right.Where(), "there are two tables named %s: give one an alias", f.table)
		}
	}
	if j.Natural || j.Using != nil {
		return b.joinUsing(j, n, left.fields, right.fields)
	}
	fields, sub := slices.Concat(left.fields, right.fields), &subqueries{}
	c := context{scope: &scope{fields, outer}, clause: "the ON of an outer join"}
	if n.Kind == operator.Inner {
		c.clause, c.subqueries = "ON", sub
	}
	on := expr.Conjuncts(b.condition(j.On, c))
	if len(sub.joins) > 0 {
		return relation{plan.Where(sub.onto(n, nil), on...), fields}
	}
	n.On = append(n.On, on...)
	return relation{n, fields}
}

func (b *binder) joinUsing(j *ast.Join, n *plan.Join, left, right []field) relation {
	using := j.Using
	for _, f := range left {
		if j.Natural && !f.merged && slices.ContainsFunc(right, func(r field) bool { return r.name == f.name }) {
			using = append(using, ast.Ident{Span: j.Span, Name: f.name})
		}
	}
	fields := slices.Concat(left, right)
	values := plan.Map(using, func(name ast.Ident) *expr.Expr {
		l, r := b.lookUp([]ast.Ident{name}, &scope{fields: left}), b.lookUp([]ast.Ident{name}, &scope{fields: right})
		n.On = append(n.On, b.call(name.Span, "=", l, r))
		for i := range fields {
			fields[i].merged = fields[i].merged || fields[i].name == name.Name
		}
		if n.Kind.Tracks(1) {
			return b.call(name.Span, "COALESCE", l, r)
		}
		return l
	})
	node, columns := b.extend(n, values)
	for i, name := range using {
		fields = slices.Insert(fields, i, field{name: name.Name, value: columns[i]})
	}
	return relation{node, fields}
}

func (b *binder) joinUnnest(j *ast.Join, left relation, u *ast.Unnest, alias *ast.Alias, lateral *scope) relation {
	r := b.unnest(u, left.node, lateral, j.Kind == ast.Left)
	r.fields = slices.Concat(left.fields, aliased(r.fields, alias))
	on := b.condition(j.On, context{scope: &scope{r.fields, lateral.outer}, clause: "the ON of UNNEST"})
	if j.Kind > ast.Left || j.Natural || j.Using != nil || j.Kind == ast.Left && on.ID != expr.True.ID {
		ast.Fail(j.Span, "UNNEST takes an inner join, or LEFT JOIN … ON TRUE")
	}
	return relation{plan.Where(r.node, on), r.fields}
}

// unnest returns only the fields that it adds.
func (b *binder) unnest(u *ast.Unnest, input plan.Node, s *scope, outer bool) relation {
	n := &plan.Unnest{At: u.Span, Input: input, Outer: outer, Value: b.expr(u.Value, context{scope: s, clause: "UNNEST"})}
	if n.Value.Type.Counts {
		n.Value = function.Elements(n.Value).Written(u.Span)
	}
	t := n.Value.Type
	if t.Kind != types.Array && t.Kind != types.Map {
		ast.Fail(u.Value.Where(), "UNNEST takes an ARRAY, a MAP or a MULTISET, and this is %v", t)
	}
	var fields []field
	for i, part := range t.Fields {
		name := "f0"
		if t.Kind == types.Map {
			name = []string{"KEY", "VALUE"}[i]
		}
		n.Added = append(n.Added, b.column(name, part.Type))
		fields = append(fields, field{name: name, value: n.Added[i]})
	}
	if t.Kind == types.Array && t.Elem().Kind == types.Row {
		fields = fieldsOf(n.Added[0])
	}
	position := b.column("ORDINALITY", types.Of(types.Int))
	if n.Added = append(n.Added, position); u.Ordinality {
		fields = append(fields, field{name: position.Name, value: position})
	}
	node, columns := b.extend(n, plan.Map(fields, func(f field) *expr.Expr { return f.value }))
	for i := range fields {
		fields[i].value = columns[i]
	}
	return relation{node, fields}
}

func (b *binder) windowTable(t *ast.WindowTable, outer *scope) relation {
	in := b.from(t.Input, outer)
	columns := &scope{fields: in.fields}
	n := b.window(t.Span, t.Function, b.lookUp([]ast.Ident{t.Time}, columns).Written(t.Time.Span), t.Intervals)
	if t.Partition != nil && !n.Session {
		ast.Fail(t.Partition[0].Where(), "only SESSION takes PARTITION BY")
	}
	n.Input, n.Partition = in.node, b.exprs(t.Partition, context{scope: columns, clause: "PARTITION BY"})
	for _, c := range n.Added {
		if slices.ContainsFunc(in.fields, func(f field) bool { return f.name == c.Name }) {
			ast.Fail(t.Span, "the input already has a column %s: rename it, or leave it out", c.Name)
		}
		in.fields = append(in.fields, field{table: in.fields[0].table, name: c.Name, value: c})
	}
	return relation{n, in.fields}
}

// maxWindows is the most windows that a row may be in.
const maxWindows = 1 << 20

// window returns a node without its input.
func (b *binder) window(at ast.Span, kind string, time *expr.Expr, intervals []ast.Expr) *plan.Window {
	if !time.Type.Kind.IsTimestamp() {
		ast.Fail(time.At, "%s needs a time attribute, and %v is %v", kind, time, time.Type)
	}
	needed := map[string]int{"TUMBLE": 1, "SESSION": 1, "HOP": 2, "CUMULATE": 2}[kind]
	if extra := len(intervals) - needed; extra < 0 || extra > 1 || extra == 1 && kind == "SESSION" {
		ast.Fail(at, "%s has the wrong number of intervals: it needs %d", kind, needed)
	}
	millis := make([]int64, needed+1)
	for i, e := range intervals {
		micros := b.constant(e, "a constant interval of days or less", func(k types.Kind) bool { return k == types.Duration || k == types.Time && i == needed })
		if millis[i] = micros / calendar.Milli; micros%calendar.Milli != 0 || micros <= 0 && i < needed || max(micros, -micros) > 1<<58 {
			ast.Fail(e.Where(), "this must be a positive whole number of milliseconds, and under 9,000 years")
		}
	}
	n := &plan.Window{At: at, Time: time, Session: kind == "SESSION"}
	n.Windows = operator.Windows{Step: millis[0], Size: millis[needed-1], Offset: millis[needed], Cumulate: kind == "CUMULATE"}
	if n.Cumulate && n.Size%n.Step != 0 {
		ast.Fail(at, "the size of CUMULATE must be a multiple of its step")
	} else if n.Size/n.Step > maxWindows {
		ast.Fail(at, "each row would be in more than %d windows", maxWindows)
	}
	bound := types.TimeOf(types.Timestamp, 3)
	n.Added = []*expr.Expr{b.column("window_start", bound), b.column("window_end", bound), b.column("window_time", types.TimeOf(time.Type.Kind, 3))}
	return n
}
