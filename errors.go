package weir

import (
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
)

// Errors that a caller may want to tell apart, with [errors.Is].
var (
	// ErrCorrupt means that a checkpoint is damaged or has lost a file. Trying again
	// cannot help.
	ErrCorrupt = fault.ErrCorrupt
	// ErrFenced means that the same job was started elsewhere and has taken over.
	ErrFenced = checkpoint.ErrFenced
	// ErrCancelled is the outcome of [Execution.Cancel].
	ErrCancelled = engine.ErrCancelled
	// ErrEnded is the answer to a request that came after the job's end.
	ErrEnded = engine.ErrEnded
)

// Permanent marks err as one that no restart can cure, such as a record that can
// never be processed: it ends the job at once. Permanent(nil) is nil. Package connector
// has the same function, and the test for such errors.
func Permanent(err error) error { return fault.Permanent(err) }
