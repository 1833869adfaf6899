package s3

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// uploads holds the ids of unfinished multipart uploads, by the name of their file.
// A killed process leaves them behind, and their parts are billed until they are aborted.
type uploads map[string][]*string

// List implements [blob.Store].
func (s *store) List(ctx context.Context) ([]string, error) {
	// Uploads go first, so that one that completes meanwhile is not missed.
	unfinished, err := s.listUploads(ctx)
	if err != nil {
		return nil, s.explain(ctx, "list", "", err)
	}
	s.uploads.Store(&unfinished)
	objects, err := s.Objects(ctx, "")
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(unfinished))
	for _, object := range objects {
		names = append(names, object.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// listUploads finds none if the store or its policy refuses: a job can do without.
func (s *store) listUploads(ctx context.Context) (uploads, error) {
	found := uploads{}
	pages := s3.NewListMultipartUploadsPaginator(s.client, &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: &s.prefix},
		func(o *s3.ListMultipartUploadsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() && !s.uploadsHidden.Load() {
		page, err := pages.NextPage(ctx)
		if s.lasting(err) {
			s.uploadsHidden.Store(true)
			break
		}
		if err != nil {
			return nil, err
		}
		for _, upload := range page.Uploads {
			if name, ok := s.name(aws.ToString(upload.Key)); ok {
				found[name] = append(found[name], upload.UploadId)
			}
		}
	}
	return found, nil
}

// name returns the name of the file at key, unless that only marks a folder.
func (s *store) name(key string) (string, bool) {
	name, ok := strings.CutPrefix(key, s.prefix)
	return name, ok && name != "" && !strings.HasSuffix(name, "/")
}

// Delete implements [blob.Store]. It also aborts the file's uploads that the last
// List saw; looking for them afresh would double the requests of a sweep.
func (s *store) Delete(ctx context.Context, name string) error {
	if unfinished := s.uploads.Load(); unfinished != nil {
		for _, id := range (*unfinished)[name] {
			if err := s.discard(ctx, name, id); err != nil {
				return err
			}
		}
	}
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	if code(err) == "NoSuchKey" {
		return nil
	}
	return s.explain(ctx, "delete", name, err)
}

// discard aborts an upload, unless it is gone or the store refuses for good.
func (s *store) discard(ctx context.Context, name string, uploadID *string) error {
	_, err := s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: s.key(name), UploadId: uploadID})
	if code(err) == "NoSuchUpload" || s.lasting(err) {
		return nil
	}
	return s.explain(ctx, "delete", name, err)
}
