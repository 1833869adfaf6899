package file

import (
	"bytes"
	"errors"
	"io"

	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
)

// A preamble is what comes before a file's records: a byte order mark and a header.
type preamble struct {
	size   int64
	header uint64 // its sum, or 0 if there is none
}

const byteOrderMark = "\ufeff"

// readPreamble reads the start of a file, and gives any header to decoder.
func readPreamble[T any](path string, compressed bool, text io.Reader, decoder format.Decoder[T]) (preamble, error) {
	s := &scanner{r: text, framer: framerOf(decoder)}
	if s.fill(); errors.Is(s.err, errWait) && bytes.IndexByte(s.buf, '\n') < 0 && len(s.buf) < readSize {
		return preamble{}, errWait
	}
	if problem := foreignForm(s.buf); problem != "" {
		return preamble{}, fault.Permanentf("%s %s", path, problem)
	}
	if bytes.HasPrefix(s.buf, []byte(byteOrderMark)) {
		s.consume(len(byteOrderMark))
	}
	headed, ok := decoder.(format.HeaderDecoder)
	if !ok {
		return preamble{size: s.size()}, nil // an error comes again with the records
	}
	for {
		record, _, err := s.peek()
		if errors.Is(err, io.EOF) {
			return preamble{size: s.size()}, nil
		}
		if err != nil && !errors.Is(err, errTooLarge) {
			return preamble{}, err
		}
		if err == nil {
			err = headed.DecodeHeader(trimEnding(record))
		}
		if errors.Is(err, format.ErrNoHeader) {
			return preamble{size: s.size()}, nil
		}
		if err != nil && !errors.Is(err, format.ErrSkip) {
			return preamble{}, malformed(path, compressed, s, s.consumed().lines+1, err)
		}
		if s.consume(len(record)); err == nil {
			return preamble{s.size(), extendSum(0, trimEnding(record))}, nil
		}
	}
}

// foreignForm says what a file is and what to do, if its start shows that it is
// not text.
func foreignForm(start []byte) string {
	has := func(prefix string) bool { return hasPrefix(start, prefix) }
	switch {
	case isUTF32(start):
		return "is UTF-32; save it as UTF-8, or convert it with iconv -f UTF-32 -t UTF-8"
	case has("PK\x03\x04"), has("\xd0\xcf\x11\xe0"):
		return "is a zip archive or a spreadsheet; unpack it, or export it as text"
	case has("PAR1\x15"):
		return "is a Parquet file; read it with package format/parquet"
	case has("Obj\x01"):
		return "is an Avro file; read it with package format/avro"
	case isGzip(start), isZstd(start), has("\xfd7zXZ\x00"), has("BZh") && hasPrefix(start[min(4, len(start)):], "1AY&SY"):
		return "is compressed in a way other than once with gzip or zstd; unpack it"
	}
	return ""
}
