package kafka_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/format"
	"github.com/weir/weir/weirtest"
	"github.com/weir/weir/window"
)

func TestSourceConforms(t *testing.T) {
	for name, bounded := range map[string]bool{"bounded": true, "endless": false} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(b *broker) {
				topic := b.topic(2)
				b.put(topic, 0, 1)
				b.begin(topic, -1)(kgo.TryAbort)
				b.begin(topic, 2, 3)(kgo.TryCommit)
				b.put(topic, 1, 4)
				b.awaitStable(topic)
				var options []kafka.SourceOption
				fixture := weirtest.SourceFixture[int]{
					Source:  func() connector.Source[int] { return kafka.Source(b.address, topic, numbers, options...) },
					Records: span(1, 5), Timeout: patience,
				}
				if bounded {
					options = append(options, kafka.Bounded())
				} else {
					fixture.Add = func() (int, error) {
						return 5, b.client.ProduceSync(b.Context(), messages(topic, 1, 5)...).FirstErr()
					}
				}
				must(b.T, weirtest.CheckSource(b.Context(), fixture))
			})
		})
	}
}

func TestBoundedTopicEndsInAMarker(t *testing.T) {
	onEach(t, func(b *broker) {
		committed, aborted, empty, out := b.topic(2), b.topic(1), b.topic(1), b.topic(1)
		b.begin(committed, span(0, 10)...)(kgo.TryCommit)
		b.put(aborted, 0, 10)
		b.begin(aborted, -1)(kgo.TryAbort)
		b.awaitStable(committed)
		b.awaitStable(aborted)
		c := config("", 2)
		must(b.T, run(b.T, c, func(job *weir.Job) {
			in := weir.Read(job, "in", kafka.Source(b.address, committed+", "+aborted+","+empty, numbers, kafka.Bounded()), weir.SourceTime[int](time.Hour))
			each := window.By(weir.KeyBy(in, func(v int) int { return v }), window.Tumbling(24*time.Hour))
			sums := window.Aggregate(each, "sum", func(sum *int, v int) { *sum += v }, nil)
			weir.Write(weir.Map(sums, func(r window.Result[int, int]) int { return r.Value }), "out", kafka.Sink(b.address, out, numbers))
		}))
		b.expect(out, span(0, 11)...)
	})
}

func TestBoundedSourceStopsAtAnOpenTransaction(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		b.put(topic, 0, 1)
		end := b.begin(topic, 2)
		b.put(topic, 0, 3)
		same(b.T, readAll(b.T, kafka.Source(b.address, topic, numbers, kafka.Bounded())), []int{1})
		end(kgo.TryAbort)
	})
}

// As at the end of a compacted topic, the client passes the last offsets without a word.
func TestBoundedSourceEndsWhereNoMessageIs(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		b.put(topic, 0, 1)
		endFirst, endSecond := b.begin(topic, -1), b.begin(topic, -2)
		endFirst(kgo.TryAbort) // its marker lies beyond the end
		eventually(b.T, "the abort", func() bool {
			ends, _ := b.admin.ListCommittedOffsets(b.Context(), topic)
			return ends[topic][0].Offset == 2
		})
		same(b.T, readAll(b.T, kafka.Source(b.address, topic, numbers, kafka.Bounded())), []int{1})
		if ends, _ := b.admin.ListCommittedOffsets(b.Context(), topic); ends[topic][0].Offset != 2 {
			b.Fatal("the source waited for the open transaction to time out")
		}
		endSecond(kgo.TryAbort)
	})
}

func TestStartBeyondAnOpenTransaction(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	end := b.begin(topic, 0)
	b.put(topic, 0, 1, 2)
	// A consumer that has yet to learn of the partition asks where it ends, and starts no later.
	surveyed, asked := false, make(chan struct{}, 1)
	b.fake.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp == -1 && !surveyed {
			surveyed = true
			b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: topic, Err: kerr.LeaderNotAvailable})
		}
		return nil, nil, false
	})
	b.fake.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.DropControl()
		asked <- struct{}{}
		return nil, nil, false
	})
	r, err := kafka.Source(b.address, topic, numbers).Open(t.Context(), newTask(), connector.Split{ID: topic + "/0", Position: []byte(`{"offset":2,"epoch":-1}`)})
	must(t, err)
	defer r.Close()
	eventually(t, "a fetch", func() bool { return len(asked) > 0 })
	end(kgo.TryCommit)
	got, err := take(t, r, 1)
	must(t, err)
	same(t, got, []int{2})
}

