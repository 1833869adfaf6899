package weir_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/state"
)

// oneSubtask keeps the examples' output in order, and free of logs.
var oneSubtask = weir.Config{Parallelism: 1, Logger: slog.New(slog.DiscardHandler)}

// printStream runs a job, and prints the stream that build returns.
func printStream[T any](build func(*weir.Job) *weir.Stream[T]) {
	err := weir.Run(context.Background(), "example", func(job *weir.Job) {
		weir.Write(build(job), "print", console.Sink[T]())
	}, oneSubtask)
	if err != nil {
		fmt.Println(err)
	}
}

// readValues makes a stream without event time.
func readValues[T any](job *weir.Job, name string, values ...T) *weir.Stream[T] {
	return weir.Read(job, name, inproc.FromSlice(values))
}

// A Ping is a sign of life from a host, some seconds after the epoch.
type Ping struct {
	Host   string
	Second int64
}

func (p Ping) Key() string { return p.Host }

func (p Ping) Time() time.Time { return time.Unix(p.Second, 0) }

func ExampleRun() {
	build := func(job *weir.Job) {
		words := weir.Read(job, "words", inproc.FromSlice([]string{"mill", "race"}))
		weir.Write(weir.Map(words, strings.ToUpper), "print", console.Sink[string]())
	}
	if err := weir.Run(context.Background(), "shout", build, weir.Config{Parallelism: 1}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// MILL
	// RACE
}

func ExampleStart() {
	in, out := make(chan int), make(chan int)
	run, err := weir.Start(context.Background(), "square", func(job *weir.Job) {
		numbers := weir.Read(job, "in", inproc.FromChan(in))
		weir.Write(weir.Map(numbers, func(n int) int { return n * n }), "out", inproc.ToChan(out))
	}, oneSubtask)
	if err != nil {
		fmt.Println(err)
		return
	}
	in <- 7
	fmt.Println(<-out)
	fmt.Println(run.Stop(context.Background()), run.Stats().Written)
	// Output:
	// 49
	// <nil> 1
}

func ExampleRead() {
	printStream(func(job *weir.Job) *weir.Stream[Ping] {
		pings := inproc.FromSlice([]Ping{{"a", 10}, {"b", 8}})
		return weir.Read(job, "pings", pings, weir.EventTime(Ping.Time, 5*time.Second).IdleAfter(time.Minute))
	})
	// Output:
	// {a 10}
	// {b 8}
}

func ExampleThrottle() {
	printStream(func(job *weir.Job) *weir.Stream[int] {
		return weir.Read(job, "numbers", weir.Throttle(inproc.FromSlice([]int{1, 2}), 1000))
	})
	// Output:
	// 1
	// 2
}

func ExampleWrite() {
	results := inproc.NewCollector[int]()
	err := weir.Run(context.Background(), "collect", func(job *weir.Job) {
		weir.Write(readValues(job, "numbers", 1, 2, 3), "results", results.Sink())
	}, oneSubtask)
	fmt.Println(results.Records(), err)
	// Output: [1 2 3] <nil>
}

func ExampleMap() {
	printStream(func(job *weir.Job) *weir.Stream[int] {
		return weir.Map(readValues(job, "words", "weir", "sluice"), func(word string) int { return len(word) })
	})
	// Output:
	// 4
	// 6
}

func ExampleTryMap() {
	printStream(func(job *weir.Job) *weir.Stream[int] {
		return weir.TryMap(readValues(job, "texts", "007", "+42"), func(text string) (int, error) {
			n, err := strconv.Atoi(text)
			return n, weir.Permanent(err) // a restart would meet the same text
		})
	})
	// Output:
	// 7
	// 42
}

func ExamplePermanent() {
	err := weir.Run(context.Background(), "parse", func(job *weir.Job) {
		numbers := weir.TryMap(readValues(job, "texts", "seven"), func(text string) (int, error) {
			n, err := strconv.Atoi(text)
			return n, weir.Permanent(err)
		})
		weir.Write(numbers, "print", console.Sink[int]())
	}, oneSubtask)
	fmt.Println(errors.Is(err, strconv.ErrSyntax))
	// Output: true
}

func ExampleFilter() {
	printStream(func(job *weir.Job) *weir.Stream[int] {
		return weir.Filter(readValues(job, "numbers", 1, 2, 3, 4), func(n int) bool { return n%2 == 0 })
	})
	// Output:
	// 2
	// 4
}

func ExampleFlatMap() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return weir.FlatMap(readValues(job, "lines", "still waters", ""), func(line string, emit func(string)) {
			for word := range strings.FieldsSeq(line) {
				emit(word)
			}
		})
	})
	// Output:
	// still
	// waters
}

