package keyed

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/store"
)

// Maps is a column with a sorted map for each key. Lists, windows and timers are
// such maps too. Entries expire, and reach the log, one by one.
type Maps[S comparable, V any] struct {
	header
	keeper[V]
	trees   paged[tree[S, V]]
	subkeys *codec.Key[S]
	compare func(a, b S) int // nil when ranks settle the order
	lead    codec.Lead
	hasLead bool
	moves   uint64 // counts inserts and removals, so that iterators notice them

	rests   map[uint32]*rest // of the maps that are partly in the store alone
	timers  *Timers          // nil unless these are their times
	decoded S                // the subkey that was last read from the store

	_ cpu.CacheLinePad
}

// NewMaps declares a column of maps.
func NewMaps[S comparable, V any](s *Space, d Declaration) *Maps[S, V] {
	k, state, err := newKeeper[V](s, d)
	c := &Maps[S, V]{keeper: k}
	subkeys, keyErr := codec.NewSubkey[S]()
	if keyErr == nil {
		c.subkeys, state.Subkey = subkeys, new(subkeys.Schema())
		if c.lead, c.hasLead = subkeys.Lead(); !subkeys.PrefixIsKey() {
			c.compare = subkeys.Compare
		}
	}
	s.add(c, state, d.TTL, errors.Join(err, keyErr))
	c.kind, c.slotBytes = store.Collection, int(unsafe.Sizeof(tree[S, V]{}))
	c.entryBytes = int(unsafe.Sizeof(entry[S, V]{})) * 3 / 2 // arrays have room to grow
	return c
}

// A position is a place in one slot's tree.
type position[S, V any] struct {
	*tree[S, V]
	slot uint32
	place
}

func (c *Maps[S, V]) first() position[S, V] {
	slot := c.use()
	return position[S, V]{tree: c.trees.at(slot), slot: slot}
}

func (p position[S, V]) valid() bool { return p.place.leaf < p.leaves() }

func (p position[S, V]) get() *entry[S, V] { return p.entry(p.place) }

func (c *Maps[S, V]) rank(subkey S) uint64 {
	if c.hasLead {
		return codec.LeadOf(c.lead, &subkey)
	}
	return c.subkeys.Prefix(subkey)
}

// locate returns where subkey is or would be in a tree, with its entry if it has one.
func (c *Maps[S, V]) locate(p position[S, V], subkey S) (position[S, V], *entry[S, V]) {
	rank := c.rank(subkey)
	if p.place = p.seek(rank); !p.valid() {
		return p, nil
	}
	e := p.get()
	if e.rank != rank {
		return p, nil
	}
	if c.compare != nil && e.subkey != subkey {
		var found bool
		if p.place, found = p.seekAmongEqual(p.place, subkey, c.compare); !found {
			return p, nil
		}
		e = p.get()
	}
	return p, e
}

// find locates subkey in the current key's map. An expired entry is removed on the way.
func (c *Maps[S, V]) find(subkey S) (position[S, V], *entry[S, V]) {
	p, e := c.locate(c.first(), subkey)
	if e == nil && c.partial(p.slot) && c.fetchOne(p.slot, subkey) {
		p, e = c.locate(p, subkey)
	}
	if e != nil && c.ttl.Millis != 0 && c.expired(e.deadline()) {
		return c.removeAt(p, 1), nil
	}
	return p, e
}

// writable returns the entry of subkey, which it adds if need be, for the caller to fill.
func (c *Maps[S, V]) writable(subkey S) (e *entry[S, V], added bool) {
	// Most writes, as to a window, are to one of the last few entries of a small map.
	if c.hasLead && c.compare == nil && c.ttl.Millis == 0 {
		slot, rank := c.use(), codec.LeadOf(c.lead, &subkey)
		small := c.trees.at(slot).small
		for i := len(small) - 1; i >= max(len(small)-4, 0); i-- {
			if e = &small[i]; e.rank == rank {
				e.meta |= entryDirty
				c.marks[slot>>6].dirty |= 1 << (slot & 63)
				return e, false
			}
		}
	}
	p, e := c.find(subkey)
	if added = e == nil; added {
		p.place = p.insert(p.place)
		e = c.adopt(p, subkey)
	}
	c.written(p, e)
	return e, added
}

// Lookup returns the value under subkey, and whether there is one.
func (c *Maps[S, V]) Lookup(subkey S) (v V, ok bool) {
	p, e := c.find(subkey)
	if e == nil {
		return v, false
	}
	c.read(p, e)
	return e.value, true
}

// Put stores v under subkey, and reports whether that added an entry.
func (c *Maps[S, V]) Put(subkey S, v V) (added bool) {
	e, added := c.writable(subkey)
	c.store(&c.header, &e.value, v)
	return added
}

// Update changes the value under subkey in place, starting from zero if there is
// none, and reports whether that added an entry. Change must not use this map.
func (c *Maps[S, V]) Update(subkey S, change func(*V)) (added bool) {
	e, added := c.writable(subkey)
	moves := c.moves
	if c.update(&e.value, change); c.moves != moves {
		c.fail(errors.New("it was changed from inside its own Update"))
	}
	return added
}

