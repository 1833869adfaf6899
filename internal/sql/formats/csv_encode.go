package formats

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func (f *csvFormat) NewEncoder() (encoder, error) {
	cells, special := f.appenders(f.Columns), f.delimiter+f.quote+f.escape+"\r\n"
	var scratch []byte
	var suspect [256]bool
	for i := range len(special) {
		suspect[special[i]] = true
	}
	return encodeFunc(func(dst []byte, record *row.Record) (_ []byte, err error) {
		for i, appendCell := range cells {
			if i > 0 {
				dst = append(dst, f.delimiter...)
			}
			if scratch, err = appendCell(scratch[:0], record.Tail, i); err != nil {
				return nil, within(f.Columns[i].Name, err)
			}
			cell := row.Seal(scratch)
			// Bare, the line would pass for a blank one or a comment, or lose a byte order mark.
			misleads := i == 0 && (len(cells) == 1 && cell == "" || f.isComment(cell) || strings.HasPrefix(cell, "\ufeff"))
			if misleads || slices.ContainsFunc(scratch, func(b byte) bool { return suspect[b] }) && strings.ContainsAny(cell, special) {
				dst = f.appendQuoted(dst, cell)
			} else {
				dst = append(dst, cell...)
			}
		}
		return dst, nil
	}), nil
}

// appendQuoted protects a cell as far as the syntax can: without a quote or an escape, not at all.
func (c *csvSyntax) appendQuoted(dst []byte, cell string) []byte {
	dst = append(dst, c.quote...)
	for i := range len(cell) {
		next := cell[i]
		switch rest := cell[i:]; {
		case starts(rest, c.quote):
			dst = append(dst, c.quote...)
		case starts(rest, c.escape), c.quote == "" && (starts(rest, c.delimiter) || i == 0 && c.isComment(cell)):
			dst = append(dst, c.escape...)
		case c.quote == "" && c.escape != "" && (next == '\n' || next == '\r'):
			dst, next = append(dst, c.escape...), escapedLetters[strings.IndexByte(escapedControls, next)]
		}
		dst = append(dst, next)
	}
	return append(dst, c.quote...)
}

func (f *csvFormat) appenders(fields []types.Field) []appender {
	appenders := make([]appender, len(fields))
	for i, field := range fields {
		present := f.appender(field.Type)
		appenders[i] = func(dst []byte, r row.Row, i int) ([]byte, error) {
			if r.IsNull(i) {
				return append(dst, f.null...), nil
			}
			return present(dst, r, i)
		}
	}
	return appenders
}

// appender writes a cell that is not NULL, without quotes.
func (f *csvFormat) appender(t types.Type) appender {
	if isScalar(t) {
		spell := f.printer(t)
		return func(dst []byte, r row.Row, i int) ([]byte, error) { return spell(dst, r, i), nil }
	}
	parts := f.appenders(t.Fields)
	return func(dst []byte, r row.Row, i int) (_ []byte, err error) {
		whole, first, n := r.Row(i), 0, len(parts)
		if t.Kind == types.Array {
			first, n = 1, whole.Len()
		}
		for j := range n {
			if j > 0 {
				dst = append(dst, f.elementDelimiter...)
			}
			start := len(dst)
			if dst, err = parts[j%len(parts)](dst, whole, first+j); err != nil {
				return nil, err
			}
			if part := row.Seal(dst[start:]); strings.Contains(part, f.elementDelimiter) {
				return nil, refuse(part, "holds %q, which separates the parts; set another 'csv.array-element-delimiter'", f.elementDelimiter)
			}
		}
		return dst, nil
	}
}
