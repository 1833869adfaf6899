package campaign

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
)

// A layout is a way to use the file sink.
type layout struct {
	roll        time.Duration
	partitioned bool
}

func randomLayout(d *dice, beat time.Duration) layout {
	return layout{pick(d, 0, 0, 10*beat), d.oneIn(4)}
}

func (l layout) sink(dir string) connector.Sink[item] {
	var options []file.SinkOption
	if l.roll > 0 {
		options = append(options, file.Roll(1<<20, l.roll))
	}
	if l.partitioned {
		parity := file.PartitionBy("parity", func(v item) string { return fmt.Sprint(v.N & 1) })
		return file.PartitionedSink(dir, format.JSON[item](), parity, options...)
	}
	return file.Sink(dir, format.JSON[item](), options...)
}

// filesIn returns the paths of those beneath dir, which may be changing.
func filesIn(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, _ error) error {
		if e != nil && !e.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// read counts a sink's visible files, and with consume takes them away.
func (t tally) read(dir string, consume bool) error {
	for _, path := range slices.DeleteFunc(filesIn(dir), isHidden) {
		data, err := os.ReadFile(path)
		for line := range bytes.Lines(data) {
			var v item
			if err == nil {
				err = json.Unmarshal(line, &v)
			}
			if err == nil {
				err = t.add([]item{v})
			}
		}
		if err == nil && consume {
			err = os.Remove(path)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func leftOver(what string, names []string) error {
	if len(names) > 0 {
		return fmt.Errorf("%s left over: %q", what, names)
	}
	return nil
}

func checkNothingHidden(dir string) error {
	return leftOver("hidden output", slices.DeleteFunc(filesIn(dir), func(path string) bool { return !isHidden(path) }))
}

// checkLocal checks that a finished job has left no state on local disk.
func checkLocal(at place) error { return leftOver("local files", filesIn(at.local())) }

// checkStorage checks that a store has the files of its retained checkpoints, and no others.
func checkStorage(ctx context.Context, store blob.Store) error {
	archive := checkpoint.NewArchive(store, slog.New(slog.DiscardHandler))
	if err := archive.Load(ctx); err != nil {
		return err
	}
	names, err := store.List(ctx)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, ref := range archive.Head().Retained {
		m, _, err := checkpoint.ReadManifest(ctx, store, fmt.Sprintf("chk-%d-%d/%s", ref.Epoch, ref.ID, checkpoint.ManifestFile))
		if err != nil {
			return err
		}
		for _, name := range m.Names() {
			if needed[name] = true; !slices.Contains(names, name) {
				return errors.New("a retained checkpoint lacks " + name)
			}
		}
	}
	return leftOver("checkpoint files", slices.DeleteFunc(names, func(name string) bool { return needed[name] || strings.HasPrefix(name, "_head") }))
}

// openFiles lists those of this process beneath dir, where the system says.
func openFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		if path, _ := os.Readlink("/proc/self/fd/" + e.Name()); strings.HasPrefix(path, dir+"/") {
			paths = append(paths, path)
		}
	}
	return paths
}
