package diagnosis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/checkpoint"
)

// patience is the least that a checkpoint must take to be called slow. It must also outlast the interval.
const patience = 2 * time.Second

// A holdUp is the step of a checkpoint that is most to blame for its duration.
type holdUp struct {
	vertex  int
	subtask int
	phase   string // empty for the coordinator's storing
	took    api.Millis
}

const (
	tryUnaligned     = "Relieve the bottleneck, or let barriers overtake with execution.checkpointing.unaligned.enabled."
	alreadyUnaligned = "Relieve the bottleneck. Even an unaligned barrier waits for its timeout, for the record in hand, and between subtasks that are paired one to one."
)

var phases = map[string]struct{ what, advice string }{
	api.Delay:     {"the delay of %s, whose barrier waits behind records", tryUnaligned},
	api.Alignment: {"the alignment of %s, which waits for its slowest input", tryUnaligned},
	api.Cut:       {"the cut of %s, in which snapshot hooks run and sinks prepare", "Look at those hooks, and at the systems that its sinks write to."},
	api.Upload:    {"the upload of the state of %s", "Look at checkpoint storage. With much change, state.changelog.enabled shortens the upload."},
}

func (x *examination) checkpoints() {
	slow := max(api.MillisOf(patience), x.Checkpoints.Config.Interval)
	if x.CheckpointFailure != nil {
		x.checkpointFailure()
	}
	switch pending, latest := x.Pending, x.Latest; {
	case pending != nil && pending.Duration >= slow:
		x.blame(api.Warning, pending, x.stuck(pending), "has been going for %s, and is held up by")
	case latest == nil || x.CheckpointFailure != nil:
	case latest.Duration >= slow:
		x.blame(api.Warning, latest, x.longest(latest), "took %s, mostly in")
	default:
		x.say(api.Info, api.AboutCheckpoint, "Checkpoint %d completed %s ago, in %s.", latest.ID, span(x.since(latest.Triggered)-latest.Duration.Duration()), span(latest.Duration.Duration()))
	}
}

func (x *examination) storage() string { return cmp.Or(x.Checkpoints.Config.Dir, "the storage") }

func (x *examination) checkpointFailure() {
	cause, last := firstLine(x.CheckpointFailure.Error()), x.Started
	if x.Latest != nil {
		last = x.Latest.Triggered
	}
	switch failed := x.Checkpoints.LatestFailed; {
	case failed != nil && failed.IsSavepoint():
		x.say(api.Warning, api.AboutCheckpoint, "A savepoint has failed: %s", cause)
	case errors.Is(x.CheckpointFailure, checkpoint.ErrTimeout):
		x.say(api.Critical, api.AboutCheckpoint, "No checkpoint has completed for %s: %s", span(x.since(last)), cause)
	default:
		x.say(api.Critical, api.AboutCheckpoint, "Checkpoint storage is failing, and no checkpoint has completed for %s: %s", span(x.since(last)), cause).
			Advice = fmt.Sprintf("See that %s can be reached and written, and has room. No output is committed until then.", x.storage())
	}
}

func (x *examination) blame(level string, c *api.Checkpoint, h holdUp, verb string) {
	noun := "Checkpoint"
	if c.IsSavepoint() {
		noun = "Savepoint"
	}
	f := x.say(level, api.AboutCheckpoint, "%s %d "+verb+" ", noun, c.ID, span(c.Duration.Duration()))
	if h.phase == "" {
		f.Text += "storage, to which the coordinator writes it once all tasks are done."
		f.Advice = fmt.Sprintf("See that %s can be reached and written. The log has any errors.", x.storage())
		return
	}
	parts := c.Vertices[h.vertex]
	v := api.Vertex{Name: parts.Name, Parallelism: len(parts.Subtasks)}
	if i := slices.IndexFunc(x.Vertices, func(v api.Vertex) bool { return v.ID == parts.ID }); i >= 0 {
		v.Operators, f.Vertex = x.Vertices[i].Operators, parts.ID
	}
	f.Text, f.Advice = f.Text+fmt.Sprintf(phases[h.phase].what, taskName(v, h.subtask))+".", phases[h.phase].advice
	if f.Advice == tryUnaligned && x.Checkpoints.Config.Unaligned {
		f.Advice = alreadyUnaligned
	}
}

// stuck finds the task that the others wait for: the first in order of flow that has yet to pass
// the barrier on, or else one that uploads.
func (x *examination) stuck(c *api.Checkpoint) holdUp {
	find := func(vertex int, phase string) (holdUp, bool) {
		i := slices.IndexFunc(c.Vertices[vertex].Subtasks, func(p api.Part) bool { return p.Phase == phase })
		return holdUp{vertex: vertex, subtask: i, phase: phase}, i >= 0
	}
	for _, group := range [][]string{{api.Cut, api.Delay, api.Alignment}, {api.Upload}} {
		for vertex := range c.Vertices {
			for _, phase := range group {
				if h, ok := find(vertex, phase); ok {
					return h
				}
			}
		}
	}
	return holdUp{}
}

// longest finds the longest phase of any task, without the time in which the barrier had yet to be sent to it.
func (x *examination) longest(c *api.Checkpoint) (longest holdUp) {
	var sent, done api.Millis // by all vertices before, and by all tasks
	for vertex, v := range c.Vertices {
		before := sent
		for subtask, p := range v.Subtasks {
			aligned := p.Delay + p.Alignment
			for _, h := range []holdUp{
				{phase: api.Delay, took: p.Delay - before}, {phase: api.Alignment, took: aligned - max(p.Delay, before)},
				{phase: api.Cut, took: p.Cut}, {phase: api.Upload, took: p.Upload},
			} {
				if h.vertex, h.subtask = vertex, subtask; h.took > longest.took {
					longest = h
				}
			}
			sent, done = max(sent, aligned+p.Cut), max(done, aligned+p.Cut+p.Upload)
		}
	}
	if c.Duration-done > longest.took {
		return holdUp{}
	}
	return longest
}
