// Package changelog stores keyed state as a chain of segments: a base with every
// entry, then deltas with those that changed. Replaying the chain in order gives
// the state at its last cut.
//
// A segment is an immutable file:
//
//	"WEIRLOG" version   8 bytes; "WEIRLOZ" if each block is compressed with Snappy
//	block...            entries of one key group
//	index               for each block: uvarint group, uvarint length, CRC-32C
//	index length        4 bytes
//
// Fixed-size numbers are little-endian. The manifest holds the file's size and
// the checksum of its index, so any damaged byte is detected. A group's entries
// apply in file order.
//
// A [Journal] uploads every cut through a [Batcher], and is trimmed behind a materialization.
// Entries are puts and deletes, so replaying one twice does no harm.
package changelog

import (
	"encoding/binary"
	"fmt"

	"github.com/weir/weir/internal/fault"
)

// An Op says what an entry does, and which fields follow its header.
type Op uint8

// An entry is uvarint(state<<3 | op), the key, and then those of subkey, varint
// expiry and value that its op has. Key, subkey and value are length-prefixed.
const (
	Delete  Op = 0      // removes the subkey if there is one, else all that the key has
	Put     Op = 1 << 0 // has a value
	Subkey  Op = 1 << 1 // concerns one entry of a collection
	Expires Op = 1 << 2 // has an expiry time

	opBits = 3
)

// An Entry is one change. Its slices are valid only during the call that gets it.
type Entry struct {
	Group, State       int
	Op                 Op
	Key, Subkey, Value []byte
	Expiry             int64
}

// AppendHeader starts an entry.
func AppendHeader(b []byte, state int, op Op) []byte {
	return binary.AppendUvarint(b, uint64(state)<<opBits|uint64(op))
}

// Append encodes e, apart from its group.
func (e *Entry) Append(b []byte) []byte {
	field := func(b, data []byte) []byte { return append(binary.AppendUvarint(b, uint64(len(data))), data...) }
	b = field(AppendHeader(b, e.State, e.Op), e.Key)
	if e.Op&Subkey != 0 {
		b = field(b, e.Subkey)
	}
	if e.Op&Expires != 0 {
		b = binary.AppendVarint(b, e.Expiry)
	}
	if e.Op&Put != 0 {
		b = field(b, e.Value)
	}
	return b
}

// OpenField starts a length-prefixed field, so that it can be encoded in place.
// [CloseField] takes the returned offset.
func OpenField(b []byte) ([]byte, int) { return append(b, 0), len(b) + 1 }

// CloseField fills in the length of the field that started at start.
func CloseField(b []byte, start int) []byte {
	if n := len(b) - start; n < 0x80 {
		b[start-1] = byte(n)
		return b
	}
	return closeLongField(b, start)
}

func closeLongField(b []byte, start int) []byte {
	var length [binary.MaxVarintLen64]byte
	n := len(b) - start
	width := binary.PutUvarint(length[:], uint64(n))
	b = append(b, length[:width-1]...)
	copy(b[start+width-1:], b[start:start+n])
	copy(b[start-1:], length[:width])
	return b
}

var errTruncated = fmt.Errorf("%w: truncated entry", fault.ErrCorrupt)

// A cursor reads fields from stored bytes. After one that is cut short, bad is
// set and the rest are zero.
type cursor struct {
	rest []byte
	bad  bool
}

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.rest, c.bad = nil, true
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.bad = nil, true
		return nil
	}
	field := c.rest[:n:n]
	c.rest = c.rest[n:]
	return field
}

// ScanBlock passes each entry of a block to visit.
func ScanBlock(data []byte, group int, visit func(*Entry) error) error {
	var e Entry
	for c := (cursor{rest: data}); len(c.rest) > 0; {
		header := c.uvarint()
		e = Entry{Group: group, State: int(uint32(header >> opBits)), Op: Op(header & (1<<opBits - 1))}
		e.Key = c.take(c.uvarint())
		if e.Op&Subkey != 0 {
			e.Subkey = c.take(c.uvarint())
		}
		if e.Op&Expires != 0 {
			zigzag := c.uvarint()
			e.Expiry = int64(zigzag>>1) ^ -int64(zigzag&1)
		}
		if e.Op&Put != 0 {
			e.Value = c.take(c.uvarint())
		}
		if c.bad {
			return errTruncated
		}
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}
