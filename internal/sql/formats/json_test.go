package formats

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func member(t types.Type, options ...string) setup { return use("json", fields("v", t), options...) }

func TestJSONIsRead(t *testing.T) {
	legs := types.ArrayOf(types.RowOf(fields("to", str, "miles", integer)...))
	checkReads(t, []example{
		{member(integer), ` { "x" : [ {"v":1}, -1e3, true ] , "v" : 2 } `, "(2)"},
		{member(integer), `{"v":1,"v":null}`, "(NULL)"},
		{member(integer), `{"\u0076":" 12 "}`, "(12)"},
		{member(integer), `{"v":-3.9}`, "(-3)"},
		{member(tinyint), `{"v":1e3}`, `error: column "v": "1000" is out of range for TINYINT`},
		{member(bigint), `{"v":9223372036854775808}`, "error: out of range"},
		{member(types.DecimalOf(38, 20)), `{"v":123456789012345678.12345678901234567891}`, "(123456789012345678.12345678901234567891)"},
		{member(double), `{"v":"NaN"}`, "(NaN)"},
		{member(str), `{"v":"\ud83d\ude00\ud83d\t\/"}`, "(😀\ufffd\t/)"},
		{member(str), `{"v":1.50}`, "(1.50)"},
		{member(str), `{"v":{ "a" : [1, "b \" c"] }}`, `({"a":[1,"b \" c"]})`},
		{member(stamp, "timestamp-format.standard=ISO-8601"), `{"v":"2013-01-01 10:00:00"}`, "(2013-01-01 10:00:00.000)"},
		{member(date), `{"v":2013}`, "error: not a valid DATE"},
		{member(blob), `{"v":"*"}`, "error: not base64"},
		{member(types.MapOf(integer, str)), `{"v":{"2":"b","1":null}}`, "({1=NULL, 2=b})"},
		{member(legs), `{"v":[{"to":"A"},null,{"miles":1}]}`, "([(A, NULL), NULL, (NULL, 1)])"},
		{member(legs), `{"v":[{"miles":"far"}]}`, `error: column "v.miles": "far" is not a valid INT`},
		{member(legs), `{"v":7}`, `error: "7" is not a valid ARRAY`},
		{member(legs, "ignore-parse-errors=true"), `{"v":[{"to":"A","miles":[]},7]}`, "([(A, NULL), NULL])"},
		{member(legs, "ignore-parse-errors=true"), `{"v":[{"to":}]}`, "error: a value should be"},
		{member(legs, "fail-on-missing-field=true"), `{"v":[{"to":null}]}`, `error: column "v.miles": the field is missing`},
		{member(str), " ", "error: no record"},
		{member(str), `[{}]`, "error: at byte 1 of the JSON, an object should be"},
		{member(str), `{}{}`, "error: the end of the record"},
		{member(str), `{"v":"a",}`, "error: a name in quotes"},
		{member(str), `{"v":"a`, "error: ends where a closing quote"},
		{member(str), "{\"v\":\"\xff\"}", "error: not UTF-8"},
		{member(str), `{"x":` + strings.Repeat("[", 1e5), "error: deeper than the limit of 1000"},
	})
}

func TestJSONIsWritten(t *testing.T) {
	fine := member(types.ArrayOf(types.DecimalOf(20, 10)))
	checkWrites(t, []example{
		{member(str), `{"v":"\u0001\"é\n/"}`, `{"v":"\u0001\"é\n/"}`},
		{member(str), `{}`, `{"v":null}`},
		{member(str, "encode.ignore-null-fields=true"), `{}`, `{}`},
		{member(types.ArrayOf(double)), `{"v":[1,1e10,"-Infinity"]}`, `{"v":[1.0,1.0E10,"-Infinity"]}`},
		{fine, `{"v":[0,1.50,100,-120,7,0.001,0.000001,0.00000012]}`, `{"v":[0,1.5,1E+2,-1.2E+2,7,0.001,0.000001,1.2E-7]}`},
		{member(money, "encode.decimal-as-plain-number=true"), `{"v":100}`, `{"v":100.00}`},
		{member(stamp), `{"v":"1969-12-31T23:59:50.500"}`, `{"v":"1969-12-31 23:59:50.5"}`},
		{member(instant, "timestamp-format.standard=ISO-8601"), `{"v":"2013-01-01 10:00:00Z"}`, `{"v":"2013-01-01T10:00:00Z"}`},
	})
	var b row.Builder
	b.Begin(3)
	b.SetWord(2, 1)
	entries := b.EndMap(str)
	b.Begin(1)
	b.SetRow(0, entries)
	for mode, want := range map[string]string{"FAIL": `error: column "v": the map has a NULL key`, "DROP": `{"v":{}}`, "LITERAL": `{"v":{"none":1}}`} {
		expect(t, mode, member(types.MapOf(str, integer), "map-null-key.mode="+mode, "map-null-key.literal=none").write(b.End()), want)
	}
}

