package file

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/fault"
)

// Commit implements [connector.Transactional].
func (s *sink[T]) Commit(ctx context.Context, transactions [][]byte) error {
	if len(transactions) == 0 {
		return nil
	}
	to, err := s.destination(ctx)
	if err != nil {
		return err
	}
	for _, transaction := range transactions {
		p, ok := decodePart(transaction)
		if !ok {
			return s.damaged("transaction", transaction)
		}
		if err := publish(ctx, to, p); err != nil {
			return err
		}
		if err := removePieces(ctx, to, p.name, p.pieces); err != nil {
			return s.unwritable(err)
		}
	}
	// Also with nothing renamed: whoever did it may have died before syncing.
	return s.unwritable(to.sync())
}

func (s *sink[T]) damaged(what string, saved []byte) error {
	return fault.Permanentf("output folder %s: the saved %s %.100q is damaged, or was not written by this version of the file sink", s.dir, what, saved)
}

func publish(ctx context.Context, to destination, p part) error {
	err := to.publish(ctx, p)
	if errors.Is(err, errVanished) {
		if base, held := heldPart(p.name); held {
			return confirmPiece(ctx, to, base, p.name)
		}
		slog.Warn("an output file is gone; taking it as committed and moved away by a consumer", "file", to.path(p.name))
		return nil
	}
	if err != nil {
		return fmt.Errorf("commit %s: %w", to.path(p.name), err)
	}
	return nil
}

// Abort implements [connector.Transactional]. What an abandoned owner held is
// committed, and so is published here rather than discarded.
func (s *sink[T]) Abort(ctx context.Context, abandoned func(connector.Owner) bool) error {
	to, err := s.destination(ctx)
	if err != nil {
		return err
	}
	doomed := func(name string) bool {
		owner, ok := ownerOf(name)
		return ok && abandoned(owner)
	}
	// In this order, since one of the drafts may be the copy that a release has chosen.
	if err := s.releaseAll(ctx, to, doomed); err != nil {
		return err
	}
	return to.discard(ctx, doomed)
}
