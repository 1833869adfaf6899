package weirsql_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/parser"
	"github.com/weir/weir/weirsql"
)

var token = regexp.MustCompile(`'[^']*'|[\w.]+|[<>=|]+|\S`)

// crossed returns one query with some of its words replaced by those of others, which bytes choose.
func crossed(queries []string, choices []byte) string {
	next := func(n int) (choice int) {
		if len(choices) >= 2 {
			choice, choices = int(binary.BigEndian.Uint16(choices))%n, choices[2:]
		}
		return choice
	}
	pick := func() string { return queries[next(len(queries))] }
	words := token.FindAllString(pick(), -1)
	for edits := 0; len(choices) > 0 && edits < 4; edits++ {
		at, others := next(len(words)), token.FindAllString(pick(), -1)
		from := next(len(others))
		switch {
		case words[at] == "a" || words[at] == "b":
			words[at] = "(SELECT * FROM " + []string{"versions", "a WHERE RAND() < 2", "a LIMIT 9", "a UNION ALL SELECT * FROM b", "(" + pick() + ")"}[from%5] + ") AS " + words[at]
		case strings.ToLower(words[at]) == words[at]: // a name, a number or a sign, for the next that is like it
			like := func(w string) bool {
				return strings.ToLower(w) == w && unicode.IsLetter(rune(w[0])) == unicode.IsLetter(rune(words[at][0]))
			}
			words[at] = others[from+max(slices.IndexFunc(others[from:], like), 0)]
		default:
			words = slices.Replace(words, at, at+next(2), others[from:min(from+1+next(4), len(others))]...)
		}
	}
	return strings.Join(words, " ")
}

// Whatever the binder accepts is planned and run, or refused, without a panic or a stray retraction.
func FuzzQuery(f *testing.F) {
	names, err := os.ReadFile("testdata/names.txt")
	if err != nil {
		f.Fatal(err)
	}
	queries := slices.Concat(savedQueries, slices.DeleteFunc(slices.Collect(strings.Lines(string(names))), func(line string) bool {
		return !strings.HasPrefix(line, "SELECT")
	}))
	random := rand.NewChaCha8([32]byte{})
	for i := range 200 {
		choices := make([]byte, 8+i%16)
		_, _ = random.Read(choices) // it never fails
		f.Add(choices)
	}
	f.Fuzz(func(t *testing.T, choices []byte) {
		sql := crossed(queries, choices)
		if _, err := parser.Parse(&ast.Source{Text: sql}); err != nil {
			return
		}
		got, err := collect(t, func(_ *weir.Job, s *weirsql.Session) *weir.Stream[string] {
			registerPaced(s, 0)
			s.Exec(strings.Replace(savedTables, "WATERMARK", "pt AS PROCTIME(), WATERMARK", 1))
			return changes(s, sql)
		})
		if err == nil {
			_, err = tableAfter(got)
		} else if !errors.As(err, new(*engine.PanicError)) {
			return
		}
		if err != nil {
			t.Fatalf("%s\n%v", sql, err)
		}
	})
}
