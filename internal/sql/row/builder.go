package row

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/weir/weir/internal/prefetch"
	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/types"
)

// MaxSize is the most bytes of one value that a function may make.
const MaxSize = 64 << 20

// An Arena cuts strings from chunks, each of which the garbage collector frees when nothing
// points into it. What is kept for long must therefore be cloned, as state does.
type Arena struct {
	// Lasting is for strings that are all kept. Its chunks grow large, and are in huge pages.
	Lasting bool

	free []byte
	size int // of the latest chunk
}

// Take returns n zero bytes, to be filled and then given to [Seal].
func (a *Arena) Take(n int) []byte {
	if n > len(a.free) {
		most := 64 << 10
		if a.Lasting {
			most = 16 << 20
		}
		if a.size = min(max(4*a.size, 512), most); n > a.size/2 {
			return make([]byte, n)
		}
		a.free = make([]byte, a.size)
		prefetch.Huge(a.free)
	}
	b := a.free[:n:n]
	a.free = a.free[n:]
	return b
}

// Text returns a copy of b.
func (a *Arena) Text(b []byte) string {
	kept := a.Take(len(b))
	copy(kept, b)
	return Seal(kept)
}

// Clone returns a copy of r, which pins nothing but the arena's chunk.
func (a *Arena) Clone(r Row) Row {
	kept := a.Take(len(r))
	copy(kept, r)
	return Row(Seal(kept))
}

// Seal returns b as a string, which holds only while b stays unchanged.
func Seal(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// A Builder makes one row after another. Fields may be set in any order, and again; those
// that are not are NULL. The zero value is ready for use.
type Builder struct {
	arena   Arena
	slots   []byte
	texts   []string // by field, of those with tagBeyond
	spills  bool     // some field may have that tag
	scratch []byte
}

// Begin starts a row of n fields.
func (b *Builder) Begin(n int) {
	b.slots, b.scratch, b.spills = b.slots[:0], b.scratch[:0], false
	b.Grow(n)
}

// Grow adds n fields, and returns the first of them.
func (b *Builder) Grow(n int) int {
	first := len(b.slots) / slotSize
	b.slots = append(b.slots, make([]byte, n*slotSize)...)
	if short := first + n - len(b.texts); short > 0 {
		b.texts = append(b.texts, make([]string, short)...)
	}
	return first
}

func put(at []byte, tag byte, w uint64) { (*slot)(at).put(tag, w) }

// SetNull makes field i NULL again.
func (b *Builder) SetNull(i int) { put(b.slots[i*slotSize:], tagNull, 0) }

// SetWord sets field i.
func (b *Builder) SetWord(i int, v int64) { put(b.slots[i*slotSize:], tagWord, uint64(v)) }

// SetFloat sets field i.
func (b *Builder) SetFloat(i int, v float64) { b.SetWord(i, int64(math.Float64bits(v))) }

// SetDecimal sets field i.
func (b *Builder) SetDecimal(i int, v decimal.Int) {
	if small, ok := v.Int64(); ok {
		b.SetWord(i, small)
		return
	}
	var wide [16]byte
	putWide(wide[:], v)
	b.SetBytes(i, wide[:])
}

func putWide(dst []byte, v decimal.Int) {
	binary.LittleEndian.PutUint64(dst, v.Lo)
	binary.LittleEndian.PutUint64(dst[8:], uint64(v.Hi))
}

// SetText sets field i.
func (b *Builder) SetText(i int, v string) {
	slot := b.slots[i*slotSize:]
	if len(v) > maxInline {
		slot[0], b.texts[i], b.spills = tagBeyond, v, true
		return
	}
	put(slot, tagInline+byte(len(v)), 0)
	copy(slot[1:], v)
}

// SetRow sets field i to a row, an array or a map.
func (b *Builder) SetRow(i int, v Row) { b.SetText(i, string(v)) }

// SetBytes sets field i to a copy of v.
func (b *Builder) SetBytes(i int, v []byte) {
	from := len(b.scratch)
	b.scratch = append(b.scratch, v...)
	b.SetText(i, Seal(b.scratch[from:]))
}

// Copy sets field i to field j of a row, whatever its type.
func (b *Builder) Copy(i int, from Row, j int) {
	if tag := from[j*slotSize]; tag == tagBeyond {
		b.SetText(i, from.Text(j))
	} else {
		put(b.slots[i*slotSize:], tag, uint64(from.Word(j)))
	}
}

// End returns the row.
func (b *Builder) End() Row {
	if !b.spills {
		return Row(b.arena.Text(b.slots))
	}
	at, size := len(b.slots), len(b.slots)
	texts := b.texts[:at/slotSize]
	for i, text := range texts {
		if b.slots[i*slotSize] != tagBeyond {
			texts[i] = ""
			continue
		}
		put(b.slots[i*slotSize:], tagBeyond, uint64(size)|uint64(len(text))<<32)
		size += len(text)
	}
	out := b.arena.Take(size)
	copy(out, b.slots)
	for _, text := range texts {
		if text != "" {
			at += copy(out[at:], text)
		}
	}
	return Row(Seal(out))
}

// EndArray is End for an array, which began with one field for its length.
func (b *Builder) EndArray() Row {
	b.SetWord(0, int64(len(b.slots)/slotSize-1))
	return b.End()
}

// EndMap is End for a map, which began with one field for its size, and has its entries in
// any order. Of those with one key, the last counts.
func (b *Builder) EndMap(key types.Type) Row {
	n := len(b.slots) / slotSize / 2
	b.SetWord(0, int64(n))
	unsorted := b.End()
	if n < 2 {
		return unsorted
	}
	type entry struct {
		order []byte
		field int
	}
	entries, orders := make([]entry, n), b.scratch[:0]
	for i := range entries {
		from, field := len(orders), 2*(n-i)-1
		orders = AppendOrdered(orders, unsorted, field, key)
		entries[i] = entry{orders[from:], field}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return bytes.Compare(a.order, b.order) })
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return bytes.Equal(a.order, b.order) })
	b.Begin(1 + 2*len(entries))
	b.SetWord(0, int64(len(entries)))
	for i, e := range entries {
		b.Copy(2*i+1, unsorted, e.field)
		b.Copy(2*i+2, unsorted, e.field+1)
	}
	return b.End()
}
