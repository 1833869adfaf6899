package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/hamba/avro/v2"

	"github.com/weir/weir/format"
)

// These bound a value. An item may take no bytes at all, so size is not enough.
const (
	maxDepth = 100     // of records
	maxItems = 1 << 20 // of arrays and maps, and records, together
)

var (
	errTooLarge = fmt.Errorf("the value is larger than the limit of %d MiB", format.MaxRecordSize>>20)
	errTooDeep  = fmt.Errorf("records are nested deeper than the limit of %d", maxDepth)
	errTooMany  = fmt.Errorf("the value has more items than the limit of %d", maxItems)
	errCutShort = errors.New("the value ends too soon; it is cut short, or was written with another schema")
)

// A copier rewrites one value from the writer's schema to the reader's, so that the
// library is given only sound values of one schema. Left to itself, it takes some
// truncated values for whole, and allocates whatever a length asks for.
type copier struct {
	in, out []byte
	writer  avro.Schema // of out, if there is no reader's
	marks   []int       // where the fields of the open records are in out
	depth   int
	items   int
	err     error              // what keeps the value's end from being found
	flaw    *format.FieldError // the first thing that is wrong otherwise
}

// A step copies a value. After an error it does no harm, and ends soon.
type step func(*copier)

func (c *copier) run(plan step, data []byte) error {
	*c = copier{in: data, out: c.out[:0], marks: c.marks[:0]}
	if plan(c); len(data)-len(c.in) > format.MaxRecordSize {
		c.fail(errTooLarge)
	}
	return c.err
}

func (c *copier) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *copier) spoil(err error) {
	if c.flaw == nil {
		c.flaw = &format.FieldError{Column: wholeValue, Err: err}
	}
}

// spend counts n more items.
func (c *copier) spend(n int64) bool {
	switch {
	case n < 0 || n > int64(maxItems-c.items):
		c.fail(errTooMany)
	case len(c.out) > 2*format.MaxRecordSize: // defaults and promotions make it grow
		c.fail(errTooLarge)
	default:
		c.items += int(n)
	}
	return c.err == nil
}

func (c *copier) long() int64 {
	v, size := binary.Varint(c.in)
	switch {
	case size == 0:
		c.fail(errCutShort)
	case size < 0:
		c.fail(errors.New("a number is too large for a long"))
	default:
		c.in = c.in[size:]
	}
	return v
}

func (c *copier) int() int64 {
	v := c.long()
	if v < math.MinInt32 || v > math.MaxInt32 {
		c.spoil(fmt.Errorf("%d is too large for an int", v))
	}
	return v
}

// index reads the number of one of n alternatives.
func (c *copier) index(n int, of string) (i int, ok bool) {
	v := c.long()
	if v < 0 || v >= int64(n) {
		c.fail(fmt.Errorf("%s has no alternative %d", of, v))
	}
	return int(v), c.err == nil
}

func (c *copier) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(c.in)) {
		c.fail(errCutShort)
		return nil
	}
	taken, c.in = c.in[:size], c.in[size:]
	return taken
}

func (c *copier) putLong(v int64) { c.out = binary.AppendVarint(c.out, v) }

// blocks copies an array or a map.
func (c *copier) blocks(item step) {
	for {
		n := c.long()
		if n < 0 {
			n = -n
			c.long() // the size in bytes
		}
		if c.putLong(n); n == 0 || !c.spend(n) {
			return
		}
		for ; n > 0 && c.err == nil; n-- {
			item(c)
		}
	}
}
