//go:build unix

package manual

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

func (b block) isWholeFile() bool {
	_, err := parser.ParseFile(token.NewFileSet(), "", b.text, parser.PackageClauseOnly)
	return err == nil
}

// code returns the block's text such that the compiler's errors point into the page.
func (b block) code() string { return fmt.Sprintf("//line /%s:%d\n%s", b.path, b.line, b.text) }

// checkGo takes a page's whole files as one package, and its fragments with their context as another.
func (c *checkout) checkGo(p *page) error {
	a, err := c.api()
	if err != nil {
		return err
	}
	var whole, fragments []string
	for _, b := range inLanguage(p.all(), "go") {
		if b.isWholeFile() {
			whole = append(whole, b.code())
		} else {
			fragments = append(fragments, a.complete(b))
		}
	}
	return errors.Join(a.typeCheck(whole, false), a.typeCheck(fragments, true))
}

// complete makes a file of declarations or of statements.
func (a *api) complete(b block) string {
	head := "package main\n"
	file, err := parser.ParseFile(token.NewFileSet(), "", head+b.text, 0)
	for _, name := range slices.Concat(standard, a.public) {
		if !slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool { return i.Path.Value == `"`+name+`"` }) {
			head += fmt.Sprintf("import %q\n", name)
		}
	}
	if err == nil {
		return head + b.code()
	}
	return head + "func _() error {\n" + b.code() + "return nil\n}\n"
}

func (a *api) typeCheck(sources []string, mayLeaveUnused bool) error {
	var errs []error
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(a.files, "", source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: a, Error: func(err error) {
		text := strings.TrimPrefix(err.Error(), "/")
		if !mayLeaveUnused || !strings.Contains(text, " and not used") {
			errs = append(errs, errors.New(text))
		}
	}}
	_, _ = config.Check("main", a.files, files, nil) // all errors have gone to the function
	return errors.Join(errs...)
}
