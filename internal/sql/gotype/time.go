package gotype

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// The seconds since 1970 of the years 0 to 9999.
const minSecond, maxSecond = -62167219200, 253402300799

func timeWriter(t types.Type) writer {
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		switch at := *(*time.Time)(p); {
		case at.IsZero():
			b.SetNull(i)
		case at.Unix() < minSecond || at.Unix() > maxSecond:
			return noFit(at, t)
		case t.Kind == types.Date:
			b.SetWord(i, calendar.FloorDiv(at.UnixMicro(), calendar.Day))
		default:
			b.SetWord(i, text.Truncate(at.UnixMicro(), t.Precision))
		}
		return nil
	}
}

func (c compiler) timeReader(t types.Type) reader {
	unit, zone := int64(1), time.UTC
	if t.Kind == types.Date {
		unit = calendar.Day
	} else if t.Kind == types.TimestampLTZ && c.zone != nil {
		zone = c.zone
	}
	return storing(func(r row.Row, i int) time.Time { return time.UnixMicro(r.Word(i) * unit).In(zone) })
}

func durationWriter(t types.Type) writer {
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		switch d := *(*time.Duration)(p); {
		case t.Kind == types.Duration:
			b.SetWord(i, d.Microseconds())
		case d < 0 || d >= 24*time.Hour:
			return noFit(d, t)
		default:
			b.SetWord(i, text.Truncate(d.Microseconds(), t.Precision))
		}
		return nil
	}
}

func readDuration(r row.Row, i int, p unsafe.Pointer) error {
	d := time.Duration(r.Word(i)) * time.Microsecond
	if d.Microseconds() != r.Word(i) {
		return noFit(fmt.Sprintf("an interval of %d days", r.Word(i)/calendar.Day), "time.Duration")
	}
	*(*time.Duration)(p) = d
	return nil
}
