//go:build unix

package manual

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/weir/weir"

// A checkout is the manual, and what it is held to.
type checkout struct {
	root, scratch string
	pages         []*page
	source        map[string]string // of the Go files in each folder, and of each script
	tests         map[string]string // likewise
	api           func() (*api, error)
	programs      func() error // builds weir and job in scratch
	helps         sync.Map
}

func open(t *testing.T) *checkout {
	root, err := filepath.Abs("../..")
	must(t, err)
	c := &checkout{root: root, scratch: t.TempDir(), source: map[string]string{}, tests: map[string]string{}}
	c.api, c.programs = sync.OnceValues(c.loadAPI), sync.OnceValue(c.buildPrograms)
	// Reading the code here also tells go test that a cached result depends on it.
	files := os.DirFS(root)
	must(t, fs.WalkDir(files, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if e.Name() == ".git" || e.Name() == "testdata" {
			return fs.SkipDir
		}
		isPage := name == "README.md" || path.Dir(name) == "docs" && path.Ext(name) == ".md"
		if e.IsDir() || !isPage && path.Ext(name) != ".go" && !strings.HasPrefix(name, ".ci/") {
			return nil
		}
		text, err := fs.ReadFile(files, name)
		switch {
		case isPage:
			c.pages = append(c.pages, parsePage(name, string(text)))
		case strings.HasSuffix(name, "_test.go"):
			c.tests[path.Dir(name)] += string(text)
		default:
			c.source[path.Dir(name)] += string(text)
		}
		return err
	}))

	const contextPath = "internal/manual/testdata/context.md"
	text, err := fs.ReadFile(files, contextPath)
	must(t, err)
	for _, b := range parsePage(contextPath, string(text)).blocks {
		p := c.page(b.section)
		if p == nil {
			t.Fatal(b.errorf("there is no page %s", b.section))
		}
		p.context = append(p.context, b)
	}
	return c
}

func (c *checkout) page(path string) *page {
	for _, p := range c.pages {
		if p.path == path {
			return p
		}
	}
	return nil
}

func (c *checkout) has(name string) bool {
	_, err := os.Stat(filepath.Join(c.root, name))
	return err == nil
}

func (c *checkout) goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = c.root
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("go %s: %w\n%s", args[0], err, exit.Stderr)
	}
	return string(output), err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
