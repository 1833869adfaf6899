package kafka_test

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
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
)

// A hand drives a writer as the engine would.
type hand struct {
	*testing.T
	connector.Writer[int]
	sink connector.Sink[int]
}

func openHand(t *testing.T, sink connector.Sink[int], task *connector.Task) *hand {
	t.Helper()
	w, err := sink.Open(t.Context(), task, nil)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return &hand{t, w, sink}
}

func (h *hand) write(values ...int) {
	h.Helper()
	must(h.T, h.Write(h.Context(), connector.Batch[int]{Records: values}))
}

// prepare writes values, and returns their transaction.
func (h *hand) prepare(values ...int) []byte {
	h.Helper()
	h.write(values...)
	prepared, err := h.Prepare(h.Context(), connector.Barrier{})
	must(h.T, err)
	return prepared.Transactions[0]
}

func commit(t *testing.T, sink connector.Sink[int], transactions ...[]byte) error {
	return sink.(connector.Transactional).Commit(t.Context(), transactions)
}

func idOf(t *testing.T, transaction []byte) string {
	var stored struct{ ID string }
	must(t, json.Unmarshal(transaction, &stored))
	return stored.ID
}

func TestSinkConforms(t *testing.T) {
	for name, options := range map[string][]kafka.SinkOption{"exactly once": nil, "at least once": {kafka.AtLeastOnce()}} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(b *broker) {
				// An open transaction hides those behind it in its partition, and the check
				// commits out of order. So each write of three records gets a partition.
				const partitions = 20
				topic := b.topic(partitions)
				var keys [partitions][]byte
				for i, hash := 0, kgo.StickyKeyPartitioner(nil).ForTopic(topic); slices.ContainsFunc(keys[:], func(k []byte) bool { return k == nil }); i++ {
					key := []byte{byte(i), byte(i >> 8)}
					keys[hash.Partition(&kgo.Record{Key: key}, partitions)] = key
				}
				record := func(i int) kafka.Message[int] { return kafka.Message[int]{Key: keys[(i+2)/3%partitions], Value: i} }
				must(b.T, weirtest.CheckSink(b.Context(), weirtest.SinkFixture[kafka.Message[int]]{
					Sink: func() connector.Sink[kafka.Message[int]] {
						return kafka.MessageSink(b.address, topic, numbers, options...)
					},
					Record: record, Timeout: patience,
					Visible: func() (records []kafka.Message[int], _ error) {
						for _, v := range b.visible(topic) {
							records = append(records, record(v))
						}
						return records, nil
					},
				}))
			})
		})
	}
}

func TestExpiredTransactionIsReportedLost(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		sink := func(options ...kafka.SinkOption) connector.Sink[int] {
			return kafka.Sink(b.address, topic, numbers, options...)
		}
		kept := openHand(b.T, sink(), newTask()).prepare(1)
		must(b.T, commit(b.T, sink(), kept))
		var lost []byte
		eventually(b.T, "a transaction to be prepared within its second", func() bool {
			h := openHand(b.T, sink(kafka.TransactionTimeout(time.Second)), newTask())
			_ = h.Write(b.Context(), connector.Batch[int]{Records: []int{2}}) // Prepare repeats its error
			prepared, err := h.Prepare(b.Context(), connector.Barrier{})
			lost = slices.Concat(prepared.Transactions...)
			return err == nil
		})
		b.expect(topic, 1) // by when the broker has aborted it

		must(b.T, commit(b.T, sink(), kept))
		fatal(b.T, commit(b.T, sink(), kept, lost), idOf(b.T, lost), topic, "was aborted", "kafka.AcceptLoss()")
		later := openHand(b.T, sink(), newTask()).prepare(3)
		must(b.T, commit(b.T, sink(kafka.AcceptLoss()), lost, later))
		b.expect(topic, 1, 3)
	})
}

func TestForgottenTransactionIsJudgedByTheLog(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		sink := kafka.Sink(b.address, topic, numbers)
		transaction := openHand(b.T, sink, newTask()).prepare(1)
		must(b.T, commit(b.T, sink, transaction))
		b.expect(topic, 1)
		// To the coordinator, an ID that has expired is one that it has never seen.
		forgotten := []byte(strings.Replace(string(transaction), `"id":"weir`, `"id":"expired`, 1))
		if b.fake != nil { // it goes by the producer alone
			b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.InvalidProducerIDMapping, Count: -1})
		}
		must(b.T, commit(b.T, sink, forgotten))
		b.expire(topic, 0, 2)
		fatal(b.T, commit(b.T, sink, forgotten), "may be lost", "kafka.AcceptLoss()")
	})
}

