package engine

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/watermark"
)

const (
	// A batch holds at most maxBatch records, and fewer if they are so large that
	// it would crowd the CPU's cache.
	maxBatch      = 1024
	maxBatchBytes = 128 << 10
)

func batchSize[T any]() int {
	var record T
	return min(max(maxBatchBytes/int(unsafe.Sizeof(record)+1), 16), maxBatch)
}

// A Receiver takes a batch. It owns the records from then on, but must neither
// change nor keep the slices.
type Receiver[T any] func(records []T, times []int64)

// An inlet is how an operator takes one of its inputs.
type inlet struct {
	// receiver is a Receiver[T], for an operator that is chained.
	receiver any
	// deliver takes part of a packet, for one that heads its chain.
	deliver func(p *packet, from, to int)
}

// output is what a context needs of an [Output] whose type it does not know.
type output interface {
	flush()
	// attach adds a Receiver[T] if this is the output of pipe.
	attach(pipe *Pipe, receiver any, borrows bool)
}

// An Output is an operator subtask's end of a pipe.
type Output[T any] struct {
	records []T
	times   []int64
	size    int
	time    *int64
	copier  *codec.Copier[T] // nil when assignment copies enough

	c         *Context
	pipe      *Pipe
	receivers []Receiver[T]
	borrowers []Receiver[T]
	spare     []T

	_ cpu.CacheLinePad
}

// NewOutput declares that the operator emits into pipe.
func NewOutput[T any](c *Context, pipe *Pipe) *Output[T] {
	c.Declaring("an output")
	for _, out := range c.outputs {
		if same, ok := out.(*Output[T]); ok && same.pipe == pipe {
			return same
		}
	}
	if c.probing() {
		pipe.producers = append(pipe.producers, c.op.Node)
	} else if !slices.Contains(pipe.producers, c.op.Node) {
		c.Refuse(errors.New("setup must declare the same side outputs each time"))
	}
	o := &Output[T]{c: c, pipe: pipe, size: batchSize[T](), time: c.time, copier: CopierFor[T](c)}
	c.outputs = append(c.outputs, o)
	return o
}

// CopierFor returns the copier that keeps records of type T from being shared, or
// nil if they need none.
func CopierFor[T any](c *Context) *codec.Copier[T] {
	if copier := codec.CopierFor[T](); copier.HasRefs() && !c.task.settings.ObjectReuse {
		return copier
	}
	return nil
}

// Detach makes records share nothing with what they were copied from.
func Detach[T any](c *Context, copier *codec.Copier[T], records []T) {
	for i := 0; copier != nil && i < len(records); i++ {
		if err := copier.Detach(&records[i]); err != nil {
			c.Fail(fault.Permanentf("copy a record: %w", err))
		}
	}
}

// Emit sends a copy of v on, with the time of the record or timer being processed.
func (o *Output[T]) Emit(v T) { o.EmitAt(v, *o.time) }

// EmitAt sends a copy of v on, with the given event time.
func (o *Output[T]) EmitAt(v T, time int64) {
	o.records = append(o.records, v)
	o.times = append(o.times, time)
	if o.copier != nil {
		Detach(o.c, o.copier, o.records[len(o.records)-1:])
	}
	if len(o.records) >= o.size {
		o.flush()
	}
}

// Together keeps the next n records in one batch.
func (o *Output[T]) Together(n int) {
	if len(o.records)+n > o.size {
		o.flush()
	}
}

// Push sends on a batch that nothing else refers to. What was emitted must have
// been flushed.
func (o *Output[T]) Push(records []T, times []int64) {
	if len(records) == 0 {
		return
	}
	o.c.out.Add(int64(len(records)))
	for _, receive := range o.borrowers {
		receive(records, times)
	}
	for i, receive := range o.receivers {
		if o.copier == nil || i == len(o.receivers)-1 {
			receive(records, times)
			continue
		}
		o.spare = append(o.spare[:0], records...)
		Detach(o.c, o.copier, o.spare)
		receive(o.spare, times)
	}
}

func (o *Output[T]) flush() {
	records, times := o.records, o.times
	o.records, o.times = records[:0], times[:0]
	o.Push(records, times)
}

func (o *Output[T]) attach(pipe *Pipe, receiver any, borrows bool) {
	if pipe == o.pipe && borrows {
		o.borrowers = append(o.borrowers, receiver.(Receiver[T]))
	} else if pipe == o.pipe {
		o.receivers = append(o.receivers, receiver.(Receiver[T]))
	}
}

// Consume declares how the operator takes an input that is not keyed. An input
// that the node does not list yet is added to it.
func Consume[T any](c *Context, in *Input, receive Receiver[T]) {
	guarded := Receiver[T](func(records []T, times []int64) {
		defer c.task.guard(c.label)
		c.checkOpen()
		c.in.Add(int64(len(records)))
		before := c.task.meter.turn(c.activity)
		receive(records, times)
		c.flush()
		c.task.meter.turn(before)
	})
	c.addInlet(in, inlet{guarded, func(p *packet, from, to int) {
		b := p.batch.(*batch[struct{}, T])
		guarded(b.records[from:to], b.times[from:to])
	}})
}

// ConsumeEach is [Consume] for code that takes one record at a time.
func ConsumeEach[T any](c *Context, in *Input, process func(T) error) {
	Consume(c, in, func(records []T, times []int64) {
		for i := range records {
			*c.time = times[i]
			if err := process(records[i]); err != nil {
				c.Fail(err)
			}
		}
		*c.time = watermark.None
	})
}

func (c *Context) addInlet(in *Input, way inlet) {
	c.Declaring("an input")
	if !slices.Contains(c.op.Inputs, in) {
		if !c.probing() {
			c.Refuse(errors.New("setup must view the same broadcasts each time"))
			return
		}
		c.op.Inputs = append(c.op.Inputs, in)
	}
	c.inlets[in] = way
}
