package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/fault"
)

// A relation is a table as the server's catalog describes it.
type relation struct {
	schema, name string
	columns      []column
	primaryKey   []string // in the order of its index
	hasHeirs     bool     // by INHERITS: a query gives their rows too, and the key does not cover them
}

type column struct {
	Name     string
	Type     string // in SQL, with any length
	BaseType string // the same, or what its domains come down to
	BareType string // the base type without a length, to which a cast cuts nothing off
	BaseOID  uint32
	NotNull  bool
	// StrictDomain says that the type itself refuses NULL.
	StrictDomain bool
}

const describeTable = `
	SELECT n.nspname, c.relname,
		ARRAY(SELECT a.attname::text FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
			WHERE k.conrelid = c.oid AND k.contype = 'p' ORDER BY array_position(k.conkey, a.attnum)),
		c.relkind = 'r' AND c.relhassubclass
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.oid = to_regclass($1)`

// describeColumns goes down through a column's domains, since one may be made of another.
const describeColumns = `
	WITH RECURSIVE down (number, type, length, refuses_null) AS (
		SELECT attnum, atttypid, atttypmod, false FROM pg_attribute
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
		UNION ALL
		SELECT d.number, t.typbasetype, t.typtypmod, d.refuses_null OR t.typnotnull
		FROM down d JOIN pg_type t ON t.oid = d.type WHERE t.typtype = 'd')
	SELECT a.attname, format_type(a.atttypid, a.atttypmod), format_type(d.type, d.length), format_type(d.type, -1), d.type,
		a.attnotnull OR d.refuses_null, d.refuses_null
	FROM down d JOIN pg_attribute a ON a.attrelid = to_regclass($1) AND a.attnum = d.number
	WHERE (SELECT typtype FROM pg_type WHERE oid = d.type) <> 'd'
	ORDER BY d.number`

// describe has the server parse the table's name, so that a user's text is never SQL.
func describe(ctx context.Context, tx pgx.Tx, table string) (*relation, error) {
	r := &relation{}
	err := tx.QueryRow(ctx, describeTable, table).Scan(&r.schema, &r.name, &r.primaryKey, &r.hasHeirs)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fault.Permanentf("there is no such table; create it, or put its name in double quotes if that has capitals or spaces")
	} else if err != nil {
		return nil, err
	}
	rows, _ := tx.Query(ctx, describeColumns, table) // the rows report the error
	r.columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[column])
	return r, err
}

// quoted returns the table's name as SQL.
func (r *relation) quoted() string { return r.beside(r.name) }

// beside returns, as SQL, the name of a table in the same schema.
func (r *relation) beside(name string) string { return pgx.Identifier{r.schema, name}.Sanitize() }

// find returns the columns with the given names. A name that no column has exactly
// may differ from one in case and underscores.
func (r *relation) find(names []string) ([]column, error) {
	fold := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "_", "")) }
	var found []column
	for _, name := range names {
		matches := filter(r.columns, func(c column) bool { return c.Name == name })
		if len(matches) == 0 {
			matches = filter(r.columns, func(c column) bool { return fold(c.Name) == fold(name) })
		}
		switch {
		case len(matches) == 0:
			return nil, fault.Permanentf("it has no column %q, only %s", name, list(r.columns))
		case len(matches) > 1:
			return nil, fault.Permanentf("%q could be any of the columns %s; spell it exactly", name, list(matches))
		case slices.Contains(found, matches[0]):
			return nil, fault.Permanentf("the column %q is named twice", matches[0].Name)
		}
		found = append(found, matches[0])
	}
	return found, nil
}

func (c column) quoted() string { return pgx.Identifier{c.Name}.Sanitize() }

func filter(columns []column, keep func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !keep(c) })
}

func each(columns []column, text func(column) string) []string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		texts[i] = text(c)
	}
	return texts
}

func names(columns []column) []string { return each(columns, func(c column) string { return c.Name }) }

// list returns the columns' names as SQL.
func list(columns []column) string { return strings.Join(each(columns, column.quoted), ", ") }
