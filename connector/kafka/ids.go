package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/weir/weir/connector"
)

// A transactional ID is "prefix.owner.slot.sink". No other job, sink or attempt can
// arrive at the same, whatever its prefix.
var idForm = regexp.MustCompile(`\.([0-9a-f]{16}-\d+-\d+-\d+)\.\d+\.`)

func ownerOf(id string) (connector.Owner, bool) {
	if match := idForm.FindStringSubmatch(id); match != nil {
		return connector.ParseOwner(match[1])
	}
	return connector.Owner{}, false
}

// An idPool holds the transactional IDs of one writer.
//
// Brokers remember each ID for a week, so a new one for every checkpoint would fill
// their memory. Using one again is safe because each use has a later epoch, which
// fences a commit that was made for an earlier one. An ID rests until the latest
// checkpoint no longer names it, so that a restore can simply repeat its commits.
type idPool struct {
	prefix string
	task   *connector.Task

	mu      sync.Mutex
	made    int
	free    []transaction
	resting []transaction                 // committed since the last barrier
	pending map[transaction][]transaction // prepared, each with the IDs that its checkpoint was the first to leave out
}

func (p *idPool) take() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		p.made++
		return fmt.Sprintf("%s.%v.%d.%s", p.prefix, p.task.Owner, p.made-1, p.task.Operator)
	}
	id := p.free[0].ID
	p.free = p.free[1:]
	return id
}

func (p *idPool) prepared(t transaction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending[t], p.resting = p.resting, nil
}

func (p *idPool) committed(t transaction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if forgotten, ours := p.pending[t]; ours {
		delete(p.pending, t)
		p.free, p.resting = append(p.free, forgotten...), append(p.resting, t)
	}
}

// latest returns the transactions that were committed since the last was prepared.
func (p *idPool) latest() []transaction {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.resting)
}

// idPools are those of a sink's open writers.
type idPools struct {
	mu  sync.Mutex
	all []*idPool
}

func (ps *idPools) add(prefix string, task *connector.Task) *idPool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := &idPool{prefix: prefix, task: task, pending: map[transaction][]transaction{}}
	ps.all = append(ps.all, p)
	return p
}

func (ps *idPools) remove(p *idPool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = slices.DeleteFunc(ps.all, func(q *idPool) bool { return q == p })
}

func (ps *idPools) committed(t transaction) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.all {
		p.committed(t)
	}
}
