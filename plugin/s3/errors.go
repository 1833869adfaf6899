package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
)

// explain turns an error of the SDK into one that says what failed, is classified
// by its remedy and holds no secret. It keeps only the text of the original.
func (s *store) explain(ctx context.Context, op, name string, err error) error {
	if err == nil {
		return nil
	}
	var cause error
	switch {
	case ctx.Err() != nil:
		cause = ctx.Err()
	case code(err) == "NoSuchKey":
		cause = fs.ErrNotExist
	case s.lasting(err):
		cause = fault.Permanent(errors.New(s.describe(err)))
	default:
		cause = errors.New(s.describe(err))
	}
	return &fs.PathError{Op: op, Path: s.Path(name), Err: cause}
}

func (s *store) describe(err error) string {
	text := err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		text = fmt.Sprintf("%s (HTTP %d)", api.ErrorCode(), status(err))
		if api.ErrorMessage() != "" {
			text += ": " + api.ErrorMessage()
		}
	}
	text = s.credentials.redact(text)
	if r, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && status(err) != 0 {
		if region := r.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != s.client.Options().Region {
			text += fmt.Sprintf("; set %s to %s", config.KeyS3Region, region)
		}
	}
	return text
}

var lastingCodes = []string{
	"NoSuchBucket", "InvalidBucketName", "KeyTooLongError", "InvalidToken", "InvalidIdentityToken",
	"AuthorizationHeaderMalformed", "IllegalLocationConstraintException", // the wrong region
}

// lasting reports whether err needs a person.
func (s *store) lasting(err error) bool {
	if code(err) == "ExpiredToken" { // the SDK goes on with a role's old credentials while it cannot get new ones
		return !s.credentials.renewable()
	}
	switch status(err) {
	case http.StatusMovedPermanently, http.StatusUnauthorized, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	case http.StatusForbidden:
		return code(err) != "RequestTimeTooSkewed" // the SDK adjusts its clock
	default:
		return slices.Contains(lastingCodes, code(err))
	}
}

// status returns the HTTP status behind err, or 0 if there was no answer.
func status(err error) int {
	if r, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && r.Response != nil && r.Response.Response != nil {
		return r.Response.StatusCode
	}
	return 0
}

// code returns the store's name for err, if it gave one.
func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}
