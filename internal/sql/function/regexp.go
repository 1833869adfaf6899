package function

import (
	"cmp"
	"errors"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	declareRowwise("REGEXP", "STRING, REGEX", expr.Boolean, func(a *operands) (int64, error) {
		m, err := a.matcher(a.text(1))
		if errors.Is(err, expr.ErrNull) {
			return 0, nil
		}
		return wordOf(err == nil && a.text(1) != "" && m.find(a.text(0), 0)), err
	})
	declareRegexp("REGEXP_EXTRACT", ", [INT]", sqlString, regexpExtract)
	declareRegexp("REGEXP_SUBSTR", "", sqlString, regexpExtract)
	declareRegexp("REGEXP_EXTRACT_ALL", ", [INT]", sqlStrings, regexpExtractAll)
	declareRegexp("REGEXP_REPLACE", ", STRING", sqlString, regexpReplace)
	declareRegexp("REGEXP_COUNT", "", sqlInt, func(a *operands, m *matcher, s string) (n int64, _ error) {
		for found := m.find(s, 0); found; found = m.next(s) {
			n++
		}
		return n, nil
	})
	declareRegexp("REGEXP_INSTR", "", sqlInt, func(_ *operands, m *matcher, s string) (int64, error) {
		if !m.find(s, 0) {
			return 0, nil
		}
		return int64(utf8.RuneCountInString(s[:m.groups[0]]) + 1), nil
	})
	declareRowwise("STR_TO_MAP", "STRING, [REGEX], [REGEX]", types.MapOf(sqlString, sqlString), textToMap)
}

// matcher returns a compiled expression. A bad one gives NULL, as in Flink, unless Java might have accepted it.
func (a *operands) matcher(source string) (*matcher, error) {
	m, err := a.regexps.get(source, compileMatcher)
	if err != nil && !errors.Is(err, errJavaRegexp) && !errors.Is(err, errLongPattern) {
		err = expr.ErrNull
	}
	return m, err
}

func declareRegexp[R row.Value](name, more string, result types.Type, f func(a *operands, m *matcher, s string) (R, error)) {
	declareRowwise(name, "STRING, REGEX"+more, result, func(a *operands) (none R, _ error) {
		m, err := a.matcher(a.text(1))
		if err != nil {
			return none, err
		}
		return f(a, m, a.text(0))
	})
}

func regexpExtract(a *operands, m *matcher, s string) (string, error) {
	if n := a.countOr(2, 0); m.hasGroup(n) && m.find(s, 0) {
		if group, ok := m.group(s, n); ok {
			return group, nil
		}
	}
	return "", expr.ErrNull
}

func regexpExtractAll(a *operands, m *matcher, s string) (string, error) {
	n := a.countOr(2, 1)
	if !m.hasGroup(n) {
		return "", expr.ErrNull
	}
	a.builder.Begin(1)
	for field, found := 1, m.find(s, 0); found; field, found = field+1, m.next(s) {
		group, ok := m.group(s, n)
		if err := a.pushText(group); err != nil {
			return "", err
		} else if !ok {
			a.builder.SetNull(field)
		}
	}
	return keepRow(a.builder.EndArray())
}

func regexpReplace(a *operands, m *matcher, s string) (string, error) {
	if !m.find(s, 0) {
		return s, nil
	}
	buf, done := a.buf, 0
	for found := true; found && len(buf) <= row.MaxSize; found = m.next(s) {
		buf, done = append(append(buf, s[done:m.groups[0]]...), a.text(2)...), m.groups[1]
	}
	return a.keep(append(buf, s[done:]...))
}

// cut is as [strings.Cut] at the first match that is not empty.
func (m *matcher) cut(s string) (before, after string, found bool) {
	for found = m.find(s, 0); found; found = m.next(s) {
		if m.groups[0] < m.groups[1] {
			return s[:m.groups[0]], s[m.groups[1]:], true
		}
	}
	return s, "", false
}

func textToMap(a *operands) (string, error) {
	pairs, pairsErr := a.matcher(a.textOr(1, ","))
	sides, sidesErr := a.matcher(a.textOr(2, "="))
	if err := cmp.Or(pairsErr, sidesErr); err != nil {
		return "", err
	}
	a.builder.Begin(1)
	blank := false // empty pairs count unless they come last
	for rest := a.text(0); rest != ""; {
		var pair string
		if pair, rest, _ = pairs.cut(rest); pair == "" {
			blank = true
			continue
		}
		if blank {
			a.builder.SetText(a.builder.Grow(2), "")
			blank = false
		}
		key, value, found := sides.cut(pair)
		if err := a.pushText(key); err != nil {
			return "", err
		}
		if field := a.builder.Grow(1); found {
			a.builder.SetText(field, value)
		}
	}
	return keepRow(a.builder.EndMap(sqlString))
}
