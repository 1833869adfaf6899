// Package calendar converts between instants, local clocks and dates. Times are microseconds since
// 1970, and nothing here knows the host's zone.
package calendar

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a static binary may find no zone files
)

// Lengths of time.
const (
	Milli  = 1000
	Second = 1000 * Milli
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// FloorDiv returns a/b rounded down, for a positive b.
func FloorDiv(a, b int64) int64 {
	if q := a / b; a%b >= 0 {
		return q
	}
	return a/b - 1
}

var offsetName = regexp.MustCompile(`^(?:GMT|UTC)?([+-])(\d\d?)(?::?([0-5]\d))?$`)

// Load returns the zone with a name such as America/New_York, or an offset such as GMT-08:00.
func Load(name string) (*time.Location, error) {
	if m := offsetName.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[2])
		minutes, _ := strconv.Atoi(m[3]) // zero if there are none
		if seconds := hours*3600 + minutes*60; hours <= 18 {
			if m[1] == "-" {
				seconds = -seconds
			}
			return time.FixedZone(fmt.Sprintf("GMT%s%02d:%02d", m[1], hours, minutes), seconds), nil
		}
	}
	if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" {
		return zone, nil
	}
	return nil, fmt.Errorf("%q is no time zone: use a name such as America/New_York, or an offset such as GMT-08:00", name)
}

// A Zone is a time zone that remembers its latest offset, so each goroutine needs its own copy.
type Zone struct {
	location         *time.Location
	from, to, offset int64
}

// In returns the zone of a location.
func In(location *time.Location) Zone { return Zone{location: location} }

// Local returns what the zone's clocks show at an instant.
func (z *Zone) Local(instant int64) int64 {
	if instant < z.from || instant >= z.to {
		z.find(instant)
	}
	return instant + z.offset
}

func (z *Zone) find(instant int64) {
	t := time.UnixMicro(instant).In(z.location)
	_, seconds := t.Zone()
	from, to := t.ZoneBounds()
	z.from, z.to, z.offset = math.MinInt64, math.MaxInt64, int64(seconds)*Second
	if !from.IsZero() {
		z.from = from.UnixMicro()
	}
	if !to.IsZero() {
		z.to = to.UnixMicro()
	}
	if z.to <= instant { // where a zone's rule applies, package time ends a leap year a day early
		z.to = (FloorDiv(instant, Day) + 1) * Day
	}
}

// Instant returns when the clocks first show local. If they skip it, the offset from before counts.
func (z *Zone) Instant(local int64) int64 {
	z.Local(local - Day)
	for local-z.offset >= z.to {
		before := z.offset
		if z.find(z.to); local-z.offset < z.from {
			return local - before
		}
	}
	return local - z.offset
}

// Last returns the last instant at which the clocks show local or less. It never falls as local rises.
func (z *Zone) Last(local int64) int64 {
	for z.Local(local + Day); local-z.offset < z.from; {
		z.find(z.from - 1)
	}
	return min(local-z.offset, z.to-1)
}
