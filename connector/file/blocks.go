package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
)

// A blockFile is an open file of a container format.
type blockFile[T any] struct {
	format.FileDecoder[T]
	in *input
}

func openBlocks[T any](in *input, container format.Container[T]) (blockFile[T], error) {
	if in.compressed {
		return blockFile[T]{}, fault.Permanentf("%s is compressed as a whole, which hides its blocks; unpack it", in.path)
	}
	decoder, err := container.NewFileDecoder(in, in.stamp.size)
	return blockFile[T]{decoder, in}, connector.Permanent(err)
}

// find returns the first block from offset on, or one at toEnd if there is none.
func (f blockFile[T]) find(offset int64) (format.Block, error) {
	if offset >= f.in.stamp.size {
		return format.Block{Start: toEnd}, nil
	}
	block, err := f.FindBlock(offset)
	switch {
	case err == io.EOF && f.in.failure == nil: //nolint:errorlint // a wrapped EOF is a file cut short
		return format.Block{Start: toEnd}, nil
	case err == nil && (block.Start < offset || block.End <= block.Start):
		err = fmt.Errorf("the format found a block at bytes %d to %d, which is not from byte %d on", block.Start, block.End, offset)
	}
	return block, f.explain(f.in.path, err)
}

// explain tells a damaged file from a failure to read it.
func (f blockFile[T]) explain(place string, err error) error {
	switch {
	case err == nil:
		return nil
	case f.in.failure != nil:
		return f.in.failure
	case errors.Is(err, format.ErrUnavailable):
		return fmt.Errorf("%s: %w", place, err)
	}
	return fault.Permanentf("%s: %w", place, notEOF(err))
}

// fingerprint sums a file's size and both its ends. Containers keep there what
// sets them apart: an index with statistics, or a random marker.
func fingerprint(in *input) (uint64, error) {
	d := digest{sum: uint64(in.stamp.size)}
	for _, offset := range []int64{0, max(in.stamp.size-readSize, 0)} {
		if _, err := io.Copy(&d, io.NewSectionReader(in, offset, readSize)); err != nil {
			return 0, err
		}
	}
	return d.sum, nil
}

// cutBlocks divides a file between its blocks, into splits of about the given size.
func cutBlocks[T any](in *input, container format.Container[T], name string, size int64) ([]position, error) {
	f, err := openBlocks(in, container)
	if err != nil {
		return nil, err
	}
	first, err := f.find(0)
	if err != nil {
		return nil, err
	}
	p := position{blocks: true, name: name, stamp: in.stamp}
	if p.header, err = fingerprint(in); err != nil {
		return nil, err
	}
	var splits []position
	for from := first.Start; p.start < toEnd; p.index++ {
		next, err := f.find(from + min(size, toEnd))
		if err != nil {
			return nil, err
		}
		p.whole.size = next.Start - p.start
		splits = append(splits, p)
		p.start, from = next.Start, next.Start
	}
	return splits, nil
}

// checkBlocks refuses a file that is not the one in which p was measured. A split
// that is all of its file, and not started, assumes nothing.
func checkBlocks(in *input, p position) (uint64, error) {
	sum, err := fingerprint(in)
	if err == nil && sum != p.header && (p.started() || p.whole.size != toEnd) {
		err = fault.Permanentf("%s: %w since the job began with it; put it back as it was, or start the job afresh", in.path, ErrChanged)
	}
	return sum, err
}

type blockReader[T any] struct {
	blockFile[T]
	at     position     // but for its progress
	block  format.Block // the one being read, or before the first an empty one at the start
	taken  int64        // of its records
	places []blockPlace // of each record in the latest batch
	err    error        // what every further Read returns
}

type blockPlace struct{ block, record int64 }

func newBlockReader[T any](in *input, container format.Container[T], p position) (*blockReader[T], error) {
	f, err := openBlocks(in, container)
	if err != nil {
		return nil, err
	}
	if p.header, err = checkBlocks(in, p); err != nil {
		return nil, err
	}
	p.stamp = in.stamp
	r := &blockReader[T]{blockFile: f, at: p, block: format.Block{Start: p.offset(), End: p.offset()}}
	// No format can be asked to start inside a block.
	for passed := (connector.Batch[T]{KeepBad: true}); r.taken < p.read.lines; {
		passed.Records, passed.Bad, r.places = passed.Records[:0], passed.Bad[:0], r.places[:0]
		if err := r.readRecord(&passed); errors.Is(err, io.EOF) || err == nil && r.block.Start != p.offset() {
			return nil, readBytesChanged(in.path, fmt.Sprint("in the block at byte ", p.offset()))
		} else if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Read holds an error back, as that of a file of lines does.
func (r *blockReader[T]) Read(_ context.Context, b *connector.Batch[T], limit int) error {
	r.places = r.places[:0]
	for first := r.block.Start; r.err == nil && len(b.Records)+len(b.Bad) < limit && (len(b.Records) == 0 || r.block.Start-first < maxBatchBytes); {
		r.err = r.readRecord(b)
	}
	if now, err := r.in.currentStamp(); err != nil {
		return err
	} else if now != r.in.stamp {
		return changedWhileOpen(r.in.path)
	}
	return holdBack(b, r.err)
}

func (r *blockReader[T]) readRecord(b *connector.Batch[T]) error {
	for r.taken >= r.block.Records {
		block, err := r.find(r.block.End)
		if err != nil {
			return err
		}
		if block.Start >= r.at.start+r.at.whole.size {
			return io.EOF
		}
		r.block, r.taken = block, 0
	}
	var zero T
	n, place := len(b.Records), blockPlace{r.block.Start, r.taken + 1}
	b.Records = append(b.Records, zero)
	if err := r.Decode(&b.Records[n]); err != nil {
		b.Records = slices.Delete(b.Records, n, n+1)
		if _, one := errors.AsType[*format.FieldError](err); !one || r.in.failure != nil || errors.Is(err, format.ErrUnavailable) {
			return r.explain(r.locate(place), err)
		}
		if err := b.Reject(r.locate(place), nil, notEOF(err)); err != nil {
			return err
		}
	} else {
		r.places = append(r.places, place)
	}
	r.taken++
	return nil
}

func (r *blockReader[T]) Position() ([]byte, error) {
	p := r.at
	p.read = digest{size: r.block.Start - p.start, lines: r.taken}
	return p.encode(), nil
}

func (r *blockReader[T]) locate(p blockPlace) string {
	return fmt.Sprintf("%s, record %d of the block at byte %d", r.in.path, p.record, p.block)
}

// Locate implements [connector.Locator].
func (r *blockReader[T]) Locate(i int) string {
	if i < 0 || i >= len(r.places) {
		return r.in.path
	}
	return r.locate(r.places[i])
}

func (r *blockReader[T]) Close() error { return r.in.Close() }
