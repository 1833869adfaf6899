package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/store/local"
	"github.com/weir/weir/internal/unkeyed"
	"github.com/weir/weir/internal/watermark"
)

// A Context is one subtask of one operator, for one attempt. The operator's setup
// function declares its inputs, outputs, state and hooks on it.
type Context struct {
	Index, Parallelism int
	Lists              *unkeyed.Registry
	// Restored says, from the open hooks on, whether state came from a snapshot.
	Restored bool
	// AllInputsTimed makes it a mistake for any input to lack event time.
	AllInputsTimed bool
	// TimeOptional says that event-time timers only serve to see the end of input.
	TimeOptional bool
	// PacesInput says that the worker's Room and Drained count, so that the
	// operator must start a chain.
	PacesInput bool
	// HoldBack is how far a keyed operator's output may lag behind its watermark, in milliseconds.
	HoldBack int64

	OnOpen, OnClose []func(context.Context) error
	OnSnapshot      []func(connector.Barrier) error
	OnComplete      []func(checkpoint uint64) error
	// OnEnd hooks run when all input has ended and all timers have fired.
	OnEnd []func() error
	// AfterBatch runs when a keyed operator has had a batch, with no current key.
	AfterBatch func()
	// OnProgress takes over the duty of passing progress on, with [Context.Announce].
	OnProgress func(Progress)
	Worker     Worker

	op    *operator
	task  *task
	label string
	space *keyed.Space
	shelf *local.Shelf // nil without local copies of keyed state
	// time points at the event time of the record or timer being processed: in the
	// space if there is one, and otherwise at ownTime.
	time    *int64
	ownTime int64

	names  []string // of states
	errs   []error  // in declarations
	ended  bool     // its end hooks have run
	sealed bool     // setup has returned

	inlets   map[*Input]inlet
	outputs  []output
	chained  []*Context
	senders  []sender
	progress Progress // of the input
	passed   Progress // of the output
	withheld Progress

	activity activity
	in, out  atomic.Int64 // records

	_ cpu.CacheLinePad
}

// Progress is how far a stream has come in event time.
type Progress struct {
	Watermark int64
	Idle      bool
	// Vacant says that it is idle only for want of a split. It then holds back no other subtask of its
	// source, but the source as a whole still holds back other sources.
	Vacant bool
	// Reached is how far a stream that has ended had come before. It counts where
	// all other inputs are idle.
	Reached int64
	// Beat is the latest mark of [Context.Beat] that has come by every way, or zero.
	Beat int64
}

var startOfTime = Progress{Watermark: watermark.None, Reached: watermark.None}

// after returns p, made no earlier than before.
func (p Progress) after(before Progress) Progress {
	if p.Watermark = max(p.Watermark, before.Watermark); p.Watermark != watermark.End {
		p.Reached = p.Watermark
	} else if before.Watermark == watermark.End && p.Reached < before.Reached {
		p.Reached = before.Reached
	}
	p.Beat = max(p.Beat, before.Beat)
	return p
}

// A Worker is an operator that has work of its own, besides its input's.
type Worker interface {
	// Work handles at most limit items, and reports whether it did anything.
	Work(limit int) bool
	// Room returns how many records the operator can take now.
	Room() int
	// Drained reports that nothing is under way, so that the end of input may pass.
	Drained() bool
	// NextWork returns when Work should next be called, or zero if only [Context.Wake]
	// or input can give it any.
	NextWork() time.Time
}

func newContext(op *operator, t *task, index, parallelism int) *Context {
	c := &Context{
		Index: index, Parallelism: parallelism, op: op, task: t, label: op.String(),
		ownTime: watermark.None, inlets: map[*Input]inlet{}, progress: startOfTime, passed: startOfTime,
	}
	c.time = &c.ownTime
	c.Lists = &unkeyed.Registry{Host: c, Index: index, Parallelism: parallelism, ObjectReuse: t.settings.ObjectReuse}
	return c
}

// probing reports that this setup only serves to plan the job.
func (c *Context) probing() bool { return c.task.graph != nil }

func (c *Context) setup() error {
	c.task.catch(func() {
		defer c.task.guard(c.label)
		c.op.Setup(c)
	})
	c.sealed = true
	if c.task.err == nil && !c.probing() && !slices.Equal(c.names, c.op.probe.names) {
		c.Refuse(fmt.Errorf("it declared the states %q, but %q before: setup must declare the same each time", c.names, c.op.probe.names))
	}
	return fault.Permanent(errors.Join(append(c.errs, c.task.err)...))
}

// Refuse records a mistake in the operator's setup.
func (c *Context) Refuse(err error) {
	switch {
	case c.sealed && c.task.running:
		c.Fail(fault.Permanent(err))
	case c.probing():
		c.task.graph.errorAt(Site(), fmt.Errorf("%s: %w", c.label, err))
	default:
		c.errs = append(c.errs, fmt.Errorf("%s: %w", c.label, err))
	}
}

// Declaring refuses what is declared too late to have an effect.
func (c *Context) Declaring(what string) {
	if c.sealed {
		c.Refuse(fmt.Errorf("%s must be declared in the setup function, not while the job runs", what))
	}
}

// Declare reserves the name of a state, or refuses it.
func (c *Context) Declare(name string, err error) {
	c.Declaring(fmt.Sprintf("state %q", name))
	switch {
	case name == "":
		c.Refuse(errors.New("a state or timer needs a name"))
	case slices.Contains(c.names, name):
		c.Refuse(fmt.Errorf("state %q is declared twice", name))
	case err != nil:
		c.Refuse(fmt.Errorf("state %q: %w", name, err))
	}
	c.names = append(c.names, name)
}

