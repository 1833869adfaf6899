package weirsql_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/format"
	"github.com/weir/weir/weirsql"
)

// A memory is the connector 'memory', which keeps what each table is given under its option 'name'.
type memory struct {
	mu   sync.Mutex
	rows map[string][]string
}

// register takes changes if the option 'takes' is retractions or upserts.
func (m *memory) register(s *weirsql.Session) {
	m.rows = map[string][]string{}
	weirsql.RegisterSink(s, "memory", func(t *weirsql.Table) (sink weirsql.Sink[weirsql.Row], err error) {
		name, takes := t.Option("name", ""), t.Option("takes", "inserts")
		write := func(_ context.Context, c weirsql.Change[weirsql.Row]) error {
			var cells []string
			for i := range t.Columns() {
				cells = append(cells, string(c.Row.AppendText(nil, i)))
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			m.rows[name] = append(m.rows[name], fmt.Sprintf("%v[%s]", c.Kind, strings.Join(cells, ",")))
			return nil
		}
		if takes == "inserts" {
			sink.Inserts = inproc.ToFunc(func(ctx context.Context, r weirsql.Row) error { return write(ctx, weirsql.Change[weirsql.Row]{Row: r}) })
		} else {
			sink.Changes, sink.Upserts = inproc.ToFunc(write), takes == "upserts"
		}
		return sink, nil
	})
}

// written runs a script, and returns what it gives to the connector 'memory'.
func written(t *testing.T, script string) (map[string][]string, error) {
	var m memory
	err := run(t, 1, func(_ *weir.Job, s *weirsql.Session) {
		m.register(s)
		s.Exec(script)
	})
	return m.rows, err
}

type pair struct{ ID, Ref int64 }

// churn returns changes to a table of pairs, and the rows that they leave.
func churn(seed uint64) (all []weirsql.Change[pair], last map[int64]int64) {
	random, last := rand.New(rand.NewPCG(seed, 0)), map[int64]int64{}
	for range 1500 {
		id := random.Int64N(20)
		if ref, ok := last[id]; ok {
			all = append(all, weirsql.Change[pair]{Row: pair{id, ref}, Kind: weirsql.Delete})
			delete(last, id)
		}
		if random.IntN(4) > 0 {
			last[id] = random.Int64N(20)
			all = append(all, weirsql.Change[pair]{Row: pair{id, last[id]}})
		}
	}
	return all, last
}

func TestOldDeleteNeverOvertakesANewRowInAnUpsertSink(t *testing.T) {
	orders, lastOrders := churn(1)
	items, lastItems := churn(2)
	want := map[string]string{}
	for order, item := range lastOrders {
		if price, ok := lastItems[item]; ok {
			want[fmt.Sprint(order)] = fmt.Sprint(price)
		}
	}
	for _, extra := range []string{"''", "UUID()", "CAST(CURRENT_TIMESTAMP AS STRING)"} {
		for _, settings := range []string{"", miniBatch(10)} {
			var m memory
			must(t, run(t, 3, func(_ *weir.Job, s *weirsql.Session) {
				m.register(s)
				for name, all := range map[string][]weirsql.Change[pair]{"orders": orders, "items": items} {
					weirsql.RegisterSource(s, name, func(*weirsql.Table) (weirsql.Source[pair], error) {
						return weirsql.Source[pair]{Changes: inproc.FromSlice(all), Bounded: true}, nil
					})
					s.Exec(fmt.Sprintf("CREATE TABLE %s (id BIGINT PRIMARY KEY NOT ENFORCED, ref BIGINT) WITH ('connector' = '%[1]s')", name))
				}
				s.Exec(settings + `CREATE TABLE o (id BIGINT PRIMARY KEY NOT ENFORCED, price BIGINT, extra STRING) WITH ('connector' = 'memory', 'takes' = 'upserts');
					INSERT INTO o SELECT orders.id, items.ref, ` + extra + ` FROM orders JOIN items ON orders.ref = items.id`)
			}))
			got := map[string]string{}
			for _, change := range m.rows[""] {
				switch cells := strings.Split(change[len("+I["):], ","); change[:2] {
				case "+I", "+U":
					got[cells[0]] = cells[1]
				case "-D":
					delete(got, cells[0])
				default:
					t.Fatal("an upsert sink was given", change)
				}
			}
			if !maps.Equal(got, want) {
				t.Errorf("with %s %s:\ngot  %v\nwant %v", extra, settings, got, want)
			}
		}
	}
}

func TestSinkGetsTheChangesThatItTakes(t *testing.T) {
	const script = `CREATE TABLE o (k STRING PRIMARY KEY NOT ENFORCED, total INT) WITH ('connector' = 'memory', 'takes' = '%s');
		INSERT INTO o SELECT k, SUM(v) FROM (VALUES ('x', 1), ('x', 2), ('x', 4), ('x', -7)) AS t (k, v) GROUP BY k HAVING SUM(v) <> 7`
	for takes, want := range map[string]string{
		"retractions": "[+I[x,1] -U[x,1] +U[x,3] -U[x,3] +U[x,0]]",
		"upserts":     "[+I[x,1] +U[x,3] +U[x,0]]",
	} {
		got, err := written(t, fmt.Sprintf(script, takes))
		must(t, err)
		same(t, got[""], want)
	}
	_, err := written(t, fmt.Sprintf(script, "inserts"))
	mentions(t, err, "o takes only inserts")
	got, err := written(t, "SET 'execution.runtime-mode' = 'batch';"+fmt.Sprintf(script, "inserts"))
	must(t, err)
	same(t, got[""], "[+I[x,0]]")
}

func TestRowThatLeavesAFilterIsDeletedFromAnUpsertSink(t *testing.T) {
	got, err := written(t, `CREATE TABLE o (k STRING PRIMARY KEY NOT ENFORCED, total INT) WITH ('connector' = 'memory', 'takes' = 'upserts');
		INSERT INTO o SELECT k, SUM(v) FROM (VALUES ('x', 1), ('x', 2)) AS t (k, v) GROUP BY k HAVING SUM(v) < 2`)
	must(t, err)
	same(t, got[""], "[+I[x,1] -D[x,1]]")
}

func TestSourceSeesItsTable(t *testing.T) {
	got, err := collect(t, func(_ *weir.Job, s *weirsql.Session) *weir.Stream[string] {
		weirsql.RegisterSource(s, "mirror", func(t *weirsql.Table) (weirsql.Source[map[string]any], error) {
			rows := []map[string]any{{"id": 1, "text": fmt.Sprint(t.Columns(), t.Option("a", ""), t.Option("b", "!"))}, {"id": 2}}
			return weirsql.Source[map[string]any]{Inserts: inproc.FromSlice(rows), Bounded: true}, nil
		})
		return changes(s, `CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, twice AS id * 2, text STRING) WITH ('connector' = 'mirror', 'a' = 'one');
			SELECT * FROM t /*+ OPTIONS('a' = 'two') */ ORDER BY id DESC`)
	})
	must(t, err)
	same(t, got, "[+I[2,4,NULL] +I[1,2,[{id INT true} {text STRING false}]two!]]")
}

func TestSinkOfStructs(t *testing.T) {
	out := inproc.NewCollector[pair]()
	must(t, run(t, 1, func(_ *weir.Job, s *weirsql.Session) {
		weirsql.RegisterSink(s, "pairs", func(*weirsql.Table) (weirsql.Sink[pair], error) { return weirsql.Sink[pair]{Inserts: out.Sink()}, nil })
		s.Exec("CREATE TABLE o (ref INT, id INT) WITH ('connector' = 'pairs'); INSERT INTO o VALUES (1, 2)")
	}))
	same(t, out.Records(), "[{2 1}]")
}

func TestRowReadsEachType(t *testing.T) {
	var got []string
	write := func(read func(weirsql.Row) string) error {
		return run(t, 1, func(_ *weir.Job, s *weirsql.Session) {
			weirsql.RegisterSink(s, "rows", func(*weirsql.Table) (weirsql.Sink[weirsql.Row], error) {
				return weirsql.Sink[weirsql.Row]{Inserts: inproc.ToFunc(func(_ context.Context, r weirsql.Row) error { got = append(got, read(r)); return nil })}, nil
			})
			s.Exec(`CREATE TABLE o (b BOOLEAN, i INT, f DOUBLE, s STRING, t TIMESTAMP(3)) WITH ('connector' = 'rows');
				INSERT INTO o VALUES (TRUE, -1, 1.5, 'x', TIMESTAMP '2000-01-01 00:00:00.5'), (NULL, NULL, NULL, NULL, NULL)`)
		})
	}
	must(t, write(func(r weirsql.Row) string {
		return fmt.Sprintf("%v %v %v %v %q %v;", r.IsNull(0), r.Bool(0), r.Int(1), r.Float(2), r.String(3), r.Time(4))
	}))
	same(t, got, `[false true -1 1.5 "x" 2000-01-01 00:00:00.5 +0000 UTC; true false 0 0 "" 0001-01-01 00:00:00 +0000 UTC;]`)
	mentions(t, write(func(r weirsql.Row) string { return r.String(1) }), "Row.String of the column i, which is INT")
}

func TestRegisteredFormatWritesAndReadsFiles(t *testing.T) {
	table := fmt.Sprintf("CREATE TABLE f (ref INT, id INT) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'pairs', 'pairs.between' = '|');", t.TempDir())
	register := func(s *weirsql.Session) {
		weirsql.RegisterFormat(s, "pairs", func(t *weirsql.Table) (format.Format[pair], error) {
			return format.CSV[pair](format.Delimiter(rune(t.Option("between", ",")[0]))), nil
		})
	}
	read := func(script string) ([]string, error) {
		return collect(t, func(_ *weir.Job, s *weirsql.Session) *weir.Stream[string] { register(s); return changes(s, script) })
	}
	must(t, run(t, 1, func(_ *weir.Job, s *weirsql.Session) {
		register(s)
		s.Exec(table + "INSERT INTO f VALUES (1, 2), (3, 4)")
	}))
	got, err := read(table + "SELECT * FROM f")
	must(t, err)
	same(t, got, "[+I[1,2] +I[3,4]]")
	_, err = read(strings.Replace(table, "between", "btween", 1) + "SELECT * FROM f")
	mentions(t, err, "pairs.btween", "pairs.between")
}

func TestMistakesOfConnectors(t *testing.T) {
	inserts, changed := inproc.FromSlice([]pair{{300, 1}}), inproc.FromSlice([]weirsql.Change[pair]{})
	for _, c := range []struct {
		source        weirsql.Source[pair]
		err           error
		columns, want string
	}{
		{err: errors.New("no such queue"), columns: "id INT", want: "no such queue"},
		{columns: "id INT", want: "either Inserts or Changes"},
		{source: weirsql.Source[pair]{Inserts: inserts, Changes: changed}, columns: "id INT", want: "either Inserts or Changes"},
		{source: weirsql.Source[pair]{Changes: changed, Upserts: true}, columns: "id INT", want: "t needs a PRIMARY KEY"},
		{source: weirsql.Source[pair]{Inserts: inserts}, columns: "id INT, name STRING", want: "name"},
		{source: weirsql.Source[pair]{Inserts: inserts}, columns: "id TINYINT", want: "300"},
		{source: weirsql.Source[pair]{Inserts: inserts}, columns: "id INT, o INT METADATA", want: "no metadata 'o'"},
	} {
		_, err := collect(t, func(_ *weir.Job, s *weirsql.Session) *weir.Stream[string] {
			weirsql.RegisterSource(s, "mine", func(*weirsql.Table) (weirsql.Source[pair], error) { return c.source, c.err })
			return changes(s, "CREATE TABLE t ("+c.columns+") WITH ('connector' = 'mine'); SELECT * FROM t")
		})
		mentions(t, err, c.want)
	}
	const table = "CREATE TABLE o (v INT) WITH ('connector' = 'memory'%s); INSERT INTO o %s"
	for script, want := range map[string]string{
		fmt.Sprintf(table, "", "SELECT * FROM o"):                 "o cannot be read",
		fmt.Sprintf(table, ", 'tkes' = 'upserts'", "VALUES (1)"):  "takes",
		fmt.Sprintf(table, ", 'takes' = 'upserts'", "VALUES (1)"): "o needs a PRIMARY KEY",
	} {
		_, err := written(t, script)
		mentions(t, err, want)
	}
}
