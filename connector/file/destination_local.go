package file

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/fsync"
)

// A localFolder keeps all drafts at its top, whatever their partitions, and
// publishes them by renaming.
type localFolder struct {
	dir       string
	createNew func(path string) (*os.File, error) // tests put a full disk here
	// recreated is set from when claim had to create the folder until the job is
	// under way. A draft that is missing then was lost with the old folder.
	recreated atomic.Bool
}

// pendingSuffix keeps a draft from matching *.csv where * matches a dot.
const pendingSuffix = ".pending"

func draftName(name, ticket string) string {
	if ticket != "" {
		name += "." + ticket
	}
	return "." + path.Base(name) + pendingSuffix
}

func (f *localFolder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f *localFolder) claim(context.Context) error {
	created, err := makeFolder(f.dir)
	if err != nil {
		return err
	}
	if created {
		f.recreated.Store(true)
	}
	probe := f.path(probePrefix + rand.Text())
	file, err := f.createNew(probe)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Close(), removeIfThere(probe), fsync.Path(f.dir))
}

var validPartition = regexp.MustCompile(`^` + partitionPattern + `$`)

func (f *localFolder) names(_ context.Context, deep bool) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(f.dir), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case isMissing(err): // a consumer may take a whole partition
			return nil
		case err != nil:
			return err
		case !e.IsDir():
			names = append(names, name)
		case name != "." && (!deep || !validPartition.MatchString(e.Name())):
			return fs.SkipDir
		}
		return nil
	})
	return names, err
}

func (f *localFolder) create(_ context.Context, name string, rival bool) (draft, error) {
	var ticket string
	if rival {
		ticket = rand.Text()
	}
	pending := f.path(draftName(name, ticket))
	file, err := f.createNew(pending)
	if err != nil {
		return nil, err
	}
	return localDraft{file, pending, ticket}, nil
}

type localDraft struct {
	*os.File
	path, ticket string
}

func (d localDraft) Seal() (string, error) {
	err := errors.Join(fsync.File(d.File), d.Close())
	if err == nil {
		// Writes to a deleted file succeed, and a commit would take it for consumed.
		_, err = os.Lstat(d.path)
	}
	if err != nil {
		d.Abort()
	}
	return d.ticket, err
}

func (d localDraft) Abort() {
	_ = d.Close()
	_ = os.Remove(d.path) // what stays is swept later
}

// publish may race with another process that does the same, so at each step the
// draft may turn out to be gone.
func (f *localFolder) publish(_ context.Context, p part) error {
	pending, final := f.path(draftName(p.name, p.ticket)), f.path(p.name)
	info, err := os.Lstat(pending)
	if err == nil && info.Size() != p.size {
		return fault.Permanentf("%s has %d bytes, but had %d when it was prepared; restore it, or start the job afresh", pending, info.Size(), p.size)
	}
	partitioned := path.Dir(p.name) != "."
	if err == nil && partitioned {
		_, err = makeFolder(filepath.Dir(final))
	}
	if err == nil {
		err = renameNew(pending, final)
	}
	if err != nil {
		_, draftErr := os.Lstat(pending)
		switch {
		case isMissing(draftErr):
			err = f.confirm(final)
		case errors.Is(err, fs.ErrExist):
			return fault.Permanentf("another file has that name; move it away so that %s can take its place", pending)
		}
	} else {
		f.recreated.Store(false)
	}
	if err != nil {
		return err
	}
	return f.syncPartition(path.Dir(p.name))
}

func (f *localFolder) syncPartition(partition string) error {
	for ; partition != "."; partition = path.Dir(partition) {
		if err := fsync.Dir(f.path(partition)); err != nil && !isMissing(err) { // a consumer may take it
			return err
		}
	}
	return nil
}

// confirm decides what became of a part whose draft is gone.
func (f *localFolder) confirm(final string) error {
	if _, err := os.Lstat(final); !isMissing(err) {
		return err
	}
	if f.recreated.Load() {
		_ = os.Remove(f.dir) // if it is still empty, so that a rerun is refused too
	}
	info, err := os.Stat(f.dir)
	if f.recreated.Load() || isMissing(err) || err == nil && !info.IsDir() {
		return fault.Permanentf("the output folder %s is gone, with output that the checkpoint relies on; put it back, create it empty to go on without that output, or start the job afresh", f.dir)
	}
	if err != nil {
		return err
	}
	return errVanished
}

func (f *localFolder) sync() error { return fsync.Dir(f.dir) }

func isDraft(name string) bool { return name[0] == '.' && strings.HasSuffix(name, pendingSuffix) }

func (f *localFolder) discard(ctx context.Context, doomed func(name string) bool) error {
	f.recreated.Store(false)
	names, err := f.names(ctx, false)
	for _, name := range names {
		if isDraft(name) && doomed(name) || strings.HasPrefix(name, probePrefix) {
			err = errors.Join(err, removeIfThere(f.path(name)))
		}
	}
	return err
}

func (f *localFolder) hidden(ctx context.Context) ([]string, error) {
	names, err := f.names(ctx, false)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, hiddenPrefix) || isDraft(name) }), err
}

func (f *localFolder) open(ctx context.Context, name string) (blob.Reader, error) {
	return blob.Dir(f.dir).Open(ctx, name)
}

func (f *localFolder) writeOnce(ctx context.Context, name string, data []byte) error {
	d, err := f.create(ctx, name, true)
	if err != nil {
		return err
	}
	defer d.Abort() // of a draft that is left over
	if _, err := d.Write(data); err != nil {
		return err
	}
	ticket, err := d.Seal()
	if err != nil {
		return err
	}
	// Of two links only one can win, also on NFS, where that is not so of renames.
	from, to := f.path(draftName(name, ticket)), f.path(name)
	if err = os.Link(from, to); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) {
		err = renameNew(from, to)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.sync()
}

func (f *localFolder) remove(_ context.Context, name string) error {
	return removeIfThere(f.path(name))
}
