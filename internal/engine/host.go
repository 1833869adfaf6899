package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/watermark"
)

// HostOptions connect a [Host] to the rest of its job.
type HostOptions struct {
	// Report must not wait.
	Report func(Report)
	// Network is nil for the only host of a job.
	Network Network
	// Folder tells this host's local state from that of others on its machine.
	Folder string
}

// A Host runs the tasks that a coordinator gives one process in one epoch.
type Host struct {
	*environment
	HostOptions
	plan     *Plan
	ctx      context.Context
	cancel   context.CancelCauseFunc
	routines sync.WaitGroup

	mu       sync.Mutex
	attempts map[int]*attempt // by region
	tasks    map[int]*task    // of those that have started
	drifts   map[string]*driftGroup
	tidied   bool // local disk holds nothing of other settings, or of tasks that have moved away
}

func newHost(ctx context.Context, env *environment, p *Plan, o HostOptions) *Host {
	h := &Host{environment: env, HostOptions: o, plan: p, attempts: map[int]*attempt{}, tasks: map[int]*task{}, drifts: map[string]*driftGroup{}}
	h.ctx, h.cancel = context.WithCancelCause(ctx)
	return h
}

// NewHost returns a worker's host, which must be closed.
func (p *Plan) NewHost(ctx context.Context, terms Terms, o Options, ho HostOptions) (h *Host, err error) {
	env := newEnvironment(p.name, p.overrides, o)
	env.runID, env.epoch, env.keyGroups, env.location = terms.Run, terms.Epoch, terms.KeyGroups, terms.Location
	if env.store, err = env.open(terms.Location); err != nil {
		return nil, err
	}
	h = newHost(blob.WithKeys(ctx, o.Settings.StorageKeys), env, p, ho)
	if err := h.openBackend(ho.Folder); err != nil {
		h.Close()
		return nil, err
	}
	h.every(figuresInterval, h.reportFigures)
	if slices.ContainsFunc(p.operators, func(op *operator) bool { return op.source != nil && op.source.aligned() }) {
		h.every(driftInterval, h.reportDrifts)
	}
	return h, nil
}

// Memory returns how the host's budget is divided.
func (h *Host) Memory() memory.Split { return h.memory }

// Close ends all tasks, and waits for them. No order may follow.
func (h *Host) Close() {
	h.cancel(errHalted)
	h.routines.Wait()
	for _, a := range h.attempts {
		a.routines.Wait()
	}
	h.closeBackend()
}

func (h *Host) every(interval time.Duration, f func()) {
	h.routines.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				f()
			case <-h.ctx.Done():
				return
			}
		}
	})
}

