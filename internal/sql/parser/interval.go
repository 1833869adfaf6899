package parser

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/types"
)

// A unit is a field of an interval.
type unit struct {
	name   string
	kind   types.Kind
	size   int64  // in months or microseconds
	before string // what parts it from the unit above in a compound interval, if it can follow that
}

var units = []unit{
	{"YEAR", types.Months, 12, ""},
	{"MONTH", types.Months, 1, "-"},
	{"QUARTER", types.Months, 3, ""},
	{"WEEK", types.Duration, 7 * 86400e6, ""},
	{"DAY", types.Duration, 86400e6, ""},
	{"HOUR", types.Duration, 3600e6, " "},
	{"MINUTE", types.Duration, 60e6, ":"},
	{"SECOND", types.Duration, 1e6, ":"},
	{"MILLISECOND", types.Duration, 1e3, ""},
	{"MICROSECOND", types.Duration, 1, ""},
}

// otherUnits are those that functions take and intervals do not.
var otherUnits = setOf("MILLENNIUM CENTURY DECADE ISOYEAR DOY DOW ISODOW NANOSECOND EPOCH")

// unitName returns the unit that a token would be, in the singular.
func (t token) unitName() string {
	switch name := strings.TrimSuffix(strings.TrimPrefix(t.key, "SQL_TSI_"), "S"); name {
	case "DAYOFWEEK":
		return "DOW"
	case "DAYOFYEAR":
		return "DOY"
	default:
		return name
	}
}

// unitIndex returns where a token is in units, or -1.
func (t token) unitIndex() int {
	name := t.unitName()
	return slices.IndexFunc(units, func(u unit) bool { return u.name == name })
}

// timeUnit reads the unit that a function takes.
func (p *parser) timeUnit() ast.Expr {
	if p.tok.unitIndex() < 0 && !otherUnits[p.tok.unitName()] {
		p.expected("a unit of time, such as DAY")
	}
	t := p.next()
	return p.keyword(t.from, t.unitName())
}

// startsInterval tells the keyword from a column called interval.
func (p *parser) startsInterval() bool {
	if !p.is("INTERVAL") {
		return false
	}
	t := p.peek(1)
	if t.key == "-" || t.key == "+" {
		return p.peek(2).isString() || p.peek(2).kind == number && p.peek(3).unitIndex() >= 0
	}
	return t.isString() || t.kind == number
}

func (p *parser) interval() ast.Expr {
	from := p.next().from
	negative := p.acceptAny("-", "+") == "-"
	at, text := p.here(), p.tok.value
	if p.tok.kind == number {
		p.next()
	} else {
		text = p.str()
	}
	fields := p.intervalUnits()
	value, err := intervalValue(text, fields)
	if err != nil {
		fail(at, "the interval %s %w", brief(at.Text()), err)
	}
	if negative {
		value = -value
	}
	return &ast.Interval{Span: p.since(from), Kind: fields[0].kind, Value: value}
}

// intervalUnits reads unit [TO unit], and returns all from the first to the last.
func (p *parser) intervalUnits() []unit {
	from := p.tok.from
	first := p.intervalUnit()
	if !p.accept("TO") {
		return units[first : first+1]
	}
	last := p.intervalUnit()
	if last <= first || slices.ContainsFunc(units[first+1:last+1], func(u unit) bool { return u.before == "" }) {
		fail(p.since(from), "there is no interval of %s TO %s", units[first].name, units[last].name)
	}
	return units[first : last+1]
}

// intervalUnit reads a unit and any precision, which changes no value: all intervals have the greatest.
func (p *parser) intervalUnit() int {
	i := p.tok.unitIndex()
	if i < 0 {
		p.expected("a unit of an interval, such as DAY")
	}
	p.next()
	if p.is("(") {
		parenList(p, func() int { return p.integer("a precision", 0, 10) })
	}
	return i
}

// intervalValue returns the months or microseconds of a text such as "-1 02:03:04.5".
func intervalValue(text string, fields []unit) (int64, error) {
	text, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	var total int64
	greatest := int64(math.MaxInt64)
	if fields[0].kind == types.Months {
		greatest = math.MaxInt32
	}
	if fields[len(fields)-1].name == "SECOND" {
		whole, fraction, _ := strings.Cut(text, ".")
		fraction = strings.TrimRight(fraction, "0")
		if strings.TrimFunc(fraction, isDigit) != "" {
			return 0, wrongForm(fields)
		}
		if len(fraction) > types.MaxTimePrecision {
			return 0, errors.New("is finer than a microsecond")
		}
		total, _ = strconv.ParseInt((fraction + "000000")[:types.MaxTimePrecision], 10, 64) // six digits
		text = whole
	}
	for i, u := range fields {
		digits := text
		if i+1 < len(fields) {
			digits, text, _ = strings.Cut(text, fields[i+1].before)
		}
		n, err := strconv.ParseUint(digits, 10, 63)
		switch {
		case errors.Is(err, strconv.ErrSyntax):
			return 0, wrongForm(fields)
		case i > 0 && int64(n) >= fields[i-1].size/u.size:
			return 0, fmt.Errorf("has a %s field over %d", u.name, fields[i-1].size/u.size-1)
		case err != nil || int64(n) > (greatest-total)/u.size:
			return 0, errors.New("is too long")
		}
		total += int64(n) * u.size
	}
	if negative {
		return -total, nil
	}
	return total, nil
}

func wrongForm(fields []unit) error {
	form := strings.ToLower(fields[0].name) + "s"
	for _, u := range fields[1:] {
		form += u.before + strings.ToLower(u.name) + "s"
	}
	if fields[len(fields)-1].name == "SECOND" {
		form += "[.fraction]"
	}
	return fmt.Errorf("is not of the form '%s', in digits", form)
}
