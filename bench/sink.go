package main

import (
	"context"
	"encoding/binary"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/reference"
	"github.com/weir/weir/connector"
)

func writeChecksum[T any](outputs *weir.Stream[T], t *trial, term func(T) uint64) {
	weir.Write(outputs, "checksum", checksumSink[T]{term: term, meter: t.meter})
}

// A checksumSink counts outputs and adds up one term for each, both in
// checkpointed state.
type checksumSink[T any] struct {
	term    func(T) uint64
	meter   *meter
	observe func([]T) // optional
}

func (s checksumSink[T]) Open(_ context.Context, _ *connector.Task, state [][]byte) (connector.Writer[T], error) {
	w := &checksumWriter[T]{checksumSink: s}
	for _, item := range state {
		var share reference.Result
		if _, err := binary.Decode(item, binary.BigEndian, &share); err != nil {
			return nil, err
		}
		w.result.Merge(share)
	}
	return w, nil
}

type checksumWriter[T any] struct {
	checksumSink[T]
	result  reference.Result
	started bool
}

func (w *checksumWriter[T]) Write(_ context.Context, b connector.Batch[T]) error {
	if !w.started {
		w.started = true
		w.meter.writerStarted()
	}
	if w.observe != nil {
		w.observe(b.Records)
	}
	var batch reference.Result
	for _, output := range b.Records {
		batch.Add(w.term(output))
	}
	w.result.Merge(batch)
	return nil
}

func (w *checksumWriter[T]) Prepare(_ context.Context, barrier connector.Barrier) (connector.Prepared, error) {
	if barrier.Last {
		w.meter.writerFinished(w.result)
	}
	item, err := binary.Append(nil, binary.BigEndian, w.result)
	return connector.Prepared{State: [][]byte{item}}, err
}

func (w *checksumWriter[T]) Close() error { return nil }
