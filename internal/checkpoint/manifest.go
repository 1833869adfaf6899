package checkpoint

import (
	"fmt"
	"io/fs"
	"iter"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keygroup"
)

// A Manifest describes one checkpoint: all that a restore needs, or where it is.
type Manifest struct {
	Job       string   `json:"job"`
	Run       string   `json:"run"`
	Ancestors []string `json:"ancestors,omitempty"` // the runs whose state this one took over
	Epoch     uint64   `json:"epoch"`
	Attempt   uint64   `json:"attempt"`
	ID        uint64   `json:"id"`
	KeyGroups int      `json:"keyGroups"`
	// Published says that this or an earlier checkpoint of the run held a transaction.
	Published bool `json:"published,omitempty"`
	// Savepoint says that the files are in the manifest's own folder.
	Savepoint bool `json:"savepoint,omitempty"`
	// Workers names the one that ran the subtasks of each index, if the job was a cluster.
	Workers   []string   `json:"workers,omitempty"`
	Operators []Operator `json:"operators"`
}

// An Operator is the snapshot of one named operator.
type Operator struct {
	Name string `json:"name"`
	// InFlight marks an entry that is no operator, but the records which an unaligned
	// barrier overtook on their way to one. It holds the fingerprint of the job's
	// graph, Name is that operator's place in it, and Keyed describes its inputs.
	InFlight string        `json:"inFlight,omitempty"`
	Identity string        `json:"identity,omitempty"` // the data that a connector reads or writes
	Meaning  string        `json:"meaning,omitempty"`  // what an operator of SQL computes
	Key      *codec.Schema `json:"key,omitempty"`
	Keyed    []State       `json:"keyed,omitempty"` // entries in files refer to these by index
	Lists    []State       `json:"lists,omitempty"` // operator state
	Subtasks []Subtask     `json:"subtasks"`
}

// A State describes one named state of an operator.
type State struct {
	Name   string        `json:"name"`
	Kind   string        `json:"kind"`
	Subkey *codec.Schema `json:"subkey,omitempty"`
	Value  codec.Schema  `json:"value"`
	Clock  string        `json:"clock,omitempty"` // the time in which entries expire, if they do
}

// HoldsTimers reports whether the state is a set of timers.
func (s State) HoldsTimers() bool {
	return s.Kind == EventClock+" timers" || s.Kind == ProcessingClock+" timers"
}

var timerKeys, _ = codec.NewSubkey[int64]() // every integer is a key

// TimerAt returns the time of the timer that has a subkey.
func TimerAt(subkey []byte) (at int64, err error) {
	err = timerKeys.Decode(subkey, &at)
	return at, err
}

// A Subtask is one subtask's part of an operator's snapshot.
type Subtask struct {
	Watermark int64 `json:"watermark"`
	// Elapsed is how far event-time expiry had come, if timers that were due held
	// it behind the watermark.
	Elapsed *int64 `json:"elapsed,omitempty"`
	// Ahead lists key groups that were restored with a later watermark than the
	// subtask has reached since.
	Ahead []GroupWatermark `json:"ahead,omitempty"`
	// Groups is the range that a keyed subtask owned.
	Groups keygroup.Range `json:"groups,omitzero"`
	// Files hold keyed state, and are replayed in order.
	Files []File `json:"files,omitempty"`
	// Attempt is less than the manifest's if others have restarted without this subtask.
	Attempt uint64 `json:"attempt,omitempty"`
	// NextFile is the lowest number that this subtask has not finished writing.
	NextFile uint64 `json:"nextFile,omitempty"`
	// NextBatch is, with the changelog on, the lowest batch that a later segment of
	// this subtask can be in, among those of its Batcher.
	NextBatch uint64 `json:"nextBatch,omitempty"`
	Batcher   int    `json:"batcher,omitempty"`
	// Items holds the encoded items of each of the operator's Lists.
	Items [][][]byte `json:"items,omitempty"`
}

// A GroupWatermark is how far event time has come for some key groups.
type GroupWatermark struct {
	Groups    keygroup.Range `json:"groups"`
	Watermark int64          `json:"watermark"`
}

// SnapshotID names the checkpoint among all checkpoints of all jobs.
func (m *Manifest) SnapshotID() string { return fmt.Sprintf("%s-%d-%d", m.Run, m.Epoch, m.ID) }

// Operator returns the named operator's snapshot, or nil. A nil manifest has none.
func (m *Manifest) Operator(name string) *Operator { return m.find(name, false) }

// InFlightTo returns the records on their way to an operator, or nil if there are none.
func (m *Manifest) InFlightTo(name string) *Operator {
	op := m.find(name, true)
	if op != nil {
		for range op.Files() {
			return op
		}
	}
	return nil
}

func (m *Manifest) find(name string, inFlight bool) *Operator {
	for i := 0; m != nil && i < len(m.Operators); i++ {
		if op := &m.Operators[i]; op.Name == name && (op.InFlight != "") == inFlight {
			return op
		}
	}
	return nil
}

// Files yields every file of the checkpoint, inline or not, besides the manifest.
func (m *Manifest) Files() iter.Seq[File] {
	return func(yield func(File) bool) {
		for i := range m.Operators {
			for f := range m.Operators[i].Files() {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// Files yields the files of each subtask in turn.
func (o *Operator) Files() iter.Seq[File] {
	return func(yield func(File) bool) {
		for _, sub := range o.Subtasks {
			for _, f := range sub.Files {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// ParseManifest reads a manifest, and checks all that later code takes for granted.
func ParseManifest(data []byte) (*Manifest, error) {
	m, err := Unseal[Manifest](manifestKind, data)
	if err != nil {
		return nil, err
	}
	if m.KeyGroups < 1 || m.KeyGroups > 1<<15 {
		return nil, fmt.Errorf("%w: %d key groups", fault.ErrCorrupt, m.KeyGroups)
	}
	for _, op := range m.Operators {
		for _, sub := range op.Subtasks {
			if len(sub.Items) != len(op.Lists) {
				return nil, fmt.Errorf("%w: operator %q: items do not match its lists", fault.ErrCorrupt, op.Name)
			}
		}
	}
	for f := range m.Files() {
		if f.Data == nil && !fs.ValidPath(f.Name) {
			return nil, fmt.Errorf("%w: file name %q leaves the job's folder", fault.ErrCorrupt, f.Name)
		}
		if f.Offset < 0 || f.Size < 0 || f.Format != Segment && f.Format != Table && f.Format != Catalog {
			return nil, fmt.Errorf("%w: file %q has an impossible size or the unknown format %q", fault.ErrCorrupt, f.Name, f.Format)
		}
	}
	return m, nil
}