func ExampleRebalance() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		words := readValues(job, "words", "a", "b", "c") // one split, so one subtask reads it
		return weir.Map(weir.Rebalance(words).Parallelism(3), strings.ToUpper).Parallelism(3)
	})
	// Unordered output:
	// A
	// B
	// C
}

func ExampleUnion() {
	printStream(func(job *weir.Job) *weir.Stream[int] {
		return weir.Union(readValues(job, "odd", 1, 3), readValues(job, "even", 2))
	})
	// Unordered output:
	// 1
	// 2
	// 3
}

func ExampleKeyBy() {
	type shape struct {
		Initial byte
		Length  int
	}
	printStream(func(job *weir.Job) *weir.Stream[string] {
		words := readValues(job, "words", "weir", "dam")
		byShape := weir.KeyBy(words, func(word string) shape { return shape{word[0], len(word)} })
		return weir.Process(byShape, "show", func(op *weir.Operator[shape, string]) func(string) error {
			return func(word string) error {
				op.Emit(fmt.Sprintf("%s has the key %c%d", word, op.Key().Initial, op.Key().Length))
				return nil
			}
		})
	})
	// Output:
	// weir has the key w4
	// dam has the key d3
}

func ExampleProcess() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		byWord := weir.KeyBy(readValues(job, "words", "ebb", "flow", "Ebb"), strings.ToLower)
		return weir.Process(byWord, "count", func(op *weir.Operator[string, string]) func(string) error {
			count := state.NewValue[int](op, "count")
			return func(string) error {
				count.Set(count.Get() + 1)
				op.Emit(fmt.Sprint(op.Key(), " ", count.Get()))
				return nil
			}
		})
	})
	// Output:
	// ebb 1
	// flow 1
	// ebb 2
}

// Either stream may deliver first, so the operator treats both alike.
func ExampleProcess2() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		paid := weir.KeyBy(readValues(job, "paid", "kettle", "teapot"), strings.ToLower)
		packed := weir.KeyBy(readValues(job, "packed", "teapot", "mug"), strings.ToLower)
		return weir.Process2(paid, packed, "ship", func(op *weir.Operator[string, string]) (func(string) error, func(string) error) {
			halfway := state.NewValue[bool](op, "halfway")
			step := func(order string) error {
				if halfway.Get() {
					op.Emit("ship the " + order)
					halfway.Clear()
				} else {
					halfway.Set(true)
				}
				return nil
			}
			return step, step
		})
	})
	// Output: ship the teapot
}

func ExampleProcessUnkeyed() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		return weir.ProcessUnkeyed(readValues(job, "words", "a", "b"), "frame", func(op *weir.Subtask[string]) func(string) error {
			op.OnOpen(func(context.Context) error { op.Emit("open"); return nil })
			op.OnEnd(func() error { op.Emit("end"); return nil })
			return func(word string) error { op.Emit(word); return nil }
		})
	})
	// Output:
	// open
	// a
	// b
	// end
}

func ExampleOperator_EventTimer() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		pings := weir.Read(job, "pings", inproc.FromSlice([]Ping{{"a", 1}, {"b", 2}, {"a", 5}}), weir.EventTime(Ping.Time, 0))
		return weir.Process(weir.KeyBy(pings, Ping.Key), "watch", func(op *weir.Operator[string, string]) func(Ping) error {
			silence := op.EventTimer("silence", func(at time.Time) error {
				op.Emit(fmt.Sprint(op.Key(), " is silent at ", at.Unix()))
				return nil
			})
			return func(Ping) error {
				silence.Clear()
				silence.Set(op.Time().Add(10 * time.Second))
				return nil
			}
		})
	})
	// Output:
	// b is silent at 12
	// a is silent at 15
}

