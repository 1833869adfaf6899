package config

import (
	"math"
	"strings"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
)

// The keys that messages refer to.
const (
	KeyJobName     = "pipeline.name"
	KeyRuntimeMode = "execution.runtime-mode"
	KeyResultRows  = "sql-client.execution.max-table-result.rows"
	KeyNotNull     = "table.exec.sink.not-null-enforcer"

	keyMiniBatch    = "table.exec.mini-batch.enabled"
	keyMiniLatency  = "table.exec.mini-batch.allow-latency"
	keyMiniSize     = "table.exec.mini-batch.size"
	maxMiniBatching = 10_000_000
)

// SQL holds the settings of queries.
type SQL struct {
	// Given lists the keys that were set.
	Given []string

	Zone           *time.Location
	TTL, IdleAfter time.Duration // zero for never
	// MiniBatch implies a positive Latency and Size.
	MiniBatch  bool
	Latency    time.Duration
	Size       int
	OnePhase   bool
	Batch      bool
	DropNulls  bool
	ResultRows int
	CDCUpserts bool
}

// IsSQL reports whether a key is one that can differ between the queries of one job.
func IsSQL(name string) bool {
	return name == KeyRuntimeMode || strings.HasPrefix(name, "table.") || strings.HasPrefix(name, "sql-client.")
}

func sqlKeys(s *SQL) []key {
	flag := func(field *bool, no, yes []string) value {
		var chosen int
		return choice(&chosen, 0, map[int][]string{0: no, 1: yes}).then(func(string) { *field = chosen == 1 })
	}
	return []key{{
		name: "table.local-time-zone",
		value: bind(&s.Zone, time.UTC, "UTC", "a zone such as America/New_York, or an offset such as GMT-08:00", func(text string) (*time.Location, bool) {
			if text == "default" {
				return time.UTC, true
			}
			zone, err := calendar.Load(text)
			return zone, err == nil
		}),
		doc: "The zone of `TIMESTAMP_LTZ` in fields, casts and windows.",
	}, {
		name:  "table.exec.state.ttl",
		value: duration(&s.TTL, 0, 0),
		doc:   "Forget the state of aggregations, joins and rankings this long after its last write; with 0, never.",
	}, {
		name:  "table.exec.source.idle-timeout",
		value: duration(&s.IdleAfter, 0, 0),
		doc:   "A split that is silent for this long stops holding the watermark back; with 0, never.",
	}, {
		name:  keyMiniBatch,
		value: boolean(&s.MiniBatch, false),
		doc:   "Fold the changes of each key before they are passed on. Needs the next two.",
	}, {
		name:  keyMiniLatency,
		value: duration(&s.Latency, 0, 0),
		doc:   "The longest that a change is held back.",
	}, {
		name:  keyMiniSize,
		value: integer(&s.Size, -1, -1, maxMiniBatching),
		doc:   "The most records that one subtask folds at a time.",
	}, {
		name:  "table.optimizer.agg-phase-strategy",
		value: flag(&s.OnePhase, []string{"AUTO", "TWO_PHASE"}, []string{"ONE_PHASE"}),
		doc:   "Unless it is `ONE_PHASE`, windows and mini-batches are aggregated before the shuffle too. `TWO_PHASE` is `AUTO`.",
	}, {
		name:  "table.exec.source.cdc-events-duplicate",
		value: boolean(&s.CDCUpserts, false),
		doc:   "Read a changelog with a primary key as upserts, so that a repeated change does no harm.",
	}, {
		name:  KeyNotNull,
		value: flag(&s.DropNulls, []string{"ERROR"}, []string{"DROP"}),
		doc:   "What to do with a row that has a NULL for a sink's `NOT NULL` column.",
	}, {
		name:  KeyRuntimeMode,
		value: flag(&s.Batch, []string{"STREAMING"}, []string{"BATCH"}),
		doc:   "With `BATCH`, sources must be bounded and sinks get only [final rows](sql.md#results).",
	}, {
		name:  KeyResultRows,
		value: integer(&s.ResultRows, 1_000_000, 1, math.MaxInt32),
		doc:   "The most rows of a table that `weir sql` shows.",
	}}
}

func (p *parser) reconcileSQL(s *SQL) {
	for _, k := range sqlKeys(new(SQL)) {
		if p.given[k.name] != "" {
			s.Given = append(s.Given, k.name)
		}
	}
	if s.MiniBatch && p.good(keyMiniLatency, keyMiniSize) && (s.Latency < time.Millisecond || s.Size < 1) {
		p.failf("%s needs a positive %s and %s", keyMiniBatch, keyMiniLatency, keyMiniSize)
	}
}
