package formats

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

type csvDecoder struct {
	csvSplitter
	format  *csvFormat
	columns []csvColumn
	width   int  // of a row
	named   bool // a header has said where the columns are
	builder row.Builder
}

// A csvColumn reads a column, or a part of one.
type csvColumn struct {
	types.Field
	cell  int
	parse parser
}

func (f *csvFormat) NewDecoder() (decoder, error) {
	d := &csvDecoder{csvSplitter: csvSplitter{csvSyntax: f.csvSyntax}, format: f, columns: f.columns(f.Columns), width: len(f.Columns)}
	if f.File {
		return csvFileDecoder{d}, nil
	}
	return d, nil
}

func (f *csvFormat) columns(fields []types.Field) []csvColumn {
	columns := make([]csvColumn, len(fields))
	for i, field := range fields {
		columns[i] = csvColumn{field, i, f.parser(field.Type)}
	}
	return columns
}

// parser reads a cell that is not NULL.
func (f *csvFormat) parser(t types.Type) parser {
	if isScalar(t) {
		return newParser(t, f.Zone)
	}
	parts, inner := f.columns(t.Fields), new(row.Builder)
	if t.Kind == types.Array {
		return func(s string, b *row.Builder, i int) error {
			inner.Begin(1)
			for element := range strings.SplitSeq(s, f.elementDelimiter) {
				if err := f.set(&parts[0], element, inner, inner.Grow(1)); err != nil {
					return err
				}
			}
			b.SetRow(i, inner.EndArray())
			return nil
		}
	}
	return func(s string, b *row.Builder, i int) error {
		if n := strings.Count(s, f.elementDelimiter) + 1; n != len(parts) && !f.lenient {
			return refuse(s, "has %s, but %v has %d", words.Count(n, "part"), t, len(parts))
		}
		inner.Begin(len(parts))
		for j, more := 0, true; j < len(parts) && more; j++ {
			var part string
			part, s, more = strings.Cut(s, f.elementDelimiter)
			if err := f.set(&parts[j], part, inner, j); err != nil {
				return within(parts[j].Name, err)
			}
		}
		b.SetRow(i, inner.End())
		return nil
	}
}

func (f *csvFormat) isNull(c *csvColumn, s string) bool {
	return f.hasNull && s == f.null || c.Type.Kind != types.String && trim(s) == ""
}

// set reads a cell, or a part of one, into field i, which is NULL so far.
func (f *csvFormat) set(c *csvColumn, s string, b *row.Builder, i int) error {
	if f.isNull(c, s) {
		return nil
	}
	if err := c.parse(s, b, i); !f.lenient {
		return err
	}
	return nil
}

// read splits a line, or skips one that holds nothing.
func (d *csvDecoder) read(data []byte) error {
	if len(data) > format.MaxRecordSize {
		return errTooLarge
	}
	line := row.Seal(data)
	if cut, ended := strings.CutSuffix(line, "\n"); ended { // as a message may be
		line = strings.TrimSuffix(cut, "\r")
	}
	if line == "" || d.isComment(line) || d.width > 1 && trim(line) == "" && !strings.Contains(line, d.delimiter) {
		return format.ErrSkip
	}
	err := d.split(line)
	if err == nil {
		if len(d.cells) == d.width+1 && d.cells[d.width] == "" { // a delimiter may end a line
			d.cells = d.cells[:d.width]
		}
		return nil
	}
	if i := slices.IndexFunc(d.columns, func(c csvColumn) bool { return c.cell == len(d.cells) }); i >= 0 {
		return within(d.columns[i].Name, err)
	}
	return fmt.Errorf("cell %d: %w", len(d.cells)+1, errors.Unwrap(err))
}

func (d *csvDecoder) Decode(data []byte, record *row.Record) error {
	if err := d.read(data); err != nil {
		return err
	}
	if n := len(d.cells); n > d.width || n < d.width && !d.format.lenient {
		return d.wrongWidth(string(data))
	}
	d.builder.Begin(len(d.columns))
	for i := range d.columns {
		if c := &d.columns[i]; c.cell < len(d.cells) {
			if err := d.format.set(c, d.cells[c.cell], &d.builder, i); err != nil {
				return within(c.Name, err)
			}
		}
	}
	record.Tail = d.builder.End()
	return nil
}

func (d *csvDecoder) wrongWidth(line string) error {
	expected, advice := "the table has "+words.Count(d.width, "column"), ""
	if d.named {
		expected = fmt.Sprint("the header has ", d.width)
	}
	for _, other := range []string{",", ";", "\t", "|"} {
		if len(d.cells) == 1 && other != d.delimiter && strings.Contains(line, other) {
			advice = fmt.Sprintf("; if %q separates the cells, set 'csv.field-delimiter'", other)
		}
	}
	return fmt.Errorf("the row %s has %s, but %s%s", words.Excerpt(line), words.Count(len(d.cells), "cell"), expected, advice)
}
