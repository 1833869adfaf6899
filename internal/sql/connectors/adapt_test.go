package connectors_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/weirtest"
)

// above keeps the numbers above n.
func above(source connector.Source[int], n int) connector.Source[int] {
	return table.Adapt(source, func() table.Converter[int, int] {
		return func(in, out *connector.Batch[int], _ func(int) string) error {
			for _, number := range in.Records {
				if number > n {
					out.Records = append(out.Records, number)
				}
			}
			return nil
		}
	})
}

func open(t *testing.T, source connector.Source[int]) connector.Reader[int] {
	splits, err := source.Splits(t.Context())
	must(t, err)
	r, err := source.Open(t.Context(), &connector.Task{}, splits[0])
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func is[I any](v any) bool {
	_, ok := v.(I)
	return ok
}

func TestAdaptedSourceKeepsTheContract(t *testing.T) {
	path := folder(t, "in", "1\n2\n3\n4\n5\n6\n") + "/in"
	source := func() connector.Source[int] { return above(file.Source(path, format.JSON[int]()), 3) }
	must(t, weirtest.CheckSource(t.Context(), weirtest.SourceFixture[int]{Source: source, Records: []int{4, 5, 6}}))

	r := open(t, source())
	var got []string
	for range 2 { // the first batch of two converts to nothing
		var b connector.Batch[int]
		if err := r.Read(t.Context(), &b, 2); err != io.EOF { //nolint:errorlint // as the contract says
			must(t, err)
		}
		got = append(got, fmt.Sprint(b.Records, " ", r.(connector.Locator).Locate(0)))
	}
	same(t, got, fmt.Sprintf("[4] between %s, line 3 and %[1]s, line 4", path), "[5 6] "+path+", line 5")
}

type coupled struct{ connector.Sink[int] }

func (coupled) Coupled() {}

type coupledCommitter struct {
	coupled
	connector.Transactional
}

func TestAdaptersGainAndLoseNoInterface(t *testing.T) {
	for _, source := range []connector.Source[int]{
		inproc.FromSlice([]int{1}), inproc.FromChan(make(chan int)),
		inproc.FromFunc(func(context.Context, func(int) error) error { return nil }),
	} {
		traits := func(r any) string { return fmt.Sprint(is[connector.Notifier](r), is[connector.Acknowledger](r)) }
		var got, want string
		t.Run("plain", func(t *testing.T) { want = traits(open(t, source)) })
		t.Run("adapted", func(t *testing.T) { got = traits(open(t, above(source, 0))) })
		same(t, []string{got}, want)
	}
	for _, sink := range []connector.Sink[int]{console.Sink[int](), inproc.NewCollector[int]().Sink(), coupled{}, coupledCommitter{}} {
		traits := func(s any) string { return fmt.Sprint(is[connector.Transactional](s), is[connector.Coupled](s)) }
		same(t, []string{traits(table.AdaptSink[string](sink, nil))}, traits(sink))
	}
}
