package table

import (
	"time"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A Format makes the encoding of some columns. Like a connector, it reads all the options that it knows.
type Format func(FormatSpec) (Encoding, error)

// A FormatSpec is what a format is to encode.
type FormatSpec struct {
	Columns []types.Field
	// Options are those under the format's prefix, such as "value.csv.".
	Options *Options
	Zone    *time.Location
	// File says that records are in files, which may have headers, and not in messages.
	File bool
}

// An Encoding is a format for given columns.
//
// With Retractions, one message may be a whole update. It is decoded as a record of kind
// row.After with the old row in Head, which the connector splits in two.
type Encoding struct {
	format.Format[row.Record]
	Changes Changes // Appends or Retractions
	SkipBad bool
}
