package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/fault"
)

const (
	// deliveryPatience is how long a barrier may wait for acknowledgements, and a write
	// for room for its next progressBytes.
	deliveryPatience = 2 * time.Minute
	progressBytes    = 1 << 20
	// A producer holds at most this much that is not acknowledged, and then blocks.
	maxBufferedBytes    = 32 << 20
	maxBufferedMessages = 100_000
)

// A producer sends the messages of one subtask.
//
// A client can have only one transaction, and the next begins before the last is
// committed. So each transaction has a client of its own, which is closed at the
// barrier; the commit needs only the IDs, and any client can send it.
type producer struct {
	*output
	ids *idPool // nil without transactions

	life context.Context // of its clients
	quit context.CancelFunc

	client   *kgo.Client // nil until there is something to send
	open     transaction
	begun    time.Time
	finished bool // the last barrier has passed

	mu      sync.Mutex
	failure error       // the first; it sticks, since later messages must not pass a gap
	last    *kgo.Record // the latest to be acknowledged
}

func (o *output) newProducer(task *connector.Task) (*producer, error) {
	if _, err := o.acquire(); err != nil { // so that commits find a connection
		return nil, err
	}
	p := &producer{output: o}
	p.life, p.quit = context.WithCancel(context.Background())
	if !o.atLeastOnce {
		p.ids = o.pools.add(o.prefix, task)
	}
	return p, nil
}

func (p *producer) begin(ctx context.Context) (err error) {
	options := []kgo.Opt{
		kgo.ProducerBatchCompression(p.codec), kgo.ProducerBatchMaxBytes(int32(p.maxBytes)),
		kgo.MaxBufferedBytes(maxBufferedBytes), kgo.MaxBufferedRecords(maxBufferedMessages),
		kgo.StopProducerOnDataLossDetected(), kgo.WithContext(p.life),
	}
	if p.ids == nil {
		p.client, err = p.connect(options...)
		return err
	}
	p.open = transaction{ID: p.ids.take()}
	if p.client, err = p.connect(append(options, kgo.TransactionalID(p.open.ID), kgo.TransactionTimeout(p.timeout))...); err != nil {
		return err
	}
	if p.open.Producer, p.open.Epoch, err = p.client.ProducerID(ctx); err == nil {
		p.begun, err = time.Now(), p.client.BeginTransaction()
	}
	if errors.Is(err, kerr.InvalidTransactionTimeout) {
		err = fmt.Errorf("raise the brokers' transaction.max.timeout.ms to %v, or lower kafka.TransactionTimeout: %w", p.timeout, err)
	}
	if err != nil {
		return p.fail(fmt.Errorf("begin transaction %q: %w", p.open.ID, err))
	}
	return nil
}

// produce notes for itself the failures that keep a message out of the client's buffer: its size, and
// the end of ctx. The client reports those in the background, and Flush does not wait for that.
func (p *producer) produce(ctx context.Context, messages []kgo.Record) error {
	watchdog := time.AfterFunc(p.patience, p.giveUp)
	defer watchdog.Stop()
	if p.client == nil && len(messages) > 0 {
		if err := p.begin(ctx); err != nil {
			return err
		}
	} else if err := p.checkAge(); err != nil {
		return err
	}
	now, acknowledge, taken := time.Now(), p.acknowledge, 0
	for i := range messages {
		m := &messages[i]
		if m.Timestamp.IsZero() {
			m.Timestamp = now
		}
		size := sizeOf(m)
		if size > p.maxBytes {
			acknowledge(m, kerr.MessageTooLarge)
			break
		}
		p.client.Produce(ctx, m, acknowledge)
		if taken += size; taken >= progressBytes {
			taken = 0
			watchdog.Reset(p.patience)
		}
	}
	return p.fail(ctx.Err())
}

