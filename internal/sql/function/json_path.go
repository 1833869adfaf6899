package function

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/sql/row"
)

const maxJSONPath = 4096 // bytes

// A jsonPath is a mode, strict unless it says lax, and steps from the root.
type jsonPath struct {
	lax     bool
	steps   []jsonStep
	missing error
}

// A jsonStep leads from a value to some of its members, or to their number.
type jsonStep struct {
	kind     jsonStepKind
	deep     bool // it is taken from all that the value holds, too
	from, to int  // from the end if they are negative
	name     string
}

type jsonStepKind uint8

const (
	stepByName jsonStepKind = iota
	stepByIndex
	stepBySlice
	stepToAll
	stepToLength
)

var (
	jsonPathRoot = regexp.MustCompile(`^\s*(?i:(lax|strict)\s+)?(\$?)`)
	jsonPathStep = regexp.MustCompile(`(?s)^(?:(?P<all>\.\*|\.?\[\s*\*\s*\])|(?P<length>\.length\(\)$)|` +
		`\.?\[\s*(?:(?P<index>-?\d{1,9})|(?P<from>-?\d{1,9})?(?P<slice>:)(?P<to>-?\d{1,9})?)\s*\]|` +
		`\.?\[\s*(?:'(?P<single>(?:\\.|[^'\\])*)'|"(?P<double>(?:\\.|[^"\\])*)")\s*\]|\.(?P<name>[^.\[\s(*][^.\[\s(]*))`)
	jsonPathEscape = regexp.MustCompile(`(?s)\\(.)`)

	errNotJSON = fmt.Errorf("the text is not valid JSON, or is nested more than %d deep", maxJSONDepth)
)

func compileJSONPath(source string) (*jsonPath, error) {
	if len(source) > maxJSONPath {
		return nil, fmt.Errorf("the JSON path is longer than %d bytes", maxJSONPath)
	}
	root := jsonPathRoot.FindStringSubmatch(source)
	p := &jsonPath{lax: strings.EqualFold(root[1], "lax"), missing: errors.New("the JSON has no value at " + source)}
	rest := strings.TrimSpace(source[len(root[0]):])
	if root[2] == "" {
		rest = "." + rest
	}
	for rest != "" {
		step, after, ok := cutJSONStep(rest)
		if !ok {
			return nil, fmt.Errorf("the JSON path %.200q is not valid at %.20q: after $ it takes .name, ['name'], [n], [from:to], [*], .*, .. and .length()", source, rest)
		}
		p.steps, rest = append(p.steps, step), after
	}
	return p, nil
}

func cutJSONStep(path string) (step jsonStep, rest string, ok bool) {
	if step.deep = strings.HasPrefix(path, ".."); step.deep {
		path = path[1:]
	}
	m := jsonPathStep.FindStringSubmatch(path)
	if m == nil {
		return step, "", false
	}
	part := func(name string) string { return m[jsonPathStep.SubexpIndex(name)] }
	switch {
	case part("all") != "":
		step.kind = stepToAll
	case part("length") != "":
		step.kind = stepToLength
	case part("index") != "":
		step.kind, step.from = stepByIndex, numberOr(part("index"), 0)
	case part("slice") != "":
		step.kind, step.from, step.to = stepBySlice, numberOr(part("from"), 0), numberOr(part("to"), math.MaxInt32)
	default:
		step.name = jsonPathEscape.ReplaceAllString(part("single")+part("double"), "$1") + part("name")
	}
	return step, path[len(m[0]):], true
}

func numberOr(digits string, otherwise int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return otherwise
}

// follow returns the value at a path, or an array of the values if it may lead to several. If there
// is none, or it is null, a lax path gives an empty text and a strict one an error.
func (a *operands) follow(p *jsonPath, document string) (string, error) {
	none := func(err error) (string, error) {
		if p.lax {
			err = nil
		}
		return "", err
	}
	document, ok := checkJSON(document)
	if !ok {
		return none(errNotJSON)
	}
	s, many := &a.json, false
	s.found = append(s.found[:0], document)
	for _, step := range p.steps {
		spreads := step.kind == stepToAll || step.kind == stepBySlice
		s.next, many = s.next[:0], many || len(s.found) > 0 && (step.deep || spreads && !isJSONScalar(s.found[0]))
		size := 0
		for _, value := range s.found {
			first := len(s.next)
			s.next = a.appendReached(s.next, value, step)
			for _, reached := range s.next[first:] {
				size += len(reached) + len(",")
			}
			if many && size > row.MaxSize { // a deep step reaches a value again within each that holds it
				return "", errTooLarge
			}
		}
		s.found, s.next = s.next, s.found
	}
	switch {
	case many:
		s.draft = append(s.draft[:0], '[')
		for _, value := range s.found {
			s.draft = append(append(s.draft, value...), ',')
		}
		return a.arena.Text(closeJSON(s.draft, ']')), nil
	case len(s.found) == 0 || s.found[0] == "null":
		return none(p.missing)
	}
	return s.found[0], nil
}

// appendReached appends the values to which a step leads from one.
func (a *operands) appendReached(dst []string, value string, step jsonStep) []string {
	if isJSONScalar(value) {
		return dst
	}
	first := len(dst)
	for key, member := range jsonMembers(value) {
		if step.kind != stepByName {
			dst = append(dst, member)
		} else if key != "" && a.unquoteJSON(key) == step.name {
			dst = append(dst[:first], member)
		}
	}
	switch members := dst[first:]; {
	case step.kind == stepToLength:
		dst = append(dst[:first], strconv.Itoa(len(members)))
	case step.kind == stepByName || step.kind == stepToAll:
	case value[0] == '[':
		dst = append(dst[:first], step.among(members)...)
	default:
		dst = dst[:first]
	}
	if step.deep {
		for _, member := range jsonMembers(value) {
			dst = a.appendReached(dst, member, step)
		}
	}
	return dst
}

// among returns the elements that an index or a slice picks.
func (step jsonStep) among(elements []string) []string {
	from, to, n := step.from, step.to, len(elements)
	if from < 0 {
		from += n
	}
	if step.kind == stepByIndex {
		to = from + 1
	} else if to < 0 {
		to += n
	}
	to = max(min(to, n), 0)
	return elements[max(min(from, to), 0):to]
}
