package keyed

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/footprint"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/prefetch"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/watermark"
)

// Run is how many keys are best resolved at a time: few enough that what was
// fetched for them is still cached when it is used.
const Run = 256

// A Table maps the keys of a [Space] to slots.
//
// It is an open-addressing table of its own because Go's map cannot take the hash
// that the exchange has computed, nor hide the cache misses of a batch.
type Table[K comparable] struct {
	*Space
	codec *codec.Key[K]
	keys  paged[K]
	index []cell // probed linearly

	resolved []uint32
	expected bool // the next keys' cells have been asked for
	one      [1]K // scratch, so that a single key does not escape
	digest   [1]codec.Digest
}

// A cell holds a key's digest, which spares a short key a cache miss to compare it.
type cell struct {
	hash uint64
	rest uint32
	slot uint32 // plus one, so that the zero cell is empty
}

func (c *cell) matches(d codec.Digest) bool { return c.hash == d.Hash && c.rest == d.Rest }

// Options describe the subtask that a table is for.
type Options struct {
	Host        Host
	KeyGroups   int
	Owned       keygroup.Range
	ObjectReuse bool
}

// NewTable returns an empty table with a space that has no columns yet.
func NewTable[K comparable](key *codec.Key[K], o Options) *Table[K] {
	t := &Table[K]{codec: key, index: make([]cell, 64)}
	t.Space = &Space{
		host: o.Host, copies: !o.ObjectReuse, keys: t, keyGroups: o.KeyGroups, owned: o.Owned,
		watermark: watermark.None, elapsed: watermark.None,
	}
	t.Leave()
	return t
}

// Key returns the current key.
func (t *Table[K]) Key() K { return *t.keys.at(t.current()) }

// AppendKey appends the canonical bytes of a key.
func (t *Table[K]) AppendKey(b []byte, key *K) []byte { return t.codec.Append(b, key) }

// home scales a hash to a position, which lets the index have any size and keeps
// cells in hash order, so that growing it is a sequential pass.
func home(hash uint64, size int) int { return int(uint64(uint32(hash)) * uint64(size) >> 32) }

// Resolve returns the slot of each key, ready for use. The slots stay valid until
// the next call of Resolve, [Space.Work] or [Space.Cut].
func (t *Table[K]) Resolve(keys []K, digests []codec.Digest) []uint32 {
	if t.backing != nil {
		t.relieve()
	}
	t.reserve(len(keys))
	t.resolved = slices.Grow(t.resolved[:0], len(keys))[:len(keys)]
	slots, index := t.resolved, t.index
	digests = digests[:len(keys)]

	unsure := false
	for i, d := range digests {
		if !t.expected && i+2*lead < len(digests) {
			t.fetchCell(digests[i+2*lead])
		}
		at := home(d.Hash, len(index))
		for !index[at].matches(d) && index[at].slot != 0 {
			if at++; at == len(index) {
				at = 0
			}
		}
		if slots[i] = index[at].slot - 1; slots[i] == noSlot {
			slots[i] = t.findOrAdd(&keys[i], d)
		}
		unsure = unsure || d.Rest == 0
	}
	for i := 0; unsure && i < len(slots); i++ {
		t.anticipate(slots[min(i+2*lead, len(slots)-1)], slots[min(i+lead, len(slots)-1)])
		if d := digests[i]; d.Rest == 0 && *t.keys.at(slots[i]) != keys[i] {
			slots[i] = t.findOrAdd(&keys[i], d)
		}
	}
	t.expected = false
	t.prepare(slots)
	return slots
}

// Visit makes each of the keys that this subtask owns current in turn, between batches.
func (t *Table[K]) Visit(keys []K, visit func(i int)) {
	digests := make([]codec.Digest, len(keys))
	t.codec.DigestAll(keys, digests)
	foreign := func(d codec.Digest) bool { return !t.owned.Contains(keygroup.Of(d.Hash, t.keyGroups)) }
	for from := 0; from < len(keys); {
		to := min(from+Run, len(keys))
		if n := slices.IndexFunc(digests[from:to], foreign); n == 0 {
			from++
			continue
		} else if n > 0 {
			to = from + n
		}
		slots := t.Resolve(keys[from:to], digests[from:to])
		for i, slot := range slots {
			t.Anticipate(slots, i)
			t.Enter(slot, watermark.None)
			visit(from + i)
		}
		t.Leave()
		from = to
	}
}

