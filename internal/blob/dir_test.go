package blob

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir/weir/internal/fsync"
)

func TestFileIsDurableAfterAnySyncHasFailedOnce(t *testing.T) {
	needed := []string{".", "a", "a/b", "a/b/file"}
	for _, failing := range needed {
		root, synced, failed := t.TempDir(), map[string]bool{}, false
		undo := fsync.Replace(root, func(f *os.File) error {
			if f.Name() == filepath.Join(root, failing) && !failed {
				failed = true
				return errors.New("the disk is away")
			}
			synced[f.Name()] = true
			return nil
		})
		write := func() error { return WriteFile(t.Context(), Dir(filepath.Join(root, "a", "b")), "file", nil) }
		first, second := write(), write()
		if undo(); first == nil || second != nil {
			t.Errorf("with a fault at %s: %v, and then %v", failing, first, second)
		}
		for _, name := range needed {
			if !synced[filepath.Join(root, name)] {
				t.Errorf("with a fault at %s, %s is not synced", failing, name)
			}
		}
	}
}