func ExampleOperator_ProcessingTimer() {
	in, out := make(chan string), make(chan string)
	run, err := weir.Start(context.Background(), "remind", func(job *weir.Job) {
		tasks := weir.KeyBy(weir.Read(job, "tasks", inproc.FromChan(in)), strings.ToLower)
		reminders := weir.Process(tasks, "remind", func(op *weir.Operator[string, string]) func(string) error {
			remind := op.ProcessingTimer("remind", func(time.Time) error {
				op.Emit("time to " + op.Key())
				return nil
			})
			return func(string) error {
				remind.Set(op.Now().Add(time.Millisecond))
				return nil
			}
		})
		weir.Write(reminders, "reminders", inproc.ToChan(out))
	}, oneSubtask)
	if err != nil {
		fmt.Println(err)
		return
	}
	in <- "open the sluice"
	fmt.Println(<-out)
	close(in) // only now, since these timers end with the input
	fmt.Println(run.Wait())
	// Output:
	// time to open the sluice
	// <nil>
}

func ExampleNewSide() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		rejects := weir.NewSide[string](job, "rejects")
		weir.ProcessUnkeyed(readValues(job, "texts", "1", "two", "3"), "parse", func(op *weir.Subtask[int]) func(string) error {
			reject := rejects.Emitter(op)
			return func(text string) error {
				if n, err := strconv.Atoi(text); err == nil {
					op.Emit(n)
				} else {
					reject(text)
				}
				return nil
			}
		})
		return rejects.Stream()
	})
	// Output: two
}

func ExampleBroadcast() {
	printStream(func(job *weir.Job) *weir.Stream[string] {
		stopWords := weir.Broadcast(readValues(job, "stop words", "the", "of"), "stop words",
			func(set *state.Broadcast[string, bool], word string) error {
				set.Set(word, true)
				return nil
			}).LoadFirst()
		words := readValues(job, "words", "the", "head", "of", "water")
		return weir.ProcessUnkeyed(words, "sift", func(op *weir.Subtask[string]) func(string) error {
			stop := stopWords.View(op)
			return func(word string) error {
				if !stop.Get(word) {
					op.Emit(word)
				}
				return nil
			}
		})
	})
	// Output:
	// head
	// water
}

func ExampleAssignTime() {
	printStream(func(job *weir.Job) *weir.Stream[time.Time] {
		pings := weir.AssignTime(readValues(job, "pings", Ping{"a", 90}), "time", weir.EventTime(Ping.Time, 0))
		return weir.ProcessUnkeyed(pings, "when", func(op *weir.Subtask[time.Time]) func(Ping) error {
			return func(Ping) error { op.Emit(op.Time()); return nil }
		})
	})
	// Output: 1970-01-01 00:01:30 +0000 UTC
}

// Here one host keeps the time for all, so a ping from before its last is late.
func ExampleTiming_Watermarks() {
	timing := weir.EventTime(Ping.Time, 0).Watermarks(func() func(Ping, time.Time) time.Time {
		return func(p Ping, at time.Time) time.Time {
			if p.Host != "clock" {
				return time.Time{}
			}
			return at
		}
	})
	printStream(func(job *weir.Job) *weir.Stream[Ping] {
		pings := weir.Read(job, "pings", inproc.FromSlice([]Ping{{"a", 9}, {"b", 1}, {"clock", 5}, {"c", 2}}), timing)
		return weir.ProcessUnkeyed(pings, "late", func(op *weir.Subtask[Ping]) func(Ping) error {
			return func(p Ping) error {
				if !op.Time().After(op.Watermark()) {
					op.Emit(p)
				}
				return nil
			}
		})
	})
	// Output: {c 2}
}

func ExampleSubtask_Metric() {
	run, err := weir.Start(context.Background(), "measure", func(job *weir.Job) {
		weir.ProcessUnkeyed(readValues(job, "words", "weir", "dam"), "measure", func(op *weir.Subtask[string]) func(string) error {
			letters := op.Metric("letters")
			return func(word string) error { letters.Add(int64(len(word))); return nil }
		})
	}, oneSubtask)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(run.Wait(), run.Stats().Metrics["measure"]["letters"])
	// Output: <nil> 7
}
