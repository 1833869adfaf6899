package campaign

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/weir/weir"
)

// A place is the folder of one job's files.
type place string

func (p place) checkpoints() string { return filepath.Join(string(p), "checkpoints") }
func (p place) savepoints() string  { return filepath.Join(string(p), "savepoints") }
func (p place) local() string       { return filepath.Join(string(p), "local") }
func (p place) output(pipeline int) string {
	return filepath.Join(string(p), "out", fmt.Sprint(pipeline))
}

const jobName = "job"

// randomConfig chooses how one process runs the job. Its times are multiples of beat.
func randomConfig(d *dice, at place, beat time.Duration) weir.Config {
	keys := map[string]string{}
	set := func(key string, values ...string) { keys[key] = pick(d, values...) }
	beats := func(n int64) string { return fmt.Sprint(n*beat.Milliseconds(), " ms") }
	const checkpointing, changelog = "execution.checkpointing.", "state.changelog."

	set("process.working-dir", at.local())
	set("restart-strategy.type", "fixed-delay")
	set("restart-strategy.fixed-delay.attempts", "1000")
	set("restart-strategy.fixed-delay.delay", "0", beats(1))
	set("jobmanager.execution.failover-strategy", "region", "region", "full")
	set("execution.state-recovery.from-local", "false", "true")
	set("execution.buffer-timeout.interval", "1 ms", "100 ms")
	set(checkpointing+"interval", beats(2), beats(4), beats(8))
	set(checkpointing+"timeout", "1 min")
	set(checkpointing+"num-retained", "1", "1", "3")
	set(checkpointing+"tolerable-failed-checkpoints", "0", "5")
	set(checkpointing+"data-inline-threshold", "0", "0", "1 kb", "20 kb")
	if d.oneIn(3) {
		set(checkpointing+"unaligned.enabled", "true")
		set(checkpointing+"aligned-checkpoint-timeout", "0", "0", "5 ms")
	} else {
		set(checkpointing+"max-concurrent-checkpoints", "1", "1", "3")
	}
	backend := pick(d, "hashmap", "hashmap", "rocksdb", "forst")
	if set("state.backend.type", backend); backend != "hashmap" {
		set("state.backend.working-set.size", "16 kb", "128 kb", "10 mb")
	}
	if backend == "forst" {
		set("state.backend.forst.cache.size-based-limit", "0", "16 kb", "1 gb")
		set("state.backend.forst.compression", "snappy", "searchable")
	}
	if d.oneIn(3) {
		set(changelog+"enabled", "true")
		set(changelog+"periodic-materialize.interval", beats(1), beats(10), "10 min")
		set(changelog+"dstl.dfs.preemptive-persist-threshold", "256", "1 mb")
		set(changelog+"dstl.dfs.upload.max-attempts", "1", "3")
	} else if backend != "forst" {
		set(checkpointing+"incremental", "true", "true", "false")
	}
	return weir.Config{Parallelism: 1 + d.below(4), Checkpoints: at.checkpoints(), Keys: keys, Logger: slog.New(slog.DiscardHandler)}
}
