package binder

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A Table is a definition, and the way to its connector.
type Table struct {
	*ast.CreateTable
	// Open returns one use of the table, whose Spec has only a name, options and formats.
	Open func(hints []ast.Option) (plan.Table, error)
}

// Describe checks a table's definition, and returns its columns.
func (env Env) Describe(t *Table) ([]types.Field, error) {
	return bind(env, func(b *binder) []types.Field {
		return plan.Map(b.scan(t, &ast.TableName{Ident: t.Name}).fields, func(f field) types.Field { return types.Field{Name: f.name, Type: f.value.Type} })
	})
}

// open returns a use of t with all its metadata, or for writing without the virtual ones.
func (b *binder) open(t *Table, use *ast.TableName, writing bool) plan.Table {
	opened, err := t.Open(use.Options)
	ast.Check(use.Span, err)
	opened.At, opened.Defined, opened.Zone, opened.Log = use.Span, t.Span, b.Zone, b.Log
	var names []string
	for i, c := range t.Columns {
		if slices.ContainsFunc(t.Columns[:i], func(o ast.Column) bool { return o.Name.Name == c.Name.Name }) {
			ast.Fail(c.Name.Span, "there are two columns named %s", c.Name.Name)
		} else if c.Computed == nil && c.Metadata == "" {
			opened.Columns, names = append(opened.Columns, types.Field{Name: c.Name.Name, Type: c.Type}), append(names, c.Name.Name)
		}
	}
	index := func(name ast.Ident) int {
		i := slices.Index(names, name.Name)
		if i < 0 {
			ast.Fail(name.Span, "%s has no physical column %s%s", t.Name.Name, name.Name, words.Suggest(name.Name, names))
		}
		return i
	}
	opened.PrimaryKey, opened.Partitions = plan.Map(t.PrimaryKey, index), plan.Map(t.Partitions, index)
	var offered []table.Metadata
	for _, c := range t.Columns {
		if c.Metadata == "" || writing && c.Virtual {
			continue
		}
		if offered == nil && opened.Connector.Metadata != nil {
			offered = opened.Connector.Metadata(opened.Spec)
		}
		keys := plan.Map(offered, func(m table.Metadata) string { return m.Name })
		i := slices.Index(keys, c.Metadata)
		if i < 0 {
			ast.Fail(c.Name.Span, "the connector has no metadata '%s'%s", c.Metadata, words.Suggest(c.Metadata, keys))
		} else if writing && !offered[i].Writable {
			ast.Fail(c.Name.Span, "the metadata '%s' cannot be written: declare the column VIRTUAL", c.Metadata)
		}
		opened.Metadata = append(opened.Metadata, offered[i].Field)
	}
	return opened
}

func (b *binder) scan(t *Table, use *ast.TableName) relation {
	scan := &plan.Scan{Table: b.open(t, use, false)}
	scan.Fields = plan.Map(slices.Concat(scan.Spec.Columns, scan.Metadata), func(f types.Field) *expr.Expr { return b.column(f.Name, f.Type) })
	physical, metadata := scan.Fields, scan.Fields[len(scan.Spec.Columns):]
	values, stored := make([]*expr.Expr, len(t.Columns)), &scope{}
	for i, c := range t.Columns {
		switch {
		case c.Computed != nil:
			continue
		case c.Metadata != "":
			values[i], metadata = b.cast(c.Name.Span, metadata[0], c.Type), metadata[1:]
		default:
			values[i], physical = physical[0], physical[1:]
		}
		stored.fields = append(stored.fields, field{name: c.Name.Name, value: values[i]})
	}
	for i, c := range t.Columns {
		if c.Computed != nil {
			values[i] = b.expr(c.Computed, context{scope: stored, clause: "a computed column"})
		}
	}
	fields := func(values []*expr.Expr) (all []field) {
		for i, c := range t.Columns {
			all = append(all, field{table: use.Name, name: c.Name.Name, value: values[i]})
		}
		return all
	}
	if w := t.Watermark; w != nil {
		at := b.lookUp([]ast.Ident{w.Column}, &scope{fields: fields(values)})
		i := slices.IndexFunc(t.Columns, func(c ast.Column) bool { return c.Name.Name == w.Column.Name })
		if !at.Type.Kind.IsTimestamp() || at.Type.Precision > 3 || at.Is("PROCTIME") {
			ast.Fail(w.Column.Span, "a watermark needs an event time of TIMESTAMP(3) or TIMESTAMP_LTZ(3), or less precise, and %s is %v", w.Column.Name, describe(at))
		}
		scan.Time, scan.TimeValue = b.column(w.Column.Name, at.Type), at
		values[i] = scan.Time
		b.watermark(scan, w.Value, &scope{fields: fields(values)})
	}
	node, columns := b.extend(scan, values)
	return relation{node, fields(columns)}
}

func describe(e *expr.Expr) string {
	if e.Is("PROCTIME") {
		return "the processing time"
	}
	return e.Type.String()
}

func (b *binder) watermark(scan *plan.Scan, value ast.Expr, columns *scope) {
	mark := b.expr(value, context{scope: columns, clause: "a watermark"})
	if mark.Type.Kind != scan.Time.Type.Kind {
		ast.Fail(value.Where(), "the watermark of %s must be a %v, and this is %v", scan.Time.Name, scan.Time.Type.Kind, mark.Type)
	}
	if base, offset := plan.Shifted(mark); base.ID == scan.Time.ID && offset <= 0 {
		scan.Lag = time.Duration(min(-offset, 1<<52)) * time.Microsecond
	} else {
		scan.Watermark = mark
	}
}
