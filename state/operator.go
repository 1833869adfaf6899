package state

import (
	"errors"
	"iter"
	"slices"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/unkeyed"
)

// declareList returns the declaration of operator state, and the function that
// copies what is stored in it.
func declareList[T any](r *unkeyed.Registry, name string, mode unkeyed.Mode, options []Option) (unkeyed.List[T], func(*T)) {
	decl := declare(name, string(mode), options)
	if decl.TTL.Millis != 0 {
		decl.Err = errors.New("only keyed state can have a TTL")
	}
	copier := codec.CopierFor[T](decl.Codecs...)
	return unkeyed.List[T]{Name: name, Mode: mode, Codecs: decl.Codecs, Err: decl.Err}, func(v *T) {
		if r.ObjectReuse {
			copier.OwnStrings(v, nil)
		} else if err := copier.Own(v, nil); err != nil {
			r.Fail(fault.Permanentf("state %q: %w", name, err))
		}
	}
}

// An OperatorList is a list that belongs to a subtask. It is filled from the
// checkpoint before the operator's initialize hooks run, and written whole at each
// checkpoint, so keep it small.
type OperatorList[T any] struct {
	own  []T // what the next checkpoint holds
	seen []T // in a union that has not been Set since its restore: all items
	copy func(*T)
}

// NewSplitList declares an [OperatorList] whose items each go to one subtask on a
// restore: the same one at an unchanged parallelism, and otherwise in even shares.
func NewSplitList[T any](op Scope, name string, options ...Option) *OperatorList[T] {
	return newOperatorList[T](op, name, unkeyed.Split, options)
}

// NewUnionList declares an [OperatorList] of which every subtask gets all subtasks'
// items on a restore. Restored items are checkpointed once, however many subtasks
// see them, until a subtask calls Set: from then on it answers for its share, and
// saves exactly what it holds.
func NewUnionList[T any](op Scope, name string, options ...Option) *OperatorList[T] {
	return newOperatorList[T](op, name, unkeyed.Union, options)
}

func newOperatorList[T any](op Scope, name string, mode unkeyed.Mode, options []Option) *OperatorList[T] {
	r := unkeyed.RegistryOf(op)
	list, own := declareList[T](r, name, mode, options)
	s := &OperatorList[T]{copy: own}
	list.Save = func() []T { return s.own }
	list.Load = func(own, all []T) { s.own, s.seen = own, all }
	unkeyed.Add(r, list)
	return s
}

func (s *OperatorList[T]) items() []T {
	if len(s.seen) > 0 {
		return s.seen
	}
	return s.own
}

// Add appends a copy of each item.
func (s *OperatorList[T]) Add(items ...T) {
	for _, item := range items {
		s.own = append(s.own, item)
		added := &s.own[len(s.own)-1]
		if s.copy(added); len(s.seen) > 0 {
			s.seen = append(s.seen, *added)
		}
	}
}

// Set replaces the list with a copy of items.
func (s *OperatorList[T]) Set(items []T) {
	s.Clear()
	s.Add(items...)
}

// All yields the items that the list holds now.
func (s *OperatorList[T]) All() iter.Seq[T] { return slices.Values(s.items()) }

// Len returns the number of items.
func (s *OperatorList[T]) Len() int { return len(s.items()) }

// Clear removes all items.
func (s *OperatorList[T]) Clear() { s.own, s.seen = nil, nil }
