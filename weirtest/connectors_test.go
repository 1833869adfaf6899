package weirtest_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/format"
	"github.com/weir/weir/weirtest"
)

type line struct{ N int }

func lineAt(i int) line { return line{i} }

func lines(n int) (all []line) {
	for i := range n {
		all = append(all, line{i})
	}
	return all
}

func text(pattern string, records []line) (data []byte) {
	for _, r := range records {
		data = fmt.Appendf(data, pattern, r.N)
	}
	return data
}

func TestWeirsSourcesConform(t *testing.T) {
	records := lines(20)
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, err := z.Write(text("{\"N\":%d}\n", records[12:]))
	equal(t, errors.Join(err, z.Close()), nil)
	files := file.FS(fstest.MapFS{
		"in.csv":         {Data: append([]byte("N\n"), text("%d\n", records)...)},
		"json/a.json":    {Data: text("{\"N\":%d}\n", records[:12])},
		"json/b.json.gz": {Data: zipped.Bytes()},
	})
	ch := make(chan line, len(records))
	for _, r := range records {
		ch <- r
	}
	fromChan := inproc.FromChan(ch)

	type source = connector.Source[line]
	for name, fixture := range map[string]weirtest.SourceFixture[line]{
		"CSV file":    {Source: func() source { return file.Source("in.csv", format.CSV[line](), files, file.SplitSize(16)) }},
		"JSON folder": {Source: func() source { return file.Source("json", format.JSON[line](), files, file.SplitSize(40)) }},
		"generate": {Source: func() source {
			return generate.Source(20, func(i int64) line { return line{int(i)} }, generate.Splits(3))
		}},
		"Slice":    {Source: func() source { return inproc.FromSlice(records) }},
		"FromChan": {Source: func() source { return fromChan }, Add: func() (line, error) { ch <- line{20}; return line{20}, nil }},
		"FromFunc": {NoPositions: true, Source: func() source {
			return inproc.FromFunc(func(_ context.Context, emit func(line) error) (err error) {
				for _, r := range records {
					err = errors.Join(err, emit(r))
				}
				return err
			})
		}},
	} {
		fixture.Records = records
		if err := weirtest.CheckSource(t.Context(), fixture); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func readParts(dir string) (all []line, _ error) {
	names, err := filepath.Glob(filepath.Join(dir, "part-*"))
	for _, name := range names {
		data, readErr := os.ReadFile(name)
		err = errors.Join(err, readErr)
		for row := range bytes.Lines(data) {
			all = append(all, line{})
			err = errors.Join(err, json.Unmarshal(row, &all[len(all)-1]))
		}
	}
	return all, err
}

func readPrinted(printed string) (all []line, err error) {
	for row := range strings.Lines(printed) {
		all = append(all, line{})
		_, scanErr := fmt.Sscanf(row, "{%d}", &all[len(all)-1].N)
		err = errors.Join(err, scanErr)
	}
	return all, err
}

func TestWeirsSinksConform(t *testing.T) {
	var (
		dir                = t.TempDir()
		collector          = inproc.NewCollector[line]()
		ch                 = make(chan line, 100)
		printed            strings.Builder
		consumed, received []line
	)
	type sink = connector.Sink[line]
	for name, fixture := range map[string]weirtest.SinkFixture[line]{
		"file": {
			Sink:    func() sink { return file.Sink(dir, format.JSON[line]()) },
			Visible: func() ([]line, error) { return readParts(dir) },
		},
		"console": {
			Sink:    func() sink { return console.Sink[line](console.To(&printed)) },
			Visible: func() ([]line, error) { return readPrinted(printed.String()) },
		},
		"Collector": {Sink: collector.Sink, Visible: func() ([]line, error) { return collector.Records(), nil }},
		"ToFunc": {
			Sink: func() sink {
				return inproc.ToFunc(func(_ context.Context, r line) error { consumed = append(consumed, r); return nil })
			},
			Visible: func() ([]line, error) { return slices.Clone(consumed), nil },
		},
		"ToChan": {
			Sink: func() sink { return inproc.ToChan(ch) },
			Visible: func() ([]line, error) {
				for range len(ch) {
					received = append(received, <-ch)
				}
				return received, nil
			},
		},
	} {
		fixture.Record = lineAt
		if err := weirtest.CheckSink(t.Context(), fixture); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
