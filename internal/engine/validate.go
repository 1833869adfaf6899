package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store"
)

// How many files of a snapshot are looked for at once, and how many are read.
const parallelProbes, parallelReads = 128, 2

// validate checks that the job can start from r.from, and lists its splits. It
// changes nothing in storage.
func (r *Run) validate(ctx context.Context, everyByte bool) error {
	if err := r.checkSnapshot(ctx, everyByte); err != nil {
		return err
	}
	return checkpoint.Retry(ctx, r.log, func() error { return r.listSplits(ctx, &r.from) })
}

// checkSnapshot checks that r.from fits the job and has all its files.
func (r *Run) checkSnapshot(ctx context.Context, everyByte bool) error {
	if err := errors.Join(r.chooseKeyGroups(), r.checkFit(r.from)); err != nil {
		return fault.Permanent(err)
	}
	if _, err := r.layOut(r.plan, r.settings.Parallelism); err != nil || r.from.Manifest == nil {
		return err
	}
	r.useCopies(ctx, &r.from)
	return checkpoint.Retry(ctx, r.log, func() error {
		var checks errgroup.Group
		checks.SetLimit(parallelProbes)
		if everyByte {
			checks.SetLimit(parallelReads)
		}
		for f := range r.from.Manifest.Files() {
			checks.Go(func() error { return store.Check(ctx, r.from.reader, f, everyByte) })
		}
		return damaged(checks.Wait())
	})
}

// damaged adds the remedy to an error that comes from a damaged checkpoint.
func damaged(err error) error {
	if !errors.Is(err, fault.ErrCorrupt) {
		return err
	}
	return fmt.Errorf("%w\nNothing was changed. Put the file back from a copy; or start from another checkpoint (-s) or from nothing (--fresh), which repeats output", err)
}

func (r *Run) chooseKeyGroups() error {
	set := r.settings.KeyGroups
	r.keyGroups = cmp.Or(set, keygroup.Default)
	if m := r.from.Manifest; m != nil {
		if r.keyGroups = m.KeyGroups; set != 0 && set != m.KeyGroups {
			return fmt.Errorf("pipeline.max-parallelism is %d, but %s has %d key groups, and that number cannot change", set, r.from.Path, m.KeyGroups)
		}
	}
	const tooMany = "%s is %d, above the job's %d key groups (pipeline.max-parallelism, which is fixed at its first start)"
	if r.settings.ParallelismSet && r.settings.Parallelism > r.keyGroups {
		return fmt.Errorf(tooMany, config.KeyParallelism, r.settings.Parallelism, r.keyGroups)
	}
	for _, op := range r.plan.operators {
		if op.Parallelism > r.keyGroups {
			return fmt.Errorf(tooMany, "the parallelism of "+op.String(), op.Parallelism, r.keyGroups)
		}
	}
	return nil
}

// checkFit reports every way in which a snapshot does not fit the job.
func (r *Run) checkFit(from restorePoint) error {
	if from.Manifest == nil {
		return nil
	}
	var errs []error
	unclaimed := func(format string, args ...any) {
		if what := fmt.Sprintf(format, args...); r.settings.IgnoreUnclaimedState {
			r.log.Warn("dropping " + what)
		} else {
			errs = append(errs, fmt.Errorf("it holds %s; to drop that, set %s", what, config.KeyIgnoreUnclaimed))
		}
	}
	for i := range from.Manifest.Operators {
		stored := &from.Manifest.Operators[i]
		if stored.InFlight != "" {
			if err := r.checkInFlight(stored); err != nil && !slices.ContainsFunc(errs, func(e error) bool { return e.Error() == err.Error() }) {
				errs = append(errs, err)
			}
			continue
		}
		states := slices.Concat(stored.Keyed, stored.Lists)
		op := r.plan.named(stored.Name)
		if op == nil {
			if len(states) > 0 && stored.Meaning != "" {
				unclaimed("the state of %q, which no part of this query computes (%s)", stored.Name, stored.Meaning)
			} else if len(states) > 0 {
				unclaimed("the state of %q, an operator that this job does not have", stored.Name)
			}
			continue
		}
		for _, state := range states {
			if !slices.Contains(op.probe.names, state.Name) {
				unclaimed("the state %q, which %v no longer declares", state.Name, op)
			}
		}
		if err := op.checkFit(stored); err != nil {
			errs = append(errs, fmt.Errorf("%v: %w", op, err))
		}
	}
	for _, op := range r.plan.operators {
		if source := op.missedSource(from.Manifest); source != "" && !r.settings.IgnoreUnclaimedState {
			errs = append(errs, fmt.Errorf("it has no state for %q (%s), whose results would lack what %q has read so far; to accept that, set %s",
				op.Name, op.Meaning, source, config.KeyIgnoreUnclaimed))
		}
	}
	if len(errs) == 0 {
		return nil
	}
	return fault.Permanentf("%s does not fit this job:\n%w\nIf it is another job's, give this one its own name or checkpoint folder", from.Path, errors.Join(errs...))
}

