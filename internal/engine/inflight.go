package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unsafe"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store/changelog"
)

// Records that an unaligned barrier overtakes are stored like keyed state, by key
// group, so that a restore at any parallelism finds its own, in order for each key.
// Those without a key go under the first group of their subtask. Of a broadcast,
// the first subtask's are stored, to go with its copy of the state.
//
// A barrier never overtakes between two subtasks that are paired one to one. The
// records there are in an order that no rescale could keep.

// The kinds of input in a manifest.
const (
	alignedInput   = "aligned"
	keyedInput     = "keyed"
	rebalanceInput = "rebalance"
	broadcastInput = "broadcast"
)

// A cargo encodes the records of one input, whose type only it knows.
type cargo interface {
	schema() (codec.Schema, error)
	// recordSize is in memory, without what a record refers to.
	recordSize() int64
	// encode logs p's records from a position on, under their key's group or else the one given.
	encode(log *changelog.Log, port int, p *packet, from, group, groups int) error
	// decoder returns a function that adds a stored record to p, or to a new packet if p is nil.
	decoder(stored codec.Schema, groups int) (func(p *packet, e *changelog.Entry) (*packet, error), error)
	// newPacker returns one for a single channel between processes.
	newPacker() (packer, error)
}

type cargoOf[K comparable, T any] struct {
	key func(T) K // nil unless the input is keyed
}

func (cargoOf[K, T]) recordSize() int64 { return int64(unsafe.Sizeof(*new(T))) }

func (cargoOf[K, T]) schema() (codec.Schema, error) {
	c, err := codec.For[T]()
	if err != nil {
		return codec.Schema{}, err
	}
	return c.Schema(), nil
}

func (c cargoOf[K, T]) encode(log *changelog.Log, port int, p *packet, from, group, groups int) error {
	records, err := codec.For[T]()
	b := p.batch.(*batch[K, T])
	for i := from; i < b.size && err == nil; i++ {
		if c.key != nil {
			group = keygroup.Of(b.digests[i].Hash, groups)
		}
		entry := changelog.AppendHeader(log.Buffer(group), port, changelog.Put|changelog.Expires)
		entry = binary.AppendVarint(append(entry, 0), b.times[i]) // no key, and the time for an expiry
		entry, start := changelog.OpenField(entry)
		if entry, err = records.Append(entry, &b.records[i]); err == nil {
			log.Put(group, changelog.CloseField(entry, start))
		}
	}
	return err
}

func (c cargoOf[K, T]) decoder(stored codec.Schema, groups int) (func(*packet, *changelog.Entry) (*packet, error), error) {
	records, err := codec.For[T]()
	keys, keyErr := codec.NewKey[K]()
	if err := errors.Join(err, keyErr); err != nil {
		return nil, err
	}
	decode, err := records.Decoder(stored)
	return func(p *packet, e *changelog.Entry) (*packet, error) {
		if p == nil {
			p = &newBatch[K, T]().packet
		}
		b, n := p.batch.(*batch[K, T]), p.size
		b.records, b.times, b.size = resize(b.records, n+1), append(b.times, e.Expiry), n+1
		if err := decode(e.Value, &b.records[n]); err != nil || c.key == nil {
			return p, err
		}
		b.keys, b.digests = append(b.keys, c.key(b.records[n])), resize(b.digests, n+1)
		if keys.DigestAll(b.keys[n:], b.digests[n:]); keygroup.Of(b.digests[n].Hash, groups) != e.Group {
			return p, errors.New("a record in flight has another key now than it had")
		}
		return p, nil
	}, err
}

// fingerprint identifies the graph's shape, on which records in flight depend.
func (p *Plan) fingerprint() string {
	var shape []byte
	for _, op := range p.operators {
		shape = fmt.Appendf(shape, "%s %q", op.Kind, op.Name)
		for _, e := range op.in {
			shape = fmt.Appendf(shape, " %d %q %d %d", e.from.id, e.pipe.Name, slices.Index(op.Inputs, e.input), e.input.Route)
		}
	}
	return fmt.Sprintf("%08x", checkpoint.Checksum(shape))
}

