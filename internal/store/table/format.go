package table

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
)

const format = sstable.TableFormatPebblev5

// Comparer orders keys by their bytes, and tells Pebble of their prefixes.
var Comparer = func() *pebble.Comparer {
	c := *pebble.DefaultComparer
	c.Name, c.Split = "weir.1", Split
	c.ImmediateSuccessor = AppendPrefixEnd
	c.Compare, c.Equal = bytes.Compare, bytes.Equal
	return &c
}()

// Filter wrongly admits about one absent key in a hundred.
const Filter = bloom.FilterPolicy(10)

// KeySchema is how blocks hold keys. Its name is in every table.
var KeySchema = colblk.DefaultKeySchema(Comparer, 16)
