package postgres

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir/weir/connector"
)

// Lookup returns a table or view for async.LookupIn, which gives a key of type K
// its row, or nil if there is none. The fields of V are columns, as for [Fields].
//
// Key names the column that holds K, and may be empty for the primary key. If K
// is a struct, its fields name the columns instead. No two rows may have one key.
func Lookup[K comparable, V any](url, table, key string) *Table[K, V] {
	t := &Table[K, V]{db: database{url: url}, table: table}
	t.columns, t.fields, t.err = fieldsOf(reflect.TypeFor[V]())
	if k := reflect.TypeFor[K](); k.Kind() == reflect.Struct && !isValue(k) {
		if t.key = Fields[K](); key != "" {
			t.key.err = fmt.Errorf("the fields of %v name the key's columns, so the key %q must be left empty", k, key)
		}
	} else if t.key.value = func(k *K, _ int) any { return *k }; key != "" {
		t.key.names = []string{key}
	}
	return t
}

// A Table is what [Lookup] returns. It implements async.Table.
type Table[K comparable, V any] struct {
	db      database
	table   string
	key     Mapping[K] // without names for the primary key
	columns []string
	fields  [][]int
	err     error
	query   atomic.Pointer[query]
}

// A query takes an array of texts for each key column and a limit, and gives the
// rows, each after the number of its key.
type query struct {
	sql string
	key []column
}

// Validate reports mistakes in the arguments of [Lookup].
func (t *Table[K, V]) Validate() error {
	if t.table == "" {
		return permanentf("the table's name is empty")
	}
	return explain(t.table, connector.Permanent(errors.Join(t.err, t.key.err)))
}

// Open connects, and checks that the table has the columns.
func (t *Table[K, V]) Open(ctx context.Context) error {
	if err := t.Validate(); err != nil {
		return err
	}
	return t.db.open(ctx, t.table, t.plan)
}

func (t *Table[K, V]) plan(r *relation) error {
	keyNames := t.key.names
	if keyNames == nil {
		if keyNames = r.primaryKey(); len(keyNames) != 1 {
			return permanentf("it has no primary key of one column; name the key's column, or use a struct as the key")
		}
	}
	q, err := newQuery(r, keyNames, t.columns)
	if err == nil {
		t.query.Store(q)
	}
	return err
}

func newQuery(r *relation, keyNames, columnNames []string) (*query, error) {
	key, err := r.find(keyNames)
	if err != nil {
		return nil, err
	}
	columns, err := r.find(columnNames)
	if err != nil {
		return nil, err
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
	return &query{key: key, sql: fmt.Sprintf(
		"SELECT keys.n, %s FROM unnest(%s) WITH ORDINALITY AS keys (%s, n) JOIN %s AS t ON %s LIMIT $%d",
		strings.Join(selected, ", "), strings.Join(arrays, ", "), strings.Join(aliases, ", "),
		r.quoted(), strings.Join(matches, " AND "), len(key)+1)}, nil
}

// Fetch returns the row of each key, or nil, with one query. The table must be open.
func (t *Table[K, V]) Fetch(ctx context.Context, keys []K) ([]*V, error) {
	values, err := t.fetch(ctx, keys)
	return values, explain(t.table, err)
}

func (t *Table[K, V]) fetch(ctx context.Context, keys []K) ([]*V, error) {
	q := t.query.Load()
	if q == nil {
		return nil, permanentf("Fetch was called before Open")
	}
	args, err := t.key.arrays(q.key, keys)
	if err != nil {
		return nil, err
	}
	pool, err := t.db.hold()
	if err != nil {
		return nil, err
	}
	defer t.db.release()
	// One row more than there are keys is enough to show that a key has two.
	rows, _ := pool.Query(ctx, q.sql, append(args, len(keys)+1)...)
	defer rows.Close()
	var n int
	values, targets := make([]*V, len(keys)), make([]any, 1+len(t.fields))
	for targets[0] = &n; rows.Next(); {
		value := new(V)
		for i, path := range t.fields {
			targets[1+i] = reflect.ValueOf(value).Elem().FieldByIndex(path).Addr().Interface()
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, permanentf("the row with the key %v does not fit %T: %w", keys[max(n-1, 0)], *value, err)
		}
		if values[n-1] != nil {
			return nil, permanentf("more than one row has the key %v in %s", keys[n-1], list(q.key))
		}
		values[n-1] = value
	}
	return values, rows.Err()
}

// arrays returns the texts of the keys, column by column.
func (m Mapping[T]) arrays(columns []column, keys []T) ([]any, error) {
	e, arrays := newEncoder(), make([]any, len(columns))
	for i := range columns {
		texts := make([]pgtype.Text, len(keys))
		for j := range keys {
			text, err := e.encode(&columns[i], m.value(&keys[j], i))
			if err != nil && !errors.Is(err, errNotText) { // no row has such a key
				return nil, permanentf("the key %v does not fit column %q (%s): %w", keys[j], columns[i].Name, columns[i].Type, err)
			}
			texts[j] = pgtype.Text{String: string(text), Valid: text != nil}
		}
		arrays[i] = texts
	}
	return arrays, nil
}

// Close undoes one Open. The last closes the connections.
func (t *Table[K, V]) Close() error {
	t.db.release()
	return nil
}
