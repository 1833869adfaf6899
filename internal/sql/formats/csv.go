package formats

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

type csvFormat struct {
	table.FormatSpec
	csvSyntax
	spelling
	elementDelimiter string // between the parts of an array or a row
	null             string
	hasNull          bool
	lenient          bool
}

func newCSV(spec table.FormatSpec) (table.Encoding, error) {
	o := spec.Options
	f := &csvFormat{
		FormatSpec: spec,
		csvSyntax: csvSyntax{
			delimiter: table.Parsed(o, "field-delimiter", ",", parseCharacter),
			quote:     table.Parsed(o, "quote-character", `"`, parseCharacter),
			escape:    table.Parsed(o, "escape-character", "", parseCharacter),
			comments:  o.Bool("allow-comments", false),
		},
		spelling:         spelling{scientific: o.Bool("write-bigdecimal-in-scientific-notation", true)},
		elementDelimiter: table.Parsed(o, "array-element-delimiter", ";", parseCharacter),
		lenient:          o.Bool("ignore-parse-errors", false),
	}
	f.null, f.hasNull = o.Lookup("null-literal")
	if o.Bool("disable-quote-character", false) {
		if _, given := o.Lookup("quote-character"); given {
			o.Refuse("quote-character", "it has no effect beside 'disable-quote-character'")
		}
		f.quote = ""
	}
	if f.escape == f.quote { // doubled quotes are read anyway
		f.escape = ""
	}
	if f.delimiter == f.quote || f.delimiter == f.escape {
		o.Refuse("field-delimiter", "it must differ from the quote and the escape character")
	}
	return table.Encoding{Format: f, SkipBad: f.lenient}, checkColumns("csv", spec.Columns, fitsCell)
}

func (*csvFormat) Extension() string { return ".csv" }

// parseCharacter reads one character, which may be spelled as in \t or \u0001.
func parseCharacter(s string) (string, error) {
	if c, _, rest, err := strconv.UnquoteChar(s, 0); err == nil && rest == "" && s[0] == '\\' {
		s = string(c)
	}
	if utf8.RuneCountInString(s) != 1 || strings.ContainsAny(s, "\r\n") {
		return "", errors.New(words.Excerpt(s) + " must be one character, and no line break")
	}
	return s, nil
}

// fitsCell reports whether t is a scalar, or an array or a row of scalars.
func fitsCell(t types.Type) bool {
	return t.Kind != types.Map && t.Kind != types.Raw && !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !isScalar(f.Type) })
}
