package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/fsync"
)

// Sink writes records exactly once to files in dir: a folder, which it creates if
// need be, or s3://bucket/prefix. Each subtask makes a file for each checkpoint in
// which it had records, unless [Roll] says otherwise. It is named
// "part-<run>-<epoch>-<attempt>-<subtask>-<counter>" and the format's extension,
// and appears when the checkpoint completes. A visible file never changes, and may
// be moved or deleted at any time.
//
// A folder that holds the output of another run is refused; see [Shared].
func Sink[T any](dir string, f format.Format[T], options ...SinkOption) connector.Sink[T] {
	return PartitionedSink(dir, f, Partitioning[T]{}, options...)
}

// PartitionedSink is [Sink] with a folder below dir for each partition.
func PartitionedSink[T any](dir string, f format.Format[T], by Partitioning[T], options ...SinkOption) connector.Sink[T] {
	s := &sink[T]{format: f, by: by, sinkConfig: sinkConfig{maxOpen: defaultMaxOpen}}
	if s.dir, s.dirErr = parseLocation(dir); s.dir != "" && !isURL(s.dir) {
		s.dir = filepath.Clean(s.dir)
	}
	s.local.dir, s.local.createNew, s.remote.url = s.dir, createNew, s.dir
	for _, option := range options {
		if option.apply != nil {
			option.apply(&s.sinkConfig)
		}
	}
	return s
}

// A SinkOption adjusts [Sink].
type SinkOption struct{ apply func(*sinkConfig) }

type sinkConfig struct {
	shared   bool
	rolls    bool
	rollSize int64
	rollAge  time.Duration
	maxOpen  int
}

// Shared lets a sink write to a folder that other runs or jobs write or have
// written to. It leaves their work alone.
func Shared() SinkOption {
	return SinkOption{func(c *sinkConfig) { c.shared = true }}
}

// Roll keeps a file open across checkpoints, until it has reached the given size
// or age. It appears with the next checkpoint that completes. A stop, a failure
// and the end of the input close files early.
//
// Meanwhile each checkpoint's records are also kept in a hidden file, so all
// records are written twice.
func Roll(bytes int64, age time.Duration) SinkOption {
	return SinkOption{func(c *sinkConfig) { c.rolls, c.rollSize, c.rollAge = true, bytes, age }}
}

const defaultMaxOpen = 64

// MaxOpenFiles sets how many partitions each subtask writes at once. To make room
// for another, it ends the file that has been idle longest. The default is 64.
func MaxOpenFiles(n int) SinkOption {
	return SinkOption{func(c *sinkConfig) { c.maxOpen = n }}
}

type sink[T any] struct {
	sinkConfig
	format format.Format[T]
	by     Partitioning[T]

	dir    string
	dirErr error
	local  localFolder
	remote lazyBucket
}

// Validate reports mistakes in the arguments of [Sink].
func (s *sink[T]) Validate() error {
	problems := []error{s.by.validate()}
	if s.dirErr != nil {
		problems = append(problems, fmt.Errorf("file.Sink: %w", s.dirErr))
	} else if s.dir == "" {
		problems = append(problems, errors.New("file.Sink: the path is empty"))
	}
	if s.rolls && (s.rollSize <= 0 || s.rollAge <= 0) {
		problems = append(problems, fmt.Errorf("file.Roll(%d, %v): the size and the age must be positive", s.rollSize, s.rollAge))
	}
	if s.maxOpen <= 0 {
		problems = append(problems, fmt.Errorf("file.MaxOpenFiles(%d): the number must be positive", s.maxOpen))
	}
	switch {
	case s.format == nil:
		problems = append(problems, errors.New("file.Sink: the format is nil"))
	case !validExtension.MatchString(s.format.Extension()):
		problems = append(problems, fmt.Errorf("file.Sink: the format's extension %q is not a dot followed by letters and digits", s.format.Extension()))
	default:
		_, err := newFileEncoder(s.format, io.Discard)
		if container, ok := s.format.(format.Container[T]); ok && s.rolls && err == nil {
			if _, err = container.NewFileDecoder(strings.NewReader(""), 0); err != nil {
				err = fmt.Errorf("file.Roll reads its own output again after a failure: %w", err)
			}
		}
		problems = append(problems, err)
	}
	return connector.Permanent(errors.Join(problems...))
}

// Identity implements [connector.Identified].
func (s *sink[T]) Identity() string { return absolute(s.dir) }

func (s *sink[T]) destination(ctx context.Context) (destination, error) {
	if !isURL(s.dir) {
		return &s.local, nil
	}
	bucket, err := s.remote.get(ctx)
	return bucketFolder{bucket}, err
}

func (s *sink[T]) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to the output folder %s: %w", s.dir, err)
}

func (s *sink[T]) Open(ctx context.Context, task *connector.Task, state [][]byte) (connector.Writer[T], error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if _, ok := ownerOf(partName(task.Owner, 0, "")); !ok {
		return nil, fault.Permanentf("file.Sink: the task's owner %q is malformed", task.Owner)
	}
	to, err := s.destination(ctx)
	if err != nil {
		return nil, err
	}
	if !isURL(s.dir) {
		created, err := makeFolder(s.dir)
		if created {
			err = fsync.Path(s.dir)
		}
		if err != nil {
			return nil, s.unwritable(err)
		}
	}
	if err := s.releaseInherited(ctx, to, task.Owner.Run, state); err != nil {
		return nil, err
	}
	return &writer[T]{ctx: ctx, sink: s, to: to, owner: task.Owner, open: map[string]*openPart[T]{}}, nil
}

// Claim implements [connector.Claimer].
func (s *sink[T]) Claim(ctx context.Context, ours func(run string) bool) error {
	to, err := s.destination(ctx)
	if err != nil {
		return err
	}
	if err := to.claim(ctx); err != nil || s.shared {
		return s.unwritable(err)
	}
	names, err := to.names(ctx, len(s.by.levels) > 0)
	for _, name := range names {
		_, held := heldPart(name)
		if owner, ok := ownerOf(name); ok && !ours(owner.Run) && (held || isDraft(name) || !strings.HasPrefix(name, ".")) {
			return fault.Permanentf("the output folder %s holds files of another run (%s), such as %s; write to another folder, empty this one, or add to it with file.Shared()",
				s.dir, owner.Run, name)
		}
	}
	return err
}
