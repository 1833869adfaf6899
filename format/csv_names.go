package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/words"
)

const maxNamesListed = 40 // in a message

// matchColumns returns the index in names of each field's column.
func matchColumns(fields []field, names []string) ([]int, error) {
	indexes, folded := make([]int, len(fields)), foldAll(names)
	for i, f := range fields {
		found := where(names, f.name)
		if len(found) == 0 {
			found = where(folded, words.Fold(f.name))
		}
		switch {
		case len(found) == 0:
			return nil, missingColumn(f, fields, names)
		case len(found) > 1:
			return nil, fmt.Errorf("columns %d and %d of the header (%q and %q) both match field %s; rename one",
				found[0]+1, found[1]+1, names[found[0]], names[found[1]], f.goName)
		}
		if other := slices.Index(indexes[:i], found[0]); other >= 0 {
			return nil, fmt.Errorf("fields %s and %s both match the column %q; give one another csv tag",
				fields[other].goName, f.goName, names[found[0]])
		}
		indexes[i] = found[0]
	}
	return indexes, nil
}

func where(names []string, want string) (indexes []int) {
	for i, name := range names {
		if name == want {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func foldAll(names []string) []string {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = words.Fold(name)
	}
	return folded
}

func missingColumn(f field, fields []field, names []string) error {
	var listed []string
	for _, name := range names[:min(len(names), maxNamesListed)] {
		listed = append(listed, words.Excerpt([]byte(name)))
	}
	if len(names) > maxNamesListed {
		listed = append(listed, "...")
	}
	unused := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(fields, func(f field) bool { return words.Fold(f.name) == words.Fold(name) })
	})
	advice := "add the column, or tag the field `csv:\"-\"`"
	if !utf8.ValidString(strings.Join(names, ",")) {
		advice = "it " + notUTF8
	} else if name, ok := nearest(f.name, unused); ok {
		advice = fmt.Sprintf("if %q is meant, tag the field `csv:%[1]q`", name)
	} else if len(unused) == len(names) {
		advice = fmt.Sprintf("the header must be among the first %d lines; if there is none, use format.NoHeader()", maxTitleLines+1)
	}
	return fmt.Errorf("no column %q for field %s in the header (%s); %s", f.name, f.goName, strings.Join(listed, ", "), advice)
}

// nearest returns the name that is most like want, if any is much like it.
func nearest(want string, names []string) (best string, ok bool) {
	a := words.Fold(want)
	least := 0
	for _, name := range names {
		b := words.Fold(name)
		if len(b) > 80 { // the distance takes quadratic time
			continue
		}
		d := words.Distance(a, b)
		alike := 2*d <= max(len(a), len(b)) || min(len(a), len(b)) >= 3 && (strings.Contains(a, b) || strings.Contains(b, a))
		if alike && (!ok || d < least) {
			best, least, ok = name, d, true
		}
	}
	return best, ok
}
