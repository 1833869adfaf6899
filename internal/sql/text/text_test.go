package text

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

var west = time.FixedZone("west", -5*3600)

// spellings has, for each type, texts and how they are spelt once they are read; "!" is an error.
var spellings = []struct {
	t     types.Type
	pairs []string
}{
	{types.Of(types.Boolean), []string{"true", "TRUE", "N", "FALSE", "1", "TRUE", "maybe", "!"}},
	{types.Of(types.TinyInt), []string{" -128 ", "-128", "+007.9", "7", "128", "!", "", "!", "-", "!", ".", "!", "1e1", "!", "1.x", "!"}},
	{types.Of(types.BigInt), []string{"-9223372036854775808", "-9223372036854775808", "9223372036854775808", "!", "18446744073709551617", "!"}},
	{types.DecimalOf(5, 2), []string{" 1.005", "1.01", "-1e2", "-100.00", "1000", "!", "one", "!"}},
	{types.Of(types.Float), []string{"0.1", "0.1", "1e39", "Infinity", "1.5f", "1.5"}},
	{types.Of(types.Double), []string{"1e3", "1000.0", "1e7", "1.0E7", ".001", "0.001", "-0.00012", "-1.2E-4", "-0", "-0.0", "NaN", "NaN",
		"-Infinity", "-Infinity", "inf", "!", "nan", "!", "1_0", "!", "", "!"}},
	{types.Type{Kind: types.String, Precision: 3, Fixed: true}, []string{"東京", "東京 ", "Zürich", "Zür"}},
	{types.Of(types.Date), []string{"1969-12-31", "1969-12-31", "2012-2-29 10:00", "2012-02-29", "2013", "2013-01-01", "2013-02-29", "!", "2013-13-01", "!", "2013-", "!"}},
	{types.TimeOf(types.Time, 3), []string{"1:2:3", "01:02:03.0", "23:59:59.9999", "23:59:59.999", "10:30", "10:30:00.0", "24:00:00", "!", "10.5", "!"}},
	{types.TimeOf(types.Timestamp, 3), []string{"1969-12-31 23:59:59.500999999", "1969-12-31 23:59:59.500", "0001-1-1", "0001-01-01 00:00:00.000",
		"2013-01-01 10:00", "!", "2013-01-01T10:00:00", "!", "2013", "!"}},
	{types.TimeOf(types.TimestampLTZ, 0), []string{"2013-03-10 02:30:00.9", "2013-03-10 02:30:00"}},
	{types.Of(types.Months), []string{"-1-2", "-1-02", "1-12", "!"}},
	{types.Of(types.Duration), []string{"-1 2:3:4", "-1 02:03:04.000", "0 0:0:0.000001", "+0 00:00:00.000001", "1", "!"}},
}

func respell(s string, t types.Type) (string, error) {
	var b row.Builder
	b.Begin(1)
	if err := NewParser(t, west)(s, &b, 0); err != nil {
		return "!", err
	}
	zone := calendar.In(west)
	return string(Append(nil, b.End(), 0, t, &zone)), nil
}

func TestSpellings(t *testing.T) {
	for _, c := range spellings {
		for i := 0; i < len(c.pairs); i += 2 {
			if got, err := respell(c.pairs[i], c.t); got != c.pairs[i+1] || err != nil && !strings.Contains(err.Error(), `"`+c.pairs[i]+`"`) {
				t.Errorf("%q as %v: got %q, %v, want %q", c.pairs[i], c.t, got, err, c.pairs[i+1])
			}
		}
	}
}

func TestRandomValuesComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		micros := r.Int64N(3e17) - 6e16
		s := string(AppendTimestamp(nil, micros, 6))
		if got, err := ParseTimestamp(s); got != micros || s != time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.000000") {
			t.Fatalf("%d is spelt %s, and read as %d, %v", micros, s, got, err)
		}
		if got, err := ParseTimestamp(strings.Replace(s, " ", "T", 1)); got != micros {
			t.Fatalf("%s with a T is read as %d, %v", s, got, err)
		}
		f := r.NormFloat64() / r.NormFloat64() * float64(r.Int64()>>r.IntN(63)) / 1e9
		if got, err := ParseFloat(string(AppendFloat(nil, f, 64)), types.Double); got != f || err != nil {
			t.Fatalf("%v is read as %v, %v", f, got, err)
		}
	}
}

func TestWellFormedValuesCostNoAllocation(t *testing.T) {
	var b row.Builder
	buf, zone := make([]byte, 0, 64), calendar.In(west)
	for _, c := range spellings {
		if c.t.Fixed {
			continue
		}
		parse := NewParser(c.t, west)
		if n := testing.AllocsPerRun(100, func() {
			b.Begin(1)
			if err := parse(c.pairs[0], &b, 0); err != nil {
				t.Fatal(err)
			}
			buf = Append(buf[:0], b.End(), 0, c.t, &zone)
		}); n > 0 {
			t.Errorf("%v: %v allocations", c.t, n)
		}
	}
}

// Any text is refused briefly, or is a value whose spelling stands for the same value.
func FuzzParsers(f *testing.F) {
	for _, c := range spellings {
		f.Add(c.pairs[0])
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, c := range spellings {
			once, err := respell(s, c.t)
			if err != nil {
				if len(err.Error()) > 8*maxQuoted {
					t.Errorf("a long error: %v", err)
				}
			} else if twice, err := respell(once, c.t); twice != once {
				t.Errorf("%q as %v is %q, and then %q, %v", s, c.t, once, twice, err)
			}
		}
	})
}
