package connectors

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

func (t *kafkaTable) readSinkOptions() {
	o := t.Options
	t.writers = parallelism(o, "sink.parallelism")
	t.writing = append(t.writing,
		kafka.Compression(o.Choice("properties.compression.type", "snappy", "none", "gzip", "lz4", "zstd")),
		kafka.MaxMessageBytes(int(within(o, "properties.max.request.size", 1_000_000, 1<<10, format.MaxRecordSize))))
	if o.Choice("sink.partitioner", "default", "round-robin") != "default" {
		ignore(t.Spec, "messages without a key are always spread over all partitions, and others go by their key", "sink.partitioner")
	}
	ignore(t.Spec, "every change is written", "sink.buffer-flush.max-rows", "sink.buffer-flush.interval")
	ignore(t.Spec, "transactional IDs are always reused", "sink.transaction-naming-strategy")

	const prefix, timeout, loss = "sink.transactional-id-prefix", "properties.transaction.timeout.ms", "sink.accept-loss"
	if o.Choice("sink.delivery-guarantee", "exactly-once", "at-least-once", "none") != "exactly-once" {
		t.writing = append(t.writing, kafka.AtLeastOnce())
		ignore(t.Spec, "only an exactly-once sink has transactions", prefix, timeout, loss)
		return
	}
	if value, ok := o.Lookup(prefix); ok {
		t.writing = append(t.writing, kafka.TransactionPrefix(value))
	}
	if millis := within(o, timeout, 0, 1000, (24 * 24 * time.Hour).Milliseconds()); millis > 0 {
		t.writing = append(t.writing, kafka.TransactionTimeout(time.Duration(millis)*time.Millisecond))
	}
	if o.Bool(loss, false) {
		t.writing = append(t.writing, kafka.AcceptLoss())
	}
}

func (t *kafkaTable) write() table.Sink {
	switch {
	case t.manyTopics && given(t.Options, "topic-pattern"):
		t.Options.Refuse("topic-pattern", "a table that is written needs one 'topic'")
	case t.manyTopics:
		t.Options.Refuse("topic", "a table that is written needs one topic")
	case t.changes() == table.Retractions && t.key.Format == nil:
		t.Log.Warn("without a 'key.format', the changes of a row may go to different partitions, and so be read out of order", "table", t.Name)
	}
	sink := kafka.Sink(t.brokers, t.topic, t.value.Format, t.writing...)
	if t.key.Format != nil || len(t.Metadata) > 0 {
		sink = mapSink(kafka.MessageSink(t.brokers, t.topic, t.value.Format, t.writing...), t.newPacker)
	}
	return table.Sink{Write: table.Writing(sink), Changes: t.changes(), Parallelism: t.writers}
}

// A packer makes one writer's messages.
type packer struct {
	*kafkaTable
	keys               format.Encoder[row.Record]
	timestamp, headers int // their columns, or -1
	builder            row.Builder
	arena              row.Arena
	record             row.Record
	scratch            []byte
}

func (t *kafkaTable) newPacker() func(row.Record) (message, error) {
	column := func(key string) int {
		if i := slices.Index(names(t.Metadata), key); i >= 0 {
			return len(t.Columns) + i
		}
		return -1
	}
	p := &packer{kafkaTable: t, timestamp: column("timestamp"), headers: column("headers")}
	if t.key.Format != nil {
		var err error
		if p.keys, err = t.key.NewEncoder(); err != nil {
			return func(row.Record) (message, error) { return message{}, connector.Permanent(err) }
		}
	}
	return p.pack
}

func (p *packer) pack(r row.Record) (m message, err error) {
	if p.keys != nil {
		p.record = row.Record{Tail: p.key.cut(&p.builder, r.Tail)}
		if p.scratch, err = p.keys.Append(p.scratch[:0], &p.record); err != nil {
			if err = fmt.Errorf("encode a key for topic %q: %w", p.topic, err); !errors.Is(err, format.ErrUnavailable) {
				err = connector.Permanent(err)
			}
			return m, err
		}
		m.Key = p.bytes(row.Seal(p.scratch))
	}
	if m.Tombstone = p.upserts && r.Kind.Retracts(); !m.Tombstone {
		if m.Value.Tail = p.value.cut(&p.builder, r.Tail); !p.upserts {
			m.Value.Kind = r.Kind
		}
	}
	if p.timestamp >= 0 && !r.Tail.IsNull(p.timestamp) {
		m.Time = time.UnixMicro(r.Tail.Word(p.timestamp))
	}
	if p.headers >= 0 && !r.Tail.IsNull(p.headers) {
		entries := r.Tail.Row(p.headers)
		m.Headers = make([]kafka.Header, entries.Len())
		for i := range m.Headers {
			if m.Headers[i].Key = entries.Text(2*i + 1); !entries.IsNull(2*i + 2) {
				m.Headers[i].Value = p.bytes(entries.Text(2*i + 2))
			}
		}
	}
	return m, nil
}

// bytes returns a copy of a text. It is never nil, which Kafka tells from empty.
func (p *packer) bytes(text string) []byte {
	return append(p.arena.Take(len(text) + 1)[:0], text...)
}
