package engine

import (
	"time"

	"github.com/weir/weir/internal/watermark"
)

// A gate is the input side of a task: it takes packets from its channels, merges
// their watermarks and aligns their barriers.
type gate struct {
	head     *Context
	channels []*gateInput
	turn     int
	taken    uint // packets
	open     int  // inputs that have not ended
	alignment
	processed int64 // bytes of records, since it began to align

	paced time.Time // when its channels' limits were last set

	// The batch being delivered, and how far that has come.
	from           int
	packet         *packet
	position, mark int
}

type gateInput struct {
	*channel
	edge        *edge
	input       *Input
	deliver     func(p *packet, from, to int)
	timed       bool // it has a say in the watermark
	overtakable bool
	taken       int // packets, since the gate was paced
	progress    watermark.Input
	vacant      bool
	beat        int64
	loading     *latch // counted down when the input first ends or goes idle
}

// step delivers at most limit records or one piece of control, and reports whether
// there was anything to deliver.
func (g *gate) step(limit int) bool {
	if g.packet == nil && !g.next() {
		return false
	}
	switch p := g.packet; p.kind {
	case barrierPacket:
		// What a snapshot hook emitted after the end of input has no later chance.
		if w := g.head.Worker; p.barrier.Last && g.head.ended && w != nil && !w.Drained() {
			return false
		}
		t := g.head.task
		t.meter.change(func() { t.meter.passage(p.barrier.Checkpoint) })
		if g.packet = nil; g.deliver(g.from, p.barrier) {
			t.cut(p.barrier, nil)
		}
	case endPacket:
		g.packet = nil
		g.open--
		g.progressed(g.channels[g.from], Progress{Watermark: watermark.End, Reached: watermark.None})
	default:
		return g.deliverSome(limit)
	}
	return true
}

// fairShare says that one packet in so many is taken by turns.
const fairShare = 8

// next takes a packet. Most come from the input that is furthest behind in event
// time, since what the others bring only waits in state for that one. The rest go
// by turns, so that none starves.
func (g *gate) next() bool {
	chosen := -1
	g.taken++
	for n := range g.channels {
		i := (g.turn + n) % len(g.channels)
		if g.blocked(i) || g.channels[i].length.Load() == 0 {
			continue
		}
		if g.taken%fairShare == 0 {
			chosen, g.turn = i, i+1
			break
		}
		if chosen < 0 || g.channels[i].progress.At < g.channels[chosen].progress.At {
			chosen = i
		}
	}
	if chosen < 0 {
		return false
	}
	g.from, g.packet, g.position, g.mark = chosen, g.channels[chosen].take(), 0, 0
	g.channels[chosen].taken++
	g.pace(g.head.task.now)
	g.unpack(chosen, g.packet)
	return true
}

// pace fits the queues to the rate at which they are emptied. That of a channel from another
// process is the sender's, and stays as it is to cover the round trip.
func (g *gate) pace(now time.Time) {
	passed := now.Sub(g.paced)
	if passed < paceInterval || !g.head.task.settings.Changelog.Enabled {
		return
	}
	for _, in := range g.channels {
		if !g.paced.IsZero() {
			in.lowered.Store(int32(softLimit - min(max(time.Duration(in.taken)*queueTime/passed, leastLimit), softLimit)))
		}
		in.taken = 0
	}
	g.paced = now
}

func (g *gate) deliverSome(limit int) bool {
	in, p, end := g.channels[g.from], g.packet, g.packet.size
	if g.mark < len(p.marks) {
		end = p.marks[g.mark].position
	}
	if g.position < end {
		if limit == 0 {
			return false
		}
		from := g.position
		g.position = min(end, from+limit)
		g.head.task.filled = g.position < end
		if in.deliver(p, from, g.position); len(g.pending) > 0 {
			g.processed += int64(g.position-from) * in.input.cargo.recordSize()
		}
	} else {
		g.progressed(in, p.marks[g.mark].Progress)
		g.mark++
	}
	if g.position == p.size && g.mark == len(p.marks) {
		in.recycle(p)
		g.packet = nil
	}
	return true
}
