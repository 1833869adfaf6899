package exported

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"
)

const released = `package p
const Limit = 16
var ErrGone error
type Kind uint8
type Same = Kind
type Split struct{ ID string; Kind; base }
type base struct{ Done bool }
type Owner struct{ Run string }
type Stream[T any] struct{ last T }
func (s Stream[T]) Last() T { return s.last }
func (base) Close() {}
type Closer interface{ Close() }
type Reader interface{ Closer; Read(limit int) error }
type Option interface{ apply(); Name() string }
func Map[In, Out any](s *Stream[In], f func(record In) Out, options ...Option) (out <-chan Out) { return nil }
`

func TestBreaksAreToldFromAdditions(t *testing.T) {
	described := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", source, 0)
		check(t, err)
		pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		check(t, err)
		return describe(pkg)
	}
	const breaks, adds, same = "this change breaks", "kept for ever, run: the command", ""
	for _, c := range []struct{ old, changed, want string }{
		{"func Map", "func Apply", breaks},
		{"var ErrGone error", "", breaks},
		{"ErrGone error", "ErrGone *error", breaks},
		{"= 16", "= 17", breaks},
		{"uint8", "int", breaks},
		{"Same = Kind", "Same Kind", breaks},
		{"ID string;", "", breaks},
		{"ID string", "ID int", breaks},
		{"ID string", "ID string `json:\"id\"`", breaks},
		{"; Kind;", "; Kind Kind;", breaks},
		{"Done bool", "done bool", breaks},
		{"Run string", "Run string; Tags []string", breaks},
		{"Last()", "Latest()", breaks},
		{"(s Stream[T])", "(s *Stream[T])", breaks},
		{"func (base) Close() {}", "", breaks},
		{"Read(limit int) error", "Read(limit int) error; Seek()", breaks},
		{"Read(limit int) error", "Read(limit int) error; seal()", breaks},
		{"limit int", "limit int64", breaks},
		{"; Name() string", "", breaks},
		{"[In, Out any]", "[Out, In any]", breaks},
		{"[In, Out any]", "[In any, Out comparable]", breaks},
		{"...Option", "[]Option", breaks},
		{"<-chan", "chan<-", breaks},

		{"const Limit", "func New() {}\nconst Limit", adds},
		{"Run string", "Run string; Epoch int", adds},
		{"func (base)", "func (*Kind) Set() {}\nfunc (base)", adds},
		{"apply();", "apply(); Key() int;", adds},

		{"record In", "r In", same},
		{"(s Stream[T]) Last() T", "(s Stream[U]) Last() U", same},
		{"last T }", "last T; all []T }", same},
		{"Closer; Read", "Close(); Read", same},
	} {
		record := filepath.Join(t.TempDir(), "api.txt")
		check(t, Check(record, described(released), "the command", true))
		now := described(strings.Replace(released, c.old, c.changed, 1))
		expect := func(update bool, want string) {
			if err := Check(record, now, "the command", update); (err == nil) != (want == same) || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("from %q to %q, with update %v: got %v, want %q", c.old, c.changed, update, err, want)
			}
		}
		if expect(false, c.want); c.want == breaks {
			expect(true, breaks)
		} else {
			expect(true, same)
			expect(false, same)
		}
	}
}
