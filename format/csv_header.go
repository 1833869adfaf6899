package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/words"
)

const (
	maxColumns    = 1 << 16 // in a header
	maxTitleLines = 49      // above it
)

type headedDecoder[T any] struct {
	*csvDecoder[T]
	config *csvConfig
}

// Frame implements [Framer]. Only a header that follows can show a line to be a
// title, so the two make one record. A file that has no header is thus refused,
// where skipping line by line would have read a short one as empty.
func (d headedDecoder[T]) Frame(data []byte) (end int, sure bool) {
	if d.headed {
		return d.dialect.Frame(data)
	}
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	if end = bytes.IndexByte(whole, '\n'); end < 0 || d.isBlank(whole[:end]) {
		return end, true
	}
	best, searched := d.findHeader(whole)
	switch {
	case best.matches == len(d.fields):
		return best.end, true
	case searched < len(whole):
		return max(best.end, searched-1), true
	}
	return -1, true
}

// DecodeHeader implements [HeaderDecoder]. The text may begin with a title.
func (d headedDecoder[T]) DecodeHeader(text []byte) error {
	if d.isBlank(text) {
		return ErrSkip
	}
	h, _ := d.findHeader(append(slices.Clip(text), '\n'))
	row := bytes.TrimSuffix(text[h.start:h.end], []byte("\r"))
	var indexes []int
	if h.err == nil {
		indexes, h.err = matchColumns(d.fields, h.names)
	}
	if h.err != nil {
		if advice := suspectDelimiter(row, h.delimiter); advice != "" && d.config.delimiter != 0 {
			return fmt.Errorf("the header %s does not fit; %s", words.Excerpt(row), advice)
		}
		return h.err
	}
	if h.end < len(text) {
		return fmt.Errorf("the header %w", refuse(text, "has a line break outside quotes"))
	}
	padded := len(h.names) > 1 && h.delimiter != ' ' && bytes.Count(row, []byte{h.delimiter, ' '}) >= len(h.names)-1
	d.rowDecoder = newRowDecoder(d.fields, d.config, layout{h.delimiter, h.names, indexes, true, padded})
	return d.checkTitle(text[:h.start])
}

func (d headedDecoder[T]) isBlank(line []byte) bool {
	return isBlank(line, cmp.Or(d.config.delimiter, likeliestDelimiter(line, ',')))
}

// checkTitle refuses a title that may be data, as when a file has been sorted.
func (d headedDecoder[T]) checkTitle(title []byte) error {
	for line := range bytes.Lines(title) {
		filled := len(bytes.FieldsFunc(bytes.TrimSpace(line), func(r rune) bool { return r == rune(d.delimiter) }))
		if filled >= min(2, len(d.names)) && d.Decode(line, new(T)) == nil {
			return fmt.Errorf("the line %w", refuse(bytes.TrimSpace(line), "is above the header, but reads as a record; move it below, or remove it"))
		}
	}
	return nil
}

// A header is a row that may be the header, as read with one delimiter.
type header struct {
	start, end int
	delimiter  byte
	names      []string
	matches    int // how many fields it names
	err        error
}

// findHeader returns the first of the rows that name most fields, and how much of
// text it searched. The text is whole lines.
func (d headedDecoder[T]) findHeader(text []byte) (best header, searched int) {
	best.matches = -1
	for range maxTitleLines + 1 {
		line, _, found := bytes.Cut(text[searched:], []byte("\n"))
		if !found {
			break
		}
		delimiters := []byte{d.config.delimiter}
		if d.config.delimiter == 0 {
			delimiters = append([]byte{likeliestDelimiter(line, ',')}, commonDelimiters...)
		}
		for _, delimiter := range delimiters {
			if h := d.readHeader(text, searched, delimiter); h.matches > best.matches {
				if best = h; h.matches == len(d.fields) {
					return best, h.end + 1
				}
			}
		}
		searched += len(line) + 1
	}
	return best, searched
}

func (d headedDecoder[T]) readHeader(text []byte, start int, delimiter byte) header {
	s := splitter{dialect: newDialect(delimiter)}
	size, _ := s.Frame(text[start:])
	if size < 0 {
		size = bytes.IndexByte(text[start:], '\n')
	}
	h := header{start: start, end: start + size, delimiter: delimiter}
	h.names, h.err = s.splitHeader(bytes.TrimSuffix(text[start:h.end], []byte("\r")))
	folded := foldAll(h.names)
	for _, f := range d.fields {
		if slices.Contains(folded, words.Fold(f.name)) {
			h.matches++
		}
	}
	return h
}

func (s *splitter) splitHeader(row []byte) ([]string, error) {
	s.setWidth(min(bytes.Count(row, []byte{s.delimiter})+1, maxColumns))
	text, n, err := s.split(row)
	if err != nil {
		return nil, fmt.Errorf("in the header, %w", err)
	}
	if n > maxColumns {
		return nil, fmt.Errorf("the header has %d columns, and the limit is %d", n, maxColumns)
	}
	names := make([]string, n)
	for i := range names {
		names[i] = string(bytes.TrimSpace(s.cell(text, i)))
	}
	return names, nil
}