func TestStart(t *testing.T) {
	onEach(t, func(b *broker) {
		topic, group, base := b.topic(2), newName(), time.Now().Add(-time.Minute)
		records := append(messages(topic, 0, 0, 1, 2, 3), messages(topic, 1, 4)...)
		for i, r := range records {
			r.Timestamp = base.Add(time.Duration(i%4) * time.Second)
			b.send(r)
		}
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, 3, -1)
		eventually(b.T, "a commit", func() bool { return b.admin.CommitAllOffsets(b.Context(), group, offsets) == nil })
		for _, c := range []struct {
			options []kafka.SourceOption
			want    []int
		}{
			{[]kafka.SourceOption{kafka.StartAtEarliest()}, span(0, 5)},
			{[]kafka.SourceOption{kafka.StartAtLatest()}, nil},
			{[]kafka.SourceOption{kafka.StartAtTime(base.Add(2 * time.Second))}, []int{2, 3}},
			{[]kafka.SourceOption{kafka.StartAtCommitted(), kafka.Group(group)}, []int{3, 4}},
			{[]kafka.SourceOption{kafka.StartAtCommitted(), kafka.Group(newName())}, span(0, 5)},
		} {
			same(b.T, readAll(b.T, kafka.Source(b.address, topic, numbers, append(c.options, kafka.Bounded())...)), c.want)
		}
	})
}

func TestGroupGetsTheOffsetsOfCompletedCheckpoints(t *testing.T) {
	onEach(t, func(b *broker) {
		topic, group := b.topic(1), newName()
		offset := func() int64 {
			found, _ := b.admin.FetchOffsets(b.Context(), group)
			o, _ := found.Lookup(topic, 0)
			return o.At
		}
		b.put(topic, 0, 1, 2)
		job := start(b.T, config("", 1), collect(kafka.Source(b.address, topic, numbers, kafka.Group(group)), inproc.NewCollector[int]()))
		awaitRead(b.T, job, 2)
		must(b.T, job.Checkpoint(b.Context()))
		eventually(b.T, "offset 2", func() bool { return offset() == 2 })
		b.put(topic, 0, 3)
		awaitRead(b.T, job, 3)
		if got := offset(); got != 2 {
			b.Fatalf("before the next checkpoint the group is at %d", got)
		}
		must(b.T, job.Stop(b.Context()))
		if got := offset(); got != 3 {
			b.Fatalf("after the stop the group is at %d", got)
		}
	})
}

func TestMessages(t *testing.T) {
	onEach(t, func(b *broker) {
		from, to, at := b.topic(1), b.topic(1), time.Now().Truncate(time.Millisecond).UTC()
		want := []kafka.Message[int]{
			{Key: []byte("k"), Value: 7, Headers: []kafka.Header{{"a", []byte("1")}, {"a", nil}, {"b", []byte{}}}},
			{Key: []byte("k"), Tombstone: true},
			{Key: []byte{}, Value: 8},
			{Value: 9},
		}
		for i := range want {
			want[i].Topic, want[i].Time, want[i].Offset = from, at, int64(i)
		}
		pipe := func(source connector.Source[kafka.Message[int]], topic string) {
			must(b.T, run(b.T, config("", 1), func(job *weir.Job) {
				weir.Write(weir.Read(job, "in", source), "out", kafka.MessageSink(b.address, topic, numbers))
			}))
		}
		pipe(inproc.FromSlice(want), "")
		b.awaitStable(from)
		pipe(kafka.MessageSource(b.address, from, numbers, kafka.Bounded()), to)
		b.awaitStable(to)
		for i := range want {
			want[i].Topic = to
		}
		if got := readAll(b.T, kafka.MessageSource(b.address, to, numbers, kafka.Bounded())); !reflect.DeepEqual(got, want) {
			b.Errorf("got %+v, want %+v", got, want)
		}
		if tombstone := b.read(to)[1]; tombstone.Value != nil {
			b.Errorf("the tombstone has the value %q", tombstone.Value)
		}
		same(b.T, readAll(b.T, kafka.Source(b.address, to, numbers, kafka.Bounded())), []int{7, 8, 9})
	})
}

