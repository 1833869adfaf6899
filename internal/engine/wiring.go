package engine

import (
	"slices"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/watermark"
)

// wire sets up the attempt's operator subtasks and connects them.
func (a *attempt) wire() error {
	env := a.host.environment
	heading := map[*operator][]*task{}
	for _, id := range a.regions[a.region] {
		if place := a.places[id]; a.here(place.index) {
			t := &task{environment: env, attempt: a, taskPlace: place, waker: newWaker()}
			a.tasks, heading[place.head] = append(a.tasks, t), append(heading[place.head], t)
		}
	}
	contexts := map[subtask]*Context{}
	for _, op := range a.plan.operators {
		for _, t := range heading[a.placeOf(op, 0).head] {
			c := newContext(op, t, t.index, a.parallelism(op))
			if err := c.setup(); err != nil {
				return err
			}
			c.activity = firstOperator + activity(len(t.chain))
			if t.chain = append(t.chain, c); c.Worker != nil {
				t.workers = append(t.workers, c)
			}
			if slices.ContainsFunc(op.Inputs, func(in *Input) bool { _, ok := c.inlets[in]; return !ok }) {
				return fault.Permanentf("%v: setup must view the same broadcasts each time", op)
			}
			contexts[subtask{op, t.index}] = c
		}
	}
	for _, id := range a.regions[a.region] {
		for _, op := range a.plan.operators {
			if place := a.places[id]; a.first[op] == a.first[place.head] {
				for _, e := range op.out {
					if err := a.connect(e, place.index, contexts); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

type subtask struct {
	op    *operator
	index int
}

// connect makes this host's ends of the channels from one subtask. Both hosts of a link
// come upon its channels in the same order.
func (a *attempt) connect(e *edge, index int, contexts map[subtask]*Context) error {
	from, first, end := contexts[subtask{e.from, index}], 0, a.parallelism(e.to)
	if a.pointwise(e) {
		first, end = index, index+1
	}
	if a.chained(e.to) {
		if to := contexts[subtask{e.to, index}]; from != nil {
			from.attach(e.pipe, to.inlets[e.input].receiver, e.input.Borrows)
			from.chained = append(from.chained, to)
		}
		return nil
	}
	o := outlet{from: from, route: e.input.Route, batchBytes: a.batchLimit}
	for i := first; i < end; i++ {
		if from == nil && !a.here(i) {
			continue
		}
		var err error
		ch, to := &channel{}, contexts[subtask{e.to, i}]
		if from != nil {
			ch.sender, o.channels = from.task.waker, append(o.channels, ch)
		} else {
			err = a.linkTo(index).add(ch, e.input)
		}
		if to != nil {
			ch.receiver = to.task.waker
			to.listen(e, ch)
		} else {
			err = a.linkTo(i).add(ch, e.input)
		}
		if err != nil {
			return err
		}
	}
	if from != nil {
		s := e.input.newSender(o)
		from.attach(e.pipe, s.receiver(), false)
		from.senders, from.task.senders = append(from.senders, s), append(from.task.senders, s)
	}
	return nil
}

func (c *Context) attach(pipe *Pipe, receiver any, borrows bool) {
	for _, out := range c.outputs {
		out.attach(pipe, receiver, borrows)
	}
}

// listen adds a channel to the gate of the task that c heads.
func (c *Context) listen(e *edge, ch *channel) {
	t := c.task
	if t.gate == nil {
		t.gate = &gate{head: c}
	}
	in := &gateInput{
		channel: ch, edge: e, input: e.input, overtakable: !t.pointwise(e), deliver: c.inlets[e.input].deliver, progress: watermark.Unknown,
		// With no time anywhere, all inputs count, so that idleness and the end still pass.
		timed: e.to.hasTime(e.input) || !e.to.inputTimed() || e.to.probe.TimeOptional,
	}
	if load := slices.Index(t.plan.loads, e); load >= 0 {
		in.loading = &t.latches[load]
		in.loading.channels++
	}
	g := t.gate
	g.open, g.inputs, g.channels = g.open+1, append(g.inputs, barrierInput{}), append(g.channels, in)
}
