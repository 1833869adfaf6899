package function

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	maxRegexp      = 64 << 10 // bytes
	maxRegexpSteps = 1 << 16  // of backtracking in one search
)

var errLongPattern = fmt.Errorf("the pattern is longer than %d bytes", maxRegexp)

// A matcher finds just what package regexp finds, for one goroutine, faster and without allocating.
//
// It starts near a literal that each match must have, and backtracks through regexp's own program.
// A search that takes too many steps is left to regexp, so its time stays linear in the text.
type matcher struct {
	groups []int // where each group of the latest match starts and ends, or -1

	program  []matchStep
	start    uint32
	anchored bool
	literal  string
	lead     int // the most bytes of a match before the literal, or -1 for any
	stack    []matchChoice
	steps    int // that are left

	whole *regexp.Regexp
	later *regexp.Regexp // the same in group 1, after one character of context
}

// A matchStep is an instruction, with what lets it take many bytes at once.
type matchStep struct {
	syntax.Inst
	text string               // of a run of single characters; Out leads past the run
	loop *[utf8.RuneSelf]bool // of a greedy repeat of one class: its ASCII members
}

// A matchChoice is where to go on at each position from at down to least, or a group's bound to restore.
type matchChoice struct {
	pc        uint32
	restores  bool
	at, least int
}

// compileMatcher compiles one of Java's regular expressions.
func compileMatcher(source string) (m *matcher, err error) {
	if len(source) > maxRegexp {
		return nil, errLongPattern
	}
	respelt, err := fromJavaRegexp(source)
	if err == nil {
		m, err = newMatcher(respelt)
	}
	var bad *syntax.Error
	if errors.As(err, &bad) && mayBeJavaOnly(bad) {
		err = fmt.Errorf("%w; %w", err, errJavaRegexp)
	}
	if err != nil {
		return nil, fmt.Errorf("the regular expression %.200q is not valid: %w", source, err)
	}
	return m, nil
}

// newMatcher compiles one of Go's.
func newMatcher(source string) (*matcher, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	m := &matcher{groups: make([]int, 2*tree.MaxCap()+2)}
	if m.whole, err = regexp.Compile(source); err != nil {
		return nil, err
	}
	if m.later, err = regexp.Compile(`(?s:.)(` + tree.String() + `)`); err != nil {
		return nil, err
	}
	m.findLiteral(tree, 0)
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	m.start, m.anchored = uint32(program.Start), program.StartCond()&syntax.EmptyBeginText != 0
	for pc := range program.Inst {
		m.program = append(m.program, newMatchStep(program.Inst, uint32(pc)))
	}
	return m, nil
}

// findLiteral notes the longest literal that re must match, after at most lead bytes. It returns the lead of what follows.
func (m *matcher) findLiteral(re *syntax.Regexp, lead int) int {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			lead = m.findLiteral(sub, lead)
		}
		return lead
	case syntax.OpLiteral:
		if s := string(re.Rune); re.Flags&syntax.FoldCase == 0 && len(s) > len(m.literal) && !strings.ContainsRune(s, utf8.RuneError) {
			m.literal, m.lead = s, lead
		}
	}
	if width := widestMatch(re); lead >= 0 && width >= 0 {
		return lead + width
	}
	return -1
}

// widestMatch returns a number of bytes that no match of re exceeds, or -1.
func widestMatch(re *syntax.Regexp) (width int) {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return -1
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			return len(string(re.Rune))
		}
		return utf8.UTFMax * len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	}
	for _, sub := range re.Sub {
		w := widestMatch(sub)
		if w < 0 {
			return -1
		}
		width += w
	}
	return width
}

func newMatchStep(program []syntax.Inst, pc uint32) matchStep {
	step := matchStep{Inst: program[pc]}
	for in := step.Inst; in.Op == syntax.InstRune1 && in.Rune[0] < utf8.RuneSelf && len(step.text) < 32; in = program[in.Out] {
		step.text, step.Out = step.text+string(in.Rune[0]), in.Out
	}
	if body := &program[step.Out]; step.Op == syntax.InstAlt && body.Op >= syntax.InstRune && body.Out == pc {
		step.loop = new([utf8.RuneSelf]bool)
		for c := range step.loop {
			step.loop[c] = body.MatchRune(rune(c))
		}
	}
	return step
}

