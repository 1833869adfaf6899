package ast

import "github.com/weir/weir/internal/sql/types"

// A Statement is a *Query, or a pointer to one of the statements in this file. TEMPORARY leaves
// no trace, since all tables are.
type Statement interface{ Where() Span }

// CreateTable is CREATE TABLE.
type CreateTable struct {
	Span
	Name        Ident
	IfNotExists bool
	Columns     []Column
	PrimaryKey  []Ident // from a column's definition too
	Watermark   *Watermark
	Partitions  []Ident
	Options     []Option
	Like        *Like
	As          *Query
}

// A Column is the definition of a physical, computed or metadata column.
type Column struct {
	Name     Ident
	Type     types.Type
	NotNull  bool
	Computed Expr
	Metadata string // its key, which is its name unless FROM gives another
	Virtual  bool
}

// A Watermark is WATERMARK FOR column AS value.
type Watermark struct {
	Column Ident
	Value  Expr
}

// Like is LIKE table, with what it does not take over.
type Like struct {
	Table Ident
	// Excluding holds any of CONSTRAINTS, GENERATED, METADATA, OPTIONS, PARTITIONS and WATERMARKS.
	Excluding []string
}

// An Option is 'key' = 'value'.
type Option struct {
	Key, Value     string
	KeyAt, ValueAt Span
}

// CreateView is CREATE VIEW.
type CreateView struct {
	Span
	Name        Ident
	IfNotExists bool
	Columns     []Ident
	Query       *Query
}

// Drop is DROP TABLE or DROP VIEW.
type Drop struct {
	Span
	Name           Ident
	View, IfExists bool
}

// Insert is INSERT INTO.
type Insert struct {
	Span
	Table TableName
	// Partition names partition columns, each with its constant value or else none.
	Partition []Item
	Columns   []Ident
	Query     *Query
}

// A StatementSet is EXECUTE STATEMENT SET BEGIN … END, or BEGIN STATEMENT SET; … END.
type StatementSet struct {
	Span
	Inserts []*Insert
}

// Set is SET 'key' = 'value'. With no key it lists the settings.
type Set struct {
	Span
	Option
}

// Reset is RESET 'key'. With no key it resets all.
type Reset struct {
	Span
	Key string
}

// Explain is EXPLAIN of a *Query, an *Insert or a *StatementSet.
type Explain struct {
	Span
	Statement Statement
}

// Show is SHOW TABLES, SHOW VIEWS or SHOW FUNCTIONS.
type Show struct {
	Span
	What string
}

// Describe is DESCRIBE or DESC.
type Describe struct {
	Span
	Name Ident
}
