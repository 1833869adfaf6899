package function

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func randomRegexp(r *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	if depth == 0 {
		return pick("a", "b", "ab", "é", "aé", ".", "[^a]", "[ab]", "^", "$", `\b`, "(?i:A)", "(?m:^)", "")
	}
	switch sub := randomRegexp(r, depth-1); r.IntN(4) {
	case 0:
		return "(" + sub + "|" + randomRegexp(r, depth-1) + ")"
	case 1:
		return pick("(", "(?:") + sub + ")" + pick("*", "+", "?", "*?", "+?", "{1,2}", "")
	default:
		return sub + randomRegexp(r, r.IntN(depth))
	}
}

func TestMatcherAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		source := randomRegexp(r, 1+r.IntN(4))
		m, reference := orPanic(newMatcher(source)), regexp.MustCompile(source)
		for range 10 {
			s := ""
			for range r.IntN(12) {
				s += []string{"a", "a", "b", "é", " ", "\n"}[r.IntN(6)]
			}
			var got [][]int
			for found := m.find(s, 0); found; found = m.next(s) {
				// Unlike Java, Go skips an empty match right after another.
				if n := len(got); n == 0 || got[n-1][1] != m.groups[1] {
					got = append(got, slices.Clone(m.groups))
				}
			}
			if want := reference.FindAllStringSubmatchIndex(s, -1); !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%q in %q: got %v, want %v", source, s, got, want)
			}
		}
	}
}

// Backtracking alone would never end here.
func TestMatcherIsLinear(t *testing.T) {
	m, s := orPanic(compileMatcher(`(a+)+[bc]`)), "é"+strings.Repeat("a", 5000)+" ab"
	for _, from := range []int{0, len("é")} {
		if !m.find(s, from) || s[m.groups[0]:] != "ab" {
			t.Errorf("from %d: got %v", from, m.groups)
		}
	}
}
