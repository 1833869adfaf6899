// Package aggregate is SQL's aggregate functions, and the state in which they work.
//
// All calls of one operator share an [Acc], in which each has its own words and parts. What can
// grow with the input, the values behind DISTINCT and behind a MIN or MAX that must forget, lies
// beside it in keyed maps, and is read and written by entry.
package aggregate

import (
	"bytes"
	"encoding"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// An Acc is the accumulator of one group. The first word counts its rows.
type Acc struct {
	Words []int64
	Parts []Part
}

// Rows returns how many rows the group has.
func (a *Acc) Rows() int64 {
	if len(a.Words) == 0 {
		return 0
	}
	return a.Words[0]
}

// A Part is state of no fixed size.
type Part struct {
	Bytes []byte
	// Live, if it is set, stands for Bytes: it is a user's accumulator, decoded.
	Live encoding.BinaryAppender
}

// AppendBinary appends the stored form.
func (p *Part) AppendBinary(dst []byte) ([]byte, error) {
	if p.Live != nil {
		return p.Live.AppendBinary(dst)
	}
	return append(dst, p.Bytes...), nil
}

// UnmarshalBinary reads the stored form.
func (p *Part) UnmarshalBinary(data []byte) error {
	*p = Part{Bytes: bytes.Clone(data)}
	return nil
}

// A Func is an aggregate function, for arguments of given types.
type Func struct {
	Name string
	// Detail is all else that its state depends on, besides its arguments.
	Detail string
	Type   types.Type
	// Words and Parts are what it needs in an accumulator, where they start out zero.
	Words, Parts     int
	Retracts, Merges bool
	// TakesNulls has it see the rows in which an argument is NULL.
	TakesNulls bool
	// New returns the function's steps, for one goroutine.
	New func(Site) Steps

	extreme    int   // -1 for MIN and +1 for MAX, which retract by keeping all values
	retracting *Func // what stands in for it if rows are retracted
}

// A Site says where a call's state is in an accumulator, and its arguments in a row.
type Site struct {
	Word, Part int
	Args       []int
}

// Steps are what a function does.
type Steps interface {
	// Add takes a row in or, if sign is -1, back out.
	Add(a *Acc, r row.Row, sign int64) error
	// Merge takes in the rows of another accumulator, which came later, and keeps no reference to it.
	Merge(a, from *Acc) error
	// Result sets a field, unless the result is NULL, to something that later steps do not change.
	Result(a *Acc, b *row.Builder, field int) error
}

// A Call is a function with its arguments.
type Call struct {
	*Func
	Args     []*expr.Expr
	Filter   *expr.Expr // or nil
	Distinct bool
	At       ast.Span
}

// Inputs returns the expressions that the call reads.
func (c Call) Inputs() []*expr.Expr {
	if c.Filter == nil {
		return c.Args
	}
	return append(slices.Clone(c.Args), c.Filter)
}

// ID returns the hash of the call's meaning.
func (c Call) ID() expr.ID {
	parts := []expr.ID{expr.ID(fmt.Sprint(c.Name, " ", c.Detail, " ", c.Type, " ", c.Distinct, " ", c.TakesNulls, " ", len(c.Args)))}
	for _, e := range c.Inputs() {
		parts = append(parts, e.ID)
	}
	return expr.Hash(parts...)
}

func (c Call) String() string {
	args := expr.List(c.Args)
	if c.Distinct {
		args = "DISTINCT " + args
	} else if args == "" {
		args = "*"
	}
	if c.Filter != nil {
		return fmt.Sprintf("%s(%s) FILTER (WHERE %v)", c.Name, args, c.Filter)
	}
	return c.Name + "(" + args + ")"
}

// CanRetract reports whether the call can take a row back.
func (c Call) CanRetract() bool { return c.Retracts || c.extreme != 0 || c.retracting != nil }

// Folds reports whether accumulators that were made apart, with no keyed state, can be merged.
func (c Call) Folds(retractions bool) bool {
	return c.Merges && !c.Distinct && (!retractions || c.Retracts && c.Parts == 0)
}

func (c Call) failure(err error) error {
	if c.At.Source == nil {
		return fmt.Errorf("%v: %w", c, err)
	}
	return fmt.Errorf("%.200s (%s): %w", strings.Join(strings.Fields(c.At.Text()), " "), c.At.Place(), err)
}
