package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/compactor"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/store/disk"
	"github.com/weir/weir/internal/store/remote"
	"github.com/weir/weir/internal/store/table"
)

// openKeyed restores the operator's keyed state, if any is stored, and starts logging its changes.
func (c *Context) openKeyed(stored *checkpoint.Operator) error {
	t := c.task
	if t.copies != nil {
		c.shelf = t.copies.Shelf(c.writer(t.entries[c.op]))
	}
	c.space.Now, c.space.OnWeighed = t.now.UnixMilli(), c.weigher()
	from := store.Source{Store: t.from.reader, Own: t.from.own}

	var sink changelog.Sink
	if t.settings.Backend != config.HashMap {
		s := c.openStore()
		if sink = s; stored == nil {
			if err := s.Restore(t.ctx, from, nil, false, nil); err != nil {
				return err
			}
		}
	}
	if stored != nil {
		if err := c.space.Restore(t.ctx, from, stored); err != nil {
			return err
		}
		c.progress.Watermark = c.space.Watermark()
	}
	if t.batcher != nil {
		sink = c.openJournal(sink, stored != nil)
	}
	if sink == nil {
		c.space.Start(c.openLog(t.entries[c.op], true))
	} else {
		c.space.Start(changelog.NewLog(c.groups(), sink).Within(t.memory.WriteBuffers / t.keyedTasks))
	}
	return nil
}

func (c *Context) diskEngine() store.Engine {
	t, w := c.task, c.writer(c.task.entries[c.op])
	o := disk.Options{
		Dir:   filepath.Join(t.scratch[t.id%len(t.scratch)].Dir, fmt.Sprintf("attempt_%d_op_%d_sti_%d", w.Attempt, w.Operator, w.Subtask)),
		Cache: t.cache, Groups: c.groups(), Store: yielding{t.store, &t.priority}, Writer: w,
		Incremental: t.settings.Incremental, Inline: t.settings.InlineThreshold,
	}
	if c.shelf != nil {
		o.Keep = c.shelf.Link
	}
	return disk.New(o)
}

func (c *Context) remoteEngine() store.Engine {
	t, s := c.task, c.task.settings.Remote
	o := remote.Options{
		Store: t.store, Writer: c.writer(t.entries[c.op]), Groups: c.groups(), Clocks: c.space.Clocks(),
		Compression: table.Compression(s.Compression), Blocks: t.cache, Cache: t.tables, Reads: s.Reads,
		Threshold: s.Threshold, Compacted: c.Metric(metrics.Compacted), Delegated: c.Metric(metrics.Delegated), Log: c.Logger(),
	}
	if s.Endpoint != "" {
		o.Compactor = compactor.Client{Endpoint: s.Endpoint, Token: os.Getenv(config.TokenVariable), Location: t.location, Timeout: s.Timeout}.Compact
	}
	return timedEngine{remote.New(t.ctx, o), t}
}

// A timedEngine tells its task how long fetching takes.
type timedEngine struct {
	store.Engine
	task *task
}

func (e timedEngine) Warm(spans []table.Span) error {
	began := time.Now()
	defer e.task.meter.turn(e.task.meter.turn(awaitsStore))
	err := e.Engine.Warm(spans)
	e.task.fetching += time.Since(began)
	return err
}

func (c *Context) openStore() *store.Store {
	t, isRemote, engine := c.task, c.task.settings.Backend == config.Remote, c.diskEngine
	if isRemote {
		engine = c.remoteEngine
	}
	buffers := t.memory.WriteBuffers - t.changelogBuffers()
	s := store.New(t.ctx, store.Options{
		Engine: engine(), Groups: c.groups(), States: c.space.Kinds(), Wake: t.waker.wake, Pause: t.priority.yield,
		Buffers: buffers / t.keyedTasks, RestoreBuffer: t.memory.Restore / t.keyedTasks,
	})
	c.OnClose = append(c.OnClose, func(context.Context) error { s.Close(); return nil })
	c.space.UseStore(keyed.Backing{Store: s, Limit: t.memory.WorkingSets / t.keyedTasks, Expires: isRemote, Sleep: t.awaitStore})
	return s
}

// awaitStore sleeps until the store or the changelog may have caught up.
func (t *task) awaitStore() {
	if t.priority.lift(); t.meter.journal != nil && t.meter.journal.Behind() {
		t.sleep(awaitsChangelog)
	} else {
		t.sleep(awaitsStore)
	}
}

func (c *Context) openJournal(beneath changelog.Sink, restored bool) *changelog.Journal {
	t, settings := c.task, c.task.settings.Changelog
	o := changelog.JournalOptions{
		Batcher: t.batcher, Groups: c.groups(), Store: beneath, Restored: restored,
		Interval: settings.Interval, Tolerance: settings.Tolerance, AwaitsBase: t.priority.lift, Wake: t.waker.wake,
	}
	if c.shelf != nil {
		o.Keep, o.Trim = c.shelf.Put, c.shelf.Trim
	}
	j := changelog.NewJournal(o)
	t.meter.change(func() { t.meter.journal = j })
	c.space.UseJournal(j, settings.Threshold)
	return j
}
