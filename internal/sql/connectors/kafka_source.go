package connectors

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// A message has a record of the value's columns.
type message = kafka.Message[row.Record]

func (t *kafkaTable) readScanOptions() {
	o := t.Options
	o.Choice("properties.isolation.level", "read_committed")
	group, grouped := o.Lookup("properties.group.id")
	if grouped {
		t.reading = append(t.reading, kafka.Group(group))
	}
	if o.Bool("scan.accept-loss", false) {
		t.reading = append(t.reading, kafka.AcceptLoss())
	}
	if t.upserts { // the latest row of a key may be anywhere
		ignore(t.Spec, "upsert-kafka reads from the earliest messages", "properties.auto.offset.reset")
	} else {
		t.reading = append(t.reading, t.startup(grouped))
	}
	end, discovery := t.end(), "scan.topic-partition-discovery.interval"
	if t.source.Bounded = end != nil; end == nil {
		end = kafka.DiscoverEvery(o.Duration(discovery, 5*time.Minute))
	} else {
		ignore(t.Spec, "a bounded scan discovers nothing", discovery)
	}
	t.reading = append(t.reading, end)
	t.source.IdleAfter, t.source.Parallelism = o.Duration("scan.watermark.idle-timeout", 0), parallelism(o, "scan.parallelism")
	ignore(t.Spec, "watermarks follow each batch of records", "scan.watermark.emit.strategy")
	ignore(t.Spec, "SQL's sources are not aligned",
		"scan.watermark.alignment.group", "scan.watermark.alignment.max-drift", "scan.watermark.alignment.update-interval")
}

func (t *kafkaTable) startup(grouped bool) kafka.SourceOption {
	o := t.Options
	mode, at, offsets := t.mark("scan.startup.", "group-offsets", "earliest-offset", "latest-offset")
	const reset = "properties.auto.offset.reset"
	switch mode {
	case "earliest-offset", "latest-offset", "timestamp", "specific-offsets":
		ignore(t.Spec, "'scan.startup.mode' is not group-offsets", reset)
		return map[string]kafka.SourceOption{
			"earliest-offset": kafka.StartAtEarliest(), "latest-offset": kafka.StartAtLatest(),
			"timestamp": kafka.StartAtTime(at), "specific-offsets": kafka.StartAtOffsets(offsets),
		}[mode]
	}
	if !grouped && given(o, "scan.startup.mode") {
		o.Refuse("scan.startup.mode", "group-offsets needs a 'properties.group.id'")
	}
	switch latest := o.Choice(reset, "earliest", "latest") == "latest"; {
	case grouped && latest:
		return kafka.StartAtCommittedOrLatest()
	case grouped:
		return kafka.StartAtCommitted()
	case latest:
		return kafka.StartAtLatest()
	}
	return kafka.StartAtEarliest()
}

// end returns nil if the scan has none.
func (t *kafkaTable) end() kafka.SourceOption {
	mode, at, offsets := t.mark("scan.bounded.", "unbounded", "latest-offset")
	return map[string]kafka.SourceOption{
		"latest-offset": kafka.Bounded(), "timestamp": kafka.BoundedAtTime(at), "specific-offsets": kafka.BoundedAtOffsets(offsets),
	}[mode]
}

// mark reads where a scan starts or ends: by one of the modes, at a time, or at some offsets.
func (t *kafkaTable) mark(prefix string, modes ...string) (mode string, at time.Time, offsets map[int32]int64) {
	o := t.Options.Under(prefix)
	if mode = o.Choice("mode", append(modes, "timestamp", "specific-offsets")...); mode == "timestamp" {
		o.Require("timestamp-millis")
		at = time.UnixMilli(o.Int("timestamp-millis", 0, 0))
	} else {
		ignore(t.Spec, "the mode is not timestamp", prefix+"timestamp-millis")
	}
	if mode != "specific-offsets" {
		ignore(t.Spec, "the mode is not specific-offsets", prefix+"specific-offsets")
		return mode, at, nil
	}
	if o.Require("specific-offsets"); t.manyTopics {
		o.Refuse("mode", "specific-offsets is for a table with one topic")
	}
	return mode, at, table.Parsed(o, "specific-offsets", nil, parseOffsets)
}

var offsetSyntax = regexp.MustCompile(`^partition:(\d{1,9}),\s*offset:(\d{1,18})$`)

func parseOffsets(text string) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	for _, item := range list(text) {
		m := offsetSyntax.FindStringSubmatch(item)
		if m == nil {
			return nil, fmt.Errorf("%q is not like partition:0,offset:42", item)
		}
		number, _ := strconv.ParseInt(m[1], 10, 32) // neither has too many digits
		offsets[int32(number)], _ = strconv.ParseInt(m[2], 10, 64)
	}
	return offsets, nil
}

