// Package unkeyed is the state that belongs to an operator subtask and not to a
// key: named lists of items, stored whole in each checkpoint's manifest. Source
// positions, sink transactions and users' operator state are all such lists.
package unkeyed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
)

// A Mode says who gets a list's items on a restore.
type Mode string

const (
	// Split gives each item to one subtask.
	Split Mode = "split list"
	// Union gives every subtask all items, with its own share marked.
	Union Mode = "union list"
	// Broadcast is the same in every subtask, so only the first stores it.
	Broadcast Mode = "broadcast"
	// Job is restored by the coordinator, and by no subtask.
	Job Mode = "job list"
)

// A Host is the operator subtask that a [Registry] belongs to.
type Host interface {
	// Declare reserves a state's name. A non-nil err is a mistake in the declaration.
	Declare(name string, err error)
	// Fail fails the task, and does not return.
	Fail(err error)
}

// A Registry holds the lists of one operator subtask.
type Registry struct {
	Host
	Index, Parallelism int
	ObjectReuse        bool
	lists              []list
}

type list struct {
	state checkpoint.State
	save  func() ([][]byte, error)
	// loader checks the stored schema, and returns the function that restores items.
	loader func(codec.Schema) (func(own, all [][]byte) error, error)
}

// A List declares one list with items of type T.
type List[T any] struct {
	Name   string
	Mode   Mode
	Codecs []codec.Custom
	Err    error // a mistake that the caller has found
	// Save returns the items to store. They are encoded before the next record.
	Save func() []T
	// Load is given the subtask's own share, and in a union all items too.
	Load func(own, all []T)
}

// Add registers a list.
func Add[T any](r *Registry, l List[T]) {
	c, err := codec.For[T](l.Codecs...)
	err = errors.Join(l.Err, err)
	if r.Declare(l.Name, err); err != nil {
		return
	}
	r.lists = append(r.lists, list{
		state: checkpoint.State{Name: l.Name, Kind: string(l.Mode), Value: c.Schema()},
		save: func() (items [][]byte, err error) {
			if l.Mode == Broadcast && r.Index > 0 {
				return nil, nil
			}
			values := l.Save()
			items = make([][]byte, len(values))
			for i := 0; i < len(values) && err == nil; i++ {
				items[i], err = c.Append([]byte{}, &values[i])
			}
			return items, err
		},
		loader: func(stored codec.Schema) (func(own, all [][]byte) error, error) {
			decode, err := c.Decoder(stored)
			return func(own, all [][]byte) error {
				ownValues, ownErr := decodeAll(decode, own)
				allValues, allErr := decodeAll(decode, all)
				if err := errors.Join(ownErr, allErr); err != nil {
					return err
				}
				l.Load(ownValues, allValues)
				return nil
			}, err
		},
	})
}

func decodeAll[T any](decode func([]byte, *T) error, items [][]byte) ([]T, error) {
	values := make([]T, len(items))
	for i, item := range items {
		if err := decode(item, &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Read returns the items of a stored list, by subtask. It is how the coordinator
// restores a list of mode [Job].
func Read[T any](op *checkpoint.Operator, name string) ([][]T, error) {
	if op == nil {
		return nil, nil
	}
	at := slices.IndexFunc(op.Lists, func(s checkpoint.State) bool { return s.Name == name })
	if at < 0 {
		return nil, nil
	}
	c, err := codec.For[T]()
	if err != nil {
		return nil, err
	}
	decode, err := c.Decoder(op.Lists[at].Value)
	values := make([][]T, len(op.Subtasks))
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = decodeAll(decode, op.Subtasks[i].Items[at])
	}
	return values, stateError(name, err)
}

func stateError(name string, err error) error {
	if err == nil {
		return nil
	}
	return fault.Permanentf("state %q: %w", name, err)
}

// Describe adds the declared lists to an operator's snapshot.
func (r *Registry) Describe(op *checkpoint.Operator) {
	for _, l := range r.lists {
		op.Lists = append(op.Lists, l.state)
	}
}

// Snapshot encodes every list.
func (r *Registry) Snapshot() ([][][]byte, error) {
	all := make([][][]byte, len(r.lists))
	for i, l := range r.lists {
		var err error
		if all[i], err = l.save(); err != nil {
			return nil, stateError(l.state.Name, err)
		}
	}
	return all, nil
}

// Check reports why the stored lists that are still declared cannot be restored.
func (r *Registry) Check(op *checkpoint.Operator) error {
	return r.match(op, func(int, Mode, func(own, all [][]byte) error) error { return nil })
}

// Restore loads this subtask's share of each list.
func (r *Registry) Restore(op *checkpoint.Operator) error {
	return r.match(op, func(i int, mode Mode, load func(own, all [][]byte) error) error {
		bySubtask := make([][][]byte, len(op.Subtasks))
		for sub := range bySubtask {
			bySubtask[sub] = op.Subtasks[sub].Items[i]
		}
		switch mode {
		case Split:
			return load(Share(bySubtask, r.Index, r.Parallelism), nil)
		case Union:
			return load(Share(bySubtask, r.Index, r.Parallelism), slices.Concat(bySubtask...))
		case Broadcast:
			return load(slices.Concat(bySubtask...), nil)
		default:
			return nil
		}
	})
}

func (r *Registry) match(op *checkpoint.Operator, use func(i int, mode Mode, load func(own, all [][]byte) error) error) error {
	var errs []error
	for i, stored := range op.Lists {
		at := slices.IndexFunc(r.lists, func(l list) bool { return l.state.Name == stored.Name })
		if at < 0 {
			continue
		}
		l := r.lists[at]
		load, err := l.loader(stored.Value)
		if l.state.Kind != stored.Kind {
			err = fmt.Errorf("its kind was %q and is now %q", stored.Kind, l.state.Kind)
		}
		if err == nil {
			err = use(i, Mode(stored.Kind), load)
		}
		errs = append(errs, stateError(stored.Name, err))
	}
	return errors.Join(errs...)
}

// Share returns one subtask's items: its own at an unchanged parallelism, and
// otherwise a contiguous run, all runs differing in length by at most one.
func Share[T any](bySubtask [][]T, index, parallelism int) []T {
	if len(bySubtask) == parallelism {
		return bySubtask[index]
	}
	all := slices.Concat(bySubtask...)
	start := func(index int) int { return index*(len(all)/parallelism) + min(index, len(all)%parallelism) }
	return all[start(index):start(index+1)]
}

// A Scope gives access to a registry without exposing it: only a type that embeds
// a [Handle] can be one.
type Scope interface{ operatorState() *Registry }

// A Handle implements [Scope].
type Handle struct{ registry *Registry }

func (h Handle) operatorState() *Registry { return h.registry }

// HandleOf returns the handle of r.
func HandleOf(r *Registry) Handle { return Handle{r} }

// RegistryOf returns the registry behind a scope.
func RegistryOf(s Scope) *Registry { return s.operatorState() }
