// Package kafka reads and writes topics of Apache Kafka 3.0 or later, exactly once.
//
// [Source] and [Sink] deal in the values of messages. [MessageSource] and
// [MessageSink] deal in a [Message], which has the key, headers and position too.
// All take the brokers as a list with commas, such as "kafka1:9092,kafka2:9092".
//
// A source keeps its offsets in checkpoints, and joins no group. It reads only
// committed messages, and never passes over one that Kafka has lost unless it has
// [AcceptLoss].
//
// A sink writes one transaction for each subtask and checkpoint. The checkpoint holds
// the transaction's IDs, so any process can commit it, and more than once. An ID names
// the attempt that made it, so a restart can tell what was abandoned, and is used
// again only after its transaction was committed.
package kafka

import (
	"cmp"
	"fmt"
	"regexp"
	"time"
)

// A Message is a value with all that Kafka keeps beside it.
type Message[T any] struct {
	// Key chooses the partition, as it does in Kafka's Java client. Messages with
	// a nil key are spread over all partitions.
	Key   []byte
	Value T
	// Tombstone marks a message without a value, which deletes its key from a
	// compacted topic.
	Tombstone bool
	Headers   []Header
	// Time is the message's timestamp. For zero, a sink uses the time of writing.
	Time time.Time
	// Topic is where the message was read. A sink without a topic of its own
	// writes the message there.
	Topic string
	// Partition and Offset are where the message was read. A sink ignores them.
	Partition int32
	Offset    int64
}

// A Header is a named value beside a message. Names may repeat.
type Header struct {
	Key   string
	Value []byte
}

// A partition names one partition of a topic.
type partition struct {
	topic  string
	number int32
}

func (p partition) String() string { return fmt.Sprintf("topic %q, partition %d", p.topic, p.number) }

func (p partition) place(offset int64) string { return fmt.Sprintf("%v, offset %d", p, offset) }

func (p partition) compare(q partition) int {
	return cmp.Or(cmp.Compare(p.topic, q.topic), cmp.Compare(p.number, q.number))
}

// legalName is Kafka's rule for the names of topics.
var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkName(kind, name string) error {
	if !legalName.MatchString(name) {
		return fmt.Errorf("the %s %q is not 1 to 249 letters, digits, dots, hyphens and underscores", kind, name)
	}
	return nil
}

// headerRefusal is what is wrong with a format whose files begin with a header.
const headerRefusal = "the format has a header line, which messages lack; for CSV, give format.NoHeader()"
