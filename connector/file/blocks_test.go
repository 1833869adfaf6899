package file

import (
	"errors"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
	"github.com/weir/weir/format/parquet"
	"github.com/weir/weir/format/protobuf"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/weirtest"
)

func startBlocks(t *testing.T, path string, options ...SourceOption) *job {
	t.Helper()
	j := &job{t: t, source: Source(path, parquet.Format[row](), options...)}
	var err error
	j.splits, err = j.source.Splits(t.Context())
	check(t, err)
	return j
}

func TestContainerIsCutBetweenBlocks(t *testing.T) {
	_, rows := table(23)
	path := temp(t, inGroups(t, rows))
	j := startBlocks(t, path, SplitSize(1))
	if len(j.splits) != 5 {
		t.Fatalf("%d splits of 5 blocks", len(j.splits))
	}
	check(t, errors.Join(j.read(0, 2), j.read(3, 5), j.read(4, all)))
	j.wantRows(rows)
	wantPermanent(t, fault.Permanentf("%s", j.places[1]), path+", record 2 of the block at byte 4")

	startBlocks(t, temp(t, inGroups[row](t, nil))).wantRows(nil)
	startBlocks(t, temp(t, "")).wantRows(nil)
}

func TestAvroIsCutBetweenBlocks(t *testing.T) {
	_, rows := table(30_000)
	j := &job{t: t, source: Source(temp(t, written(t, formats["Avro"], rows)), formats["Avro"], SplitSize(1))}
	var err error
	if j.splits, err = j.source.Splits(t.Context()); err != nil || len(j.splits) < 2 {
		t.Fatalf("%d splits, %v", len(j.splits), err)
	}
	check(t, j.read(1, 10))
	j.wantRows(rows)
}

func TestProtobufFiles(t *testing.T) {
	captureLog(t)
	dir, f := t.TempDir(), protobuf.Format[*wrapperspb.Int64Value]()
	check(t, weirtest.CheckSink(t.Context(), weirtest.SinkFixture[*wrapperspb.Int64Value]{
		Sink:   func() connector.Sink[*wrapperspb.Int64Value] { return Sink(dir, f, Roll(1<<20, time.Hour)) },
		Record: func(i int) *wrapperspb.Int64Value { return wrapperspb.Int64(int64(i)) },
		Visible: func() (fresh []*wrapperspb.Int64Value, _ error) {
			messages, _ := readPastBad(t, Source(dir, f, SplitSize(1)), 2)
			for _, m := range messages {
				fresh = append(fresh, wrapperspb.Int64(m.GetValue())) // without what a message caches
			}
			return fresh, nil
		},
	}))
}

func TestChangedContainerIsRefused(t *testing.T) {
	_, rows := table(23)
	path := temp(t, inGroups(t, rows))
	j := startBlocks(t, path)
	check(t, j.read(0, 7))

	put(t, path, inGroups(t, rows[1:]))
	for _, err := range []error{j.resume(), j.read(0, 1)} {
		if wantPermanent(t, err, path); !errors.Is(err, ErrChanged) {
			t.Errorf("got %v", err)
		}
	}
	asText := *j
	asText.source = Source(path, format.CSV[row]())
	wantPermanent(t, asText.resume(), "another format")

	put(t, path, inGroups(t, rows)) // a copy, with another time
	j.wantRows(rows)
}

func TestUnfitContainer(t *testing.T) {
	text, rows := table(5)
	for content, want := range map[string]string{text: "not a Parquet file", zipped(inGroups(t, rows)): "unpack it", inGroups(t, rows)[:99]: "cut short"} {
		path := temp(t, content)
		_, err := readAll(t, Source(path, parquet.Format[row]()))
		wantPermanent(t, err, path, want)
	}
}
