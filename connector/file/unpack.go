package file

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/fault"
)

// maxWindow bounds the memory that a zstd file can ask for. It allows zstd --long.
const maxWindow = 128 << 20

// sniffSize is how much of a file shows its compression and encoding.
const sniffSize = 4

func hasPrefix(data []byte, prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }

func isGzip(start []byte) bool { return hasPrefix(start, "\x1f\x8b") }

// isZstd also knows the frame of padding with which pzstd begins.
func isZstd(start []byte) bool {
	return hasPrefix(start, "\x28\xb5\x2f\xfd") || hasPrefix(start, "\x50\x2a\x4d\x18")
}

func isUTF32(start []byte) bool {
	return hasPrefix(start, "\xff\xfe\x00\x00") || hasPrefix(start, "\x00\x00\xfe\xff")
}

// utf16Order returns nil unless the text starts with the mark of UTF-16, or with
// two characters that it pads with zeros.
func utf16Order(start []byte) binary.ByteOrder {
	padded := func(at int) bool {
		return len(start) >= 4 && start[at] == 0 && start[at+2] == 0 && start[1-at] != 0 && start[3-at] != 0
	}
	switch {
	case isUTF32(start):
		return nil
	case hasPrefix(start, "\xff\xfe"), padded(1):
		return binary.LittleEndian
	case hasPrefix(start, "\xfe\xff"), padded(0):
		return binary.BigEndian
	}
	return nil
}

// An unpacker gives the text of a file as UTF-8, whatever its compression and
// encoding, and tells damage from a failure to read.
type unpacker struct {
	path string
	raw  failures
	text io.Reader // nil until the first Read
}

func unpack(path string, raw io.Reader) io.Reader {
	return &unpacker{path: path, raw: failures{Reader: raw}}
}

// errDamaged marks a file that cannot be decompressed.
var errDamaged = errors.New("the compressed data is damaged or cut short")

func (u *unpacker) Read(p []byte) (n int, err error) {
	if u.text == nil {
		u.text, err = u.begin()
	}
	if err == nil {
		n, err = u.text.Read(p)
	}
	switch {
	case u.raw.err != nil:
		return n, u.raw.err
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return n, fault.Permanentf("%s needs more than %d MiB of memory to decompress; unpack it", u.path, maxWindow>>20)
	case ignoreEOF(err) != nil:
		return n, fault.Permanentf("%s: %w (%w); replace the file with a sound copy", u.path, errDamaged, err)
	}
	return n, err
}

func (u *unpacker) begin() (text io.Reader, err error) {
	raw := &sniffer{Reader: bufio.NewReaderSize(&u.raw, readSize)}
	switch start := raw.start(); {
	case isGzip(start):
		text, err = gzip.NewReader(raw.Reader) // which it reads fastest
	case isZstd(start): // without concurrency it starts no goroutine, and needs no Close
		text, err = zstd.NewReader(raw.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	default:
		text = raw
	}
	if err != nil {
		return nil, err
	}
	plain := &sniffer{Reader: bufio.NewReader(text)}
	if order := utf16Order(plain.start()); order != nil {
		return &transcoder{r: plain, order: order}, nil
	}
	return plain, nil
}

// A sniffer looks at the start of a stream without losing an error behind it.
type sniffer struct {
	*bufio.Reader
	err error
}

// start waits for no more than a line, which may be all that a pipe has for now.
func (s *sniffer) start() (start []byte) {
	for len(start) < sniffSize && s.err == nil && !bytes.HasSuffix(start[min(1, len(start)):], []byte("\n")) {
		_, s.err = s.Peek(len(start) + 1)
		start, _ = s.Peek(min(s.Buffered(), sniffSize))
	}
	return start
}

func (s *sniffer) Read(p []byte) (int, error) {
	if s.err != nil && s.Buffered() == 0 {
		return 0, s.err
	}
	return s.Reader.Read(p)
}

// failures remembers whether a reader has failed.
type failures struct {
	io.Reader
	err error
}

func (f *failures) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if ignoreEOF(err) != nil {
		f.err = err
	}
	return n, err
}

// A transcoder turns UTF-16 into UTF-8. For half a character it gives a byte that
// is not UTF-8 either, so that the format refuses the record; the usual
// replacement character would pass unnoticed.
type transcoder struct {
	r     io.Reader
	order binary.ByteOrder
	in    [4096]byte
	kept  int // bytes of in, which are less than a character
	buf   []byte
	out   []byte // the end of buf
	err   error
}

const notUTF8 = 0xff

func (t *transcoder) Read(p []byte) (int, error) {
	for len(t.out) == 0 {
		if t.err != nil {
			return 0, t.err
		}
		t.fill()
	}
	n := copy(p, t.out)
	t.out = t.out[n:]
	return n, nil
}

func (t *transcoder) fill() {
	n, err := t.r.Read(t.in[t.kept:])
	in, out := t.in[:t.kept+n], t.buf[:0]
	for ; len(in) >= 2; in = in[2:] {
		r := rune(t.order.Uint16(in))
		if !utf16.IsSurrogate(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		if len(in) < 4 {
			break
		}
		if r = utf16.DecodeRune(r, rune(t.order.Uint16(in[2:]))); r == utf8.RuneError {
			out = append(out, notUTF8)
		} else {
			out, in = utf8.AppendRune(out, r), in[2:]
		}
	}
	if len(in) > 0 && errors.Is(err, io.EOF) {
		out = append(out, notUTF8)
	}
	t.kept, t.buf, t.out, t.err = copy(t.in[:], in), out, out, err
}
