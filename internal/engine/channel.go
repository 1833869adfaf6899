package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/internal/codec"
)

const (
	// A task takes no more input while one of its channels holds softLimit
	// packets. It may overdraw while it finishes the slice in hand, so that it
	// waits between records, where it can still cut and encode. Only at hardLimit
	// does it wait inside an Emit.
	softLimit = 8
	hardLimit = 32

	// With the changelog, most of a checkpoint is its barrier's wait in queues. A slow receiver
	// then lowers the soft limit to what it takes in queueTime, as measured over paceInterval.
	// Otherwise long queues serve better, since they let a gate keep its inputs level in time.
	leastLimit              = 2
	queueTime, paceInterval = 15 * time.Millisecond, 100 * time.Millisecond
)

// A packet is what a channel carries: a batch with the progress made during it, a
// barrier, or the end of input.
type packet struct {
	kind    packetKind
	size    int // records
	marks   []mark
	batch   any // the *batch[K, T] that this packet is part of
	barrier barrier
	// wire holds the records and marks of one from another process, until they are needed.
	wire []byte
}

type packetKind uint8

const (
	dataPacket packetKind = iota
	barrierPacket
	endPacket
	creditPacket // only on a link
)

// A mark is progress that holds from a position in a batch on. Riding inside the
// batch, a watermark keeps its exact place without forcing a flush.
type mark struct {
	position int
	Progress
}

// A batch holds records by column. Only a keyed one has keys and digests.
type batch[K, T any] struct {
	packet
	records []T
	times   []int64
	keys    []K
	digests []codec.Digest

	_ cpu.CacheLinePad
}

// A waker lets one task sleep until another has something for it.
type waker chan struct{}

func newWaker() waker { return make(waker, 1) }

func (w waker) wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// A channel is the queue from one subtask to another. Emptied packets travel back
// along it, so that a running job allocates none.
type channel struct {
	sender, receiver waker
	length, barriers atomic.Int32
	lowered          atomic.Int32 // the soft limit, by so much
	far              *farEnd      // nil if both subtasks are in this process

	mu     sync.Mutex
	ring   [hardLimit]*packet
	first  int
	spares []*packet
}

func (ch *channel) limit() int32 { return softLimit - ch.lowered.Load() }

func (ch *channel) full() bool { return ch.length.Load() >= ch.limit() }

// put adds a packet, for which there must be room, and returns an emptied one or nil.
func (ch *channel) put(p *packet) (spare *packet) {
	ch.mu.Lock()
	*ch.at(int(ch.length.Load())) = p
	if ch.length.Add(1); p.kind == barrierPacket {
		ch.barriers.Add(1)
	}
	if n := len(ch.spares); n > 0 && p.kind == dataPacket {
		spare, ch.spares = ch.spares[n-1], ch.spares[:n-1]
	}
	ch.mu.Unlock()
	ch.receiver.wake()
	return spare
}

func (ch *channel) at(i int) **packet { return &ch.ring[(ch.first+i)%hardLimit] }

// take removes the first packet, of which there must be one.
func (ch *channel) take() *packet {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	p := *ch.at(0)
	if *ch.at(0), ch.first = nil, (ch.first+1)%hardLimit; p.kind == barrierPacket {
		ch.barriers.Add(-1)
	}
	// Waking the sender only when half is gone lets it do a run of work each time.
	if left := ch.length.Add(-1); left == ch.limit()/2 || left == 0 || left == hardLimit-1 {
		ch.sender.wake()
	}
	if ch.far != nil {
		ch.far.credit()
	}
	return p
}

// queued returns the packets up to and including the first barrier, or nil if there is none.
func (ch *channel) queued() (packets []*packet) {
	if ch.barriers.Load() == 0 {
		return nil
	}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	for i := 0; i == 0 || packets[i-1].kind != barrierPacket; i++ {
		packets = append(packets, *ch.at(i))
	}
	return packets
}

func (ch *channel) queuedBarrier() (b barrier, ok bool) {
	if packets := ch.queued(); packets != nil {
		return packets[len(packets)-1].barrier, true
	}
	return b, false
}

// pullBarrier removes the first barrier, of which there must be one, and returns the packets before it, which stay.
func (ch *channel) pullBarrier() (before []*packet) {
	packets := ch.queued()
	n := len(packets) - 1
	ch.mu.Lock()
	*ch.at(0) = packets[n]
	for i, p := range packets[:n] {
		*ch.at(i + 1) = p
	}
	ch.mu.Unlock()
	ch.take()
	return packets[:n]
}

func (ch *channel) recycle(p *packet) {
	p.size, p.marks = 0, p.marks[:0]
	ch.mu.Lock()
	if len(ch.spares) < softLimit+2 {
		ch.spares = append(ch.spares, p)
	}
	ch.mu.Unlock()
}
