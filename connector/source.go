package connector

import (
	"context"
	"time"
)

// A Source is an input made of splits. Weir deals the splits out to subtasks,
// checkpoints their positions and watermarks, and deals them again on a restore.
type Source[T any] interface {
	// Splits lists the splits of a job that starts afresh. A restored job takes
	// them from its checkpoint instead.
	Splits(ctx context.Context) ([]Split, error)
	// Open returns a reader that starts at split.Position. A split may be opened
	// many times. The context lasts as long as the subtask's attempt.
	Open(ctx context.Context, task *Task, split Split) (Reader[T], error)
}

// A Split is a part of a source that is read in order: a partition, a file or a
// range of one.
type Split struct {
	// ID is unique within the source and stays the same across runs.
	ID string
	// Position says where reading starts, in a form of the source's choosing.
	Position []byte
	// Serial marks a finite split that need not be read alongside the others. A
	// subtask reads its serial splits one after another, in the order listed.
	// Those that wait hold the watermark, so Weir may open one early to look at
	// its first record, and close it again.
	Serial bool
	// Done is set by Weir on a split that was read to its end.
	Done bool
}

// A Reader reads one split.
type Reader[T any] interface {
	// Read appends at most limit records, bad ones included, to the empty batch b. It must not wait
	// for data, since checkpoints pass only between calls: with nothing to give
	// it returns nil, and is asked again in 10 ms (see also [Notifier]). It
	// returns io.EOF, with or after the last records, when the split has ended.
	// Weir owns the records from then on, with all that they refer to.
	Read(ctx context.Context, b *Batch[T], limit int) error
	// Position returns where a reader must start to get exactly the records that
	// Read has not yet given. Weir keeps the slice.
	Position() ([]byte, error)
	Close() error
}

// A Batch carries records between Weir and a connector. A writer is given only Records and Times.
type Batch[T any] struct {
	Records []T
	// Times holds each record's event time in Unix milliseconds, or [NoTime]. A
	// reader whose records carry no time leaves it empty.
	Times []int64
	// Watermark, if a reader sets it, promises that after these records the split
	// holds none at or before that time.
	Watermark time.Time
	// Idle, if a reader sets it, says that the split should not hold the watermark
	// back until it gives its next record.
	Idle bool
	// KeepBad is set by Weir if the job goes on past malformed records, which
	// [Batch.Reject] then collects in Bad.
	KeepBad bool
	Bad     []Bad
}

// A Discoverer is a source that gains splits while the job runs, and so never ends.
type Discoverer interface {
	// Discover lists splits, each positioned at its start. Weir ignores those
	// whose ID it knows.
	Discover(ctx context.Context) ([]Split, error)
	// DiscoveryInterval is the pause between calls. Zero turns discovery off.
	DiscoveryInterval() time.Duration
}

// A Resumer is a source that checks saved positions before a job resumes.
type Resumer interface {
	// Resume is given all splits of the checkpoint, the finished ones too. It
	// returns an error if the input no longer matches them, and may rewrite
	// their positions in place.
	Resume(ctx context.Context, splits []Split) error
}

// A Notifier is a reader that says when it has data, so that it is not polled.
type Notifier interface {
	// Notify is called once, before the first Read. After a Read that gave
	// nothing, the reader must call wake when it has records or has ended. Wake
	// never blocks, and may be called from any goroutine at any time.
	Notify(wake func())
}

// An Acknowledger is a reader that wants to know how far the job can no longer
// fall back, to trim a buffer or to publish offsets.
type Acknowledger interface {
	// Acknowledge is given the position held by a completed checkpoint. Calls
	// may be skipped; a later one covers the earlier. A reader that has ended stays
	// open until its end has been acknowledged.
	Acknowledge(ctx context.Context, position []byte) error
}

// A Locator is a reader that can say where a record came from, for messages.
type Locator interface {
	// Locate describes record i of the latest batch, as in "in.csv, line 7".
	Locate(i int) string
}
