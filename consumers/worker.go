package consumers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/store"
)

// WorkerOptions are the settings that only a [Worker] has. The zero value is ready to use.
type WorkerOptions struct {
	SessionTimeout time.Duration `name:"session-timeout" default:"6s" help:"How long a silent worker keeps its partitions."`
	DrainTimeout   time.Duration `name:"drain-timeout" default:"5s" help:"How long a worker that is told to stop goes on answering what it has taken."`
	AcceptGaps     bool          `name:"accept-gaps" help:"Go on although an input topic was recreated, was trimmed past the store, has lost messages or has holes from compaction. What is missing stays missing, so use it for one start only."`

	Sources Sources `kong:"-"`
}

// ErrNotReady means that a worker is starting or is cut off from its servers.
var ErrNotReady = errors.New("the worker is loading its state or waiting for Kafka or Redis")

// A Worker runs the stages on Kafka with Redis. Any number of workers with the
// same namespace and model share the partitions between them.
type Worker struct {
	kafka    Kafka
	options  WorkerOptions
	settings Settings
	metrics  *metrics
	outages  *outages
	sourcing *sourcing // nil if there are no sources

	openStore   func() (sharedStore, error)
	openLedgers func() (ledger.Store, error)
	keepBytes   func(sharedStore) int
	dialBroker  func(ctx context.Context, maxMessageBytes int) (brokerClient, error)

	current atomic.Pointer[running]
}

// running is a session that has started.
type running struct {
	*session
	lifetime context.Context
}

// NewWorker checks the settings. It connects to nothing until [Worker.Run].
func NewWorker(kafka Kafka, redis Redis, options WorkerOptions, settings Settings) (*Worker, error) {
	settings, err := settings.complete()
	if err != nil {
		return nil, err
	}
	fingerprint, err := settings.fingerprint()
	if err != nil {
		return nil, err
	}
	if _, err := kafka.Franz(); err != nil {
		return nil, err
	}
	options.SessionTimeout = cmp.Or(options.SessionTimeout, 6*time.Second)
	options.DrainTimeout = cmp.Or(options.DrainTimeout, 5*time.Second)

	w := &Worker{kafka: kafka, options: options, settings: settings, metrics: newMetrics(settings.Metrics), keepBytes: keepBytesFor}
	w.outages = &outages{log: settings.Log, metrics: w.metrics}
	if w.sourcing, err = newSourcing(w, redis); err != nil {
		return nil, err
	}
	w.openStore = func() (sharedStore, error) {
		client, err := redis.Client()
		return store.NewRedis(client, kafka.Namespace, fingerprint), err
	}
	w.openLedgers = func() (ledger.Store, error) { return ledger.Kafka(kafka) }
	w.dialBroker = func(ctx context.Context, maxMessageBytes int) (brokerClient, error) {
		return broker.Dial(ctx, kafka, options.SessionTimeout, maxMessageBytes, settings.Log, w.outages.retry)
	}
	return w, nil
}

// Run works until ctx ends. It then answers what it has taken, leaves the group
// and returns nil. It waits out any outage, and returns an error only for what
// an operator must mend; the error says how.
func (w *Worker) Run(ctx context.Context) error {
	journal, err := w.openStore()
	if err != nil {
		return err
	}
	defer journal.Close()
	ledgers, err := w.openLedgers()
	if err != nil {
		return err
	}
	defer ledgers.Close()

	maxMessageBytes := connect.MaxBatchBytes
	for failures := 0; ; failures++ {
		began := time.Now()
		err := w.runSession(ctx, journal, ledger.Erasures(ledgers), maxMessageBytes)
		switch {
		case ctx.Err() != nil:
			return nil
		case isFatal(err):
			return err
		case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge):
			// The topic's limit has been lowered, or we may not read it.
			maxMessageBytes = max(min(maxMessageBytes/2, broker.DefaultMaxBytes), 16<<10)
		}
		if time.Since(began) > 10*time.Second {
			failures = 0
		}
		w.metrics.reloads.Inc()
		w.settings.Log.Warn("starting over from the store", "error", err)
		_ = sleep(ctx, backoff(failures))
	}
}

func (w *Worker) runSession(ctx context.Context, journal sharedStore, register erasure.Register, maxMessageBytes int) error {
	s := &session{
		name: rand.Text(), namespace: w.kafka.Namespace, settings: w.settings, acceptGaps: w.options.AcceptGaps,
		log: w.settings.Log, metrics: w.metrics, outages: w.outages, store: journal, register: register, sendOrder: w.order, keepBytes: w.keepBytes(journal),
	}
	// Redis comes first, so that it is refused at once if it is unfit.
	if err := s.claim(ctx); err != nil {
		return err
	}
	var err error
	if s.broker, err = w.dialBroker(ctx, maxMessageBytes); err != nil {
		return err
	}
	defer s.broker.Close()
	began := time.Now()
	if err := s.start(ctx); err != nil {
		return err
	}
	stopCopying, err := w.sourcing.attach(s)
	if err != nil {
		return err
	}
	defer stopCopying()
	w.settings.Log.Info("state loaded", "entries", s.replica.position().Seq, "seconds", time.Since(began).Seconds())

	// The session outlives ctx by its drain.
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() {
		draining, cancel := context.WithTimeout(working, w.options.DrainTimeout)
		defer cancel()
		s.drain(draining)
		stop()
	})()
	w.current.Store(&running{s, working})
	defer w.current.Store(nil)
	return s.run(working)
}

// Ready returns [ErrNotReady] unless the worker has its state and its servers.
func (w *Worker) Ready() error {
	if w.current.Load() == nil || w.outages.waiting.Load() > 0 {
		return ErrNotReady
	}
	return nil
}

// Status reports what the workers hold and how far behind they are.
func (w *Worker) Status(ctx context.Context) (Status, error) {
	s := w.current.Load()
	if s == nil {
		return Status{}, ErrNotReady
	}
	ctx, cancel := until(ctx, s.lifetime)
	defer cancel()
	return s.status(ctx)
}

// View returns a view of at least all that Kafka had acknowledged before the
// call. Behind a backlog it waits, as any answer does.
func (w *Worker) View(ctx context.Context) (*View, error) {
	s := w.current.Load()
	if s == nil {
		return nil, ErrNotReady
	}
	ctx, cancel := until(ctx, s.lifetime)
	defer cancel()
	if err := s.barrier(ctx, false); err != nil {
		return nil, err
	}
	return &View{reads: s.reads, await: s.awaitShards, sweep: s.awaitSwept, lifetime: s.lifetime}, nil
}
