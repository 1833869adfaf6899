// Package ast is SQL as it was written: statements and expressions, each with its place in the text.
//
// Nothing here is resolved or typed. A tree is never changed once it is parsed, so a view's
// can be bound many times.
package ast

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Source is a script.
type Source struct {
	Name string // of its file, or empty
	Text string
}

// A Span is a stretch of a script, in bytes. The zero value is an unknown place.
type Span struct {
	Source   *Source
	From, To int
}

// Where returns s. Nodes have it by embedding their span.
func (s Span) Where() Span { return s }

// Text returns what is written there.
func (s Span) Text() string {
	if s.Source == nil {
		return ""
	}
	return s.Source.Text[s.From:s.To]
}

// Place returns where the span starts, as in "job.sql, line 3, column 8".
func (s Span) Place() string {
	before := s.Source.Text[:s.From]
	place := fmt.Sprintf("line %d, column %d", strings.Count(before, "\n")+1, utf8.RuneCountInString(before[s.lineStart():])+1)
	if s.Source.Name == "" {
		return place
	}
	return s.Source.Name + ", " + place
}

func (s Span) lineStart() int { return strings.LastIndexByte(s.Source.Text[:s.From], '\n') + 1 }

// secret finds the values of options that may hold one, however the key is misspelt.
var secret = regexp.MustCompile(`(?i)'[^']*(?:pas|pwd|secret|jaas|token|url|auth|store)[^']*'\s*=\s*'((?:[^']|'')*)`)

// excerpt returns the span's first line, or the part of a long one around it, and a caret beneath.
func (s Span) excerpt() string {
	const reach = 60
	start := s.lineStart()
	text, _, _ := strings.Cut(s.Source.Text[start:], "\n")
	masked := []byte(text)
	for _, m := range secret.FindAllStringSubmatchIndex(text, -1) {
		copy(masked[m[2]:], strings.Repeat("*", m[3]-m[2]))
	}
	before, after := bytes.Runes(masked[:s.From-start]), bytes.Runes(bytes.TrimRight(masked[s.From-start:], "\r"))
	if len(before) > reach {
		before = append([]rune("…"), before[len(before)-reach:]...)
	}
	if len(after) > reach {
		after = append(after[:reach], '…')
	}
	line := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, string(before)+string(after))
	return "  " + line + "\n  " + strings.Repeat(" ", len(before)) + "^"
}

// Errorf returns an [*Error] at s.
func (s Span) Errorf(format string, args ...any) error {
	return &Error{s, fmt.Errorf(format, args...)}
}

// An Error is a mistake at some place in a script.
type Error struct {
	At  Span
	Err error
}

func (e *Error) Error() string {
	if e.At.Source == nil {
		return e.Err.Error()
	}
	return fmt.Sprintf("%s: %v\n%s", e.At.Place(), e.Err, e.At.excerpt())
}

func (e *Error) Unwrap() error { return e.Err }
