package keyed

import (
	"encoding/binary"
	"errors"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store/changelog"
)

// A Declaration describes a state to be made.
type Declaration struct {
	Name   string
	Kind   string
	TTL    TTL
	Codecs []codec.Custom
	Err    error // a mistake that the caller has found
}

// A keeper stores and encodes values of one type.
type keeper[V any] struct {
	codec  *codec.Codec[V]
	copier *codec.Copier[V]
	refs   bool // a reader can change the stored value
	deep   bool // storing copies what the value refers to
	plain  bool // storing is assignment
	old    V    // scratch: the value being replaced

	decoder func([]byte, *V) error // made when a store is first read
}

func newKeeper[V any](s *Space, d Declaration) (keeper[V], checkpoint.State, error) {
	k := keeper[V]{copier: codec.CopierFor[V](d.Codecs...)}
	k.refs, k.deep = k.copier.HasRefs(), k.copier.HasRefs() && s.copies
	k.plain = !k.deep && !k.copier.HasStrings()
	state := checkpoint.State{Name: d.Name, Kind: d.Kind}
	var err error
	if k.codec, err = codec.For[V](d.Codecs...); err == nil {
		state.Value = k.codec.Schema()
	}
	return k, state, errors.Join(d.Err, err)
}

// store puts into cell a copy of v that shares nothing with its caller.
func (k *keeper[V]) store(h *header, cell *V, v V) {
	if k.plain {
		*cell = v
		return
	}
	k.old, *cell = *cell, v
	if !k.deep {
		k.copier.OwnStrings(cell, &k.old)
	} else if err := k.copier.Own(cell, &k.old); err != nil {
		h.fail(err)
	}
}

// update lets change alter cell in place.
func (k *keeper[V]) update(cell *V, change func(*V)) {
	if !k.copier.HasStrings() {
		change(cell)
		return
	}
	k.old = *cell
	change(cell)
	k.copier.OwnStrings(cell, &k.old)
}

func putOp(deadline int64) changelog.Op {
	if deadline == never {
		return changelog.Put
	}
	return changelog.Put | changelog.Expires
}

// appendValue ends an entry that was started with putOp.
func (k *keeper[V]) appendValue(h *header, b []byte, deadline int64, v *V) []byte {
	if deadline != never {
		b = binary.AppendVarint(b, deadline)
	}
	b, start := changelog.OpenField(b)
	b, err := k.codec.Append(b, v)
	if err != nil {
		h.fail(err)
	}
	return changelog.CloseField(b, start)
}

// decode fills a zero cell with a value of the declared type.
func (k *keeper[V]) decode(h *header, value []byte, cell *V) {
	var err error
	if k.decoder == nil {
		k.decoder, err = k.codec.Decoder(h.state.Value)
	}
	if err == nil {
		err = k.decoder(value, cell)
	}
	if err != nil {
		h.fail(err)
	}
}

func (k *keeper[V]) recoder(stored codec.Schema) func([]byte) ([]byte, error) {
	decode, _ := k.codec.Decoder(stored) // the loader has reported any error
	var encoded []byte
	return func(value []byte) (_ []byte, err error) {
		var v V
		if err = decode(value, &v); err == nil {
			encoded, err = k.codec.Append(encoded[:0], &v)
		}
		return encoded, err
	}
}

// Copier returns the function that copies an In before it is folded into a stored
// V, or nil if V cannot come to share anything with it.
func Copier[V, In any](s *Space, d Declaration) func(In) In {
	copier := codec.CopierFor[In](d.Codecs...)
	if !s.copies || !copier.HasRefs() || !codec.CopierFor[V](d.Codecs...).HasRefs() {
		return nil
	}
	return func(v In) In {
		if err := copier.Detach(&v); err != nil {
			s.host.Fail(fault.Permanentf("state %q: %w", d.Name, err))
		}
		return v
	}
}