func (t *kafkaTable) read() table.Source {
	source := kafka.Source(t.brokers, t.topic, t.value.Format, t.reading...)
	if t.upserts || len(t.value.part) < len(t.Columns) || len(t.Metadata) > 0 {
		source = table.Adapt(kafka.MessageSource(t.brokers, t.topic, t.value.Format, t.reading...), t.newAssembler)
	}
	t.source.Source, t.source.Changes, t.source.SkipBad = splitUpdates(source, t.value.Encoding), t.changes(), t.value.SkipBad
	return t.source
}

// An assembler makes a table's rows of the parts of one reader's messages.
type assembler struct {
	*kafkaTable
	keys         format.Decoder[row.Record]
	decoded      row.Record
	metadata     []func(m *message, i int)
	whole, inner row.Builder
}

func (t *kafkaTable) newAssembler() table.Converter[message, row.Record] {
	a := &assembler{kafkaTable: t}
	var err error
	if t.key.Format != nil {
		a.keys, err = t.key.NewDecoder()
	}
	for _, f := range t.Metadata {
		a.metadata = append(a.metadata, a.setter(f.Name))
	}
	return func(in *connector.Batch[message], out *batch, place func(int) string) error {
		if err != nil {
			return connector.Permanent(err)
		}
		return a.convert(in, out, place)
	}
}

func (a *assembler) setter(key string) func(m *message, i int) {
	b := &a.whole
	return map[string]func(*message, int){
		"topic":     func(m *message, i int) { b.SetText(i, m.Topic) },
		"partition": func(m *message, i int) { b.SetWord(i, int64(m.Partition)) },
		"offset":    func(m *message, i int) { b.SetWord(i, m.Offset) },
		"timestamp": func(m *message, i int) {
			if !m.Time.IsZero() {
				b.SetWord(i, m.Time.UnixMilli()*calendar.Milli)
			}
		},
		"headers": func(m *message, i int) {
			a.inner.Begin(1 + 2*len(m.Headers))
			for j, h := range m.Headers {
				if a.inner.SetText(2*j+1, h.Key); h.Value != nil {
					a.inner.SetBytes(2*j+2, h.Value)
				}
			}
			b.SetRow(i, a.inner.EndMap(types.Of(types.String)))
		},
	}[key]
}

func (a *assembler) convert(in *connector.Batch[message], out *batch, place func(int) string) error {
	for i := range in.Records {
		m := &in.Records[i]
		if m.Tombstone && !a.upserts {
			continue
		}
		key, err := a.decodeKey(m)
		if errors.Is(err, format.ErrUnavailable) {
			return fmt.Errorf("%s: %w", place(i), err)
		} else if err != nil {
			// It is for the key's format, not the value's, to say whether the job goes on.
			strict := batch{KeepBad: a.key.SkipBad}
			if err := strict.Reject(place(i), m.Key, fmt.Errorf("its key: %w", err)); err != nil {
				return err
			}
			out.Bad = append(out.Bad, strict.Bad...)
			continue
		}
		r := row.Record{Tail: a.assemble(m, key, m.Value.Tail), Kind: m.Value.Kind}
		switch {
		case m.Tombstone:
			r.Kind = row.Delete
		case a.upserts:
			r.Kind = row.After
		case m.Value.Head != "":
			r.Head = a.assemble(m, key, m.Value.Head)
		}
		out.Records, out.Times = append(out.Records, r), append(out.Times, in.Times[i])
	}
	return nil
}

var errNoKey = errors.New("there is none, and upsert-kafka needs one")

// decodeKey returns the key's row, or nothing if it has none or the value has all its columns.
func (a *assembler) decodeKey(m *message) (row.Row, error) {
	if !m.Tombstone && len(a.value.part) == len(a.Columns) {
		return "", nil
	}
	var err error
	if a.decoded = (row.Record{}); m.Key != nil {
		err = a.keys.Decode(m.Key, &a.decoded)
	}
	if errors.Is(err, format.ErrSkip) {
		err = nil
	}
	if a.upserts && a.decoded.Tail == "" {
		err = cmp.Or(err, errNoKey)
	}
	return a.decoded.Tail, err
}

func (a *assembler) assemble(m *message, key, value row.Row) row.Row {
	a.whole.Begin(len(a.Columns) + len(a.metadata))
	if key != "" {
		a.key.paste(&a.whole, key)
	}
	if !m.Tombstone {
		a.value.paste(&a.whole, value)
	}
	for i, set := range a.metadata {
		set(m, len(a.Columns)+i)
	}
	return a.whole.End()
}
