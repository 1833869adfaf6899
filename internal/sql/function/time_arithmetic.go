package function

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

// Times and intervals stay below these, about 146,000 years, so that no sum of two wraps unseen.
const (
	maxMicros = 1 << 62
	maxMonths = maxMicros / (31 * calendar.Day)
)

var errTimeRange = errors.New("the time or the interval is out of range")

func withinTime(v, limit int64) (int64, error) {
	if v <= -limit || v >= limit {
		return 0, errTimeRange
	}
	return v, nil
}

// A timeUnit is some months or some microseconds. Where they are not counted from 1970, origin
// is one at which a unit begins.
type timeUnit struct{ months, micros, origin int64 }

var (
	timeUnits = map[string]timeUnit{
		"MILLENNIUM":  {months: 12000, origin: 12},
		"CENTURY":     {months: 1200, origin: 12},
		"DECADE":      {months: 120},
		"YEAR":        {months: 12},
		"QUARTER":     {months: 3},
		"MONTH":       {months: 1},
		"WEEK":        {micros: 7 * calendar.Day, origin: 3 * calendar.Day}, // a Sunday
		"DAY":         {micros: calendar.Day},
		"HOUR":        {micros: calendar.Hour},
		"MINUTE":      {micros: calendar.Minute},
		"SECOND":      {micros: calendar.Second},
		"MILLISECOND": {micros: calendar.Milli},
		"MICROSECOND": {micros: 1},
	}
	timeUnitNames = slices.Sorted(maps.Keys(timeUnits))
)

func (u timeUnit) withinDay() bool { return u.months == 0 && u.micros < calendar.Day }

// timeUnit takes argument k as a unit that applies to the other arguments.
func (c *fitted) timeUnit(k int) (timeUnit, error) {
	name, err := c.keyword(k, timeUnitNames...)
	if u := timeUnits[name]; err == nil && !u.withinDay() && c.args[len(c.args)-1].Type.Kind == types.Time {
		err = fmt.Errorf("%s: a TIME has no %s", c.name, name)
	}
	return timeUnits[name], err
}

// microsPer returns the microseconds in one step of a date's or a time's word.
func microsPer(t types.Type) int64 {
	if t.Kind == types.Date {
		return calendar.Day
	}
	return 1
}

func init() {
	declare("TIMESTAMPADD", "KEYWORD, INT, DATETIME", timestampAdd)
	declare("TIMESTAMPDIFF", "KEYWORD, DATETIME, DATETIME", timestampDiff)
}

// timeArithmetic resolves +, -, * and / where an operand is a date, a time or an interval.
func timeArithmetic(c call) (*expr.Expr, error) {
	forms, sign := []string{"DATETIME|INTERVAL, INTERVAL", "INTERVAL"}, int64(1)
	switch c.name {
	case "*", "/":
		forms = []string{"INTERVAL, NUMBER"}
	case "-":
		sign = -1
	}
	orders := []call{c}
	if len(c.args) == 2 && (c.name == "+" || c.name == "*") {
		orders = append(orders, call{c.Env, c.name, []*expr.Expr{c.args[1], c.args[0]}})
	}
	for _, order := range orders {
		for _, form := range forms {
			switch f, err := order.fitTo(form); {
			case err != nil:
			case len(f.args) == 1:
				return rowwise(f, f.args[0].Type, func(a *operands) (int64, error) { return sign * a.word(0), nil })
			case c.name == "*" || c.name == "/":
				return scaleInterval(f)
			case !slices.Contains(paramKinds["INTERVAL"], f.args[0].Type.Kind):
				return shiftTime(f, sign)
			case f.args[0].Type.Kind == f.args[1].Type.Kind || f.args[1].IsNull():
				return shiftTime(f, sign)
			}
		}
	}
	return nil, c.misfit("a date or a time ± an interval, two intervals of one kind, or an interval and a factor; TIMESTAMPDIFF subtracts times")
}

// shiftTime adds argument 1, an interval, to argument 0, or subtracts it.
func shiftTime(c fitted, sign int64) (*expr.Expr, error) {
	t, months := c.args[0].Type, c.args[1].Type.Kind == types.Months
	switch {
	case t.Kind == types.Time && months:
		return nil, c.misfit("a TIME and an interval of hours, minutes or seconds")
	case t.Kind == types.Time:
		return rowwise(c, t, func(a *operands) (int64, error) {
			return calendar.FloorMod(a.word(0)+sign*(a.word(1)%calendar.Day), calendar.Day), nil
		})
	case months && t.Kind != types.Months: // for an instant, Flink counts them in UTC
		per := microsPer(t)
		return rowwise(c, t, func(a *operands) (int64, error) {
			n, err := withinTime(sign*a.word(1), maxMonths)
			if err != nil {
				return 0, err
			}
			sum, err := withinTime(calendar.AddMonths(a.word(0)*per, n), maxMicros)
			return sum / per, err
		})
	case t.Kind == types.Date:
		return rowwise(c, t, func(a *operands) (int64, error) {
			return withinTime(a.word(0)+sign*(a.word(1)/calendar.Day), maxMicros/calendar.Day)
		})
	}
	return c.yields(t, func() expr.Kernel {
		return expr.Binary(func(t, by int64) (int64, error) { return withinTime(t+sign*by, maxMicros) })
	})
}

