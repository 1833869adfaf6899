// Package state holds the handles through which an operator keeps data that
// survives failures. A handle is declared in the operator's setup function, under
// a name that identifies it in checkpoints.
//
// Keyed state ([Value], [List], [Map], [SortedMap], [Reducing], [Aggregating])
// applies to the key of the record or timer being processed. Operator state
// ([OperatorList], [Broadcast]) belongs to a subtask.
//
// Access is plain and synchronous. If it cannot be done, the call does not return
// and the task fails, so a zero always means that there is nothing.
//
// A value is copied deeply when it is stored. One that is read is the stored value
// itself: changing what it refers to changes the state, and it must not be kept
// beyond the record or timer.
//
// Any type made of numbers, strings, times, structs, arrays, slices, maps,
// pointers, binary marshalers and protobuf messages can be stored, unexported
// fields included. Others need a [Codec]. Between runs, struct fields may be added,
// removed, reordered and widened. The tag `weir:"-"` leaves a field out, and
// `weir:"Name"` keeps its stored name.
package state

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/unkeyed"
)

// A KeyedScope is a *weir.Operator, whatever its types. Only Weir implements it.
type KeyedScope interface {
	keyed.Scope
	Scope
}

// A Scope is a *weir.Subtask or a *weir.Operator, whatever its types. Only Weir implements it.
type Scope interface{ unkeyed.Scope }

// An Option configures a state.
type Option struct{ apply func(*keyed.Declaration) }

// TTL makes an entry expire d after it was last written, by the clock. Each entry
// of a collection has a life of its own. What has expired is invisible at once, and
// its space comes back without its being read.
//
// A restore keeps expiry times. If the TTL is new, lives start at the restore; if
// it is gone, what had not expired stays for good.
func TTL(d time.Duration) Option { return ttl(d, false) }

// EventTimeTTL is [TTL] in event time: an entry expires when the watermark is d
// past the time of the latest record or timer that wrote it.
func EventTimeTTL(d time.Duration) Option { return ttl(d, true) }

func ttl(d time.Duration, eventTime bool) Option {
	return Option{func(decl *keyed.Declaration) {
		switch {
		case d < time.Millisecond:
			decl.Err = errors.New("a TTL must be at least 1 ms")
		case decl.TTL.Millis != 0:
			decl.Err = errors.New("it has two TTLs")
		}
		decl.TTL.Millis, decl.TTL.EventTime = d.Milliseconds(), eventTime
	}}
}

// RefreshOnRead makes reading an entry renew its TTL, as writing does.
func RefreshOnRead() Option {
	return Option{func(decl *keyed.Declaration) { decl.TTL.OnRead = true }}
}

// Codec says how to store values of type T, wherever they occur in the state's
// values. T may be an interface. The name is kept in checkpoints, and a restore
// with another is refused. Parse must not keep data.
func Codec[T any](name string, appendTo func(data []byte, v T) ([]byte, error), parse func(data []byte) (T, error)) Option {
	return Option{func(decl *keyed.Declaration) {
		if name == "" || appendTo == nil || parse == nil {
			decl.Err = errors.New("a Codec needs a name and both functions")
			return
		}
		decl.Codecs = append(decl.Codecs, codec.NewCustom(name, appendTo, parse))
	}}
}

func declare(name, kind string, options []Option) keyed.Declaration {
	decl := keyed.Declaration{Name: name, Kind: kind}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&decl)
		}
	}
	if decl.TTL.OnRead && decl.TTL.Millis == 0 {
		decl.Err = errors.New("RefreshOnRead has no effect without a TTL")
	}
	return decl
}
