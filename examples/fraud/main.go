// Fraud raises an alert when a card makes a tiny payment and then, within a minute,
// a large one: a thief often tries a stolen card before using it.
//
// It shows keyed state, and a timer that removes the state when it is of no more use.
package main

import (
	"fmt"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/inproc"
	_ "github.com/weir/weir/plugin/s3"
	"github.com/weir/weir/state"
)

const (
	tiny, large = 1_00, 500_00 // in cents
	within      = time.Minute
)

func main() { weir.Main("fraud", build) }

func build(job *weir.Job) {
	payments := weir.Read(job, "payments", inproc.FromSlice(sample),
		weir.EventTime(func(p Payment) time.Time { return p.At }, 0))
	byCard := weir.KeyBy(payments, func(p Payment) string { return p.Card })
	weir.Write(weir.Process(byCard, "detect", detect), "alerts", console.Sink[Alert]())
}

func detect(op *weir.Operator[string, Alert]) func(Payment) error {
	trial := state.NewValue[Payment](op, "trial")
	forget := op.EventTimer("forget", func(time.Time) error {
		trial.Clear()
		return nil
	})
	return func(p Payment) error {
		switch {
		case p.Cents < tiny:
			trial.Set(p)
			forget.Clear()
			forget.Set(p.At.Add(within))
		case p.Cents > large:
			// The watermark runs behind the records, so the timer may be yet to fire.
			if t, ok := trial.Lookup(); ok && p.At.Sub(t.At) <= within {
				op.Emit(Alert{Trial: t, Theft: p})
			}
		}
		return nil
	}
}

// A Payment is one use of a card.
type Payment struct {
	At    time.Time
	Card  string
	Cents int64
}

// An Alert is a large payment, with the tiny one before it.
type Alert struct{ Trial, Theft Payment }

func (a Alert) String() string {
	return fmt.Sprintf("%s  card %s paid $%.2f, %v after a trial of $%.2f", a.Theft.At.Format(time.TimeOnly),
		a.Theft.Card, float64(a.Theft.Cents)/100, a.Theft.At.Sub(a.Trial.At), float64(a.Trial.Cents)/100)
}

var sample = []Payment{
	{at(0, 0), "1111", 42_50},
	{at(0, 5), "2222", 25},
	{at(0, 10), "3333", 99},
	{at(0, 20), "1111", 899_00}, // no trial
	{at(0, 35), "2222", 740_00},
	{at(1, 0), "4444", 10},
	{at(1, 40), "3333", 650_00}, // too long after its trial
	{at(1, 50), "4444", 15},
	{at(2, 10), "4444", 12_00},
	{at(2, 45), "4444", 1200_00}, // within a minute of its second trial
	{at(3, 0), "1111", 50},
}

func at(minute, second int) time.Time { return time.Date(2026, 1, 5, 9, minute, second, 0, time.UTC) }
