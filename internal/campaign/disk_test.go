package campaign

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// A disk knows which part of a real folder has been synced, and can lose the rest.
type disk struct {
	root  string
	mu    sync.Mutex
	nodes map[uint64]*node // by inode
}

// A node is a file or a folder. It is held open, so that it outlives its names.
type node struct {
	*os.File
	isDir bool
	data  []byte           // as last synced
	names map[string]*node // likewise
	home  *node            // the folder in which it first had a synced name
	moved bool             // a sync has covered either end of its move, and so the whole
}

func (d *disk) node(path string) (*node, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	inode := func(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
	if n := d.nodes[inode(info)]; n != nil {
		return n, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err = f.Stat(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	if d.nodes == nil {
		d.nodes = map[uint64]*node{}
	}
	d.nodes[inode(info)] = &node{File: f, isDir: info.IsDir()}
	return d.nodes[inode(info)], nil
}

func (n *node) content() ([]byte, error) { return io.ReadAll(io.NewSectionReader(n, 0, math.MaxInt64)) }

// list returns what a folder holds at one moment.
func (d *disk) list(dir string) (map[string]*node, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	names := map[string]*node{}
	for _, e := range entries {
		if names[e.Name()], err = d.node(filepath.Join(dir, e.Name())); errors.Is(err, fs.ErrNotExist) {
			return d.list(dir)
		} else if err != nil {
			break
		}
	}
	return names, err
}

// sync stands in for the system call.
func (d *disk) sync(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, err := d.node(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !n.isDir:
		n.data, err = n.content()
		return err
	}
	before := n.names
	n.names, err = d.list(path)
	present := map[*node]bool{}
	for _, child := range n.names {
		if present[child] = true; child.home == nil {
			child.home = n
		}
		child.moved = child.moved || child.home != n
	}
	for _, child := range before {
		child.moved = child.moved || !present[child]
	}
	return err
}

// cutPower loses a random part of what was not synced. Nothing may be using the disk.
func (d *disk) cutPower(luck *dice) error {
	c := cut{disk: d, luck: luck, odds: pick(luck, 1, 2, 10), fates: map[*node]bool{}}
	root, err := d.node(d.root)
	if err != nil {
		return err
	}
	image, err := c.survivor(root, d.root)
	if d.close(); err == nil {
		err = os.RemoveAll(d.root)
	}
	if err != nil {
		return err
	}
	return d.restore(image, d.root)
}

func (d *disk) close() {
	for _, n := range d.nodes {
		_ = n.Close()
	}
	d.nodes = nil
}

// A cut decides what survives.
type cut struct {
	*disk
	luck  *dice
	odds  int            // against each loss
	fates map[*node]bool // whether a node has its latest names, and not the synced ones
}

func (c cut) current(n *node) bool {
	if _, known := c.fates[n]; !known {
		c.fates[n] = n.moved || !c.luck.oneIn(c.odds)
	}
	return c.fates[n]
}

// survivor returns what is left of n, as a node without a file.
func (c cut) survivor(n *node, path string) (*node, error) {
	if !n.isDir {
		data, err := n.content()
		if bytes.HasPrefix(data, n.data) && c.luck.oneIn(c.odds) {
			kept := len(n.data) + c.luck.below(len(data)-len(n.data)+1)
			if clear(data[kept:]); c.luck.oneIn(2) {
				data = data[:kept]
			}
		}
		return &node{data: data}, err
	}
	latest, err := c.list(path)
	if err != nil {
		return nil, err
	}
	left := &node{isDir: true, names: map[string]*node{}}
	for i, names := range []map[string]*node{n.names, latest} {
		for name, child := range names {
			s, err := c.survivor(child, filepath.Join(path, name))
			if err != nil {
				return nil, err
			}
			// A move is atomic, so it takes with it the folder that it leads to.
			if isLatest := i == 1; c.current(child) == isLatest || isLatest && s.moved {
				left.names[name], left.moved = s, left.moved || child.home != nil && child.home != n
			}
		}
	}
	return left, nil
}

// restore writes an image, all of which is durable.
func (d *disk) restore(image *node, path string) (err error) {
	if image.isDir {
		err = os.Mkdir(path, 0o700)
	} else {
		err = os.WriteFile(path, image.data, 0o600)
	}
	for name, child := range image.names {
		if err == nil {
			err = d.restore(child, filepath.Join(path, name))
		}
	}
	if err != nil {
		return err
	}
	return d.sync(path)
}