func TestLaterAbortSaysNothingOfADeletedTransaction(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		h := openHand(b.T, kafka.Sink(b.address, topic, numbers), newTask())
		first := h.prepare(0)
		must(b.T, commit(b.T, h.sink, first))
		must(b.T, commit(b.T, h.sink, h.prepare(1)))
		h.prepare(2) // with the ID of the first
		must(b.T, h.sink.(connector.Transactional).Abort(b.Context(), func(o connector.Owner) bool {
			return strings.Contains(idOf(b.T, first), o.String())
		}))
		b.expect(topic, 0, 1)
		b.expire(topic, 0, 4)
		fatal(b.T, commit(b.T, h.sink, first), "may be lost")
	})
}

func TestPreparedTransactionHasADeadline(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	h := openHand(t, kafka.Sink(b.address, b.topic(1), numbers, kafka.TransactionTimeout(10*time.Minute)), newTask())
	for v := range 2 {
		before := time.Now()
		h.write(v)
		after := time.Now()
		prepared, err := h.Prepare(t.Context(), connector.Barrier{})
		must(t, err)
		if begun := prepared.Deadline.Add(-8 * time.Minute); begun.Before(before) || begun.After(after) {
			t.Fatalf("a transaction of %v has the deadline %v", before, prepared.Deadline)
		}
	}
}

func TestTransactionNearItsTimeoutFails(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for _, interval := range []time.Duration{0, time.Millisecond} {
		for _, call := range []string{"Write", "Prepare"} {
			cases[call+" "+interval.String()] = func(t *testing.T) {
				b, task := fakeBroker(t), newTask()
				topic := b.topic(1)
				task.CheckpointInterval = interval
				h := openHand(t, kafka.Sink(b.address, topic, numbers, kafka.TransactionTimeout(time.Second)), task)
				h.write(1)
				eventually(t, "the broker to abort it", func() bool {
					ends, _ := b.admin.ListCommittedOffsets(t.Context(), topic)
					return ends[topic][0].Offset > 0
				})
				var err error
				if call == "Write" {
					err = h.Write(t.Context(), connector.Batch[int]{Records: []int{2}})
				} else {
					_, err = h.Prepare(t.Context(), connector.Barrier{})
				}
				if mentions(t, err, "Kafka aborts it after 1s"); interval == 0 {
					fatal(t, err, "execution.checkpointing.interval")
				} else {
					passing(t, err)
				}
			}
		}
	}
	together(t, cases)
}

func TestWriteGivesUpOnBrokersThatTakeNothing(t *testing.T) {
	for name, c := range map[string]struct {
		key     kmsg.Key
		err     *kerr.Error
		options []kafka.SinkOption
	}{
		"no producer":   {kmsg.InitProducerID, kerr.ConcurrentTransactions, nil},
		"full buffer":   {kmsg.Produce, kerr.NotEnoughReplicasAfterAppend, nil},
		"at least once": {kmsg.Produce, kerr.NotEnoughReplicasAfterAppend, []kafka.SinkOption{kafka.AtLeastOnce()}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := fakeBroker(t)
			h := openHand(t, kafka.Sink(b.address, b.topic(1), numbers, append(c.options, kafka.Patience(300*time.Millisecond))...), newTask())
			b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{c.key}, Err: c.err, Count: -1})
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			passing(t, h.Write(ctx, connector.Batch[int]{Records: span(0, 100_010)}), "waited 300ms")
			if ctx.Err() != nil {
				t.Error("only its context ended the write")
			}
			_, err := h.Prepare(ctx, connector.Barrier{})
			passing(t, err, "waited 300ms")
		})
	}
}

