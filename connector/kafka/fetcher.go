package kafka

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/connector"
)

const (
	// queueDepth is how many responses may wait for one partition's reader. Each
	// holds about 1 MiB before decompression.
	queueDepth = 2
	// holdUp is how long a full queue may keep the other partitions waiting.
	holdUp = 50 * time.Millisecond
	// fetchWait is how long a broker may hold a fetch for which it has nothing. A
	// partition that is added or resumed waits for the next.
	fetchWait = 250 * time.Millisecond
	// quietTime is how long a subtask gets nothing before it asks whether its bounded
	// partitions have anything left, and endPatience how long it then waits for answers.
	quietTime, endPatience = 2 * fetchWait, 5 * time.Second
	// longSilence is how long a partition gives nothing before the brokers are asked why.
	longSilence = 30 * time.Second
)

// A fetcher is the one consumer of a subtask. It fills a queue for each partition,
// so that the engine can read them at different speeds.
type fetcher struct {
	in      *input
	client  *kgo.Client
	group   *groupCommitter // nil without a group
	extents atlas           // as last seen; only the subtask's goroutine uses it
	users   int             // guarded by the input's fetchersMu
	stop    context.CancelFunc
	done    chan struct{}
	drained chan struct{} // a full queue has room again

	mu     sync.Mutex
	queues map[partition]*queue
	// interrupt ends the poll that is under way.
	interrupt context.CancelFunc
}

type queue struct {
	chunks []kgo.FetchPartition
	paused bool
	seekTo *position // to be done by the fetcher, which alone knows that no old response is under way
	wake   func()

	next, end int64 // the offsets after the last message fetched, and at which reading stops
	topicID   string
}

// fetcherOf returns the task's fetcher, which the caller must leave.
func (in *input) fetcherOf(task *connector.Task) (*fetcher, error) {
	in.fetchersMu.Lock()
	defer in.fetchersMu.Unlock()
	if f := in.fetchers[task]; f != nil {
		f.users++
		return f, nil
	}
	shared, err := in.acquire()
	if err != nil {
		return nil, err
	}
	client, err := in.connect(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(fetchWait), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.WithPools(new(messagePool)),
		kgo.KeepControlRecords(), // a position must pass the marker that ends a transaction
	)
	if err != nil {
		in.release()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	f := &fetcher{
		in: in, client: client, users: 1, stop: stop, done: make(chan struct{}), drained: make(chan struct{}, 1),
		extents: atlas{}, queues: map[partition]*queue{},
	}
	if in.group != "" {
		f.group = startGroupCommitter(shared, in.group, task.Logger)
	}
	in.fetchers[task] = f
	go f.run(ctx, task.Logger)
	return f, nil
}

func (in *input) leave(task *connector.Task) {
	in.fetchersMu.Lock()
	f := in.fetchers[task]
	f.users--
	last := f.users == 0
	if last {
		delete(in.fetchers, task)
	}
	in.fetchersMu.Unlock()
	if !last {
		return
	}
	f.stop()
	<-f.done
	f.client.Close()
	if f.group != nil {
		f.group.close()
	}
	in.release()
}

func (f *fetcher) run(ctx context.Context, logger *slog.Logger) {
	defer close(f.done)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { f.watch(ctx, logger) })
	for ctx.Err() == nil {
		poll, cancel := context.WithTimeout(ctx, quietTime)
		f.applySeeks(cancel)
		switch fetches := f.client.PollFetches(poll); {
		case errors.Is(fetches.Err0(), context.Canceled):
		case errors.Is(fetches.Err0(), context.DeadlineExceeded):
			f.findEnds(ctx)
		default:
			f.deliver(fetches)
		}
		cancel()
		f.awaitRoom(ctx)
	}
}

func (f *fetcher) applySeeks(interrupt context.CancelFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.interrupt = interrupt
	for p, q := range f.queues {
		if at := q.seekTo; at != nil {
			q.seekTo, q.paused, q.next, q.end = nil, false, at.Offset, at.end()
			f.client.RemoveConsumePartitions(p.set())
			f.consume(p, *at)
		}
	}
}

func (f *fetcher) deliver(fetches kgo.Fetches) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The client lists the news of a cut log behind the messages that it has fetched since.
	fetches.EachError(func(topic string, number int32, err error) {
		if _, cut := errors.AsType[*kgo.ErrDataLoss](err); cut {
			f.queues[partition{topic, number}].add(kgo.FetchPartition{Err: err})
		}
	})
	fetches.EachPartition(func(chunk kgo.FetchTopicPartition) {
		if chunk.Partition >= 0 && chunk.Topic != "" {
			f.queues[partition{chunk.Topic, chunk.Partition}].add(chunk.FetchPartition)
			return
		}
		for p, q := range f.queues { // an error of a whole topic, or of the client
			if chunk.Topic == "" || chunk.Topic == p.topic {
				q.add(chunk.FetchPartition)
			}
		}
	})
}

