package console_test

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/console"
)

func write[T any](sink connector.Sink[T], records ...T) error {
	ctx := context.Background()
	w, err := sink.Open(ctx, &connector.Task{}, nil)
	if err != nil {
		return err
	}
	// There is no Prepare or Close: lines must not wait for them.
	return w.Write(ctx, connector.Batch[T]{Records: records})
}

type alert struct {
	Card  string
	Cents int
}

// This sink is made before the example replaces os.Stdout.
var alerts = console.Sink[alert]()

func Example() {
	_ = write(alerts, alert{"4111", 250}, alert{"5500", 99}) // as weir.Write would
	// Output:
	// {4111 250}
	// {5500 99}
}

func TestLinesStayWhole(t *testing.T) {
	const copies, width = 200, 1000 // several flushes in each batch
	var out bytes.Buffer
	var wg sync.WaitGroup
	letters := []string{"a", "b", "c", "d"}
	for _, letter := range letters {
		wg.Go(func() {
			lines := strings.Fields(strings.Repeat(strings.Repeat(letter, width)+" ", copies))
			if err := write(console.Sink[string](console.To(&out)), lines...); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	counts := map[string]int{}
	for line := range strings.Lines(out.String()) {
		counts[line]++
	}
	for _, letter := range letters {
		if got := counts[strings.Repeat(letter, width)+"\n"]; got != copies {
			t.Errorf("got %d whole lines of %s, want %d", got, letter, copies)
		}
	}
}

func TestClosedOutputEndsTheJob(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := write(console.Sink[int](console.To(w)), 1); !connector.IsPermanent(err) {
		t.Errorf("got %v, want a permanent error", err)
	}
}

func TestNilWriterIsRefused(t *testing.T) {
	if console.Sink[int](console.To(nil)).(interface{ Validate() error }).Validate() == nil {
		t.Error("accepted")
	}
}
