package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/weirsql"
)

type change = weirsql.Change[weirsql.Row]

type columnKind uint8

const (
	integer columnKind = iota
	text
	timestamp
	decimal
)

var columnKinds = map[string]columnKind{"BIGINT": integer, "STRING": text, "TIMESTAMP": timestamp, "DECIMAL": decimal}

// A checksumSink keeps its table's answer in checkpointed state.
type checksumSink struct {
	hashed  []columnKind
	tallied bool // the next column says how many times a row counts: see q12.sql
	trial   *trial
}

func newChecksumSink(table *weirsql.Table, t *trial) (checksumSink, error) {
	s, columns := checksumSink{trial: t}, table.Columns()
	if tally := table.Option("tally", ""); tally != "" {
		at := slices.IndexFunc(columns, func(c weirsql.Column) bool { return c.Name == tally })
		if at < 0 {
			return s, fmt.Errorf("there is no column %q to tally", tally)
		}
		s.tallied, columns = true, columns[:at]
	}
	for _, c := range columns {
		name, _, _ := strings.Cut(c.Type, "(")
		kind, ok := columnKinds[name]
		if !ok {
			return s, fmt.Errorf("column %s: the checksum has no hash for %s", c.Name, c.Type)
		}
		s.hashed = append(s.hashed, kind)
	}
	return s, nil
}

func (s checksumSink) Open(_ context.Context, _ *connector.Task, state [][]byte) (connector.Writer[change], error) {
	w := &checksumWriter{checksumSink: s}
	for _, item := range state {
		var share answer
		if _, err := binary.Decode(item, binary.BigEndian, &share); err != nil {
			return nil, err
		}
		w.answer.merge(share)
	}
	return w, nil
}

type checksumWriter struct {
	checksumSink
	answer answer
	digits [48]byte
}

func (w *checksumWriter) Write(_ context.Context, b connector.Batch[change]) error {
	var batch answer
	for _, c := range b.Records {
		times := int64(1)
		if w.tallied {
			times = c.Row.Int(len(w.hashed))
		}
		if c.Kind.Retracts() {
			times = -times
		}
		batch.add(w.hash(c.Row), times)
	}
	w.answer.merge(batch)
	return nil
}

func (w *checksumWriter) hash(row weirsql.Row) (h hash) {
	for i, kind := range w.hashed {
		switch {
		case row.IsNull(i):
			h = h.fold(-1)
		case kind == integer:
			h = h.fold(row.Int(i))
		case kind == text:
			h = h.fold(hashText(row.String(i)))
		case kind == timestamp:
			h = h.fold(row.Time(i).UnixMilli())
		default:
			h = h.fold(unscaled(row.AppendText(w.digits[:0], i)))
		}
	}
	return h
}

// unscaled reads a price as though it had no point.
func unscaled(price []byte) (n int64) {
	for _, c := range price {
		if c != '.' {
			n = n*10 + int64(c-'0')
		}
	}
	return n
}

func (w *checksumWriter) Prepare(_ context.Context, barrier connector.Barrier) (connector.Prepared, error) {
	if barrier.Last {
		w.trial.writerFinished(w.answer)
	}
	item, err := binary.Append(nil, binary.BigEndian, w.answer)
	return connector.Prepared{State: [][]byte{item}}, err
}

func (w *checksumWriter) Close() error { return nil }
