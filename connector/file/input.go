package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/weir/weir/internal/blob"
)

// An input is an open file, seen through its compression and encoding.
type input struct {
	ctx          context.Context // ends long passes over the file
	path         string
	raw          readerAtCloser
	currentStamp func() (stamp, error)
	stamp        stamp // when it was opened
	failure      error // of the latest ReadAt that failed

	compressed, utf16 bool
	// stream says that the file is only read from its start, and so is not cut.
	stream bool
}

type readerAtCloser interface {
	io.ReaderAt
	io.Closer
}

// A stamp is a cheap sign that a file may have changed.
type stamp struct {
	size     int64
	modified uint64
}

// newInput takes over raw, and closes it on failure.
func newInput(ctx context.Context, path string, raw readerAtCloser, seeks bool, currentStamp func() (stamp, error)) (in *input, err error) {
	in = &input{ctx: ctx, path: path, raw: raw, currentStamp: currentStamp}
	var start []byte
	if in.stamp, err = currentStamp(); err == nil {
		start, err = io.ReadAll(io.NewSectionReader(in, 0, sniffSize))
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	in.compressed, in.utf16 = isGzip(start) || isZstd(start), utf16Order(start) != nil
	in.stream = in.compressed || in.utf16 || !seeks
	return in, nil
}

func (in *input) Close() error { return in.raw.Close() }

// describe gives an object no time, since its stamp holds none.
func (in *input) describe() (path string, size int64, modified time.Time) {
	if !isURL(in.path) {
		modified = time.Unix(0, int64(in.stamp.modified))
	}
	return absolute(in.path), in.stamp.size, modified
}

// File describes the file, for SQL's partitions and metadata.
func (r *reader[T]) File() (string, int64, time.Time) { return r.in.describe() }

// File is the same for a container.
func (r *blockReader[T]) File() (string, int64, time.Time) { return r.in.describe() }

// ReadAt reads the file's own bytes, before any decompression.
func (in *input) ReadAt(p []byte, offset int64) (n int, err error) {
	if err = in.ctx.Err(); err == nil {
		n, err = in.raw.ReadAt(p, offset)
	}
	switch {
	case ignoreEOF(err) == nil, offset < 0:
	case n == 0 && offset >= in.stamp.size && in.ctx.Err() == nil:
		err = io.EOF // where an embed.FS has an error of its own
	case errors.Is(err, blob.ErrConflict):
		err = changedWhileOpen(in.path)
		fallthrough
	default:
		in.failure = err
	}
	return n, err
}

// section reads at most size bytes of text from offset on, which in a stream must be 0.
func (in *input) section(offset, size int64) io.Reader {
	if in.compressed || in.utf16 {
		return io.LimitReader(unpack(in.path, io.NewSectionReader(in, 0, toEnd)), size)
	}
	return io.NewSectionReader(in, offset, size)
}

// holds reports whether the bytes that want stands for are at offset.
func (in *input) holds(offset int64, want digest) (bool, error) {
	if want.size == 0 {
		return true, nil
	}
	return matches(bufio.NewReader(in.section(offset, want.size+2)), want)
}

// matches consumes as many bytes as want stands for, and reports whether they
// are those and still end a record.
func matches(r *bufio.Reader, want digest) (bool, error) {
	if want.size == 0 {
		return true, nil
	}
	var got digest
	var last bytes.Buffer
	_, err := io.CopyN(&got, r, want.size-1)
	if err == nil {
		_, err = io.CopyN(io.MultiWriter(&got, &last), r, 1)
	}
	if err != nil || got != want {
		return false, ignoreEOF(err)
	}
	if last.String() == "\n" {
		return true, nil
	}
	// The stretch ended the file. Anything but a line ending now prolongs its last row.
	next, err := r.Peek(2)
	return len(next) == 0 || next[0] == '\n' || string(next) == "\r\n", ignoreEOF(err)
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A rewinder gives ReadAt to a file that lacks it, by opening it again to go back.
type rewinder struct {
	fs.File
	reopen func() (fs.File, error)
	at     int64
}

func (r *rewinder) ReadAt(p []byte, offset int64) (int, error) {
	if offset < r.at {
		file, err := r.reopen()
		if err != nil {
			return 0, err
		}
		_ = r.Close() // it was only read
		r.File, r.at = file, 0
	}
	skipped, err := io.CopyN(io.Discard, r.File, offset-r.at)
	if r.at += skipped; err != nil {
		return 0, err
	}
	n, err := readFull(r.File, p)
	r.at += int64(n)
	return n, err
}

// readFull fills p unless r ends or fails. Unlike io.ReadFull it returns r's own
// error, so an end is never confused with a truncated archive.
func readFull(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}