// Ref is [Values.Ref] for the value under subkey. The pointer holds until the map is used again.
func (c *Maps[S, V]) Ref(subkey S) (v *V, added bool) {
	e, added := c.writable(subkey)
	return &e.value, added
}

// Delete removes subkey, and reports whether it was there.
func (c *Maps[S, V]) Delete(subkey S) bool {
	p, e := c.find(subkey)
	if e != nil {
		c.removeAt(p, 1)
	}
	return e != nil
}

// DeleteRange removes the entries from from up to, but not including, to.
func (c *Maps[S, V]) DeleteRange(from, to S) {
	limit := c.rank(to)
	if c.partial(c.space.current()) {
		for p, e := c.ceiling(&from); e != nil && c.precedes(e, limit, to); p, e = c.ceiling(&from) {
			from = e.subkey
			c.removeAt(p, 1)
		}
		return
	}
	for p, _ := c.find(from); p.valid(); {
		n, rest := 0, p.tree.leaf(p.place.leaf)[p.at:]
		for n < len(rest) && c.precedes(&rest[n], limit, to) {
			n++
		}
		if n == 0 {
			return
		}
		p = c.removeAt(p, n)
	}
}

func (c *Maps[S, V]) precedes(e *entry[S, V], rank uint64, subkey S) bool {
	return e.rank < rank || e.rank == rank && c.compare != nil && c.compare(e.subkey, subkey) < 0
}

// Clear removes all entries of the current key.
func (c *Maps[S, V]) Clear() { c.removeAll(c.use()) }

// Len returns the number of entries. With a TTL it looks at each.
func (c *Maps[S, V]) Len() int {
	p := c.first()
	if c.ttl.Millis != 0 {
		c.expire(p.slot)
	}
	if c.partial(p.slot) {
		return p.size() + c.countRest(p.slot)
	}
	return p.size()
}

// Append adds v after the last entry of a map whose subkeys are sequence numbers.
func Append[V any](c *Maps[uint64, V], v V) { c.store(&c.header, Appended(c), v) }

// Appended is [Append] for a caller who sets the value, to one that shares nothing that could change or go.
func Appended[V any](c *Maps[uint64, V]) *V {
	p := c.first()
	if c.partial(p.slot) {
		c.floor(nil) // brings in the last element
	}
	p.place = p.end()
	var sequence uint64
	if p.size() > 0 {
		sequence = p.entry(p.before(p.place)).subkey + 1
	}
	p.place = p.insert(p.place)
	e := c.adopt(p, sequence)
	c.written(p, e)
	return &e.value
}

// read is called before an entry is shown to a caller who may change what it refers to.
func (c *Maps[S, V]) read(p position[S, V], e *entry[S, V]) {
	if c.refs || c.ttl.OnRead {
		c.touched(p, e, c.ttl.OnRead)
	}
}

func (c *Maps[S, V]) written(p position[S, V], e *entry[S, V]) { c.touched(p, e, c.ttl.Millis != 0) }

func (c *Maps[S, V]) touched(p position[S, V], e *entry[S, V], renew bool) {
	if renew {
		e.setDeadline(c.renew(e.deadline()))
	}
	if e.meta |= entryDirty; p.large != nil {
		p.large.all[p.place.leaf].dirty = true
	}
	m, bit := c.at(p.slot)
	m.present |= bit
	m.dirty |= bit
}

// adopt makes the zero entry that was inserted at p that of subkey.
func (c *Maps[S, V]) adopt(p position[S, V], subkey S) *entry[S, V] {
	e := p.get()
	e.subkey, e.rank = subkey, c.rank(subkey)
	if e.setDeadline(never); !c.subkeys.IsPlain() {
		c.subkeys.Own(&e.subkey)
	}
	c.live++
	c.moves++
	return e
}

// removeAt removes n entries of one leaf from p on, and returns the position after them.
func (c *Maps[S, V]) removeAt(p position[S, V], n int) position[S, V] {
	if n == p.size() && !c.partial(p.slot) {
		c.removeAll(p.slot)
		return p
	}
	for i, doomed := 0, p.tree.leaf(p.place.leaf)[p.at:]; i < n; i++ {
		if e := &doomed[i]; e.meta&entryStored != 0 {
			c.logRemoval(p.slot, e)
		}
	}
	p.place = p.remove(p.place, n)
	c.live -= n
	c.moves++
	return p
}

func (c *Maps[S, V]) logRemoval(slot uint32, e *entry[S, V]) {
	c.logDelete(slot, func(b []byte) []byte { return c.subkeys.Append(b, &e.subkey) })
	if c.partial(slot) {
		c.bury(c.rests[slot], e.subkey)
	}
}

func (c *Maps[S, V]) removeAll(slot uint32) {
	m, bit := c.at(slot)
	t := c.trees.at(slot)
	switch {
	case m.stored&bit == 0:
	case c.space.backing == nil || c.partial(slot):
		c.logDelete(slot, nil)
		c.dropRest(slot)
	default: // a store would have to read the map to find out what to delete
		for e := range t.each {
			if e.meta&entryStored != 0 {
				c.logRemoval(slot, e)
			}
		}
	}
	m.clear(bit)
	c.live -= t.size()
	c.moves++
	t.reset()
}
