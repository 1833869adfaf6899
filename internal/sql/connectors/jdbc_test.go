package connectors_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/sql/connectors"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

// database runs statements in a schema of the test's own, and returns its table t.
func database(t *testing.T, statements string) tab {
	t.Parallel()
	address, err := url.Parse(testenv.Server(t, "postgres"))
	must(t, err)
	conn, err := pgx.Connect(t.Context(), address.String())
	must(t, err)
	schema := "test_" + strings.ToLower(rand.Text())
	t.Cleanup(func() {
		_, err := conn.Exec(context.Background(), "DROP SCHEMA "+schema+" CASCADE")
		must(t, err)
		must(t, conn.Close(context.Background()))
	})
	_, err = conn.Exec(t.Context(), fmt.Sprintf("CREATE SCHEMA %s; SET search_path = %[1]s; %s", schema, statements))
	must(t, err)
	password, _ := address.User.Password()
	return tab{connector: "jdbc"}.with("table-name=t", "username="+address.User.Username(), "password="+password,
		// Nothing may depend on how the server is set to spell values.
		"url=jdbc:postgresql://"+address.Host+address.Path+"?sslmode=disable&currentSchema="+schema+
			"&options="+url.QueryEscape("-c TimeZone=Asia/Tokyo -c DateStyle=German -c bytea_output=escape"))
}

func TestJDBCTypes(t *testing.T) {
	timestamp := types.TimeOf(types.Timestamp, 6)
	columns := []struct {
		postgres string
		sql      types.Type
		literal  string
		want     string
	}{
		{"boolean", types.Of(types.Boolean), "t", "TRUE"},
		{"bigint", types.Of(types.BigInt), "-9223372036854775808", "-9223372036854775808"},
		{"numeric", types.DecimalOf(38, 2), "123456789012345678901234567890.5", "123456789012345678901234567890.50"},
		{"real", types.Of(types.Float), "0.1", "0.1"},
		{"float8[]", types.ArrayOf(types.Of(types.Double)), "{1e300,NaN,-Infinity}", "[1.0E300, NaN, -Infinity]"},
		{"text", str, "a\t\\N \"é", "a\t\\N \"é"},
		{"text", str, "", ""},
		{"bytea", types.Of(types.Bytes), `\x5c783431`, ""},
		{"bytea[]", types.ArrayOf(types.Of(types.Bytes)), `{"\\x00ff","\\x"}`, ""},
		{"date", types.Of(types.Date), "2024-02-03", "2024-02-03"},
		{"time", types.TimeOf(types.Time, 3), "01:02:03.456", "01:02:03.456"},
		{"timestamp", timestamp, "2024-02-03 04:05:06.123456", "2024-02-03 04:05:06.123456"},
		{"timestamptz[]", types.ArrayOf(types.TimeOf(types.TimestampLTZ, 0)), `{"2024-02-03 04:05:06+02"}`, "[2024-02-03 02:05:06]"},
		{"text[]", types.ArrayOf(str), `{"a,\"b\\}",NULL,"NULL",""}`, `[a,"b\}, NULL, NULL, ]`},
		{"int[]", types.ArrayOf(types.ArrayOf(integer)), "[0:1][1:2]={{1,2},{3,NULL}}", "[[1, 2], [3, NULL]]"},
		{"int[]", types.ArrayOf(integer), "{}", "[]"},
	}
	fields, declared, literals := idName[:1:1], "id int PRIMARY KEY", "1"
	for i, c := range columns {
		fields = append(fields, types.Field{Name: fmt.Sprintf("C %d", i), Type: c.sql})
		declared, literals = fmt.Sprintf(`%s, "C %d" %s`, declared, i, c.postgres), literals+", '"+c.literal+"'"
	}
	d := database(t, fmt.Sprintf("CREATE TABLE t (%s); CREATE TABLE copy (%[1]s); INSERT INTO t VALUES (%s); INSERT INTO t VALUES (2)", declared, literals))
	d.columns = fields
	records, err := d.records(t)
	must(t, err)
	for i, got := range strings.Split(show(records[0].Tail, fields), "|")[1:] {
		if !strings.HasPrefix(columns[i].postgres, "bytea") {
			same(t, []string{got}, columns[i].want)
		}
	}
	same(t, []string{records[0].Tail.Text(8), records[0].Tail.Row(9).Text(1)}, `\x41`, "\x00\xff")
	must(t, d.with("table-name=copy").insert(t, records))
	if copied, err := d.with("table-name=copy").records(t); err != nil || !slices.Equal(copied, records) {
		t.Errorf("the copy is %q, %v", d.with("table-name=copy").read(t), err)
	}
	d.columns = []types.Field{{Name: "C 14", Type: types.ArrayOf(integer)}}
	_, err = d.records(t)
	fails(t, err, "key (1): column C 14")
}

