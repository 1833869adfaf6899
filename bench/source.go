package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/event"
	"github.com/weir/weir/connector"
)

const (
	lanes              = 2
	eventsPerWatermark = 5_000
)

// readEvents returns the stream of the trial's events, each made into a record.
func readEvents[T any](job *weir.Job, t *trial, record func(i uint64, e event.Event) T) *weir.Stream[T] {
	source := eventSource[T]{t.events, record, t.gate, t.meter}
	return weir.Read(job, "events", source, weir.SourceWatermarks[T]()).Parallelism(lanes)
}

// An eventSource has one split for the even events and one for the odd.
type eventSource[T any] struct {
	events uint64
	record func(i uint64, e event.Event) T
	gate   *gate
	meter  *meter
}

func (s eventSource[T]) Splits(context.Context) ([]connector.Split, error) {
	var splits []connector.Split
	for first := range uint64(lanes) {
		splits = append(splits, connector.Split{ID: fmt.Sprint("lane-", first), Position: position(first)})
	}
	return splits, nil
}

func (s eventSource[T]) Open(_ context.Context, _ *connector.Task, split connector.Split) (connector.Reader[T], error) {
	return &lane[T]{eventSource: s, next: binary.BigEndian.Uint64(split.Position)}, nil
}

func position(next uint64) []byte { return binary.BigEndian.AppendUint64(nil, next) }

type lane[T any] struct {
	eventSource[T]
	next              uint64
	started, pastHalf bool
}

func (l *lane[T]) Read(_ context.Context, b *connector.Batch[T], limit int) error {
	gate := l.gate.limit.Load()
	if l.next >= l.events && gate > l.events {
		return io.EOF
	}
	// A batch has its watermark at its end, so it must end where one is due.
	untilWatermark := eventsPerWatermark - l.next/lanes%eventsPerWatermark
	end := min(l.next+lanes*min(uint64(limit), untilWatermark), l.events, gate)
	if l.next >= end {
		return nil
	}
	if !l.started {
		l.started = true
		l.meter.laneStarted()
	}

	i := l.next
	for ; i < end; i += lanes {
		e := event.At(i)
		b.Records = append(b.Records, l.record(i, e))
		b.Times = append(b.Times, int64(e.Time))
	}
	l.next = i

	if l.next/lanes%eventsPerWatermark == 0 {
		b.Watermark = time.UnixMilli(event.Watermark(l.next))
	}
	if !l.pastHalf && l.next >= l.events/2 {
		l.pastHalf = true
		l.meter.lanePassedHalf()
	}
	return nil
}

func (l *lane[T]) Notify(wake func())        { l.gate.subscribe(wake) }
func (l *lane[T]) Position() ([]byte, error) { return position(l.next), nil }
func (l *lane[T]) Close() error              { return nil }