func TestDiscoveryReadsEachPartitionOnce(t *testing.T) {
	onEach(t, func(b *broker) {
		family, dir, out := newName(), b.TempDir(), inproc.NewCollector[int]()
		first := b.create(family+"-1", 1)
		b.put(first, 0, -1)
		b.put(b.create("x"+family+"-1", 1), 0, -2)
		if b.fake != nil {
			b.fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				b.fake.SleepControl(func() { time.Sleep(15 * time.Millisecond) }) // longer than the interval
				return nil, nil, false
			})
		}
		build := collect(kafka.Source(b.address, family+`-\d`, numbers,
			kafka.Pattern(), kafka.StartAtLatest(), kafka.DiscoverEvery(10*time.Millisecond)), out)
		grow := func(to int) {
			answers, err := b.admin.UpdatePartitions(b.Context(), to, first)
			must(b.T, errors.Join(err, answers.Error()))
			b.awaitPartitions(first, to)
			b.client.PurgeTopicsFromClient(first)
			b.put(first, int32(to-1), to)
		}

		job := start(b.T, config(dir, 2), build)
		b.put(first, 0, 1)
		grow(2)
		awaitRead(b.T, job, 2)
		must(b.T, job.Checkpoint(b.Context()))
		grow(3) // found and read, but in no checkpoint
		b.put(b.create(family+"-2", 1), 0, 5)
		awaitRead(b.T, job, 4)
		crash(job)
		grow(4) // while the job is down

		job = start(b.T, config(dir, 3), build)
		awaitRead(b.T, job, 3)
		must(b.T, job.Stop(b.Context()))
		same(b.T, out.Records(), span(1, 6))
	})
}

func TestBadMessages(t *testing.T) {
	onEach(t, func(b *broker) {
		topic, out, dead := b.topic(1), b.topic(1), b.topic(1)
		b.send(messages(topic, 0, 1)[0], &kgo.Record{Topic: topic, Value: []byte("{\xff")}, messages(topic, 0, 2)[0])
		place := fmt.Sprintf("topic %q, partition 0, offset 1", topic)
		read := func(job *weir.Job) *weir.Stream[int] {
			return weir.Read(job, "in", kafka.Source(b.address, topic, numbers, kafka.Bounded()))
		}

		restarting := config("", 1)
		delete(restarting.Keys, "restart-strategy.type")
		job := start(b.T, restarting, func(job *weir.Job) { weir.Write(read(job), "out", inproc.NewCollector[int]().Sink()) })
		if bad, ok := errors.AsType[*connector.RecordError](job.Wait()); !ok || bad.Place != place || job.Stats().Restarts > 0 {
			b.Fatalf("the job ended with %v after %d restarts", job.Wait(), job.Stats().Restarts)
		}

		kept := inproc.NewCollector[int]()
		job = start(b.T, config("", 1), func(job *weir.Job) { weir.Write(read(job).SkipBad(), "out", kept.Sink()) })
		must(b.T, job.Wait())
		if same(b.T, kept.Records(), []int{1, 2}); job.Stats().Bad != 1 {
			b.Errorf("%d records were counted as bad", job.Stats().Bad)
		}

		// A crash before the checkpoint must not repeat the dead letter.
		letters, dir := format.JSON[connector.Bad](), b.TempDir()
		build := func(job *weir.Job) {
			side := weir.NewSide[connector.Bad](job, "bad")
			weir.Write(weir.Read(job, "in", kafka.Source(b.address, topic, numbers)).BadTo(side), "out", kafka.Sink(b.address, out, numbers))
			weir.Write(side.Stream(), "dead", kafka.Sink(b.address, dead, letters))
		}
		job = start(b.T, config(dir, 1), build)
		eventually(b.T, "the dead letter to be sent", func() bool {
			ends, _ := b.admin.ListEndOffsets(b.Context(), dead)
			return ends[dead][0].Offset > 0
		})
		crash(job)
		job = start(b.T, config(dir, 1), build)
		awaitRead(b.T, job, 2)
		must(b.T, job.Stop(b.Context()))
		b.expect(out, 1, 2)
		b.awaitStable(dead)
		got := readAll(b.T, kafka.Source(b.address, dead, letters, kafka.Bounded()))
		if len(got) != 1 || got[0].Place != place || string(got[0].Data) != "{\xff" || !strings.Contains(got[0].Error, "UTF-8") {
			b.Errorf("the dead letters are %q", got)
		}
	})
}

// flaky is a format whose decoders are unavailable once.
type flaky struct {
	format.Format[int]
	format.Decoder[int]
	failed *atomic.Bool
}

func (f flaky) NewDecoder() (_ format.Decoder[int], err error) {
	f.Decoder, err = f.Format.NewDecoder()
	return f, err
}

func (f flaky) Decode(data []byte, record *int) error {
	if !f.failed.Swap(true) {
		return fmt.Errorf("the registry is %w", format.ErrUnavailable)
	}
	return f.Decoder.Decode(data, record)
}

