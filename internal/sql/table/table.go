// Package table is the contract between SQL and its connectors and formats.
//
// Everything here only describes: nothing does I/O until the job runs. Records hold their
// columns in Tail.
package table

import (
	"log/slog"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A Spec is a table as its connector sees it.
type Spec struct {
	Name string
	// Columns are the physical columns, and in a record the metadata follow them. A sink is not
	// given the virtual ones.
	Columns  []types.Field
	Metadata []types.Field // each named by its key, with the type that the connector gives it
	// PrimaryKey and Partitions are indexes of Columns.
	PrimaryKey, Partitions []int
	Options                *Options
	Zone                   *time.Location
	Formats                map[string]Format
	Log                    *slog.Logger
}

// Changes says which kinds of record a source gives, or a sink takes.
type Changes uint8

// The kinds of table.
const (
	// Appends are all row.Insert.
	Appends Changes = iota
	// Upserts replace or, with row.Delete, remove the row with their primary key. A source's
	// Delete needs no other column. A sink gets all changes of a key in order, in one subtask.
	Upserts
	// Retractions take back each row whole before it is replaced.
	Retractions
)

// A Connector makes the sources and sinks of tables. What it cannot do is nil.
//
// Each of its functions reads all the options that the connector knows, for any use, so that what is left is a mistake.
type Connector struct {
	// Metadata lists the keys that columns may have.
	Metadata func(*Spec) []Metadata
	Source   func(*Spec) (Source, error)
	Sink     func(*Spec) (Sink, error)
	// Lookup is given the columns by which rows are asked for.
	Lookup func(spec *Spec, key []int) (Lookup, error)
}

// Metadata is something that a connector knows of a record besides its content.
type Metadata struct {
	types.Field
	Writable bool
}

// A Source reads a table. One that gives changes keeps those of one row in one split, in order.
type Source struct {
	connector.Source[row.Record]
	Changes     Changes
	Bounded     bool
	SkipBad     bool
	Rate        float64       // records a second in all, or zero for any
	IdleAfter   time.Duration // in place of table.exec.source.idle-timeout, if it is not zero
	Parallelism int           // zero for the job's
}

// A Sink writes a table.
type Sink struct {
	// Write adds the sink to a job. [Writing] makes the usual one.
	Write       func(records *weir.Stream[row.Record], name string) *weir.Output
	Changes     Changes
	Parallelism int // zero for the job's
}

// Writing returns the Write of a sink that takes records as they are.
func Writing(sink connector.Sink[row.Record]) func(*weir.Stream[row.Record], string) *weir.Output {
	return func(records *weir.Stream[row.Record], name string) *weir.Output {
		return weir.Write(records, name, sink)
	}
}

// A Lookup adds an operator that looks up the Head of each record: a row of the key's columns, with
// their types. It keeps the order of records. A key that holds a NULL finds nothing.
type Lookup func(records *weir.Stream[row.Record], name string) *weir.Stream[Found]

// Found is a record, and the rows of physical columns that have its key.
type Found struct {
	row.Record
	Rows []row.Row
}
