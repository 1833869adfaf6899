package changelog

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/weir/weir/internal/blob"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keygroup"
)

const (
	magic       = "WEIRLOG\x01"
	packedMagic = "WEIRLOZ\x01" // its blocks are compressed
	footerSize  = 4

	// maxExpansion is above what Snappy can reach, so a block that claims more is damaged.
	maxExpansion = 32
)

type block struct{ group, size int }

// A segmentWriter writes one segment. It holds a small one in memory, to go inside
// the manifest, and creates the file only once that is too large.
type segmentWriter struct {
	create func() (blob.Writer, error)
	inline int64 // the most bytes that need no file
	out    blob.Writer
	file   checkpoint.File
	index  []byte
}

func newSegment(ctx context.Context, store blob.Store, name string, groups keygroup.Range, inline int64) *segmentWriter {
	return &segmentWriter{
		create: func() (blob.Writer, error) { return store.Create(ctx, name) }, inline: inline,
		file: checkpoint.File{Name: name, Groups: groups, Data: []byte(magic), Size: int64(len(magic))},
	}
}

func (s *segmentWriter) write(data []byte) (err error) {
	if s.file.Size += int64(len(data)); s.file.Size <= s.inline {
		s.file.Data = append(s.file.Data, data...)
		return nil
	}
	if s.out == nil {
		if s.out, err = s.create(); err != nil {
			return err
		}
		_, err = s.out.Write(s.file.Data)
		s.file.Data = nil
	}
	if err == nil {
		_, err = s.out.Write(data)
	}
	return err
}

func (s *segmentWriter) abort() {
	if s.out != nil {
		s.out.Abort()
	}
}

// writeBlocks adds blocks that lie end to end in data.
func (s *segmentWriter) writeBlocks(data []byte, blocks []block) error {
	rest := data
	for _, b := range blocks {
		s.index, rest = appendIndex(s.index, b.group, rest[:b.size]), rest[b.size:]
	}
	return s.write(data)
}

func appendIndex(index []byte, group int, stored []byte) []byte {
	index = binary.AppendUvarint(binary.AppendUvarint(index, uint64(group)), uint64(len(stored)))
	return binary.LittleEndian.AppendUint32(index, checkpoint.Checksum(stored))
}

// appendSegment appends a whole segment to a batch, and returns where in it that is.
func appendSegment(batch []byte, c *chunk, compress bool) ([]byte, checkpoint.File) {
	start, header := len(batch), magic
	if compress {
		header = packedMagic
	}
	batch = append(batch, header...)
	var index []byte
	rest := c.data
	for _, b := range c.blocks {
		stored := rest[:b.size]
		if rest = rest[b.size:]; compress {
			batch = slices.Grow(batch, s2.MaxEncodedLen(b.size))
			stored = s2.EncodeSnappy(batch[len(batch):], stored)
		}
		batch, index = append(batch, stored...), appendIndex(index, b.group, stored)
	}
	batch = binary.LittleEndian.AppendUint32(append(batch, index...), uint32(len(index)))
	return batch, checkpoint.File{Offset: int64(start), Size: int64(len(batch) - start), Checksum: checkpoint.Checksum(index)}
}

func unpack(into, stored []byte) ([]byte, error) {
	if n, err := s2.DecodedLen(stored); err == nil && n <= maxExpansion*len(stored) {
		if entries, err := s2.Decode(into[:cap(into)], stored); err == nil {
			return entries, nil
		}
	}
	return nil, fault.Corrupt("it cannot be decompressed")
}

func (s *segmentWriter) finish() (checkpoint.File, error) {
	s.file.Checksum = checkpoint.Checksum(s.index)
	if err := s.write(binary.LittleEndian.AppendUint32(s.index, uint32(len(s.index)))); err != nil {
		s.abort()
		return checkpoint.File{}, err
	}
	if s.out == nil {
		s.file.Name = ""
		return s.file, nil
	}
	return s.file, s.out.Commit()
}

// Scan passes to visit the entries of file that lie in groups, holding one block
// in memory at a time.
func Scan(ctx context.Context, store blob.Store, file checkpoint.File, groups keygroup.Range, visit func(*Entry) error) error {
	if groups = groups.Intersect(file.Groups); groups.Len() == 0 {
		return nil
	}
	return scan(ctx, store, file, groups, visit)
}

// Check verifies a file's size and index, and if asked every byte of its blocks.
func Check(ctx context.Context, store blob.Store, file checkpoint.File, everyByte bool) error {
	var groups keygroup.Range
	if everyByte {
		groups = file.Groups
	}
	return scan(ctx, store, file, groups, func(*Entry) error { return nil })
}

func scan(ctx context.Context, store blob.Store, file checkpoint.File, groups keygroup.Range, visit func(*Entry) error) error {
	return file.Read(ctx, store, func(r blob.Reader) error { return scanSegment(ctx, r, file, groups, visit) })
}

func scanSegment(ctx context.Context, r blob.Reader, file checkpoint.File, groups keygroup.Range, visit func(*Entry) error) error {
	index, packed, err := readIndex(r, file)
	if err != nil {
		return err
	}
	var data, entries []byte
	offset, end := uint64(len(magic)), uint64(file.Size)-footerSize-uint64(len(index))
	for c := (cursor{rest: index}); len(c.rest) > 0; {
		group, size, checksum := int(uint32(c.uvarint())), c.uvarint(), c.take(4)
		if c.bad || size > end-offset {
			return fault.Corrupt("its index does not match its blocks")
		}
		if groups.Contains(group) {
			data = slices.Grow(data[:0], int(size))[:size]
			if _, err := r.ReadAt(data, int64(offset)); err != nil {
				return err
			}
			if checkpoint.Checksum(data) != binary.LittleEndian.Uint32(checksum) {
				return fault.Corrupt(fmt.Sprintf("wrong checksum in the block at offset %d", offset))
			}
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if !packed {
				err = ScanBlock(data, group, visit)
			} else if entries, err = unpack(entries, data); err == nil {
				err = ScanBlock(entries, group, visit)
			}
			if err != nil {
				return fmt.Errorf("block at offset %d: %w", offset, err)
			}
		}
		offset += size
	}
	return nil
}

func readIndex(r blob.Reader, file checkpoint.File) (index []byte, packed bool, err error) {
	const frame = int64(len(magic) + footerSize)
	if file.Size < frame {
		return nil, false, fault.Corrupt("it is too short")
	}
	var header [len(magic)]byte
	var footer [footerSize]byte
	if _, err := r.ReadAt(header[:], 0); err != nil {
		return nil, false, err
	}
	if _, err := r.ReadAt(footer[:], file.Size-footerSize); err != nil {
		return nil, false, err
	}
	size := int64(binary.LittleEndian.Uint32(footer[:]))
	if packed = string(header[:]) == packedMagic; !packed && string(header[:]) != magic || size > file.Size-frame {
		return nil, false, fault.Corrupt("wrong header or footer")
	}
	index = make([]byte, size)
	if _, err := r.ReadAt(index, file.Size-footerSize-size); err != nil {
		return nil, false, err
	}
	if checkpoint.Checksum(index) != file.Checksum {
		return nil, false, fault.Corrupt("wrong checksum in its index")
	}
	return index, packed, nil
}
