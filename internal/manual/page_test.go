//go:build unix

package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A piece is some text of a page, with its place.
type piece struct {
	path string // from the root of the checkout
	line int
	text string
}

func (p piece) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", p.path, p.line, fmt.Errorf(format, args...))
}

// blame gives an error the piece's place.
func (p piece) blame(err error) error {
	if err == nil {
		return nil
	}
	return p.errorf("%w", err)
}

// A block is what stands between two fences.
type block struct {
	piece
	language string
	file     string // its name, if the page gives it one
	section  string // the heading above it
}

type page struct {
	path     string
	prose    []piece // the lines outside blocks
	headings []string
	blocks   []block
	context  []block
}

var (
	heading  = regexp.MustCompile(`^#+ (.*)`)
	fileName = regexp.MustCompile("`([\\w-]+\\.[a-z]+)`:$")
)

func parsePage(path, text string) *page {
	p := &page{path: path}
	var inside bool
	var indent, lead, section string
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimLeft(line, " ")
		language, fence := strings.CutPrefix(trimmed, "```")
		switch {
		case fence && !inside:
			b := block{piece: piece{path, i + 2, ""}, language: language, section: section}
			if m := fileName.FindStringSubmatch(lead); m != nil {
				b.file = m[1]
			}
			p.blocks, inside, indent, lead = append(p.blocks, b), true, line[:len(line)-len(trimmed)], ""
		case fence:
			inside = false
		case inside:
			p.blocks[len(p.blocks)-1].text += strings.TrimPrefix(line, indent) + "\n"
		case line != "":
			p.prose, lead = append(p.prose, piece{path, i + 1, line}), line
			if m := heading.FindStringSubmatch(line); m != nil {
				p.headings, section = append(p.headings, m[1]), m[1]
			}
		}
	}
	return p
}

// all returns the blocks of the page's context, and then its own.
func (p *page) all() []block { return slices.Concat(p.context, p.blocks) }

func inLanguage(blocks []block, language string) []block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.language != language })
}

// foreign reports whether the context says that a word is none of Weir's.
func (p *page) foreign(word string) bool {
	return slices.ContainsFunc(inLanguage(p.context, "text"), func(b block) bool { return slices.Contains(strings.Fields(b.text), word) })
}

var span = regexp.MustCompile("``.+?``|`[^`]+`")

// spans returns what the prose has between backticks.
func (p *page) spans() (spans []piece) {
	for _, line := range p.prose {
		for _, text := range span.FindAllString(line.text, -1) {
			spans = append(spans, piece{line.path, line.line, strings.Trim(text, "` ")})
		}
	}
	return spans
}
