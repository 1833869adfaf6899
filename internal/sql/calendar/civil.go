package calendar

// Dates are days since 1970 in the Gregorian calendar, which is extended backwards through the year 0.

const (
	daysPerEra = 146097 // 400 years, after which the calendar repeats
	eraToEpoch = 719468 // days from 1 March of the year 0 to 1970
)

// FloorMod returns what [FloorDiv] leaves over, which is never negative.
func FloorMod(a, b int64) int64 { return a - FloorDiv(a, b)*b }

// Civil returns the year, the month and the day of a date.
func Civil(date int64) (year, month, day int64) {
	// Years that begin in March have the leap day at their end.
	era := FloorDiv(date+eraToEpoch, daysPerEra)
	d := uint32(date + eraToEpoch - era*daysPerEra)
	y := (d - d/1460 + d/36524 - d/146096) / 365
	d -= 365*y + y/4 - y/100
	m := (5*d + 2) / 153
	return era*400 + int64(y+m/10), int64((m+2)%12 + 1), int64(d - (153*m+2)/5 + 1)
}

// Date is the inverse of [Civil]. A month or a day out of its range carries over.
func Date(year, month, day int64) int64 {
	months := year*12 + month - 3
	era := FloorDiv(months, 400*12)
	months -= era * 400 * 12
	y, m := months/12, months%12
	return era*daysPerEra + 365*y + y/4 - y/100 + (153*m+2)/5 + day - 1 - eraToEpoch
}

// Weekday returns 0 for a Sunday, and so on to 6 for a Saturday.
func Weekday(date int64) int64 { return FloorMod(date+4, 7) }

// YearDay returns a date's year, and its day in that, from 1.
func YearDay(date int64) (year, day int64) {
	year, _, _ = Civil(date)
	return year, date - Date(year, 1, 0)
}

// ISOWeek returns the week of a date. Weeks begin on Monday, and belong to their Thursday's year.
func ISOWeek(date int64) (year, week int64) { return weekOf(date - Weekday(date-1) + 3) }

// weekOf returns the number of the week whose year a date decides.
func weekOf(date int64) (year, week int64) {
	year, day := YearDay(date)
	return year, (day + 6) / 7
}

// AddMonths returns the same day and time n months on, or on that month's last day if it is too short.
func AddMonths(t, n int64) int64 {
	year, month, day := Civil(FloorDiv(t, Day))
	return min(Date(year, month+n, day), Date(year, month+n+1, 0))*Day + FloorMod(t, Day)
}

// MonthsBetween returns the whole months from one time to another.
func MonthsBetween(from, to int64) int64 {
	if to < from {
		return -MonthsBetween(to, from)
	}
	fromYear, fromMonth, _ := Civil(FloorDiv(from, Day))
	toYear, toMonth, _ := Civil(FloorDiv(to, Day))
	n := (toYear-fromYear)*12 + toMonth - fromMonth
	if AddMonths(from, n) > to {
		n--
	}
	return n
}