// Expect starts loading what the next [Table.Resolve] needs for one of its keys.
func (t *Table[K]) Expect(d codec.Digest) {
	t.expected = true
	t.fetchCell(d)
}

func (t *Table[K]) fetchCell(d codec.Digest) {
	prefetch.Line(uintptr(unsafe.Pointer(&t.index[home(d.Hash, len(t.index))])))
}

func (t *Table[K]) anticipate(later, sooner uint32) {
	t.keys.fetch(later)
	t.codec.Fetch(t.keys.at(sooner))
}

func (t *Table[K]) findOrAdd(key *K, d codec.Digest) uint32 {
	at := home(d.Hash, len(t.index))
	for ; t.index[at].slot != 0; at = t.after(at) {
		if c := &t.index[at]; c.matches(d) && (d.Rest != 0 || *t.keys.at(c.slot - 1) == *key) {
			return c.slot - 1
		}
	}
	slot := t.takeSlot(keygroup.Of(d.Hash, t.keyGroups))
	t.keys.grow(slot + 1)
	*t.keys.at(slot) = *key
	t.codec.Own(t.keys.at(slot))
	t.index[at] = cell{d.Hash, d.Rest, slot + 1}
	if t.backing != nil {
		t.backing.arrived(slot, d.Hash)
	}
	return slot
}

func (t *Table[K]) after(at int) int {
	if at++; at == len(t.index) {
		return 0
	}
	return at
}

// reserve keeps the index at most two thirds full after n more keys.
func (t *Table[K]) reserve(n int) {
	need := (t.inUse + n) * 3 / 2
	if need < len(t.index) {
		return
	}
	old := t.index
	t.index = make([]cell, need+need/2)
	prefetch.Huge(t.index)
	for _, c := range old {
		if c.slot != 0 {
			at := home(c.hash, len(t.index))
			for t.index[at].slot != 0 {
				at = t.after(at)
			}
			t.index[at] = c
		}
	}
}

// forget removes a slot's key, moving later cells back so that no probe is cut short.
func (t *Table[K]) forget(slot uint32) (hash uint64) {
	var zero K
	t.one[0], *t.keys.at(slot) = *t.keys.at(slot), zero
	t.codec.DigestAll(t.one[:], t.digest[:])
	hole := home(t.digest[0].Hash, len(t.index))
	for t.index[hole].slot != slot+1 {
		hole = t.after(hole)
	}
	for at := t.after(hole); t.index[at].slot != 0; at = t.after(at) {
		// A cell must stay if its home lies after the hole, cyclically.
		h := home(t.index[at].hash, len(t.index))
		if stays := hole < at && hole < h && h <= at || at < hole && (hole < h || h <= at); !stays {
			t.index[hole], hole = t.index[at], at
		}
	}
	t.index[hole] = cell{}
	return t.digest[0].Hash
}

func (t *Table[K]) weigh(slot uint32) (own, beyond int) {
	return int(unsafe.Sizeof(t.one) + 2*unsafe.Sizeof(cell{})), footprint.Of(t.keys.at(slot))
}

func (t *Table[K]) appendKey(b []byte, slot uint32) []byte { return t.codec.Append(b, t.keys.at(slot)) }

func (t *Table[K]) load(e *changelog.Entry) (uint32, error) {
	if err := t.codec.Decode(e.Key, &t.one[0]); err != nil {
		return 0, fault.Permanentf("key: %w", err)
	}
	t.codec.DigestAll(t.one[:], t.digest[:])
	if keygroup.Of(t.digest[0].Hash, t.keyGroups) != e.Group {
		return 0, fmt.Errorf("%w: a key is filed under the wrong group", fault.ErrCorrupt)
	}
	t.reserve(1)
	return t.findOrAdd(&t.one[0], t.digest[0]), nil
}

func (t *Table[K]) describe(op *checkpoint.Operator) { op.Key = new(t.codec.Schema()) }

func (t *Table[K]) check(op *checkpoint.Operator) error {
	if op.Key == nil {
		return errors.New("it is keyed now, and was not")
	}
	if err := t.codec.Accepts(*op.Key); err != nil {
		return fmt.Errorf("key: %w", err)
	}
	return nil
}