// find looks for the first match that starts at from or later, and sets the groups.
func (m *matcher) find(s string, from int) bool {
	for i := range m.groups {
		m.groups[i] = -1
	}
	m.steps = min(256+16*(len(s)-from), maxRegexpSteps)
	for start, literalAt := from, -1; ; {
		if m.literal != "" && literalAt < start {
			if literalAt = start + strings.Index(s[start:], m.literal); literalAt < start {
				return false
			}
			if near := literalAt - m.lead; m.lead >= 0 && near > start {
				for near > start && !utf8.RuneStart(s[near]) {
					near--
				}
				start = near
			}
		}
		switch {
		case m.matchAt(s, start):
			return true
		case m.steps < 0:
			return m.findSlowly(s, start)
		case start == len(s) || m.anchored:
			return false
		}
		_, size := utf8.DecodeRuneInString(s[start:])
		start += size
	}
}

func (m *matcher) findSlowly(s string, from int) bool {
	if from == 0 {
		return copy(m.groups, m.whole.FindStringSubmatchIndex(s)) > 0
	}
	found := m.later.FindStringSubmatchIndex(s[from-1:])
	for i := 2; i < len(found); i++ {
		if m.groups[i-2] = found[i]; found[i] >= 0 {
			m.groups[i-2] += from - 1
		}
	}
	return found != nil
}

func (m *matcher) matchAt(s string, start int) bool {
	m.stack = m.stack[:0]
	for pc, at := m.start, start; ; {
		if m.steps--; m.steps < 0 {
			return false
		}
		step, ok := &m.program[pc], true
		switch step.Op {
		case syntax.InstMatch:
			m.groups[0], m.groups[1] = start, at
			return true
		case syntax.InstFail:
			ok = false
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			least := at
			for step.loop != nil && at < len(s) && s[at] < utf8.RuneSelf && step.loop[s[at]] {
				at++
			}
			m.steps -= (at - least) / 8
			m.stack = append(m.stack, matchChoice{pc: step.Arg, at: at, least: least})
		case syntax.InstCapture:
			m.stack = append(m.stack, matchChoice{pc: step.Arg, restores: true, at: m.groups[step.Arg]})
			m.groups[step.Arg] = at
		case syntax.InstEmptyWidth:
			before, after := rune(-1), rune(-1) // only ASCII matters to a boundary
			if at > 0 {
				before = rune(s[at-1])
			}
			if at < len(s) {
				after = rune(s[at])
			}
			ok = step.MatchEmptyWidth(before, after)
		default:
			size := len(step.text)
			if ok = strings.HasPrefix(s[at:], step.text); size == 0 {
				var r rune
				r, size = utf8.DecodeRuneInString(s[at:])
				ok = size > 0 && step.MatchRune(r)
			}
			at += size
		}
		for pc = step.Out; !ok; {
			if len(m.stack) == 0 {
				return false
			}
			top := &m.stack[len(m.stack)-1]
			if pc, at, ok = top.pc, top.at, !top.restores; top.restores {
				m.groups[pc] = at
			}
			if top.at--; top.restores || top.at < top.least {
				m.stack = m.stack[:len(m.stack)-1]
			}
		}
	}
}

// next finds the match after the latest. As in Java, an empty one may follow one that is not.
func (m *matcher) next(s string) bool {
	from := m.groups[1]
	if from == m.groups[0] {
		_, size := utf8.DecodeRuneInString(s[from:])
		if from += size; size == 0 {
			return false
		}
	}
	return m.find(s, from)
}

// group returns the text of a group of the latest match, and whether it took part.
func (m *matcher) group(s string, n int) (string, bool) {
	if m.groups[2*n] < 0 {
		return "", false
	}
	return s[m.groups[2*n]:m.groups[2*n+1]], true
}

func (m *matcher) hasGroup(n int) bool { return 0 <= n && n < len(m.groups)/2 }
