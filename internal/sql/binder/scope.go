package binder

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A field is a name for a value.
type field struct {
	table, name string
	value       *expr.Expr
	merged      bool // by USING, so that only its table's name reaches it
}

// A relation is a node with names for its columns.
type relation struct {
	node   plan.Node
	fields []field
}

func relationOf(q plan.Query, table string) relation {
	r := relation{node: q.Node}
	for i, name := range q.Names {
		r.fields = append(r.fields, field{table: table, name: name, value: q.Values[i]})
	}
	return r
}

// A scope is the names that an expression can use, before those of the queries around it.
type scope struct {
	fields []field
	outer  *scope
}

// find returns the value that the first parts of a name stand for, and the parts that are left.
func (s *scope) find(name []ast.Ident) (*expr.Expr, []ast.Ident) {
	for ; s != nil; s = s.outer {
		for n := min(len(name), 2); n > 0; n-- {
			matches := slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool {
				return f.name != name[n-1].Name || n == 2 && f.table != name[0].Name || n == 1 && f.merged
			})
			if len(matches) == 0 {
				continue
			}
			if slices.ContainsFunc(matches, func(f field) bool { return f.value.ID != matches[0].value.ID }) {
				ast.Fail(name[n-1].Span, "the column %s is ambiguous: it may be %s", name[n-1].Name,
					strings.Join(plan.Map(matches, func(f field) string { return strings.TrimPrefix(f.table+"."+f.name, ".") }), " or "))
			}
			return matches[0].value, name[n:]
		}
	}
	return nil, nil
}

func (b *binder) lookUp(name []ast.Ident, s *scope) *expr.Expr {
	value, rest := s.find(name)
	if value == nil {
		s.failUnknown(name)
	}
	for _, part := range rest {
		value = fieldOf(value, part)
	}
	return value
}

func (s *scope) failUnknown(name []ast.Ident) {
	var tables, columns, own []string
	for ; s != nil; s = s.outer {
		for _, f := range s.fields {
			if tables, columns = append(tables, f.table), append(columns, f.name); f.table == name[0].Name {
				own = append(own, f.name)
			}
		}
	}
	switch first := name[0]; {
	case len(name) == 1:
		ast.Fail(first.Span, "there is no column %s%s", first.Name, words.Suggest(first.Name, columns))
	case own == nil:
		ast.Fail(first.Span, "there is no table or column %s%s", first.Name, words.Suggest(first.Name, append(tables, columns...)))
	default:
		ast.Fail(name[1].Span, "%s has no column %s%s", first.Name, name[1].Name, words.Suggest(name[1].Name, own))
	}
}

func fieldOf(of *expr.Expr, name ast.Ident) *expr.Expr {
	if of.Type.Kind != types.Row {
		ast.Fail(name.Span, "%v has no field %s: it is %v, not a ROW", of, name.Name, of.Type)
	}
	names := plan.Map(of.Type.Fields, func(f types.Field) string { return f.Name })
	i := slices.Index(names, name.Name)
	if i < 0 {
		ast.Fail(name.Span, "%v has no field %s%s", of, name.Name, words.Suggest(name.Name, names))
	}
	return function.Field(of, i)
}

// fieldsOf returns the fields of a ROW.
func fieldsOf(row *expr.Expr) (all []field) {
	for i, f := range row.Type.Fields {
		all = append(all, field{name: f.Name, value: function.Field(row, i)})
	}
	return all
}

// star returns what * or t.* stands for.
func (b *binder) star(star *ast.Star, s *scope) []field {
	all := slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool {
		return len(star.Of) > 1 || len(star.Of) == 1 && f.table != star.Of[0].Name || len(star.Of) == 0 && f.merged
	})
	if len(all) > 0 {
		return all
	} else if len(star.Of) == 0 {
		ast.Fail(star.Span, "* needs a FROM")
	}
	row := b.lookUp(star.Of, s)
	if row.Type.Kind != types.Row {
		ast.Fail(star.Span, "%v is neither a table nor a ROW", row)
	}
	return fieldsOf(row)
}
