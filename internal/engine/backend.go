package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/store/local"
	"github.com/weir/weir/internal/store/remote"
)

// A backend is what the stores of a process share.
type backend struct {
	cache    *pebble.Cache
	scratch  []*store.Scratch // of the disk backend
	tables   *remote.Cache    // of the remote one
	copies   *local.Copies    // nil without local state
	folder   string           // of this job and process, in each local root
	priority priority
	weight   atomic.Int64 // of all working sets
	warned   atomic.Bool  // that those are too large
}

// openBackend readies local disk. Folder keeps this process apart from others of the job on one machine.
func (e *environment) openBackend(folder string) error {
	// Jobs of one name may share a machine, if their checkpoints are apart.
	location, err := blob.Clean(e.location)
	if err != nil {
		return err
	}
	s, folder := e.settings, fmt.Sprintf("%s-%08x%s", e.job, checkpoint.Checksum([]byte(location)), folder)
	if e.folder = folder; s.LocalBackup && !e.volatile {
		e.copies = &local.Copies{Log: e.log}
		for _, dir := range s.LocalDirs {
			e.copies.Roots = append(e.copies.Roots, filepath.Join(dir, folder))
		}
	}
	if s.Backend == config.HashMap {
		return nil
	}
	if e.cache = pebble.NewCache(e.memory.BlockCache); s.Backend == config.Remote {
		if e.volatile {
			s.Remote.CacheSize = 0 // the store is in memory, and its name is not its own
		}
		e.tables = remote.NewCache(filepath.Join(s.Remote.CacheDir, folder), s.Remote.CacheSize)
		return nil
	}
	for _, root := range s.StateDirs {
		s, err := store.NewScratch(root)
		if err != nil {
			return err
		}
		e.scratch = append(e.scratch, s)
	}
	return nil
}

// dropUnused deletes the local state that earlier processes kept under other settings.
func (e *environment) dropUnused() {
	if e.volatile {
		return // the folder's name is not its own
	}
	s := e.settings
	for _, root := range append(slices.Clone(s.LocalDirs), s.Remote.CacheDir) {
		if used := e.copies != nil && slices.Contains(s.LocalDirs, root) || e.tables != nil && root == s.Remote.CacheDir; !used {
			_ = os.RemoveAll(filepath.Join(root, e.folder))
		}
	}
	for _, root := range s.StateDirs {
		store.SweepScratch(root)
	}
}

func (e *environment) closeBackend() {
	for _, s := range e.scratch {
		s.Remove()
	}
	if e.cache != nil {
		e.cache.Unref()
	}
}

// changelogBuffers returns how many bytes may wait for their upload, in this process.
func (e *environment) changelogBuffers() int64 {
	if !e.settings.Changelog.Enabled {
		return 0
	}
	return min(e.settings.Changelog.InFlight, e.memory.WriteBuffers/2)
}

// startBatcher starts the uploads of the changelog, if that is on.
func (a *attempt) startBatcher() {
	env, keyed := a.host.environment, a.countKeyed(a.regions[a.region])
	c := env.settings.Changelog
	if !c.Enabled || keyed == 0 {
		return
	}
	a.batcher = changelog.NewBatcher(changelog.BatchOptions{
		Store: env.store, Writer: checkpoint.Writer{Epoch: a.owner.Epoch, Run: a.owner.Run, Attempt: a.owner.Attempt, Subtask: a.tasks[0].id},
		Size: c.BatchSize, Delay: c.BatchDelay, InFlight: max(env.changelogBuffers()*keyed/a.keyedTasks, 1),
		Compress: c.Compress, Attempts: c.Attempts, RetryDelay: c.RetryDelay,
	})
	a.routines.Go(func() { a.batcher.Run(a.ctx) })
}
