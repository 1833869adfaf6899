package inspect

import (
	"context"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/changelog"
)

// An operator is one of a snapshot's, with its schemas compiled.
type operator struct {
	*checkpoint.Operator
	snapshot     *Snapshot
	key          codec.Renderer // nil unless it is keyed
	keyed, lists []state
}

// A state is a keyed state, a list, or an input with records in flight.
type state struct {
	checkpoint.State
	subkey codec.Renderer // nil unless it is a collection
	value  codec.Renderer // nil for an input that was aligned
}

// Kinds that change how entries are read.
const (
	keyedInput   = "keyed"
	alignedInput = "aligned"
	listKind     = "list"
)

func (s *Snapshot) operator(index int) (*operator, error) {
	op := &operator{Operator: &s.Manifest.Operators[index], snapshot: s}
	var keyErr, keyedErr, listsErr error
	if op.Key != nil {
		op.key, keyErr = codec.KeyRenderer(*op.Key)
	} else if len(op.Keyed) > 0 && !op.inFlight() {
		keyErr = fault.Corrupt("it has keyed state and no key")
	}
	op.keyed, keyedErr = op.compile(op.Keyed)
	op.lists, listsErr = op.compile(op.Lists)
	if err := errors.Join(keyErr, keyedErr, listsErr); err != nil {
		return nil, op.inManifest(err)
	}
	return op, nil
}

func (op *operator) compile(stored []checkpoint.State) (states []state, err error) {
	for _, s := range stored {
		compiled := state{State: s}
		if s.Subkey != nil {
			compiled.subkey, err = codec.KeyRenderer(*s.Subkey)
		}
		if err == nil && (!op.inFlight() || s.Kind != alignedInput) {
			compiled.value, err = codec.ValueRenderer(s.Value)
		}
		if err != nil {
			return nil, compiled.wrap(err)
		}
		states = append(states, compiled)
	}
	return states, nil
}

func (op *operator) inFlight() bool { return op.InFlight != "" }

func (op *operator) allGroups() keygroup.Range {
	return keygroup.Range{To: op.snapshot.Manifest.KeyGroups}
}

func (op *operator) groupOf(key []byte) int {
	return keygroup.Of(xxhash.Sum64(key), op.snapshot.Manifest.KeyGroups)
}

// scan passes to visit the entries of a file that lie in groups, and refuses one
// that the manifest has no place for.
func (op *operator) scan(ctx context.Context, file checkpoint.File, groups keygroup.Range, visit func(*changelog.Entry) error) error {
	err := store.Scan(ctx, op.snapshot.Store, file, groups, func(e *changelog.Entry) error {
		if e.State >= len(op.keyed) {
			return fault.Corrupt(fmt.Sprintf("an entry of state %d, which the manifest does not list", e.State))
		}
		if err := op.admit(e); err != nil {
			return op.keyed[e.State].wrap(err)
		}
		return visit(e)
	})
	if file.Data != nil && errors.Is(err, fault.ErrCorrupt) {
		return op.inManifest(err)
	}
	return err
}

func (op *operator) admit(e *changelog.Entry) error {
	s := &op.keyed[e.State]
	put, subkey := e.Op&changelog.Put != 0, e.Op&changelog.Subkey != 0
	switch {
	case s.value == nil, op.inFlight() && !put, subkey && s.subkey == nil, put && !subkey && s.subkey != nil:
		return fault.Corrupt(fmt.Sprintf("an entry does not suit its kind, %q", s.Kind))
	case !op.inFlight() && op.groupOf(e.Key) != e.Group:
		return fault.Corrupt("a key is filed under the wrong group")
	}
	return nil
}

func (op *operator) inManifest(err error) error {
	return fmt.Errorf("%s: operator %q: %w", op.snapshot.manifestPath(), op.Name, err)
}

func (s *state) wrap(err error) error { return fmt.Errorf("state %q: %w", s.Name, err) }
