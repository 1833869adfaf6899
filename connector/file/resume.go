package file

import (
	"bufio"
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/weir/weir/connector"
)

// A saved is a split from a checkpoint.
type saved struct {
	position
	done  bool
	split *connector.Split
}

// Resume implements [connector.Resumer]. It rewrites no position unless it
// accepts them all.
func (s *source[T]) Resume(ctx context.Context, splits []connector.Split) error {
	files := map[string][]*saved{}
	for i := range splits {
		p, err := s.position(splits[i])
		if err != nil {
			return err
		}
		files[p.name] = append(files[p.name], &saved{p, splits[i].Done, &splits[i]})
	}
	entries, _ := s.wanted(ctx, true) // only to warn, and to save work
	listed := make(map[string]stamp, len(entries))
	for _, e := range entries {
		listed[e.name] = e.stamp
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		slices.SortFunc(file, func(a, b *saved) int { return cmp.Compare(a.index, b.index) })
		now, there := listed[name]
		switch {
		case s.watch != nil && allDone(file):
			s.arrivals.restore(entry{name, file[0].stamp})
		case there && s.isRemote() && !slices.ContainsFunc(file, func(s *saved) bool { return s.stamp != now }):
		default:
			if err := s.resumeFile(ctx, name, file); err != nil {
				return err
			}
		}
	}
	for _, file := range files {
		for _, split := range file {
			split.split.Position = split.encode()
		}
	}
	if added := slices.DeleteFunc(entries, func(e entry) bool { return files[e.name] != nil }); len(added) > 0 && s.watch == nil {
		slog.Warn("files added since the job first started will not be read without file.Watch", "count", len(added), "first", s.path(added[0].name))
	}
	return nil
}

func allDone(splits []*saved) bool {
	return !slices.ContainsFunc(splits, func(s *saved) bool { return !s.done })
}

func (s *source[T]) resumeFile(ctx context.Context, name string, splits []*saved) error {
	in, err := s.open(ctx, name)
	if isMissing(err) {
		if allDone(splits) {
			return nil
		}
		return removed(s.path(name), slices.ContainsFunc(splits, func(s *saved) bool { return s.started() }))
	}
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	if splits[0].blocks {
		_, err := checkBlocks(in, splits[0].position)
		return err
	}
	if in.stream || splits[0].whole.size == toEnd {
		return resumeStream(in, splits)
	}
	runs, err := findRuns(in, splits)
	if err != nil {
		return err
	}
	c, err := newCutter(in, s.format)
	if err != nil {
		return err
	}
	for _, split := range splits {
		if err := checkHeader(in.path, split.position, c.preamble); err != nil {
			return err
		}
	}
	if err := c.recut(runs); err != nil {
		return err
	}
	if last := splits[len(splits)-1]; last.done && last.offset() < in.stamp.size {
		warnGrown(in.path)
	}
	return nil
}

// resumeStream checks a file that is one split, so that nothing can have moved.
func resumeStream(in *input, splits []*saved) error {
	if len(splits) > 1 {
		return readBytesChanged(in.path, "it was plain, and is now compressed or UTF-16")
	}
	split := splits[0]
	rest := bufio.NewReader(in.section(0, toEnd))
	if same, err := matches(rest, split.read); err != nil {
		return err
	} else if !same {
		return linesChanged(in.path, split.position)
	}
	if split.done {
		if more, _ := rest.Peek(1); len(more) > 0 {
			warnGrown(in.path)
		}
	}
	split.whole, split.stamp = digest{size: toEnd}, in.stamp
	return nil
}

func warnGrown(path string) {
	slog.Warn("the file has grown since the job finished reading it; the new rows will not be read", "file", path)
}
