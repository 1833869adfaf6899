package engine

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/store/local"
)

// abortInterval is how often sinks are cleared of what a replaced process, still
// running, has opened since.
const abortInterval = time.Minute

// A janitor deletes garbage in the background, so that no checkpoint waits for it.
type janitor struct {
	next   chan func(context.Context) // only the latest counts
	cancel context.CancelFunc
	done   chan struct{}

	// Owned by whoever does the chores.
	lastAborted time.Time
	released    bool // the claimed origin is gone
}

func startJanitor(ctx context.Context) *janitor {
	ctx, cancel := context.WithCancel(ctx)
	j := &janitor{next: make(chan func(context.Context), 1), cancel: cancel, done: make(chan struct{}), lastAborted: time.Now()}
	go func() {
		defer close(j.done)
		for {
			select {
			case chores := <-j.next:
				chores(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
	return j
}

// stop ends the background work. The next chores, done by the caller, leave nothing out.
func (j *janitor) stop() {
	j.cancel()
	<-j.done
	j.lastAborted = time.Time{}
}

// sweep has the janitor do the [Run.chores] of now.
func (r *Run) sweep(past uint64) {
	select {
	case <-r.janitor.next:
	default:
	}
	r.janitor.next <- r.chores(r.deployed.live(), r.deployed.abandoned(r.archive.Head()), past)
}

// lastChores does those that are safe once all attempts before the given one are over.
func (r *Run) lastChores(ctx context.Context, attempt uint64) {
	r.chores(checkpoint.Attempts{attempt}, abandonedBefore(r.archive.Head(), attempt), r.nextID)(ctx)
}

// sweepFinished deletes the files that the process which finished the job may not have lived to.
// It leaves the sinks alone.
func (r *Run) sweepFinished() {
	r.janitor = &janitor{lastAborted: time.Now()}
	r.lastChores(r.ctx, math.MaxUint64)
}

// chores returns the cleaning that is safe now, and so stays safe: the transactions
// of abandoned owners that count are committed, and no checkpoint up to past is still
// to complete. What cannot be deleted costs only space, until the next try.
func (r *Run) chores(live checkpoint.Attempts, abandoned abandonment, past uint64) func(context.Context) {
	head, latest, sweepFiles, j := r.archive.Head(), r.archive.Latest(), r.archive.Sweeper(live...), r.janitor
	members, need := slices.Clone(r.members), local.Need{Epoch: head.Epoch, Past: past, Live: live}
	if latest != nil {
		need.Latest = checkpoint.Ref{Epoch: latest.Epoch, ID: latest.ID}
	}
	return func(ctx context.Context) {
		err := sweepFiles(ctx)
		if r.settings.LocalBackup {
			tell(members, Tidy{Need: need})
		}
		if time.Since(j.lastAborted) >= abortInterval {
			j.lastAborted = time.Now()
			err = errors.Join(err, r.abort(ctx, abandoned))
		}
		if o := head.Origin; o != nil && o.Claimed && (latest != nil || head.Finished) && !j.released {
			releaseErr := r.releaseOrigin(ctx, *o)
			j.released, err = releaseErr == nil, errors.Join(err, releaseErr)
		}
		if err != nil && ctx.Err() == nil {
			r.log.Warn("could not delete leftovers", "error", err)
		}
	}
}
