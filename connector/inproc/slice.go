package inproc

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
)

// FromSlice gives the items in order, and then ends. The job gets deep copies, so it
// never changes them; the caller must not change them while the job runs.
//
// It is exactly once, through restarts and process death, provided that a resumed
// job is given the same items. A checkpoint holds only the number read, and a
// slice shorter than that is refused.
func FromSlice[T any](items []T) connector.Source[T] { return &sliceSource[T]{items: items} }

type sliceSource[T any] struct {
	oneSplit
	items []T
}

func (s *sliceSource[T]) Resume(_ context.Context, splits []connector.Split) error {
	for _, split := range splits {
		if _, err := s.index(split.Position); err != nil {
			return err
		}
	}
	return nil
}

func (s *sliceSource[T]) Open(_ context.Context, _ *connector.Task, split connector.Split) (connector.Reader[T], error) {
	next, err := s.index(split.Position)
	if err != nil {
		return nil, err
	}
	return &sliceReader[T]{items: s.items, next: next, copier: codec.CopierFor[T]()}, nil
}

func (s *sliceSource[T]) index(position []byte) (int, error) {
	if len(position) == 0 {
		return 0, nil
	}
	if len(position) != 8 {
		return 0, connector.Permanent(errors.New("the saved position is not one of inproc.FromSlice"))
	}
	read := binary.BigEndian.Uint64(position)
	if read > uint64(len(s.items)) {
		return 0, fault.Permanentf(
			"the slice has %d items, but the checkpoint was taken after %d: pass the same items, or start afresh",
			len(s.items), read)
	}
	return int(read), nil
}

type sliceReader[T any] struct {
	items  []T
	next   int
	copier *codec.Copier[T]
}

func (r *sliceReader[T]) Read(_ context.Context, b *connector.Batch[T], limit int) error {
	rest := r.items[r.next:]
	if err := give(b, rest[:min(limit, len(rest))], r.copier); err != nil {
		return err
	}
	if r.next += len(b.Records); r.next == len(r.items) {
		return io.EOF
	}
	return nil
}

func (r *sliceReader[T]) Position() ([]byte, error) {
	return binary.BigEndian.AppendUint64(nil, uint64(r.next)), nil
}

func (r *sliceReader[T]) Close() error { return nil }
