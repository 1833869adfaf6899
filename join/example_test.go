package join_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/join"
)

// An Action is something that a user did, some minutes after the epoch.
type Action struct {
	User   string
	Minute int64
}

func readActions(job *weir.Job, name string, actions ...Action) *weir.KeyedStream[string, Action] {
	s := weir.Read(job, name, inproc.FromSlice(actions),
		weir.EventTime(func(a Action) time.Time { return time.Unix(60*a.Minute, 0) }, 0))
	return weir.KeyBy(s, func(a Action) string { return a.User })
}

// adsAndSales pairs an advertisement with the sales of the next ten minutes.
func adsAndSales(job *weir.Job) join.Interval[string, Action, Action] {
	ads := readActions(job, "ads", Action{"ada", 1}, Action{"bob", 2})
	sales := readActions(job, "sales", Action{"ada", 5}, Action{"bob", 30})
	return join.Between(ads, sales, 0, 10*time.Minute)
}

// printStream runs a job, and prints the stream that build returns.
func printStream[T any](build func(*weir.Job) *weir.Stream[T]) {
	err := weir.Run(context.Background(), "example", func(job *weir.Job) {
		weir.Write(build(job), "print", console.Sink[T]())
	}, weir.Config{Parallelism: 1, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		fmt.Println(err)
	}
}

func ExampleBetween() {
	printStream(func(job *weir.Job) *weir.Stream[int64] {
		faults := readActions(job, "faults", Action{"ada", 10})
		clicks := readActions(job, "clicks", Action{"ada", 4}, Action{"ada", 5}, Action{"ada", 9}, Action{"ada", 10})
		leadUp := join.Between(faults, clicks, -5*time.Minute, -time.Minute)
		return join.Inner(leadUp, "lead-up", func(_, click Action) int64 { return click.Minute })
	})
	// Output:
	// 5
	// 9
}

func ExampleInner() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return join.Inner(adsAndSales(job), "credit", func(ad, sale Action) string { return fmt.Sprint(ad, sale) })
	})
	// Output: {ada 1} {ada 5}
}

func ExampleLeft() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return join.Left(adsAndSales(job), "credit", func(ad Action, sale *Action) string { return fmt.Sprint(ad, sale) })
	})
	// Unordered output:
	// {ada 1} &{ada 5}
	// {bob 2} <nil>
}

func ExampleRight() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return join.Right(adsAndSales(job), "credit", func(ad *Action, sale Action) string { return fmt.Sprint(ad, sale) })
	})
	// Unordered output:
	// &{ada 1} {ada 5}
	// <nil> {bob 30}
}

func ExampleFull() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return join.Full(adsAndSales(job), "credit", func(ad, sale *Action) string { return fmt.Sprint(ad, sale) })
	})
	// Unordered output:
	// &{ada 1} &{ada 5}
	// &{bob 2} <nil>
	// <nil> &{bob 30}
}
