// Package table stores keyed state as sorted files, in Pebble's sstable format.
//
// All that one key holds lies together, so that one seek finds it:
//
//	group  length  key  state  subkey     an entry
//	group  0xFF         state  time  key  the index of a timer
//
// Group and state take two bytes, big-endian; the state's index is doubled, plus one
// for a collection. A length below 0xFE takes one byte, and others 0xFE and four.
// Filters know the part before the state, which Pebble calls the prefix.
package table

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store/changelog"
)

const (
	longKey, indexMark = 0xFE, 0xFF
	timeSize           = 8

	// MaxStates keeps the first byte of a state below the one that ends a prefix.
	MaxStates = 0xFF00 / 2
)

// AppendGroup appends what all keys of a group start with.
func AppendGroup(b []byte, group int) []byte { return binary.BigEndian.AppendUint16(b, uint16(group)) }

// GroupOf returns the group of a stored key.
func GroupOf(key []byte) int { return int(binary.BigEndian.Uint16(key)) }

// AppendPrefix appends what all entries of a key start with.
func AppendPrefix(b []byte, group int, key []byte) []byte {
	if b = AppendGroup(b, group); len(key) < longKey {
		b = append(b, byte(len(key)))
	} else {
		b = binary.BigEndian.AppendUint32(append(b, longKey), uint32(len(key)))
	}
	return append(b, key...)
}

// AppendState turns a prefix into a cell: what one key holds in one state.
func AppendState(prefix []byte, state int, collection bool) []byte {
	if state <<= 1; collection {
		state++
	}
	return binary.BigEndian.AppendUint16(prefix, uint16(state))
}

// AppendPrefixEnd appends the key after all of those with a prefix.
func AppendPrefixEnd(b, prefix []byte) []byte { return append(append(b, prefix...), 0xFF) }

// AppendCellEnd appends the key after all of those in the cell that key is in.
func AppendCellEnd(b, key []byte) []byte {
	n := Split(key)
	return binary.BigEndian.AppendUint16(append(b, key[:n]...), binary.BigEndian.Uint16(key[n:])+1)
}

// AppendIndex appends the cell that holds a group's index of one state's timers.
func AppendIndex(b []byte, group, state int) []byte {
	return AppendState(append(AppendGroup(b, group), indexMark), state, true)
}

// IsIndex reports whether a stored key is in an index of timers.
func IsIndex(key []byte) bool { return len(key) > 2 && key[2] == indexMark }

// Split returns the length of a key's prefix. One that is cut short is all prefix.
func Split(key []byte) int {
	switch {
	case len(key) < 3:
		return len(key)
	case key[2] < longKey:
		return min(3+int(key[2]), len(key))
	case key[2] == indexMark:
		return 3
	case len(key) < 7:
		return len(key)
	default:
		return int(min(7+int64(binary.BigEndian.Uint32(key[3:])), int64(len(key))))
	}
}

// A Span is the stored keys from From up to, but not including, To.
type Span struct {
	From, To []byte
	Backward bool
}

// Prefix returns the prefix that all keys of the span have, or nil.
func (s Span) Prefix() []byte {
	if n := Split(s.To); n < len(s.To) && bytes.HasPrefix(s.From, s.To[:n]) {
		return s.To[:n]
	}
	return nil
}

// AppendValue appends the stored form of a put: whether it expires, when, and its value.
func AppendValue(b []byte, e *changelog.Entry) []byte {
	if e.Op&changelog.Expires == 0 {
		return append(append(b, 0), e.Value...)
	}
	return append(binary.AppendVarint(append(b, 1), e.Expiry), e.Value...)
}

var errMalformed = fmt.Errorf("%w: a malformed entry", fault.ErrCorrupt)

// Parse fills in e from a stored key and value. A nil value is a delete. The index
// of a timer gives the same key and subkey as the timer.
func Parse(key, value []byte, e *changelog.Entry) error {
	n := Split(key)
	if n+2 > len(key) {
		return errMalformed
	}
	state, rest := binary.BigEndian.Uint16(key[n:]), key[n+2:]
	*e = changelog.Entry{Group: GroupOf(key), State: int(state >> 1), Key: key[3:n]}
	if state&1 != 0 {
		e.Op, e.Subkey = changelog.Subkey, rest
	}
	switch {
	case key[2] == longKey:
		e.Key = key[7:n]
	case key[2] == indexMark && len(rest) < timeSize:
		return errMalformed
	case key[2] == indexMark:
		e.Subkey, e.Key = rest[:timeSize], rest[timeSize:]
		return nil
	}
	switch {
	case value == nil:
	case len(value) > 0 && value[0] == 0:
		e.Op, e.Value = e.Op|changelog.Put, value[1:]
	case len(value) > 0 && value[0] == 1:
		if e.Expiry, n = binary.Varint(value[1:]); n <= 0 {
			return errMalformed
		}
		e.Op, e.Value = e.Op|changelog.Put|changelog.Expires, value[1+n:]
	default:
		return errMalformed
	}
	return nil
}

// StateOf returns the index of the state that a well-formed key is in.
func StateOf(key []byte) int { return int(binary.BigEndian.Uint16(key[Split(key):]) >> 1) }
