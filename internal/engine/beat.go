package engine

import "time"

// Beat makes an operator without keys send a mark downstream at each multiple of an interval, in
// band and whether or not records come. A task passes a mark on when all its inputs have had it, so
// operators that hold records back until the next one add no delay to each other's.
func (c *Context) Beat(interval time.Duration) {
	b := &beater{c: c, interval: interval}
	c.Worker, c.OnProgress = b, func(Progress) { b.Work(0) }
}

type beater struct {
	c        *Context
	interval time.Duration
	latest   time.Time
}

func (b *beater) Work(int) bool {
	p := b.c.progress
	b.latest = b.c.task.now.Truncate(b.interval)
	p.Beat = b.latest.UnixMilli()
	b.c.Announce(p)
	return false
}

func (b *beater) Room() int { return maxBatch }

func (b *beater) Drained() bool { return true }

func (b *beater) NextWork() time.Time {
	if b.c.task.drained {
		return time.Time{}
	}
	return b.latest.Add(b.interval)
}
