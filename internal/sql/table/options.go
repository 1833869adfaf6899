package table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/words"
)

// Options are a table's WITH clause. They note what is asked for and what is wrong, each with
// its place, so that a reader need check nothing before [Options.Err].
type Options struct {
	*clause
	prefix string
}

type clause struct {
	at    ast.Span
	given []ast.Option
	asked []string
	errs  []error
}

// NewOptions returns the options of the table that is named at a place. Of two with one key, the later counts.
func NewOptions(at ast.Span, given []ast.Option) *Options {
	return &Options{clause: &clause{at: at, given: given}}
}

// Under returns the options whose keys start with prefix, without it.
func (o *Options) Under(prefix string) *Options { return &Options{o.clause, o.prefix + prefix} }

func (o *Options) find(key string) (ast.Option, bool) {
	o.asked = append(o.asked, o.prefix+key)
	for _, option := range slices.Backward(o.given) {
		if option.Key == o.prefix+key {
			return option, true
		}
	}
	return ast.Option{ValueAt: o.at}, false
}

// Lookup returns an option's value, and whether it is given.
func (o *Options) Lookup(key string) (string, bool) {
	option, ok := o.find(key)
	return option.Value, ok
}

// Keys returns the keys that are given, which does not count as asking for them.
func (o *Options) Keys() (keys []string) {
	for _, option := range o.given {
		if key, ok := strings.CutPrefix(option.Key, o.prefix); ok && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Refuse notes a mistake in an option.
func (o *Options) Refuse(key, format string, args ...any) {
	option, _ := o.find(key)
	o.errs = append(o.errs, option.ValueAt.Errorf("option '%s': %w", o.prefix+key, fmt.Errorf(format, args...)))
}

// Require returns an option that must be given.
func (o *Options) Require(key string) string {
	value, ok := o.Lookup(key)
	if !ok {
		o.Refuse(key, "it is required")
	}
	return value
}

// Parsed returns an option as parse reads it, or else fallback.
func Parsed[T any](o *Options, key string, fallback T, parse func(string) (T, error)) T {
	text, ok := o.Lookup(key)
	if !ok {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		o.Refuse(key, "%w", err)
		return fallback
	}
	return value
}

// Text returns an option as it is.
func (o *Options) Text(key, fallback string) string {
	return Parsed(o, key, fallback, func(s string) (string, error) { return s, nil })
}

// Choice returns which of the choices an option is, in any case. The first is the default.
func (o *Options) Choice(key string, choices ...string) string {
	return Parsed(o, key, choices[0], func(s string) (string, error) {
		if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, s) }); i >= 0 {
			return choices[i], nil
		}
		return "", fmt.Errorf("%q is not one of %s", s, strings.Join(choices, ", "))
	})
}

// Bool returns an option that is true or false.
func (o *Options) Bool(key string, fallback bool) bool {
	return o.Choice(key, strconv.FormatBool(fallback), strconv.FormatBool(!fallback)) == "true"
}

// Int returns an option that is a whole number, no less than least.
func (o *Options) Int(key string, fallback, least int64) int64 {
	return Parsed(o, key, fallback, func(s string) (int64, error) {
		n, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", s)
		} else if n < least {
			return 0, fmt.Errorf("it must be at least %d", least)
		}
		return n, nil
	})
}

// Duration returns an option such as '5 s'.
func (o *Options) Duration(key string, fallback time.Duration) time.Duration {
	return Parsed(o, key, fallback, config.ParseDuration)
}

// Size returns an option such as '128 MB', in bytes.
func (o *Options) Size(key string, fallback int64) int64 {
	return Parsed(o, key, fallback, config.ParseSize)
}

// Err returns the mistakes so far, and with them each option that was never asked for.
func (o *Options) Err() error {
	var unknown []error
	for _, option := range o.given {
		if !slices.Contains(o.asked, option.Key) {
			unknown = append(unknown, option.KeyAt.Errorf("there is no option '%s'%s", option.Key, words.Suggest(option.Key, o.asked)))
		}
	}
	return errors.Join(append(unknown, o.errs...)...)
}

// Mistakes is Err for a reader that has given up, and so has not asked for all that it knows.
func (o *Options) Mistakes() error { return errors.Join(o.errs...) }
