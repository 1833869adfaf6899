// Package fifo hands work to a goroutine without ever making the sender wait.
//
// A queue has one receiver and no limit: its senders must bound it.
package fifo

import (
	"context"
	"sync"
)

// A Queue has one receiver. Its senders must bound it.
type Queue[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

// New returns an empty queue.
func New[T any]() *Queue[T] { return &Queue[T]{ready: make(chan struct{}, 1)} }

// Push adds an item.
func (q *Queue[T]) Push(item T) {
	q.mu.Lock()
	q.items = append(q.items, item)
	q.mu.Unlock()
	q.signal()
}

func (q *Queue[T]) signal() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Ready yields whenever [Queue.TryPop], which must follow, may have an item.
func (q *Queue[T]) Ready() <-chan struct{} { return q.ready }

// TryPop removes the oldest item, if there is one.
func (q *Queue[T]) TryPop() (item T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ok = len(q.items) > 0; ok {
		item, q.items[0], q.items = q.items[0], item, q.items[1:]
	}
	if len(q.items) > 0 {
		q.signal()
	}
	return item, ok
}

// Pop waits for the oldest item, and reports false once ctx has ended.
func (q *Queue[T]) Pop(ctx context.Context) (item T, ok bool) {
	for ctx.Err() == nil {
		if item, ok = q.TryPop(); ok {
			break
		}
		select {
		case <-q.ready:
		case <-ctx.Done():
		}
	}
	return item, ok
}

// Len returns the number of items.
func (q *Queue[T]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items)
}
