package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/store/changelog"
)

// On a link a batch is its records, each a step in time and a length before its
// encoding, then the sum of their keys' hashes, and then its marks. Keys are cheaper to
// take from the records again than to send, and the sum shows that they came out the same.
// None of this is stored, and both ends are the same program.

// A packer turns the batches of one channel into bytes, or back.
type packer interface {
	newPacket() *packet
	// pack appends p's records from a position on, and returns where it has stopped.
	pack(dst []byte, p *packet, from int) (_ []byte, to int, _ error)
	// unpack fills in the records and marks of p, which has its size.
	unpack(p *packet, data []byte) error
}

type packerOf[K comparable, T any] struct {
	key     func(T) K
	keys    *codec.Key[K]
	records *codec.Codec[T]
	decode  func([]byte, *T) error
}

func (c cargoOf[K, T]) newPacker() (_ packer, err error) {
	p := &packerOf[K, T]{key: c.key}
	if p.records, err = codec.For[T](); err == nil {
		p.decode, err = p.records.Decoder(p.records.Schema())
	}
	if err == nil && c.key != nil {
		p.keys, err = codec.NewKey[K]()
	}
	return p, err
}

func (*packerOf[K, T]) newPacket() *packet { return &newBatch[K, T]().packet }

func (c *packerOf[K, T]) pack(dst []byte, p *packet, from int) (_ []byte, to int, err error) {
	b := p.batch.(*batch[K, T])
	var before int64
	for to = from; to < b.size && len(dst) < partSize; to++ {
		var start int
		dst, start = changelog.OpenField(binary.AppendVarint(dst, b.times[to]-before))
		if dst, err = c.records.Append(dst, &b.records[to]); err != nil {
			return dst, to, err
		}
		if len(dst)-start > maxRecord {
			return dst, to, fmt.Errorf("it takes %d MB, and the limit is %d", (len(dst)-start)>>20, maxRecord>>20)
		}
		dst, before = changelog.CloseField(dst, start), b.times[to]
	}
	return binary.LittleEndian.AppendUint64(dst, c.sum(b, from, to)), to, nil
}

func (c *packerOf[K, T]) sum(b *batch[K, T], from, to int) (sum uint64) {
	for i := from; i < to && c.key != nil; i++ {
		sum += b.digests[i].Hash
	}
	return sum
}

func (c *packerOf[K, T]) unpack(p *packet, data []byte) error {
	b, r := p.batch.(*batch[K, T]), fields{data: data}
	b.records, b.times = resize(b.records, b.size), resize(b.times, b.size)
	var at int64
	for i := range b.records {
		at += r.varint()
		if err := c.decode(r.take(r.uvarint()), &b.records[i]); err != nil {
			return err
		}
		b.times[i] = at
	}
	if c.key != nil {
		b.keys, b.digests = resize(b.keys, b.size), resize(b.digests, b.size)
		for i := range b.records {
			b.keys[i] = c.key(b.records[i])
		}
		c.keys.DigestAll(b.keys, b.digests)
	}
	if sum := r.take(8); !r.bad && binary.LittleEndian.Uint64(sum) != c.sum(b, 0, b.size) {
		return errors.New("its key is not the one that it was sent by: a key must depend only on the record's stored fields")
	}
	for least := 0; len(r.data) > 0 && !r.bad; {
		m := mark{int(r.uvarint()), Progress{Watermark: r.varint(), Reached: r.varint(), Beat: r.varint(), Idle: r.uvarint() == 1, Vacant: r.uvarint() == 1}}
		r.bad = r.bad || m.position < least || m.position > b.size
		b.marks, least = append(b.marks, m), m.position
	}
	if r.bad || b.size+len(b.marks) == 0 {
		return errFrame
	}
	return nil
}

func appendMark(dst []byte, position int, p Progress) []byte {
	dst = binary.AppendUvarint(dst, uint64(position))
	dst = binary.AppendVarint(binary.AppendVarint(dst, p.Watermark), p.Reached)
	return appendFlag(appendFlag(binary.AppendVarint(dst, p.Beat), p.Idle), p.Vacant)
}

func appendFlag(dst []byte, set bool) []byte {
	if set {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// appendBarrier sends how long it is until the barrier overtakes, since clocks differ.
func appendBarrier(dst []byte, b barrier) []byte {
	dst = appendFlag(appendFlag(binary.AppendUvarint(dst, b.Checkpoint), b.Last), b.blocks)
	if b.overtakes.IsZero() {
		return dst
	}
	return binary.AppendVarint(dst, int64(time.Until(b.overtakes)))
}

func parseBarrier(data []byte) (b barrier, err error) {
	r := fields{data: data}
	if b.Checkpoint, b.Last, b.blocks = r.uvarint(), r.uvarint() == 1, r.uvarint() == 1; len(r.data) > 0 {
		b.overtakes = time.Now().Add(time.Duration(r.varint()))
	}
	if r.bad {
		return b, errFrame
	}
	return b, nil
}

// fields reads a frame's body. After one that is cut short, bad is set.
type fields struct {
	data []byte
	bad  bool
}

func (r *fields) uvarint() uint64 {
	if len(r.data) > 0 && r.data[0] < 0x80 {
		v := r.data[0]
		r.data = r.data[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(r.data)
	r.data, r.bad = r.data[max(n, 0):], r.bad || n <= 0
	return v
}

func (r *fields) varint() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (r *fields) take(n uint64) (field []byte) {
	if n > uint64(len(r.data)) {
		r.bad = true
		return nil
	}
	field, r.data = r.data[:n], r.data[n:]
	return field
}
