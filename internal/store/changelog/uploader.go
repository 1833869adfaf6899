package changelog

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/checkpoint"
)

// backlog is the number of waiting chunks at which background encoding pauses.
// Entries that a record is about to change are encoded regardless, so the hard
// bound on the queue is the cuts in flight.
const backlog = 16

// A chunk is a run of blocks of one cut.
type chunk struct {
	data   []byte
	blocks []block
	base   bool
	done   func(Chain, error) // set on the cut's last chunk
}

func (c *chunk) add(group int, entries []byte) {
	c.data, c.blocks = append(c.data, entries...), append(c.blocks, block{group, len(entries)})
}

// An uploader turns chunks into segments, in order, on its own goroutine.
type uploader struct {
	Options
	cancel context.CancelFunc
	ended  chan struct{}
	ready  chan struct{}
	// broken says that a cut was lost, so that only a base can mend the chain.
	broken atomic.Bool

	mu            sync.Mutex
	queue, spares []*chunk

	// Owned by the goroutine.
	chain   Chain
	segment *segmentWriter
	err     error // of the cut under way
	cause   error // of the chain's being broken
}

func startUploader(ctx context.Context, o Options) *uploader {
	ctx, cancel := context.WithCancel(ctx)
	u := &uploader{Options: o, cancel: cancel, ended: make(chan struct{}), ready: make(chan struct{}, 1)}
	go u.run(ctx)
	return u
}

func (u *uploader) close() {
	u.cancel()
	<-u.ended
}

func (u *uploader) busy() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.queue) >= backlog
}

func (u *uploader) spare() *chunk {
	u.mu.Lock()
	defer u.mu.Unlock()
	if n := len(u.spares); n > 0 {
		c := u.spares[n-1]
		u.spares = u.spares[:n-1]
		return c
	}
	return &chunk{}
}

func (u *uploader) enqueue(c *chunk) {
	u.mu.Lock()
	u.queue = append(u.queue, c)
	u.mu.Unlock()
	select {
	case u.ready <- struct{}{}:
	default:
	}
}

// next recycles the chunk just written, if any, and returns the next, or nil.
func (u *uploader) next(written *chunk) *chunk {
	u.mu.Lock()
	defer u.mu.Unlock()
	if written != nil && len(u.spares) < backlog && cap(written.data) <= 2*chunkSize {
		*written = chunk{data: written.data[:0], blocks: written.blocks[:0]}
		u.spares = append(u.spares, written)
	}
	if len(u.queue) == 0 {
		return nil
	}
	c := u.queue[0]
	if u.queue = slices.Delete(u.queue, 0, 1); len(u.queue) == backlog-1 {
		u.Wake()
	}
	return c
}

func (u *uploader) run(ctx context.Context) {
	defer close(u.ended)
	var c *chunk
	for ctx.Err() == nil {
		if c = u.next(c); c != nil {
			u.upload(ctx, c)
			runtime.Gosched() // or a backlog would keep the CPU from tasks for 10 ms
			continue
		}
		select {
		case <-u.ready:
		case <-ctx.Done():
		}
	}
	if u.segment != nil {
		u.segment.abort()
	}
}

func (u *uploader) upload(ctx context.Context, c *chunk) {
	if u.err == nil {
		u.err = u.write(ctx, c)
	}
	if c.done == nil {
		return
	}
	if c.base {
		u.chain.Files = nil
	}
	u.chain.Written = 0
	if u.segment != nil {
		var file checkpoint.File
		file, u.err = u.segment.finish()
		u.chain.Files, u.chain.Written = append(slices.Clip(u.chain.Files), file), file.Size-int64(len(file.Data))
	}
	if c.base || u.cause == nil {
		u.cause = u.err
	}
	u.broken.Store(u.cause != nil)
	c.done(u.chain, u.err)
	u.segment, u.err = nil, nil
}

func (u *uploader) write(ctx context.Context, c *chunk) (err error) {
	if !c.base && u.cause != nil {
		return fmt.Errorf("it builds on a snapshot that could not be stored: %w", u.cause)
	}
	if len(c.data) == 0 {
		return nil
	}
	if u.segment == nil {
		name := u.Writer.FileName(u.chain.NextFile)
		u.chain.NextFile++
		inline := u.Inline // for the whole chain, since each manifest repeats it
		for i := 0; i < len(u.chain.Files) && !c.base; i++ {
			inline -= int64(len(u.chain.Files[i].Data))
		}
		u.segment = newSegment(ctx, u.Store, name, u.Groups, inline)
	}
	if err = u.segment.writeBlocks(c.data, c.blocks); err != nil {
		u.segment.abort()
		u.segment = nil
	}
	return err
}
