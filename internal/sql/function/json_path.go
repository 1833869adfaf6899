package function

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxJSONPath = 4096 // bytes

// A jsonPath is a mode, strict unless it says lax, and steps from the root.
type jsonPath struct {
	lax     bool
	steps   []jsonStep
	missing error
}

// A jsonStep leads to all members, to an element by its index, or else to a member by its name.
type jsonStep struct {
	all, indexed bool
	index        int // from the end if it is negative
	name         string
}

var (
	jsonPathRoot = regexp.MustCompile(`^\s*(?i:(lax|strict)\s+)?(\$?)`)
	jsonPathStep = regexp.MustCompile(`(?s)^(?:(\.\*|\.?\[\s*\*\s*\])|\.?\[\s*(-?\d{1,9})\s*\]|` +
		`\.?\[\s*(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)")\s*\]|\.([^.\[\s(*][^.\[\s(]*))`)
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
		m := jsonPathStep.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("the JSON path %.200q is not valid at %.20q: after $ it takes .name, ['name'], [n], [*] and .*", source, rest)
		}
		index, err := strconv.Atoi(m[2])
		name := jsonPathEscape.ReplaceAllString(m[3]+m[4], "$1") + m[5]
		p.steps, rest = append(p.steps, jsonStep{all: m[1] != "", indexed: err == nil, index: index, name: name}), rest[len(m[0]):]
	}
	return p, nil
}

// follow returns the value at a path, or an array of the values if it has a wildcard. If there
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
		s.next, many = s.next[:0], many || step.all && len(s.found) > 0 && !isJSONScalar(s.found[0])
		for _, value := range s.found {
			s.next = a.appendReached(s.next, value, step)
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
	if isJSONScalar(value) || !step.all && step.indexed != (value[0] == '[') {
		return dst
	}
	first := len(dst)
	for key, member := range jsonMembers(value) {
		if step.all || step.indexed {
			dst = append(dst, member)
		} else if a.unquoteJSON(key) == step.name {
			dst = append(dst[:first], member)
		}
	}
	if !step.indexed {
		return dst
	}
	at := first + step.index
	if step.index < 0 {
		at = len(dst) + step.index
	}
	if at < first || at >= len(dst) {
		return dst[:first]
	}
	return append(dst[:first], dst[at])
}
