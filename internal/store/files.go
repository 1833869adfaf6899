package store

import (
	"context"
	"io"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/store/table"
)

// Scan passes to visit the entries of a snapshot's file that lie in groups. Scanning
// a subtask's files in order replays its state, whichever backend wrote them.
func Scan(ctx context.Context, from blob.Store, f checkpoint.File, groups keygroup.Range, visit func(*changelog.Entry) error) error {
	switch f.Format {
	case checkpoint.Segment:
		return changelog.Scan(ctx, from, f, groups, visit)
	case checkpoint.Table:
		return table.Scan(ctx, from, f, groups, visit)
	default:
		return nil
	}
}

// Check verifies that a snapshot's file is there and has its size, and if asked every byte.
func Check(ctx context.Context, from blob.Store, f checkpoint.File, everyByte bool) error {
	switch {
	case f.Format == checkpoint.Segment:
		return changelog.Check(ctx, from, f, everyByte)
	case everyByte:
		return f.Stream(ctx, from, io.Discard)
	case f.Data == nil && f.LocalCopy(from) == "":
		return f.Probe(ctx, from)
	default:
		return f.Read(ctx, from, func(blob.Reader) error { return nil })
	}
}
