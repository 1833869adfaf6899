// Package row is how SQL's rows are held, in streams and in state: as immutable strings.
//
// So the engine moves, compares, hashes and stores a row without knowing its columns, and never
// copies one to keep it safe. Rows are cut from an [Arena], at no allocation each.
//
// Field i is the nine bytes from 9i: a tag, and eight bytes in little-endian order. After the
// fields come the texts that did not fit in theirs, in the order of their fields. Unused bytes are
// zero, so rows with equal values are equal strings. These bytes are stored, and never change.
package row

import (
	"encoding/binary"
	"math"
	"strings"
	"unsafe"

	"github.com/weir/weir/internal/sql/decimal"
)

const (
	slotSize  = 9
	maxInline = 8

	tagNull   = 0
	tagWord   = 1 // an integer, a float's bits, or a decimal that fits
	tagBeyond = 2 // the offset and the length of a text, or of a wide decimal's two words
	tagInline = 3 // plus the length of the text in the field itself
)

// A Row is a list of values, whose number and types its reader knows. A NULL reads as zero.
//
// An array is a row of its length and then its elements, so that they count from 1. A map is
// a row of its size and then each key and value, in the order of [AppendOrdered] on the keys.
type Row string

// Nulls returns a row of n NULLs.
func Nulls(n int) Row { return Row(strings.Repeat("\x00", n*slotSize)) }

func word(s Row) uint64 {
	return binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(string(s)), len(s)))
}

// A slot is the bytes of a field, which must not be changed if they are a row's.
type slot [slotSize]byte

func (r Row) slot(i int) *slot {
	_ = r[i*slotSize:][slotSize-1]
	return (*slot)(unsafe.Add(unsafe.Pointer(unsafe.StringData(string(r))), uint(i)*slotSize))
}

func (s *slot) word() uint64 { return binary.LittleEndian.Uint64(s[1:]) }

func (s *slot) put(tag byte, w uint64) {
	binary.LittleEndian.PutUint64(s[1:], w)
	s[0] = tag
}

// IsNull reports whether field i is NULL.
func (r Row) IsNull(i int) bool { return r[i*slotSize] == tagNull }

// Word returns field i as an integer.
func (r Row) Word(i int) int64 { return int64(r.slot(i).word()) }

// Float returns field i as a float.
func (r Row) Float(i int) float64 { return math.Float64frombits(r.slot(i).word()) }

// Decimal returns field i as a decimal.
func (r Row) Decimal(i int) decimal.Int {
	if r[i*slotSize] != tagBeyond {
		return decimal.Of(r.Word(i))
	}
	wide := r.Row(i)
	return decimal.Int{Lo: word(wide), Hi: int64(word(wide[8:]))}
}

// Text returns field i as a string, which shares the row's memory.
func (r Row) Text(i int) string {
	s := r.slot(i)
	if s[0] >= tagInline {
		return Seal(s[1 : 1+s[0]-tagInline])
	}
	return string(r[uint32(s.word()):][:s.word()>>32])
}

// Row returns field i as a row, an array or a map.
func (r Row) Row(i int) Row { return Row(r.Text(i)) }

// Size returns the bytes that field i takes.
func (r Row) Size(i int) int {
	if r[i*slotSize] == tagBeyond {
		return slotSize + len(r.Text(i))
	}
	return slotSize
}

// Len returns the number of an array's elements, or of a map's entries.
func (r Row) Len() int { return int(r.Word(0)) }

// A Kind says what a record does to its table.
type Kind uint8

// The kinds of change. An update is a Before and then an After, though a filter may drop either.
const (
	Insert Kind = iota
	Delete
	After
	Before
)

// Retracts reports whether the record takes a row away.
func (k Kind) Retracts() bool { return k&1 != 0 }

func (k Kind) String() string { return [...]string{"+I", "-D", "+U", "-U"}[k&3] }

// A Record is an element of a stream. Its columns lie in two rows, so that a key and its value,
// or the two sides of a join, travel together with no copying. A table's own records use Tail alone.
type Record struct {
	Head, Tail Row
	Kind       Kind
}
