package display

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/words"
)

// maxPadded is the widest that a column is made. A longer cell is whole, and juts out.
const maxPadded = 60

// Table draws rows in a grid.
func (p *Printer) Table(w io.Writer, rows []row.Row) error {
	widths, cells := make([]int, len(p.columns)), make([][]string, 1+len(rows))
	for i, c := range p.columns {
		cells[0] = append(cells[0], printable(c.Name))
		for j, r := range rows {
			cells[j+1] = append(cells[j+1], printable(p.cell(r, i)))
		}
		for _, line := range cells {
			widths[i] = min(max(widths[i], widthOf(line[i])), maxPadded)
		}
	}
	rule := "+"
	for _, n := range widths {
		rule += strings.Repeat("-", n+2) + "+"
	}
	out := bufio.NewWriter(w)
	for j, line := range cells {
		if j <= 1 {
			fmt.Fprintln(out, rule)
		}
		for i, cell := range line {
			if padding := strings.Repeat(" ", max(widths[i]-widthOf(cell), 0)); p.columns[i].Type.Kind.IsNumber() {
				fmt.Fprintf(out, "| %s%s ", padding, cell)
			} else {
				fmt.Fprintf(out, "| %s%s ", cell, padding)
			}
		}
		fmt.Fprintln(out, "|")
	}
	fmt.Fprintf(out, "%s\n%s\n", rule, words.Count(len(rows), "row"))
	return out.Flush()
}

func (p *Printer) cell(r row.Row, i int) string {
	switch t := p.columns[i].Type; {
	case r.IsNull(i):
		return "<NULL>"
	case t.Fields != nil:
		return string(p.json(nil, r, i, t))
	default:
		return p.scalar(r, i, t)
	}
}

// widthOf returns how much of a terminal's line a text takes.
func widthOf(s string) (n int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// printable escapes what a terminal would obey.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
