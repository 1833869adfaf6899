// Command myjob is a Weir job. It gives a card a reward for every $100 that it spends.
package main

import (
	"fmt"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/state"
)

const centsPerReward = 100_00

// A Payment is one use of a card.
type Payment struct {
	Card  string
	Cents int64
	At    time.Time
}

// A Reward is the Number-th that a card has earned.
type Reward struct {
	Card   string
	Number int64
}

func (r Reward) String() string { return fmt.Sprintf("%s earns reward %d", r.Card, r.Number) }

func main() { weir.Main("myjob", build) }

func build(job *weir.Job) {
	payments := weir.Read(job, "payments", madeUpPayments{},
		weir.EventTime(func(p Payment) time.Time { return p.At }, 0))
	byCard := weir.KeyBy(payments, func(p Payment) string { return p.Card })
	weir.Write(weir.Process(byCard, "spend", spend), "rewards", console.Sink[Reward]())
}

// spend declares its state, and returns the function to call for each payment.
func spend(op *weir.Operator[string, Reward]) func(Payment) error {
	total := state.NewValue[int64](op, "cents") // one for each card, kept in checkpoints
	return func(p Payment) error {
		before := total.Get()
		after := before + p.Cents
		total.Set(after)
		for n := before/centsPerReward + 1; n <= after/centsPerReward; n++ {
			op.Emit(Reward{p.Card, n})
		}
		return nil
	}
}
