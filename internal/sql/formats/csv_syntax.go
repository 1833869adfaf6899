package formats

import (
	"strings"

	"github.com/weir/weir/internal/sql/row"
)

// A csvSyntax is Flink's, which is wider than that of format.CSV: any character may be the quote, there
// may be an escape, and a quote means something only at the start of a cell.
type csvSyntax struct {
	delimiter     string
	quote, escape string // empty for none
	comments      bool
}

// The letters that mean something else after an escape, and what they mean.
const escapedLetters, escapedControls = "0nrt", "\x00\n\r\t"

func starts(s, mark string) bool { return mark != "" && strings.HasPrefix(s, mark) }

// isPlain reports whether the cells of a line are their own text.
func (c *csvSyntax) isPlain(line string) bool {
	return (c.quote == "" || !strings.Contains(line, c.quote)) && (c.escape == "" || !strings.Contains(line, c.escape))
}

func (c *csvSyntax) isComment(line string) bool {
	return c.comments && strings.HasPrefix(strings.TrimLeft(line, " "), "#")
}

// A csvFlaw is what is wrong with a cell's quotes.
type csvFlaw string

const (
	neverClosed csvFlaw = "has a quote that is never closed"
	goesOn      csvFlaw = "goes on after its closing quote; close each quote, and double those inside a cell"
)

// cell adds to dst the text of the cell at the start of s. It ends at a delimiter or a line break, or with s.
func (c *csvSyntax) cell(dst []byte, s string) (_ []byte, end int, flaw csvFlaw) {
	quoted := starts(s, c.quote)
	if quoted {
		end = len(c.quote)
	}
	for ; end < len(s); end++ {
		next := s[end]
		switch rest := s[end:]; {
		case starts(rest, c.escape) && len(rest) > len(c.escape):
			end += len(c.escape)
			next = s[end]
			if i := strings.IndexByte(escapedLetters, next); i >= 0 {
				next = escapedControls[i]
			}
		case !quoted && (next == '\n' || starts(rest, c.delimiter)):
			return dst, end, ""
		case quoted && starts(rest, c.quote):
			if end += len(c.quote); !starts(s[end:], c.quote) {
				end, flaw = c.afterQuote(s, end)
				return dst, end, flaw
			}
		}
		dst = append(dst, next)
	}
	if quoted {
		flaw = neverClosed
	}
	return dst, end, flaw
}

// afterQuote passes over the blanks that may follow a closing quote.
func (c *csvSyntax) afterQuote(s string, at int) (end int, flaw csvFlaw) {
	for ; at < len(s) && s[at] != '\n' && !starts(s[at:], c.delimiter); at++ {
		if s[at] > ' ' {
			return at + 1, goesOn
		}
	}
	return at, ""
}

// A csvSplitter cuts rows into cells.
type csvSplitter struct {
	csvSyntax
	cells   []string // of the latest row, and valid as long as it is
	scratch []byte
}

// maxCells bounds a row.
const maxCells = 1 << 16

// Frame implements [format.Framer].
func (c *csvSplitter) Frame(data []byte) (end int, sure bool) {
	s := row.Seal(data)
	if end = strings.IndexByte(s, '\n'); end < 0 || c.isPlain(s[:end]) || c.isComment(s) {
		return end, true
	}
	for at := 0; ; at += len(c.delimiter) {
		var size int
		var flaw csvFlaw
		c.scratch, size, flaw = c.cell(c.scratch[:0], s[at:])
		switch at += size; {
		case flaw == goesOn:
			if end = strings.IndexByte(s[at:], '\n'); end >= 0 {
				return at + end, false
			}
			return -1, true
		case at == len(s):
			return -1, true
		case s[at] == '\n':
			return at, true
		}
	}
}

// split fills c.cells. With an error, they are those before the one at fault.
func (c *csvSplitter) split(line string) error {
	c.cells, c.scratch = c.cells[:0], c.scratch[:0]
	if len(c.delimiter) == 1 && len(line) < maxCells && c.isPlain(line) {
		cells, delimiter, start := c.cells, c.delimiter[0], 0
		for i := range len(line) {
			if line[i] == delimiter {
				cells, start = append(cells, line[start:i]), i+1
			}
		}
		c.cells = append(cells, line[start:])
		return nil
	}
	for rest := line; len(c.cells) < maxCells; {
		text, end, flaw := c.cell(c.scratch, rest)
		switch {
		case flaw != "":
			return refuse(rest[:end], "%s", flaw)
		case end < len(rest) && rest[end] == '\n':
			return refuse(rest, "has a line break outside quotes")
		}
		c.cells, c.scratch = append(c.cells, row.Seal(text[len(c.scratch):])), text
		if end == len(rest) {
			return nil
		}
		rest = rest[end+len(c.delimiter):]
	}
	return refuse(line, "has more cells than the limit of %d", maxCells)
}
