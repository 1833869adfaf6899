package blob

import (
	"path/filepath"
	"strings"
	"sync"

	"github.com/weir/weir/internal/fault"
)

// A location is a local path, or a URL whose scheme a plugin has registered.

// An Opener returns the store whose root is url. Keys holds the job's configuration
// keys that start with the scheme and a dot. It does no I/O with the store.
type Opener func(url string, keys map[string]string) (Store, error)

var openers sync.Map // scheme → Opener

// Register makes a scheme usable. A plugin calls it when it is imported.
func Register(scheme string, open Opener) { openers.Store(scheme, open) }

// At returns the store whose root is location.
func At(location string, keys map[string]string) (Store, error) {
	scheme, _, isURL := strings.Cut(location, "://")
	if !isURL {
		return Dir(location), nil
	}
	open, ok := openers.Load(scheme)
	if !ok {
		return nil, fault.Permanentf("%s: this program cannot reach %s storage; for S3, import _ %q",
			location, scheme, "github.com/weir/weir/plugin/s3")
	}
	return open.(Opener)(location, keys)
}

// Join returns the location of name inside location.
func Join(location, name string) string {
	if strings.Contains(location, "://") {
		return strings.TrimRight(location, "/") + "/" + name
	}
	return filepath.Join(location, name)
}

// Clean returns the one spelling of a location: absolute, with no slash at the end.
func Clean(location string) (string, error) {
	if location = strings.TrimPrefix(location, "file://"); strings.Contains(location, "://") {
		return strings.TrimRight(location, "/"), nil
	}
	return filepath.Abs(location)
}

// Split returns the parent and the last element of a clean location.
func Split(location string) (parent, name string) {
	if !strings.Contains(location, "://") {
		return filepath.Dir(location), filepath.Base(location)
	}
	i := strings.LastIndex(location, "/")
	return location[:i], location[i+1:]
}