func TestUnavailableDecoderLosesNothing(t *testing.T) {
	t.Parallel()
	b, out := fakeBroker(t), inproc.NewCollector[int]()
	topic, c := b.topic(1), config("", 1)
	b.put(topic, 0, 1, 2)
	delete(c.Keys, "restart-strategy.type")
	source := kafka.Source(b.address, topic, format.Format[int](flaky{Format: numbers, failed: new(atomic.Bool)}), kafka.Bounded())
	must(t, run(t, c, func(job *weir.Job) { weir.Write(weir.Read(job, "in", source).SkipBad(), "out", out.Sink()) }))
	same(t, out.Records(), []int{1, 2})
}

func TestEachPartitionHasItsOwnWatermark(t *testing.T) {
	t.Parallel()
	b, out := fakeBroker(t), inproc.NewCollector[window.Result[int, int]]()
	topic := b.topic(2)
	build := func(timing weir.Timing[int]) func(*weir.Job) {
		return func(job *weir.Job) {
			in := weir.Read(job, "in", kafka.Source(b.address, topic, numbers), timing)
			tens := window.By(weir.KeyBy(in, func(int) int { return 0 }), window.Tumbling(10*time.Second))
			weir.Write(window.Aggregate(tens, "count", func(n *int, _ int) { *n++ }, nil), "out", out.Sink())
		}
	}
	counts := func(job *weir.Execution, want ...int) {
		t.Helper()
		eventually(t, "windows", func() bool {
			b.put(topic, 0, 95) // so that this one is never idle for long
			must(t, job.Checkpoint(t.Context()))
			return len(out.Records()) >= len(want)
		})
		var got []int
		for _, r := range out.Records() {
			got = append(got, r.Value)
		}
		same(t, got, want)
	}
	timing, dir := weir.EventTime(func(v int) time.Time { return time.Unix(int64(v), 0) }, 0), t.TempDir()

	b.put(topic, 0, 1, 21, 95)
	job := start(t, config(dir, 1), build(timing))
	awaitRead(t, job, 3)
	b.put(topic, 1, 2, 3, 15) // far behind, and not late
	counts(job, 3)
	must(t, job.Stop(t.Context()))

	job = start(t, config(dir, 1), build(timing.IdleAfter(20*time.Millisecond)))
	counts(job, 3, 1, 1)
}

func TestUnreadPartitionHoldsUpNoOther(t *testing.T) {
	onEach(t, func(b *broker) {
		const n = 12
		topic := b.topic(2)
		for v := range n {
			for p := range int32(2) { // a response has room for only one or two
				b.send(&kgo.Record{Topic: topic, Partition: p, Value: []byte(fmt.Sprint(v)), Key: noise(500 << 10)})
			}
		}
		readers := openAll(b.T, kafka.Source(b.address, topic, numbers))
		for _, r := range readers {
			got, err := take(b.T, r, n)
			if must(b.T, err); !reflect.DeepEqual(got, span(0, n)) {
				b.Fatalf("got %v", got)
			}
		}
	})
}

func TestOversizedAndTimelessMessagesAreBad(t *testing.T) {
	t.Parallel()
	b, dead := fakeBroker(t), inproc.NewCollector[connector.Bad]()
	topic := newName()
	must(t, b.fake.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "20000000"}))
	b.client = b.connect(kgo.ProducerBatchMaxBytes(20 << 20))
	b.send(&kgo.Record{Topic: topic, Value: make([]byte, 16<<20+1)})
	b.put(topic, 0, 1, 0)
	must(t, run(t, config("", 1), func(job *weir.Job) {
		side := weir.NewSide[connector.Bad](job, "bad")
		timing := weir.EventTime(func(v int) time.Time { return time.Time{}.Add(time.Duration(v) * time.Hour) }, 0)
		in := weir.Read(job, "in", kafka.Source(b.address, topic, numbers, kafka.Bounded()), timing).BadTo(side)
		weir.Write(in, "out", inproc.NewCollector[int]().Sink())
		weir.Write(side.Stream(), "dead", dead.Sink())
	}))
	var got []string
	for _, bad := range dead.Records() {
		got = append(got, bad.Place+": "+bad.Error)
	}
	if len(got) != 2 || !strings.Contains(got[0], "offset 0: its value has 16777217 bytes") || !strings.Contains(got[1], "offset 2") {
		t.Errorf("the bad records are %q", got)
	}
}
