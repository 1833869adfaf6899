package formats

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func pair(options ...string) setup { return use("csv", fields("s", str, "n", integer), options...) }

func cell(t types.Type, options ...string) setup { return use("csv", fields("v", t), options...) }

func TestCSVIsRead(t *testing.T) {
	checkReads(t, []example{
		{pair(), "  a  , 12 ", "(  a  , 12)"},
		{pair(), "a,1\r\n", "(a, 1)"},
		{pair(), "a,1,", "(a, 1)"},
		{pair(), ",", "(, NULL)"},
		{pair(), "\"say \"\"hi\"\",\nyou\" ,\"1\"", "(say \"hi\",\nyou, 1)"},
		{pair(), `5" disk,1`, `(5" disk, 1)`},
		{pair("null-literal="), ",", "(NULL, NULL)"},
		{pair("null-literal=NA"), `NA,"NA"`, "(NULL, NULL)"},
		{pair(`field-delimiter=\t`), "a,b\t1", "(a,b, 1)"},
		{pair(`field-delimiter=\u0001`), "a\x011", "(a, 1)"},
		{pair("field-delimiter=§", "quote-character=«"), "«a§««b«§1", "(a§«b, 1)"},
		{pair("disable-quote-character=true"), `"a,1`, `("a, 1)`},
		{pair(`escape-character=\`), `a\,b\n\\,1`, "(a,b\n\\, 1)"},
		{pair(`escape-character=\`), `"a\"b",1`, `(a"b, 1)`},
		{pair(), "#a,1", "(#a, 1)"},
		{pair("allow-comments=true"), `#"a,1`, "error: no record"},
		{pair(), "  ", "error: no record"},
		{pair(), "a,x", `error: column "n": "x" is not a valid INT`},
		{pair(), "a,3.9", `error: "3.9" is not a valid INT`},
		{pair(), "a,2147483648", `error: "2147483648" is out of range for INT`},
		{pair(), "\xe9,1", `error: column "s": "\xe9" is not UTF-8`},
		{pair(), "a;1", `error: has 1 cell, but the table has 2 columns; if ";" separates`},
		{pair(), "a,1,2", "error: has 3 cells"},
		{pair(), `"a,1`, `error: column "s": "\"a,1" has a quote that is never closed`},
		{pair(), `"a"b,1`, "error: goes on after its closing quote"},
		{pair(), strings.Repeat(",", maxCells), "error: more cells than the limit"},
		{pair("ignore-parse-errors=true"), "a,x", "(a, NULL)"},
		{pair("ignore-parse-errors=true"), "a", "(a, NULL)"},
		{cell(types.ArrayOf(integer)), "1;;3", "([1, NULL, 3])"},
		{cell(types.RowOf(pair().columns...), "array-element-delimiter=|"), "a|1", "((a, 1))"},
		{cell(types.RowOf(pair().columns...)), "a;b", `error: column "v.n"`},
		{cell(types.RowOf(pair().columns...)), "a", "error: has 1 part"},
		{cell(boolean), "TRUE", "(TRUE)"},
		{cell(money), "1E+2", "(100.00)"},
		{cell(money), "1e9", "error: not a valid DECIMAL(10, 2)"},
		{cell(date), "2013", "error: not a valid DATE"},
		{cell(stamp), "1969-12-31 23:59:59.99999", "(1969-12-31 23:59:59.999)"},
		{cell(stamp), "2013-01-01T10:00", "(2013-01-01 10:00:00.000)"},
		{cell(stamp), "2013-01-01T10:00:00+02:00", "error: make the column a TIMESTAMP_LTZ"},
		{cell(instant), "2013-01-01 10:00:00.5Z", "(2013-01-01 10:00:00.500000)"},
		{cell(instant), "2013-01-01 10:00:00", "(2013-01-01 09:00:00.000000)"},
		{cell(instant), "2013-01-01T10:00:00-05:30", "(2013-01-01 15:30:00.000000)"},
		{cell(instant), "2013-01-01 10:00:00+02", "(2013-01-01 08:00:00.000000)"},
	})
}

func TestCSVIsWritten(t *testing.T) {
	checkWrites(t, []example{
		{pair(), `{"s":"a,\"b\"","n":1}`, `"a,""b""",1`},
		{pair(), `{}`, ","},
		{pair("null-literal=NA"), `{}`, "NA,NA"},
		{pair("allow-comments=true"), `{"s":"#"}`, `"#",`},
		{pair("disable-quote-character=true"), `{"s":"a\"b"}`, `a"b,`},
		{pair("disable-quote-character=true", `escape-character=\`), `{"s":"a,\n\\"}`, `a\,\n\\,`},
		{cell(integer), `{}`, `""`},
		{cell(types.ArrayOf(str)), `{"v":["a,b","c"]}`, `"a,b;c"`},
		{cell(types.ArrayOf(str)), `{"v":["a;b"]}`, `error: column "v": "a;b" holds ";"`},
		{cell(money), `{"v":100000}`, "1E+5"},
		{cell(money, "write-bigdecimal-in-scientific-notation=false"), `{"v":100000}`, "100000.00"},
		{cell(instant), `{"v":"2013-01-01T10:00:00.120Z"}`, "2013-01-01 10:00:00.12Z"},
		{cell(blob), `{"v":"/wA"}`, "/wA="},
	})
}

// readSplits returns the sorted rows that the file connector reads, or else its error.
func readSplits(t *testing.T, s setup, text string, splitSize int64) string {
	s.file = true
	path := filepath.Join(t.TempDir(), "in.csv")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	source := file.Source(path, must(s.encoding()).Format, file.SplitSize(splitSize))
	var rows []string
	for _, split := range must(source.Splits(t.Context())) {
		reader := must(source.Open(t.Context(), &connector.Task{}, split))
		var batch connector.Batch[row.Record]
		var err error
		for err == nil {
			err = reader.Read(t.Context(), &batch, 100)
			rows = append(rows, mapped(batch.Records, func(r row.Record) string { return s.show(r.Tail) })...)
			batch.Records = nil
		}
		if must(0, reader.Close()); !errors.Is(err, io.EOF) {
			return "error: " + err.Error()
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

func TestCSVFiles(t *testing.T) {
	fleet, names := fields("carrier", str, "fleet_size", integer), fields("first", str, "last", str)
	for _, e := range []example{
		{use("csv", fleet), "AA,1\nUA,2", "(AA, 1) (UA, 2)"},
		{use("csv", fleet), "", ""},
		{use("csv", fleet), "\ufeff\r\nCarrier, Fleet Size\r\nAA,1\r\n\r\nUA,2\r\n", "(AA, 1) (UA, 2)"},
		{use("csv", fleet), "\ufeffAA,1\n", "(AA, 1)"},
		{use("csv", fleet), "id,fleet-size,\"CARRIER\"\n7,1,AA\n8,2,UA\n9,3,WN\n", "(AA, 1) (UA, 2) (WN, 3)"},
		{use("csv", fleet), "airline,planes in FY2013\nAA,1\n", "(AA, 1)"},
		{use("csv", fleet), "AA,\nUA,2\n", "(AA, NULL) (UA, 2)"},
		{use("csv", fleet, "null-literal=NA"), "AA,NA\n", "(AA, NULL)"},
		{use("csv", fleet, "allow-comments=true"), "# it's \"new\ncarrier,fleet_size\n#\nAA,1\n", "(AA, 1)"},
		{use("csv", fleet), "\"a\nb,1\n\",1\n\"\n\",2\n5\",3\n", "(\n, 2) (5\", 3) (a\nb,1\n, 1)"},
		{use("csv", fleet), "AA,1.5\n", `error: column "fleet_size": "1.5"`},
		{use("csv", fleet), "9E,Endeavor Air Inc.\nAA,American\n", `error: column "fleet_size"`},
		{use("csv", fleet), "AA,American\nUA,United\n", `error: column "fleet_size": "United"`},
		{use("csv", fleet), "x,carrier,fleet_size\nAA,1\n", "error: but the header has 3"},
		{use("csv", names), "Ada,Lovelace\n", "(Ada, Lovelace)"},
		{use("csv", names), "first,Lovelace\n", "(first, Lovelace)"},
		{use("csv", names), "Last,First\nLovelace,Ada\n", "(Ada, Lovelace)"},
		{use("csv", fields("a_b", str, "ab", str)), "ab,a_b\nx,y\n", "(y, x)"},
	} {
		for _, splitSize := range []int64{1, 1 << 20} {
			expect(t, e.input, readSplits(t, e.setup, e.input, splitSize), e.want)
		}
	}
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"a,1,1.5,2013-01-01 10:00:00Z,x;y", "\"a\"\"\n\",,,,\n", `\",1,,,`, "#,,,,"} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, data string, escape bool) {
		s := use("csv", fields("s", str, "n", integer, "d", money, "t", stamp, "r", types.RowOf(pair().columns...)), "allow-comments=true")
		if escape {
			s.options = append(s.options, `escape-character=\`)
		}
		framer := must(must(s.encoding()).NewDecoder()).(format.Framer)
		if end, _ := framer.Frame([]byte(data)); end >= 0 && data[end] != '\n' {
			t.Fatalf("the record ends at %d", end)
		}
		record, err := s.decode(data)
		if err != nil {
			return
		}
		written := s.write(record.Tail)
		expect(t, written, s.read(written), s.show(record.Tail))
		if end, sure := framer.Frame([]byte(written + "\nx\n")); end != len(written) || !sure {
			t.Fatalf("%q ends at %d", written, end)
		}
	})
}
