// Sessions groups each user's page views into visits, which end after half an hour
// of silence. A view that arrives out of order can join two visits into one.
package main

import (
	"fmt"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/inproc"
	_ "github.com/weir/weir/plugin/s3"
	"github.com/weir/weir/window"
)

const gap = 30 * time.Minute

func main() { weir.Main("sessions", build) }

func build(job *weir.Job) {
	views := weir.Read(job, "views", inproc.FromSlice(sample),
		weir.EventTime(func(v View) time.Time { return v.At }, time.Hour))
	byUser := weir.KeyBy(views, func(v View) string { return v.User })
	sessions := window.Aggregate(window.By(byUser, window.Session(gap)), "sessions", (*Activity).Add, (*Activity).Merge)
	visits := weir.Map(sessions, func(s window.Result[string, Activity]) Visit {
		return Visit{User: s.Key, First: s.Start, Last: s.End.Add(-gap), Activity: s.Value}
	})
	weir.Write(visits, "visits", console.Sink[Visit]())
}

// A View is one page that a user saw.
type View struct {
	At         time.Time
	User, Page string
}

// Activity sums up some views.
type Activity struct {
	Views  int
	Bought bool
}

// Add counts one more view.
func (a *Activity) Add(v View) { a.Merge(Activity{Views: 1, Bought: v.Page == "/checkout"}) }

// Merge takes in the activity of a session that has joined this one.
func (a *Activity) Merge(other Activity) {
	a.Views += other.Views
	a.Bought = a.Bought || other.Bought
}

// A Visit is one session of a user.
type Visit struct {
	User        string
	First, Last time.Time
	Activity
}

func (v Visit) String() string {
	line := fmt.Sprintf("%s  %s to %s  %d views", v.User, v.First.Format("15:04"), v.Last.Format("15:04"), v.Views)
	if v.Bought {
		line += ", and a purchase"
	}
	return line
}

var sample = []View{
	{at(9, 0), "ada", "/"},
	{at(9, 2), "bob", "/"},
	{at(9, 5), "ada", "/kettles"},
	{at(9, 10), "bob", "/teapots"},
	{at(9, 55), "ada", "/checkout"},
	{at(9, 30), "ada", "/basket"}, // delayed, and it bridges her silence
	{at(11, 0), "bob", "/teapots"},
	{at(11, 4), "bob", "/basket"},
	{at(11, 6), "bob", "/checkout"},
	{at(14, 0), "ada", "/orders"},
	{at(14, 1), "ada", "/help"},
}

func at(hour, minute int) time.Time { return time.Date(2026, 1, 5, hour, minute, 0, 0, time.UTC) }
