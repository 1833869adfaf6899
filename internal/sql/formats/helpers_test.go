package formats

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

func TestMain(m *testing.M) {
	if os.Setenv("AWS_EC2_METADATA_DISABLED", "true") == nil {
		m.Run()
	}
}

var (
	boolean, tinyint, integer, bigint = types.Of(types.Boolean), types.Of(types.TinyInt), types.Of(types.Int), types.Of(types.BigInt)
	float, double, str, blob          = types.Of(types.Float), types.Of(types.Double), types.Of(types.String), types.Of(types.Bytes)
	date, clock                       = types.Of(types.Date), types.TimeOf(types.Time, 3)
	stamp, instant                    = types.TimeOf(types.Timestamp, 3), types.TimeOf(types.TimestampLTZ, 6)
	money                             = types.DecimalOf(10, 2)
)

// fields takes names and types by turns.
func fields(pairs ...any) (out []types.Field) {
	for i := 0; i < len(pairs); i += 2 {
		out = append(out, types.Field{Name: pairs[i].(string), Type: pairs[i+1].(types.Type)})
	}
	return out
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A setup is a format for some columns. Its options are written as key=value.
type setup struct {
	name    string
	columns []types.Field
	options []string
	file    bool
}

func use(name string, columns []types.Field, options ...string) setup {
	return setup{name: name, columns: columns, options: options}
}

func (s setup) encoding() (table.Encoding, error) {
	var given []ast.Option
	for _, option := range s.options {
		key, value, _ := strings.Cut(option, "=")
		given = append(given, ast.Option{Key: key, Value: value})
	}
	options := table.NewOptions(ast.Span{}, given)
	e, err := Builtin()[s.name](table.FormatSpec{Columns: s.columns, Options: options, Zone: time.FixedZone("", 3600), File: s.file})
	return e, errors.Join(err, options.Err())
}

// show spells a row as a cast to STRING does, in UTC.
func (s setup) show(r row.Row) string {
	var b row.Builder
	b.Begin(1)
	b.SetRow(0, r)
	zone := calendar.In(time.UTC)
	return string(text.Append(nil, b.End(), 0, types.RowOf(s.columns...), &zone))
}

func (s setup) decode(data string) (record row.Record, err error) {
	buf := []byte(data)
	err = must(must(s.encoding()).NewDecoder()).Decode(buf, &record)
	clear(buf) // the record must not depend on it
	return record, err
}

// read returns the row of a message, or else its error.
func (s setup) read(data string) string {
	record, err := s.decode(data)
	if err != nil {
		return "error: " + err.Error()
	}
	return s.show(record.Tail)
}

// row makes a row from JSON.
func (s setup) row(json string) row.Row { return must(use("json", s.columns).decode(json)).Tail }

// write returns the message of a row, or else its error.
func (s setup) write(r row.Row) string {
	data, err := must(must(s.encoding()).NewEncoder()).Append(nil, &row.Record{Tail: r})
	if err != nil {
		return "error: " + err.Error()
	}
	return string(data)
}

func (s setup) writeFile(rows ...row.Row) ([]byte, error) {
	var file bytes.Buffer
	s.file = true
	e := must(must(s.encoding()).Format.(format.Container[row.Record]).NewFileEncoder(&file))
	for _, r := range rows {
		if err := e.Encode(&row.Record{Tail: r}); err != nil {
			return nil, err
		}
	}
	err := e.Close()
	return file.Bytes(), err
}

func (s setup) readFile(file []byte) (rows []row.Row, err error) {
	s.file = true
	d := must(must(s.encoding()).Format.(format.Container[row.Record]).NewFileDecoder(bytes.NewReader(file), int64(len(file))))
	for block := (format.Block{}); ; {
		if block, err = d.FindBlock(block.End); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		for range block.Records {
			var record row.Record
			if err := d.Decode(&record); err != nil {
				return rows, err
			}
			rows = append(rows, record.Tail)
		}
	}
}

// expect compares text. Of an error, it is enough that it holds what is wanted.
func expect(t *testing.T, input any, got, want string) {
	t.Helper()
	if part, isError := strings.CutPrefix(want, "error: "); got != want && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("%q:\n got %s\nwant %s", input, got, want)
	}
}

type example struct {
	setup
	input, want string
}

func checkReads(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		expect(t, e.input, e.read(e.input), e.want)
	}
}

// checkWrites takes inputs in JSON.
func checkWrites(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		expect(t, e.input, e.write(e.row(e.input)), e.want)
	}
}
