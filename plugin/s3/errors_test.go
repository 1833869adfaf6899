package s3

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
)

// wantPermanent checks each call that reads.
func wantPermanent(t *testing.T, s *store, part string) {
	t.Helper()
	_, opening := s.Open(t.Context(), "a")
	_, _, loading := s.Load(t.Context(), "a")
	_, listing := s.List(t.Context())
	for _, err := range []error{opening, loading, listing} {
		wantError(t, err, part)
		if !fault.IsPermanent(err) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("misclassified: %v", err)
		}
	}
}

func TestMissingBucket(t *testing.T) {
	endpoint, _ := server(t)
	wantPermanent(t, openAt(t, "s3://no-such-bucket/job", endpoint), "NoSuchBucket")
}

func TestBadCredentials(t *testing.T) {
	endpoint, location := server(t)
	for key, want := range (values{config.KeyS3AccessKey: "InvalidAccessKeyId", config.KeyS3SecretKey: "SignatureDoesNotMatch"}) {
		keys := keysFor(endpoint)
		keys[key] = "wrong"
		s, err := open(location, keys, environment{}.get)
		must(t, err)
		wantPermanent(t, s, want)
	}
}

func TestWrongRegion(t *testing.T) {
	wantPermanent(t, mocked(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect", "")
	}), "set s3.region to eu-west-1")
}

func TestBadRequestsThatNoRestartCures(t *testing.T) {
	for _, code := range []string{"KeyTooLongError", "IllegalLocationConstraintException"} {
		wantPermanent(t, mocked(t, func(w http.ResponseWriter, r *http.Request) { refuse(w, r, http.StatusBadRequest, code, "") }), code)
	}
}

func TestSecretsAreNotPrinted(t *testing.T) {
	keys := keysFor(serve(t, func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, http.StatusForbidden, "AccessDenied", r.Header.Get("Authorization")+r.Header.Get("X-Amz-Security-Token")+testSecret)
	}))
	keys[config.KeyS3SessionToken] = "hunter2"
	s, err := open("s3://bucket/job", keys, environment{}.get)
	must(t, err)
	_, inURL := open("s3://me:hunter2@bucket/job", keys, environment{}.get)
	err = errors.Join(inURL, blob.WriteFile(t.Context(), s, "a", nil))
	wantError(t, err, "write s3://bucket/job/a: AccessDenied (HTTP 403)")
	for _, secret := range []string{testID, testSecret, "hunter2"} {
		if strings.Contains(err.Error(), secret) {
			t.Errorf("got %v", err)
		}
	}
}
