package file

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/weir/weir/internal/blob"
)

// A bucketFolder is a prefix in an object store. Its drafts are unfinished uploads.
type bucketFolder struct{ bucket blob.Bucket }

func (f bucketFolder) path(name string) string { return f.bucket.Path(name) }

func (f bucketFolder) claim(ctx context.Context) error {
	name := probePrefix + rand.Text()
	d, err := f.bucket.Stage(ctx, name)
	if err != nil {
		return err
	}
	_, _ = d.Write([]byte("\n")) // an error comes again below
	ticket, err := d.Seal()
	if err != nil {
		return err
	}
	return f.bucket.Discard(ctx, blob.Upload{Name: name, Ticket: ticket})
}

func (f bucketFolder) names(ctx context.Context, deep bool) ([]string, error) {
	uploads, err := f.bucket.Uploads(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, upload := range uploads {
		if deep || !strings.Contains(upload.Name, "/") {
			names = append(names, upload.Name)
		}
	}
	prefixes := []string{hiddenPrefix, "part-"}
	if deep {
		prefixes = []string{""}
	}
	for _, prefix := range prefixes {
		objects, err := f.list(ctx, prefix)
		if err != nil {
			return nil, err
		}
		names = append(names, objects...)
	}
	return names, nil
}

func (f bucketFolder) list(ctx context.Context, prefix string) ([]string, error) {
	objects, err := f.bucket.Objects(ctx, prefix)
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	return names, err
}

func (f bucketFolder) create(ctx context.Context, name string, _ bool) (draft, error) {
	return f.bucket.Stage(ctx, name)
}

func (f bucketFolder) publish(ctx context.Context, p part) error {
	err := f.bucket.Publish(ctx, blob.Upload{Name: p.name, Ticket: p.ticket})
	if !isMissing(err) {
		return err
	}
	if there, err := exists(ctx, f, p.name); there || err != nil {
		return err
	}
	return errVanished
}

func (bucketFolder) sync() error { return nil }

func (bucketFolder) syncPartition(string) error { return nil }

func (f bucketFolder) discard(ctx context.Context, doomed func(name string) bool) error {
	uploads, err := f.bucket.Uploads(ctx)
	for _, upload := range uploads {
		if doomed(upload.Name) || strings.HasPrefix(upload.Name, probePrefix) {
			err = errors.Join(err, f.bucket.Discard(ctx, upload))
		}
	}
	return err
}

func (f bucketFolder) hidden(ctx context.Context) ([]string, error) { return f.list(ctx, hiddenPrefix) }

func (f bucketFolder) open(ctx context.Context, name string) (blob.Reader, error) {
	return f.bucket.Open(ctx, name)
}

func (f bucketFolder) writeOnce(ctx context.Context, name string, data []byte) error {
	if _, err := f.bucket.Swap(ctx, name, "", data); !errors.Is(err, blob.ErrConflict) {
		return err
	}
	return nil
}

func (f bucketFolder) remove(ctx context.Context, name string) error {
	return f.bucket.Delete(ctx, name)
}