// Fail fails the task in this operator's name, and does not return.
func (c *Context) Fail(err error) { c.task.fail(fmt.Errorf("%s: %w", c.label, err)) }

// Check fails the task if err is not nil.
func (c *Context) Check(err error) {
	if err != nil {
		c.Fail(err)
	}
}

// Name returns the operator's name.
func (c *Context) Name() string { return c.op.Name }

// Time returns the event time of the record or timer being processed.
func (c *Context) Time() int64 { return *c.time }

// BoundedTime is [Context.Time] for an operator that cannot do without one.
func (c *Context) BoundedTime() int64 {
	if *c.time < -watermark.Limit || *c.time > watermark.Limit {
		c.refuseTime()
	}
	return *c.time
}

func (c *Context) refuseTime() {
	if *c.time == watermark.None {
		c.Fail(fault.Permanentf("a record has no event time, as when a processing-time timer emits it: use EmitAt, or weir.AssignTime"))
	}
	c.Fail(fault.Permanentf("a record has a time too far off, as when a global window emits it"))
}

// Now returns the processing time, which is read once for each batch.
func (c *Context) Now() time.Time { return c.task.now }

// Watermark returns the input's watermark, for the current key if there is one.
func (c *Context) Watermark() int64 {
	if c.space != nil {
		return c.space.Watermark()
	}
	return c.progress.Watermark
}

// Place returns where record i of the batch in hand was read, or nothing if that is not
// known. The batch must have come unchanged from the source that heads the chain.
func (c *Context) Place(i int) string {
	if c.task.locator == nil {
		return ""
	}
	return c.task.locator.Locate(c.task.emitted + i)
}

// Wake makes the task call its workers soon. Any goroutine may call it.
func (c *Context) Wake() { c.task.waker.wake() }

// Logger returns a logger that names the operator and the subtask.
func (c *Context) Logger() *slog.Logger {
	return c.task.log.With("operator", c.op.Name, "subtask", c.Index)
}

// Metric returns this subtask's cell of a metric, which outlives restarts.
func (c *Context) Metric(name string) *metrics.Cell {
	return c.task.metrics.Cell(metrics.Key{Operator: c.op.Name, Name: name}, c.Index)
}

// ConnectorTask describes this subtask to a connector.
func (c *Context) ConnectorTask() *connector.Task {
	owner := c.task.owner
	owner.Subtask = c.Index
	return &connector.Task{
		Job: c.task.job, Operator: c.op.Name, Owner: owner, Parallelism: c.Parallelism, Logger: c.Logger(),
		CheckpointInterval: c.task.settings.Interval, CheckpointTimeout: c.task.settings.Timeout,
	}
}

// call runs some of the operator's code, and passes on what that emitted.
func (c *Context) call(f func() error) {
	defer c.task.guard(c.label)
	before := c.task.meter.turn(c.activity)
	c.Check(f())
	c.flush()
	c.task.meter.turn(before)
}

// checkOpen refuses records that the operator might hold back for ever.
func (c *Context) checkOpen() {
	if c.ended && len(c.OnEnd) > 0 {
		c.Fail(fault.Permanentf("it got records after its OnEnd hook ran: an operator before it that emits in OnSnapshot must do so in OnEnd too"))
	}
}

// end runs the end hooks, and then lets time end downstream.
func (c *Context) end() {
	for _, hook := range c.OnEnd {
		c.call(hook)
	}
	if c.ended = true; c.withheld.Watermark == watermark.End {
		c.Announce(c.withheld)
	}
}

// work gives the operator's worker a turn.
func (c *Context) work() (worked bool) {
	c.call(func() error { worked = c.Worker.Work(c.task.slice); return nil })
	return worked
}

func (c *Context) flush() {
	for _, out := range c.outputs {
		out.flush()
	}
}

// advance tells the operator of its input's progress.
func (c *Context) advance(p Progress) {
	if p = p.after(c.progress); p == c.progress {
		return
	}
	if c.progress = p; c.OnProgress == nil {
		c.Announce(p)
		return
	}
	defer c.task.guard(c.label)
	c.OnProgress(p)
}

// Announce sends progress downstream, behind all that was emitted.
func (c *Context) Announce(p Progress) {
	if p.Watermark == watermark.End && len(c.OnEnd) > 0 && !c.ended {
		c.withheld, p.Watermark = p, p.Reached // or what the hooks emit would be late
	}
	if p = p.after(c.passed); p == c.passed {
		return
	}
	c.passed = p
	c.flush()
	for _, next := range c.chained {
		next.advance(p)
	}
	for _, s := range c.senders {
		s.mark(p)
	}
}

func (c *Context) describe() checkpoint.Operator {
	d := checkpoint.Operator{Name: c.op.Name}
	c.Lists.Describe(&d)
	if c.space != nil {
		c.space.Describe(&d)
	}
	return d
}

// A Scope gives access to a context without exposing it: only a type that embeds
// a [Handle] can be one.
type Scope interface{ subtask() *Context }

// A Handle implements [Scope].
type Handle struct{ context *Context }

func (h Handle) subtask() *Context { return h.context }

// HandleOf returns the handle of c.
func HandleOf(c *Context) Handle { return Handle{c} }

// ContextOf returns the context behind a scope.
func ContextOf(s Scope) *Context { return s.subtask() }
