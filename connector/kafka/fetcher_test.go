package kafka

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestCutLogIsReportedBeforeWhatFollowsTheCut(t *testing.T) {
	fetch := func(chunk kgo.FetchPartition) kgo.Fetch {
		return kgo.Fetch{Topics: []kgo.FetchTopic{{Topic: "t", Partitions: []kgo.FetchPartition{chunk}}}}
	}
	q, cut := &queue{wake: func() {}}, &kgo.ErrDataLoss{ConsumedTo: 3, ResetTo: 1}
	f := fetcher{queues: map[partition]*queue{{"t", 0}: q}}
	f.deliver(kgo.Fetches{
		fetch(kgo.FetchPartition{Records: []*kgo.Record{{Offset: 1}, {Offset: 2}, {Offset: 3}}}),
		fetch(kgo.FetchPartition{Err: cut}),
	})
	if len(q.chunks) != 1 || !errors.Is(q.chunks[0].Err, cut) || q.chunks[0].Records != nil {
		t.Errorf("the queue holds %+v", q.chunks)
	}
}
