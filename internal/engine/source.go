package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/unkeyed"
	"github.com/weir/weir/internal/watermark"
)

const splitsList = "splits"

// A splitState is all that a checkpoint holds of a split. Each split is in exactly
// one subtask's snapshot from the moment it is dealt, so the coordinator keeps no
// state of its own: a split that no snapshot has is discovered again.
type splitState struct {
	ID           string
	Position     []byte
	Serial, Done bool
	Order        int // in which it was listed
	Watermark    int64
}

func (s splitState) public() connector.Split {
	return connector.Split{ID: s.ID, Position: s.Position, Serial: s.Serial, Done: s.Done}
}

func newSplitState(s connector.Split, order int) splitState {
	return splitState{ID: s.ID, Position: s.Position, Serial: s.Serial, Order: order, Watermark: watermark.None}
}

// A sourceNode is a source, whatever its type.
type sourceNode interface {
	identity() string
	// splits lists the splits afresh if stored is nil, and otherwise resumes them.
	splits(ctx context.Context, stored *checkpoint.Operator) ([]splitState, error)
	// discoverer returns nil if the source's splits are fixed.
	discoverer() connector.Discoverer
	// aligned reports whether it keeps pace with a group in event time.
	aligned() bool
	// share gives this process a part of the source's rate, if that is limited.
	share(part float64)
}

// A splitReader is the side of a source's subtask that takes orders.
type splitReader interface {
	assign(splitState)
	// end makes the input end where it is.
	end()
}

// Throttled is a source that all subtasks together read at no more than Rate
// records a second.
type Throttled[T any] struct {
	connector.Source[T]
	Rate float64
}

type source[T any] struct {
	connector.Source[T]
	timing  Timing[T]
	limiter *limiter // nil if unlimited
}

// AddSource adds an operator that reads src into pipe.
func AddSource[T any](g *Graph, name string, pipe *Pipe, src connector.Source[T], timing Timing[T]) *Node {
	s := &source[T]{Source: src, timing: timing}
	for t, ok := src.(Throttled[T]); ok; t, ok = t.Source.(Throttled[T]) {
		if s.Source = t.Source; !(t.Rate >= 0) {
			g.Errorf("source %q: a rate of %v records a second is not possible", name, t.Rate)
		} else if t.Rate > 0 && (s.limiter == nil || t.Rate < s.limiter.whole) {
			s.limiter = &limiter{whole: t.Rate, rate: t.Rate}
		}
	}
	validate(g, "source", name, s.Source)
	if g.overrides.Source != nil {
		switch stand := g.overrides.Source(name).(type) {
		case nil:
		case connector.Source[T]:
			s.Source, s.limiter = stand, nil
		default:
			g.Errorf("source %q gives records of type %T, and the test's input does not", name, *new(T))
		}
	}
	return g.AddNamed(&Node{Kind: "source", Name: name, Timed: timing.From != NoTime, source: s, Setup: func(c *Context) {
		newSourceReader(c, s, pipe)
	}})
}

func (s *source[T]) identity() string { return identityOf(s.Source) }

func (s *source[T]) discoverer() connector.Discoverer {
	if d, ok := s.Source.(connector.Discoverer); ok && d.DiscoveryInterval() > 0 {
		return d
	}
	return nil
}

func (s *source[T]) splits(ctx context.Context, stored *checkpoint.Operator) ([]splitState, error) {
	if stored != nil {
		return s.resume(ctx, stored)
	}
	listed, err := s.Splits(ctx)
	if err != nil {
		return nil, err
	}
	states, seen := make([]splitState, len(listed)), map[string]bool{}
	for i, split := range listed {
		if seen[split.ID] {
			return nil, fault.Permanentf("it lists the split %q twice", split.ID)
		}
		states[i], seen[split.ID] = newSplitState(split, i), true
	}
	return states, nil
}

func storedSplits(stored *checkpoint.Operator) ([]splitState, error) {
	bySubtask, err := unkeyed.Read[splitState](stored, splitsList)
	states := slices.Concat(bySubtask...)
	slices.SortFunc(states, func(a, b splitState) int { return cmp.Compare(a.Order, b.Order) })
	return states, err
}

// rewritten reports whether a source has moved any position since the snapshot. Its splits
// may then no longer fit with those that running subtasks have.
func (from restorePoint) rewritten() bool {
	for op, splits := range from.splits {
		stored, _ := storedSplits(from.Manifest.Operator(op.Name))
		if !slices.EqualFunc(stored, splits, func(a, b splitState) bool { return bytes.Equal(a.Position, b.Position) }) {
			return true
		}
	}
	return false
}

func (s *source[T]) resume(ctx context.Context, stored *checkpoint.Operator) ([]splitState, error) {
	states, err := storedSplits(stored)
	resumer, ok := s.Source.(connector.Resumer)
	if err != nil || !ok {
		return states, err
	}
	splits := make([]connector.Split, len(states))
	for i, state := range states {
		splits[i] = state.public()
	}
	if err := resumer.Resume(ctx, splits); err != nil {
		return nil, err
	}
	for i, split := range splits {
		states[i].Position = split.Position
	}
	return states, nil
}

func (s *source[T]) aligned() bool { return s.timing.Group != "" }

func (s *source[T]) share(part float64) {
	if s.limiter != nil {
		s.limiter.share(part)
	}
}
