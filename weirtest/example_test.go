package weirtest_test

import (
	"context"
	"fmt"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirtest"
)

func ExampleCheckSource() {
	words := []string{"a", "b", "c"}
	err := weirtest.CheckSource(context.Background(), weirtest.SourceFixture[string]{
		Source:  func() connector.Source[string] { return inproc.FromSlice(words) },
		Records: words,
	})
	fmt.Println(err)
	// Output: <nil>
}

func ExampleCheckSink() {
	collector := inproc.NewCollector[int]()
	err := weirtest.CheckSink(context.Background(), weirtest.SinkFixture[int]{
		Sink:    collector.Sink,
		Record:  func(i int) int { return i },
		Visible: func() ([]int, error) { return collector.Records(), nil },
	})
	fmt.Println(err)
	// Output: <nil>
}
