package formats

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

const flatColumns = 17 // of allColumns, which CSV holds

var allColumns = fields(
	"b", boolean, "tiny", tinyint, "small", types.Of(types.SmallInt), "i", integer, "big", bigint, "money", money, "wide", types.DecimalOf(38, 10),
	"f", float, "d", double, "s", str, "bytes", blob, "day", date, "clock", clock, "stamp", stamp, "instant", instant,
	"list", types.ArrayOf(integer), "pair", types.RowOf(fields("z", str, "a", money)...),
	"legs", types.ArrayOf(types.RowOf(fields("to", str, "gates", types.ArrayOf(integer))...)), "fees", types.MapOf(str, types.ArrayOf(str)),
)

var samples = []string{
	`{}`,
	`{"b":true,"tiny":127,"small":32767,"i":2147483647,"big":9223372036854775807,"money":99999999.99,"wide":9999999999999999999999999999.9999999999,
	"f":0.1,"d":1e300,"s":"Zürich, \"ZRH\"\r\n","bytes":"AP8KLA==","day":"9999-12-31","clock":"23:59:59.999","stamp":"9999-12-31 23:59:59.999",
	"instant":"2013-01-01 10:00:00.000001Z","list":[1,null,3],"pair":{"z":"a longer text","a":1.28},
	"legs":[{"to":"A","gates":[1,2]},null,{"gates":[]},{"to":"B","gates":[null]},{}],"fees":{"b":["x",null],"a":null,"c":[]}}`,
	`{"b":false,"tiny":-128,"small":-32768,"i":-2147483648,"big":-9223372036854775808,"money":-1.29,"wide":-9999999999999999999999999999.9999999999,
	"f":"-Infinity","d":-0.0,"s":" ","bytes":"AA==","day":"0001-01-01","clock":"00:00:00","stamp":"1969-12-31 23:59:59.5",
	"instant":"1900-01-01 00:00:00Z","list":[null,0],"pair":{},"legs":[],"fees":{}}`,
}

func sampleRows(s setup) (rows []row.Row) {
	for _, sample := range samples {
		rows = append(rows, s.row(sample))
	}
	return rows
}

func TestMessagesReadBack(t *testing.T) {
	for _, s := range []setup{
		use("csv", allColumns[:flatColumns], `null-literal=\N`),
		use("csv", allColumns[:flatColumns], "null-literal=", "field-delimiter=-", "disable-quote-character=true", `escape-character=\`),
		use("json", allColumns),
		use("json", allColumns, "timestamp-format.standard=ISO-8601", "encode.ignore-null-fields=true", "encode.decimal-as-plain-number=true"),
		use("debezium-json", allColumns),
		use("avro", allColumns),
		use("avro", allColumns, "timestamp_mapping.legacy=false"),
	} {
		for _, r := range sampleRows(s) {
			written := s.write(r)
			if got, err := s.decode(written); got.Tail != r {
				t.Errorf("%s %v: %s\nis read as %s (%v)", s.name, s.options, s.show(r), s.read(written), err)
			}
		}
	}
}

func TestRaw(t *testing.T) {
	for _, e := range []example{
		{use("raw", fields("v", str)), " a,b ", "( a,b )"},
		{use("raw", fields("v", str)), "", "()"},
		{use("raw", fields("v", boolean)), "\x01", "(TRUE)"},
		{use("raw", fields("v", integer)), "\xff\xff\xff\xfe", "(-2)"},
		{use("raw", fields("v", bigint), "endianness=little-endian"), "\x01\x01\x00\x00\x00\x00\x00\x00", "(257)"},
		{use("raw", fields("v", float)), "\x3f\xc0\x00\x00", "(1.5)"},
		{use("raw", fields("v", double)), "\xc0\x04\x00\x00\x00\x00\x00\x00", "(-2.5)"},
	} {
		expect(t, e.input, e.read(e.input), e.want)
		expect(t, e.input, e.write(must(e.decode(e.input)).Tail), e.input)
	}
	checkReads(t, []example{
		{use("raw", fields("v", str)), "a\xff", "(a\ufffd)"},
		{use("raw", fields("v", integer)), "12", `error: column "v": "12" has 2 bytes, but INT has 4`},
	})
}

func TestMistakesAreRefusedWhenPlanned(t *testing.T) {
	for want, s := range map[string]setup{
		"must be one character":           pair("field-delimiter=ab"),
		"must differ from the quote":      pair(`field-delimiter="`),
		"no effect beside":                pair("disable-quote-character=true", "quote-character='"),
		"did you mean null-literal":       pair("nul-literal=x"),
		`csv cannot hold the column "v"`:  cell(types.ArrayOf(types.ArrayOf(str))),
		`json cannot hold the column "v"`: member(types.ArrayOf(types.Of(types.Raw))),
		"contradicts":                     member(str, "fail-on-missing-field=true", "ignore-parse-errors=true"),
		"one column, not 2":               use("raw", pair().columns),
		"parquet is for files":            use("parquet", pair().columns),
		"only on files":                   use("avro", pair().columns, "codec=null"),
		"Avro schema is not valid":        use("avro", fields("a b", str)),
		"registry's address":              use("avro-confluent", pair().columns),
		"is not one of UTF-8":             use("raw", fields("v", str), "charset=UTF-16"),
		"must be a STRING or BYTES":       {name: "raw", columns: fields("v", integer), file: true},
	} {
		_, err := s.encoding()
		expect(t, s.name, fmt.Sprint("error: ", err), "error: "+want)
	}
}

func TestTextIsConvertedWithoutAllocation(t *testing.T) {
	for _, s := range []setup{use("csv", allColumns[:flatColumns]), use("json", allColumns[:len(allColumns)-1])} {
		e, record := must(s.encoding()), &row.Record{Tail: s.row(samples[1])}
		decoder, encoder := must(e.NewDecoder()), must(e.NewEncoder())
		var buf []byte
		if n := testing.AllocsPerRun(200, func() {
			buf = must(encoder.Append(buf[:0], record))
			must(0, decoder.Decode(buf, record))
		}); n > 0 {
			t.Errorf("%s: %v allocations for a record", s.name, n)
		}
	}
}