func TestJDBCUpserts(t *testing.T) {
	d := database(t, "CREATE TABLE t (id int PRIMARY KEY, name text)")
	d.write(t, "+I 1|ann", "+I 2|bob")
	d.key = []int{0}
	d.write(t, "+U 1|'); DROP TABLE t; --", "-D 2|NULL", "+I 3|NULL")
	same(t, d.read(t), "+I 1|'); DROP TABLE t; --", "+I 3|NULL")
}

func TestJDBCScanResumes(t *testing.T) {
	d := database(t, `CREATE TABLE big (name text, id int, PRIMARY KEY (name, id)); CREATE TABLE t (LIKE big);
		INSERT INTO big SELECT i % 3, i FROM generate_series(1, 9000) i; INSERT INTO t SELECT * FROM big WHERE id <= 12`)
	if lines := d.with("table-name=big").read(t); len(lines) != 9000 || len(slices.Compact(sorted(lines))) != 9000 {
		t.Errorf("%d rows", len(lines))
	}
	_, err := d.records(t)
	fails(t, err, "it has no primary key")
	_, err = d.with("scan.partition.column=name").records(t)
	fails(t, err, "repeats or is NULL")

	d.key = []int{1, 0}
	records, err := d.records(t)
	if must(t, err); len(records) != 12 {
		t.Fatalf("%d rows", len(records))
	}
	must(t, weirtest.CheckSource(t.Context(), weirtest.SourceFixture[row.Record]{Records: records, Source: func() connector.Source[row.Record] {
		source, _ := d.source() // it has worked above
		return source.Source
	}}))
}

func TestJDBCLookup(t *testing.T) {
	d := database(t, "CREATE TABLE t (id int, name text, extra int); INSERT INTO t VALUES (1, 'ann'), (2, 'ann'), (3, NULL), (4, '')")
	for _, c := range []struct {
		table       tab
		key         []int
		asked, want []string
	}{
		{d, []int{1}, []string{"+I ann", "-D NULL", "+I ", "+I \x00"}, []string{"+I [1|ann 2|ann]", "-D []", "+I [4|]", "+I []"}},
		{
			d.with("lookup.cache=PARTIAL", "lookup.partial-cache.max-rows=10", "lookup.max-retries=0"), []int{1, 0},
			[]string{"+I ann|2", "+I ann|3", "+I ann|2"}, []string{"+I [2|ann]", "+I []", "+I [2|ann]"},
		},
	} {
		lookup, err := ask(c.table, func(spec *table.Spec) (table.Lookup, error) { return connectors.Builtin()["jdbc"].Lookup(spec, c.key) })
		must(t, err)
		records := parse(t, []types.Field{idName[1], idName[0]}[:len(c.key)], c.asked...)
		for i, r := range records {
			records[i].Head = r.Tail
		}
		found := inproc.NewCollector[table.Found]()
		must(t, run(t, func(job *weir.Job) {
			weir.Write(lookup(weir.Read(job, "in", inproc.FromSlice(records)), "lookup"), "out", found.Sink())
		}))
		var got []string
		for _, f := range found.Records() {
			var rows []string
			for _, r := range f.Rows {
				rows = append(rows, show(r, idName))
			}
			got = append(got, fmt.Sprint(f.Kind, sorted(rows)))
		}
		same(t, got, c.want...)
	}
}
