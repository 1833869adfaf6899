package calendar

import "strings"

// A Reading is a time as a text has given it. What the text leaves out is as at the start of 1970.
type Reading struct {
	Local  int64  // what the clocks show
	Rest   string // what follows in the text
	offset int64
	zoned  bool
}

// Instant returns when it was: by the offset in the text, or else in a zone.
func (r Reading) Instant(zone *Zone) int64 {
	if r.zoned {
		return r.Local - r.offset
	}
	return zone.Instant(r.Local)
}

// LaterInstant is [Reading.Instant], but takes the second time of two that the clocks show alike.
func (r Reading) LaterInstant(zone *Zone) int64 {
	if r.zoned {
		return r.Instant(zone)
	}
	return max(zone.Instant(r.Local), zone.Last(r.Local))
}

// A reader holds the fields that have been read.
type reader struct {
	Reading
	year, month, day, yearDay, hour, minute, second, micros int64
	firstYear                                               int64
	afternoon, early                                        bool
}

// Parse reads a time from the start of s. Numbers may lack their leading zeros. A year of two
// digits is one of the hundred from firstYear.
func (p *Pattern) Parse(s string, firstYear int64) (Reading, bool) {
	r := reader{Reading: Reading{Rest: s}, firstYear: firstYear, year: 1970, month: 1, day: 1}
	if !r.section(p.parts) {
		return Reading{}, false
	}
	if r.early {
		r.year = 1 - r.year
	}
	if r.afternoon && r.hour < 12 {
		r.hour += 12
	}
	date, end := Date(r.year, r.month, r.day), Date(r.year, r.month+1, 1)
	if r.yearDay > 0 {
		date, end = Date(r.year, 1, r.yearDay), Date(r.year+1, 1, 1)
	}
	r.Local = date*Day + r.hour*Hour + r.minute*Minute + r.second*Second + r.micros
	return r.Reading, date < end
}

// section reads the parts, and of those in brackets either all or none.
func (r *reader) section(parts []part) bool {
	for i := 0; i < len(parts); i++ {
		if parts[i].letter != '[' {
			if !r.part(&parts[i], i+1 < len(parts) && parts[i+1].numeric()) {
				return false
			}
			continue
		}
		from, before := i+1, *r
		for depth := 1; depth > 0 && i+1 < len(parts); {
			if i++; parts[i].letter == '[' {
				depth++
			} else if parts[i].letter == ']' {
				depth--
			}
		}
		if !r.section(parts[from : i+1]) {
			*r = before
		}
	}
	return true
}

func (p *part) numeric() bool {
	return p.names == nil && !strings.ContainsRune("\x00[]zZXx", rune(p.letter))
}

// part reads one part. A number that abuts another has just the digits that the pattern gives it.
func (r *reader) part(p *part, abuts bool) bool {
	var v int64
	digits := 9
	switch {
	case p.names != nil:
		for i, name := range p.names {
			if v == 0 && len(r.Rest) >= len(name) && strings.EqualFold(r.Rest[:len(name)], name) {
				v, r.Rest = int64(i+1), r.Rest[len(name):]
			}
		}
		if v == 0 {
			return false
		}
	case p.numeric():
		if abuts {
			digits = min(p.count, digits)
		}
		if v, digits = r.number(digits); digits == 0 {
			return false
		}
	case p.letter == 0 || p.letter == ']':
		return r.skip(p.text)
	default:
		return r.zone()
	}
	set := func(field *int64, to, least, greatest int64) bool {
		*field = to
		return least <= v && v <= greatest
	}
	switch p.letter {
	case 'y', 'u', 'Y':
		if p.count == 2 && digits == 2 {
			v = r.firstYear + FloorMod(v-r.firstYear, 100)
		}
		return set(&r.year, v, 0, 9999)
	case 'M', 'L':
		return set(&r.month, v, 1, 12)
	case 'd':
		return set(&r.day, v, 1, 31)
	case 'D':
		return set(&r.yearDay, v, 1, 366)
	case 'H':
		return set(&r.hour, v, 0, 23)
	case 'k':
		return set(&r.hour, v%24, 1, 24)
	case 'K':
		return set(&r.hour, v, 0, 11)
	case 'h':
		return set(&r.hour, v%12, 1, 12)
	case 'm':
		return set(&r.minute, v, 0, 59)
	case 's':
		return set(&r.second, v, 0, 59)
	case 'S', 'n':
		for ; p.letter == 'S' && digits < 9; digits++ {
			v *= 10
		}
		r.micros = v / 1000
	case 'a':
		r.afternoon = v == 2
	case 'G':
		r.early = v == 1
	}
	return true
}

func (r *reader) skip(prefix string) (found bool) {
	r.Rest, found = strings.CutPrefix(r.Rest, prefix)
	return found
}

func (r *reader) number(most int) (v int64, digits int) {
	for ; digits < min(most, len(r.Rest)) && r.Rest[digits]-'0' < 10; digits++ {
		v = 10*v + int64(r.Rest[digits]-'0')
	}
	r.Rest = r.Rest[digits:]
	return v, digits
}

// zone reads an offset such as Z, +08, -0330 or GMT+08:00.
func (r *reader) zone() bool {
	r.zoned = r.skip("Z") || r.skip("UTC") || r.skip("GMT")
	west := r.skip("-")
	if !west && !r.skip("+") {
		return r.zoned
	}
	hours, digits := r.number(2)
	r.skip(":")
	minutes, _ := r.number(2)
	if r.offset, r.zoned = hours*Hour+minutes*Minute, true; west {
		r.offset = -r.offset
	}
	return digits > 0 && hours <= 18 && minutes < 60
}
