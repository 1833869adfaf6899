package keyed

import "slices"

// leafSize is the most entries that an insert or removal has to move.
const leafSize = 128

// An entry is one element of a collection.
type entry[S, V any] struct {
	value  V
	subkey S
	rank   uint64 // the subkey's first bytes, which settle most comparisons
	meta   int64  // deadline<<flagBits | flags
}

const (
	entryDirty   = 1 << 0
	entryStored  = 1 << 1
	entryFetched = 1 << 2 // it came from the store, and has not been logged since

	flagBits = 3
)

func (e *entry[S, V]) deadline() int64 { return e.meta >> flagBits }

func (e *entry[S, V]) setDeadline(d int64) { e.meta = d<<flagBits | e.meta&(1<<flagBits-1) }

// A tree is one key's entries in subkey order: a sorted slice while it is small,
// and a list of such slices, none empty, beyond that.
type tree[S, V any] struct {
	small []entry[S, V]
	large *leaves[S, V]
}

type leaves[S, V any] struct {
	all  []leaf[S, V]
	size int
}

type leaf[S, V any] struct {
	entries []entry[S, V]
	dirty   bool // lets a delta skip most of a large collection
}

// A place is an entry's position. The end is {leaves, 0}.
type place struct{ leaf, at int }

func (t *tree[S, V]) size() int {
	if t.large != nil {
		return t.large.size
	}
	return len(t.small)
}

func (t *tree[S, V]) leaves() int {
	if t.large != nil {
		return len(t.large.all)
	}
	return min(len(t.small), 1)
}

func (t *tree[S, V]) leaf(i int) []entry[S, V] {
	if t.large != nil {
		return t.large.all[i].entries
	}
	return t.small
}

func (t *tree[S, V]) entry(p place) *entry[S, V] { return &t.leaf(p.leaf)[p.at] }

// each yields the entries in order.
func (t *tree[S, V]) each(yield func(*entry[S, V]) bool) {
	for i := range t.leaves() {
		for j, entries := 0, t.leaf(i); j < len(entries); j++ {
			if !yield(&entries[j]) {
				return
			}
		}
	}
}

func (t *tree[S, V]) end() place { return place{t.leaves(), 0} }

func (t *tree[S, V]) after(p place) place {
	if p.at+1 < len(t.leaf(p.leaf)) {
		return place{p.leaf, p.at + 1}
	}
	return place{p.leaf + 1, 0}
}

// before returns the place before p, which must not be the first.
func (t *tree[S, V]) before(p place) place {
	if p.at > 0 {
		return place{p.leaf, p.at - 1}
	}
	return place{p.leaf - 1, len(t.leaf(p.leaf-1)) - 1}
}

// seek returns the place of the first entry whose rank is not less than rank.
func (t *tree[S, V]) seek(rank uint64) (p place) {
	entries := t.small
	if t.large != nil {
		all := t.large.all
		for hi := len(all) - 1; p.leaf < hi; {
			if mid := (p.leaf + hi) / 2; all[mid].entries[len(all[mid].entries)-1].rank < rank {
				p.leaf = mid + 1
			} else {
				hi = mid
			}
		}
		entries = all[p.leaf].entries
	}
	for hi := len(entries); p.at < hi; {
		if mid := int(uint(p.at+hi) / 2); entries[mid].rank < rank {
			p.at = mid + 1
		} else {
			hi = mid
		}
	}
	if p.at == len(entries) {
		return t.end()
	}
	return p
}

// seekAmongEqual goes on from p, the first entry of its rank, to the first at or
// after subkey, and reports whether that is subkey's.
func (t *tree[S, V]) seekAmongEqual(p place, subkey S, compare func(a, b S) int) (place, bool) {
	if compare(t.entry(t.before(t.end())).subkey, subkey) < 0 { // as it is for one that is appended
		return t.end(), false
	}
	order := func(e entry[S, V], subkey S) int { return compare(e.subkey, subkey) }
	if t.large != nil {
		skip, _ := slices.BinarySearchFunc(t.large.all[p.leaf:len(t.large.all)-1], subkey, func(l leaf[S, V], subkey S) int {
			return compare(l.entries[len(l.entries)-1].subkey, subkey)
		})
		p.leaf += skip
	}
	var found bool
	entries := t.leaf(p.leaf)
	if p.at, found = slices.BinarySearchFunc(entries, subkey, order); p.at == len(entries) {
		return t.end(), false
	}
	return p, found
}

// insert adds a zero entry before p, and returns its place.
func (t *tree[S, V]) insert(p place) place {
	if p.leaf > 0 && p.leaf == t.leaves() {
		p = place{p.leaf - 1, len(t.leaf(p.leaf - 1))}
	}
	if t.large == nil {
		if len(t.small) < leafSize {
			t.small = open(t.small, p.at)
			return p
		}
		t.large, t.small = &leaves[S, V]{all: []leaf[S, V]{{t.small, true}}, size: leafSize}, nil
	}
	l := t.large
	if full := l.all[p.leaf].entries; len(full) == leafSize {
		keep := leafSize / 2
		if p.at == leafSize {
			keep = leafSize // appending leaves full leaves behind
		}
		l.all = slices.Insert(l.all, p.leaf+1, leaf[S, V]{slices.Clone(full[keep:]), true})
		clear(full[keep:])
		if l.all[p.leaf].entries = full[:keep]; p.at >= keep {
			p = place{p.leaf + 1, p.at - keep}
		}
	}
	l.all[p.leaf].entries = open(l.all[p.leaf].entries, p.at)
	l.size++
	return p
}

func open[E any](entries []E, at int) []E {
	var zero E
	entries = append(entries, zero)
	if at < len(entries)-1 {
		copy(entries[at+1:], entries[at:])
		entries[at] = zero
	}
	return entries
}

// remove deletes n entries of one leaf from p on, and returns the place after them.
func (t *tree[S, V]) remove(p place, n int) place {
	entries := t.leaf(p.leaf)
	kept := p.at + copy(entries[p.at:], entries[p.at+n:])
	clear(entries[kept:])
	if entries = entries[:kept]; cap(entries) > 16 && kept < cap(entries)/4 {
		entries = append(make([]entry[S, V], 0, 2*kept), entries...)
	}
	if l := t.large; l == nil {
		t.small = entries
	} else if l.size -= n; kept > 0 {
		l.all[p.leaf].entries = entries
	} else if l.all = slices.Delete(l.all, p.leaf, p.leaf+1); l.size == 0 {
		t.large = nil
	}
	if kept > 0 && p.at == kept {
		return place{p.leaf + 1, 0}
	}
	return p
}

// reset empties the tree. A small array stays for the next entries, so that a key
// which fills and empties allocates nothing.
func (t *tree[S, V]) reset() {
	clear(t.small)
	if t.small, t.large = t.small[:0], nil; cap(t.small) > 16 {
		t.small = nil
	}
}
