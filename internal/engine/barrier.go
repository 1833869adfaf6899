package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/connector"
)

// A barrier is a checkpoint's cut through the streams, and the way to pass it.
type barrier struct {
	connector.Barrier
	// blocks says that an input which has delivered it waits for the others. If
	// not, the checkpoint may cover records from after it: at least once.
	blocks bool
	// overtakes is when it stops waiting behind records, or zero if it never does.
	overtakes time.Time
}

// An alignment decides when a task with several inputs cuts. It holds no channel.
type alignment struct {
	inputs  []barrierInput
	pending []barrier // delivered by some input and not yet cut, oldest first
	cut     uint64    // the latest checkpoint that was
}

type barrierInput struct {
	passed uint64 // the latest checkpoint whose barrier it has delivered
	blocks bool   // as that barrier did
}

func (a *alignment) blocked(input int) bool {
	return a.inputs[input].blocks && a.inputs[input].passed > a.cut
}

// deliver notes a barrier, and reports whether all inputs have now delivered it.
// All deliver the same barriers in the same order, so that is the oldest.
func (a *alignment) deliver(input int, b barrier) (aligned bool) {
	a.inputs[input] = barrierInput{b.Checkpoint, b.blocks}
	if n := len(a.pending); n == 0 || a.pending[n-1].Checkpoint < b.Checkpoint {
		a.pending = append(a.pending, b)
	}
	if slices.ContainsFunc(a.inputs, func(in barrierInput) bool { return in.passed < b.Checkpoint }) {
		return false
	}
	a.cut = b.Checkpoint
	a.pending = slices.DeleteFunc(a.pending, func(p barrier) bool { return p.Checkpoint <= a.cut })
	return true
}

// upcoming returns the next barrier to cut at, if one has been delivered or queued.
func (g *gate) upcoming() (barrier, bool) {
	if len(g.pending) > 0 {
		return g.pending[0], true
	}
	for _, in := range g.channels {
		if b, ok := in.queuedBarrier(); ok {
			return b, true
		}
	}
	return barrier{}, false
}

// overtake cuts at a barrier that is still queued, if it is unaligned and its time
// has come, and records all that it passes. It returns when to call it again at the
// latest, or zero.
//
// It waits until the barrier is queued on every input. Sent on any sooner, the barrier could
// block this task's output further down, and so the sender that has yet to queue it.
func (g *gate) overtake(now time.Time) time.Time {
	b, ok := g.upcoming()
	if !ok || b.overtakes.IsZero() || now.Before(b.overtakes) {
		return b.overtakes
	}
	for i, in := range g.channels {
		if g.inputs[i].passed < b.Checkpoint && (!in.overtakable || in.barriers.Load() == 0) {
			return time.Time{}
		}
	}
	g.head.task.cut(b, func() {
		for i, in := range g.channels {
			if g.inputs[i].passed >= b.Checkpoint {
				continue
			}
			if g.packet != nil && g.from == i {
				g.record(i, g.packet, g.position)
			}
			for _, p := range in.pullBarrier() {
				g.record(i, p, 0)
			}
			g.deliver(i, b)
		}
	})
	return now // another may be waiting
}

// record saves a packet's records from a position on.
func (g *gate) record(input int, p *packet, from int) {
	if p.kind == dataPacket {
		g.unpack(input, p)
		g.head.recordInFlight(g.channels[input].input, p, from)
	}
}
