package function

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

const plainTimeFormat = "yyyy-MM-dd HH:mm:ss"

// The years 0 to 9999, in milliseconds.
const firstEpochMilli, lastEpochMilli = -62167219200000, 253402300799999

// javaZones has the commonest of Java's abbreviations.
var javaZones = map[string]string{
	"PST": "America/Los_Angeles", "CST": "America/Chicago", "AST": "America/Anchorage", "BET": "America/Sao_Paulo",
	"ECT": "Europe/Paris", "IST": "Asia/Kolkata", "CTT": "Asia/Shanghai", "JST": "Asia/Tokyo", "AET": "Australia/Sydney", //nolint:misspell // Java's name
}

func zoneNamed(name string) (*calendar.Zone, error) {
	location, err := calendar.Load(cmp.Or(javaZones[name], name))
	zone := calendar.In(location)
	return &zone, err
}

func init() {
	declare("DATE_FORMAT", "DATETIME|STRING, FORMAT", dateFormat)
	declare("FROM_UNIXTIME", "NUMBER, [FORMAT]", fromUnixTime)
	declare("UNIX_TIMESTAMP", "[STRING|DATETIME], [FORMAT]", unixTimestamp)
	declareRowwise("CONVERT_TZ", "STRING, ZONE, ZONE", sqlString, convertZone)
	declareRowwise("TO_DATE", "STRING, [FORMAT]", types.Of(types.Date), func(a *operands) (int64, error) {
		if a.has(1) {
			reading, err := a.readStart(a.text(1))
			return calendar.FloorDiv(reading.Local, calendar.Day), err
		}
		if date, err := text.ParseDate(a.text(0)); err == nil {
			return date, nil
		}
		return 0, expr.ErrNull
	})
	declareRowwise("TO_TIMESTAMP", "STRING, [FORMAT]", types.TimeOf(types.Timestamp, 3), func(a *operands) (int64, error) {
		reading, err := a.readWhole()
		return wholeMillis(reading.Local), err
	})
	builtins["TO_TIMESTAMP_LTZ"] = func(c call) (*expr.Expr, error) {
		if len(c.args) > 0 && c.args[0].Type.Kind.IsNumber() || len(c.args) > 1 && c.args[1].Type.Kind.IsNumber() {
			return fitting("NUMBER, [INT]", instantFromNumber)(c)
		}
		return fitting("STRING, [FORMAT], [ZONE]", instantFromText)(c)
	}
}

func wholeMillis(t int64) int64 { return t - calendar.FloorMod(t, calendar.Milli) }

func plainReading(s string) (calendar.Reading, error) {
	if local, err := text.ParseTimestamp(s); err == nil {
		return calendar.Reading{Local: local}, nil
	}
	return calendar.Reading{}, expr.ErrNull
}

// Flink reads times with both of Java's parsers, which give two-digit years these centuries.
const oldParserFirstYear, newParserFirstYear = 1950, 2000

func (a *operands) parseTime(pattern string, firstYear int64) (calendar.Reading, error) {
	format, err := a.formats.get(pattern, calendar.Compile)
	if err != nil {
		return calendar.Reading{}, err
	}
	if reading, ok := format.Parse(a.text(0), firstYear); ok {
		return reading, nil
	}
	return calendar.Reading{}, expr.ErrNull
}

// readStart reads the start of argument 0, as the old parser does.
func (a *operands) readStart(pattern string) (calendar.Reading, error) {
	return a.parseTime(pattern, oldParserFirstYear)
}

// readWhole reads all of argument 0 by the format in argument 1, or else as a cast would.
func (a *operands) readWhole() (calendar.Reading, error) {
	if a.has(1) {
		if reading, err := a.parseTime(a.text(1), newParserFirstYear); reading.Rest == "" && !errors.Is(err, expr.ErrNull) {
			return reading, err
		}
	}
	return plainReading(a.text(0))
}

func (a *operands) formatTime(pattern string, instant int64, zone *calendar.Zone) (string, error) {
	asked := timeToFormat{pattern, calendar.FloorDiv(instant, calendar.Second), zone.Local(instant) - instant}
	if a.formatted != "" && a.formattedFrom == asked {
		return a.formatted, nil
	}
	format, err := a.formats.get(pattern, calendar.Compile)
	if err != nil {
		return "", err
	}
	spelt, err := a.keep(format.Append(a.buf, instant, zone))
	if !format.Subsecond {
		a.formatted, a.formattedFrom = spelt, asked
	}
	return spelt, err
}

// A timeToFormat is all that a time's spelling depends on, if that stops at seconds. In a stream, most rows have that of the last.
type timeToFormat struct {
	pattern        string
	second, offset int64
}

