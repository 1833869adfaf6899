package remote

import (
	"cmp"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/checkpoint"
)

// A cached table is a sparse file of pages, each followed by a checksum of its name,
// its number and its bytes. So a hole, a torn write and damage are all simply
// misses, and a cache needs no index to outlive its process.
const (
	slotSize = 4096
	pageSize = slotSize - 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Cache keeps parts of one job's tables in a local folder, up to a size. Beyond that
// it drops the table that was read longest ago. No failure of the disk is ever an error.
type Cache struct {
	dir   string
	limit int64
	size  atomic.Int64
	clock atomic.Int64

	mu    sync.Mutex
	files map[string]*cached
}

// NewCache returns the cache in dir, with whatever an earlier process left there.
func NewCache(dir string, limit int64) *Cache {
	c := &Cache{dir: dir, limit: limit, files: map[string]*cached{}}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			f := c.newFile(e.Name())
			f.size = allocated(info)
			c.size.Add(f.size)
		}
	}
	c.shrink()
	return c
}

// Retain drops the tables that are not in a checkpoint, which may be nil, nor open.
func (c *Cache) Retain(m *checkpoint.Manifest) {
	wanted := map[string]bool{}
	if m != nil {
		for f := range m.Files() {
			wanted[f.CopyName()] = true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, f := range c.files {
		if !wanted[name] && f.users == 0 {
			f.empty()
			delete(c.files, name)
		}
	}
	if len(c.files) == 0 {
		_ = os.Remove(c.dir)
	}
}

func (c *Cache) hasRoom(n int64) bool { return c.size.Load()+n <= c.limit }

func (c *Cache) shrink() {
	if c.hasRoom(0) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range slices.SortedFunc(maps.Values(c.files), func(a, b *cached) int { return cmp.Compare(a.used.Load(), b.used.Load()) }) {
		if !c.hasRoom(c.limit / 16) {
			f.empty()
		}
	}
}
