package disk

import (
	"bufio"
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// An unsynced file system never waits for the disk: a restore starts from a checkpoint.
type unsynced struct{ vfs.FS }

func (u unsynced) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := skipSyncs(u.FS.Create(name, category))
	if err == nil && strings.HasSuffix(name, ".sst") {
		f = bufferedFile{f, bufio.NewWriterSize(f, 256<<10)}
	}
	return f, err
}

// A bufferedFile spares the system a call for each block of a table.
type bufferedFile struct {
	vfs.File
	buffer *bufio.Writer
}

func (f bufferedFile) Write(data []byte) (int, error) { return f.buffer.Write(data) }

// Sync is the last call whose error Pebble looks at when it copies a table.
func (f bufferedFile) Sync() error { return f.buffer.Flush() }

func (f bufferedFile) SyncData() error { return f.buffer.Flush() }

func (f bufferedFile) Close() error { return errors.Join(f.buffer.Flush(), f.File.Close()) }

func (u unsynced) OpenDir(name string) (vfs.File, error) { return skipSyncs(u.FS.OpenDir(name)) }

func skipSyncs(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return unsyncedFile{f}, nil
}

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync() error { return nil }

func (unsyncedFile) SyncData() error { return nil }

func (unsyncedFile) SyncTo(int64) (bool, error) { return true, nil }
