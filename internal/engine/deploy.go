package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/fault"
)

// fail condemns a region that is up. Any other is already on its way down.
func (r *Run) fail(region int, task string, err error) {
	if d := r.deployed; d.states[region] == up {
		if d.states[region] = condemned; r.failure == nil || fault.IsPermanent(err) && !fault.IsPermanent(r.failure) {
			r.failure, r.culprit = err, task
		}
	}
}

// orderHalt tells hosts to end the regions that are condemned.
func (r *Run) orderHalt() {
	d := r.deployed
	if d == nil || !slices.Contains(d.states, condemned) {
		return
	}
	for m, regions := range d.byHost(condemned) {
		if !m.gone {
			r.demand(m, Halt{regions})
		}
	}
	for region, state := range d.states {
		if state == condemned {
			d.states[region] = down
		}
	}
	d.triggered.Store(0)
}

// halt ends the regions that are condemned, and returns when no host owes an answer.
func (r *Run) halt() {
	for r.orderHalt(); r.owed > 0; r.orderHalt() {
		<-r.inbox.Ready()
		r.hear()
	}
	r.dismissIdle()
}

func (r *Run) haltAll() {
	if r.deployed != nil {
		r.deployed.condemnAll()
	}
	r.halt()
}

// longestOutage is how long regions go on while others keep checkpoints from completing.
// What they have prepared meanwhile piles up, and a sink's transactions may expire.
const longestOutage = time.Minute

// errNoWorkers is the end of a run that was stopped while it waited for workers.
var errNoWorkers = errors.New("stopped without workers")

// deploy starts the regions that are down from the latest checkpoint, and returns when
// all tasks take orders.
func (r *Run) deploy() error {
	if err := r.awaitWorkers(); err != nil {
		return err
	}
	if err := r.chooseRestorePoint(); err != nil {
		return err
	}
	if fault.IsPermanent(r.failure) {
		return r.failure
	}
	r.failure = nil
	whole := !r.deployed.anyUp()
	if err := r.settleDown(); err != nil {
		return err
	}
	if err := r.arrange(); err != nil {
		return err
	}
	d := r.deployed
	if d.renumber(r.attempt); whole {
		r.sound = time.Now()
	}
	r.spared = r.spared || len(r.archive.Head().Spared) > 0
	r.sweep(r.nextID - 1)
	splits, err := r.dealAll(whole)
	if err != nil {
		return err
	}
	r.update(func(s *record) { s.launching = true })
	defer r.update(func(s *record) { s.launching = false })
	r.launch(splits)
	for r.owed > 0 {
		select {
		case <-r.inbox.Ready():
			r.hear()
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		}
	}
	if r.failure != nil {
		return r.failure
	}
	if r.update(func(s *record) { s.enter(api.Running) }); r.clustered || r.attempt > 0 {
		r.log.Info("the job is running", "parallelism", d.width, "workers", len(d.byHost(up)), "attempt", r.attempt)
	}
	return nil
}

// chooseRestorePoint also halts the regions that are up, if they cannot go on beside it.
func (r *Run) chooseRestorePoint() error {
	var rewritten bool
	if latest := r.archive.Latest(); latest != nil && latest != r.from.Manifest {
		from := r.latest()
		if err := r.listSplits(r.ctx, &from); err != nil {
			return err
		}
		r.from, rewritten = from, r.deployed.anyUp() && from.rewritten()
	}
	if r.attempt > 0 {
		r.from.reader = nil // local copies are checked again
	}
	if r.deployed.anyUp() && (rewritten || time.Since(r.sound) > r.settings.Interval+longestOutage) {
		r.haltAll()
		return r.awaitWorkers()
	}
	return nil
}

// dealAll returns the splits of the sources' tasks that are down.
func (r *Run) dealAll(afresh bool) (hand, error) {
	d, splits := r.deployed, hand{}
	for _, op := range r.plan.operators {
		if op.source == nil {
			continue
		}
		if d.dealRestored(op, r.from.splits[op], afresh, splits); op.source.discoverer() == nil {
			continue
		}
		// Splits that came while the job was down must hold the watermark from the start.
		f := discover(r.ctx, op)
		if f.err != nil {
			return nil, f.err
		}
		for task, found := range d.deal(f) {
			if d.states[d.places[task].region] == down {
				splits[task] = append(splits[task], found...)
			} else {
				d.assign(hand{task: found})
			}
		}
	}
	return splits, nil
}

// launch orders the regions that are down to start.
func (r *Run) launch(splits hand) {
	d := r.deployed
	common := Deploy{Attempt: r.attempt, Parallelism: d.width, Own: r.from.own, opened: r.from}
	if r.from.Manifest != nil {
		common.From = r.from.Path
	}
	orders := map[*Member]*Deploy{}
	for _, m := range d.hosts {
		if orders[m] == nil {
			orders[m] = &Deploy{Self: len(common.Peers), Shares: map[int]float64{}}
			common.Peers = append(common.Peers, m.Peer)
		}
		common.Placement = append(common.Placement, orders[m].Self)
	}
	for task, states := range splits {
		o := orders[d.hosts[d.places[task].index]]
		o.Splits = append(o.Splits, Assign{task, states})
	}
	for op := range d.dealers {
		for m, part := range d.shares(op) {
			orders[m].Shares[op.id] = part
		}
	}
	moved := func(slot int) bool {
		return r.clustered && slot < d.slots && (slot >= len(r.ran) || r.ran[slot] != d.hosts[slot])
	}
	for _, cell := range r.metrics.Samples(moved) {
		o := orders[d.hosts[cell.Subtask]]
		o.Cells = append(o.Cells, cell)
	}
	starting := d.byHost(down)
	for load, e := range r.plan.loads {
		if !d.running(subtask{e.to, 0}) {
			d.loaded[load] = 0
		}
	}
	for region, tasks := range d.regions {
		for i := 0; d.states[region] == down && i < len(tasks); i++ {
			d.drained[tasks[i]] = false
		}
		d.states[region] = up
	}
	for m, regions := range starting {
		o, own := common, orders[m]
		o.Regions, o.Self, o.Splits, o.Shares, o.Cells = regions, own.Self, own.Splits, own.Shares, own.Cells
		r.demand(m, o)
	}
	r.ran = slices.Clone(d.hosts)
	r.update(func(s *record) {
		if s.attempts = slices.Clone(d.attempts); r.from.Manifest != nil {
			restore := &api.Restore{ID: r.from.Manifest.ID, At: api.TimeOf(time.Now()), Savepoint: r.from.Manifest.Savepoint, Path: r.from.Path}
			if s.ledger.restore, s.ledger.uses = restore, s.ledger.uses+1; r.volatile && r.from.own {
				restore.Path = ""
			}
		}
	})
}

// listen waits for news, a stop or a time, and hears the news.
func (r *Run) listen(until time.Time) {
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-r.inbox.Ready():
		r.hear()
	case <-timer.C:
	case <-r.stop:
	case <-r.ctx.Done():
	}
}
