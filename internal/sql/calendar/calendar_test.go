package calendar

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func zoneOf(t *testing.T, name string) *Zone {
	t.Helper()
	location, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return new(In(location))
}

func at(t *testing.T, s string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.DateTime, s)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMicro()
}

func spelt(micros int64) string {
	return time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.999999")
}

func TestDatesAgreeWithPackageTime(t *testing.T) {
	for date := int64(-1e6); date < 3e6; date += 17 {
		want := time.Unix(date*86400, 0).UTC()
		year, month, day := Civil(date)
		_, yearDay := YearDay(date)
		weekYear, week := ISOWeek(date)
		wantWeekYear, wantWeek := want.ISOWeek()
		got := [...]int{int(year), int(month), int(day), int(yearDay), int(weekYear), int(week), int(Weekday(date))}
		if got != [...]int{want.Year(), int(want.Month()), want.Day(), want.YearDay(), wantWeekYear, wantWeek, int(want.Weekday())} || Date(year, month, day) != date {
			t.Fatalf("%v: got %v", want, got)
		}
	}
}

func TestMonths(t *testing.T) {
	for _, c := range []struct {
		from, to string
		months   int64
	}{
		{"2024-01-31 10:00:00", "2024-02-29 10:00:00", 1},
		{"2024-02-29 00:00:00", "2025-02-28 00:00:00", 12},
		{"1970-01-15 23:00:00", "1968-12-15 23:00:00", -13},
	} {
		from, to, sign := at(t, c.from), at(t, c.to), min(max(c.months, -1), 1)
		if got := AddMonths(from, c.months); got != to {
			t.Errorf("%+v: got %s", c, spelt(got))
		}
		if whole, short := MonthsBetween(from, to), MonthsBetween(from, to-sign); whole != c.months || short != c.months-sign {
			t.Errorf("%+v: got %d months, and %d for a microsecond less", c, whole, short)
		}
	}
}

func TestLoad(t *testing.T) {
	for name, want := range map[string]int64{"UTC": 0, "GMT-08:00": -8 * Hour, "UTC+1": Hour, "+0530": 330 * Minute, "Asia/Tokyo": 9 * Hour} {
		if got := zoneOf(t, name).Local(0); got != want {
			t.Errorf("%s: got the offset %d, want %d", name, got, want)
		}
	}
	for _, name := range []string{"", "Local", "Mars/Olympus", "GMT+19", "+01:60"} {
		if _, err := Load(name); err == nil {
			t.Errorf("%q is taken for a zone", name)
		}
	}
}

func TestZonesAgreeWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "UTC"} {
		zone := zoneOf(t, name)
		for range 20000 {
			instant := r.Int64N(200*365*Day) - 80*365*Day
			_, offset := time.UnixMicro(instant).In(zone.location).Zone()
			local := zone.Local(instant)
			if first, last := zone.Instant(local), zone.Last(local); local != instant+int64(offset)*Second || first != instant && last != instant {
				t.Fatalf("%s at %s: shows %s, first at %s and last at %s", name, spelt(instant), spelt(local), spelt(first), spelt(last))
			}
		}
	}
}

func TestClockChanges(t *testing.T) {
	zone := zoneOf(t, "America/New_York")
	for local, want := range map[string][3]string{
		"2024-03-10 02:30:00": {"2024-03-10 07:30:00", "2024-03-10 07:30:00", "2024-03-10 06:59:59.999999"},
		"2024-03-10 03:00:00": {"2024-03-10 07:00:00", "2024-03-10 07:00:00", "2024-03-10 07:00:00"},
		"2040-12-31 12:00:00": {"2040-12-31 17:00:00", "2040-12-31 17:00:00", "2040-12-31 17:00:00"},
		"2024-11-03 01:30:00": {"2024-11-03 05:30:00", "2024-11-03 06:30:00", "2024-11-03 06:30:00"},
	} {
		r := Reading{Local: at(t, local)}
		if got := [3]string{spelt(r.Instant(zone)), spelt(r.LaterInstant(zone)), spelt(zone.Last(r.Local))}; got != want {
			t.Errorf("%s: got %q, want %q", local, got, want)
		}
	}
}

func compiled(t *testing.T, pattern string) *Pattern {
	t.Helper()
	p, err := Compile(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAppend(t *testing.T) {
	zone, instant := zoneOf(t, "Asia/Kolkata"), at(t, "2024-12-29 18:35:07.012345")
	for pattern, want := range map[string]string{
		"yyyy-MM-dd HH:mm:ss.SSS":    "2024-12-30 00:05:07.012",
		"y yy yyyyy YYYY w D Q G":    "2024 24 02024 2025 1 365 4 AD",
		"E EEEE EEEEE MMM MMMM QQQQ": "Mon Monday M Dec December 4th quarter",
		"H k K h a S SSSSSSS n":      "0 24 0 12 AM 0 0123450 12345000",
		"z Z X XXX":                  "IST +0530 +0530 +05:30",
		"d'日 o''clock'[ m]''":        "30日 o'clock 5'",
	} {
		if got := string(compiled(t, pattern).Append(nil, instant, zone)); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	for pattern, want := range map[string]string{"yyyy-bb": "the letter b", "'T": "not closed", strings.Repeat("y", maxPattern+1): "longer than"} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.10s: got the error %v, want %q", pattern, err, want)
		}
	}
}

func TestParse(t *testing.T) {
	utc := zoneOf(t, "UTC")
	for _, c := range [][3]string{
		{"yyyyMMddHHmmss", "20240229010203", "2024-02-29 01:02:03"},
		{"yyyy-MM-dd", "2024-2-9 and more", "2024-02-09 00:00:00 and more"},
		{"d MMMM yy h:mm a", "1 march 49 12:05 pm", "2049-03-01 12:05:00"},
		{"yy", "50", "1950-01-01 00:00:00"},
		{"yyyy-DDD", "2024-366", "2024-12-31 00:00:00"},
		{"ss.SSS XXX", "01.5 -01:30", "1970-01-01 01:30:01.5"},
		{"HH[:mm[:ss]]'h'", "10:20h", "1970-01-01 10:20:00"},
		{"yyyy-DDD", "2023-366", ""},
		{"yyyy-MM-dd", "2023-02-29", ""},
		{"yyyy-MM-dd", "2023-13-01", ""},
		{"HH:mm", "24:00", ""},
		{"HH X", "10 +19", ""},
		{"MMM", "", ""},
	} {
		got := ""
		if r, ok := compiled(t, c[0]).Parse(c[1], 1950); ok {
			got = spelt(r.Instant(utc)) + r.Rest
		}
		if got != c[2] {
			t.Errorf("%q by %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}
