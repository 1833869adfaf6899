package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
)

// maxValue is the most bytes of a value that is decoded.
const maxValue = connector.MaxBadData

// A reader decodes the messages of a cursor, on the subtask's goroutine.
type reader[T, R any] struct {
	*cursor
	decoder format.Decoder[T]
	decode  func(*kgo.Record, *R, format.Decoder[T]) error
	offsets []int64 // of the latest batch's records
}

func (r *reader[T, R]) Read(ctx context.Context, b *connector.Batch[R], limit int) error {
	if err := r.refill(ctx); err != nil {
		return err
	}
	r.offsets = r.offsets[:0]
	hadSome, end := len(r.messages) > 0, r.at.end()
	for len(r.messages) > 0 && r.messages[0].Offset < end && len(b.Records)+len(b.Bad) < limit {
		// The client may move a first offset back, to where the oldest open transaction begins.
		if m := r.messages[0]; !m.Attrs.IsControl() && m.Offset >= r.at.Offset {
			if err := r.add(b, m); err != nil {
				return err
			}
		}
		r.advance()
	}
	if r.ended() {
		return io.EOF
	}
	if b.Idle = !r.fetching; hadSome && len(b.Records) == 0 {
		r.wake() // more may be queued behind a response that held only markers
	}
	return nil
}

func (r *reader[T, R]) add(b *connector.Batch[R], m *kgo.Record) error {
	if len(m.Value) > maxValue {
		return b.Reject(r.place(m.Offset), m.Value, fmt.Errorf("its value has %d bytes, above the limit of %d", len(m.Value), maxValue))
	}
	var zero R
	n := len(b.Records)
	b.Records = append(b.Records, zero)
	err := r.decode(m, &b.Records[n], r.decoder)
	if err == nil {
		b.Times, r.offsets = append(b.Times, timeOf(m)), append(r.offsets, m.Offset)
		return nil
	}
	switch b.Records = b.Records[:n]; {
	case errors.Is(err, format.ErrSkip):
		return nil
	case errors.Is(err, format.ErrUnavailable):
		return fmt.Errorf("%s: %w", r.place(m.Offset), err)
	}
	return b.Reject(r.place(m.Offset), m.Value, err)
}

// Locate implements [connector.Locator].
func (r *reader[T, R]) Locate(i int) string { return r.place(r.offsets[i]) }
