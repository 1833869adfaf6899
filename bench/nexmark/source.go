package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/weir/weir/connector"
)

const lanes = 2

// An eventSource has one split for the even indexes and one for the odd.
type eventSource struct {
	*generator
	events uint64
	trial  *trial
}

func (s eventSource) Splits(context.Context) ([]connector.Split, error) {
	var splits []connector.Split
	for first := range uint64(lanes) {
		splits = append(splits, connector.Split{ID: fmt.Sprint("lane-", first), Position: binary.BigEndian.AppendUint64(nil, first)})
	}
	return splits, nil
}

func (s eventSource) Open(_ context.Context, _ *connector.Task, split connector.Split) (connector.Reader[record], error) {
	return &lane{eventSource: s, next: binary.BigEndian.Uint64(split.Position)}, nil
}

type lane struct {
	eventSource
	next uint64
	room parts // reused, as Flink's rows are: SQL has converted a batch before it reads the next
}

func (l *lane) Read(_ context.Context, b *connector.Batch[record], limit int) error {
	l.room.clear(limit)
	from, next, records := l.next, l.next, b.Records
	if from < lanes {
		l.trial.laneStarted()
	}
	for ; len(records) < limit && next < l.events; next += lanes {
		records = append(records, l.event(next, &l.room))
	}
	l.next, b.Records = next, records
	if half := l.events / 2; from < half && next >= half {
		l.trial.lanePassedHalf()
	}
	if next >= l.events {
		return io.EOF
	}
	return nil
}

func (l *lane) Position() ([]byte, error) { return binary.BigEndian.AppendUint64(nil, l.next), nil }
func (l *lane) Close() error              { return nil }