// describeInFlight returns the manifest entry for the records on their way to op,
// and false if no barrier overtakes there.
func (l *layout) describeInFlight(op *operator) (d checkpoint.Operator, overtaken bool, err error) {
	d = checkpoint.Operator{Name: strconv.Itoa(op.id), InFlight: l.plan.fingerprint()}
	for port, in := range op.Inputs {
		state := checkpoint.State{Name: strconv.Itoa(port), Kind: alignedInput}
		if slices.ContainsFunc(op.in, func(e *edge) bool { return e.input == in && !l.pointwise(e) }) {
			state.Kind = map[Route]string{Forward: rebalanceInput, Rebalance: rebalanceInput, Broadcast: broadcastInput, byKey: keyedInput}[in.Route]
			if state.Value, err = in.cargo.schema(); err != nil {
				return d, false, fault.Permanentf("%s: unaligned checkpoints must store the records on their way to %v: %w", op.site, op, err)
			}
			overtaken = true
		}
		d.Keyed = append(d.Keyed, state)
	}
	return d, overtaken, nil
}

// checkInFlight reports why stored records in flight cannot be replayed.
func (r *Run) checkInFlight(stored *checkpoint.Operator) error {
	if !slices.ContainsFunc(stored.Subtasks, func(sub checkpoint.Subtask) bool { return len(sub.Files) > 0 }) {
		return nil
	}
	id, err := strconv.Atoi(stored.Name)
	if err != nil || stored.InFlight != r.plan.fingerprint() || id < 0 || id >= len(r.plan.operators) {
		return errors.New("it is unaligned, and its records in flight fit only the same operators: stop the old job cleanly, or take a savepoint")
	}
	_, err = r.plan.operators[id].decoders(stored, r.keyGroups)
	return err
}

func (op *operator) decoders(stored *checkpoint.Operator, groups int) ([]func(*packet, *changelog.Entry) (*packet, error), error) {
	decoders := make([]func(*packet, *changelog.Entry) (*packet, error), len(stored.Keyed))
	for port, state := range stored.Keyed {
		if state.Kind == alignedInput || port >= len(op.Inputs) {
			continue
		}
		var err error
		if decoders[port], err = op.Inputs[port].cargo.decoder(state.Value, groups); err != nil {
			return nil, fault.Permanentf("the records in flight to %v: %w", op, err)
		}
	}
	return decoders, nil
}

// recordInFlight logs records that a barrier overtakes, from a position in a packet on.
func (c *Context) recordInFlight(in *Input, p *packet, from int) {
	if in.Route != Broadcast || c.Index == 0 {
		c.call(func() error {
			return fault.Permanent(in.cargo.encode(c.task.inFlight, slices.Index(c.op.Inputs, in), p, from, c.groups().From, c.task.keyGroups))
		})
	}
}

// A replay is restored records that an operator has yet to take.
type replay struct {
	to       *Context
	input    *Input
	packet   *packet
	position int
}

// loadInFlight queues this subtask's share of the stored records: first those of
// broadcasts, so that the state is as far as any subtask's was.
func (c *Context) loadInFlight(stored *checkpoint.Operator) error {
	t := c.task
	decoders, err := c.op.decoders(stored, t.keyGroups)
	if err != nil {
		return err
	}
	load := func(groups keygroup.Range, broadcast bool) error {
		for f := range stored.Files() {
			err := changelog.Scan(t.ctx, t.from.reader, f, groups, func(e *changelog.Entry) (err error) {
				if e.State >= len(decoders) || decoders[e.State] == nil {
					return fmt.Errorf("%w: a record for input %d, which has none", fault.ErrCorrupt, e.State)
				}
				in, last := c.op.Inputs[e.State], len(t.replays)-1
				if (in.Route == Broadcast) != broadcast {
					return nil
				}
				if last < 0 || t.replays[last].to != c || t.replays[last].input != in || t.replays[last].packet.size == maxBatch {
					t.replays, last = append(t.replays, replay{to: c, input: in}), last+1
				}
				t.replays[last].packet, err = decoders[e.State](t.replays[last].packet, e)
				return fault.Permanent(err)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := load(keygroup.Range{To: 1}, true); err != nil {
		return err
	}
	return load(c.groups(), false)
}

// replay delivers a slice of the restored records, and reports whether it did
// anything. Until all are through, the task takes no other input and no barrier.
func (t *task) replay() (worked bool) {
	r, room := &t.replays[0], t.slice
	if r.to.Worker != nil {
		worked, room = r.to.work(), min(room, r.to.Worker.Room())
	}
	if room == 0 {
		return worked
	}
	from := r.position
	r.position = min(from+room, r.packet.size)
	t.filled = r.position < r.packet.size
	if r.to.inlets[r.input].deliver(r.packet, from, r.position); r.position == r.packet.size {
		*r, t.replays = replay{}, t.replays[1:]
	}
	return true
}
