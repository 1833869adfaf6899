package ast

import "github.com/weir/weir/internal/sql/types"

// An Expr is a pointer to one of the nodes in this file. Parentheses leave no node.
type Expr interface{ Where() Span }

// An Ident is one name, without its quotes. Names are case-sensitive, but for those of functions.
type Ident struct {
	Span
	Name string
}

// A Name is one or more identifiers with dots between: a column, with a table before it and fields after.
type Name struct {
	Span
	Parts []Ident
}

// A Star is * or t.*, in a select list.
type Star struct {
	Span
	Of []Ident
}

// A Literal is a constant.
type Literal struct {
	Span
	// Kind is Null, Boolean, Decimal for any exact number, Double for one with an exponent,
	// String, Bytes, Date, Time, Timestamp or TimestampLTZ.
	Kind types.Kind
	// Value is TRUE or FALSE, a number with any minus sign, the bytes of x'…', or what
	// stood between the quotes, unescaped.
	Value string
}

// An Interval is INTERVAL '…' and its units, parsed.
type Interval struct {
	Span
	Kind  types.Kind // Months or Duration
	Value int64      // in months or microseconds
}

// A Call is a function, an operator, or special syntax that the parser has spelt as a function:
//
//	a + b, -a, a || b, a <> b, …  "+", "-", "*", "/", "%", "||", "=", "<>", "<", "<=", ">", ">="
//	a AND b AND c, a OR b, NOT a  "AND" and "OR" with all their operands, "NOT"
//	a IS NULL, TRUE, FALSE        "IS NULL", "IS TRUE", "IS FALSE"; IS UNKNOWN is IS NULL
//	a IS DISTINCT FROM b          "IS DISTINCT FROM"
//	a IS JSON [kind]              "IS JSON"(a, 'VALUE' | 'OBJECT' | 'ARRAY' | 'SCALAR')
//	a BETWEEN [SYMMETRIC] b AND c "BETWEEN", "BETWEEN SYMMETRIC"
//	a IN (b, c)                   "IN"(a, b, c)
//	a LIKE b [ESCAPE c]           "LIKE", "SIMILAR TO"
//	a[i], ARRAY[…], MAP[…]        "ITEM", "ARRAY", "MAP"
//	ROW(a, b), (a, b)             "ROW"
//	SUBSTRING(s FROM a FOR b)     "SUBSTRING"(s, a, b); so too OVERLAY(s, with, from, for)
//	POSITION(a IN s FROM n)       "POSITION"(a, s, n)
//	TRIM(side chars FROM s)       "TRIM"('BOTH' | 'LEADING' | 'TRAILING', chars or ' ', s)
//	EXTRACT(unit FROM t)          "EXTRACT"('UNIT', t)
//	FLOOR(t TO unit), CEIL        "FLOOR"(t, 'UNIT'), "CEIL"
//	TIMESTAMPADD(unit, n, t)      "TIMESTAMPADD"('UNIT', n, t); so too TIMESTAMPDIFF
//	CURRENT_DATE and its kin      a call with no arguments
//	JSON_OBJECT(k VALUE v, …)     "JSON_OBJECT"('NULL' | 'ABSENT', k, v, …); so too JSON_ARRAY,
//	                              JSON_OBJECTAGG and JSON_ARRAYAGG, each with its default
//	JSON_EXISTS(j, path …)        "JSON_EXISTS"(j, path, 'FALSE' | 'TRUE' | 'UNKNOWN' | 'ERROR')
//	JSON_VALUE(j, path …)         "JSON_VALUE"(j, path, CAST(NULL AS returned type), on empty, its
//	                              default, on error, its default), where each "on" is 'NULL',
//	                              'ERROR' or 'DEFAULT', and a default that is not given is NULL
//	JSON_QUERY(j, path …)         "JSON_QUERY"(j, path, 'WITHOUT' | 'CONDITIONAL' | 'UNCONDITIONAL',
//	                              on empty, on error): 'NULL', 'ERROR', 'EMPTY ARRAY' or 'EMPTY OBJECT'
//
// A negated form, such as NOT IN or IS NOT NULL, is "NOT" of the plain one. Units are singular.
type Call struct {
	Span
	Name string // in upper case
	Args []Expr // none for COUNT(*)

	Distinct    bool
	IgnoreNulls bool
	Filter      Expr
	Over        *Window
}

// A Cast is CAST or TRY_CAST.
type Cast struct {
	Span
	Value Expr
	To    types.Type
	Try   bool
}

// A Case is CASE, with or without an operand. WHEN a, b THEN c is two Whens.
type Case struct {
	Span
	Operand, Else Expr
	Whens         []When
}

// A When is one branch of a [Case].
type When struct{ Test, Result Expr }

// A Field is a field of a row that is not reached by a [Name] alone, as in legs[1].dest.
type Field struct {
	Span
	Of   Expr
	Name Ident
}

// A Subquery is a query as a value: (query), EXISTS (query), or x IN (query), which x = ANY (query) is too.
type Subquery struct {
	Span
	Query  *Query
	Exists bool
	In     Expr
	// Operator is that of x > ANY (query) and its kin, or empty for =. ALL is written with NOT.
	Operator string
}

// A Window is what follows OVER.
type Window struct {
	Span
	Base      *Ident // a named window that it is, or extends
	Partition []Expr
	Order     []Order
	Frame     *Frame
}

// A Frame is ROWS or RANGE, and its ends. Without BETWEEN, To is the current row.
type Frame struct {
	Span
	Rows     bool
	From, To Bound
}

// A Bound is an end of a frame. The zero value is CURRENT ROW.
type Bound struct {
	Sign   int  // -1 for PRECEDING, +1 for FOLLOWING
	Offset Expr // nil for UNBOUNDED
}

// An Order is one item of ORDER BY.
type Order struct {
	Value      Expr
	Descending bool
	NullsFirst bool // unless it says otherwise, NULL is the lowest value
}
