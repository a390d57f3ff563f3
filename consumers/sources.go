package consumers

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/credence-health/credence/internal/daily"
	"github.com/credence-health/credence/internal/progress"
	"github.com/credence-health/credence/internal/sources"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

type (
	// Sources name topics of your own, whose events the workers copy into Credence's.
	Sources = sources.Options
	// SourceStatus is the state of such a topic.
	SourceStatus = progress.SourceStatus
)

// WaitUncopied is the cause of a [Wait] for a source.
const WaitUncopied = progress.WaitUncopied

// sourcing is what the sessions of a worker share of the sources.
type sourcing struct {
	kafka    Kafka
	redis    Redis
	list     []sources.Source
	loads    *daily.Loads
	messages *prometheus.CounterVec
}

func newSourcing(w *Worker, redis Redis) (*sourcing, error) {
	list, err := w.options.Sources.Load(w.kafka.Namespace)
	if len(list) == 0 {
		return nil, err
	}
	messages := promauto.With(w.settings.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "credence_source_messages_total", Help: "Messages on sources that this process read, by what became of them.",
	}, []string{"source", "outcome"})
	return &sourcing{w.kafka, redis, list, daily.New(w.Undone), messages}, nil
}

// attach gives a session its copier.
func (c *sourcing) attach(s *session) (detach func(), err error) {
	if c == nil {
		return func() {}, nil
	}
	client, err := c.redis.Client()
	if err != nil {
		return nil, err
	}
	s.copier, err = sources.NewCopier(c.kafka, c.list, sources.Worker{
		Home: s.broker, Redis: client, Retry: s.outages.retry, Loads: c.loads, Log: s.log, Messages: c.messages, Refused: s.noteRefusals,
	})
	if err != nil {
		_ = client.Close()
		return nil, err
	}
	return func() { s.copier.Close(); _ = client.Close() }, nil
}

func (s *session) noteRefusals(ctx context.Context, refusals []Refusal) error {
	var batch state.Batch
	for _, r := range refusals {
		batch.Refuse(r)
	}
	err := s.replica.send(ctx, &batch)
	if err == nil {
		s.metrics.committed(&batch)
	}
	return err
}

// copySources waits for the orders first, so that nothing is copied into a load that was undone.
func (s *session) copySources(ctx context.Context) error {
	if s.copier == nil {
		return nil
	}
	if err := s.awaitOrders(ctx); err != nil {
		return err
	}
	return s.copier.Run(ctx)
}

// awaitSources is the first half of the barrier. The ends of our topics that are listed after it cover the copies.
func (s *session) awaitSources(ctx context.Context) error {
	if s.copier == nil {
		return nil
	}
	return s.copier.Await(ctx)
}

// sourceWaits adds to the waits for our own topics.
func (s *session) sourceWaits() (waits []Wait) {
	if s.copier == nil {
		return nil
	}
	for _, lag := range s.copier.Lags() {
		if stall := lag.Stalled; stall != nil && time.Since(stall.Since) >= waitThreshold {
			waits = append(waits, Wait{
				Topic: lag.Label(), Partition: stall.Partition, Offset: stall.Offset, Seconds: time.Since(stall.Since).Round(time.Second).Seconds(), Cause: WaitUncopied,
				Remedy: "if the offset is moving, wait; if not, look in the workers' logs for an outage of the schema registry, " +
					"see that all workers have the same --sources, and look for an open transaction on " + lag.Topic,
			})
		}
	}
	return waits
}

// describeSources also shows their lags in the metrics.
func (s *session) describeSources(status *Status) {
	if s.copier == nil {
		return
	}
	for _, lag := range s.copier.Lags() {
		status.Sources = append(status.Sources, SourceStatus{Name: lag.Name, Topic: lag.Topic, Partitions: lag.Partitions, End: lag.End, Lag: lag.Uncopied})
		s.metrics.lag.WithLabelValues(lag.Label()).Set(float64(lag.Uncopied))
	}
}

// Undone reports whether a load has been taken back, as far as the worker knows without waiting.
func (w *Worker) Undone(load schemas.Load) bool {
	s := w.current.Load()
	return s != nil && s.replica.undone(load)
}

// Undone reports whether a load has been taken back.
func (e *Embedded) Undone(load schemas.Load) bool { return e.replica.undone(load) }

func (r *replica) undone(load schemas.Load) (undone bool) {
	r.with(func(s *state.State) { _, undone = s.Undone()[load.Key()] })
	return undone
}
