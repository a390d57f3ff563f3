package sources

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/daily"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// Home is a worker's connection to Credence's own topics. A [broker.Client] has these methods.
type Home interface {
	Shards() shard.Set
	List(ctx context.Context, topics []schemas.Topic, which broker.Edge) (broker.Extents, error)
	Read(ctx context.Context, p state.Partition, from int64, maxBytes int32) (broker.Run, error)
	Produce(ctx context.Context, records []*kgo.Record) error
	MaxBytes(topic string) int
}

// Worker is what a worker lends to its [Copier].
type Worker struct {
	Home     Home
	Redis    redis.UniversalClient
	Retry    broker.Retrier
	Loads    *daily.Loads
	Log      *slog.Logger
	Messages *prometheus.CounterVec // by source and outcome
	// Refused is told of the refusals whose dead letters are out, for the status to show.
	Refused func(context.Context, []state.Refusal) error
}

// A Copier is one worker's part in copying the sources.
type Copier struct {
	Worker
	namespace string
	reader    *broker.LogReader
	tracker   *Tracker
	topics    map[string]schemas.Topic // our input topics, by full name
	topicOf   map[schemas.Type]string
	copies    []*sourceCopy
}

// NewCopier connects when it is first used. The caller closes it.
func NewCopier(kafka connect.Kafka, list []Source, worker Worker) (*Copier, error) {
	reader, err := dial(kafka)
	if err != nil {
		return nil, err
	}
	c := &Copier{
		Worker: worker, namespace: kafka.Namespace, reader: reader, tracker: NewTracker(reader.Inspector, kafka.Namespace),
		topics: map[string]schemas.Topic{}, topicOf: map[schemas.Type]string{},
	}
	for _, topic := range schemas.InputTopics() {
		c.topics[topic.In(c.namespace)], c.topicOf[topic.Type] = topic, topic.In(c.namespace)
	}
	for _, source := range list {
		c.copies = append(c.copies, &sourceCopy{Copier: c, source: source, wake: make(chan struct{}, 1)})
	}
	return c, nil
}

func dial(kafka connect.Kafka) (*broker.LogReader, error) {
	options, err := kafka.Franz()
	if err != nil {
		return nil, err
	}
	return broker.NewLogReader(broker.NoNamespace, append(options, kgo.MetadataMinAge(longestPause))...)
}

// Close releases the connections.
func (c *Copier) Close() { c.reader.Inspector.Close() }

// Run copies this worker's partitions until ctx ends or something fails that is no outage.
func (c *Copier) Run(ctx context.Context) error {
	return c.each(ctx, (*sourceCopy).run)
}

// Await returns once Credence's topics have the copies of all that Kafka had acknowledged on the sources before the call.
func (c *Copier) Await(ctx context.Context) error {
	return c.each(ctx, (*sourceCopy).await)
}

func (c *Copier) each(ctx context.Context, do func(*sourceCopy, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range c.copies {
		group.Go(func() error {
			if err := do(s, ctx); err != nil {
				return fmt.Errorf("source %s: %w", s.source.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// A Lag is how far the copy of a source is behind.
type Lag struct {
	Ref
	Partitions int
	End        int64 // the sum of the partitions' end offsets
	Uncopied   int64
	// Stalled is set if the oldest message that has not been copied has waited for long.
	Stalled *Stall
}

// A Stall is a partition whose copy has yet to reach an end that was listed a while ago.
type Stall struct {
	Partition int32
	Offset    int64
	Since     time.Time
}

// Lags is as of the last look at each source.
func (c *Copier) Lags() []Lag {
	lags := make([]Lag, len(c.copies))
	for i, s := range c.copies {
		lags[i] = s.lag()
	}
	return lags
}

// A sourceCopy follows one source.
type sourceCopy struct {
	*Copier
	source Source
	wake   chan struct{}
	seen   atomic.Pointer[sighting]
}

// A sighting is a look at a source, with the oldest of the earlier ones that the copy has not caught up with.
type sighting struct {
	progress
	goal  broker.Extent
	since time.Time
}

func (s *sourceCopy) look(ctx context.Context) (now progress, err error) {
	err = s.Retry(ctx, "list", func() (err error) {
		now, err = s.tracker.look(ctx, s.source.Ref)
		return err
	})
	if err != nil {
		return now, err
	}
	before, next := s.seen.Load(), &sighting{now, now.Extent, time.Now()}
	if before != nil && now.ID == before.goal.ID && !now.reached(before.goal) {
		next.goal, next.since = before.goal, before.since
	}
	if len(now.Ends) == 0 && (before == nil || len(before.Ends) > 0) {
		s.Log.Warn("a source's topic does not exist, and is copied once it does", "source", s.source.Name, "topic", s.source.Topic)
	}
	s.seen.Store(next)
	return now, nil
}

func (s *sourceCopy) lag() Lag {
	lag, seen := Lag{Ref: s.source.Ref}, s.seen.Load()
	if seen == nil {
		return lag
	}
	lag.Partitions = len(seen.Ends)
	for number, end := range seen.Ends {
		at := seen.positions[number].next
		lag.End, lag.Uncopied = lag.End+end, lag.Uncopied+end-at
		if lag.Stalled == nil && at < end && number < len(seen.goal.Ends) && at < seen.goal.Ends[number] {
			lag.Stalled = &Stall{int32(number), at, seen.since}
		}
	}
	return lag
}

// await costs one request, unless the topic has grown since the last look.
func (s *sourceCopy) await(ctx context.Context) error {
	var goal broker.Extent
	err := s.Retry(ctx, "list", func() (err error) {
		goal, err = s.tracker.list(ctx, s.source.Ref, broker.End)
		return err
	})
	if seen := s.seen.Load(); err != nil || seen != nil && seen.reached(goal) {
		return err
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return s.Retry(ctx, "list", func() error { return s.tracker.await(ctx, s.source.Ref, goal) })
}
