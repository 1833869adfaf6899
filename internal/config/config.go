// Package config turns Flink's configuration keys into typed settings.
//
// Each key is declared once, beside its subject if Weir acts on it and in inert.go
// if it does not. Parsing, suggestions for misspelt keys and docs/configuration.md
// all come from those declarations.
package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/restart"
)

// Settings is a job's checked configuration, with defaults filled in.
type Settings struct {
	// Parallelism defaults to the available CPUs, or to KeyGroups if that is less.
	Parallelism    int
	ParallelismSet bool
	// KeyGroups is 0 when the choice is left to the engine.
	KeyGroups   int
	ObjectReuse bool
	// BufferTimeout is 0 when a partial batch must not wait at all.
	BufferTimeout time.Duration

	Backend Backend
	// Memory and WorkingSet are 0 when the choice is left to the engine.
	Memory, WorkingSet int64
	// StateDirs holds at least one folder.
	StateDirs []string
	Remote    RemoteState
	Changelog Changelog

	// CheckpointDir is a local path or an s3:// URL, as are SavepointDir and
	// RestorePath. It is empty to keep checkpoints in memory.
	CheckpointDir string
	// FlatDir leaves the job's name out of the path of its checkpoints.
	FlatDir      bool
	SavepointDir string
	// StorageKeys holds the s3.* keys that were set, under their current names.
	StorageKeys map[string]string
	// InlineThreshold is the most bytes of a subtask's keyed state files, in total,
	// that go inside the manifest. With 0, none do.
	InlineThreshold int64
	Retention       Retention

	// Interval is 0 when periodic checkpoints are off, and otherwise at least MinPause.
	Interval                                   time.Duration
	MinPause, Timeout                          time.Duration
	MaxConcurrent, TolerableFailures, Retained int
	Incremental                                bool

	AtLeastOnce bool
	// Unaligned implies exactly-once mode, and one checkpoint at a time.
	Unaligned bool
	// AlignedTimeout is how long an unaligned checkpoint first tries to align.
	AlignedTimeout time.Duration

	// RestorePath is the folder or the _metadata file of a savepoint or a retained checkpoint.
	RestorePath          string
	IgnoreUnclaimedState bool
	// Claim hands the snapshot at RestorePath over to the job, to delete in time.
	Claim bool

	// LocalRecovery implies LocalBackup, which implies a CheckpointDir.
	LocalBackup, LocalRecovery bool
	// LocalDirs holds at least one folder.
	LocalDirs []string

	// WorkingDir is the same for each process of a user, so that what is there outlives them.
	WorkingDir string

	Restart restart.Policy
	// FullFailover restarts all tasks when one fails, and not only those connected to it.
	FullFailover bool

	Cluster Cluster
	REST    REST
	SQL     SQL
}

// Retention says which ends of a job delete its checkpoints. A signal or a plain
// stop never does.
type Retention int

const (
	// RetainOnCancellation always keeps them.
	RetainOnCancellation Retention = iota
	// DeleteOnCancellation deletes them on cancelling, at the end of the input and
	// after a stop with a savepoint.
	DeleteOnCancellation
	// NoExternalized also deletes them when the job fails for good.
	NoExternalized
)

// A draft is the settings while they are parsed, beside the values that only go
// into deciding others.
type draft struct {
	Settings
	mode, claimMode  string
	backend, storage string
	async            bool
	materialize      bool
	failOnErrors     bool
	tls              bool
}

// Parse checks values and returns the settings that they describe, with a warning
// for each key that has no effect. The error joins all mistakes, each naming its keys.
func Parse(values map[string]string) (s Settings, warnings []string, err error) {
	p := parser{values: values, given: map[string]string{}}
	d := p.read()
	p.reconcile(d)
	if len(p.mistakes) > 0 {
		return Settings{}, p.warnings, errors.Join(p.mistakes...)
	}
	return d.Settings, p.warnings, nil
}

// Check is [Parse] for one key, apart from how it fits with others.
func Check(name, text string) (warnings []string, err error) {
	p := parser{values: map[string]string{name: text}, given: map[string]string{}}
	p.read()
	return p.warnings, errors.Join(p.mistakes...)
}

// Merge returns the keys of both maps. Where both set a key, over wins, even if
// it uses an older spelling than base.
func Merge(base, over map[string]string) map[string]string {
	overridden := map[string]bool{}
	for spelling := range over {
		for _, name := range index().names[spelling] {
			overridden[name] = true
		}
	}
	merged := make(map[string]string, len(base)+len(over))
	for spelling, text := range base {
		// One older spelling stands for two keys, and stays while either needs it.
		names := index().names[spelling]
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !overridden[name] }) {
			merged[spelling] = text
		}
	}
	maps.Copy(merged, over)
	return merged
}

const propertiesVariable = "WEIR_PROPERTIES"

// WithEnvironment returns keys over those of the environment variable that holds YAML.
func WithEnvironment(keys map[string]string) (map[string]string, error) {
	defaults, err := ReadYAML([]byte(os.Getenv(propertiesVariable)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", propertiesVariable, err)
	}
	return Merge(defaults, keys), nil
}

type parser struct {
	values   map[string]string
	given    map[string]string // from a key's name to the spelling that set it, if the value was good
	refused  []string          // names of keys with a bad value
	warnings []string
	mistakes []error
}

func (p *parser) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

func (p *parser) failf(format string, args ...any) {
	p.mistakes = append(p.mistakes, fmt.Errorf(format, args...))
}

func (p *parser) read() *draft {
	p.sift()
	d := new(draft)
	for _, sec := range declare(d) {
		for _, k := range sec.keys {
			p.set(k)
		}
	}
	return d
}

// sift reports the keys that are unknown or have no effect. It never looks at
// their values, which may be secrets.
func (p *parser) sift() {
	for _, spelling := range slices.Sorted(maps.Keys(p.values)) {
		if why, ok := index().whyInert(spelling); ok {
			p.warnf("%s has no effect: %s", spelling, why)
		} else if index().names[spelling] == nil {
			p.failf("unknown configuration key %q; the nearest is %s", spelling, index().nearest(spelling))
		}
	}
}

// set applies the newest spelling of k that has a value.
func (p *parser) set(k key) {
	winner := ""
	for _, spelling := range k.spellings() {
		text, ok := p.values[spelling]
		switch {
		case !ok:
		case winner == "":
			winner = spelling
		case text != p.values[winner]:
			p.warnf("%s has no effect: %s is set too, and wins", spelling, winner)
		}
	}
	if winner == "" {
		return
	}
	text := strings.TrimSpace(p.values[winner])
	if err := k.value.set(text); err != nil {
		p.refused = append(p.refused, k.name)
		p.failf("%s: %w", quoteSetting(winner, text), err)
		return
	}
	p.given[k.name] = winner
}
