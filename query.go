package weir

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyed"
)

// QueryValue returns what a value, reducing or aggregating state of a running job holds for
// a key, and whether it holds anything. Of an aggregating state that is the accumulator.
//
//	cents, ok, err := weir.QueryValue[int64](ctx, run, "spend", "spent", "ann")
//
// The task that owns the key answers between batches, with a copy. That is the state of
// now, which a restart may take back, and which lacks records that are still on their way:
// an aligned [Execution.Checkpoint] waits for those. A query renews no TTL. It waits while the
// job starts or restarts. It fails if a restart interrupts it, and for a state with a codec of its own.
func QueryValue[V any, K comparable](ctx context.Context, e *Execution, operator, state string, key K) (value V, ok bool, err error) {
	_, values, _, err := query[V](ctx, e, operator, state, key, "value", "reducing", "aggregating")
	if len(values) == 0 {
		return value, false, err
	}
	return values[0], true, nil
}

// QueryList is [QueryValue] for a list. More than 10,000 elements, or 4 MB, is an error.
func QueryList[V any, K comparable](ctx context.Context, e *Execution, operator, state string, key K) ([]V, error) {
	_, values, _, err := query[V](ctx, e, operator, state, key, "list")
	return values, err
}

// QueryMap is [QueryList] for a map or a sorted map.
func QueryMap[S comparable, V any, K comparable](ctx context.Context, e *Execution, operator, state string, key K) (map[S]V, error) {
	declared, values, entries, err := query[V](ctx, e, operator, state, key, "map", "sorted map")
	if err != nil {
		return nil, err
	}
	subkeys, err := codec.NewSubkey[S]()
	if err == nil {
		err = subkeys.Accepts(*declared.Subkey)
	}
	all := make(map[S]V, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		var subkey S
		err = subkeys.Decode(entries[i].Subkey, &subkey)
		all[subkey] = values[i]
	}
	if err != nil {
		return nil, fmt.Errorf("query state %q of %q: map key: %w", state, operator, err)
	}
	return all, nil
}

func query[V any, K comparable](ctx context.Context, e *Execution, operator, state string, key K, kinds ...string) (declared checkpoint.State, values []V, entries []keyed.Content, err error) {
	defer func() {
		if err != nil {
			values, err = nil, fmt.Errorf("query state %q of %q: %w", state, operator, err)
		}
	}()
	op, err := e.run.Plan().Keyed(operator)
	if err != nil {
		return declared, nil, nil, err
	}
	var names []string
	for _, s := range op.Keyed {
		names = append(names, s.Name)
	}
	index := slices.Index(names, state)
	if index < 0 {
		return declared, nil, nil, fmt.Errorf("it has no such state; it has %q", names)
	}
	if declared = op.Keyed[index]; !slices.Contains(kinds, declared.Kind) {
		return declared, nil, nil, fmt.Errorf("its kind is %q, and this query is for %q", declared.Kind, kinds)
	}
	encoded, err := encodeKey(*op.Key, key)
	if err != nil {
		return declared, nil, nil, fmt.Errorf("key: it is %v, not %v", op.Key, reflect.TypeFor[K]())
	}
	decode, err := decoderOf[V](declared.Value)
	if err != nil {
		return declared, nil, nil, fmt.Errorf("it holds %v, which cannot be read as %v", declared.Value, reflect.TypeFor[V]())
	}
	if err := e.run.AwaitRunning(ctx); err != nil {
		return declared, nil, nil, err
	}
	answer, err := e.run.Query(ctx, operator, encoded, state, engine.MaxEntries)
	if err != nil {
		return declared, nil, nil, err
	}
	contents := answer.States[index]
	if values = make([]V, len(contents.Entries)); contents.Truncated {
		err = fmt.Errorf("it holds more than the %d entries that fit an answer", len(values))
	}
	for i := 0; i < len(values) && err == nil; i++ {
		err = decode(contents.Entries[i].Value, &values[i])
	}
	return declared, values, contents.Entries, err
}

func encodeKey[K comparable](declared codec.Schema, key K) ([]byte, error) {
	keys, err := codec.NewKey[K]()
	if err == nil {
		err = keys.Accepts(declared)
	}
	if err != nil {
		return nil, err
	}
	return keys.Append(nil, &key), nil
}

func decoderOf[V any](declared codec.Schema) (func([]byte, *V) error, error) {
	c, err := codec.For[V]()
	if err != nil {
		return nil, err
	}
	return c.Decoder(declared)
}
