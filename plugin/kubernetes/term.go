package kubernetes

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir/weir/internal/election"
	"github.com/weir/weir/internal/fault"
)

const resignTimeout = 3 * time.Second

var errDeposed = errors.New("another coordinator has taken over")

// A term is one candidacy, and if that wins, the time as the leader.
type term struct {
	*lease
	identity      string
	stop          context.CancelFunc
	deposed, over chan struct{}

	// Lead owns these, and then keep.
	held  *coordination.Lease // as last written
	rival *coordination.Lease // as last read
	since time.Time           // when that renewal was first seen, or this term's last was made
}

// Lead implements [election.Election].
func (l *lease) Lead(ctx context.Context, address string) (election.Term, error) {
	t := &term{
		lease: l, identity: rand.Text() + "@" + address, rival: new(coordination.Lease),
		deposed: make(chan struct{}), over: make(chan struct{}),
	}
	for {
		switch err := t.bid(ctx); {
		case t.held != nil:
			keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
			t.stop = stop
			go t.keep(keeping)
			return t, nil
		case fault.IsPermanent(err):
			return nil, err
		case err != nil && ctx.Err() == nil:
			l.log.Warn("a bid for the Lease has failed", "error", err)
		}
		if !t.pause(ctx) {
			t.release() // it may have won without hearing so
			return nil, ctx.Err()
		}
	}
}

func (t *term) pause(ctx context.Context) bool {
	select {
	case <-time.After(t.settings.Retry):
		return true
	case <-ctx.Done():
		return false
	}
}

// bid takes the Lease, unless another has renewed it within the time that it asked for.
func (t *term) bid(ctx context.Context) error {
	asked := time.Now()
	found, err := t.get(ctx)
	if err != nil {
		return err
	}
	if h := holder(found); h != "" && h != t.identity {
		if h != holder(t.rival) {
			t.log.Info("another holds the Lease", "holder", h)
		}
		if h != holder(t.rival) || !found.Spec.RenewTime.Equal(t.rival.Spec.RenewTime) {
			t.rival, t.since = found, time.Now()
		}
		if asked.Sub(t.since) < time.Duration(orZero(found.Spec.LeaseDurationSeconds))*time.Second {
			return nil
		}
	}
	return t.claim(ctx, found)
}

// claim writes this term over one version of the Lease.
func (t *term) claim(ctx context.Context, found *coordination.Lease) error {
	next, now := found.DeepCopy(), metav1.NowMicro()
	if holder(found) != t.identity {
		next.Spec.HolderIdentity, next.Spec.AcquireTime = &t.identity, &now
		if found.ResourceVersion != "" {
			next.Spec.LeaseTransitions = new(orZero(found.Spec.LeaseTransitions) + 1)
		}
	}
	next.Spec.RenewTime, next.Spec.LeaseDurationSeconds = &now, new(int32(t.settings.Duration/time.Second))
	written, err := t.put(ctx, next)
	if err == nil {
		t.held, t.since = written, now.Time
	}
	return err
}

// keep renews the Lease until another has led. It carries on whatever else goes wrong.
func (t *term) keep(ctx context.Context) {
	defer close(t.over)
	for t.pause(ctx) {
		switch err := t.renew(ctx); {
		case errors.Is(err, errDeposed):
			close(t.deposed)
			return
		case err != nil && ctx.Err() == nil && time.Since(t.since) >= t.settings.Renew:
			t.log.Warn("the Lease is overdue for renewal, so a standby may take over", "error", err)
		}
	}
}

func (t *term) renew(ctx context.Context) error {
	if t.claim(ctx, t.held) == nil {
		return nil
	}
	found, err := t.get(ctx)
	switch {
	case err != nil:
		return err
	case t.superseded(found):
		return errDeposed
	default:
		return t.claim(ctx, found)
	}
}

// superseded reports whether another holds the Lease, or has held it and resigned.
func (t *term) superseded(found *coordination.Lease) bool {
	if h := holder(found); h != "" {
		return h != t.identity
	}
	return orZero(found.Spec.LeaseTransitions) > orZero(t.held.Spec.LeaseTransitions)
}

// Deposed implements [election.Term].
func (t *term) Deposed() <-chan struct{} { return t.deposed }

// Resign implements [election.Term].
func (t *term) Resign() {
	t.stop()
	<-t.over
	t.release()
}

func (t *term) release() {
	ctx, cancel := context.WithTimeout(context.Background(), resignTimeout)
	defer cancel()
	try := func() error {
		found, err := t.get(ctx)
		if err == nil && holder(found) == t.identity {
			found.Spec.HolderIdentity = nil
			_, err = t.put(ctx, found)
		}
		return err
	}
	err := try()
	if apierrors.IsConflict(err) { // a renewal was still on its way
		err = try()
	}
	if err != nil {
		t.log.Warn("a standby may have to wait until the Lease expires", "error", err)
	}
}
