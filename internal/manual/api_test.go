//go:build unix

package manual

import (
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"strings"
)

// standard has the packages that a fragment may use without importing them.
var standard = []string{"context", "errors", "fmt", "io", "log/slog", "net/http", "os", "slices", "strconv", "strings", "testing", "time"}

// An api is what users can import. It is not for concurrent use.
type api struct {
	checkout *checkout
	files    *token.FileSet
	compiled types.Importer
	public   []string
	names    map[string]bool // "weir", "weir.Stats", "Stats", "Stats.Late" and "Late"
}

func (c *checkout) loadAPI() (*api, error) {
	a := &api{checkout: c, files: token.NewFileSet(), names: map[string]bool{}}
	for dir, source := range c.source {
		top, _, _ := strings.Cut(dir, "/")
		if top != "internal" && top != "plugin" && top != "bench" && top != ".ci" && !strings.Contains("\n"+source, "\npackage main\n") {
			a.public = append(a.public, path.Join(module, dir))
		}
	}
	list, err := c.goCommand(append(append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, standard...), a.public...)...)
	if err != nil {
		return nil, err
	}
	exports := map[string]string{}
	for line := range strings.Lines(list) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name] = file
	}
	a.compiled = importer.ForCompiler(a.files, "gc", func(name string) (io.ReadCloser, error) {
		if exports[name] == "" {
			return nil, errors.New("it is neither public nor in the list of standard packages")
		}
		return os.Open(exports[name])
	})
	for _, name := range a.public {
		pkg, err := a.Import(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		a.addNames(pkg)
	}
	return a, nil
}

// Import spares the compiling of plugins, which are imported only for their effect.
func (a *api) Import(name string) (*types.Package, error) {
	if dir, ok := strings.CutPrefix(name, module+"/plugin/"); ok && a.checkout.source["plugin/"+dir] != "" {
		pkg := types.NewPackage(name, dir)
		pkg.MarkComplete()
		return pkg, nil
	}
	return a.compiled.Import(name)
}

func (a *api) addNames(pkg *types.Package) {
	add := func(owner, name string) {
		if token.IsExported(name) {
			a.names[owner], a.names[name], a.names[owner+"."+name] = true, true, true
		}
	}
	for _, name := range pkg.Scope().Names() {
		add(pkg.Name(), name)
		object, isType := pkg.Scope().Lookup(name).(*types.TypeName)
		if !isType || !object.Exported() {
			continue
		}
		for _, t := range []types.Type{object.Type(), types.NewPointer(object.Type())} {
			for method := range types.NewMethodSet(t).Methods() {
				add(name, method.Obj().Name())
			}
		}
		if s, ok := object.Type().Underlying().(*types.Struct); ok {
			for field := range s.Fields() {
				add(name, field.Name())
			}
		}
	}
}