// Obey carries out an order, or begins to. It waits for no task.
func (h *Host) Obey(order Order) {
	if o, ok := order.(Tidy); ok {
		h.tidy(o)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch o := order.(type) {
	case Deploy:
		h.deploy(o)
	case Assign:
		if t := h.tasks[o.Task]; t != nil {
			t.post(func() { t.assign(o.Splits) })
		}
	case Cut:
		h.cut(o)
	case Complete:
		h.complete(o)
	case Abandon:
		h.priority.lift()
	case EndInput:
		h.eachSource(func(t *task) { t.chain[0].Worker.(splitReader).end() })
	case Release:
		if a := h.attempts[o.Region]; a != nil {
			a.latches[o.Load].released.Store(true)
			h.eachSource(func(*task) {})
		}
	case Floors:
		for name, g := range h.drifts {
			g.change(func() {
				if at, ok := o[name]; ok {
					g.elsewhere = at
				} else {
					g.elsewhere = watermark.End
				}
			})
		}
	case Query:
		h.query(o)
	case Halt:
		h.halt(o.Regions)
	}
}

// eachSource has each source's task call f.
func (h *Host) eachSource(f func(*task)) {
	for _, t := range h.tasks {
		if t.gate == nil {
			t.post(func() { f(t) })
		}
	}
}

func (t *task) assign(splits []splitState) {
	for _, s := range splits {
		t.chain[0].Worker.(splitReader).assign(s)
	}
}

func (h *Host) cut(o Cut) {
	b := barrier{Barrier: o.Barrier, blocks: o.Blocks}
	if o.Unaligned {
		b.overtakes = time.Now().Add(h.settings.AlignedTimeout)
	}
	if o.Urgent {
		h.priority.claim()
	}
	h.eachSource(func(t *task) { t.cut(b, nil) })
}

func (h *Host) complete(o Complete) {
	h.priority.lift()
	for _, t := range h.tasks {
		if lose := h.overrides.LoseNotification; lose == nil || o.Last || !lose(t.name, o.ID) {
			t.post(func() { t.complete(o.ID) })
		}
	}
	if !h.tidied && !o.Last {
		h.tidied = true
		if h.dropUnused(); h.Network != nil && h.tables != nil {
			h.tables.Retain(nil) // every task has opened its tables by now, and those stay
		}
	}
}

func (h *Host) tidy(o Tidy) {
	if h.copies != nil {
		h.copies.Prune(o.Need)
	}
	if !o.Finished {
		return
	}
	if h.dropUnused(); h.tables != nil {
		h.tables.Retain(nil)
	}
}

func (h *Host) deploy(d Deploy) {
	l, err := h.layOut(h.plan, d.Parallelism)
	if err != nil {
		h.Report(Failed{Region: d.Regions[0], Err: err})
		h.Report(Started{})
		return
	}
	o := &orders{
		layout: l, host: h, owner: connector.Owner{Run: h.runID, Epoch: h.epoch, Attempt: d.Attempt},
		placement: d.Placement, peers: d.Peers, self: d.Self, from: d.opened,
	}
	if h.plan.usesSQL {
		memory.Ballast(h.memory.Budget)
	}
	o.keyedTasks, o.batchLimit = o.countKeyed(l.regions...), o.batchBytes(h.memory.Exchange)
	h.metrics.Set(d.Cells)
	for id, part := range d.Shares {
		h.plan.operators[id].source.share(part)
	}
	attempts := make([]*attempt, len(d.Regions))
	for i, region := range d.Regions {
		attempts[i] = newAttempt(o, region)
		attempts[i].routines.Add(1)
		h.attempts[region] = attempts[i]
	}
	h.routines.Go(func() {
		if h.start(d, attempts); h.Network != nil {
			h.reportDrifts() // so that all hosts' are known once all have started
		}
		h.Report(Started{})
		for _, a := range attempts {
			a.routines.Done()
		}
	})
}

// start runs setup functions one at a time, and before any of their tasks.
func (h *Host) start(d Deploy, attempts []*attempt) {
	err := h.openRestorePoint(d, attempts)
	for i := 0; i < len(attempts) && err == nil; i++ {
		err = attempts[i].wire()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range attempts {
		if err != nil {
			a.cancel(err)
			continue
		}
		a.started = true
		for _, t := range a.tasks {
			h.tasks[t.id] = t
			t.meter.start(len(t.chain))
		}
	}
	if err != nil {
		return
	}
	for _, dealt := range d.Splits {
		h.tasks[dealt.Task].assign(dealt.Splits)
	}
	for _, a := range attempts {
		a.start()
	}
}

func (h *Host) openRestorePoint(d Deploy, attempts []*attempt) (err error) {
	o, ctx := attempts[0].orders, attempts[0].ctx
	if o.from.Manifest == nil && d.From != "" {
		o.from, err = h.readOrigin(ctx, d.From)
		if o.from.own = d.Own; err != nil {
			return err
		}
	}
	keyed := slices.ContainsFunc(attempts, func(a *attempt) bool { return a.countKeyed(a.regions[a.region]) > 0 })
	if !keyed {
		o.from.reader = o.from.Store
		return nil
	}
	if o.from.reader == nil {
		h.useCopies(ctx, &o.from)
	}
	if h.tables != nil {
		h.tables.Retain(o.from.Manifest)
	}
	return nil
}

func (h *Host) halt(regions []int) {
	var attempts []*attempt
	for _, region := range regions {
		if a := h.attempts[region]; a != nil {
			a.cancel(errHalted)
			attempts = append(attempts, a)
		}
	}
	h.routines.Go(func() {
		var errs []error
		for _, a := range attempts {
			a.routines.Wait()
			errs = append(errs, a.closeErr)
		}
		h.reportFigures()
		h.forget(attempts)
		h.Report(Halted{errors.Join(errs...)})
	})
}

func (h *Host) forget(attempts []*attempt) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range attempts {
		delete(h.attempts, a.region)
		for _, t := range a.tasks {
			delete(h.tasks, t.id)
		}
		for _, g := range h.drifts {
			g.drop(a)
		}
	}
	h.tidied = false
}

func (h *Host) reportDrifts() {
	h.mu.Lock()
	defer h.mu.Unlock()
	drifts := Drifts{}
	for name, g := range h.drifts {
		drifts[name] = g.change(func() {})
	}
	h.Report(drifts)
}
