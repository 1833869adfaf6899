package window_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/window"
)

// A Shower is some rain, a number of hours after the epoch.
type Shower struct{ Hour, Millimetres int64 }

// Showers are keyed by the town they fell on.
type Showers = weir.KeyedStream[string, Shower]

// readShowers makes a stream for one town. Its watermark is just behind its latest shower.
func readShowers(job *weir.Job, name string, showers ...Shower) *Showers {
	s := weir.Read(job, name, inproc.FromSlice(showers),
		weir.EventTime(func(s Shower) time.Time { return time.Unix(3600*s.Hour, 0) }, 0))
	return weir.KeyBy(s, func(Shower) string { return "Keswick" })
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

// rainfall describes each window with its total.
func rainfall(w window.Windows[string, Shower]) *weir.Stream[string] {
	totals := window.Aggregate(w, "rainfall",
		func(total *int64, s Shower) { *total += s.Millimetres },
		func(total *int64, more int64) { *total += more })
	return weir.Map(totals, func(r window.Result[string, int64]) string {
		if r.Start.IsZero() {
			return fmt.Sprintf("%d mm, %v", r.Value, r.Firing)
		}
		return fmt.Sprintf("hours %d to %d: %d mm, %v", r.Start.Unix()/3600, r.End.Unix()/3600, r.Value, r.Firing)
	})
}

var threeShowers = []Shower{{1, 1}, {2, 2}, {7, 4}}

func ExampleTumbling() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.Tumbling(6*time.Hour)))
	})
	// Output:
	// hours 0 to 6: 3 mm, on time
	// hours 6 to 12: 4 mm, on time
}

func ExampleSliding() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.Sliding(12*time.Hour, 6*time.Hour)))
	})
	// Output:
	// hours -6 to 6: 3 mm, on time
	// hours 0 to 12: 7 mm, on time
	// hours 6 to 18: 4 mm, on time
}

func ExampleSession() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.Session(2*time.Hour)))
	})
	// Output:
	// hours 1 to 4: 3 mm, on time
	// hours 7 to 9: 4 mm, on time
}

func ExampleDays() {
	newYork := time.FixedZone("EST", -5*3600) // time.LoadLocation gives a zone whose clocks change
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.Days(newYork)))
	})
	// Output:
	// hours -19 to 5: 3 mm, on time
	// hours 5 to 29: 4 mm, on time
}

func ExampleCount() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.Count(2)))
	})
	// Output: 3 mm, on time
}

func ExampleSlidingCount() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.SlidingCount(2, 1)))
	})
	// Output:
	// 1 mm, on time
	// 3 mm, on time
	// 6 mm, on time
}

func ExampleGlobal() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.Global()))
	})
	// Output: 7 mm, on time
}

func ExampleAssigner_Offset() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), window.Tumbling(6*time.Hour).Offset(2*time.Hour)))
	})
	// Output:
	// hours -4 to 2: 1 mm, on time
	// hours 2 to 8: 6 mm, on time
}

func ExampleAssigner_In() {
	halfDays := window.Tumbling(12 * time.Hour).In(time.FixedZone("JST", 9*3600))
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return rainfall(window.By(readShowers(job, "rain", threeShowers...), halfDays))
	})
	// Output:
	// hours -9 to 3: 3 mm, on time
	// hours 3 to 15: 4 mm, on time
}

func ExampleAfterCount() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		days := window.By(readShowers(job, "rain", threeShowers...), window.Tumbling(24*time.Hour))
		return rainfall(days.Trigger(window.AfterCount(2)))
	})
	// Output:
	// hours 0 to 24: 3 mm, early
	// hours 0 to 24: 7 mm, on time
}

// An early result covers all that has arrived by then.
func ExampleEveryEventTime() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		days := window.By(readShowers(job, "rain", Shower{1, 1}, Shower{2, 2}), window.Tumbling(24*time.Hour))
		return rainfall(days.Trigger(window.EveryEventTime(6 * time.Hour)))
	})
	// Output:
	// hours 0 to 24: 3 mm, early
	// hours 0 to 24: 3 mm, on time
}

