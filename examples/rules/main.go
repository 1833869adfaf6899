// Rules checks orders against spending limits that change while the job runs.
//
// The rules are broadcast to every subtask. Two streams arrive in no fixed order, so
// each order waits until the watermark shows that all rules up to its time are in.
// That makes the result the same in every run.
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

func main() { weir.Main("rules", build) }

func build(job *weir.Job) {
	changes := weir.Read(job, "rules", inproc.FromSlice(sampleRules),
		weir.EventTime(func(r Rule) time.Time { return r.From }, 0))
	limits := weir.Broadcast(changes, "limits", func(byCategory *state.Broadcast[string, []Rule], r Rule) error {
		byCategory.Set(r.Category, append(byCategory.Get(r.Category), r))
		return nil
	})

	orders := weir.Read(job, "orders", inproc.FromSlice(sampleOrders),
		weir.EventTime(func(o Order) time.Time { return o.At }, 0))
	byBuyer := weir.KeyBy(orders, func(o Order) string { return o.Buyer })

	breaches := weir.Process(byBuyer, "check", func(op *weir.Operator[string, Breach]) func(Order) error {
		rules := limits.View(op)
		waiting := state.NewMap[time.Time, []Order](op, "waiting")
		check := op.EventTimer("check", func(at time.Time) error {
			for _, o := range waiting.Get(at) {
				if r, ok := inForce(rules.Get(o.Category), at); ok && o.Dollars > r.Limit {
					op.Emit(Breach{o, r})
				}
			}
			waiting.Delete(at)
			return nil
		})
		return func(o Order) error {
			waiting.Set(op.Time(), append(waiting.Get(op.Time()), o))
			check.Set(op.Time())
			return nil
		}
	})
	weir.Write(breaches, "breaches", console.Sink[Breach]())
}

// inForce returns the last rule of a history that had begun by a given time.
func inForce(history []Rule, at time.Time) (rule Rule, ok bool) {
	for _, r := range history {
		if !r.From.After(at) {
			rule, ok = r, true
		}
	}
	return rule, ok
}

// A Rule limits the orders of one category, until the next rule for it.
type Rule struct {
	From     time.Time
	Category string
	Limit    int
}

// An Order is one purchase.
type Order struct {
	At              time.Time
	Buyer, Category string
	Dollars         int
}

// A Breach is an order over its limit.
type Breach struct {
	Order Order
	Rule  Rule
}

func (b Breach) String() string {
	return fmt.Sprintf("%s  %s spent $%d on %s, over the limit of $%d set at %s", b.Order.At.Format("15:04"),
		b.Order.Buyer, b.Order.Dollars, b.Order.Category, b.Rule.Limit, b.Rule.From.Format("15:04"))
}

var sampleRules = []Rule{
	{at(9), "travel", 500},
	{at(12), "meals", 50},
	{at(14), "travel", 1000},
}

var sampleOrders = []Order{
	{at(10), "ada", "travel", 800},
	{at(11), "bob", "meals", 90}, // before there is a limit
	{at(12), "eve", "meals", 75},
	{at(13), "bob", "travel", 300},
	{at(15), "ada", "travel", 800}, // the limit has been raised
	{at(16), "bob", "travel", 1400},
}

func at(hour int) time.Time { return time.Date(2026, 1, 5, hour, 0, 0, 0, time.UTC) }
