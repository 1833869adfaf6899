package ast

// A Query is a whole query. As a statement, its rows are shown.
type Query struct {
	Span
	With          []With
	Body          Body
	Order         []Order
	Limit, Offset Expr // of LIMIT, FETCH and OFFSET, or nil
}

// A With is a common table expression.
type With struct {
	Name    Ident
	Columns []Ident
	Query   *Query
}

// A Body is a *Select, a *SetOperation, a *Values, or a *Query in parentheses. TABLE t is SELECT * FROM t.
type Body interface{ Where() Span }

// A Select is one SELECT.
type Select struct {
	Span
	Distinct                bool
	Items                   []Item
	From                    Table // nil without FROM
	Filter, Having, Qualify Expr  // Filter is WHERE
	GroupBy                 []Grouping
	Windows                 []NamedWindow
}

// An Item is an entry of a select list.
type Item struct {
	Value Expr
	Alias *Ident
}

// A Grouping is one element of GROUP BY, as the sets that it stands for: a plain expression, a list in
// parentheses and () are each one set, and ROLLUP, CUBE and GROUPING SETS are written out.
type Grouping [][]Expr

// A NamedWindow is an entry of the WINDOW clause.
type NamedWindow struct {
	Name   Ident
	Window *Window
}

// A SetOperation is UNION, INTERSECT or EXCEPT.
type SetOperation struct {
	Span        // of the operator
	Operator    string
	All         bool
	Left, Right Body
}

// Values is VALUES. Each row is taken apart, with or without its ROW.
type Values struct {
	Span
	Rows [][]Expr
}

// A Table is what FROM names: a *TableName, *Query, *Join, *Unnest or *WindowTable, or an *Alias of one.
// LATERAL before a query or UNNEST leaves no trace.
type Table interface{ Where() Span }

// A TableName is a table or a view. A catalog and a database before it must be the default ones, and are dropped.
type TableName struct {
	Ident
	Options []Option // of an OPTIONS hint
	AsOf    Expr     // of FOR SYSTEM_TIME AS OF
}

// An Alias names a table, and perhaps its columns.
type Alias struct {
	Span
	Table   Table
	Name    Ident
	Columns []Ident
}

// A JoinKind says which unmatched rows a join keeps.
type JoinKind uint8

// The kinds of join. A comma and CROSS JOIN are Inner, with no condition.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
)

// A Join is two tables joined.
type Join struct {
	Span        // of the keywords, or the comma
	Kind        JoinKind
	Left, Right Table
	Natural     bool
	On          Expr
	Using       []Ident
}

// An Unnest is UNNEST(value) [WITH ORDINALITY].
type Unnest struct {
	Span
	Value      Expr
	Ordinality bool
}

// A WindowTable is TUMBLE, HOP, CUMULATE or SESSION, with or without TABLE( ) around it. Named
// arguments are put in their places.
type WindowTable struct {
	Span
	Function  string
	Input     Table // a *TableName or a *Query
	Partition []Expr
	Time      Ident
	Intervals []Expr // as many as the function needs, then perhaps an offset
}
