package inproc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/codec"
)

const (
	defaultBacklog = 1 << 20
	// stallWarning is several checkpoint intervals at the default.
	stallWarning = 5 * time.Second
)

// A ChanOption changes how [FromChan] works.
type ChanOption struct{ apply func(*chanOptions) }

type chanOptions struct{ backlog int }

// Backlog sets how many records [FromChan] may hold for replay, which is also the
// most that it takes between two checkpoints. The default is 1,048,576.
func Backlog(records int) ChanOption { return ChanOption{func(o *chanOptions) { o.backlog = records }} }

// FromChan gives what it receives from ch, and ends when ch is closed. The sender
// must not change a record once it is sent.
//
// It is exactly once through restarts within the process, because it holds each
// record in memory until a checkpoint covers it. When the process dies, or the
// job fails for good, the records since the last checkpoint are lost.
//
// When it holds a full [Backlog] it stops receiving until a checkpoint completes,
// and logs a warning if that takes more than five seconds. With periodic
// checkpoints off, the program must take them itself.
//
// Closing ch ends the input without loss, and finishes the job for good: from its
// checkpoints it will do nothing more. A service that is to resume stops the job instead. That
// leaves the rest in ch, except for at most one record received as it stopped, and
// any that it had yet to replay. Those stay in the source, and go to the next run
// that reads the same source value.
func FromChan[T any](ch <-chan T, opts ...ChanOption) connector.Source[T] {
	s := &chanSource[T]{ch: ch, chanOptions: chanOptions{backlog: defaultBacklog}}
	for _, opt := range opts {
		opt.apply(&s.chanOptions)
	}
	return s
}

// A chanSource numbers the records that it receives. A position is the number of
// the next one to give, followed by the source's id.
type chanSource[T any] struct {
	oneSplit
	chanOptions
	ch <-chan T

	// The fields below belong to the reader that set inUse.
	inUse atomic.Bool
	id    string // the first reader's owner, which no other source value can have had
	first uint64 // the number of held[0]
	held  []T    // received and not yet acknowledged; at most backlog
}

func (s *chanSource[T]) Validate() error {
	switch {
	case s.ch == nil:
		return errors.New("inproc.FromChan: the channel is nil")
	case s.backlog < 1:
		return fmt.Errorf("inproc.Backlog(%d): want at least 1", s.backlog)
	default:
		return nil
	}
}

func (s *chanSource[T]) Open(_ context.Context, task *connector.Task, split connector.Split) (connector.Reader[T], error) {
	if !s.inUse.CompareAndSwap(false, true) {
		return nil, connector.Permanent(errors.New("this inproc.FromChan source is already being read"))
	}
	if s.id == "" {
		s.id = task.Owner.String()
	}
	next, ours := s.number(split.Position)
	if !ours {
		next = s.first // a fresh start, or the checkpoint of another process
	}
	if next < s.first || next-s.first > uint64(len(s.held)) {
		s.inUse.Store(false)
		return nil, connector.Permanent(errors.New(
			"inproc.FromChan cannot go back to this checkpoint: it dropped those records when a later one completed"))
	}
	return &chanReader[T]{
		src: s, given: int(next - s.first), copier: codec.CopierFor[T](), log: task.Logger, wake: func() {},
	}, nil
}

// number reads a position, and reports whether this source value wrote it.
func (s *chanSource[T]) number(position []byte) (n uint64, ours bool) {
	if len(position) < 8 || string(position[8:]) != s.id {
		return 0, false
	}
	return binary.BigEndian.Uint64(position), true
}

type chanReader[T any] struct {
	src    *chanSource[T] // nil once closed
	given  int            // how many of src.held the job has had
	copier *codec.Copier[T]
	log    *slog.Logger
	wake   func()

	watch *watch[T]   // set while waiting for a record
	stall *time.Timer // set while waiting for a checkpoint
}

func (r *chanReader[T]) Notify(wake func()) { r.wake = wake }

func (r *chanReader[T]) Read(_ context.Context, b *connector.Batch[T], limit int) error {
	r.endWatch()
	open := r.receive(limit)
	ready := r.src.held[r.given:]
	if err := give(b, ready[:min(limit, len(ready))], r.copier); err != nil {
		return err
	}
	r.given += len(b.Records)

	switch {
	case !open:
		return io.EOF
	case len(ready) > 0:
	case len(r.src.held) < r.src.backlog:
		r.watch = startWatch(r.src.ch, r.wake)
	default:
		r.startStall()
	}
	return nil
}

// receive takes what the channel has now, until limit records are ready to give,
// and reports whether more may come.
func (r *chanReader[T]) receive(limit int) (open bool) {
	s := r.src
	for len(s.held)-r.given < limit && len(s.held) < s.backlog {
		select {
		case record, ok := <-s.ch:
			if !ok {
				return false
			}
			s.held = append(s.held, record)
		default:
			return true
		}
	}
	return true
}

func (r *chanReader[T]) Position() ([]byte, error) {
	return append(binary.BigEndian.AppendUint64(nil, r.src.first+uint64(r.given)), r.src.id...), nil
}

func (r *chanReader[T]) Acknowledge(_ context.Context, position []byte) error {
	s := r.src
	next, ours := s.number(position)
	if !ours || next <= s.first {
		return nil
	}
	covered := int(min(next-s.first, uint64(r.given)))
	s.held = slices.Delete(s.held, 0, covered)
	s.first += uint64(covered)
	r.given -= covered
	if r.stall != nil {
		r.endStall()
		r.wake()
	}
	return nil
}

func (r *chanReader[T]) Close() error {
	if r.src != nil {
		r.endWatch()
		r.endStall()
		r.src.inUse.Store(false)
		r.src = nil
	}
	return nil
}

func (r *chanReader[T]) endWatch() {
	if r.watch == nil {
		return
	}
	if record, ok := r.watch.end(); ok {
		r.src.held = append(r.src.held, record)
	}
	r.watch = nil
}

func (r *chanReader[T]) startStall() {
	if r.stall != nil {
		return
	}
	backlog := r.src.backlog
	r.stall = time.AfterFunc(stallWarning, func() {
		r.log.Warn("inproc.FromChan has stopped receiving until a checkpoint completes; "+
			"take checkpoints more often, or raise inproc.Backlog", "backlog", backlog)
	})
}

func (r *chanReader[T]) endStall() {
	if r.stall != nil {
		r.stall.Stop()
		r.stall = nil
	}
}
