package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
)

// An openFile is a draft being written.
type openFile[T any] struct {
	counter
	name    string
	draft   draft
	encoder format.FileEncoder[T] // nil in a piece of lines, which is given its part's bytes
}

// An openPart is an output file being written, with the piece that takes the
// records since the last barrier if the sink rolls.
type openPart[T any] struct {
	sink   *sink[T]
	folder string
	file   *openFile[T]
	lines  *lineEncoder[T] // the file's encoder, unless it is a container
	piece  *openFile[T]    // nil between a barrier and the next record
	pieces int             // that are sealed
	began  time.Time
	used   uint64 // when it last took a record, on its writer's count
}

func (s *sink[T]) newFile(ctx context.Context, to destination, name string) (*openFile[T], error) {
	d, err := to.create(ctx, name, false)
	if err != nil {
		return nil, s.unwritable(err)
	}
	return &openFile[T]{counter: counter{Writer: d}, name: name, draft: d}, nil
}

func (s *sink[T]) beginPart(ctx context.Context, to destination, folder, name string) (*openPart[T], error) {
	file, err := s.newFile(ctx, to, folder+name)
	if err != nil {
		return nil, err
	}
	p := &openPart[T]{sink: s, folder: folder, file: file, began: time.Now()}
	if file.encoder, err = newFileEncoder(s.format, file); err != nil {
		file.draft.Abort()
		return nil, p.explain(err)
	}
	p.lines, _ = file.encoder.(*lineEncoder[T])
	return p, nil
}

func (p *openPart[T]) beginPiece(ctx context.Context, to destination) (err error) {
	if p.piece, err = p.sink.newFile(ctx, to, pieceName(p.file.name, p.pieces)); err != nil {
		return err
	}
	if _, err := io.WriteString(p.piece, label(p.file.name)); err != nil {
		return p.explain(err)
	}
	if p.lines != nil {
		p.lines.out = io.MultiWriter(p.file, p.piece)
		return nil
	}
	p.piece.encoder, err = newFileEncoder(p.sink.format, p.piece)
	return p.explain(err)
}

func (p *openPart[T]) write(record *T) error {
	err := p.file.encoder.Encode(record)
	if err == nil && p.piece != nil && p.lines == nil {
		err = p.piece.encoder.Encode(record)
	}
	return p.explain(err)
}

// explain tells a failure of the destination from one of the format.
func (p *openPart[T]) explain(err error) error {
	if err == nil {
		return nil
	}
	failure := p.file.err
	if p.piece != nil {
		failure = cmp.Or(failure, p.piece.err)
	}
	if failure != nil {
		return p.sink.unwritable(failure)
	}
	if errors.Is(err, format.ErrUnavailable) {
		return fmt.Errorf("cannot encode a record for %s: %w", p.sink.dir, err)
	}
	return fault.Permanentf("cannot encode a record for %s: %w", p.sink.dir, err)
}

// size counts what a container still holds in memory as nothing.
func (p *openPart[T]) size() int64 {
	if p.lines != nil {
		return p.file.size + int64(len(p.lines.buf))
	}
	return p.file.size
}

// hold seals the piece, and leaves the part open.
func (p *openPart[T]) hold() (part, error) {
	finish := p.lines.flush
	if p.lines == nil {
		finish = p.piece.encoder.Close
	}
	if err := finish(); err != nil {
		return part{}, p.explain(err)
	}
	piece := p.piece
	p.piece = nil
	p.pieces++
	return p.seal(piece, 0)
}

// finish seals the part, which makes a piece needless.
func (p *openPart[T]) finish() (part, error) {
	if p.lines != nil {
		p.lines.out = p.file
	}
	if err := p.file.encoder.Close(); err != nil {
		return part{}, p.explain(err)
	}
	file := p.file
	p.file = nil
	p.abort()
	return p.seal(file, p.pieces)
}

func (p *openPart[T]) seal(f *openFile[T], pieces int) (part, error) {
	ticket, err := f.draft.Seal()
	return part{f.name, f.size, ticket, pieces}, p.sink.unwritable(err)
}

// abort discards what is not sealed.
func (p *openPart[T]) abort() {
	for _, f := range []*openFile[T]{p.file, p.piece} {
		if f != nil {
			f.draft.Abort()
		}
	}
	p.file, p.piece = nil, nil
}
