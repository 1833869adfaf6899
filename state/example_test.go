package state_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/state"
)

// A Sale is an amount that a shop took, some hours after the epoch.
type Sale struct {
	Shop   string
	Hour   int64
	Amount int
}

// A Till is an operator over sales, keyed by shop, that emits nothing.
type Till = weir.Operator[string, struct{}]

// overSales runs an operator over the given sales.
func overSales(sales []Sale, setup func(*Till) func(Sale) error) {
	err := weir.Run(context.Background(), "example", func(job *weir.Job) {
		s := weir.Read(job, "sales", inproc.FromSlice(sales),
			weir.EventTime(func(s Sale) time.Time { return time.Unix(3600*s.Hour, 0) }, 0))
		weir.Process(weir.KeyBy(s, func(s Sale) string { return s.Shop }), "till", setup)
	}, weir.Config{Parallelism: 1, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		fmt.Println(err)
	}
}

var threeSales = []Sale{{"north", 1, 30}, {"south", 1, 5}, {"north", 2, 10}}

func ExampleNewValue() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		total := state.NewValue[int](op, "total")
		return func(s Sale) error {
			total.Set(total.Get() + s.Amount)
			fmt.Println(op.Key(), total.Get())
			return nil
		}
	})
	// Output:
	// north 30
	// south 5
	// north 40
}

func ExampleNewList() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		amounts := state.NewList[int](op, "amounts")
		return func(s Sale) error {
			amounts.Add(s.Amount)
			fmt.Println(op.Key(), slices.Collect(amounts.All()))
			return nil
		}
	})
	// Output:
	// north [30]
	// south [5]
	// north [30 10]
}

func ExampleNewMap() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		byHour := state.NewMap[int64, int](op, "by hour")
		return func(s Sale) error {
			byHour.Set(s.Hour, byHour.Get(s.Hour)+s.Amount)
			fmt.Println(op.Key(), maps.Collect(byHour.All()))
			return nil
		}
	})
	// Output:
	// north map[1:30]
	// south map[1:5]
	// north map[1:30 2:10]
}

func ExampleNewSortedMap() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		hourOf := state.NewSortedMap[int, int64](op, "hour by amount")
		return func(s Sale) error {
			if amount, hour, ok := hourOf.Ceiling(s.Amount); ok {
				fmt.Println(op.Key(), "beat", s.Amount, "with", amount, "in hour", hour)
			}
			hourOf.Set(s.Amount, s.Hour)
			return nil
		}
	})
	// Output: north beat 10 with 30 in hour 1
}

func ExampleNewReducing() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		best := state.NewReducing(op, "best", func(a, b int) int { return max(a, b) })
		return func(s Sale) error {
			best.Add(s.Amount)
			fmt.Println(op.Key(), best.Get())
			return nil
		}
	})
	// Output:
	// north 30
	// south 5
	// north 30
}

func ExampleNewAggregating() {
	type mean struct{ Sum, Count int }
	overSales(threeSales, func(op *Till) func(Sale) error {
		average := state.NewAggregating(op, "average", func(m *mean, s Sale) {
			m.Sum += s.Amount
			m.Count++
		})
		return func(s Sale) error {
			average.Add(s)
			m := average.Get()
			fmt.Println(op.Key(), m.Sum/m.Count)
			return nil
		}
	})
	// Output:
	// north 30
	// south 5
	// north 20
}

// Sales that wait for a batch to fill survive a failure, in whichever subtask.
func ExampleNewSplitList() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		batch := state.NewSplitList[int](op, "batch")
		flush := func() error {
			fmt.Println(slices.Collect(batch.All()))
			batch.Clear()
			return nil
		}
		op.OnEnd(flush)
		return func(s Sale) error {
			if batch.Add(s.Amount); batch.Len() < 2 {
				return nil
			}
			return flush()
		}
	})
	// Output:
	// [30 5]
	// [10]
}

// After a restore, each subtask knows the latest hour that any of them had seen.
func ExampleNewUnionList() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		var latest int64
		saved := state.NewUnionList[int64](op, "latest")
		op.OnInitialize(func(bool) error {
			for hour := range saved.All() {
				latest = max(latest, hour)
			}
			return nil
		})
		op.OnSnapshot(func(uint64) error { saved.Set([]int64{latest}); return nil })
		op.OnEnd(func() error { fmt.Println("up to hour", latest); return nil })
		return func(s Sale) error { latest = max(latest, s.Hour); return nil }
	})
	// Output: up to hour 2
}

// To fill the map from a stream, use weir.Broadcast.
func ExampleNewBroadcast() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		targets := state.NewBroadcast[string, int](op, "targets")
		op.OnInitialize(func(restored bool) error {
			if !restored {
				targets.Set("north", 20)
			}
			return nil
		})
		return func(s Sale) error {
			if s.Amount < targets.Get(s.Shop) {
				fmt.Println(s.Shop, "fell short in hour", s.Hour)
			}
			return nil
		}
	})
	// Output: north fell short in hour 2
}

// Each shop is greeted at most once a day, and the state holds only one day's shops.
func ExampleTTL() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		greeted := state.NewValue[bool](op, "greeted", state.TTL(24*time.Hour))
		return func(Sale) error {
			if !greeted.Get() {
				fmt.Println("good morning,", op.Key())
				greeted.Set(true)
			}
			return nil
		}
	})
	// Output:
	// good morning, north
	// good morning, south
}

// A shop is forgotten only after a day in which nothing was read or written for it.
func ExampleRefreshOnRead() {
	overSales(threeSales, func(op *Till) func(Sale) error {
		first := state.NewValue[int](op, "first", state.TTL(24*time.Hour), state.RefreshOnRead())
		return func(s Sale) error {
			if amount, ok := first.Lookup(); ok {
				fmt.Println(op.Key(), "began with", amount)
			} else {
				first.Set(s.Amount)
			}
			return nil
		}
	})
	// Output: north began with 30
}

func ExampleEventTimeTTL() {
	overSales([]Sale{{"north", 1, 30}, {"north", 3, 10}}, func(op *Till) func(Sale) error {
		recent := state.NewList[int](op, "recent", state.EventTimeTTL(4*time.Hour))
		report := op.EventTimer("report", func(time.Time) error {
			fmt.Println(slices.Collect(recent.All()))
			return nil
		})
		return func(s Sale) error {
			recent.Add(s.Amount)
			report.Set(op.Time().Add(3 * time.Hour))
			return nil
		}
	})
	// Output:
	// [30 10]
	// [10]
}

func ExampleCodec() {
	asText := state.Codec("fraction",
		func(data []byte, r *big.Rat) ([]byte, error) { return r.AppendText(data) },
		func(data []byte) (*big.Rat, error) {
			r := new(big.Rat)
			return r, r.UnmarshalText(data)
		})
	overSales(threeSales, func(op *Till) func(Sale) error {
		third := state.NewValue[*big.Rat](op, "third", asText)
		return func(s Sale) error {
			third.Set(big.NewRat(int64(s.Amount), 3))
			fmt.Println(op.Key(), third.Get().RatString())
			return nil
		}
	})
	// Output:
	// north 10
	// south 5/3
	// north 10/3
}
