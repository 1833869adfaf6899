package async_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/async"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/inproc"
)

var quiet = weir.Config{Parallelism: 1, Logger: slog.New(slog.DiscardHandler)}

// city stands for a call to a remote service.
func city(_ context.Context, airport string) (string, error) {
	name, ok := map[string]string{"JFK": "New York", "LHR": "London"}[airport]
	if !ok {
		return "", weir.Permanent(errors.New("no such airport"))
	}
	return name, nil
}

// printCities looks airports up, and prints the results.
func printCities(airports []string, fetch func(context.Context, string) (string, error), options ...async.Option) {
	err := weir.Run(context.Background(), "example", func(job *weir.Job) {
		cities := async.Lookup(weir.Read(job, "airports", inproc.FromSlice(airports)), "cities", strings.ToUpper, fetch, options...)
		weir.Write(cities, "print", console.Sink[async.Result[string, string]]())
	}, quiet)
	if err != nil {
		fmt.Println(err)
	}
}

func ExampleLookup() {
	build := func(job *weir.Job) {
		airports := weir.Read(job, "airports", inproc.FromSlice([]string{"lhr", "jfk"}))
		cities := async.Lookup(airports, "cities", strings.ToUpper, city, async.Concurrency(20), async.Timeout(time.Second))
		lines := weir.Map(cities, func(r async.Result[string, string]) string { return r.Record + " is in " + r.Value })
		weir.Write(lines, "print", console.Sink[string]())
	}
	if err := weir.Run(context.Background(), "cities", build, weir.Config{Parallelism: 1}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// lhr is in London
	// jfk is in New York
}

func ExampleUnordered() {
	printCities([]string{"lhr", "jfk"}, city, async.Unordered())
	// Unordered output:
	// {lhr London fetched }
	// {jfk New York fetched }
}

func ExampleRetry() {
	var calls atomic.Int64
	flaky := func(ctx context.Context, airport string) (string, error) {
		if calls.Add(1) < 3 {
			return "", errors.New("busy")
		}
		return city(ctx, airport)
	}
	printCities([]string{"lhr"}, flaky, async.Retry(5, time.Millisecond))
	fmt.Println(calls.Load(), "calls")
	// Output:
	// {lhr London fetched }
	// 3 calls
}

func ExampleCache() {
	var calls atomic.Int64
	counted := func(ctx context.Context, airport string) (string, error) {
		calls.Add(1)
		return city(ctx, airport)
	}
	printCities([]string{"lhr", "LHR"}, counted, async.Cache(10_000, time.Hour))
	fmt.Println(calls.Load(), "call")
	// Output:
	// {lhr London fetched }
	// {LHR London fetched }
	// 1 call
}

func ExampleKeepFailed() {
	printCities([]string{"xyz", "jfk"}, city, async.KeepFailed())
	// Output:
	// {xyz  failed no such airport}
	// {jfk New York fetched }
}
