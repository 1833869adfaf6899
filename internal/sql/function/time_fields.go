package function

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// dateFields has what EXTRACT takes from a date.
var dateFields = map[string]func(date int64) int64{
	"MILLENNIUM": civilField(func(y, _, _ int64) int64 { return (y + 999) / 1000 }),
	"CENTURY":    civilField(func(y, _, _ int64) int64 { return (y + 99) / 100 }),
	"DECADE":     civilField(func(y, _, _ int64) int64 { return y / 10 }),
	"YEAR":       civilField(func(y, _, _ int64) int64 { return y }),
	"QUARTER":    civilField(func(_, m, _ int64) int64 { return (m + 2) / 3 }),
	"MONTH":      civilField(func(_, m, _ int64) int64 { return m }),
	"DAY":        civilField(func(_, _, d int64) int64 { return d }),
	"DOY":        func(date int64) int64 { _, day := calendar.YearDay(date); return day },
	"WEEK":       func(date int64) int64 { _, week := calendar.ISOWeek(date); return week },
	"ISOYEAR":    func(date int64) int64 { year, _ := calendar.ISOWeek(date); return year },
	"DOW":        func(date int64) int64 { return calendar.Weekday(date) + 1 },
	"ISODOW":     func(date int64) int64 { return calendar.Weekday(date-1) + 1 },
}

func civilField(f func(year, month, day int64) int64) func(int64) int64 {
	return func(date int64) int64 { return f(calendar.Civil(date)) }
}

// clockFields has what EXTRACT takes from the time of day, or from an interval less its days.
var clockFields = map[string]func(micros int64) int64{
	"HOUR":        func(t int64) int64 { return t / calendar.Hour },
	"MINUTE":      func(t int64) int64 { return t / calendar.Minute % 60 },
	"SECOND":      func(t int64) int64 { return t / calendar.Second % 60 },
	"MILLISECOND": func(t int64) int64 { return t % calendar.Second / calendar.Milli },
	"MICROSECOND": func(t int64) int64 { return t % calendar.Second },
	"NANOSECOND":  func(t int64) int64 { return t % calendar.Second * 1000 },
}

func init() {
	units := slices.Concat(slices.Sorted(maps.Keys(dateFields)), slices.Sorted(maps.Keys(clockFields)), []string{"EPOCH"})
	declare("EXTRACT", "KEYWORD, DATETIME|INTERVAL", func(c fitted) (*expr.Expr, error) {
		unit, err := c.keyword(0, units...)
		if err != nil {
			return nil, err
		}
		return extractField(c, unit)
	})
	for name, unit := range map[string]string{
		"YEAR": "YEAR", "QUARTER": "QUARTER", "MONTH": "MONTH", "WEEK": "WEEK", "DAYOFYEAR": "DOY", "DAYOFMONTH": "DAY",
		"DAYOFWEEK": "DOW", "HOUR": "HOUR", "MINUTE": "MINUTE", "SECOND": "SECOND",
	} {
		declare(name, "DATETIME|INTERVAL", func(c fitted) (*expr.Expr, error) {
			c.note(unit)
			return extractField(c, unit)
		})
	}

	instant := func(now int64) int64 { return now }
	builtins["CURRENT_WATERMARK"] = currentWatermark
	declare("NOW CURRENT_TIMESTAMP CURRENT_ROW_TIMESTAMP PROCTIME", "", clockReader(types.TimeOf(types.TimestampLTZ, 3), false, instant))
	declare("LOCALTIMESTAMP", "", clockReader(types.TimeOf(types.Timestamp, 3), true, instant))
	declare("LOCALTIME CURRENT_TIME", "", clockReader(types.Of(types.Time), true, func(now int64) int64 {
		return now % calendar.Day / calendar.Second * calendar.Second
	}))
	declare("CURRENT_DATE", "", clockReader(types.Of(types.Date), true, func(now int64) int64 { return now / calendar.Day }))
}

func extractField(c fitted, unit string) (*expr.Expr, error) {
	t := c.args[0].Type
	field := fieldReader(t, unit)
	if field == nil {
		return nil, c.misfit("a value that has the field " + unit)
	}
	// Offsets are whole seconds. Like Flink, EPOCH counts on the local clock.
	zoned := t.Kind == types.TimestampLTZ && !slices.Contains([]string{"MILLISECOND", "MICROSECOND", "NANOSECOND"}, unit)
	c.zoned(zoned)
	c.name = "EXTRACT"
	return c.yields(sqlBigInt, func() expr.Kernel {
		zone := calendar.In(c.zone)
		return expr.Unary(func(t int64) (int64, error) {
			if zoned {
				t = zone.Local(t)
			}
			return field(t), nil
		})
	})
}

// fieldReader returns the function that takes a field from a value of type t, or nil.
func fieldReader(t types.Type, unit string) func(int64) int64 {
	ofDate, ofClock, months, per := dateFields[unit], clockFields[unit], timeUnits[unit].months, microsPer(t)
	switch {
	case t.Kind == types.Months && months >= 12:
		return func(n int64) int64 { return n / months }
	case t.Kind == types.Months && unit == "QUARTER":
		return func(n int64) int64 { return (n%12-1)/3 + 1 }
	case t.Kind == types.Months && unit == "MONTH":
		return func(n int64) int64 { return n % 12 }
	case t.Kind == types.Months:
	case unit == "EPOCH":
		return func(t int64) int64 { return calendar.FloorDiv(t*per, calendar.Second) }
	case t.Kind == types.Duration && ofClock != nil:
		return func(d int64) int64 { return ofClock(d % calendar.Day) }
	case t.Kind == types.Duration && unit == "DAY":
		return func(d int64) int64 { return d / calendar.Day }
	case ofClock != nil:
		return func(t int64) int64 { return ofClock(calendar.FloorMod(t*per, calendar.Day)) }
	case t.Kind == types.Date:
		return ofDate
	case t.Kind.IsTimestamp():
		return func(t int64) int64 { return ofDate(calendar.FloorDiv(t, calendar.Day)) }
	}
	return nil
}

// clockReader resolves a function of the present time, which it reads once for a batch.
func clockReader(result types.Type, local bool, of func(now int64) int64) func(fitted) (*expr.Expr, error) {
	return func(c fitted) (*expr.Expr, error) {
		c.stability = expr.Clock
		c.zoned(local)
		return c.yields(result, func() expr.Kernel {
			zone := calendar.In(c.zone)
			return func(_ []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
				v := of(zone.Local(time.Now().UnixMilli() * calendar.Milli))
				for _, i := range sel {
					out.Null[i], out.Words[i] = false, v
				}
				return 0, nil
			}
		})
	}
}

// currentWatermark is a call that only an operator can evaluate.
func currentWatermark(c call) (*expr.Expr, error) {
	if len(c.args) != 1 || !c.args[0].Type.Kind.IsTimestamp() {
		return nil, c.misfit("a time attribute")
	}
	kernel := func(_ []*row.Vector, _ *row.Vector, sel []int32) (int32, error) {
		return sel[0], errors.New("CURRENT_WATERMARK can be used only on a table of inserts, and not in a join's condition or a table's time")
	}
	return expr.NewCall(&expr.Func{Name: c.name, Stability: expr.Clock, New: sharedKernel(kernel)}, types.TimeOf(c.args[0].Type.Kind, 3), c.args...), nil
}
