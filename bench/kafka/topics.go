//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/bench/internal/event"
	"github.com/weir/weir/bench/internal/reference"
)

// partitions are the two lanes of the input.
const partitions = 2

// A cluster holds the benchmark's topics until it is closed.
type cluster struct {
	seeds  kgo.Opt
	client *kgo.Client
	topics []string
}

func connect(brokers string) (*cluster, error) {
	seeds := kgo.SeedBrokers(strings.Split(brokers, ",")...)
	client, err := kgo.NewClient(seeds, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(64<<10), kgo.DisableClientMetrics())
	return &cluster{seeds: seeds, client: client}, err
}

func (c *cluster) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, _ = kadm.NewClient(c.client).DeleteTopics(ctx, c.topics...) // a leftover costs only space
	c.client.Close()
}

func (c *cluster) create(ctx context.Context) (string, error) {
	name := "bench-" + rand.Text()
	c.topics = append(c.topics, name)
	_, err := kadm.NewClient(c.client).CreateTopic(ctx, partitions, 1, nil, name)
	return name, err
}

// load returns a new topic with the first n events.
func (c *cluster) load(ctx context.Context, n uint64) (string, error) {
	topic, err := c.create(ctx)
	if err != nil {
		return "", err
	}
	failed := kgo.AbortingFirstErrPromise(c.client)
	for i := uint64(0); i < n && ctx.Err() == nil; i++ {
		e := event.At(i)
		value := fmt.Appendf(nil, `{"user":"user-%d","amount":%d,"time":%d}`, e.R%users, e.Amount, e.Time)
		c.client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: value}, failed.Promise())
	}
	return topic, failed.Err()
}

// check reads the committed totals of a topic, up to a mark that it puts behind them.
func (c *cluster) check(ctx context.Context, topic string, want reference.Result) error {
	for partition := range int32(partitions) {
		if err := c.client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: partition}).FirstErr(); err != nil {
			return err
		}
	}
	client, err := kgo.NewClient(c.seeds, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.DisableClientMetrics())
	if err != nil {
		return err
	}
	defer client.Close()
	var got reference.Result
	for marks := 0; marks < partitions; {
		poll, cancel := context.WithTimeout(ctx, time.Minute)
		fetches := client.PollFetches(poll)
		if cancel(); fetches.Err() != nil {
			return fmt.Errorf("read the output after %d totals: %w", got.Count, fetches.Err())
		}
		for r := range fetches.RecordsAll() {
			var t total
			if r.Value == nil {
				marks++
				continue
			}
			if err := json.Unmarshal(r.Value, &t); err != nil {
				return err
			}
			got.Count++
			got.Checksum += event.Hash(event.HashText(t.User), uint64(t.Start), uint64(t.End), t.Count, t.Sum)
		}
	}
	if got != want {
		return fmt.Errorf("got count %d, checksum %016x; want %d, %016x", got.Count, got.Checksum, want.Count, want.Checksum)
	}
	return nil
}
