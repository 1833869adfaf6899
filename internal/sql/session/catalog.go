package session

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/binder"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// isNew reports whether a name is free. If it is not, that is a mistake unless it is allowed for.
func (s *Session) isNew(name ast.Ident, ifNotExists bool) bool {
	taken := s.Names.Find(name.Name) != nil
	if taken && !ifNotExists {
		ast.Fail(name.Span, "there is already a table or view %s", name.Name)
	}
	return !taken
}

// createTable returns the statement that fills the table, if there is one.
func (s *Session) createTable(def ast.CreateTable) (fill []*ast.Insert) {
	if !s.isNew(def.Name, def.IfNotExists) {
		return nil
	}
	if def.Like != nil {
		s.inherit(&def)
	}
	if def.As != nil {
		fill = []*ast.Insert{s.takeColumns(&def)}
	}
	ast.Check(def.Span, s.Define(&binder.Table{CreateTable: &def, Open: s.opener(&def)}))
	return fill
}

// Define adds a table.
func (s *Session) Define(t *binder.Table) error {
	_, err := ast.Try(func() []types.Field {
		s.isNew(t.Name, false)
		env, _ := s.env(t.Span)
		return must(env.Describe(t))
	})
	if err == nil {
		s.Names = &binder.Names{Name: t.Name.Name, Table: t, Rest: s.Names}
	}
	return err
}

// inherit puts what a table takes over by LIKE before its own parts, which replace those of their name.
func (s *Session) inherit(def *ast.CreateTable) {
	base := must(s.Names.Must(def.Like.Table)).Table
	if base == nil {
		ast.Fail(def.Like.Table.Span, "%s is a view, and LIKE needs a table", def.Like.Table.Name)
	}
	takes := func(what string) bool { return !slices.Contains(def.Like.Excluding, what) }
	def.Columns = slices.Concat(slices.DeleteFunc(slices.Clone(base.Columns), func(c ast.Column) bool {
		replaced := slices.ContainsFunc(def.Columns, func(own ast.Column) bool { return own.Name.Name == c.Name.Name })
		return c.Computed != nil && (replaced || !takes("GENERATED")) || c.Metadata != "" && (replaced || !takes("METADATA"))
	}), def.Columns)
	if takes("OPTIONS") {
		def.Options = slices.Concat(base.Options, def.Options)
	}
	if takes("CONSTRAINTS") && def.PrimaryKey == nil {
		def.PrimaryKey = base.PrimaryKey
	}
	if takes("PARTITIONS") && def.Partitions == nil {
		def.Partitions = base.Partitions
	}
	if takes("WATERMARKS") && def.Watermark == nil {
		def.Watermark = base.Watermark
	}
}

// takeColumns gives a table the columns of its query that it does not declare itself.
func (s *Session) takeColumns(def *ast.CreateTable) *ast.Insert {
	fill := &ast.Insert{Span: def.Span, Table: ast.TableName{Ident: def.Name}, Query: def.As}
	def.Columns = slices.Clone(def.Columns)
	for _, f := range must(s.Query(def.As)).Fields() {
		name := ast.Ident{Span: def.Name.Span, Name: f.Name}
		fill.Columns = append(fill.Columns, name)
		if !slices.ContainsFunc(def.Columns, func(c ast.Column) bool { return c.Name.Name == f.Name }) {
			def.Columns = append(def.Columns, ast.Column{Name: name, Type: f.Type})
		}
	}
	return fill
}

func (s Session) opener(def *ast.CreateTable) func([]ast.Option) (plan.Table, error) {
	return func(hints []ast.Option) (plan.Table, error) {
		options := table.NewOptions(def.Name.Span, slices.Concat(def.Options, hints))
		name := options.Require("connector")
		connector, ok := s.Connectors[name]
		if !ok && options.Mistakes() == nil {
			options.Refuse("connector", "there is no connector '%s'%s", name, words.Suggest(name, slices.Sorted(maps.Keys(s.Connectors))))
		}
		t := plan.Table{Spec: &table.Spec{Name: def.Name.Name, Options: options, Formats: s.Formats}, Connector: connector}
		if len(hints) > 0 { // hashed, since a value may be a secret
			texts := plan.Map(hints, func(o ast.Option) string { return o.Key + "=" + o.Value })
			slices.Sort(texts)
			t.Variant = string(expr.Hash(texts...)[:8])
		}
		return t, options.Mistakes()
	}
}

func (s *Session) createView(v *ast.CreateView) {
	if !s.isNew(v.Name, v.IfNotExists) {
		return
	}
	env, _ := s.env(v.Span)
	names := must(env.View(v)).Names
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			ast.Fail(v.Name.Span, "the view has two columns named %s: give one an alias", name)
		}
	}
	s.Names = &binder.Names{Name: v.Name.Name, View: v, Rest: s.Names}
}

func (s *Session) drop(st *ast.Drop) {
	if st.IfExists && s.Names.Find(st.Name.Name) == nil {
		return
	}
	if isView := must(s.Names.Must(st.Name)).View != nil; isView && !st.View {
		ast.Fail(st.Name.Span, "%s is a view: use DROP VIEW", st.Name.Name)
	} else if !isView && st.View {
		ast.Fail(st.Name.Span, "%s is a table: use DROP TABLE", st.Name.Name)
	}
	s.Names = &binder.Names{Name: st.Name.Name, Rest: s.Names}
}

func (s *Session) show(st *ast.Show) string {
	if st.What == "FUNCTIONS" {
		env, _ := s.env(st.Span)
		return lines(env.Functions())
	}
	return lines(slices.DeleteFunc(s.Names.All(), func(name string) bool { return st.What == "VIEWS" && s.Names.Find(name).View == nil }))
}

func (s *Session) describe(st *ast.Describe) string {
	found := must(s.Names.Must(st.Name))
	env, _ := s.env(st.Span)
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	if env.Names = found.Rest; found.View != nil {
		for _, f := range (Query{Query: must(env.View(found.View))}).Fields() {
			fmt.Fprintf(w, "%s\t%v\n", f.Name, f.Type)
		}
	} else {
		for i, f := range must(env.Describe(found.Table)) {
			fmt.Fprintf(w, "%s\t%v\t%s\n", f.Name, f.Type, strings.Join(traits(found.Table, found.Table.Columns[i]), ", "))
		}
	}
	ast.Check(st.Span, w.Flush())
	return lines(plan.Map(slices.Collect(strings.Lines(b.String())), strings.TrimSpace))
}

func traits(t *binder.Table, c ast.Column) (all []string) {
	add := func(has bool, trait string) {
		if has {
			all = append(all, strings.Join(strings.Fields(trait), " "))
		}
	}
	add(c.NotNull, "NOT NULL")
	add(slices.ContainsFunc(t.PrimaryKey, func(k ast.Ident) bool { return k.Name == c.Name.Name }), "PRIMARY KEY")
	add(c.Metadata != "", "METADATA FROM '"+c.Metadata+"'")
	add(c.Virtual, "VIRTUAL")
	if c.Computed != nil {
		add(true, "AS "+c.Computed.Where().Text())
	}
	if w := t.Watermark; w != nil && w.Column.Name == c.Name.Name {
		add(true, "WATERMARK "+w.Value.Where().Text())
	}
	return all
}
