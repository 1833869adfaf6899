package file

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/connector"
)

// DiscoveryInterval implements [connector.Discoverer].
func (s *source[T]) DiscoveryInterval() time.Duration {
	if s.watch == nil {
		return 0
	}
	return *s.watch
}

// Discover implements [connector.Discoverer]. It offers every file each time, and
// Weir knows which are new, so a crash at any moment loses none.
func (s *source[T]) Discover(ctx context.Context) ([]connector.Split, error) {
	entries, err := s.wanted(ctx, true)
	if err != nil {
		return nil, err
	}
	ready, changed := s.arrivals.sort(entries, s.isRemote())
	for _, name := range changed {
		slog.Warn("a watched file has changed since it was found; a name is read once, so what is new in it may be missed", "file", s.path(name))
	}
	splits := make([]connector.Split, len(ready))
	for i, e := range ready {
		splits[i] = s.uncut(e).split()
	}
	return splits, nil
}

// arrivals remembers the files of a watched folder, to notice those that are being
// written. It is no part of a checkpoint, and like one grows with each file.
type arrivals struct {
	mu      sync.Mutex
	listed  map[string]stamp // nil before the first listing
	offered map[string]stamp
}

// sort returns the files that are ready, and those that have changed since they
// were. A file that may not have come whole is ready once two listings agree. But
// those of the first listing cannot wait, since they must hold the watermark.
func (a *arrivals) sort(entries []entry, whole bool) (ready []entry, changed []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	listed := make(map[string]stamp, len(entries))
	for _, e := range entries {
		listed[e.name] = e.stamp
		was, offered := a.offered[e.name]
		if before, seen := a.listed[e.name]; !offered && !whole && a.listed != nil && (!seen || before != e.stamp) {
			continue
		}
		if offered && was != e.stamp {
			changed = append(changed, e.name)
		}
		a.note(e)
		ready = append(ready, e)
	}
	a.listed = listed
	return ready, changed
}

// restore notes a file that a checkpoint has as read.
func (a *arrivals) restore(e entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, offered := a.offered[e.name]; !offered {
		a.note(e)
	}
}

func (a *arrivals) note(e entry) {
	if a.offered == nil {
		a.offered = map[string]stamp{}
	}
	a.offered[e.name] = e.stamp
}
