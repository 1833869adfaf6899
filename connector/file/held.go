package file

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
)

// A part that stays open across checkpoints cannot be made durable as it is: a
// container lacks its footer, and an upload takes no small additions. So each
// checkpoint's records also go to a piece, a hidden file that is committed like
// any other. When the part is published, its pieces are removed, the first one
// first. If its writer dies before that, the part is released: put together from
// its pieces, and published.
//
// Several processes may release a part, or die doing so, and a consumer may take
// it the moment that it appears. Each makes a copy; the first to write the part's
// choice decides which is published; and a choice counts only while the first
// piece exists.

// maxPieces ends a part early, so that a folder's hidden files are bounded.
const maxPieces = 10_000

func pieceName(part string, n int) string { return fmt.Sprintf(".%s.%04d.held", path.Base(part), n) }

func choiceName(part string) string { return "." + path.Base(part) + ".choice.held" }

var heldName = regexp.MustCompile(`^\.(part-.*)\.(\d{4}|choice)\.held$`)

// heldPart returns the part, without its folder, of a piece or a choice.
func heldPart(name string) (string, bool) {
	m := heldName.FindStringSubmatch(name)
	if m == nil {
		return "", false
	}
	return m[1], true
}

// A piece starts with a line that gives the version and the name of its part.
const labelPrefix, maxLabel = "1 ", 4096

func label(part string) string { return labelPrefix + part + "\n" }

func removePieces(ctx context.Context, to destination, part string, n int) error {
	if n == 0 {
		return nil
	}
	// The part must be durable before its first piece goes, and that before the rest.
	err := to.sync()
	if err == nil {
		err = to.remove(ctx, pieceName(part, 0))
	}
	if err == nil {
		err = to.sync()
	}
	if err != nil {
		return err
	}
	return inParallel(n-1, func(i int) error { return to.remove(ctx, pieceName(part, i+1)) })
}

// confirmPiece decides what became of a piece that is gone. If it went because its
// part was published, the first piece went before it.
func confirmPiece(ctx context.Context, to destination, base, piece string) error {
	if first := pieceName(base, 0); piece != first {
		if held, err := exists(ctx, to, first); !held {
			return err
		}
		return pieceGone(to, piece)
	}
	return nil
}

func pieceGone(to destination, piece string) error {
	return fault.Permanentf("%s is gone; put it back, or an empty file in its place to go on without its records", to.path(piece))
}

// releaseInherited releases the parts that another run had open at the snapshot
// from which this one starts, since Abort is not asked about every such run. The
// run's own are left to Abort, which waits while a savepoint may add a piece.
func (s *sink[T]) releaseInherited(ctx context.Context, to destination, run string, state [][]byte) error {
	saved := map[string]bool{}
	for _, item := range state {
		part, ok := strings.CutPrefix(string(item), labelPrefix)
		owner, valid := ownerOf(part)
		if !ok || !valid {
			return s.damaged("state", item)
		}
		if owner.Run != run {
			saved[path.Base(part)] = true
		}
	}
	if len(saved) == 0 {
		return nil
	}
	return s.releaseAll(ctx, to, func(part string) bool { return saved[part] })
}

func (s *sink[T]) releaseAll(ctx context.Context, to destination, wanted func(part string) bool) error {
	names, err := to.hidden(ctx)
	if err != nil {
		return err
	}
	pieces := map[string]int{}
	for _, name := range names {
		if m := heldName.FindStringSubmatch(name); m != nil && wanted(m[1]) {
			n, _ := strconv.Atoi(m[2])
			pieces[m[1]] = max(pieces[m[1]], n+1)
		}
	}
	for _, part := range slices.Sorted(maps.Keys(pieces)) {
		if err := s.release(ctx, to, part, pieces[part]); err != nil {
			return fmt.Errorf("publish what was held for %s in %s: %w", part, s.dir, err)
		}
	}
	return nil
}

func (s *sink[T]) release(ctx context.Context, to destination, base string, pieces int) error {
	err := s.publishHeld(ctx, to, base, pieces)
	if err != nil {
		// Without the first piece, the part has been published, now or earlier.
		if held, heldErr := exists(ctx, to, pieceName(base, 0)); held || heldErr != nil {
			return err
		}
	}
	if err := removePieces(ctx, to, base, pieces); err != nil {
		return err
	}
	return to.remove(ctx, choiceName(base))
}

