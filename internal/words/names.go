package words

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Fold leaves of a column's or a field's name what does not depend on who spelt it. Where names
// are matched with those of other people's data, they are the same if this is.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' || r == '\ufeff' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Excerpt quotes a value for a message, or its first 80 bytes.
func Excerpt[S string | []byte](value S) string {
	const most = 80
	if len(value) > most {
		return strconv.Quote(string(value[:most])) + "..."
	}
	return strconv.Quote(string(value))
}

// Parse sets *to to the one of values whose String is text.
func Parse[T fmt.Stringer](to *T, text []byte, values ...T) error {
	for _, v := range values {
		if v.String() == string(text) {
			*to = v
			return nil
		}
	}
	return fmt.Errorf("%s is none of %q", Excerpt(text), values)
}
