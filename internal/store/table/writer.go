package table

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/klauspost/compress/s2"

	"github.com/weir/weir/internal/fault"
)

// A Compression is a way to make tables smaller.
type Compression string

// Snappy and Zstd compress blocks. Searchable compresses each value by itself, against
// a dictionary of the table's first values, so that a read decodes nothing else.
const (
	Snappy       Compression = "snappy"
	Zstd         Compression = "zstd"
	Searchable   Compression = "searchable"
	Uncompressed Compression = "none"
)

// dictionaryKey is after the keys of all groups.
var dictionaryKey = []byte{0xFF, 0xFF}

const dictionarySize = 64_000

// A Sink takes entries in order of their keys. A [Writer] is one.
type Sink interface {
	Set(key, value []byte) error
	Delete(key []byte) error
}

// A Writer writes one table.
type Writer struct {
	Entries, Deletes int64

	table    *sstable.Writer
	sampling bool // entries are held back until there is a dictionary
	held     []held
	samples  []byte
	dict     *s2.Dict
	packed   []byte
}

type held struct {
	key, value []byte
	deleted    bool
}

// NewWriter starts a table in w. The last table that a lookup asks does better without a filter.
func NewWriter(w io.Writer, c Compression, filter bool) *Writer {
	o := sstable.WriterOptions{
		TableFormat: format, Comparer: Comparer, KeySchema: &KeySchema,
		Compression:        sstable.NoCompression,
		DisableValueBlocks: true, // Pebble would take a key's other states for old versions
	}
	switch c {
	case Snappy:
		o.Compression = sstable.SnappyCompression
	case Zstd:
		o.Compression = sstable.ZstdCompression
	case Searchable, Uncompressed:
	}
	if filter {
		o.FilterPolicy = Filter
	}
	return &Writer{table: sstable.NewWriter(writable{w}, o), sampling: c == Searchable}
}

// Set adds a put, whose value is in the form of [AppendValue], or empty in an index.
func (w *Writer) Set(key, value []byte) error {
	if size := len(key) + len(value); size > maxValue {
		return fault.Permanentf("an entry of state has %d bytes, and the most is 1 GiB: use a list or a map, which are stored by element", size)
	}
	if w.Entries++; !w.sampling {
		return w.table.Set(key, w.pack(value))
	}
	_, payload := splitValue(value)
	w.samples = append(w.samples, payload[:min(len(payload), dictionarySize/16)]...)
	return w.hold(held{slices.Clone(key), slices.Clone(value), false})
}

// Delete adds a tombstone.
func (w *Writer) Delete(key []byte) error {
	w.Entries++
	if w.Deletes++; w.sampling {
		return w.hold(held{key: slices.Clone(key), deleted: true})
	}
	return w.table.Delete(key)
}

func (w *Writer) hold(h held) error {
	if w.held = append(w.held, h); len(w.samples) < dictionarySize && len(w.held) < dictionarySize/4 {
		return nil
	}
	w.dict = s2.MakeDict(w.samples, nil) // nil if there is too little
	return w.release()
}

func (w *Writer) release() (err error) {
	for i := 0; i < len(w.held) && err == nil; i++ {
		if h := w.held[i]; h.deleted {
			err = w.table.Delete(h.key)
		} else {
			err = w.table.Set(h.key, w.pack(h.value))
		}
	}
	w.sampling, w.held, w.samples = false, nil, nil
	return err
}

func (w *Writer) pack(value []byte) []byte {
	header, payload := splitValue(value)
	if w.dict == nil || len(payload) == 0 {
		return value
	}
	w.packed = append(slices.Grow(w.packed[:0], len(header)+s2.MaxEncodedLen(len(payload))), header...)
	w.packed[0] |= packedBit
	if n := len(w.dict.Encode(w.packed[len(header):cap(w.packed)], payload)); n < len(payload) {
		return w.packed[:len(header)+n]
	}
	return value
}

// Close ends the table. It does not close the writer beneath.
func (w *Writer) Close() error {
	err := w.release()
	if err == nil && w.dict != nil {
		err = w.table.Set(dictionaryKey, w.dict.Bytes())
	}
	if closeErr := w.table.Close(); err == nil {
		err = closeErr
	}
	return err
}

// The bits of a stored value's first byte.
const expiresBit, packedBit = 1 << 0, 1 << 1

// splitValue parts a stored value after its expiry.
func splitValue(value []byte) (header, payload []byte) {
	n := min(len(value), 1)
	if n > 0 && value[0]&expiresBit != 0 {
		_, width := binary.Varint(value[1:])
		n += max(width, 0)
	}
	return value[:n], value[n:]
}

// ExpiryOf returns when a stored value expires, if it does.
func ExpiryOf(value []byte) (at int64, ok bool) {
	if ok = len(value) > 0 && value[0]&expiresBit != 0; ok {
		at, _ = binary.Varint(value[1:])
	}
	return at, ok
}

type writable struct{ to io.Writer }

func (w writable) Write(data []byte) error {
	_, err := w.to.Write(data)
	return err
}

func (writable) Finish() error { return nil }

func (writable) Abort() {}
