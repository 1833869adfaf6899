package function

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	declareRowwise("TO_BASE64", "STRING|BYTES", sqlString, func(a *operands) (string, error) {
		return a.keep(base64.StdEncoding.AppendEncode(a.buf, a.bytes(0)))
	})
	declareRowwise("FROM_BASE64", "STRING|BYTES", sqlString, func(a *operands) (string, error) {
		encoding := base64.StdEncoding
		if len(a.text(0))%4 != 0 {
			encoding = base64.RawStdEncoding
		}
		buf, err := encoding.AppendDecode(a.buf, a.bytes(0))
		if err != nil {
			return "", fmt.Errorf("%.100q is not base64: %w", a.text(0), err)
		}
		return a.keepValid(buf)
	})
	declareRowwise("ENCODE", "STRING, CHARSET", types.Of(types.Bytes), encodeCharset)
	declareRowwise("DECODE", "BYTES, CHARSET", sqlString, decodeCharset)
	declareRowwise("URL_ENCODE", "STRING", sqlString, encodeURL)
	declareRowwise("URL_DECODE", "STRING", sqlString, decodeURL)
	declareRowwise("PARSE_URL", "STRING, STRING, [STRING]", sqlString, func(a *operands) (string, error) {
		part, found := urlPart(a.text(0), a.text(1))
		if found && !a.has(2) {
			return part, nil
		}
		for pair := range strings.SplitSeq(part, "&") {
			if key, value, ok := strings.Cut(pair, "="); found && ok && a.text(1) == "QUERY" && key == a.text(2) {
				return value, nil
			}
		}
		return "", expr.ErrNull
	})
}

// keepValid is keep for bytes that may not be UTF-8.
func (a *operands) keepValid(buf []byte) (string, error) {
	if !utf8.Valid(buf) {
		buf = []byte(string([]rune(string(buf))))
	}
	return a.keep(buf)
}

// A charset is UTF-16 in some order, or has one byte for each code point below its limit, or else is UTF-8.
type charset struct {
	name   string
	limit  rune
	order  binary.AppendByteOrder
	marked bool // it begins with a byte order mark
}

var charsets = []charset{
	{name: "UTF-8"}, {name: "UTF8"}, {name: "US-ASCII", limit: 0x80}, {name: "ISO-8859-1", limit: 0x100},
	{name: "UTF-16BE", order: binary.BigEndian}, {name: "UTF-16LE", order: binary.LittleEndian},
	{name: "UTF-16", order: binary.BigEndian, marked: true},
}

func charsetNamed(name string) (charset, error) {
	for _, set := range charsets {
		if strings.EqualFold(set.name, name) {
			return set, nil
		}
	}
	return charset{}, fmt.Errorf("the charset %.100q is none of UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE and UTF-16LE", name)
}

func encodeCharset(a *operands) (string, error) {
	s, buf := a.text(0), a.buf
	set, err := charsetNamed(a.text(1))
	if err != nil || s == "" || set.limit == 0 && set.order == nil {
		return s, err
	}
	if set.marked {
		buf = append(buf, 0xfe, 0xff)
	}
	for _, r := range s {
		switch {
		case set.order != nil:
			for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
				buf = set.order.AppendUint16(buf, unit)
			}
		case r < set.limit:
			buf = append(buf, byte(r))
		default:
			buf = append(buf, '?')
		}
	}
	return a.keep(buf)
}

func decodeCharset(a *operands) (string, error) {
	s, buf := a.text(0), a.buf
	set, err := charsetNamed(a.text(1))
	if err != nil || set.limit == 0 && set.order == nil {
		kept, tooLarge := a.keepValid(append(buf, s...))
		return kept, cmp.Or(err, tooLarge)
	}
	high := int(wordOf(set.order == binary.LittleEndian)) // which byte of a pair
	if set.marked && (strings.HasPrefix(s, "\xfe\xff") || strings.HasPrefix(s, "\xff\xfe")) {
		high, s = int(s[0]&1), s[2:]
	}
	unit := func(at int) rune { return rune(s[at+high])<<8 | rune(s[at+1-high]) }
	for s != "" {
		r, size := utf8.RuneError, 1
		switch {
		case rune(s[0]) < set.limit:
			r = rune(s[0])
		case set.order == nil || len(s) < 2:
		case len(s) >= 4 && utf16.DecodeRune(unit(0), unit(2)) != utf8.RuneError:
			r, size = utf16.DecodeRune(unit(0), unit(2)), 4
		default:
			r, size = unit(0), 2
		}
		buf, s = utf8.AppendRune(buf, r), s[size:]
	}
	return a.keep(buf)
}

const upperHexDigits = "0123456789ABCDEF"

func encodeURL(a *operands) (string, error) {
	buf := a.buf
	for _, c := range a.bytes(0) {
		switch {
		case c == ' ':
			buf = append(buf, '+')
		case isASCIIAlnum(c) || strings.IndexByte(".-*_", c) >= 0:
			buf = append(buf, c)
		default:
			buf = append(buf, '%', upperHexDigits[c>>4], upperHexDigits[c&15])
		}
	}
	return a.keep(buf)
}

func decodeURL(a *operands) (string, error) {
	s, buf := a.text(0), a.buf
	for i := 0; i < len(s); i++ {
		c := s[i]
		switch c {
		case '+':
			c = ' '
		case '%':
			code, err := strconv.ParseUint(s[i+1:min(i+3, len(s))], 16, 8)
			if i += 2; err != nil || i >= len(s) {
				return "", expr.ErrNull
			}
			c = byte(code)
		}
		buf = append(buf, c)
	}
	return a.keepValid(buf)
}

// urlPart returns a part of a URL as it is written. Like Java's URL class, it knows only a few protocols.
func urlPart(url, part string) (string, bool) {
	scheme, rest, ok := strings.Cut(strings.TrimSpace(url), ":")
	if scheme = strings.ToLower(scheme); !ok || !slices.Contains([]string{"http", "https", "ftp", "file", "jar", "mailto"}, scheme) {
		return "", false
	}
	file, ref, hasRef := strings.Cut(rest, "#")
	var authority string
	file, hasAuthority := strings.CutPrefix(file, "//")
	if hasAuthority {
		end := strings.IndexAny(file, "/?")
		if end < 0 {
			end = len(file)
		}
		authority, file = file[:end], file[end:]
	}
	at := strings.LastIndexByte(authority, '@')
	host := authority[at+1:]
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		if strings.Trim(host[colon+1:], "0123456789") != "" {
			return "", false
		}
		host = host[:colon]
	}
	path, query, hasQuery := strings.Cut(file, "?")
	switch part {
	case "PROTOCOL":
		return scheme, true
	case "AUTHORITY":
		return authority, hasAuthority
	case "USERINFO":
		return authority[:max(at, 0)], at >= 0
	case "HOST":
		return host, true
	case "FILE":
		return file, true
	case "PATH":
		return path, true
	case "QUERY":
		return query, hasQuery
	}
	return ref, hasRef && part == "REF"
}
