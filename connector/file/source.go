package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
)

// Source reads the files at path, in name order: a file, a folder with all below
// it, or a glob such as "logs/2024-*/**/*.csv", on this machine or at
// s3://bucket/prefix. Names that start with a dot or an underscore are skipped. The
// path "-" is standard input. Gzip, zstd and UTF-16 are recognised by content. Large
// plain files are cut into splits, which subtasks read in parallel.
//
// A record may take up to 16 MiB. Unless the job goes on past it, a malformed one
// ends the job with a [connector.RecordError]; mend or delete it and run the job
// again, and nothing is lost or repeated. If bytes that were already read have
// changed, a job that has yet to finish is refused with [ErrChanged].
func Source[T any](path string, f format.Format[T], options ...SourceOption) connector.Source[T] {
	config := sourceConfig{fsys: local{}}
	for _, option := range options {
		if option.apply != nil {
			option.apply(&config)
		}
	}
	if path == stdinPath && config.isLocal() {
		return &stdinSource[T]{config, f, stdin}
	}
	s := &source[T]{sourceConfig: config, format: f, location: path}
	if s.isLocal() {
		s.location, s.locationErr = parseLocation(path)
	}
	root, g := splitGlob(s.location)
	s.place, s.glob = fsPlace{s.fsys, root}, g
	if s.isRemote() {
		s.place = newBucketPlace(root)
	}
	return s
}

// A SourceOption adjusts [Source].
type SourceOption struct{ apply func(*sourceConfig) }

type sourceConfig struct {
	fsys      fs.FS
	splitSize *int64
	watch     *time.Duration
	only      func(path string) bool
}

func (c sourceConfig) isLocal() bool {
	_, ok := c.fsys.(local)
	return ok
}

// To cut a file of lines is to read it once more, which costs more from afar.
const (
	defaultSplitSize       = 2 << 20
	defaultRemoteSplitSize = 128 << 20
)

// SplitSize sets about how many bytes of a file make a split. The default is 2 MiB,
// and on S3 128 MiB. A file has at most 256 splits, so those of a large one are
// larger. A job that resumes keeps the splits that it has.
func SplitSize(bytes int64) SourceOption {
	return SourceOption{func(c *sourceConfig) { c.splitSize = &bytes }}
}

// FS makes the source look for its path in fsys, such as an [embed.FS], instead
// of the machine's file system.
func FS(fsys fs.FS) SourceOption {
	return SourceOption{func(c *sourceConfig) { c.fsys = fsys }}
}

// Watch makes the source endless: it lists its path again at the given interval,
// and reads each file with a new name once, as one split, whatever its time of
// modification. Files should arrive whole, by a rename. Checkpoints keep the name
// of every file that was read, with about 100 more bytes.
func Watch(interval time.Duration) SourceOption {
	return SourceOption{func(c *sourceConfig) { c.watch = &interval }}
}

// Only leaves out the files for which keep is false. It is given a file's absolute
// path or its URL, from any goroutine.
func Only(keep func(path string) bool) SourceOption {
	return SourceOption{func(c *sourceConfig) { c.only = keep }}
}

type source[T any] struct {
	sourceConfig
	place
	format      format.Format[T]
	location    string
	locationErr error
	glob        glob
	arrivals    arrivals
}

func (s *source[T]) isRemote() bool { return s.isLocal() && isURL(s.location) }

// wanted lists the files to read.
func (s *source[T]) wanted(ctx context.Context, changing bool) ([]entry, error) {
	entries, err := s.list(ctx, s.glob, changing)
	return slices.DeleteFunc(entries, func(e entry) bool {
		path := s.path(e.name)
		if s.only != nil && s.isLocal() {
			path = absolute(path)
		}
		return s.only != nil && !s.only(path)
	}), err
}

