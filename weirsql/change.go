package weirsql

import (
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/words"
)

// A Change adds a row to a table, or takes one away.
type Change[T any] struct {
	Row  T // first, so that a Change can be read as its row
	Kind Kind
}

func (c *Change[T]) ofKind(k Kind) *T {
	c.Kind = k
	return &c.Row
}

// A Kind says what a [Change] does.
type Kind uint8

// The kinds of change. An update is an UpdateBefore and then an UpdateAfter, though a filter may drop either.
const (
	Insert Kind = iota
	Delete
	UpdateAfter
	UpdateBefore
)

// Retracts reports whether the change takes its row away.
func (k Kind) Retracts() bool { return row.Kind(k).Retracts() }

// String returns +I, -D, +U or -U.
func (k Kind) String() string { return row.Kind(k).String() }

// MarshalText returns what String does, which is how JSON and CSV hold the value.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (k *Kind) UnmarshalText(text []byte) error {
	return words.Parse(k, text, Insert, Delete, UpdateAfter, UpdateBefore)
}
