package table

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/engine"
)

// A Converter appends to the empty batch out what the records of in become, with their times if it
// wants any. It may reject record i of in, which is at place(i). It may leave records out, or
// else make two of some, but not both: a batch that keeps its length is taken to be one to one.
type Converter[T, U any] = func(in *connector.Batch[T], out *connector.Batch[U], place func(i int) string) error

// Adapt returns a source whose batches are converted. It calls open for each reader.
func Adapt[T, U any](source connector.Source[T], open func() Converter[T, U]) connector.Source[U] {
	return AdaptEach(source, func(connector.Reader[T]) Converter[T, U] { return open() })
}

// AdaptEach is [Adapt] for a converter that depends on its reader.
func AdaptEach[T, U any](source connector.Source[T], open func(connector.Reader[T]) Converter[T, U]) connector.Source[U] {
	if t, ok := source.(engine.Throttled[T]); ok {
		return engine.Throttled[U]{Source: AdaptEach(t.Source, open), Rate: t.Rate}
	}
	return &adaptedSource[T, U]{extras{source}, source, open}
}

// extras forwards those optional interfaces of a source or sink for which doing nothing is the same as lacking them.
type extras struct{ of any }

func (e extras) Identity() string {
	if c, ok := e.of.(connector.Identified); ok {
		return c.Identity()
	}
	return ""
}

func (e extras) Validate() error {
	if c, ok := e.of.(connector.Validator); ok {
		return c.Validate()
	}
	return nil
}

func (e extras) Discover(ctx context.Context) ([]connector.Split, error) {
	if c, ok := e.of.(connector.Discoverer); ok {
		return c.Discover(ctx)
	}
	return nil, nil
}

func (e extras) DiscoveryInterval() time.Duration {
	if c, ok := e.of.(connector.Discoverer); ok {
		return c.DiscoveryInterval()
	}
	return 0
}

func (e extras) Resume(ctx context.Context, splits []connector.Split) error {
	if c, ok := e.of.(connector.Resumer); ok {
		return c.Resume(ctx, splits)
	}
	return nil
}

func (e extras) Claim(ctx context.Context, ours func(run string) bool) error {
	if c, ok := e.of.(connector.Claimer); ok {
		return c.Claim(ctx, ours)
	}
	return nil
}

type adaptedSource[T, U any] struct {
	extras
	source connector.Source[T]
	open   func(connector.Reader[T]) Converter[T, U]
}

func (s *adaptedSource[T, U]) Splits(ctx context.Context) ([]connector.Split, error) {
	return s.source.Splits(ctx)
}

func (s *adaptedSource[T, U]) Open(ctx context.Context, task *connector.Task, split connector.Split) (connector.Reader[U], error) {
	inner, err := s.source.Open(ctx, task, split)
	if err != nil {
		return nil, err
	}
	r := &adaptedReader[T, U]{Reader: inner, convert: s.open(inner)}
	r.place = func(int) string { return fmt.Sprintf("split %q", split.ID) }
	if locator, ok := inner.(connector.Locator); ok {
		r.place = locator.Locate
	}
	_, notifies := inner.(connector.Notifier)
	switch acknowledger, acknowledges := inner.(connector.Acknowledger); {
	case notifies && acknowledges:
		return struct {
			notifyingReader[T, U]
			connector.Acknowledger
		}{notifyingReader[T, U]{r}, acknowledger}, nil
	case acknowledges:
		return struct {
			*adaptedReader[T, U]
			connector.Acknowledger
		}{r, acknowledger}, nil
	case notifies:
		return notifyingReader[T, U]{r}, nil
	}
	return r, nil
}

type adaptedReader[T, U any] struct {
	connector.Reader[T]
	convert  Converter[T, U]
	place    func(i int) string
	wake     func() // nil unless the reader notifies
	in       connector.Batch[T]
	oneToOne bool // of the latest batch
}

// maxBarren is how long a Read goes on while all that it reads converts to nothing. Checkpoints wait meanwhile.
const maxBarren = 100 * time.Millisecond

