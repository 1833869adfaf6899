package connectors

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/internal/sql/table"
)

// within returns an option that is a whole number from least to most.
func within(o *table.Options, key string, fallback, least, most int64) int64 {
	n := o.Int(key, fallback, least)
	if n > most {
		o.Refuse(key, "it must be at most %d", most)
		return fallback
	}
	return n
}

// maxParallelism is the most subtasks that an operator can have.
const maxParallelism = 32768

func parallelism(o *table.Options, key string) int { return int(within(o, key, 0, 1, maxParallelism)) }

func given(o *table.Options, key string) bool {
	_, ok := o.Lookup(key)
	return ok
}

// ignore accepts options that mean nothing here, and warns of those that are given.
func ignore(spec *table.Spec, why string, keys ...string) {
	for _, key := range keys {
		if given(spec.Options, key) {
			spec.Log.Warn("the option has no effect: "+why, "table", spec.Name, "option", key)
		}
	}
}

// positive returns an option that is a duration above zero.
func positive(o *table.Options, key string, fallback time.Duration) time.Duration {
	d := o.Duration(key, fallback)
	if d <= 0 {
		o.Refuse(key, "it must be positive")
	}
	return d
}

// wholeMatch compiles a pattern that must match all of a text, as in Java.
func wholeMatch(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil { // alone, so that it cannot break out of the group
		return nil, err
	}
	return regexp.Compile("^(?:" + pattern + ")$")
}

// list returns the items of an option that has semicolons between them.
func list(value string) []string {
	items := strings.Split(value, ";")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// secretError is a mistake in an option that may hold a secret. It has no place, so that the script is not quoted.
func secretError(key, format string, args ...any) error {
	return fmt.Errorf("option '%s': %w", key, fmt.Errorf(format, args...))
}