func TestTransactionTimeoutMustFit(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		write := func(timeout time.Duration) error {
			return run(b.T, config("", 1), func(job *weir.Job) {
				weir.Write(weir.Read(job, "in", inproc.FromSlice([]int{1})), "out", kafka.Sink(b.address, topic, numbers, kafka.TransactionTimeout(timeout)))
			})
		}
		fatal(b.T, write(12*time.Minute), "may wait 14m0s", "abort it after 12m0s", "execution.checkpointing.timeout")
		fatal(b.T, write(time.Hour), "transaction.max.timeout.ms")
	})
	task := newTask()
	task.CheckpointInterval, task.CheckpointTimeout = 13*time.Minute, time.Minute
	_, err := kafka.Sink(fakeBroker(t).address, "t", numbers).Open(t.Context(), task, nil)
	fatal(t, err, "a checkpoint within 12m0s", "execution.checkpointing.interval (13m0s)")
}

func TestOldCommitCannotEndALaterTransaction(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		h := openHand(b.T, kafka.Sink(b.address, topic, numbers), newTask())
		var all [][]byte
		for v := range 6 {
			next := h.prepare(v)
			// As a delayed request would, and a restore of an old snapshot.
			if v >= 2 {
				if old := all[v-2]; idOf(b.T, old) != idOf(b.T, next) {
					b.Fatalf("%s does not use the ID of %s again", next, old)
				}
				must(b.T, commit(b.T, h.sink, all[v-2]))
				open, err := b.admin.DescribeTransactions(b.Context(), idOf(b.T, next))
				if must(b.T, err); open[idOf(b.T, next)].State != "Ongoing" {
					b.Fatalf("after an old commit, the open transaction is %+v", open)
				}
			}
			must(b.T, commit(b.T, h.sink, next))
			b.expect(topic, span(0, v+1)...)
			all = append(all, next)
		}
	})
}

func TestCommitWithUnknownOutcomeCanBeRepeated(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	h := openHand(t, kafka.Sink(b.address, topic, numbers), newTask())
	first := h.prepare(0)

	ctx, giveUp := context.WithCancel(t.Context())
	held := make(chan *kmsg.EndTxnRequest, 1)
	b.fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		held <- request.(*kmsg.EndTxnRequest)
		giveUp()
		return nil, io.EOF, true
	})
	passing(t, h.sink.(connector.Transactional).Commit(ctx, [][]byte{first}))
	must(t, commit(t, h.sink, first))
	must(t, commit(t, h.sink, h.prepare(1)))
	if later := h.prepare(2); idOf(t, later) != idOf(t, first) {
		t.Fatalf("%s does not use the ID of %s again", later, first)
	}
	response, err := (<-held).RequestWith(t.Context(), b.client)
	if must(t, err); response.ErrorCode == 0 {
		t.Error("the delayed commit was accepted")
	}
	same(t, b.visible(topic), span(0, 2))
}

func TestAbandonedTransactionsAreAbortedAtOnce(t *testing.T) {
	onEach(t, func(b *broker) {
		topic, elsewhere, dir := b.topic(2), b.topic(1), b.TempDir()
		sink := func(topic string) connector.Sink[int] { return kafka.Sink(b.address, topic, numbers) }
		foreign := openHand(b.T, sink(elsewhere), newTask()).prepare(-1)
		input := b.topic(8)
		for p := range 8 {
			b.put(input, int32(p), p)
		}
		build := func(sink connector.Sink[int]) func(*weir.Job) {
			return func(job *weir.Job) {
				weir.Write(weir.Read(job, "in", kafka.Source(b.address, input, numbers)), "out", sink)
			}
		}
		// kill runs the job until it has read n records, does more, and leaves all as a SIGKILL would.
		kill := func(n int64, more func(*weir.Execution)) {
			dying := &dyingSink{Sink: sink(topic), T: b.T}
			job := start(b.T, config(dir, 8), build(dying))
			awaitRead(b.T, job, n)
			more(job)
			crash(job)
		}
		awaitOpen := func(n int) {
			eventually(b.T, "open transactions", func() bool {
				producers, err := b.admin.DescribeProducers(b.Context(), map[string]map[int32]struct{}{topic: {0: {}, 1: {}}})
				open := 0
				producers.EachProducer(func(p kadm.DescribedProducer) { open += int(min(p.CurrentTxnStartOffset+1, 1)) })
				return err == nil && open == n
			})
		}

		kill(8, func(*weir.Execution) { awaitOpen(8) }) // before the first checkpoint
		kill(8, func(job *weir.Execution) {
			must(b.T, job.Checkpoint(b.Context()))
			for p := range 8 {
				b.put(input, int32(p), 8+p)
			}
			awaitOpen(16)
		})
		same(b.T, b.visible(topic), nil)

		job := start(b.T, config(dir, 2), build(sink(topic)))
		awaitRead(b.T, job, 8)
		must(b.T, job.Stop(b.Context()))
		b.expect(topic, span(0, 16)...)
		must(b.T, commit(b.T, sink(elsewhere), foreign))
		b.expect(elsewhere, -1)
	})
}

