package keyed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/watermark"
)

// Describe adds the key and the declared states to an operator's snapshot.
func (s *Space) Describe(op *checkpoint.Operator) {
	s.keys.describe(op)
	for _, c := range s.columns {
		op.Keyed = append(op.Keyed, c.head().state)
	}
}

// Check reports why the stored states that are still declared cannot be restored.
func (s *Space) Check(op *checkpoint.Operator) error {
	_, err := s.loaders(op)
	return err
}

type loader = func(slot uint32, e *changelog.Entry) error

// loaders returns one for each stored state, or nil where it is no longer declared.
func (s *Space) loaders(op *checkpoint.Operator) ([]loader, error) {
	if len(op.Keyed) == 0 {
		return nil, nil
	}
	errs := []error{s.keys.check(op)}
	loaders := make([]loader, len(op.Keyed))
	for i, stored := range op.Keyed {
		at := s.named(stored.Name)
		if at < 0 {
			continue
		}
		var err error
		if kind := s.columns[at].head().state.Kind; kind != stored.Kind {
			err = fmt.Errorf("its kind was %q and is now %q", stored.Kind, kind)
		} else {
			loaders[i], err = s.columns[at].loader(stored)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("state %q: %w", stored.Name, err))
		}
	}
	return loaders, errors.Join(errs...)
}

// Restore loads the owned key groups from a snapshot taken at any parallelism, on any backend.
func (s *Space) Restore(ctx context.Context, from store.Source, op *checkpoint.Operator) error {
	loaders, err := s.loaders(op)
	if err != nil {
		return fault.Permanent(err)
	}
	s.restoreWatermarks(op)
	if s.backing != nil {
		return s.restoreStore(ctx, from, op)
	}
	replayed := 0
	replay := func(e *changelog.Entry) error {
		if e.State >= len(loaders) {
			return errUnlisted(e)
		}
		if replayed++; replayed%Run == 0 {
			s.used += Run
			s.sample()
		}
		if loaders[e.State] == nil {
			return nil
		}
		slot, err := s.keys.load(e)
		if err == nil {
			s.Enter(slot, watermark.None)
			err = loaders[e.State](slot, e)
		}
		if err != nil {
			return fault.Permanentf("state %q: %w", op.Keyed[e.State].Name, err)
		}
		return nil
	}
	defer s.Leave()
	for _, sub := range op.Subtasks {
		for _, file := range sub.Files {
			if err := store.Scan(ctx, from.Store, file, s.owned, replay); err != nil {
				return err
			}
		}
	}
	for _, t := range s.timers {
		t.rebuild()
	}
	return nil
}

func (s *Space) named(name string) int {
	return slices.IndexFunc(s.columns, func(c column) bool { return c.head().state.Name == name })
}

func errUnlisted(e *changelog.Entry) error {
	return fmt.Errorf("%w: an entry of state %d, which the manifest does not list in that form", fault.ErrCorrupt, e.State)
}

// restoreStore streams a snapshot into the store, and leaves the working set empty.
func (s *Space) restoreStore(ctx context.Context, from store.Source, op *checkpoint.Operator) error {
	same, heads := true, make([]*header, len(op.Keyed))
	recoders := make([]func([]byte) ([]byte, error), len(op.Keyed))
	for i, stored := range op.Keyed {
		at := s.named(stored.Name)
		if at >= 0 {
			if heads[i] = s.columns[at].head(); !stored.Value.Equal(heads[i].state.Value) {
				recoders[i] = s.columns[at].recoder(stored.Value)
			}
		}
		same = same && at == i && recoders[i] == nil && stored.Clock == heads[i].state.Clock
	}
	s.backing.inherit(s)
	return s.backing.Store.Restore(ctx, from, op.Subtasks, same, func(e *changelog.Entry) (keep bool, err error) {
		if e.State >= len(heads) {
			return false, errUnlisted(e)
		}
		h, stored, recode := heads[e.State], &op.Keyed[e.State], recoders[e.State]
		if h == nil {
			return false, nil
		}
		if e.Op != changelog.Delete && (e.Op&changelog.Subkey != 0) != (h.kind != store.Value) {
			return false, errUnlisted(e)
		}
		deadline, alive := h.restored(stored, e)
		if e.State = h.index; e.Op&changelog.Put == 0 || !alive {
			e.Op &= changelog.Subkey
			return true, nil
		}
		if e.Op, e.Expiry = e.Op&changelog.Subkey|putOp(deadline), deadline; recode != nil {
			if e.Value, err = recode(e.Value); err != nil {
				return false, fault.Permanentf("state %q: %w", stored.Name, err)
			}
		}
		return true, nil
	})
}

// restoreWatermarks resumes from the least watermark of the owned groups, and
// remembers those that were further on, so that no closed window opens again.
func (s *Space) restoreWatermarks(op *checkpoint.Operator) {
	s.floors = slices.Repeat([]int64{watermark.None}, s.owned.Len())
	for _, sub := range op.Subtasks {
		for _, run := range append([]checkpoint.GroupWatermark{{Groups: sub.Groups, Watermark: sub.Watermark}}, sub.Ahead...) {
			groups := run.Groups.Intersect(s.owned)
			for g := groups.From; g < groups.To; g++ {
				s.floors[g-s.owned.From] = run.Watermark
			}
		}
	}
	s.Advance(slices.Min(s.floors))
	s.elapsed = s.watermark
	for _, sub := range op.Subtasks {
		if sub.Elapsed != nil && sub.Groups.Intersect(s.owned).Len() > 0 {
			s.elapsed = min(s.elapsed, *sub.Elapsed)
		}
	}
}