func (q *queue) add(chunk kgo.FetchPartition) {
	if q == nil || q.seekTo != nil || len(chunk.Records) == 0 && chunk.Err == nil {
		return
	}
	if n := len(q.chunks); n == 0 || q.chunks[n-1].Err == nil { // nothing is read past an error
		if q.chunks = append(q.chunks, chunk); len(chunk.Records) > 0 {
			q.next = max(q.next, chunk.Records[len(chunk.Records)-1].Offset+1)
		}
		q.wake()
	}
}

// findEnds ends the bounded partitions that have only aborted or compacted messages left.
// No message may ever follow those to show a reader that it is past its end, so one is made up.
func (f *fetcher) findEnds(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	for p, q := range f.waiting() {
		if q.end == math.MaxInt64 {
			continue
		}
		var chunk kgo.FetchPartition
		switch m, err := f.in.findFirst(ctx, p, q.next, q.end, true, func(*kgo.Record) bool { return true }); {
		case errors.Is(err, kerr.OffsetOutOfRange):
			chunk.Err = kerr.OffsetOutOfRange
		case connector.IsPermanent(err): // any other failure is for watch to report, if it lasts
			chunk.Err = err
		case err == nil && m == nil:
			chunk.Records = []*kgo.Record{{Offset: q.end}}
		}
		f.add(p, chunk)
	}
}

func (f *fetcher) add(p partition, chunk kgo.FetchPartition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queues[p].add(chunk)
}

// waiting returns copies of the empty queues that have yet to reach an end.
func (f *fetcher) waiting() map[partition]queue {
	f.mu.Lock()
	defer f.mu.Unlock()
	waiting := map[partition]queue{}
	for p, q := range f.queues {
		if len(q.chunks) == 0 && q.next < q.end {
			waiting[p] = *q
		}
	}
	return waiting
}

// awaitRoom waits for the full queues, and pauses those that are not being read.
// Pausing at once would be simpler, but it throws fetched data away, and makes a
// busy partition wait out the fetch of a quiet one.
func (f *fetcher) awaitRoom(ctx context.Context) {
	timeout := time.After(holdUp)
	for f.eachFull(func(partition, *queue) {}) {
		select {
		case <-f.drained:
		case <-timeout:
			f.eachFull(func(p partition, q *queue) {
				q.paused = true
				f.client.PauseFetchPartitions(p.set())
			})
		case <-ctx.Done():
			return
		}
	}
}

// eachFull visits the queues that are full and not paused, and reports whether there are any.
func (f *fetcher) eachFull(visit func(partition, *queue)) (found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for p, q := range f.queues {
		if len(q.chunks) >= queueDepth && !q.paused {
			visit(p, q)
			found = true
		}
	}
	return found
}

func (p partition) set() map[string][]int32 { return map[string][]int32{p.topic: {p.number}} }

// assign starts fetching p. Wake is called whenever there is more to take.
func (f *fetcher) assign(p partition, at position, wake func()) {
	f.mu.Lock()
	f.queues[p] = &queue{wake: wake, next: at.Offset, end: at.end(), topicID: at.TopicID}
	f.mu.Unlock()
	f.consume(p, at)
}

// seek fetches p from another position, after an error has been taken from its queue.
func (f *fetcher) seek(p partition, at position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queues[p].chunks, f.queues[p].seekTo = nil, &at
	f.interrupt()
}

func (f *fetcher) consume(p partition, at position) {
	f.client.ResumeFetchPartitions(p.set()) // a pause outlasts the partition's removal
	f.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{p.topic: {p.number: kgo.NewOffset().At(at.Offset).WithEpoch(at.Epoch)}})
}

func (f *fetcher) unassign(p partition) {
	f.mu.Lock()
	delete(f.queues, p)
	f.mu.Unlock()
	f.client.RemoveConsumePartitions(p.set())
}

// take returns the next response for p, which is empty if there is none.
func (f *fetcher) take(p partition) (chunk kgo.FetchPartition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	q := f.queues[p]
	if q == nil || len(q.chunks) == 0 {
		return chunk
	}
	chunk, q.chunks[0] = q.chunks[0], kgo.FetchPartition{}
	if q.chunks = q.chunks[1:]; q.paused {
		q.paused = false
		f.client.ResumeFetchPartitions(p.set())
	}
	select {
	case f.drained <- struct{}{}:
	default:
	}
	return chunk
}