// giveUp ends a write that is stuck, which would keep earlier transactions from their commits.
// The client's RecordDeliveryTimeout spares batches whose outcome is unknown, and a
// context that ended with each write would fail the messages that are still buffered.
func (p *producer) giveUp() {
	_ = p.fail(fmt.Errorf("a write has waited %v for the brokers", p.patience))
	p.quit()
}

func sizeOf(m *kgo.Record) int {
	size := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

func (p *producer) acknowledge(m *kgo.Record, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err == nil:
		p.last = m
	case p.failure != nil:
	case errors.Is(err, kerr.MessageTooLarge):
		p.failure = fmt.Errorf("write a message of %d bytes to topic %q (see kafka.MaxMessageBytes and the topic's max.message.bytes): %w", sizeOf(m), m.Topic, err)
	default:
		p.failure = fmt.Errorf("write to topic %q: %w", m.Topic, err)
	}
}

// fail notes err, which may be nil, and returns the first failure.
func (p *producer) fail(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = cmp.Or(p.failure, err)
	return p.explain(p.failure)
}

func (p *producer) Prepare(ctx context.Context, barrier connector.Barrier) (prepared connector.Prepared, _ error) {
	if p.finished = barrier.Last; p.client == nil {
		return prepared, nil // Kafka cannot commit an empty transaction
	}
	ctx, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	if err := p.client.Flush(ctx); err != nil {
		return prepared, p.fail(fmt.Errorf("messages are still not acknowledged: %w", err))
	}
	if err := p.fail(nil); err != nil || p.ids == nil {
		return prepared, err
	}
	if err := p.checkAge(); err != nil {
		return prepared, err
	}
	if err := p.checkOpen(ctx); err != nil {
		return prepared, p.fail(fmt.Errorf("transaction %q: %w", p.open.ID, err))
	}
	p.open.Topic, p.open.Partition, p.open.Offset = p.last.Topic, p.last.Partition, p.last.Offset
	p.client.Close()
	p.client = nil
	p.ids.prepared(p.open)
	return connector.Prepared{Transactions: [][]byte{p.open.encode()}, Deadline: p.deadline()}, nil
}

// deadline is the last moment at which a checkpoint may take the open transaction in.
// Failing then costs a restart; later it could cost the messages.
func (p *producer) deadline() time.Time { return p.begun.Add(p.lifetime()) }

// checkAge fails the producer if it has a transaction that is past its deadline.
func (p *producer) checkAge() error {
	if p.ids == nil || p.client == nil || time.Now().Before(p.deadline()) {
		return nil
	}
	err := fmt.Errorf("transaction %q has waited %v for a checkpoint, and Kafka aborts it after %v",
		p.open.ID, time.Since(p.begun).Round(time.Millisecond), p.timeout)
	if p.ids.task.CheckpointInterval == 0 { // a restart would only come this far again
		err = fault.Permanentf("%w; set execution.checkpointing.interval, which is 0, or raise kafka.TransactionTimeout", err)
	}
	return p.fail(err)
}

// checkOpen keeps a transaction that was aborted out of a checkpoint.
func (p *producer) checkOpen(ctx context.Context) error {
	id, epoch, err := p.client.ProducerID(ctx)
	if err == nil && (id != p.open.Producer || epoch != p.open.Epoch) {
		err = errors.New("it was aborted, and its producer began again")
	}
	return err
}

func (p *producer) Close() error {
	defer p.release()
	defer p.quit()
	if p.client != nil {
		p.client.Close()
	}
	if p.ids == nil {
		return nil
	}
	p.pools.remove(p.ids)
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	if p.client != nil && !p.begun.IsZero() {
		// It would hold up consumers until a restart, which may never come. If this fails, Abort will see to it.
		_ = p.fence(ctx, p.open.ID)
	} else if p.finished {
		// A job that follows this one must find its output, which is committed whether or not this fails.
		for _, t := range p.ids.latest() {
			_ = p.end(ctx, t)
		}
	}
	return nil
}