func dateFormat(c fitted) (*expr.Expr, error) {
	t := c.args[0].Type
	if t.Kind == types.String {
		return rowwise(c, sqlString, func(a *operands) (string, error) {
			reading, err := plainReading(a.text(0))
			if err != nil {
				return "", err
			}
			return a.formatTime(a.text(1), reading.Local, &a.zone)
		})
	}
	c.zoned(t.Kind == types.TimestampLTZ)
	per := microsPer(t)
	return rowwise(c, sqlString, func(a *operands) (string, error) { return a.formatTime(a.text(1), a.word(0)*per, &a.zone) })
}

// epochInstant returns the instant some milliseconds after 1970, or NULL outside the years 0 to 9999.
func epochInstant(millis float64) (int64, error) {
	if firstEpochMilli <= millis && millis <= lastEpochMilli {
		return int64(millis) * calendar.Milli, nil
	}
	return 0, expr.ErrNull
}

func fromUnixTime(c fitted) (_ *expr.Expr, err error) {
	if c.args[0], err = c.Cast(c.args[0], sqlBigInt, false); err != nil {
		return nil, err
	}
	c.zoned(true)
	return rowwise(c, sqlString, func(a *operands) (string, error) {
		instant, err := epochInstant(float64(a.word(0)) * 1000)
		if err != nil {
			return "", err
		}
		return a.formatTime(a.textOr(1, plainTimeFormat), instant, &a.zone)
	})
}

func unixTimestamp(c fitted) (*expr.Expr, error) {
	if len(c.args) == 0 {
		return clockReader(sqlBigInt, false, func(now int64) int64 { return now / calendar.Second })(c)
	}
	t := c.args[0].Type
	c.zoned(t.Kind != types.TimestampLTZ)
	if per := microsPer(t); t.Kind != types.String {
		if len(c.args) > 1 || t.Kind == types.Time {
			return nil, c.misfit("a date, a timestamp, or a STRING and its format")
		}
		return rowwise(c, sqlBigInt, func(a *operands) (int64, error) {
			return calendar.FloorDiv(a.zone.Instant(a.word(0)*per), calendar.Second), nil
		})
	}
	return rowwise(c, sqlBigInt, func(a *operands) (int64, error) {
		reading, err := a.readStart(a.textOr(1, plainTimeFormat))
		if errors.Is(err, expr.ErrNull) {
			return math.MinInt64, nil // as Flink documents
		}
		return calendar.FloorDiv(reading.LaterInstant(&a.zone), calendar.Second), err
	})
}

func convertZone(a *operands) (string, error) {
	from, fromErr := a.zones.get(a.text(1), zoneNamed)
	to, toErr := a.zones.get(a.text(2), zoneNamed)
	reading, err := a.readStart(plainTimeFormat)
	if err := cmp.Or(fromErr, toErr, err); err != nil {
		return "", err
	}
	return a.formatTime(plainTimeFormat, reading.LaterInstant(from), to)
}

func instantFromNumber(c fitted) (_ *expr.Expr, err error) {
	millisPer := func(precision int64) (float64, error) {
		if precision != 0 && precision != 3 {
			return 0, fmt.Errorf("TO_TIMESTAMP_LTZ takes the precision 0 or 3, not %d", precision)
		}
		return math.Pow10(3 - int(precision)), nil
	}
	if p := c.args[len(c.args)-1]; len(c.args) == 2 && p.Op == expr.Constant {
		if _, err := millisPer(p.Value.Word(0)); err != nil {
			return nil, err
		}
	}
	// A double holds every millisecond of the range.
	if c.args[0], err = c.Cast(c.args[0], types.Of(types.Double), false); err != nil {
		return nil, err
	}
	return rowwise(c, types.TimeOf(types.TimestampLTZ, 3), func(a *operands) (int64, error) {
		per, err := millisPer(int64(a.countOr(1, 3)))
		if err != nil {
			return 0, err
		}
		// A double that is nearest to a whole millisecond means that one, though it may lie below.
		v := a.args[0].Floats[a.i]
		if whole := math.Round(v * per); whole/per == v {
			return epochInstant(whole)
		}
		return epochInstant(math.Floor(v * per))
	})
}

func instantFromText(c fitted) (*expr.Expr, error) {
	return rowwise(c, types.TimeOf(types.TimestampLTZ, 3), func(a *operands) (int64, error) {
		zone, zoneErr := a.zones.get(a.textOr(2, "UTC"), zoneNamed)
		reading, err := a.readWhole()
		if err := cmp.Or(zoneErr, err); err != nil {
			return 0, err
		}
		return wholeMillis(reading.Instant(zone)), nil
	})
}
