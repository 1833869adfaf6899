package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir/weir/internal/fault"
)

// A finder makes the query by which a [Table] or an [Index] finds the rows of many keys.
type finder[K any] struct {
	db      database
	table   string
	key     Mapping[K] // without names for the primary key
	columns []string
	query   atomic.Pointer[query]
}

// A query takes an array of texts for each key column and a limit, and gives the
// rows, each after the number of its key.
type query struct {
	sql string
	key []column
}

func (f *finder[K]) open(ctx context.Context) error { return f.db.open(ctx, f.table, f.plan) }

func (f *finder[K]) plan(r *relation) error {
	keyNames := f.key.names
	if keyNames == nil {
		if keyNames = r.primaryKey; len(keyNames) != 1 {
			return fault.Permanentf("it has no primary key of one column; name the key's column, or use a struct as the key")
		}
	}
	key, err := r.find(keyNames)
	if err != nil {
		return err
	}
	columns, err := r.find(f.columns)
	if err != nil {
		return err
	}
	var arrays, aliases, matches []string
	for i, c := range key {
		if c.BaseOID == pgtype.Int2OID || c.BaseOID == pgtype.Int4OID {
			c.BareType = "bigint" // a key that is too large has no row, and is no error
		}
		arrays = append(arrays, fmt.Sprintf("$%d::text[]", i+1))
		aliases = append(aliases, fmt.Sprintf("k%d", i))
		matches = append(matches, fmt.Sprintf("t.%s = keys.k%d::%s", c.quoted(), i, c.BareType))
	}
	selected := each(columns, func(c column) string { return "t." + c.quoted() })
	f.query.Store(&query{key: key, sql: fmt.Sprintf(
		"SELECT keys.n, %s FROM unnest(%s) WITH ORDINALITY AS keys (%s, n) JOIN %s AS t ON %s LIMIT $%d",
		strings.Join(selected, ", "), strings.Join(arrays, ", "), strings.Join(aliases, ", "),
		r.quoted(), strings.Join(matches, " AND "), len(key)+1)})
	return nil
}

// bind returns the query, and its arguments for some keys.
func (f *finder[K]) bind(keys []K, limit int) (q *query, args []any, _ error) {
	if q = f.query.Load(); q == nil {
		return nil, nil, fault.Permanentf("Fetch was called before Open")
	}
	e := newEncoder()
	for i := range q.key {
		c, texts := &q.key[i], make([]pgtype.Text, len(keys))
		for j := range keys {
			text, err := e.encode(c, f.key.value(&keys[j], i))
			if err != nil && !errors.Is(err, errNotText) { // no row has such a key
				return nil, nil, fault.Permanentf("the key %v does not fit column %q (%s): %w", keys[j], c.Name, c.Type, err)
			}
			texts[j] = pgtype.Text{String: string(text), Valid: text != nil}
		}
		args = append(args, texts)
	}
	return q, append(args, limit), nil
}