// A dyingSink belongs to a process that is killed before it can commit or close anything.
type dyingSink struct {
	connector.Sink[int]
	*testing.T
}

func (s *dyingSink) Identity() string                       { return s.Sink.(connector.Identified).Identity() }
func (s *dyingSink) Commit(context.Context, [][]byte) error { return nil }

func (s *dyingSink) Abort(ctx context.Context, abandoned func(connector.Owner) bool) error {
	return s.Sink.(connector.Transactional).Abort(ctx, abandoned)
}

func (s *dyingSink) Open(ctx context.Context, task *connector.Task, state [][]byte) (connector.Writer[int], error) {
	w, err := s.Sink.Open(ctx, task, state)
	if err == nil {
		s.Cleanup(func() { w.Close() })
	}
	return unclosed{w}, err
}

type unclosed struct{ connector.Writer[int] }

func (unclosed) Close() error { return nil }

func TestCloseAbortsWhatIsOpen(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		w, err := kafka.Sink(b.address, topic, numbers).Open(b.Context(), newTask(), nil)
		must(b.T, err)
		must(b.T, w.Write(b.Context(), connector.Batch[int]{Records: []int{1}}))
		eventually(b.T, "the message to be sent", func() bool {
			ends, _ := b.admin.ListEndOffsets(b.Context(), topic)
			return ends[topic][0].Offset > 0
		})
		must(b.T, w.Close())
		b.expect(topic)
	})
}

func TestRejectedLastMessageFailsTheCheckpoint(t *testing.T) {
	for name, options := range map[string][]kafka.SinkOption{"exactly once": nil, "at least once": {kafka.AtLeastOnce()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, c := fakeBroker(t), config("", 1)
			topic := b.topic(1)
			delete(c.Keys, "restart-strategy.type")
			b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.UnknownServerError})
			job := start(t, c, func(job *weir.Job) {
				weir.Write(weir.Read(job, "in", inproc.FromSlice([]int{1})), "out", kafka.Sink(b.address, topic, numbers, options...))
			})
			must(t, job.Wait())
			mentions(t, job.Stats().LastFailure, topic, "UNKNOWN_SERVER_ERROR")
			b.expect(topic, 1)
		})
	}
}

func TestCheckpointWaitsForAbsentBrokers(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	h := openHand(t, kafka.Sink(b.address, topic, numbers), newTask())
	outage := b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotLeaderForPartition, Count: -1})
	h.write(1)
	var prepared connector.Prepared
	done := make(chan error, 1)
	go func() {
		var err error
		prepared, err = h.Prepare(t.Context(), connector.Barrier{})
		done <- err
	}()
	eventually(t, "a second try", func() bool { return outage.Hits() >= 2 })
	if len(done) > 0 {
		t.Fatalf("Prepare returned %v with its message undelivered", <-done)
	}
	outage.Remove()
	must(t, <-done)
	must(t, commit(t, h.sink, prepared.Transactions...))
	b.expect(topic, 1)
}

func TestMessagesThatCannotBeWritten(t *testing.T) {
	onEach(t, func(b *broker) {
		topic := b.topic(1)
		write := func(m kafka.Message[[]byte], options ...kafka.SinkOption) error {
			return run(b.T, config("", 1), func(job *weir.Job) {
				in := weir.Read(job, "in", inproc.FromSlice([]kafka.Message[[]byte]{m}))
				weir.Write(in, "out", kafka.MessageSink(b.address, "", format.JSON[[]byte](), options...))
			})
		}
		large := kafka.Message[[]byte]{Topic: topic, Value: noise(2 << 20)}
		fatal(b.T, write(large), topic, "kafka.MaxMessageBytes")
		fatal(b.T, write(large, kafka.MaxMessageBytes(4<<20), kafka.Compression("none")), topic, "max.message.bytes") // by the broker
		fatal(b.T, write(kafka.Message[[]byte]{Topic: topic, Tombstone: true}), "has no key")
		fatal(b.T, write(kafka.Message[[]byte]{Topic: topic, Time: time.Unix(-1, 0)}), "before 1970")
		fatal(b.T, write(kafka.Message[[]byte]{}), `topic ""`)
		b.expect(topic)
	})
}

