// Job is what the image holds unless it is given another: it makes up payments
// without end, and prints a card's total at every thousandth of its payments.
package main

import (
	"fmt"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/generate"
	_ "github.com/weir/weir/plugin/kubernetes"
	_ "github.com/weir/weir/plugin/s3"
	"github.com/weir/weir/state"
)

type payment struct{ Card, Cents int64 }

type total struct{ Payments, Cents int64 }

func main() { weir.Main("totals", build) }

func build(job *weir.Job) {
	source := generate.Source(generate.Forever, func(i int64) payment { return payment{i % 10, i % 997} })
	payments := weir.Read(job, "payments", weir.Throttle(source, 1000))
	byCard := weir.KeyBy(payments, func(p payment) int64 { return p.Card })
	weir.Write(weir.Process(byCard, "add", add), "totals", console.Sink[string]())
}

func add(op *weir.Operator[int64, string]) func(payment) error {
	sum := state.NewValue[total](op, "total")
	return func(p payment) error {
		t := sum.Get()
		t = total{t.Payments + 1, t.Cents + p.Cents}
		if sum.Set(t); t.Payments%1000 == 0 {
			op.Emit(fmt.Sprintf("card %d: %d cents in %d payments", p.Card, t.Cents, t.Payments))
		}
		return nil
	}
}
