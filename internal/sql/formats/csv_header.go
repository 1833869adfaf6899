package formats

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A csvFileDecoder finds out whether a file has a header.
type csvFileDecoder struct{ *csvDecoder }

// DecodeHeader implements [format.HeaderDecoder].
func (d csvFileDecoder) DecodeHeader(data []byte) error {
	switch err := d.read(data); {
	case errors.Is(err, format.ErrSkip):
		return err
	case err == nil && (d.takeNames() || d.holdsNoData()):
		return nil
	}
	return format.ErrNoHeader
}

// takeNames reports whether the cells name every column, and if so notes where each is.
func (d csvFileDecoder) takeNames() bool {
	places, taken := slices.Repeat([]int{-1}, len(d.columns)), make([]bool, len(d.cells))
	for _, spell := range []func(string) string{trim, words.Fold} { // exact names come first
		for j, cell := range d.cells {
			name := spell(cell)
			for i, c := range d.columns {
				if places[i] < 0 && !taken[j] && name != "" && name == spell(c.Name) {
					places[i], taken[j] = j, true
				}
			}
		}
	}
	if len(places) == 0 || slices.Contains(places, -1) {
		return false
	}
	for i, place := range places {
		d.columns[i].cell = place
	}
	d.width, d.named = len(d.cells), true
	return true
}

// holdsNoData reports whether some columns can tell data from a title, and all of them see a title.
func (d csvFileDecoder) holdsNoData() (told bool) {
	if len(d.cells) != d.width || slices.ContainsFunc(d.cells, looksNumeric) {
		return false
	}
	d.builder.Begin(1)
	for i, cell := range d.cells {
		c := &d.columns[i]
		if !isScalar(c.Type) || c.Type.Kind == types.String || c.Type.Kind == types.Bytes { // a word may be any of these
			continue
		}
		if d.format.isNull(c, cell) || c.parse(cell, &d.builder, 0) == nil {
			return false
		}
		told = true
	}
	return told
}

// looksNumeric reports whether a cell seems to be a number, a date or a time, in any spelling.
func looksNumeric(cell string) bool {
	digits, letters := 0, 0
	for _, r := range cell {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	first := strings.IndexFunc(cell, func(r rune) bool { return unicode.IsDigit(r) || unicode.IsLetter(r) })
	return digits > 0 && digits >= letters && (isDigit(cell[first]) || digits > 4) // Q1 and FY2013 are titles, but not Jan 5 2013
}
