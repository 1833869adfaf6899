package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/fsync"
)

// A register on a file system is a folder of files named by version number, of
// which the highest counts. A writer hard-links its finished value to the next
// number, which only one writer can do. A lock would be simpler, but a frozen
// process would hold it.
//
// Old versions are removed, so a writer that slept may find its number free
// again. It learns of that by seeing a later version after its link.

// Load implements [Store].
func (d Dir) Load(ctx context.Context, name string) ([]byte, Version, error) {
	dir := d.Path(name)
	for missed := Version(""); ctx.Err() == nil; {
		newest, err := newestVersion(dir)
		if err != nil {
			return nil, "", err
		}
		data, err := os.ReadFile(filepath.Join(dir, string(newest)))
		if errors.Is(err, fs.ErrNotExist) && newest != missed {
			missed = newest // replaced since the listing
			continue
		}
		if err != nil {
			return nil, "", err
		}
		return data, newest, syncDir(dir) // its writer may have died before doing so
	}
	return nil, "", context.Cause(ctx)
}

// Swap implements [Store].
func (d Dir) Swap(ctx context.Context, name string, expected Version, data []byte) (Version, error) {
	dir := d.Path(name)
	next := versionAfter(expected)
	draft := "." + string(next) + "-" + rand.Text()
	if err := WriteFile(ctx, d, name+"/"+draft, data); err != nil {
		return "", err
	}
	if expected == "" { // from now on the store's own folder matters
		if err := fsync.Path(dir); err != nil {
			return "", err
		}
	}
	err := os.Link(filepath.Join(dir, draft), filepath.Join(dir, string(next)))
	_ = os.Remove(filepath.Join(dir, draft)) // what stays goes with the old versions
	// A draft vanishes when a rival has passed its version and tidied up.
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return "", ErrConflict
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) {
		return "", fault.Permanentf("checkpoints need a file system with hard links: %w", err)
	}
	if err != nil {
		return "", err
	}
	if err := syncDir(dir); err != nil {
		return "", err
	}
	newest, err := newestVersion(dir)
	if err != nil {
		return "", err
	}
	removeBefore(dir, newest)
	if newest != next {
		return "", ErrConflict
	}
	return next, nil
}

const versionDigits = 20

func versionAfter(v Version) Version {
	n, _ := strconv.ParseUint(string(v), 10, 64) // zero for the empty version
	return Version(fmt.Sprintf("%0*d", versionDigits, n+1))
}

func isVersion(name string) bool {
	return len(name) == versionDigits && strings.Trim(name, "0123456789") == ""
}

func newestVersion(dir string) (Version, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for i := len(entries) - 1; i >= 0; i-- {
		if name := entries[i].Name(); isVersion(name) {
			return Version(name), nil
		}
	}
	return "", &fs.PathError{Op: "load", Path: dir, Err: fs.ErrNotExist}
}

// removeBefore tidies away older versions and their drafts, as far as it can.
func removeBefore(dir string, newest Version) {
	if syncDir(dir) != nil {
		return // newest may be a rival's, and must be durable first
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		version, _, _ := strings.Cut(strings.TrimPrefix(e.Name(), "."), "-")
		if isVersion(version) && Version(version) < newest {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}
