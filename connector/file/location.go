package file

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
)

// parseLocation gives a URL its one spelling, and leaves a path as it is.
func parseLocation(text string) (string, error) {
	if !isURL(text) {
		return text, nil
	}
	// In a URL a question mark would start a query, but here it is part of a glob.
	location, err := config.ParseLocation(strings.ReplaceAll(text, "?", "\x00"))
	return strings.ReplaceAll(location, "\x00", "?"), err
}

func isURL(location string) bool { return strings.Contains(location, "://") }

func absolute(location string) string {
	if abs, err := filepath.Abs(location); err == nil && !isURL(location) {
		return abs
	}
	return location
}

// A lazyBucket connects on first use, since the job's keys come with the context.
type lazyBucket struct {
	url    string
	mu     sync.Mutex
	bucket blob.Bucket
}

func (l *lazyBucket) get(ctx context.Context) (blob.Bucket, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bucket == nil {
		store, err := blob.At(l.url, blob.KeysFrom(ctx))
		if err != nil {
			return nil, err
		}
		var ok bool
		if l.bucket, ok = store.(blob.Bucket); !ok {
			return nil, fault.Permanentf("%s: this kind of storage holds only checkpoints", l.url)
		}
	}
	return l.bucket, nil
}