func TestDebezium(t *testing.T) {
	plain := use("debezium-json", fields("id", integer, "day", date))
	wrapped := use("debezium-json", plain.columns, "schema-include=true")
	for _, e := range []example{
		{plain, `{"before":null,"after":{"id":1,"day":15706},"source":{"db":"x"},"op":"c"}`, "+I (1, 2013-01-01)"},
		{plain, `{"op":"r","after":{"id":1,"day":"2013-01-01"}}`, "+I (1, 2013-01-01)"},
		{plain, `{"before":{"id":1},"after":{"id":2},"op":"u"}`, "+U (2, NULL) for (1, NULL)"},
		{wrapped, `{"schema":{},"payload":{"before":{"id":1},"op":"d"}}`, "-D (1, NULL)"},
		{plain, ``, "error: no record"},
		{plain, `null`, "error: no record"},
		{wrapped, `{"schema":null,"payload":null}`, "error: no record"},
		{plain, `{"after":{"id":2},"op":"u"}`, "error: REPLICA IDENTITY"},
		{plain, `{"op":"d"}`, "error: REPLICA IDENTITY"},
		{plain, `{"op":"c"}`, `error: no "after"`},
		{plain, `{"op":"t"}`, `error: "t" is not one of`},
		{plain, `{"after":{"id":"x"},"op":"c"}`, `error: column "after.id"`},
		{plain, `{"payload":{"after":{},"op":"c"}}`, "error: schema-include' to true"},
		{wrapped, `{"after":{},"op":"c"}`, "error: schema-include' to false"},
	} {
		record, err := e.decode(e.input)
		got := fmt.Sprint("error: ", err)
		if err == nil {
			got = fmt.Sprint(record.Kind, " ", e.show(record.Tail))
		}
		if record.Head != "" {
			got += " for " + e.show(record.Head)
		}
		expect(t, e.input, got, e.want)
	}
	created, deleted := `{"before":null,"after":{"id":1,"day":null},"op":"c"}`, `{"before":{"id":1,"day":null},"after":null,"op":"d"}`
	for kind, want := range map[row.Kind]string{row.Insert: created, row.After: created, row.Before: deleted, row.Delete: deleted} {
		got := must(must(must(plain.encoding()).NewEncoder()).Append(nil, &row.Record{Tail: plain.row(`{"id":1}`), Kind: kind}))
		expect(t, kind, string(got), want)
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range samples {
		f.Add(seed)
	}
	f.Add(`{"s":{"a":["\ud83d\ude00", -0.1e+2]},"x":[[],{}]}`)
	s := use("json", allColumns, "ignore-parse-errors=true")
	f.Fuzz(func(t *testing.T, data string) {
		record, err := s.decode(data)
		if errors.Is(err, format.ErrSkip) || len(data) > maxJSONDepth {
			return
		}
		if sound := json.Valid([]byte(data)) && strings.TrimSpace(data)[0] == '{'; sound != (err == nil) {
			t.Fatalf("encoding/json says %v, but the error is %v", sound, err)
		}
		if err == nil && !strings.Contains(s.show(record.Tail), "0000-") { // an offset may take a time out of the years that are read
			written := s.write(record.Tail)
			expect(t, written, s.read(written), s.show(record.Tail))
		}
	})
}