// scaleInterval multiplies or divides an interval. Like Flink, it drops fractions of a month or a millisecond.
func scaleInterval(c fitted) (_ *expr.Expr, err error) {
	t, grain := c.args[0].Type, int64(calendar.Milli)
	if t.Kind == types.Months {
		grain = 1
	}
	if c.name == "*" && c.args[1].Type.Kind.IsInteger() {
		return rowwise(c, t, func(a *operands) (int64, error) {
			if math.Abs(float64(a.word(0))*float64(a.word(1))) >= maxMicros {
				return 0, errTimeRange
			}
			return a.word(0) * a.word(1), nil
		})
	}
	if c.args[1], err = c.Cast(c.args[1], types.Of(types.Double), false); err != nil {
		return nil, err
	}
	divides := c.name == "/"
	return c.yields(t, func() expr.Kernel {
		return expr.Binary(func(interval int64, factor float64) (int64, error) {
			scaled := float64(interval) * factor
			if divides && factor == 0 {
				return 0, errDivisionByZero
			} else if divides {
				scaled = float64(interval) / factor
			}
			if math.IsNaN(scaled) || math.Abs(scaled) >= maxMicros {
				return 0, errTimeRange
			}
			// Rounding first forgives a decimal factor that a double holds inexactly.
			return int64(math.Round(scaled*1000)/1000) / grain * grain, nil
		})
	})
}

// timestampAdd is spelt as a sum, so that the planner knows it as a bound of a join.
func timestampAdd(c fitted) (*expr.Expr, error) {
	unit, err := c.timeUnit(0)
	if err != nil {
		return nil, err
	}
	one, t := expr.Word(types.Of(types.Duration), unit.micros), c.args[1]
	if unit.months > 0 {
		one = expr.Word(types.Of(types.Months), unit.months)
	}
	wide := t.Type
	if wide.Kind == types.Date && unit.withinDay() {
		wide = types.TimeOf(types.Timestamp, types.MaxTimePrecision)
	}
	wide.Precision = max(wide.Precision, map[int64]int{calendar.Milli: 3, 1: 6}[unit.micros])
	if t, err = c.Cast(t, wide, false); err != nil {
		return nil, err
	}
	interval, err := timeArithmetic(call{c.Env, "*", []*expr.Expr{one, c.args[0]}})
	if err != nil {
		return nil, err
	}
	return timeArithmetic(call{c.Env, "+", []*expr.Expr{t, interval}})
}

func timestampDiff(c fitted) (*expr.Expr, error) {
	unit, err := c.timeUnit(0)
	if err != nil {
		return nil, err
	}
	from, to := c.args[0].Type, c.args[1].Type
	if (from.Kind == types.Time) != (to.Kind == types.Time) && !c.args[0].IsNull() && !c.args[1].IsNull() {
		return nil, c.misfit("two TIMEs, or two dates or timestamps")
	}
	// Between two instants lies the time that has passed. All else is read from the clocks.
	clocks := unit.months > 0 || from.Kind != to.Kind
	local := [2]bool{clocks && from.Kind == types.TimestampLTZ, clocks && to.Kind == types.TimestampLTZ}
	c.zoned(local[0] || local[1])
	result, per := sqlInt, [2]int64{microsPer(from), microsPer(to)}
	if unit.months == 0 && unit.micros < calendar.Second {
		result = sqlBigInt
	}
	least, greatest := result.Kind.Range()
	return rowwise(c, result, func(a *operands) (n int64, _ error) {
		var t [2]int64
		for k := range t {
			if t[k] = a.word(k) * per[k]; local[k] {
				t[k] = a.zone.Local(t[k])
			}
		}
		if unit.months > 0 {
			n = calendar.MonthsBetween(t[0], t[1]) / unit.months
		} else if n = (t[1] - t[0]) / unit.micros; n < least || n > greatest {
			return 0, fmt.Errorf("the difference, %d, does not fit an INT", n)
		}
		return n, nil
	})
}

// roundTime resolves FLOOR and CEIL of a date or a time to a unit.
func roundTime(given call) (*expr.Expr, error) {
	c, err := given.fitTo("DATETIME, KEYWORD")
	if err != nil {
		return nil, err
	}
	unit, err := c.timeUnit(1)
	if err != nil {
		return nil, err
	}
	t, up := c.args[0].Type, c.name != "FLOOR"
	if up {
		c.name = "CEIL"
	}
	c.zoned(t.Kind == types.TimestampLTZ && (unit.months > 0 || unit.micros > calendar.Second))
	per := microsPer(t)
	return rowwise(c, t, func(a *operands) (int64, error) {
		instant := a.word(0) * per
		local := a.zone.Local(instant)
		bound, next := unit.around(local)
		if up && bound < local {
			bound = next
		}
		switch {
		case t.Kind == types.Time:
			return bound % calendar.Day, nil
		case unit.withinDay(): // an hour that the clocks repeat has its own bounds
			return (instant + bound - local) / per, nil
		}
		return a.zone.Instant(bound) / per, nil
	})
}

// around returns the start of the unit that t lies in, and that of the next.
func (u timeUnit) around(t int64) (start, next int64) {
	if u.months == 0 {
		start = t - calendar.FloorMod(t-u.origin, u.micros)
		return start, start + u.micros
	}
	year, month, _ := calendar.Civil(calendar.FloorDiv(t, calendar.Day))
	month -= calendar.FloorMod(year*12+month-1-u.origin, u.months)
	return calendar.Date(year, month, 1) * calendar.Day, calendar.Date(year, month+u.months, 1) * calendar.Day
}
