package keyed

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/footprint"
	"github.com/weir/weir/internal/prefetch"
	"github.com/weir/weir/internal/store/changelog"
)

// Values is a column with at most one value for each key. An absent value's cell is zero.
type Values[V any] struct {
	header
	keeper[V]
	cells     paged[V]
	deadlines paged[int64] // only with a TTL

	_ cpu.CacheLinePad
}

// NewValues declares a column of single values.
func NewValues[V any](s *Space, d Declaration) *Values[V] {
	k, state, err := newKeeper[V](s, d)
	c := &Values[V]{keeper: k}
	s.add(c, state, d.TTL, err)
	if c.slotBytes = int(unsafe.Sizeof(k.old)); d.TTL.Millis != 0 {
		c.slotBytes += 8
	}
	return c
}

// Lookup returns the current key's value, and whether it has one.
func (c *Values[V]) Lookup() (V, bool) {
	slot := c.use()
	m, bit := c.at(slot)
	if c.ttl.Millis != 0 && c.unexpired(slot) && c.ttl.OnRead {
		c.written(slot)
	}
	if c.refs {
		m.dirty |= m.present & bit
	}
	return *c.cells.at(slot), m.present&bit != 0
}

// Set replaces the current key's value.
func (c *Values[V]) Set(v V) {
	slot := c.use()
	c.written(slot)
	c.store(&c.header, c.cells.at(slot), v)
}

// Update changes the current key's value in place, starting from zero if it has none.
func (c *Values[V]) Update(change func(*V)) {
	slot := c.use()
	if c.ttl.Millis != 0 {
		c.unexpired(slot)
	}
	c.written(slot)
	c.update(c.cells.at(slot), change)
}

// Ref returns the current key's value for its owner to change, which is zero if it had none. The
// pointer holds while the key is current, and nothing that is put there is copied.
func (c *Values[V]) Ref() *V {
	slot := c.use()
	if c.ttl.Millis != 0 {
		c.unexpired(slot)
	}
	c.written(slot)
	return c.cells.at(slot)
}

// Clear removes the current key's value.
func (c *Values[V]) Clear() { c.remove(c.use()) }

// unexpired removes the slot's value if it has expired, and reports whether one remains.
func (c *Values[V]) unexpired(slot uint32) bool {
	m, bit := c.at(slot)
	if m.present&bit != 0 && c.expired(*c.deadlines.at(slot)) {
		c.remove(slot)
	}
	return m.present&bit != 0
}

func (c *Values[V]) written(slot uint32) {
	m, bit := c.at(slot)
	if c.ttl.Millis != 0 {
		deadline := c.deadlines.at(slot)
		if m.present&bit == 0 {
			*deadline = never
		}
		*deadline = c.renew(*deadline)
	}
	c.live += int(^m.present >> (slot & 63) & 1)
	m.present |= bit
	m.dirty |= bit
}

func (c *Values[V]) remove(slot uint32) {
	m, bit := c.at(slot)
	if m.present&bit == 0 {
		return
	}
	if m.stored&bit != 0 {
		c.logDelete(slot, nil)
	}
	m.clear(bit)
	c.live--
	var zero V
	*c.cells.at(slot) = zero
}

func (m *marks) clear(bit uint64) {
	m.present &^= bit
	m.dirty &^= bit
	m.stored &^= bit
}

func (c *Values[V]) grow(n uint32) {
	c.cells.grow(n)
	if c.ttl.Millis != 0 {
		c.deadlines.grow(n)
	}
}

func (c *Values[V]) anticipate(later, _ uint32) {
	c.cells.fetch(later)
	prefetch.Line(uintptr(unsafe.Pointer(&c.marks[later>>6])))
}

func (c *Values[V]) encode(slot uint32) int {
	deadline := never
	if c.ttl.Millis != 0 {
		deadline = *c.deadlines.at(slot)
	}
	log, group := c.space.log, c.space.groupOf(slot)
	b := c.appendKey(log.Buffer(group), slot, putOp(deadline))
	log.Put(group, c.appendValue(&c.header, b, deadline, c.cells.at(slot)))
	return 1
}

func (c *Values[V]) loader(stored checkpoint.State) (loader, error) {
	decode, err := c.codec.Decoder(stored.Value)
	return func(slot uint32, e *changelog.Entry) error {
		deadline, alive := c.restored(&stored, e)
		if e.Op&changelog.Put == 0 || !alive {
			c.remove(slot)
			return nil
		}
		c.written(slot)
		if c.ttl.Millis != 0 {
			*c.deadlines.at(slot) = deadline
		}
		return decode(e.Value, c.cells.at(slot))
	}, err
}

func (c *Values[V]) expire(slot uint32) int {
	if deadline, alive := c.survives(*c.deadlines.at(slot)); !alive {
		c.remove(slot)
	} else if deadline != *c.deadlines.at(slot) {
		c.written(slot)
	}
	return 1
}

func (c *Values[V]) rewrite(slot uint32) int {
	m, bit := c.at(slot)
	m.dirty |= bit
	return 1
}

func (c *Values[V]) weigh(slot uint32) int { return footprint.Of(c.cells.at(slot)) }

func (c *Values[V]) admit(slot uint32, e *changelog.Entry) bool {
	m, bit := c.at(slot)
	m.present |= bit
	m.stored |= bit
	if c.live++; c.ttl.Millis != 0 {
		*c.deadlines.at(slot) = c.deadlineOf(e)
	}
	c.decode(&c.header, e.Value, c.cells.at(slot))
	return true
}

func (c *Values[V]) recall([]byte) {}

func (c *Values[V]) evict(slot uint32) {
	if c.ttl.Millis != 0 {
		c.leaves(*c.deadlines.at(slot))
	}
	m, bit := c.at(slot)
	m.stored &^= bit
	c.remove(slot)
}
