package disk

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir/weir/internal/store/table"
)

// Level 0 is compacted once it is sublevels tables deep, and takes no more at maxSublevels.
// Each such compaction rewrites the level below, and checkpoints upload that again, while one
// more table costs a read only a look at its filter.
const sublevels, maxSublevels = 20, 40

func (e *Engine) options() *pebble.Options {
	o := &pebble.Options{
		FormatMajorVersion: pebble.FormatColumnarBlocks, Comparer: table.Comparer,
		KeySchema: table.KeySchema.Name, KeySchemas: sstable.MakeKeySchemas(&table.KeySchema),
		FS: unsynced{vfs.Default}, Cache: e.Cache, Logger: logger{e},
		DisableWAL: true, MemTableSize: 64 << 10,
		MaxManifestFileSize:   8 << 10, // every checkpoint has a copy
		L0CompactionThreshold: 2 * sublevels, L0StopWritesThreshold: 2 * maxSublevels,
		// Tables that overlap like stairs make many sublevels, but not the depth that Pebble goes by.
		L0CompactionFileThreshold: maxSublevels - 4,
		LBaseMaxBytes:             1536 << 20, FlushSplitBytes: 64 << 20,
		EventListener: &pebble.EventListener{
			BackgroundError: e.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { e.fail(info.Details) },
			CompactionBegin: func(pebble.CompactionInfo) { e.compacting.Add(1) },
			CompactionEnd:   func(pebble.CompactionInfo) { e.compacting.Add(-1); e.progressed() },
		},
	}
	for i := range o.Levels {
		o.TargetFileSizes[i] = 32 << 20
		o.Levels[i] = pebble.LevelOptions{FilterPolicy: table.Filter, Compression: func() *sstable.CompressionProfile { return sstable.SnappyCompression }}
	}
	// The last level has most keys and is asked last, so its filters would cost the most and save the least.
	o.Levels[len(o.Levels)-1].FilterPolicy = pebble.NoFilterPolicy

	x := &o.Experimental
	x.FileCacheShards, x.ReadSamplingMultiplier = 1, -1
	x.EnableColumnarBlocks = func() bool { return true }
	x.EnableDeleteOnlyCompactionExcises = func() bool { return false } // a snapshot lists whole tables
	x.IngestSplit = func() bool { return false }
	x.SpanPolicyFunc = func([]byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{DisableValueSeparationBySuffix: true}, nil, nil
	}
	// The default differs only by a ticker, which serves a limit that changes. This one's does not.
	x.CompactionScheduler = pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest()
	return o
}

// A logger keeps Pebble from printing, and from ending the process.
type logger struct{ engine *Engine }

func (logger) Infof(string, ...any) {}

func (logger) Errorf(string, ...any) {}

func (l logger) Fatalf(format string, args ...any) { l.engine.fail(fmt.Errorf(format, args...)) }