// Validate reports mistakes in the arguments of [Source].
func (s *source[T]) Validate() error {
	var problems []error
	switch {
	case s.locationErr != nil:
		problems = append(problems, fmt.Errorf("file.Source: %w", s.locationErr))
	case s.location == "":
		problems = append(problems, errors.New("file.Source: the path is empty"))
	case s.fsys == nil:
		problems = append(problems, errors.New("file.FS: the file system is nil"))
	case !s.isLocal() && !fs.ValidPath(s.location):
		problems = append(problems, fmt.Errorf("file.Source: %q is no path in an fs.FS, where one looks like \"data/in.csv\"", s.location))
	}
	if s.splitSize != nil && *s.splitSize <= 0 {
		problems = append(problems, fmt.Errorf("file.SplitSize(%d): the size must be positive", *s.splitSize))
	}
	if s.watch != nil && *s.watch <= 0 {
		problems = append(problems, fmt.Errorf("file.Watch(%v): the interval must be positive", *s.watch))
	}
	if s.watch != nil && s.splitSize != nil {
		problems = append(problems, errors.New("file.SplitSize has no effect with file.Watch, which reads each file as one split"))
	}
	var err error
	if container, ok := s.container(); ok {
		_, err = container.NewFileDecoder(strings.NewReader(""), 0)
	} else {
		_, err = newDecoder(s.format)
	}
	return connector.Permanent(errors.Join(append(problems, err)...))
}

func (s *source[T]) container() (format.Container[T], bool) {
	container, ok := s.format.(format.Container[T])
	return container, ok
}

func newDecoder[T any](f format.Format[T]) (format.Decoder[T], error) {
	if f == nil {
		return nil, fault.Permanentf("file.Source: the format is nil")
	}
	decoder, err := f.NewDecoder()
	return decoder, connector.Permanent(err)
}

// Identity implements [connector.Identified].
func (s *source[T]) Identity() string {
	if s.isLocal() {
		return absolute(s.location)
	}
	return "fs:" + s.location
}

func (s *source[T]) Splits(ctx context.Context) ([]connector.Split, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if s.watch != nil {
		return s.Discover(ctx)
	}
	entries, err := s.wanted(ctx, false)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && len(s.glob) > 0 {
		return nil, fault.Permanentf("input %s: no file matches: %w", s.location, fs.ErrNotExist)
	}
	var splits []connector.Split
	for _, e := range entries {
		positions, err := s.cutFile(ctx, e)
		if err != nil {
			return nil, err
		}
		for _, p := range positions {
			splits = append(splits, p.split())
		}
	}
	return splits, nil
}

// uncut returns the one split of a file that is not looked at until it is read.
func (s *source[T]) uncut(e entry) position {
	_, blocks := s.container()
	return position{blocks: blocks, name: e.name, whole: digest{size: toEnd}, stamp: e.stamp}
}

func (s *source[T]) cutFile(ctx context.Context, e entry) ([]position, error) {
	size := int64(defaultSplitSize)
	if s.splitSize != nil {
		size = *s.splitSize
	} else if s.isRemote() {
		size = defaultRemoteSplitSize
	}
	if s.isRemote() && e.stamp.size <= size {
		return []position{s.uncut(e)}, nil
	}
	in, err := s.open(ctx, e.name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }() // it was only read
	size = max(size, (in.stamp.size+maxSplits-1)/maxSplits)
	if container, ok := s.container(); ok {
		return cutBlocks(in, container, e.name, size)
	}
	c, err := newCutter(in, s.format)
	if err != nil {
		return nil, err
	}
	return c.cutAll(e.name, size)
}

func (s *source[T]) position(split connector.Split) (position, error) {
	p, err := decodePosition(split.Position)
	if _, blocks := s.container(); err == nil && p.blocks != blocks {
		err = fault.Permanentf("the saved position is for another format than that of %s files", s.format.Extension())
	}
	if err != nil {
		return p, fmt.Errorf("%s, split %q: %w", s.location, split.ID, err)
	}
	return p, nil
}

func (s *source[T]) Open(ctx context.Context, _ *connector.Task, split connector.Split) (r connector.Reader[T], err error) {
	p, err := s.position(split)
	if err != nil {
		return nil, err
	}
	in, err := s.open(ctx, p.name)
	if isMissing(err) {
		return nil, removed(s.path(p.name), p.started())
	}
	if err != nil {
		return nil, err
	}
	if container, ok := s.container(); ok {
		r, err = newBlockReader(in, container, p)
	} else {
		r, err = newReader(in, s.format, p)
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return r, nil
}

func removed(path string, started bool) error {
	if started {
		return readBytesChanged(path, "the file is gone")
	}
	return fault.Permanentf("%s: %w: the file is gone, and was still to be read; put it back, or an empty file in its place", path, ErrChanged)
}
