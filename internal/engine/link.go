package engine

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/weir/weir/internal/fault"
)

// A channel between two processes has a half in each. The sender's half only counts
// packets, from when they are sent until the receiver gives credit for them. So the same
// limits hold as in one process, the receiver always has room, and a link is never held
// up by one of its channels. Barriers wait in the receiver's half, where they can overtake.

// A Network connects the hosts of a job.
type Network interface {
	// Connect returns the stream that a peer gets for the same name. One of the two dials.
	// The stream ends with ctx, and fails if the peer cannot be reached.
	Connect(ctx context.Context, peer Peer, name string, dial bool) (io.ReadWriteCloser, error)
}

const (
	// A frame is a channel's number, a packet's kind, a count and the length of a body.
	frameHeader = 4 + 1 + 4 + 4
	// A batch is sent in parts of about partSize, and no record may exceed maxRecord.
	partSize, maxRecord = 1 << 20, 64 << 20
	maxBody             = 2 * maxRecord

	creditStep = softLimit / 2
	// linkGrace is how long a broken link waits for the coordinator, who may know why.
	linkGrace = time.Second
)

// A link carries all channels between two hosts of an attempt, both ways.
type link struct {
	a        *attempt
	peer     int
	channels []*channel

	mu     sync.Mutex
	unsent []byte // credits bound it
	filled waker
}

// A farEnd is what a half of a channel knows of the other.
type farEnd struct {
	*link
	packer
	number int
	frame  []byte  // of the sender
	owed   int     // by the receiver
	next   *packet // for the link to fill
}

func (a *attempt) linkTo(slot int) *link {
	peer := a.placement[slot]
	if a.links[peer] == nil {
		a.links[peer] = &link{a: a, peer: peer, filled: newWaker()}
	}
	return a.links[peer]
}

func (l *link) add(ch *channel, in *Input) error {
	p, err := in.cargo.newPacker()
	ch.far, l.channels = &farEnd{link: l, packer: p, number: len(l.channels)}, append(l.channels, ch)
	return err
}

// send queues a frame, whose body follows room for its header.
func (f *farEnd) send(frame []byte, kind packetKind, count int) {
	binary.LittleEndian.PutUint32(frame, uint32(f.number))
	frame[4] = byte(kind)
	binary.LittleEndian.PutUint32(frame[5:], uint32(count))
	binary.LittleEndian.PutUint32(frame[9:], uint32(len(frame)-frameHeader))
	f.mu.Lock()
	f.unsent = append(f.unsent, frame...)
	f.mu.Unlock()
	f.filled.wake()
}

// credit notes that the receiver has taken a packet.
func (f *farEnd) credit() {
	if f.owed++; f.owed == creditStep {
		var frame [frameHeader]byte
		f.send(frame[:], creditPacket, f.owed)
		f.owed = 0
	}
}

// transmit sends a packet to another process, and returns it emptied if it is a batch.
func (o *outlet) transmit(ch *channel, p *packet) (spare *packet) {
	f, marks := ch.far, p.marks
	for from, to := 0, 0; ; from = to {
		f.frame = resize(f.frame, frameHeader)
		switch p.kind {
		case barrierPacket:
			f.frame = appendBarrier(f.frame, p.barrier)
		case dataPacket:
			var err error
			if f.frame, to, err = f.pack(f.frame, p, from); err != nil {
				o.from.Fail(fault.Permanentf("send a record to another worker: %w", err))
			}
			for ; len(marks) > 0 && marks[0].position <= to; marks = marks[1:] {
				f.frame = appendMark(f.frame, marks[0].position-from, marks[0].Progress)
			}
		}
		o.awaitRoom(ch)
		ch.length.Add(1)
		if f.send(f.frame, p.kind, to-from); p.kind != dataPacket {
			return nil
		}
		if to == p.size {
			p.size, p.marks = 0, p.marks[:0]
			return p
		}
	}
}

// unpack decodes a packet from another process, unless that has been done.
func (g *gate) unpack(input int, p *packet) {
	if len(p.wire) > 0 {
		g.head.call(func() error {
			wire := p.wire
			if p.wire = p.wire[:0]; len(wire) > 2*partSize {
				p.wire = nil
			}
			if err := g.channels[input].far.unpack(p, wire); err != nil {
				return fault.Permanentf("a record from another worker: %w", err)
			}
			return nil
		})
	}
}

func (l *link) run() {
	a, peer := l.a, l.a.peers[l.peer]
	name := fmt.Sprintf("%s-%d-%d-%d-%d-%d", a.owner.Run, a.owner.Epoch, a.owner.Attempt, a.region, min(a.self, l.peer), max(a.self, l.peer))
	stream, err := a.host.Network.Connect(a.ctx, peer, name, a.self < l.peer)
	if err == nil {
		a.routines.Go(func() { l.write(stream) })
		err = l.read(bufio.NewReaderSize(stream, 64<<10))
		_ = stream.Close()
	}
	select {
	case <-time.After(linkGrace):
		a.cancel(fmt.Errorf("the link from worker %q to %q at %s broke: %w", a.peers[a.self].Name, peer.Name, peer.Address, err))
	case <-a.ctx.Done():
	}
}

// write leaves it to the reader to notice a failure.
func (l *link) write(stream io.Writer) {
	for sending := []byte(nil); ; {
		select {
		case <-l.filled:
		case <-l.a.ctx.Done():
			return
		}
		l.mu.Lock()
		sending, l.unsent = l.unsent, sending[:0]
		l.mu.Unlock()
		if _, err := stream.Write(sending); err != nil {
			return
		}
	}
}

var errFrame = errors.New("it sent a malformed frame")

func (l *link) read(stream io.Reader) error {
	for header := make([]byte, frameHeader); ; {
		if _, err := io.ReadFull(stream, header); err != nil {
			return err
		}
		number, kind := int(binary.LittleEndian.Uint32(header)), packetKind(header[4])
		count, size := int(binary.LittleEndian.Uint32(header[5:])), int(binary.LittleEndian.Uint32(header[9:]))
		if uint(number) >= uint(len(l.channels)) || uint(count) > maxBatch || uint(size) > maxBody || kind > creditPacket {
			return errFrame
		}
		ch := l.channels[number]
		if sends := ch.sender != nil; sends != (kind == creditPacket) || !sends && ch.length.Load() >= hardLimit {
			return errFrame
		} else if sends {
			ch.length.Add(int32(-count))
			ch.sender.wake()
		} else if err := ch.receive(stream, kind, count, size); err != nil {
			return err
		}
	}
}

func (ch *channel) receive(stream io.Reader, kind packetKind, count, size int) (err error) {
	p := ch.far.next
	if kind != dataPacket {
		p = &packet{kind: kind}
	} else if p == nil {
		p = ch.far.newPacket()
	}
	p.size, p.wire = count, resize(p.wire, size)
	if _, err := io.ReadFull(stream, p.wire); err != nil {
		return err
	}
	if kind == dataPacket {
		ch.far.next = ch.put(p)
		return nil
	}
	if kind == barrierPacket {
		p.barrier, err = parseBarrier(p.wire)
	}
	if p.wire = nil; err == nil {
		ch.put(p)
	}
	return err
}