func ExampleEveryProcessingTime() {
	in, out := make(chan Shower), make(chan string)
	run, err := weir.Start(context.Background(), "live", func(job *weir.Job) {
		showers := weir.KeyBy(weir.Read(job, "rain", inproc.FromChan(in)), func(Shower) string { return "Keswick" })
		soFar := window.By(showers, window.Global()).Trigger(window.EveryProcessingTime(time.Millisecond))
		weir.Write(rainfall(soFar), "out", inproc.ToChan(out))
	}, weir.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	in <- Shower{Millimetres: 3}
	fmt.Println(<-out)
	fmt.Println(run.Stop(context.Background()))
	// Output:
	// 3 mm, early
	// <nil>
}

func ExampleWindows_FireWhen() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		days := window.By(readShowers(job, "rain", Shower{1, 1}, Shower{2, 30}, Shower{3, 2}), window.Tumbling(24*time.Hour))
		return rainfall(days.FireWhen(func(s Shower) bool { return s.Millimetres > 25 }))
	})
	// Output:
	// hours 0 to 24: 31 mm, early
	// hours 0 to 24: 33 mm, on time
}

func ExampleWindows_Discarding() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		days := window.By(readShowers(job, "rain", threeShowers...), window.Tumbling(24*time.Hour))
		return rainfall(days.Trigger(window.AfterCount(2)).Discarding())
	})
	// Output:
	// hours 0 to 24: 3 mm, early
	// hours 0 to 24: 4 mm, on time
}

func ExampleWindows_AllowedLateness() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		showers := readShowers(job, "rain", Shower{1, 1}, Shower{7, 4}, Shower{2, 2})
		return rainfall(window.By(showers, window.Tumbling(6*time.Hour)).AllowedLateness(3 * time.Hour))
	})
	// Output:
	// hours 0 to 6: 1 mm, on time
	// hours 0 to 6: 3 mm, late
	// hours 6 to 12: 4 mm, on time
}

func ExampleWindows_LateTo() {
	printStream(func(job *weir.Job) *weir.Stream[Shower] {
		late := weir.NewSide[Shower](job, "late")
		showers := readShowers(job, "rain", Shower{1, 1}, Shower{7, 4}, Shower{2, 2})
		rainfall(window.By(showers, window.Tumbling(6*time.Hour)).LateTo(late))
		return late.Stream()
	})
	// Output: {2 2}
}

func ExampleAggregate() {
	type summary struct{ Showers, Millimetres int64 }
	add := func(total *summary, s Shower) {
		total.Showers++
		total.Millimetres += s.Millimetres
	}
	printStream(func(job *weir.Job) *weir.Stream[string] {
		days := window.By(readShowers(job, "rain", threeShowers...), window.Tumbling(24*time.Hour))
		return weir.Map(window.Aggregate(days, "daily", add, nil), func(r window.Result[string, summary]) string {
			return fmt.Sprintf("%s %s %+v", r.Key, r.Start.Format(time.DateOnly), r.Value)
		})
	})
	// Output: Keswick 1970-01-01 {Showers:3 Millimetres:7}
}

func ExampleReduce() {
	heavier := func(a, b Shower) Shower {
		if b.Millimetres > a.Millimetres {
			return b
		}
		return a
	}
	printStream(func(job *weir.Job) *weir.Stream[Shower] {
		days := window.By(readShowers(job, "rain", threeShowers...), window.Tumbling(24*time.Hour))
		return weir.Map(window.Reduce(days, "heaviest", heavier), func(r window.Result[string, Shower]) Shower { return r.Value })
	})
	// Output: {7 4}
}

func ExampleProcess() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		days := window.By(readShowers(job, "rain", threeShowers...), window.Tumbling(24*time.Hour))
		return window.Process(days, "dry spells", func(_ window.Window[string], showers []Shower, emit func(string)) error {
			for i := 1; i < len(showers); i++ {
				emit(fmt.Sprint("dry from hour ", showers[i-1].Hour, " to ", showers[i].Hour))
			}
			return nil
		})
	})
	// Output:
	// dry from hour 1 to 2
	// dry from hour 2 to 7
}

func ExampleJoin() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		forecast, actual := readShowers(job, "forecast", Shower{3, 5}), readShowers(job, "actual", threeShowers...)
		return window.Join(forecast, actual, window.Tumbling(6*time.Hour), "compare", func(f, a Shower) string {
			return fmt.Sprint("forecast ", f, ", actual ", a)
		})
	})
	// Output:
	// forecast {3 5}, actual {1 1}
	// forecast {3 5}, actual {2 2}
}

func ExampleCoGroup() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		forecast, actual := readShowers(job, "forecast", Shower{3, 5}), readShowers(job, "actual", threeShowers...)
		return window.CoGroup(forecast, actual, window.Tumbling(6*time.Hour), "compare",
			func(_ window.Window[string], f, a []Shower, emit func(string)) error {
				emit(fmt.Sprint("forecast ", f, ", actual ", a))
				return nil
			})
	})
	// Output:
	// forecast [{3 5}], actual [{1 1} {2 2}]
	// forecast [], actual [{7 4}]
}
