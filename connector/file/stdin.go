package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
)

const stdinPath, stdinName = "-", "standard input"

// stdin belongs to the process, and so outlasts a job's attempts.
var stdin = newPipe(os.Stdin)

type stdinSource[T any] struct {
	sourceConfig
	format format.Format[T]
	pipe   *pipe
}

// Validate reports mistakes in the arguments of [Source].
func (s *stdinSource[T]) Validate() error {
	if _, ok := s.format.(format.Container[T]); ok {
		return fault.Permanentf("file.Source: %s files cannot be read from standard input; save the input to a file", s.format.Extension())
	}
	_, err := newDecoder(s.format)
	if s.watch != nil || s.splitSize != nil {
		err = errors.Join(err, fault.Permanentf("file.Watch and file.SplitSize have no effect on standard input"))
	}
	if s.only != nil {
		err = errors.Join(err, fault.Permanentf("file.Only has no effect on standard input"))
	}
	return err
}

// Identity implements [connector.Identified].
func (s *stdinSource[T]) Identity() string { return stdinName }

func (s *stdinSource[T]) Splits(context.Context) ([]connector.Split, error) {
	return []connector.Split{position{whole: digest{size: toEnd}}.split()}, s.Validate()
}

func (s *stdinSource[T]) Open(_ context.Context, _ *connector.Task, split connector.Split) (connector.Reader[T], error) {
	p, err := decodePosition(split.Position)
	if err != nil {
		return nil, err
	}
	return &stdinReader[T]{records: records[T]{path: stdinName}, source: s, at: p}, nil
}

// A stdinReader must not wait, so it gets to its position in the course of Reads.
type stdinReader[T any] struct {
	records[T]
	source   *stdinSource[T]
	at       position // as it was opened
	preamble preamble
	arrived  bool
	err      error // what every further Read returns
}

func (r *stdinReader[T]) Read(_ context.Context, b *connector.Batch[T], limit int) error {
	if r.lines = r.lines[:0]; r.err == nil && !r.arrived {
		if r.err = r.arrive(); errors.Is(r.err, errWait) {
			r.err = nil
		}
	}
	if r.err == nil && r.arrived {
		r.err = r.read(b, limit)
	}
	return holdBack(b, r.err)
}

// arrive passes what was read before. In a new process that takes the same bytes
// again, which it compares with the position.
func (r *stdinReader[T]) arrive() error {
	pipe := r.source.pipe
	if r.scanner == nil {
		if err := r.readHead(); err != nil {
			return err
		}
		from := r.at.read
		if !pipe.hasPassed(from.size) {
			from = digest{}
		}
		r.scanner = &scanner{r: pipe.from(from.size), framer: framerOf(r.decoder), total: from}
	}
	if err := r.scanner.skip(r.at.read.size - r.scanner.size()); err != nil {
		return err
	}
	if r.scanner.consumed() != r.at.read {
		return fault.Permanentf("%s: %w: it does not begin with the %d lines that the job has read; give it those again, or start the job afresh",
			stdinName, ErrChanged, r.at.read.lines)
	}
	if err := r.scanner.skip(r.preamble.size - r.scanner.size()); err != nil {
		return err
	}
	pipe.trust()
	r.line, r.arrived = r.scanner.consumed().lines+1, true
	return nil
}

// readHead gives the header to a new decoder, and keeps it for later attempts.
func (r *stdinReader[T]) readHead() (err error) {
	if r.decoder, err = newDecoder(r.source.format); err != nil {
		return err
	}
	pipe := r.source.pipe
	if head := pipe.head.Load(); head != nil {
		r.preamble, err = readPreamble(stdinName, false, bytes.NewReader(*head), r.decoder)
		return err
	}
	var seen bytes.Buffer
	if r.preamble, err = readPreamble(stdinName, false, io.TeeReader(pipe.from(0), &seen), r.decoder); err == nil {
		pipe.head.Store(new(seen.Bytes()[:r.preamble.size]))
	}
	return err
}

func (r *stdinReader[T]) Position() ([]byte, error) {
	p := r.at
	if r.arrived {
		p.read = r.progress()
	}
	return p.encode(), nil
}

// Acknowledge implements [connector.Acknowledger].
func (r *stdinReader[T]) Acknowledge(_ context.Context, position []byte) error {
	p, err := decodePosition(position)
	if err == nil && r.arrived {
		r.source.pipe.forget(p.read.size)
	}
	return err
}

func (r *stdinReader[T]) Close() error { return nil }
