package config

// An inertGroup is a set of Flink keys that have no effect in Weir, all for one
// reason. They draw a warning, so that a Flink configuration can be used as it is.
type inertGroup struct {
	why string // follows "has no effect: "
	// Each entry is a key's name and then its older spellings. A name that ends
	// in ".*" covers all keys that start that way and are not declared elsewhere.
	keys [][]string
}

var inertGroups = []inertGroup{{
	why:  "watermarks follow each batch",
	keys: [][]string{{"pipeline.auto-watermark-interval"}},
}, {
	why: "this version has no such setting",
	keys: [][]string{
		{"execution.checkpointing.unaligned.*"},
		{"execution.checkpointing.write-buffer-size", "state.storage.fs.write-buffer-size", "state.backend.fs.write-buffer-size"},
		{"execution.checkpointing.checkpoints-after-tasks-finish", "execution.checkpointing.checkpoints-after-tasks-finish.enabled"},
		{"execution.checkpointing.interval-during-backlog"},
		{"execution.checkpointing.file-merging.*"},
		{"execution.checkpointing.snapshot-compression"},
		{"execution.buffer-timeout.enabled"},
		{"pipeline.name"},
		{"pipeline.operator-chaining.enabled", "pipeline.operator-chaining"},
		{"pipeline.global-job-parameters"},
		{"pipeline.global-job-parameters.*"},
		{"state.latency-track.*"},
		{"state.backend.latency-track.*"},
	},
}, {
	why:  "it tunes RocksDB; Weir sizes its store from the memory budget",
	keys: [][]string{{"state.backend.rocksdb.*"}},
}, {
	why:  "it tunes ForSt; Weir keeps remote state with the checkpoints, and sizes its store from the memory budget",
	keys: [][]string{{"state.backend.forst.*"}},
}, {
	why: "the changelog is kept with the checkpoints, and has no such setting",
	keys: [][]string{
		{"state.changelog.storage", "state.backend.changelog.storage"},
		{"state.changelog.dstl.dfs.*", "dstl.dfs.*"},
	},
}, {
	why:  "it configures Flink's file systems",
	keys: [][]string{{"s3.*"}, {"s3a.*"}, {"fs.*"}, {"gs.*"}, {"presto.s3.*"}},
}, {
	why: "Weir's SQL has no such setting",
	keys: [][]string{
		{"sql-client.*"}, {"sql-gateway.*"}, {"table.builtin-catalog-name"}, {"table.builtin-database-name"}, {"table.display.*"},
		{"table.dml-sync"}, {"table.dynamic-table-options.enabled"}, {"table.exec.async-lookup.*"}, {"table.exec.async-state.enabled"},
		{"table.exec.deduplicate.*"}, {"table.exec.disabled-operators"}, {"table.exec.legacy-cast-behaviour"}, {"table.exec.rank.*"},
		{"table.exec.resource.*"}, {"table.exec.sink.keyed-shuffle"}, {"table.exec.sink.type-length-enforcer"},
		{"table.exec.sink.upsert-materialize"}, {"table.exec.sort.*"}, {"table.exec.spill-compression.*"}, {"table.exec.uid.*"},
		{"table.generated-code.*"}, {"table.optimizer.*"}, {"table.plan.*"}, {"table.sql-dialect"},
	},
}, {
	why:  "Weir's REST server has no such setting",
	keys: [][]string{{"rest.*"}, {"web.*"}, {"historyserver.*"}},
}, {
	why:  "there are no reporters: Prometheus reads /metrics on rest.port",
	keys: [][]string{{"metrics.*"}},
}, {
	why: "it configures Flink's cluster or its JVM",
	keys: [][]string{
		{"akka.*"}, {"blob.*"}, {"classloader.*"}, {"cluster.*"}, {"env.*"},
		{"execution.attached"}, {"execution.shutdown-on-attached-exit"}, {"execution.target"},
		{"heartbeat.*"}, {"high-availability.*"}, {"io.tmp.dirs"},
		{"jobmanager.*"}, {"kubernetes.*"}, {"pekko.*"},
		{"pipeline.classpaths"}, {"pipeline.closure-cleaner-level"}, {"pipeline.force-avro"}, {"pipeline.force-kryo"},
		{"pipeline.generic-types"}, {"pipeline.jars"},
		{"process.jobmanager.working-dir"}, {"process.taskmanager.working-dir"},
		{"python.*"}, {"query.server.port"}, {"queryable-state.*"}, {"resourcemanager.*"}, {"scheduler-mode"},
		{"security.*"}, {"slot.*"}, {"slotmanager.*"}, {"taskmanager.*"}, {"yarn.*"}, {"zookeeper.*"},
	},
}}
