package postgres

import (
	"bytes"
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/fault"
)

// Texts are the values of a row as the server spells them, with nil for NULL. Dates
// are in ISO form, times in UTC, and bytea in hex.
type Texts [][]byte

// The most that one query of a [Search] may find.
const (
	maxFound      = 1 << 20
	maxFoundBytes = 256 << 20
)

// eachRow calls f with each row of a query, which it may keep, until f says to stop.
func (d *database) eachRow(ctx context.Context, sql string, args []any, f func(row Texts, size int) (more bool)) error {
	pool, err := d.hold()
	if err != nil {
		return err
	}
	defer d.release()
	rows, _ := pool.Query(ctx, sql, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, args...)...) // the rows report the error
	for more := true; more && rows.Next(); {
		row, size := make(Texts, len(rows.RawValues())), 0
		for i, text := range rows.RawValues() {
			row[i], size = bytes.Clone(text), size+len(text)
		}
		more = f(row, size)
	}
	rows.Close()
	return rows.Err()
}

// Search is [Lookup] for columns that are known only at run time, and for keys that
// may have many rows. One request may find up to 1,048,576 rows, of 256 MiB in all.
func Search[K comparable](url, table string, key Mapping[K], columns []string) *Index[K] {
	return &Index[K]{finder[K]{db: database{url: url, texts: true}, table: table, key: key, columns: columns}}
}

// An Index is what [Search] returns. It implements async.Table.
type Index[K comparable] struct{ finder[K] }

// Validate reports mistakes in the arguments of [Search].
func (x *Index[K]) Validate() error {
	if x.table == "" || len(x.key.names) == 0 || len(x.columns) == 0 {
		return fault.Permanentf("postgres.Search needs a table, a key and at least one column")
	}
	return nil
}

// Open connects, and checks that the table has the columns.
func (x *Index[K]) Open(ctx context.Context) error {
	if err := x.Validate(); err != nil {
		return err
	}
	return x.open(ctx)
}

// Fetch returns the rows of each key, with one query. The index must be open.
func (x *Index[K]) Fetch(ctx context.Context, keys []K) ([][]Texts, error) {
	q, args, err := x.bind(keys, maxFound+1)
	if err != nil {
		return nil, explain(x.table, err)
	}
	found, rows, size := make([][]Texts, len(keys)), 0, 0
	err = x.db.eachRow(ctx, q.sql, args, func(row Texts, more int) bool {
		n, _ := strconv.Atoi(string(row[0])) // the server numbered the keys
		found[n-1], rows, size = append(found[n-1], row[1:]), rows+1, size+more
		return size <= maxFoundBytes
	})
	if rows > maxFound || size > maxFoundBytes {
		err = fault.Permanentf("%d values of %s have more than %d rows or %d MiB", len(keys), list(q.key), maxFound, maxFoundBytes>>20)
	}
	return found, explain(x.table, err)
}

// Close undoes one Open. The last closes the connections.
func (x *Index[K]) Close() error {
	x.db.release()
	return nil
}