// missedSource names a source that would resume beside an operator of SQL that starts empty.
func (op *operator) missedSource(m *checkpoint.Manifest) (name string) {
	if op.Meaning != "" && len(op.probe.names) > 0 && m.Operator(op.Name) == nil {
		op.eachSource(func(s *operator) {
			if m.Operator(s.Name) != nil {
				name = s.Name
			}
		})
	}
	return name
}

func (op *operator) checkFit(stored *checkpoint.Operator) error {
	declared := op.describe()
	errs := []error{op.probe.Lists.Check(stored)}
	if op.probe.space != nil {
		errs = append(errs, op.probe.space.Check(stored))
	}
	if op.source != nil && stored.Identity != declared.Identity {
		errs = append(errs, fmt.Errorf("its positions are in %q, not in %q", stored.Identity, declared.Identity))
	}
	crossed := func(was, is []checkpoint.State) {
		for _, w := range was {
			if i := slices.IndexFunc(is, func(s checkpoint.State) bool { return s.Name == w.Name }); i >= 0 {
				errs = append(errs, fmt.Errorf("state %q: its kind was %q and is now %q", w.Name, w.Kind, is[i].Kind))
			}
		}
	}
	crossed(stored.Keyed, declared.Lists)
	crossed(stored.Lists, declared.Keyed)
	return errors.Join(errs...)
}

func (p *Plan) named(name string) *operator {
	if i := slices.IndexFunc(p.operators, func(op *operator) bool { return op.Name == name }); i >= 0 {
		return p.operators[i]
	}
	return nil
}

// connectors returns the identity of each source and sink, by name.
func (r *Run) connectors() map[string]string {
	all := map[string]string{}
	for _, op := range r.plan.operators {
		if op.source != nil || op.sink != nil {
			all[op.Name] = op.identity()
		}
	}
	return all
}

// checkSameJob refuses the folder of another job that has the same name. Once
// there is a checkpoint, a connector that is gone is for [Run.checkFit] to judge.
func (r *Run) checkSameJob(head checkpoint.Head, checkpointed bool) error {
	ours := r.connectors()
	for _, name := range slices.Sorted(maps.Keys(head.Connectors)) {
		var clash string
		switch identity, ok := ours[name]; {
		case !ok && !checkpointed:
			clash = fmt.Sprintf("it has the source or sink %q, and this one has not", name)
		case ok && identity != head.Connectors[name]:
			clash = fmt.Sprintf("its %q is %q, and this one's is %q", name, head.Connectors[name], identity)
		default:
			continue
		}
		return fault.Permanentf("%s belongs to another job named %q: %s. Give this job its own name or checkpoint folder, or give the other up with --fresh",
			r.store.Path(""), r.job, clash)
	}
	return nil
}

// checkSinks refuses two sinks with one destination, where each would take the
// other's work for its own.
func (r *Run) checkSinks() error {
	seen := map[string]*operator{}
	for _, op := range r.plan.operators {
		if identity := op.identity(); op.sink != nil && identity != "" {
			if other := seen[identity]; other != nil {
				return fault.Permanentf("%s: %v and %v both write to %s; give each its own place, or join their streams with weir.Union", op.site, other, op, identity)
			}
			seen[identity] = op
		}
	}
	return nil
}
