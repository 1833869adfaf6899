// Package generate provides a source that computes its records, for examples,
// tests and benchmarks.
package generate

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/fault"
)

// Forever is the count of a source that does not end.
const Forever = math.MaxInt64

// maxSplits is the greatest parallelism that a job can have.
const maxSplits = 32768

// An Option changes how a [Source] works.
type Option struct{ apply func(*options) }

type options struct{ splits int }

// Splits lets up to k subtasks share the work: split j gives records j, j+k, j+2k
// and so on. K is from 1 to 32768, and the default of 1 keeps all records in
// order. A restored job keeps the number that it first started with.
func Splits(k int) Option { return Option{func(o *options) { o.splits = k }} }

// Source gives the records f(0) to f(n-1), or has no end if n is [Forever].
//
// It is exactly once, through restarts and process death, if f is pure: after a
// failure f is called again for the records since the last checkpoint. With more
// than one split f is called concurrently. The job owns what f returns, so results
// must not share memory that can change.
func Source[T any](n int64, f func(i int64) T, opts ...Option) connector.Source[T] {
	s := &source[T]{n: n, f: f, options: options{splits: 1}}
	for _, opt := range opts {
		opt.apply(&s.options)
	}
	return s
}

type source[T any] struct {
	options
	n int64
	f func(int64) T
}

func (s *source[T]) Validate() error {
	var errs []error
	if s.n < 0 {
		errs = append(errs, fmt.Errorf("generate.Source: the count is %d; want 0 or more, or generate.Forever", s.n))
	}
	if s.f == nil {
		errs = append(errs, errors.New("generate.Source: the function is nil"))
	}
	if s.splits < 1 || s.splits > maxSplits {
		errs = append(errs, fmt.Errorf("generate.Splits(%d): want 1 to %d", s.splits, maxSplits))
	}
	return errors.Join(errs...)
}

func (s *source[T]) Splits(context.Context) ([]connector.Split, error) {
	splits := make([]connector.Split, s.splits)
	for j := range splits {
		at := position{next: uint64(j), stride: uint64(s.splits)}
		splits[j] = connector.Split{ID: strconv.Itoa(j), Position: at.encode()}
	}
	return splits, nil
}

func (s *source[T]) Open(_ context.Context, _ *connector.Task, split connector.Split) (connector.Reader[T], error) {
	at, ok := decodePosition(split.Position)
	if !ok {
		return nil, fault.Permanentf("split %q: the saved position is not one of generate.Source", split.ID)
	}
	return &reader[T]{position: at, end: uint64(s.n), f: s.f}, nil
}

// A position carries its stride, so that it keeps its meaning if the number of
// splits is changed. It is unsigned so that a step past Forever cannot overflow.
type position struct{ next, stride uint64 }

func (p position) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, p.next), p.stride)
}

func decodePosition(b []byte) (position, bool) {
	if len(b) != 16 {
		return position{}, false
	}
	p := position{next: binary.BigEndian.Uint64(b), stride: binary.BigEndian.Uint64(b[8:])}
	return p, 1 <= p.stride && p.stride <= maxSplits
}

type reader[T any] struct {
	position
	end uint64
	f   func(int64) T
}

func (r *reader[T]) Read(_ context.Context, b *connector.Batch[T], limit int) error {
	// Working on locals spares a store through a pointer for each record.
	records, next, stride, end, f := b.Records, r.next, r.stride, r.end, r.f
	for ; len(records) < limit && next < end; next += stride {
		records = append(records, f(int64(next)))
	}
	b.Records, r.next = records, next
	if next >= end {
		return io.EOF
	}
	return nil
}

func (r *reader[T]) Position() ([]byte, error) { return r.encode(), nil }

func (r *reader[T]) Close() error { return nil }
