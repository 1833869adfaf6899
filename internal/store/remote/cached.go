package remote

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// A cached is one table's file. Subtasks share it after a rescale.
type cached struct {
	cache   *Cache
	name    string
	seed    uint32
	used    atomic.Int64
	isWhole atomic.Bool

	users     int  // the cache's lock guards it
	discarded bool // likewise

	mu      sync.RWMutex
	file    *os.File // nil until it is needed
	size    int64
	emptied int // times that it has lost pages
}

func (c *Cache) newFile(name string) *cached {
	c.files[name] = &cached{cache: c, name: name, seed: crc32.Checksum([]byte(name), castagnoli)}
	return c.files[name]
}

func (c *Cache) open(name string) *cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.files[path.Base(name)]
	if f == nil {
		f = c.newFile(path.Base(name))
	}
	f.users++
	return f
}

// discard has the file deleted when its last user closes it.
func (f *cached) discard() {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	f.discarded = true
}

func (f *cached) close() {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	if f.users--; f.users > 0 {
		return
	}
	if f.discarded {
		f.empty()
		delete(f.cache.files, f.name)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.file.Close()
	f.file = nil
}

func (f *cached) empty() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.file.Close()
	_ = os.Remove(filepath.Join(f.cache.dir, f.name))
	f.cache.size.Add(-f.size)
	f.file, f.size = nil, 0
	f.emptied++
	f.isWhole.Store(false)
}

// whole reports that no read is expected to miss.
func (f *cached) whole() bool { return f.isWhole.Load() }

func (f *cached) bytes() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.size
}

func (f *cached) generation() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.emptied
}

// complete notes that every page has been written since the given generation.
func (f *cached) complete(generation int) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.isWhole.Store(f.emptied == generation && f.size > 0)
}

// checksum is never zero, or a hole could pass for a page of zeros.
func (f *cached) checksum(page int64, data []byte) uint32 {
	return max(crc32.Update(f.seed^uint32(page), castagnoli, data), 1)
}

func (f *cached) openFile() {
	if f.file == nil {
		_ = os.MkdirAll(f.cache.dir, 0o700)
		f.file, _ = os.OpenFile(filepath.Join(f.cache.dir, f.name), os.O_RDWR|os.O_CREATE, 0o600) // a nil file fails each call
	}
}

var slotBuffers = sync.Pool{New: func() any { return new([16 * slotSize]byte) }}

// read fills p from a table of the given size, and reports whether all of it was there.
func (f *cached) read(p []byte, at, size int64) bool {
	f.mu.RLock()
	if f.file == nil && f.size > 0 {
		f.mu.RUnlock()
		f.mu.Lock()
		f.openFile()
		f.mu.Unlock()
		f.mu.RLock()
	}
	defer f.mu.RUnlock()
	f.used.Store(f.cache.clock.Add(1))
	buffer, _ := slotBuffers.Get().(*[16 * slotSize]byte)
	defer slotBuffers.Put(buffer)
	for len(p) > 0 {
		page := at / pageSize
		n, _ := f.file.ReadAt(buffer[:min((at+int64(len(p))-1)/pageSize-page+1, 16)*slotSize], page*slotSize)
		for slots, first := buffer[:n], true; len(p) > 0 && (first || len(slots) > 0); page, first = page+1, false {
			length := int(min(pageSize, size-page*pageSize))
			if len(slots) < length+4 || f.checksum(page, slots[:length]) != binary.LittleEndian.Uint32(slots[length:]) {
				f.isWhole.Store(false)
				return false
			}
			n := copy(p, slots[at-page*pageSize:length])
			p, at, slots = p[n:], at+int64(n), slots[min(slotSize, len(slots)):]
		}
	}
	return true
}

// write stores pages from one's start on. Only the table's last may be short.
func (f *cached) write(data []byte, at int64) {
	if f.cache.limit == 0 {
		return
	}
	buffer, _ := slotBuffers.Get().(*[16 * slotSize]byte)
	defer slotBuffers.Put(buffer)
	f.used.Store(f.cache.clock.Add(1))
	f.mu.Lock()
	f.openFile()
	for part := range slices.Chunk(data, 16*pageSize) {
		slots, page := buffer[:0], at/pageSize
		for content := range slices.Chunk(part, pageSize) {
			slots = binary.LittleEndian.AppendUint32(append(slots, content...), f.checksum(at/pageSize, content))
			at += pageSize
		}
		if _, err := f.file.WriteAt(slots, page*slotSize); err != nil {
			f.emptied++
			break
		}
	}
	if info, err := f.file.Stat(); err == nil {
		f.cache.size.Add(allocated(info) - f.size)
		f.size = allocated(info)
	}
	f.mu.Unlock()
	f.cache.shrink()
}

// A filler caches a table as it is written.
type filler struct {
	*cached
	generation int
	at         int64
	rest       []byte
}

func (f *cached) filler() *filler { return &filler{cached: f, generation: f.generation()} }

func (w *filler) Write(data []byte) (int, error) {
	w.rest = append(w.rest, data...)
	if n := len(w.rest) / pageSize * pageSize; n > 0 {
		w.write(w.rest[:n], w.at)
		w.at, w.rest = w.at+int64(n), w.rest[:copy(w.rest, w.rest[n:])]
	}
	return len(data), nil
}

func (w *filler) finish() {
	w.write(w.rest, w.at)
	w.complete(w.generation)
}
