package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const maxPattern = 1024 // bytes

// A Pattern is one of Java's patterns for dates and times, such as yyyy-MM-dd HH:mm, in US English.
type Pattern struct {
	// Subsecond says that two instants of one second may be spelt differently.
	Subsecond bool

	parts []part
	dated bool // it shows a part of the date
}

// A part is a run of one letter, a bracket, or else a literal text.
type part struct {
	letter byte
	count  int
	text   string
	names  []string // of the values from 1, if they are spelt out
}

var (
	monthNames   = strings.Fields("January February March April May June July August September October November December")
	weekdayNames = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
)

const (
	dateLetters = "GyuYQMLwdDE"
	letters     = dateLetters + "ahHkKmsSnzZXx"
)

// Compile returns the pattern that s spells.
func Compile(s string) (*Pattern, error) {
	if len(s) > maxPattern {
		return nil, fmt.Errorf("the date pattern is longer than %d bytes", maxPattern)
	}
	p, quoted := new(Pattern), false
	for rest := s; rest != ""; {
		next, c := part{count: 1}, rest[0]
		switch {
		case strings.HasPrefix(rest, "''"):
			next = part{count: 2, text: "'"}
		case c == '\'':
			quoted = !quoted
		case !quoted && (c == '[' || c == ']'):
			next.letter = c
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			next.text = rest[:1]
		case !strings.Contains(letters, rest[:1]):
			return nil, fmt.Errorf("the date pattern %q has the letter %c, which is none of %s; put text in single quotes", s, c, letters)
		default:
			next = run(c, len(rest)-len(strings.TrimLeft(rest, rest[:1])))
			p.Subsecond = p.Subsecond || c == 'S' || c == 'n'
			p.dated = p.dated || strings.Contains(dateLetters, rest[:1])
		}
		p.parts, rest = append(p.parts, next), rest[next.count:]
	}
	if quoted {
		return nil, fmt.Errorf("the date pattern %q has a quote that is not closed", s)
	}
	return p, nil
}

func run(letter byte, count int) part {
	p := part{letter: letter, count: count}
	var long []string
	switch {
	case letter == 'a':
		p.names = []string{"AM", "PM"}
	case letter == 'G':
		p.names = []string{"BC", "AD"}
	case letter == 'Q' && count == 3:
		p.names = []string{"Q1", "Q2", "Q3", "Q4"}
	case letter == 'Q' && count > 3:
		p.names = []string{"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}
	case letter == 'E':
		long = weekdayNames
	case (letter == 'M' || letter == 'L') && count >= 3:
		long = monthNames
	}
	for _, name := range long {
		if count < 4 {
			name = name[:3]
		} else if count > 4 {
			name = name[:1]
		}
		p.names = append(p.names, name)
	}
	return p
}

// Append appends what a zone's clocks show at an instant.
func (p *Pattern) Append(dst []byte, instant int64, zone *Zone) []byte {
	local := zone.Local(instant)
	date := FloorDiv(local, Day)
	clock := local - date*Day
	var year, month, day int64
	if p.dated {
		year, month, day = Civil(date)
	}
	for i := range p.parts {
		var v int64
		part := &p.parts[i]
		switch part.letter {
		case 0, '[', ']':
			if len(part.text) == 1 {
				dst = append(dst, part.text[0])
			}
			continue
		case 'G':
			v = 1 + min(max(year, 0), 1)
		case 'y', 'u', 'Y':
			if v = year; part.letter == 'Y' {
				v, _ = usWeek(date)
			} else if part.letter == 'y' && year < 1 {
				v = 1 - year
			}
			if part.count == 2 {
				v = FloorMod(v, 100)
			}
		case 'Q':
			v = (month + 2) / 3
		case 'M', 'L':
			v = month
		case 'w':
			_, v = usWeek(date)
		case 'd':
			v = day
		case 'D':
			v = date - Date(year, 1, 0)
		case 'E':
			v = Weekday(date) + 1
		case 'a':
			v = clock/(12*Hour) + 1
		case 'H':
			v = clock / Hour
		case 'k':
			v = (clock/Hour+23)%24 + 1
		case 'K':
			v = clock / Hour % 12
		case 'h':
			v = (clock/Hour+11)%12 + 1
		case 'm':
			v = clock / Minute % 60
		case 's':
			v = clock / Second % 60
		case 'n':
			v = clock % Second * 1000
		case 'S':
			end := len(dst) + part.count
			for dst = appendPadded(dst, clock%Second, 6); len(dst) < end; {
				dst = append(dst, '0')
			}
			dst = dst[:end]
			continue
		case 'z':
			name, _ := time.UnixMicro(instant).In(zone.location).Zone()
			dst = append(dst, name...)
			continue
		default:
			dst = part.appendOffset(dst, (local-instant)/Minute)
			continue
		}
		if part.names != nil {
			dst = append(dst, part.names[v-1]...)
		} else {
			dst = appendPadded(dst, v, part.count)
		}
	}
	return dst
}

// usWeek is as [ISOWeek] for weeks that begin on Sunday, and belong to their Saturday's year.
func usWeek(date int64) (year, week int64) { return weekOf(date - Weekday(date) + 6) }

func (p *part) appendOffset(dst []byte, minutes int64) []byte {
	extended := p.count == 5 || p.count == 3 && p.letter != 'Z'
	switch {
	case minutes == 0 && (p.letter == 'X' || p.letter == 'Z' && extended):
		return append(dst, 'Z')
	case minutes < 0:
		dst, minutes = append(dst, '-'), -minutes
	default:
		dst = append(dst, '+')
	}
	if dst = appendPadded(dst, minutes/60, 2); extended {
		dst = append(dst, ':')
	} else if p.count == 1 && p.letter != 'Z' && minutes%60 == 0 {
		return dst
	}
	return appendPadded(dst, minutes%60, 2)
}

func appendPadded(dst []byte, v int64, width int) []byte {
	switch u := uint32(v); {
	case v < 0:
		dst, v = append(dst, '-'), -v
	case width == 2 && v < 100:
		return append(dst, byte('0'+u/10), byte('0'+u%10))
	case width == 4 && v < 10000:
		return append(dst, byte('0'+u/1000), byte('0'+u/100%10), byte('0'+u/10%10), byte('0'+u%10))
	}
	for rest := v / 10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, v, 10)
}