func (r *adaptedReader[T, U]) Read(ctx context.Context, out *connector.Batch[U], limit int) error {
	var since time.Time
	for {
		err := r.readOnce(ctx, out, limit)
		if err != nil || len(r.in.Records) == 0 || len(out.Records)+len(out.Bad) > 0 {
			return err
		}
		// An empty batch would put the split to sleep, though it may have more.
		switch {
		case r.wake != nil:
			r.wake()
			return nil
		case since.IsZero():
			since = time.Now()
		case time.Since(since) > maxBarren:
			return nil
		}
	}
}

func (r *adaptedReader[T, U]) readOnce(ctx context.Context, out *connector.Batch[U], limit int) error {
	in := &r.in
	*in = connector.Batch[T]{Records: in.Records[:0], Times: in.Times[:0], KeepBad: out.KeepBad}
	end := r.Reader.Read(ctx, in, limit)
	if end != nil && end != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return end
	}
	if out.Idle, out.Bad = in.Idle, append(out.Bad, in.Bad...); !in.Watermark.IsZero() {
		out.Watermark = in.Watermark
	}
	if len(in.Records) > 0 {
		if err := r.convert(in, out, r.place); err != nil {
			return err
		}
	}
	r.oneToOne = len(out.Records) == len(in.Records) && len(out.Bad) == len(in.Bad)
	return end
}

// Locate names the stretch that a record came from, if it cannot tell the record.
func (r *adaptedReader[T, U]) Locate(i int) string {
	if r.oneToOne {
		return r.place(i)
	}
	first, last := r.place(0), r.place(len(r.in.Records)-1)
	if first == last {
		return first
	}
	return fmt.Sprintf("between %s and %s", first, last)
}

type notifyingReader[T, U any] struct{ *adaptedReader[T, U] }

func (r notifyingReader[T, U]) Notify(wake func()) {
	r.wake = wake
	r.Reader.(connector.Notifier).Notify(wake)
}

// AdaptSink returns a sink whose batches are converted. It calls open for each writer. The converter
// appends to the empty batch out. If that has as many records and no times, it gets those of in.
func AdaptSink[T, U any](sink connector.Sink[U], open func() func(in connector.Batch[T], out *connector.Batch[U]) error) connector.Sink[T] {
	s := &adaptedSink[T, U]{extras{sink}, sink, open}
	coupled, isCoupled := sink.(connector.Coupled)
	switch committer, commits := sink.(connector.Transactional); {
	case commits && isCoupled:
		return struct {
			*adaptedSink[T, U]
			connector.Transactional
			coupling
		}{s, committer, coupled}
	case commits:
		return struct {
			*adaptedSink[T, U]
			connector.Transactional
		}{s, committer}
	case isCoupled:
		return struct {
			*adaptedSink[T, U]
			coupling
		}{s, coupled}
	}
	return s
}

// coupling is embedded under another name than its method's, which the field would hide.
type coupling = connector.Coupled

type adaptedSink[T, U any] struct {
	extras
	sink connector.Sink[U]
	open func() func(connector.Batch[T], *connector.Batch[U]) error
}

func (s *adaptedSink[T, U]) Open(ctx context.Context, task *connector.Task, state [][]byte) (connector.Writer[T], error) {
	inner, err := s.sink.Open(ctx, task, state)
	if err != nil {
		return nil, err
	}
	return &adaptedWriter[T, U]{Writer: inner, convert: s.open()}, nil
}

type adaptedWriter[T, U any] struct {
	connector.Writer[U]
	convert func(connector.Batch[T], *connector.Batch[U]) error
	out     connector.Batch[U]
}

func (w *adaptedWriter[T, U]) Write(ctx context.Context, in connector.Batch[T]) error {
	w.out = connector.Batch[U]{Records: w.out.Records[:0], Times: w.out.Times[:0]}
	if err := w.convert(in, &w.out); err != nil || len(w.out.Records) == 0 {
		return err
	}
	out := w.out
	if len(out.Times) == 0 && len(out.Records) == len(in.Records) {
		out.Times = in.Times
	}
	return w.Writer.Write(ctx, out)
}
