package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/format"
	"github.com/weir/weir/internal/fault"
)

const (
	defaultPrefix   = "weir"
	defaultTimeout  = 15 * time.Minute
	defaultMaxBytes = 1_000_000
)

// Sink writes records to a topic, which must exist, as messages without keys. It
// is exactly once for consumers with isolation.level=read_committed, who see the
// messages when their checkpoint has completed.
func Sink[T any](brokers, topic string, f format.Format[T], options ...SinkOption) connector.Sink[T] {
	o := newOutput(brokers, topic, options)
	if topic == "" {
		o.mistake = errors.Join(o.mistake, errors.New("the topic is empty"))
	}
	return newSink(o, f, func(record *T, _ *kgo.Record) *T { return record })
}

// MessageSink is [Sink] for whole messages. If topic is empty, each message names its own.
func MessageSink[T any](brokers, topic string, f format.Format[T], options ...SinkOption) connector.Sink[Message[T]] {
	return newSink(newOutput(brokers, topic, options), f, openMessage[T])
}

func openMessage[T any](record *Message[T], m *kgo.Record) *T {
	m.Key, m.Topic, m.Timestamp = record.Key, record.Topic, record.Time
	for _, h := range record.Headers {
		m.Headers = append(m.Headers, kgo.RecordHeader(h))
	}
	if record.Tombstone {
		return nil
	}
	return &record.Value
}

// A sink takes records of type R, with values of type T.
type sink[T, R any] struct {
	*output
	format format.Format[T]
	// unpack fills in all of a message but its value, which it returns: nil for a tombstone.
	unpack func(*R, *kgo.Record) *T
}

// newSink returns a sink that is [connector.Transactional] only if it should be.
func newSink[T, R any](o *output, f format.Format[T], unpack func(*R, *kgo.Record) *T) connector.Sink[R] {
	s := &sink[T, R]{o, f, unpack}
	if o.atLeastOnce {
		return s
	}
	return struct {
		*sink[T, R]
		committer
	}{s, committer{o}}
}

// Validate implements [connector.Validator].
func (s *sink[T, R]) Validate() error {
	_, err := s.newEncoder()
	return err
}

func (s *sink[T, R]) newEncoder() (encoder format.Encoder[T], err error) {
	if s.format == nil {
		err = errors.New("the format is nil")
	} else if encoder, err = s.format.NewEncoder(); err == nil {
		if _, headed := encoder.(format.HeaderEncoder); headed {
			err = errors.New(headerRefusal)
		}
	}
	if err = errors.Join(s.mistake, err); err != nil {
		return nil, fault.Permanentf("kafka.Sink: %w", err)
	}
	return encoder, nil
}

func (s *sink[T, R]) Open(_ context.Context, task *connector.Task, _ [][]byte) (connector.Writer[R], error) {
	encoder, err := s.newEncoder()
	if err != nil {
		return nil, err
	}
	if err := s.checkTimeout(task); err != nil {
		return nil, err
	}
	p, err := s.newProducer(task)
	if err != nil {
		return nil, err
	}
	return &writer[T, R]{producer: p, encoder: encoder, unpack: s.unpack}, nil
}

// checkTimeout refuses checkpoints that would come too late for a transaction.
func (o *output) checkTimeout(task *connector.Task) error {
	switch need := task.CheckpointInterval + task.CheckpointTimeout; {
	case o.atLeastOnce:
	case o.timeout <= need:
		return fault.Permanentf("kafka.Sink: a transaction may wait %v for its commit, and Kafka would abort it after %v; "+
			"raise kafka.TransactionTimeout, or lower execution.checkpointing.interval (%v) or execution.checkpointing.timeout (%v)",
			need, o.timeout, task.CheckpointInterval, task.CheckpointTimeout)
	case o.lifetime() <= task.CheckpointInterval:
		return fault.Permanentf("kafka.Sink: a transaction needs a checkpoint within %v; "+
			"raise kafka.TransactionTimeout, or lower execution.checkpointing.interval (%v)", o.lifetime(), task.CheckpointInterval)
	}
	return nil
}

// lifetime is how long a transaction may wait for a checkpoint. By default, the rest
// of the timeout outlasts a stuck write, which keeps the subtask from committing.
func (o *output) lifetime() time.Duration { return o.timeout - o.timeout/5 }

// An output is the part of a sink that needs no record type.
type output struct {
	*cluster
	topic       string
	codec       kgo.CompressionCodec
	maxBytes    int
	patience    time.Duration // deliveryPatience, except in tests
	atLeastOnce bool
	mistake     error

	tuned   bool // one of these was given
	prefix  string
	timeout time.Duration

	pools idPools
}

func newOutput(brokers, topic string, options []SinkOption) *output {
	o := &output{
		topic: topic, codec: kgo.SnappyCompression(), maxBytes: defaultMaxBytes, patience: deliveryPatience,
		prefix: defaultPrefix, timeout: defaultTimeout,
	}
	note := func(err error) { o.mistake = errors.Join(o.mistake, err) }
	if o.cluster, o.mistake = newCluster(brokers); topic != "" {
		note(checkName("topic", topic))
	}
	for _, option := range options {
		if option != nil {
			note(option.applyToOutput(o))
		}
	}
	if o.atLeastOnce && (o.tuned || o.acceptsLoss) {
		note(errors.New("an AtLeastOnce sink has no transactions, so the options for them would have no effect"))
	}
	return o
}

// Identity implements [connector.Identified].
func (o *output) Identity() string {
	identity := "Kafka topic " + o.topic
	if o.topic == "" {
		identity = "the Kafka topics that messages name"
	}
	if o.prefix != defaultPrefix {
		identity += fmt.Sprintf(" with the transaction prefix %s", o.prefix)
	}
	return identity
}

// Claim implements [connector.Claimer]. A topic may have many writers, so it need only exist.
func (o *output) Claim(ctx context.Context, _ func(run string) bool) error {
	if o.topic == "" {
		return nil
	}
	_, err := o.require(ctx, []string{o.topic})
	return err
}
