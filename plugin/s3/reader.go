package s3

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weir/weir/internal/blob"
)

// A reader holds one window of its file. The window doubles for as long as reads
// go on rising, so that a scan makes few requests and a glance fetches little.
const (
	minWindow = 256 << 10
	maxWindow = 8 << 20
)

type reader struct {
	ctx   context.Context
	store *store
	name  string
	size  int64
	// pinned, unless it is empty, is the version that every window must be of.
	pinned blob.Version

	mu      sync.Mutex
	start   int64 // of the window
	window  bytes.Buffer
	version blob.Version // of the window
}

// Open implements [blob.Store]. Reading ends with ctx.
func (s *store) Open(ctx context.Context, name string) (blob.Reader, error) {
	r, err := s.newReader(ctx, name)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// ReadRange implements [blob.RangeReader].
func (s *store) ReadRange(ctx context.Context, name string, p []byte, offset int64) error {
	r := &reader{ctx: ctx, store: s, name: name}
	_, err := r.fetch(offset, int64(len(p)))
	switch {
	case err != nil && status(err) != http.StatusRequestedRangeNotSatisfiable:
		return s.explain(ctx, "read", name, err) // which keeps an answer that broke off from passing for a short file
	case copy(p, r.window.Bytes()) < len(p):
		return &fs.PathError{Op: "read", Path: s.Path(name), Err: io.ErrUnexpectedEOF}
	default:
		return nil
	}
}

// OpenObject implements [blob.Bucket].
func (s *store) OpenObject(ctx context.Context, name string) (blob.Reader, blob.Object, error) {
	r, err := s.newReader(ctx, name)
	if err != nil {
		return nil, blob.Object{}, err
	}
	r.pinned = r.version
	return r, blob.Object{Name: name, Size: r.size, Version: r.version}, nil
}

// newReader fetches the first window, which brings the size and is all of a small file.
func (s *store) newReader(ctx context.Context, name string) (*reader, error) {
	r := &reader{ctx: ctx, store: s, name: name}
	var err error
	r.size, err = r.fetch(0, minWindow)
	if err != nil && status(err) != http.StatusRequestedRangeNotSatisfiable { // an empty file has no range
		return nil, s.explain(ctx, "open", name, err)
	}
	return r, nil
}

func (r *reader) Size() int64 { return r.size }

func (r *reader) Close() error { return nil }

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, &fs.PathError{Op: "read", Path: r.store.Path(r.name), Err: fs.ErrInvalid}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.size {
			return n, io.EOF
		}
		if at < r.start || at >= r.end() {
			err := r.slide(at, int64(len(p)-n))
			if r.pinned != "" && (r.version != r.pinned || status(err) == http.StatusRequestedRangeNotSatisfiable) {
				r.window.Reset()
				return n, &fs.PathError{Op: "read", Path: r.store.Path(r.name), Err: blob.ErrConflict}
			}
			if err != nil {
				return n, r.store.explain(r.ctx, "read", r.name, err)
			}
		}
		n += copy(p[n:], r.window.Bytes()[at-r.start:])
	}
	return n, nil
}

func (r *reader) end() int64 { return r.start + int64(r.window.Len()) }

// slide moves the window to cover at, and if it can the wanted bytes from there.
func (r *reader) slide(at, wanted int64) error {
	length := max(wanted, minWindow)
	if last := int64(r.window.Len()); at >= r.end() && at < r.end()+last {
		length = max(length, 2*last)
	}
	// The last window reaches back, since an index is read after the footer behind it.
	start := max(min(at, r.size-minWindow), 0)
	size, err := r.fetch(start, min(length, maxWindow, r.size-start))
	if err == nil && size != r.size {
		r.window.Reset()
		return fmt.Errorf("its size changed from %d to %d", r.size, size)
	}
	return err
}

// fetch fills the window with length bytes, or up to the end of the file, whose
// size it returns. After an error the window is empty.
func (r *reader) fetch(start, length int64) (size int64, err error) {
	r.start = start
	in := &s3.GetObjectInput{Bucket: &r.store.bucket, Key: r.store.key(r.name), Range: new(fmt.Sprintf("bytes=%d-%d", start, start+length-1))}
	out, err := r.store.get(r.ctx, in, &r.window, length)
	if err == nil {
		r.version = versionOf(out.ETag)
		var first, last int64
		if _, err := fmt.Sscanf(aws.ToString(out.ContentRange), "bytes %d-%d/%d", &first, &last, &size); err != nil {
			first, size = 0, aws.ToInt64(out.ContentLength) // the whole file was sent
		}
		if first == start && int64(r.window.Len()) == min(length, size-start) {
			return size, nil
		}
		err = fmt.Errorf("asked for %s, the store sent %d bytes from %d", *in.Range, r.window.Len(), first)
	}
	r.window.Reset()
	return 0, err
}

// get replaces the contents of body with an answer of at most limit bytes. It
// retries an answer that breaks off, which the SDK does not.
func (s *store) get(ctx context.Context, in *s3.GetObjectInput, body *bytes.Buffer, limit int64) (*s3.GetObjectOutput, error) {
	for attempt := 1; ; attempt++ {
		out, err := s.client.GetObject(ctx, in)
		if err != nil {
			return nil, err
		}
		body.Reset()
		body.Grow(int(min(max(aws.ToInt64(out.ContentLength), 0), limit)) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(out.Body, limit))
		_ = out.Body.Close()
		if err == nil || !again(ctx, attempt) {
			return out, err
		}
	}
}
