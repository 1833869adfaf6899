package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const scratchPrefix, lockSuffix = "state-", ".lock"

// A Scratch is a local folder that is of no use once its process has ended. A lock
// beside it tells other processes whether that is so.
type Scratch struct {
	Dir  string
	lock io.Closer
}

// NewScratch makes a folder in root, and removes those that dead processes left there.
func NewScratch(root string) (s *Scratch, err error) {
	if root, err = makeRoot(root); err != nil {
		return nil, fmt.Errorf("make a folder for state: %w", err)
	}
	SweepScratch(root)
	for range 3 { // another process may take a new lock for a dead one's
		if s, err = lockScratch(filepath.Join(root, scratchPrefix+rand.Text())); err == nil {
			return s, nil
		}
	}
	return nil, fmt.Errorf("make a folder for state: %w", err)
}

// SweepScratch removes the folders that dead processes left in root.
func SweepScratch(root string) {
	root, err := truePath(root)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(root)
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), lockSuffix); ok && strings.HasPrefix(name, scratchPrefix) {
			if dead, err := lockScratch(filepath.Join(root, name)); err == nil {
				dead.Remove()
			}
		}
	}
}

func makeRoot(root string) (string, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	return truePath(root)
}

// truePath matters because within a process, locks go by their paths alone.
func truePath(root string) (string, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(root)
}

func lockScratch(dir string) (*Scratch, error) {
	lock, err := vfs.Default.Lock(dir + lockSuffix)
	return &Scratch{dir, lock}, err
}

// Remove deletes the folder. What it cannot delete is left for the next process.
func (s *Scratch) Remove() {
	if os.RemoveAll(s.Dir) == nil {
		_ = os.Remove(s.Dir + lockSuffix)
	}
	_ = s.lock.Close()
}

// TakeNumber locks the lowest number that no living process has taken in root, and returns
// a path that is its holder's.
func TakeNumber(root, prefix string) (path string, number int, lock io.Closer, err error) {
	const most = 1024
	if root, err = makeRoot(root); err != nil {
		return "", 0, nil, err
	}
	for number = range most {
		path = filepath.Join(root, fmt.Sprint(prefix, number))
		if lock, err = vfs.Default.Lock(path + lockSuffix); err == nil {
			break
		}
	}
	return path, number, lock, err
}

// LinkOrCopy gives a local file a second name, unless that is taken. Across file
// systems it makes a copy.
func LinkOrCopy(from, to string) error {
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	r, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	return WriteLocal(to, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// WriteLocal makes a new local file, without syncing it, or leaves none.
func WriteLocal(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
