package consumers_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// today is the date of the scenarios and of the reference cases.
var today = time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A driver takes events and returns the results that follow from them.
type driver func(events []schemas.Event) []schemas.Result

func step(t testing.TB, pipeline *consumers.Embedded, events []schemas.Event) (results []schemas.Result) {
	t.Helper()
	check(t, pipeline.Ingest(t.Context(), slices.Values(events)))
	check(t, pipeline.Answer(t.Context(), func(r schemas.Result) error { results = append(results, r); return nil }, nil))
	return results
}

func inMemory(t *testing.T) driver {
	pipeline, err := consumers.Open(t.Context(), "", consumers.Settings{Now: today})
	check(t, err)
	return func(events []schemas.Event) []schemas.Result { return step(t, pipeline, events) }
}

// runOn is one `credence run --data`.
func runOn(t *testing.T, dir string, settings consumers.Settings, events []schemas.Event) []schemas.Result {
	t.Helper()
	pipeline, err := consumers.Open(t.Context(), dir, settings)
	check(t, err)
	defer func() { check(t, pipeline.Close()) }()
	return step(t, pipeline, events)
}

func inFolder(t *testing.T) driver {
	dir := t.TempDir()
	return func(events []schemas.Event) []schemas.Result {
		return runOn(t, dir, consumers.Settings{Now: today}, events)
	}
}

// A cluster is a namespace on Kafka and Redis, real or fake.
type cluster struct {
	t     *testing.T
	kafka consumers.Kafka
	redis consumers.Redis

	fake   *kfake.Cluster // nil on real servers
	client *kgo.Client
	read   map[string]map[int32]int64 // how far messages has got
}

func newCluster(t *testing.T, brokers []string, redisURL, namespace string) *cluster {
	c := &cluster{
		t:     t,
		kafka: consumers.Kafka{Brokers: brokers, Namespace: namespace, Partitions: 3},
		redis: consumers.Redis{URL: consumers.Secret(redisURL)},
		read:  map[string]map[int32]int64{},
	}
	check(t, c.kafka.EnsureTopics(t.Context(), schemas.Topics()...))
	var err error
	c.client, err = kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ProducerBatchMaxBytes(17<<20), kgo.MetadataMinAge(10*time.Millisecond))
	check(t, err)
	t.Cleanup(c.client.Close)
	return c
}

func fakeCluster(t *testing.T) *cluster {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	t.Cleanup(kafka.Close)
	redis := miniredis.RunT(t)
	c := newCluster(t, kafka.ListenAddrs(), "redis://"+redis.Addr(), "test")
	c.fake = kafka
	return c
}

// start runs a worker, and returns a function that stops it and gives its error.
func (c *cluster) start(options consumers.WorkerOptions, settings consumers.Settings) (stop func() error) {
	if settings.Log == nil {
		settings.Log = slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	worker, err := consumers.NewWorker(c.kafka, c.redis, options, settings)
	check(c.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- worker.Run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-ended })
	c.t.Cleanup(func() { check(c.t, stop()) })
	return stop
}

// mustStop runs a worker that should give up by itself, and returns why.
func (c *cluster) mustStop(settings consumers.Settings) error {
	worker, err := consumers.NewWorker(c.kafka, c.redis, consumers.WorkerOptions{}, settings)
	check(c.t, err)
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	return errors.Join(worker.Run(ctx), ctx.Err())
}

func (c *cluster) publish(events []schemas.Event) {
	publisher, err := producers.NewPublisher(c.t.Context(), c.kafka)
	check(c.t, err)
	check(c.t, errors.Join(publisher.PublishAll(c.t.Context(), slices.Values(events)), publisher.Close()))
}

func (c *cluster) topic(name string) string { return c.kafka.Namespace + "." + name }

// wait returns once the workers have dealt with all that was published.
func (c *cluster) wait() consumers.Status {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 40*time.Second)
	defer cancel()
	pipeline, err := monitor.Workers(ctx, c.kafka, c.redis)
	check(c.t, err)
	defer pipeline.Close()
	check(c.t, pipeline.Wait(ctx))
	status, _, err := pipeline.Status(ctx)
	check(c.t, err)
	return status
}

// messages returns what the topics have gained since it last looked.
func (c *cluster) messages(topics ...schemas.Topic) (messages []*kgo.Record) {
	var names []string
	for _, topic := range topics {
		names = append(names, c.topic(topic.Name))
	}
	ends, err := kadm.NewClient(c.client).ListEndOffsets(c.t.Context(), names...)
	check(c.t, err)
	from, left := map[string]map[int32]kgo.Offset{}, int64(0)
	ends.Each(func(end kadm.ListedOffset) {
		if from[end.Topic] == nil {
			from[end.Topic] = map[int32]kgo.Offset{}
		}
		if c.read[end.Topic] == nil {
			c.read[end.Topic] = map[int32]int64{}
		}
		at := c.read[end.Topic][end.Partition]
		from[end.Topic][end.Partition], left = kgo.NewOffset().At(at), left+end.Offset-at
	})
	reader, err := kgo.NewClient(kgo.SeedBrokers(c.kafka.Brokers...), kgo.ConsumePartitions(from), kgo.FetchMaxWait(50*time.Millisecond))
	check(c.t, err)
	defer reader.Close()
	for int64(len(messages)) < left {
		fetches := reader.PollFetches(c.t.Context())
		check(c.t, fetches.Err())
		for m := range fetches.RecordsAll() {
			messages, c.read[m.Topic][m.Partition] = append(messages, m), m.Offset+1
		}
	}
	return messages
}

func (c *cluster) results() (results []schemas.Result) {
	c.t.Helper()
	c.wait()
	for _, m := range c.messages(schemas.ResultTopics()...) {
		result, err := schemas.DecodeResult(m.Value)
		check(c.t, err)
		results = append(results, result)
	}
	return results
}

func (c *cluster) step(events []schemas.Event) []schemas.Result {
	c.t.Helper()
	c.publish(events)
	return c.results()
}

func (c *cluster) withWorker() driver {
	c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today})
	return c.step
}
