package connectors

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// A fileTable is a table of the filesystem connector.
type fileTable struct {
	*table.Spec
	table.Encoding
	path             string
	stored           part   // the columns that are in the files
	noValue          string // names the partition of NULL and of the empty string
	reading          []file.SourceOption
	writing          []file.SinkOption
	watches          bool
	readers, writers int
}

func newFileTable(spec *table.Spec) (t *fileTable, err error) {
	o := spec.Options
	t = &fileTable{
		Spec: spec, path: o.Require("path"), stored: columnsWhere(spec, part(spec.Partitions).lacks),
		noValue: o.Text("partition.default-name", "__DEFAULT_PARTITION__"),
		writing: []file.SinkOption{file.Shared()}, // an INSERT adds to what is there
		readers: parallelism(o, "scan.parallelism"), writers: parallelism(o, "sink.parallelism"),
	}
	if strings.HasPrefix(t.path, "file:/") && !strings.HasPrefix(t.path, "file://") {
		t.path = strings.TrimPrefix(t.path, "file:")
	}
	if t.watches = given(o, "source.monitor-interval"); t.watches {
		t.reading = append(t.reading, file.Watch(positive(o, "source.monitor-interval", time.Second)))
	}
	if pattern := table.Parsed(o, "source.path.regex-pattern", nil, wholeMatch); pattern != nil {
		t.reading = append(t.reading, file.Only(pattern.MatchString))
	}
	if roll := o.Under("sink.rolling-policy."); given(roll, "file-size") || given(roll, "rollover-interval") {
		size := roll.Size("file-size", 128<<20)
		if size <= 0 {
			roll.Refuse("file-size", "it must be positive")
		}
		t.writing = append(t.writing, file.Roll(size, positive(roll, "rollover-interval", 30*time.Minute)))
	}
	ignore(spec, "files are looked at with each checkpoint", "sink.rolling-policy.check-interval", "sink.rolling-policy.inactivity-interval")
	ignore(spec, "files are not compacted; a rolling policy makes them larger", "auto-compaction", "compaction.file-size", "compaction.parallelism")
	ignore(spec, "each file appears when it is committed, and partitions are not committed as a whole",
		"sink.partition-commit.trigger", "sink.partition-commit.delay", "sink.partition-commit.watermark-time-zone",
		"sink.partition-commit.policy.kind", "sink.partition-commit.policy.class", "sink.partition-commit.success-file.name",
		"partition.time-extractor.kind", "partition.time-extractor.class",
		"partition.time-extractor.timestamp-pattern", "partition.time-extractor.timestamp-formatter")
	ignore(spec, "each subtask writes the partitions of its own records", "sink.shuffle-by-partition.enable")
	ignore(spec, "plans use no statistics", "source.report-statistics")
	if err := t.checkPartitions(); err != nil {
		return nil, err
	}
	t.Encoding, err = encoding(spec, "", t.stored.fields(spec), true)
	return t, err
}

func fileMetadata(*table.Spec) []table.Metadata {
	return []table.Metadata{
		{Field: types.Field{Name: "file.path", Type: types.Of(types.String)}},
		{Field: types.Field{Name: "file.name", Type: types.Of(types.String)}},
		{Field: types.Field{Name: "file.size", Type: types.Of(types.BigInt)}},
		{Field: types.Field{Name: "file.modification-time", Type: types.TimeOf(types.TimestampLTZ, 3)}},
	}
}

// unsplit is a size of split that no file reaches.
const unsplit = 1 << 60

func fileSource(spec *table.Spec) (table.Source, error) {
	t, err := newFileTable(spec)
	if err != nil {
		return table.Source{}, err
	}
	if t.Changes != table.Appends {
		ignore(spec, "changes are read in order, by one subtask", "scan.parallelism")
		if t.readers = 1; !t.watches && t.path != "-" {
			t.reading = append(t.reading, file.SplitSize(unsplit))
		}
	}
	source := file.Source(t.path, t.Format, t.reading...)
	if len(spec.Partitions)+len(spec.Metadata) > 0 {
		source = table.AdaptEach(source, t.complete)
	}
	return table.Source{Source: splitUpdates(source, t.Encoding), Changes: t.Changes, Bounded: !t.watches, SkipBad: t.SkipBad, Parallelism: t.readers}, nil
}

// complete adds to each of a reader's rows the columns that come from its file's path and metadata.
func (t *fileTable) complete(reader connector.Reader[row.Record]) table.Converter[row.Record, row.Record] {
	var b row.Builder
	common, err := t.describe(reader)
	width := len(t.Columns) + len(t.Metadata)
	widen := func(stored row.Row) row.Row {
		b.Begin(width)
		for i := range width {
			b.Copy(i, common, i)
		}
		t.stored.paste(&b, stored)
		return b.End()
	}
	return func(in, out *batch, _ func(int) string) error {
		if err != nil {
			return connector.Permanent(err)
		}
		for _, r := range in.Records {
			if r.Tail = widen(r.Tail); r.Head != "" {
				r.Head = widen(r.Head)
			}
			out.Records = append(out.Records, r)
		}
		return nil
	}
}

// describe returns a row of the table with only what all rows of a reader share.
func (t *fileTable) describe(reader connector.Reader[row.Record]) (row.Row, error) {
	opened, ok := reader.(interface {
		File() (string, int64, time.Time)
	})
	if !ok {
		return "", errors.New("standard input has no partitions and no metadata")
	}
	path, size, modified := opened.File()
	var b row.Builder
	b.Begin(len(t.Columns) + len(t.Metadata))
	if err := t.readPartitions(&b, path); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	for i, m := range t.Metadata {
		switch i += len(t.Columns); {
		case m.Name == "file.path":
			b.SetText(i, path)
		case m.Name == "file.name":
			b.SetText(i, filepath.Base(path))
		case m.Name == "file.size":
			b.SetWord(i, size)
		case !modified.IsZero():
			b.SetWord(i, modified.UnixMilli()*calendar.Milli)
		}
	}
	return b.End(), nil
}

func fileSink(spec *table.Spec) (table.Sink, error) {
	t, err := newFileTable(spec)
	if err != nil {
		return table.Sink{}, err
	}
	sink := file.Sink(t.path, t.Format, t.writing...)
	if len(spec.Partitions) > 0 {
		sink = t.partitionedSink()
	}
	return table.Sink{Write: table.Writing(sink), Changes: t.Changes, Parallelism: t.writers}, nil
}