// The client would report this only in the background, where a checkpoint could miss it.
func TestMessageLargerThanTheBufferFailsItsWrite(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	w, err := kafka.MessageSink(b.address, b.topic(1), numbers).Open(t.Context(), newTask(), nil)
	must(t, err)
	defer w.Close()
	err = w.Write(t.Context(), connector.Batch[kafka.Message[int]]{Records: []kafka.Message[int]{{Key: make([]byte, 32<<20)}}})
	fatal(t, err, "33554433 bytes", "kafka.MaxMessageBytes")
}

// Kafka 4 offers EndTxn 5 also at transaction.version 0, where it cannot serve it.
func TestCommitSuitsEveryTransactionVersion(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	b.fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.UnsupportedVersion, Count: -1,
		When: func(request kmsg.Request) bool { return request.GetVersion() > 4 },
	})
	h := openHand(t, kafka.Sink(b.address, topic, numbers), newTask())
	must(t, commit(t, h.sink, h.prepare(1)))
	b.expect(topic, 1)
}

// Kafka answers a commit before it writes the markers, and refuses a repeat until it has.
func TestOutputCanBeReadWhenTheJobHasEnded(t *testing.T) {
	onEach(t, func(b *broker) {
		var writing *kfake.FaultHandle
		topic := b.topic(1)
		if commits := 0; b.fake != nil {
			writing = b.fake.Fault(kfake.Fault{
				Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ConcurrentTransactions, Count: 2,
				When: func(kmsg.Request) bool { commits++; return commits > 1 },
			})
		}
		must(b.T, run(b.T, config("", 1), func(job *weir.Job) {
			weir.Write(weir.Read(job, "in", inproc.FromSlice([]int{1})), "out", kafka.Sink(b.address, topic, numbers))
		}))
		if same(b.T, b.visible(topic), []int{1}); b.fake != nil && writing.Hits() != 2 {
			b.Errorf("the job ended after %d of 2 refusals", writing.Hits())
		}
	})
}

func TestCompression(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	for code, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		topic := b.topic(1)
		must(t, run(t, config("", 1), func(job *weir.Job) {
			in := weir.Read(job, "in", inproc.FromSlice([]string{strings.Repeat("a", 1000)}))
			weir.Write(in, "out", kafka.Sink(b.address, topic, format.JSON[string](), kafka.Compression(codec)))
		}))
		b.awaitStable(topic)
		if got := b.read(topic)[0].Attrs.CompressionType(); int(got) != code {
			t.Errorf("%s gave compression %d", codec, got)
		}
	}
}

func TestSharedPrefixIsHarmless(t *testing.T) {
	onEach(t, func(b *broker) {
		left, right, prefix := b.topic(1), b.topic(1), newName()
		build := func(v int, topics ...string) func(*weir.Job) {
			return func(job *weir.Job) {
				in := weir.Read(job, "in", inproc.FromSlice([]int{v}))
				for i, topic := range topics {
					weir.Write(in, strings.Repeat("out", i+1), kafka.Sink(b.address, topic, numbers, kafka.TransactionPrefix(prefix)))
				}
			}
		}
		mentions(b.T, run(b.T, config("", 1), build(0, left, left)), "both write to", left, prefix)

		// Another job, with the same names and prefix, is between its checkpoint and its commit.
		other := kafka.Sink(b.address, left, numbers, kafka.TransactionPrefix(prefix))
		waiting := openHand(b.T, other, newTask()).prepare(1)
		if id := idOf(b.T, waiting); !strings.HasPrefix(id, prefix+".") {
			b.Errorf("the ID %q lacks the prefix", id)
		}
		dir := b.TempDir()
		must(b.T, run(b.T, config(dir, 1), build(2, left, right)))
		must(b.T, commit(b.T, other, waiting))
		b.expect(left, 1, 2)
		b.expect(right, 2)

		// A job that writes elsewhere is refused those checkpoints.
		mentions(b.T, run(b.T, config(dir, 1), build(3, right, left)), left, right)
	})
}
