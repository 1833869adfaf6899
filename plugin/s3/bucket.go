package s3

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/weir/weir/internal/blob"
)

// A staged object is a multipart upload that has not been completed. Its ticket
// is the upload's id and the ETags of its parts, escaped, between commas.

var _ blob.Bucket = (*store)(nil)

// Objects implements [blob.Bucket].
func (s *store) Objects(ctx context.Context, prefix string) ([]blob.Object, error) {
	var objects []blob.Object
	// XML cannot hold every character that a key can, and one such key would spoil its whole page.
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: s.key(prefix), EncodingType: types.EncodingTypeUrl})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain(ctx, "list", prefix, err)
		}
		for _, o := range page.Contents {
			key := aws.ToString(o.Key)
			if page.EncodingType == types.EncodingTypeUrl { // some stores ignore the wish
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, s.explain(ctx, "list", prefix, fmt.Errorf("the key %q: %w", *o.Key, err))
				}
			}
			if name, ok := s.name(key); ok {
				objects = append(objects, blob.Object{Name: name, Size: aws.ToInt64(o.Size), Version: versionOf(o.ETag)})
			}
		}
	}
	return objects, nil
}

// versionOf drops the quotes, which not every store puts in listings.
func versionOf(etag *string) blob.Version { return blob.Version(strings.Trim(aws.ToString(etag), `"`)) }

// Stage implements [blob.Bucket]. Writing ends with ctx.
func (s *store) Stage(ctx context.Context, name string) (blob.StagedWriter, error) {
	return s.newWriter(ctx, name), nil
}

// Seal implements [blob.StagedWriter].
func (w *writer) Seal() (string, error) {
	defer w.Abort() // of whatever was not sealed
	if err := w.sendRest(); err != nil {
		return "", err
	}
	ticket := url.QueryEscape(aws.ToString(w.uploadID))
	for _, part := range w.parts {
		ticket += "," + url.QueryEscape(aws.ToString(part.ETag))
	}
	w.uploadID = nil
	return ticket, nil
}

func parseTicket(ticket string) (uploadID *string, parts []types.CompletedPart) {
	for i, word := range strings.Split(ticket, ",") {
		word, _ = url.QueryUnescape(word) // the store refuses what is damaged
		if i == 0 {
			uploadID = &word
		} else {
			parts = append(parts, types.CompletedPart{PartNumber: new(int32(i)), ETag: &word})
		}
	}
	return uploadID, parts
}

// Publish implements [blob.Bucket].
func (s *store) Publish(ctx context.Context, upload blob.Upload) error {
	id, parts := parseTicket(upload.Ticket)
	err := s.complete(ctx, upload.Name, id, parts)
	if code(err) == "NoSuchUpload" {
		return &fs.PathError{Op: "publish", Path: s.Path(upload.Name), Err: fs.ErrNotExist}
	}
	return s.explain(ctx, "publish", upload.Name, err)
}

// Uploads implements [blob.Bucket].
func (s *store) Uploads(ctx context.Context) ([]blob.Upload, error) {
	unfinished, err := s.listUploads(ctx)
	var all []blob.Upload
	for name, ids := range unfinished {
		for _, id := range ids {
			all = append(all, blob.Upload{Name: name, Ticket: url.QueryEscape(aws.ToString(id))})
		}
	}
	return all, s.explain(ctx, "list", "", err)
}

// Discard implements [blob.Bucket]. If the store's policy refuses, the upload stays.
func (s *store) Discard(ctx context.Context, upload blob.Upload) error {
	id, _ := parseTicket(upload.Ticket)
	return s.discard(ctx, upload.Name, id)
}
