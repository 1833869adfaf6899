// Package inproc connects a job to the program around it, through slices,
// channels and functions.
//
//	FromSlice  source  exactly once
//	FromChan   source  exactly once while the process lives
//	FromFunc   source  whatever the function does when it is called again
//	Collector  sink    exactly once while the process lives
//	ToChan     sink    at least once
//	ToFunc     sink    at least once
//
// Each source has one split, so one subtask reads it, in order.
package inproc

import (
	"context"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/fault"
)

// oneSplit supplies the Splits method of the sources. An empty position is the start.
type oneSplit struct{}

func (oneSplit) Splits(context.Context) ([]connector.Split, error) {
	return []connector.Split{{ID: "0"}}, nil
}

// give fills the empty batch b with deep copies of records: the job may change what
// it is given, and a restart needs the originals.
func give[T any](b *connector.Batch[T], records []T, c *codec.Copier[T]) error {
	b.Records = append(b.Records, records...)
	if !c.HasRefs() {
		return nil
	}
	for i := range b.Records {
		if err := c.Detach(&b.Records[i]); err != nil {
			b.Records = b.Records[:0]
			return uncopyable(err)
		}
	}
	return nil
}

func uncopyable(err error) error {
	return fault.Permanentf("copy a record: %w", err)
}
