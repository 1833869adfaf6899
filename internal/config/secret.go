package config

import (
	"fmt"
	"regexp"
)

var (
	secretKey = regexp.MustCompile(`(?i)password|secret|token|credential|(access|account|api|service)[.-]?key|auth|jaas|http-headers`)
	// A URL may hold a secret in its user or query part, whatever key it is under.
	secretURL = regexp.MustCompile(`(?s):.*@|[/:.].*\?`)
)

// quoteSetting shows a key and its value in a message, leaving out a value that
// may be a secret. It is the only way in which a value's text reaches a message.
func quoteSetting(key, text string) string {
	if secretKey.MatchString(key) || secretURL.MatchString(text) {
		return key
	}
	return fmt.Sprintf("%s = %.200q", key, text)
}

// A Secret is text that prints as nothing of itself.
type Secret string

func (Secret) String() string { return "(secret)" }

// GoString is for %#v.
func (s Secret) GoString() string { return s.String() }

// Shown returns a key's value, unless it may be a secret.
func Shown(key, text string) string {
	if secretKey.MatchString(key) {
		return Secret(text).String()
	}
	return text
}
