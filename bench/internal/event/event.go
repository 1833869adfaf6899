// Package event holds the event formulas and the hash of WORKLOADS.md.
package event

// An Event is one element of the input that all workloads share.
type Event struct {
	R, G   uint64 // independent random numbers, for keys and choices
	Amount uint64
	Time   uint64 // in milliseconds
}

// At returns event i.
func At(i uint64) Event {
	h := mix(i)
	return Event{h >> 32, mix(h), (h&0xFFFF)%1000 + 1, i/100 + (h>>16&0xFFFF)%1000}
}

// Left reports whether the event belongs to the left stream of a join.
func (e Event) Left() bool { return e.G&1 == 0 }

// Watermark is safe once a lane has emitted all its events below next.
func Watermark(next uint64) int64 { return int64(next/100) - 2 }

// Hash is the H of WORKLOADS.md.
func Hash(values ...uint64) (x uint64) {
	for _, v := range values {
		x = mix(x ^ v)
	}
	return x
}

// HashText is 64-bit FNV-1a.
func HashText(s string) uint64 {
	x := uint64(0xCBF29CE484222325)
	for i := range len(s) {
		x = (x ^ uint64(s[i])) * 0x100000001B3
	}
	return x
}

// mix is splitmix64.
func mix(x uint64) uint64 {
	z := x + 0x9E3779B97F4A7C15
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}
