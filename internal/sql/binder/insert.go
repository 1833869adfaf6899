package binder

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/words"
)

// Inserts binds the statements of one job. Those that write one table become one.
func (env Env) Inserts(all []*ast.Insert) ([]plan.Insert, error) {
	return bind(env, func(b *binder) (inserts []plan.Insert) {
		for _, statement := range all {
			in := b.insert(statement)
			i := slices.IndexFunc(inserts, func(o plan.Insert) bool { return o.Table.Name == in.Table.Name && o.Table.Variant == in.Table.Variant })
			if i < 0 {
				inserts = append(inserts, in)
			} else {
				inserts[i].Query = b.union(statement.Span, inserts[i].Query, in.Query)
			}
		}
		return inserts
	})
}

// insert maps columns by position, whatever their names.
func (b *binder) insert(s *ast.Insert) plan.Insert {
	found, err := b.Names.Must(s.Table.Ident)
	ast.Check(s.Span, err)
	t := found.Table
	if t == nil {
		ast.Fail(s.Table.Span, "%s is a view, which cannot be written", s.Table.Name)
	}
	in := plan.Insert{Table: b.open(t, &s.Table, true), Query: b.query(s.Query, nil)}
	written := slices.DeleteFunc(slices.Clone(t.Columns), func(c ast.Column) bool { return c.Computed != nil || c.Virtual })
	names := plan.Map(written, func(c ast.Column) string { return c.Name.Name })
	static := b.static(s.Partition, t)
	listed := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return static[name] != nil })
	if s.Columns != nil {
		listed = nil
		for _, c := range s.Columns {
			if !slices.Contains(names, c.Name) {
				ast.Fail(c.Span, "%s has no column %s that can be written%s", t.Name.Name, c.Name, words.Suggest(c.Name, names))
			} else if slices.Contains(listed, c.Name) || static[c.Name] != nil {
				ast.Fail(c.Span, "%s is listed twice", c.Name)
			}
			listed = append(listed, c.Name)
		}
	}
	if len(listed) != len(in.Values) {
		ast.Fail(s.Table.Span, "the query has %s %v, and %s takes %d %v", words.Count(len(in.Values), "column"), in.Names, t.Name.Name, len(listed), listed)
	}
	given, givenNames, metadata := in.Values, in.Names, in.Table.Metadata
	in.Values, in.Names = nil, nil
	for _, isMetadata := range []bool{false, true} {
		for _, c := range written {
			if isMetadata != (c.Metadata != "") {
				continue
			}
			value := cmp.Or(static[c.Name.Name], expr.Null(c.Type))
			if i := slices.Index(listed, c.Name.Name); i >= 0 {
				if value, err = b.Coerce(given[i], c.Type); err != nil {
					ast.Fail(s.Table.Span, "column %d of the query, %s, does not fit %s.%s: %w", i+1, givenNames[i], t.Name.Name, c.Name.Name, err)
				}
			}
			if isMetadata {
				value, metadata = b.cast(c.Name.Span, value, metadata[0].Type), metadata[1:]
			}
			in.NotNull = append(in.NotNull, c.NotNull || slices.Contains(in.Table.PrimaryKey, len(in.Values)))
			in.Values, in.Names = append(in.Values, value), append(in.Names, c.Name.Name)
		}
	}
	in.Node, in.Values = b.extend(in.Node, in.Values)
	return in
}

// static returns the values of a PARTITION clause.
func (b *binder) static(items []ast.Item, t *Table) map[string]*expr.Expr {
	values := map[string]*expr.Expr{}
	for _, item := range items {
		name := item.Alias.Name
		if !slices.ContainsFunc(t.Partitions, func(p ast.Ident) bool { return p.Name == name }) {
			ast.Fail(item.Alias.Span, "%s is not partitioned by %s", t.Name.Name, name)
		} else if item.Value != nil {
			column := t.Columns[slices.IndexFunc(t.Columns, func(c ast.Column) bool { return c.Name.Name == name })]
			values[name] = b.cast(item.Value.Where(), b.expr(item.Value, context{clause: "PARTITION"}), column.Type)
		}
	}
	return values
}
