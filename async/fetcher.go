package async

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
)

// closeGrace is how long a subtask that ends waits for calls that ignore their context.
const closeGrace = 5 * time.Second

// A request is the lookup of one key, with all its attempts. Its answer belongs to
// its goroutine until the subtask sets done.
type request[K comparable, V any] struct {
	key K
	answer[V]
	done bool
}

type answer[V any] struct {
	value   V
	err     error
	outcome Outcome
	crashed bool // fetch did not return, or broke its contract
}

// A fetcher runs one subtask's requests, in order and a bounded number of batches at a time.
type fetcher[K comparable, V any] struct {
	*settings
	table Table[K, V]
	wake  func()
	ctx   context.Context // ends with the subtask; nil until the table is open

	waiting  []*request[K, V]
	running  int
	finished chan []*request[K, V] // has room for all that are running
	batches  sync.WaitGroup
	// calls has one element for each call of Fetch, which may outlive its batch.
	calls chan struct{}
}

func newFetcher[K comparable, V any](s *settings, table Table[K, V], wake func()) *fetcher[K, V] {
	return &fetcher[K, V]{
		settings: s, table: table, wake: wake,
		finished: make(chan []*request[K, V], s.concurrency), calls: make(chan struct{}, s.concurrency),
	}
}

func (f *fetcher[K, V]) open(ctx context.Context) error {
	if err := f.table.Open(ctx); err != nil {
		return err
	}
	f.ctx = ctx
	return nil
}

func (f *fetcher[K, V]) add(r *request[K, V]) { f.waiting = append(f.waiting, r) }

// start begins as many waiting requests as there is room for.
func (f *fetcher[K, V]) start() {
	for ; len(f.waiting) > 0 && f.running < f.concurrency; f.running++ {
		n := min(len(f.waiting), f.batchSize)
		batch := slices.Clone(f.waiting[:n])
		clear(f.waiting[:n])
		f.waiting = f.waiting[n:]
		f.batches.Go(func() {
			// An error that the subtask's own end caused must not pass for a result.
			if f.resolve(batch); f.ctx.Err() == nil {
				f.finished <- batch
				f.wake()
			}
		})
	}
}

// next returns a batch that has finished, or nil.
func (f *fetcher[K, V]) next() []*request[K, V] {
	select {
	case batch := <-f.finished:
		f.running--
		return batch
	default:
		return nil
	}
}

// resolve gives each request of a batch its answer.
func (f *fetcher[K, V]) resolve(batch []*request[K, V]) {
	a := f.persist(batch)
	if half := len(batch) / 2; half > 0 && f.keepFailed && !a.crashed && fault.IsPermanent(a.err) {
		f.resolve(batch[:half])
		f.resolve(batch[half:])
		return
	}
	for i, r := range batch {
		if r.answer = (answer[V]{err: a.err, outcome: a.outcome, crashed: a.crashed}); a.err == nil {
			r.value = a.value[i]
		}
	}
}

// persist returns the answer of the last attempt.
func (f *fetcher[K, V]) persist(batch []*request[K, V]) answer[[]V] {
	for n := 1; ; n++ {
		a := f.attempt(batch)
		if a.err == nil || a.crashed || fault.IsPermanent(a.err) || n == f.attempts || f.ctx.Err() != nil {
			return a
		}
		select {
		case <-time.After(f.delay):
		case <-f.ctx.Done():
			return a
		}
	}
}

func (f *fetcher[K, V]) attempt(batch []*request[K, V]) answer[[]V] {
	keys := make([]K, len(batch)) // an attempt's own, since its call may outlive it
	for i, r := range batch {
		keys[i] = r.key
	}
	ctx, cancel := context.WithTimeout(f.ctx, f.timeout)
	defer cancel()
	answered := make(chan answer[[]V], 1)
	select {
	case f.calls <- struct{}{}:
		go f.call(ctx, keys, answered)
	case <-ctx.Done():
	}
	select {
	case a := <-answered:
		if a.err == nil || a.crashed || ctx.Err() == nil {
			return a
		}
	case <-ctx.Done():
	}
	return answer[[]V]{outcome: TimedOut, err: fmt.Errorf("no answer within %v: %w", f.timeout, ctx.Err())}
}

var errExited = errors.New("its goroutine was made to exit")

// call has a goroutine to itself, so that an attempt can give up on it.
func (f *fetcher[K, V]) call(ctx context.Context, keys []K, answered chan<- answer[[]V]) {
	a := answer[[]V]{err: errExited, crashed: true}
	defer func() {
		if r := recover(); r != nil {
			a.err = &engine.PanicError{Value: r, Stack: debug.Stack()}
		}
		<-f.calls
		answered <- a
	}()
	switch values, err := f.table.Fetch(ctx, keys); {
	case err != nil:
		a = answer[[]V]{err: err, outcome: Failed}
	case len(values) != len(keys):
		a.err = fault.Permanentf("%T gave %d values for %d keys", f.table, len(values), len(keys))
	default:
		a = answer[[]V]{value: values}
	}
}

// close waits for all goroutines, whose context has ended, and closes the table. It
// returns the number of calls that it gave up on.
func (f *fetcher[K, V]) close() (abandoned int, err error) {
	if f.ctx == nil {
		return 0, nil
	}
	f.batches.Wait()
	grace := time.After(closeGrace)
	for n := f.concurrency; n > 0; n-- {
		select {
		case f.calls <- struct{}{}:
		case <-grace:
			return n, f.table.Close()
		}
	}
	return 0, f.table.Close()
}
