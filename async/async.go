// Package async enriches records from a slow service, with many requests at once.
//
// A function in [weir.Map] that waits for the network holds up its whole subtask.
// [Lookup] runs such calls on goroutines of their own, and keeps the guarantees: each
// record gives one result, with its event time and on the same side of every
// watermark. A checkpoint does not wait for requests. It saves the records that have
// no result yet, and a restore looks them up again, so a request may be repeated.
package async

import (
	"context"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/words"
)

// A Result is a record with what was fetched for it. It holds no error value, so
// that it can be kept in state like any record.
type Result[T, V any] struct {
	Record T
	Value  V
	// Outcome is always [Fetched], and Error empty, without [KeepFailed].
	Outcome Outcome
	Error   string
}

// An Outcome says how a lookup's last attempt ended.
type Outcome uint8

const (
	// Fetched means that the result has a value.
	Fetched Outcome = iota
	// Failed means that fetch returned an error.
	Failed
	// TimedOut means that fetch did not return within the [Timeout].
	TimedOut
)

// String returns "fetched", "failed" or "timed out".
func (o Outcome) String() string {
	switch o {
	case Failed:
		return "failed"
	case TimedOut:
		return "timed out"
	default:
		return "fetched"
	}
}

// MarshalText returns what String does, which is how JSON and CSV hold the value.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (o *Outcome) UnmarshalText(text []byte) error {
	return words.Parse(o, text, Fetched, Failed, TimedOut)
}

// Lookup gives each record of s the value that fetch returns for its key. Each
// subtask's results come in the order of its records, unless they are [Unordered].
// The name identifies the waiting records in checkpoints.
//
// Fetch is called from many goroutines at once, and should return when its context
// ends. An error from it, or a timeout, restarts the job from its last checkpoint;
// see [Retry] and [KeepFailed]. An error marked [weir.Permanent] ends the job.
func Lookup[T any, K comparable, V any](s *weir.Stream[T], name string,
	key func(T) K, fetch func(context.Context, K) (V, error), options ...Option,
) *weir.Stream[Result[T, V]] {
	settings := newSettings(100, 0, options)
	settings.require(key != nil && fetch != nil, "it needs a key and a fetch function, and was given nil")
	settings.require(settings.batchSize == 0, "BatchSize applies only to LookupIn")
	settings.batchSize = 1
	return lookup(s, name, key, single[K, V](fetch), settings)
}

// A Table answers for many keys at once. All subtasks share it, and call it
// concurrently.
type Table[K comparable, V any] interface {
	// Open is called by each subtask when it starts.
	Open(ctx context.Context) error
	// Fetch returns one value for each key, in their order. Keys may repeat.
	Fetch(ctx context.Context, keys []K) ([]V, error)
	// Close is called once for each Open that succeeded.
	Close() error
}

// LookupIn is [Lookup] with many keys in a request. No key waits for company: a
// request takes those that are waiting when there is room for it, up to the
// [BatchSize], so batches grow with the load.
//
// A failure is that of all the request's keys. With [KeepFailed], a request that
// fails permanently is repeated in halves, to confine that to the keys at fault.
func LookupIn[T any, K comparable, V any](s *weir.Stream[T], name string,
	key func(T) K, table Table[K, V], options ...Option,
) *weir.Stream[Result[T, V]] {
	settings := newSettings(4, 256, options)
	settings.require(key != nil && table != nil, "it needs a key function and a table, and was given nil")
	settings.require(settings.concurrency*settings.batchSize <= 1<<20, "its Concurrency times its BatchSize must be at most 1048576")
	if v, ok := table.(connector.Validator); ok {
		if err := v.Validate(); err != nil {
			settings.mistakes = append(settings.mistakes, err)
		}
	}
	return lookup(s, name, key, table, settings)
}

func lookup[T any, K comparable, V any](s *weir.Stream[T], name string,
	key func(T) K, table Table[K, V], settings *settings,
) *weir.Stream[Result[T, V]] {
	return weir.ProcessUnkeyed(s, name, func(op *weir.Subtask[Result[T, V]]) func(T) error {
		if len(settings.mistakes) == 0 {
			return newOperator(op, settings, key, table).record
		}
		for _, mistake := range settings.mistakes {
			engine.ContextOf(op).Refuse(mistake)
		}
		return func(T) error { return nil }
	})
}

// single is a table that is asked for one key at a time.
type single[K comparable, V any] func(context.Context, K) (V, error)

func (single[K, V]) Open(context.Context) error { return nil }

func (f single[K, V]) Fetch(ctx context.Context, keys []K) ([]V, error) {
	value, err := f(ctx, keys[0])
	return []V{value}, err
}

func (single[K, V]) Close() error { return nil }
