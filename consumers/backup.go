package consumers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/backup"
	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// ExportHeader says what an export is of. It names no patient.
type ExportHeader = backup.Header

// ErrDamagedExport means that an export is not as it was written.
var ErrDamagedExport = backup.ErrDamaged

// A journalFollower is a pipeline as an export or a trim sees it: from within for a
// folder, and from outside for the workers.
type journalFollower interface {
	// withReplica lends out a replica that has the journal up to now. It may call use again.
	withReplica(ctx context.Context, use func(*replica) error) error
	// awaitState returns once the state meets a condition that the owners will bring about.
	awaitState(ctx context.Context, met func(*state.State) bool) error
	// answers reports whether results are being given.
	answers() bool
}

// awaitForgotten returns once the shards have nothing left of what was erased or has expired, and no snapshot
// is open. Where no results are being given, notices of erasure may be left, and it counts those.
func awaitForgotten(ctx context.Context, pipeline journalFollower, tables store.Tables) (notices int, err error) {
	for {
		var goal *shard.Goal // by which the shards have dropped what the last snapshot saved
		var stored *shard.Reader
		err := pipeline.awaitState(ctx, func(s *state.State) bool {
			if goal == nil && s.Snapshot().ID == 0 && !s.Unswept() {
				goal = new(s.Backlog.Goal())
			}
			if s.Rules().Policy().Erases() {
				stored = shard.NewReader(tables, s.Backlog.Progress(), new(shard.HeadCache))
			}
			return goal != nil && s.Backlog.Reached(goal, shard.All, false)
		})
		if err == nil && stored != nil {
			notices, err = patients.CountNotices(ctx, stored)
		}
		if err != nil || notices == 0 || !pipeline.answers() {
			return notices, err
		}
		if err := sleep(ctx, notePeriod); err != nil {
			return 0, err
		}
	}
}

func (e *Embedded) answers() bool { return e.running.Load() }

func (*Backups) answers() bool { return true }

func (e *Embedded) withReplica(_ context.Context, use func(*replica) error) error {
	return use(e.replica)
}

func (e *Embedded) awaitState(ctx context.Context, met func(*state.State) bool) error {
	for {
		// The owner's work is finished even if the caller gives up.
		working := context.WithoutCancel(ctx)
		if err := cmp.Or(e.sweep(working), e.filer.flush(working, false)); err != nil || e.replica.meets(met) {
			return err
		}
		if err := sleep(ctx, followPause); err != nil {
			return err
		}
	}
}

func (r *replica) meets(condition func(*state.State) bool) (met bool) {
	r.with(func(s *state.State) { met = condition(s) })
	return met
}

// followPause is how often a [journalFollower] that waits looks again.
const followPause = 50 * time.Millisecond

// errNoFolder is what a pipeline answers that keeps nothing.
var errNoFolder = errors.New("this pipeline keeps no folder")

// Backups exports, imports and trims for the workers of one namespace, from outside
// them. It needs none of their settings. Only one call may be under way.
type Backups struct {
	kafka   Kafka
	client  *kgo.Client
	topics  *broker.Topics
	store   *store.Redis
	ledgers ledger.Store
	replica *replica // nil until needed, and after any error
	opened  time.Time
}

// NewBackups checks the settings. The caller closes it.
func NewBackups(kafka Kafka, redis Redis) (*Backups, error) {
	options, err := kafka.Franz()
	if err != nil {
		return nil, err
	}
	redisClient, err := redis.Client()
	if err != nil {
		return nil, err
	}
	b := &Backups{opened: time.Now(), kafka: kafka, store: store.NewRedis(redisClient, kafka.Namespace, "")}
	if b.ledgers, err = ledger.Kafka(kafka); err != nil {
		return nil, errors.Join(err, b.store.Close())
	}
	if b.client, err = kgo.NewClient(options...); err != nil {
		b.ledgers.Close()
		return nil, errors.Join(err, b.store.Close())
	}
	b.topics = broker.NewTopics(b.client, kafka.Namespace)
	return b, nil
}

// Close releases the connections.
func (b *Backups) Close() error {
	b.client.Close()
	b.ledgers.Close()
	return b.store.Close()
}

// withReplica loads the replica again when the workers have trimmed the journal past it.
func (b *Backups) withReplica(ctx context.Context, use func(*replica) error) (err error) {
	for {
		if b.replica == nil {
			b.replica, err = loadReplica(ctx, Settings{Model: DefaultModel()}, b.store, once, keepBytesFor(b.store))
		} else {
			err = b.replica.catchUp(ctx)
		}
		if err == nil {
			err = use(b.replica)
		}
		if err != nil {
			b.replica = nil
		}
		if !errors.Is(err, store.ErrDiverged) {
			return err
		}
	}
}

// ErrNoWorker means that a call needs the workers, and none has been heard from.
var ErrNoWorker = errors.New("no worker is running: start credence serve with the same --namespace")

func (b *Backups) awaitState(ctx context.Context, met func(*state.State) bool) error {
	for {
		var done bool
		err := b.withReplica(ctx, func(r *replica) error {
			// A worker may be starting, and is silent while it loads its state or writes a checkpoint.
			held, err := b.store.Held(ctx, snapshotLease)
			if done = r.meets(met); err == nil && !held && time.Since(b.opened) > store.Lease {
				return ErrNoWorker
			}
			return err
		})
		if err != nil || done {
			return err
		}
		if err := sleep(ctx, followPause); err != nil {
			return err
		}
	}
}

func (b *Backups) list(ctx context.Context, topics []schemas.Topic, which broker.Edge) (broker.Extents, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.ListTimeout)
	defer cancel()
	return b.topics.List(ctx, topics, which)
}

// awaitInput is the barrier: it returns once the journal has all that Kafka had acknowledged before the call.
func (b *Backups) awaitInput(ctx context.Context) error {
	listed, err := b.list(ctx, schemas.SourceTopics(), broker.End)
	if err != nil {
		return err
	}
	ends := listed.Offsets()
	return b.awaitState(ctx, func(s *state.State) bool {
		for name, topic := range listed {
			if id, _ := s.Topic(name); id != topic.ID {
				return false
			}
		}
		return s.Offsets().Reached(ends)
	})
}
