package connectors_test

import (
	"bytes"
	"cmp"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/connectors"
	"github.com/weir/weir/internal/sql/formats"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	m.Run()
}

var (
	integer = types.Of(types.Int)
	str     = types.Of(types.String)
	idName  = []types.Field{{Name: "id", Type: integer}, {Name: "name", Type: str}}
)

// A tab is a table as CREATE TABLE would declare it.
type tab struct {
	connector       string
	columns         []types.Field // idName, if there are none
	metadata        []string
	key, partitions []int
	options         []string // each "key=value"
	log             *bytes.Buffer
}

func (d tab) with(options ...string) tab {
	d.options = slices.Concat(d.options, options)
	return d
}

// spec puts each option on a line of a script, so that errors quote what they would for a user.
func (d tab) spec() *table.Spec {
	var given []ast.Option
	for _, option := range d.options {
		key, value, _ := strings.Cut(option, "=")
		at := ast.Span{Source: &ast.Source{Text: option}}
		given = append(given, ast.Option{Key: key, Value: value, KeyAt: at, ValueAt: at})
	}
	spec := &table.Spec{
		Name: "t", Columns: d.columns, PrimaryKey: d.key, Partitions: d.partitions, Options: table.NewOptions(ast.Span{}, given),
		Zone: time.UTC, Formats: formats.Builtin(), Log: slog.New(slog.NewTextHandler(cmp.Or(d.log, new(bytes.Buffer)), nil)),
	}
	if spec.Columns == nil {
		spec.Columns = idName
	}
	for _, key := range d.metadata {
		known := connectors.Builtin()[d.connector].Metadata(spec)
		spec.Metadata = append(spec.Metadata, known[slices.IndexFunc(known, func(m table.Metadata) bool { return m.Name == key })].Field)
	}
	return spec
}

func (d tab) fields() []types.Field {
	spec := d.spec()
	return slices.Concat(spec.Columns, spec.Metadata)
}

func ask[T any](d tab, f func(*table.Spec) (T, error)) (T, error) {
	spec := d.spec()
	made, err := f(spec)
	if err == nil {
		err = spec.Options.Err()
	}
	return made, err
}

func (d tab) source() (table.Source, error) { return ask(d, connectors.Builtin()[d.connector].Source) }
func (d tab) sink() (table.Sink, error)     { return ask(d, connectors.Builtin()[d.connector].Sink) }

func run(t *testing.T, build func(*weir.Job)) error {
	return weir.Run(t.Context(), "test", build, weir.Config{Parallelism: 1, Keys: map[string]string{"restart-strategy.type": "none"}})
}

func (d tab) records(t *testing.T) ([]row.Record, error) {
	source, err := d.source()
	if err != nil {
		return nil, err
	} else if !source.Bounded {
		return nil, errors.New("the source has no end")
	}
	got := inproc.NewCollector[row.Record]()
	err = run(t, func(job *weir.Job) {
		records := weir.Read(job, "in", source.Source).Parallelism(max(source.Parallelism, 1))
		if source.SkipBad {
			records = records.SkipBad()
		}
		weir.Write(records, "out", got.Sink())
	})
	return got.Records(), err
}

// read returns the table's records as lines like "+I 1|ann".
func (d tab) read(t *testing.T) (lines []string) {
	t.Helper()
	records, err := d.records(t)
	must(t, err)
	for _, r := range records {
		lines = append(lines, r.Kind.String()+" "+show(r.Tail, d.fields()))
	}
	return lines
}

func show(r row.Row, fields []types.Field) string {
	zone, values := calendar.In(time.UTC), make([]string, len(fields))
	for i, f := range fields {
		values[i] = string(text.Append(nil, r, i, f.Type, &zone))
	}
	return strings.Join(values, "|")
}

// parse is the inverse of read, for scalar columns.
func parse(t *testing.T, fields []types.Field, lines ...string) (records []row.Record) {
	t.Helper()
	var b row.Builder
	for _, line := range lines {
		b.Begin(len(fields))
		for i, value := range strings.Split(line[3:], "|") {
			if value != "NULL" {
				must(t, text.NewParser(fields[i].Type, time.UTC)(value, &b, i))
			}
		}
		records = append(records, row.Record{Tail: b.End(), Kind: row.Kind(strings.Index("+I-D+U-U", line[:2]) / 2)})
	}
	return records
}

func (d tab) insert(t *testing.T, records []row.Record) error {
	sink, err := d.sink()
	if err != nil {
		return err
	}
	return run(t, func(job *weir.Job) { sink.Write(weir.Read(job, "in", inproc.FromSlice(records)), "out") })
}

func (d tab) write(t *testing.T, lines ...string) {
	t.Helper()
	must(t, d.insert(t, parse(t, d.fields(), lines...)))
}

// folder makes one with files, which are given as a name and then a content.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(file[1]), 0o600))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v\nwant one with %q", err, want)
	}
}
