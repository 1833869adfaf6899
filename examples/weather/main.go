// Weather joins each flight with the latest hourly report from its airport, and
// counts the cancellations by visibility, on the day that the blizzard of February
// 2013 reached New York.
package main

import (
	"embed"
	"fmt"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/format"
	"github.com/weir/weir/join"
	_ "github.com/weir/weir/plugin/s3"
	"github.com/weir/weir/window"
)

// The samples are from nycflights13, by Hadley Wickham and RStudio (CC0). Times are in UTC.
//
//go:embed flights.csv weather.csv
var samples embed.FS

func main() { weir.Main("weather", build) }

func build(job *weir.Job) {
	// Flights come in order of actual departure, up to a day after the scheduled one.
	flights := weir.Read(job, "flights", file.Source("flights.csv", format.CSV[Flight](), file.FS(samples)),
		weir.EventTime(func(f Flight) time.Time { return f.Scheduled }, 24*time.Hour))
	reports := weir.Read(job, "reports", file.Source("weather.csv", format.CSV[Report](), file.FS(samples)),
		weir.EventTime(func(r Report) time.Time { return r.Observed }, 0))

	// Reports come on the hour, so at most one is in a flight's last 59 minutes.
	lastHour := join.Between(
		weir.KeyBy(flights, func(f Flight) string { return f.Origin }),
		weir.KeyBy(reports, func(r Report) string { return r.Origin }),
		-59*time.Minute, 0)
	departures := join.Left(lastHour, "departures", func(f Flight, r *Report) Departure {
		return Departure{Visibility: visibility(r), Cancelled: f.Delay == nil}
	})

	byVisibility := weir.KeyBy(departures, func(d Departure) string { return d.Visibility })
	totals := window.Aggregate(window.By(byVisibility, window.Global()), "totals", (*Row).Add, nil)
	rows := weir.Map(totals, func(r window.Result[string, Row]) Row { return r.Value })
	weir.Write(rows, "rows", console.Sink[Row]())
}

func visibility(r *Report) string {
	switch {
	case r == nil:
		return "unknown"
	case r.Miles < 1:
		return "under 1 mile"
	case r.Miles < 3:
		return "1 to 3 miles"
	default:
		return "3 miles or more"
	}
}

// A Flight is a scheduled departure.
type Flight struct {
	Scheduled time.Time `csv:"sched_dep"`
	Origin    string    `csv:"origin"`
	Delay     *int      `csv:"dep_delay"` // nil if cancelled
}

// A Report is the weather at an airport.
type Report struct {
	Observed time.Time `csv:"observed"`
	Origin   string    `csv:"origin"`
	Miles    float64   `csv:"visib"`
}

// A Departure is a flight with its weather.
type Departure struct {
	Visibility string
	Cancelled  bool
}

// A Row sums up the departures of one visibility.
type Row struct {
	Visibility         string
	Flights, Cancelled int
}

// Add counts one more departure.
func (r *Row) Add(d Departure) {
	r.Visibility = d.Visibility
	r.Flights++
	if d.Cancelled {
		r.Cancelled++
	}
}

func (r Row) String() string {
	return fmt.Sprintf("visibility %-15s  %3d of %3d flights cancelled (%d%%)",
		r.Visibility, r.Cancelled, r.Flights, 100*r.Cancelled/r.Flights)
}