func (s *sink[T]) publishHeld(ctx context.Context, to destination, base string, pieces int) error {
	name, err := readLabel(ctx, to, base)
	if err != nil {
		return err
	}
	if published, err := exists(ctx, to, name); published || err != nil {
		return cmp.Or(err, to.syncPartition(path.Dir(name))) // whoever published it may have died before that
	}
	const maxChoice = 1 << 20
	choice, err := readWhole(ctx, to, choiceName(base), maxChoice)
	if isMissing(err) {
		if err := s.offerCopy(ctx, to, name, pieces); err != nil {
			return err
		}
		choice, err = readWhole(ctx, to, choiceName(base), maxChoice)
	}
	if err != nil {
		return err
	}
	chosen, ok := decodePart(choice)
	if !ok || chosen.name != name {
		return s.damaged("choice", choice)
	}
	if held, err := exists(ctx, to, pieceName(base, 0)); !held {
		return err
	}
	return publish(ctx, to, chosen)
}

// readLabel returns the name of a part with its folder.
func readLabel(ctx context.Context, to destination, base string) (string, error) {
	start, err := readWhole(ctx, to, pieceName(base, 0), maxLabel)
	if err != nil {
		return "", err
	}
	line, _, _ := strings.Cut(string(start), "\n")
	name, ok := strings.CutPrefix(line, labelPrefix)
	if _, valid := ownerOf(name); !ok || !valid || path.Base(name) != base {
		return "", fault.Permanentf("%s is damaged, or was not written by this version of the file sink", to.path(pieceName(base, 0)))
	}
	return name, nil
}

// offerCopy puts a part together, and makes that copy the choice if there is none.
func (s *sink[T]) offerCopy(ctx context.Context, to destination, name string, pieces int) error {
	if !strings.HasSuffix(name, s.format.Extension()) {
		return fault.Permanentf("it is not a %s file; run the job once more with its earlier format", s.format.Extension())
	}
	d, err := to.create(ctx, name, true)
	if err != nil {
		return err
	}
	out := &counter{Writer: d}
	if err := s.merge(ctx, to, name, pieces, out); err != nil {
		d.Abort()
		return err
	}
	ticket, err := d.Seal()
	if err == nil {
		err = to.sync()
	}
	if err != nil {
		return err
	}
	return to.writeOnce(ctx, choiceName(name), part{name: name, size: out.size, ticket: ticket}.encode())
}

// merge joins pieces of text as they are, and encodes those of a container anew.
func (s *sink[T]) merge(ctx context.Context, to destination, name string, pieces int, out *counter) error {
	buffered := bufio.NewWriterSize(out, flushSize)
	add := func(piece *io.SectionReader) error {
		_, err := buffered.ReadFrom(piece)
		return err
	}
	finish := buffered.Flush
	if container, ok := s.format.(format.Container[T]); ok {
		encoder, err := container.NewFileEncoder(out)
		if err != nil {
			return err
		}
		add, finish = func(piece *io.SectionReader) error { return recode(container, piece, encoder) }, encoder.Close
	}
	for n := range pieces {
		r, err := to.open(ctx, pieceName(name, n))
		if isMissing(err) {
			return pieceGone(to, pieceName(name, n))
		}
		if err != nil {
			return err
		}
		if skip := int64(len(label(name))); r.Size() > 0 { // an empty one stands in for one that was lost
			err = add(io.NewSectionReader(r, skip, r.Size()-skip))
		}
		if err := errors.Join(err, r.Close()); err != nil {
			return fmt.Errorf("%s: %w", to.path(pieceName(name, n)), err)
		}
	}
	return finish()
}

func recode[T any](container format.Container[T], piece *io.SectionReader, encoder format.FileEncoder[T]) error {
	decoder, err := container.NewFileDecoder(piece, piece.Size())
	if err != nil {
		return err
	}
	for block := (format.Block{}); ; {
		if block, err = decoder.FindBlock(block.End); err != nil {
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a file cut short
				return nil
			}
			return err
		}
		for range block.Records {
			var record T
			if err := decoder.Decode(&record); err != nil {
				return err
			}
			if err := encoder.Encode(&record); err != nil {
				return err
			}
		}
	}
}
