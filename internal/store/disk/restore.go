package disk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store"
)

// adopt fetches the database of the largest subtask whose groups are all ours, and
// returns the other files. Taking over a part of one would keep the rest alive.
func (e *Engine) adopt(ctx context.Context, from store.Source, subtasks []checkpoint.Subtask) (rest []checkpoint.File, err error) {
	e.uploaded = map[string]checkpoint.File{}
	best, tables := -1, 0
	for i, sub := range subtasks {
		at := slices.IndexFunc(sub.Files, func(f checkpoint.File) bool { return f.Format == checkpoint.Catalog })
		if at >= 0 && sub.Groups.Intersect(e.Groups) == sub.Groups && (best < 0 || sub.Groups.Len() > subtasks[best].Groups.Len()) {
			best, tables = i, at
		}
	}
	for i, sub := range subtasks {
		if i != best {
			rest = append(rest, sub.Files...)
		} else if err := e.fetch(ctx, from, sub.Files[:tables], sub.Files[tables]); err != nil {
			return nil, err
		} else {
			rest = append(rest, sub.Files[tables+1:]...)
		}
	}
	return rest, nil
}

func (e *Engine) fetch(ctx context.Context, from store.Source, tables []checkpoint.File, list checkpoint.File) error {
	var data bytes.Buffer
	if err := list.Stream(ctx, from.Store, &data); err != nil {
		return err
	}
	c, err := checkpoint.Unseal[catalog](catalogKind, data.Bytes())
	if err != nil {
		return err
	}
	strays := func(name string) bool { return !filepath.IsLocal(name) || filepath.Base(name) != name }
	if len(c.Tables) != len(tables) || slices.ContainsFunc(slices.AppendSeq(slices.Clone(c.Tables), maps.Keys(c.Files)), strays) {
		return fmt.Errorf("%w: a catalog does not match its tables", fault.ErrCorrupt)
	}
	e.adopted = c
	for name, data := range c.Files {
		if err := os.WriteFile(e.path("db", name), data, 0o600); err != nil {
			return e.explain(err)
		}
	}
	for i, f := range tables {
		path := e.path("db", c.Tables[i])
		if local := f.LocalCopy(from.Store); local == "" || store.LinkOrCopy(local, path) != nil {
			if err := store.WriteLocal(path, func(w io.Writer) error { return f.Stream(ctx, from.Store, w) }); err != nil {
				return err
			}
		}
		if from.Own {
			e.uploaded[c.Tables[i]] = f
		}
	}
	return nil
}
