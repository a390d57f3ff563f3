package web

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/admin"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A Backend is a pipeline with a way into it and a place for the ledger.
// The caller runs the pipeline and closes it.
type Backend interface {
	admin.Pipeline
	Ready() error
	Status(context.Context) (consumers.Status, error)
	Watch(ctx context.Context, ready func(), see func(schemas.Result)) error
	Undone(schemas.Load) bool
	Review(ctx context.Context, id string, r consumers.Review, by string) (*schemas.Case, error)
	AdmitServer(ctx context.Context, load schemas.Load, base string) error

	// take returns once the events are durable, evidence before questions.
	// It calls refuse with each item that is not taken, and gives the receipt, if
	// there is one, the events that are known by then to have lost to another version.
	take(ctx context.Context, load schemas.Load, items iter.Seq2[producers.Item, error], refuse func(producers.Item), out *receipt) error
	openLedger() (ledger.Store, error)
	// folder is where files may be left for the operator, or "".
	folder() string
	// brokers is nil unless it runs on Kafka.
	brokers() *consumers.Kafka
	mode() string
	close() error
}

// Intake returns a backend's way in, for input that does not come over HTTP. The function returns
// once the events are durable. It may be called until the [Server] on that backend is stopped.
func Intake(b Backend) func(context.Context, schemas.Load, iter.Seq2[producers.Item, error], func(producers.Item)) error {
	return func(ctx context.Context, load schemas.Load, items iter.Seq2[producers.Item, error], refuse func(producers.Item)) error {
		return b.take(ctx, load, items, refuse, nil)
	}
}

// Embedded serves a pipeline that was opened on dir. With no dir, tokens and
// the log of reads last as long as the process.
func Embedded(e *consumers.Embedded, dir string) Backend { return embedded{e, dir} }

type embedded struct {
	*consumers.Embedded
	dir string
}

func (e embedded) take(ctx context.Context, load schemas.Load, items iter.Seq2[producers.Item, error], refuse func(producers.Item), out *receipt) error {
	var (
		failure  error
		refusals []consumers.Refusal
	)
	err := consumers.IngestFrom(ctx, e.Embedded, load, func(yield func(schemas.Event, producers.Origin) bool) {
		// A running pipeline answers the start of a large body while the rest is still going in.
		var later [producers.Rounds][]producers.Item
		for item, err := range items {
			if failure = err; err != nil {
				return
			}
			if item.Err != nil {
				refuse(item)
				if len(refusals) < maxListed {
					refusals = append(refusals, consumers.Refusal{
						Time: time.Now().UTC(), Origin: item.Origin.String(), Cause: item.Err.Cause, Detail: item.Err.Detail,
					})
				}
			} else if round, asks := producers.RoundOf(item.Event); asks {
				later[round] = append(later[round], item)
			} else if !yield(item.Event, item.Origin) {
				return
			}
		}
		for _, round := range later {
			for _, item := range round {
				if !yield(item.Event, item.Origin) {
					return
				}
			}
		}
	}, func(origin *producers.Origin) {
		if out != nil {
			out.supersede(origin)
		}
	})
	if err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	return e.Refuse(ctx, refusals...)
}

func (e embedded) openLedger() (ledger.Store, error) {
	if e.dir == "" {
		return ledger.Memory(), nil
	}
	return ledger.Folder(e.dir), nil
}

func (e embedded) folder() string          { return e.dir }
func (embedded) brokers() *consumers.Kafka { return nil }
func (embedded) mode() string              { return "embedded" }
func (embedded) close() error              { return nil }

// Kafka serves a worker that runs on those brokers.
func Kafka(w *consumers.Worker, k consumers.Kafka) Backend {
	return &onKafka{Worker: w, kafka: k, patience: comparePatience}
}

type onKafka struct {
	*consumers.Worker
	kafka consumers.Kafka

	patience    time.Duration // tests change it
	behindUntil atomic.Int64  // in Unix nanoseconds

	mu        sync.Mutex
	publisher *producers.Publisher // made at first use, so that serving starts while Kafka is away
}

// A receipt waits this long for the workers to compare its versions. If they are too far
// behind for that, none waits for a while, so that Kafka still absorbs a burst at full speed.
const comparePatience, comparePause = 2 * time.Second, 30 * time.Second

func (k *onKafka) take(ctx context.Context, load schemas.Load, items iter.Seq2[producers.Item, error], refuse func(producers.Item), out *receipt) error {
	publisher, err := k.connect(ctx)
	if err != nil {
		return err
	}
	if out == nil {
		return publisher.PublishLoad(ctx, load, items, refuse)
	}
	superseded := k.CountSuperseded(load)
	defer superseded.Close()
	if err := publisher.PublishLoad(ctx, load, items, refuse); err != nil {
		return err
	}
	if out.Uncompared = time.Now().UnixNano() < k.behindUntil.Load(); out.Uncompared {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, k.patience)
	defer cancel()
	out.Superseded, err = superseded.Await(waiting)
	if out.Uncompared = err != nil; errors.Is(err, context.DeadlineExceeded) {
		k.behindUntil.Store(time.Now().Add(comparePause).UnixNano())
	}
	return nil // the events are durable either way
}

func (k *onKafka) connect(ctx context.Context) (_ *producers.Publisher, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.publisher == nil {
		k.publisher, err = producers.NewPublisher(ctx, k.kafka)
	}
	return k.publisher, err
}

func (k *onKafka) openLedger() (ledger.Store, error) {
	return ledger.Kafka(k.kafka, connect.LedgerTopics()...)
}

func (*onKafka) folder() string              { return "" }
func (k *onKafka) brokers() *consumers.Kafka { return &k.kafka }
func (*onKafka) mode() string                { return "kafka" }

func (k *onKafka) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.publisher == nil {
		return nil
	}
	return k.publisher.Close()
}
