package inproc_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/inproc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTask(epoch uint64) *connector.Task {
	return &connector.Task{Owner: connector.Owner{Run: "00000000000000aa", Epoch: epoch}, Logger: slog.New(slog.DiscardHandler)}
}

// A driver stands in for the engine around one reader.
type driver[T any] struct {
	connector.Reader[T]
	t     *testing.T
	woken chan struct{}
}

func open[T any](t *testing.T, src connector.Source[T], position []byte) *driver[T] {
	return openIn(t.Context(), t, newTask(1), src, position)
}

func openIn[T any](ctx context.Context, t *testing.T, task *connector.Task, src connector.Source[T], position []byte) *driver[T] {
	t.Helper()
	splits, err := src.Splits(ctx)
	must(t, err)
	if position != nil {
		splits[0].Position = position
	}
	r, err := src.Open(ctx, task, splits[0])
	must(t, err)
	t.Cleanup(func() { r.Close() })
	d := &driver[T]{Reader: r, t: t, woken: make(chan struct{}, 1)}
	if n, ok := r.(connector.Notifier); ok {
		n.Notify(func() {
			select {
			case d.woken <- struct{}{}:
			default:
			}
		})
	}
	return d
}

func (d *driver[T]) read(limit int) ([]T, error) {
	var b connector.Batch[T]
	err := d.Read(d.t.Context(), &b, limit)
	if len(b.Records) > limit {
		d.t.Fatalf("got %d records with a limit of %d", len(b.Records), limit)
	}
	return b.Records, err
}

// next never polls, so a lost wake-up is a deadlock, which synctest reports.
func (d *driver[T]) next(limit int) ([]T, error) {
	for {
		if records, err := d.read(limit); len(records) > 0 || err != nil {
			return records, err
		}
		<-d.woken
	}
}

// drain returns the remaining records, and the error if it was not io.EOF.
func (d *driver[T]) drain() ([]T, error) {
	var all []T
	for {
		records, err := d.next(7)
		all = append(all, records...)
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
	}
}

func (d *driver[T]) position() []byte {
	position, err := d.Position()
	must(d.t, err)
	return position
}

func (d *driver[T]) acknowledge(position []byte) {
	must(d.t, d.Reader.(connector.Acknowledger).Acknowledge(d.t.Context(), position))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func expectRead(d *driver[int], limit int, want ...int) {
	d.t.Helper()
	got, err := d.read(limit)
	must(d.t, err)
	expect(d.t, got, want...)
}

func expectRest(d *driver[int], want ...int) {
	d.t.Helper()
	got, err := d.drain()
	must(d.t, err)
	expect(d.t, got, want...)
}

func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func closed[T any](records ...T) chan T {
	ch := make(chan T, len(records))
	for _, record := range records {
		ch <- record
	}
	close(ch)
	return ch
}

func replayable[T any](record T) map[string]connector.Source[T] {
	return map[string]connector.Source[T]{"FromSlice": inproc.FromSlice([]T{record}), "FromChan": inproc.FromChan(closed(record))}
}

func TestReplayIsUnharmedByMutation(t *testing.T) {
	for name, src := range replayable([]int{1}) {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				d := open(t, src, nil)
				records, err := d.drain()
				must(t, err)
				expect(t, records[0], 1)
				records[0][0] = 99
				must(t, d.Close())
			}
		})
	}
}

func TestCyclicRecordIsPermanent(t *testing.T) {
	type node struct{ Next *node }
	cycle := &node{}
	cycle.Next = cycle
	sources := replayable(cycle)
	sources["FromFunc"] = inproc.FromFunc(func(_ context.Context, emit func(*node) error) error { return emit(cycle) })
	for name, src := range sources {
		if records, err := open(t, src, nil).drain(); len(records) > 0 || !connector.IsPermanent(err) {
			t.Errorf("%s: got %d records and %v", name, len(records), err)
		}
	}
}

func TestValidate(t *testing.T) {
	type validator interface{ Validate() error }
	for name, v := range map[string]validator{
		"FromChan": inproc.FromChan[int](nil).(validator),
		"Backlog":  inproc.FromChan(closed(1), inproc.Backlog(0)).(validator),
		"FromFunc": inproc.FromFunc[int](nil).(validator),
		"ToChan":   inproc.ToChan[int](nil).(validator),
		"ToFunc":   inproc.ToFunc[int](nil).(validator),
	} {
		if v.Validate() == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func FuzzPosition(f *testing.F) {
	f.Add([]byte("short"))
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x01"))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff" + newTask(1).Owner.String()))
	f.Fuzz(func(t *testing.T, saved []byte) {
		for name, src := range replayable(1) {
			r, err := src.Open(t.Context(), newTask(1), connector.Split{Position: saved})
			if err == nil {
				err = r.Read(t.Context(), new(connector.Batch[int]), 10)
			}
			if !errors.Is(err, io.EOF) && !connector.IsPermanent(err) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}
