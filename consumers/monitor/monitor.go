// Package monitor reports on a pipeline from outside, by the notes that its processes
// leave in the store. It loads no state, so it is quick at any size.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/connect/redisconn"
	"github.com/credence-health/credence/internal/progress"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/sources"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A Monitor watches the workers of one namespace, or the pipeline on one folder.
type Monitor struct {
	read   func(context.Context) ([]string, error)
	topics *broker.Topics   // nil for a folder
	copies *sources.Tracker // likewise
	close  func() error
}

// Workers reports on the workers of a namespace. Like them, it creates
// the topics that are missing.
func Workers(ctx context.Context, kafka connect.Kafka, redis redisconn.Redis) (*Monitor, error) {
	redisClient, err := redis.Client()
	if err != nil {
		return nil, err
	}
	journal := store.NewRedis(redisClient, kafka.Namespace, "")
	options, err := kafka.Franz()
	if err == nil {
		err = kafka.EnsureTopics(ctx, schemas.Topics()...)
	}
	if err != nil {
		return nil, errors.Join(err, journal.Close())
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, errors.Join(err, journal.Close())
	}
	return &Monitor{
		read:   journal.Notes,
		topics: broker.NewTopics(client, kafka.Namespace),
		copies: sources.NewTracker(client, kafka.Namespace),
		close:  func() error { client.Close(); return journal.Close() },
	}, nil
}

// Folder reports on the embedded pipeline that is running on dir.
func Folder(dir string) *Monitor {
	return &Monitor{
		read:  func(context.Context) ([]string, error) { return store.PebbleNotes(dir) },
		close: func() error { return nil },
	}
}

// Close releases the monitor's connections.
func (m *Monitor) Close() error { return m.close() }

func (m *Monitor) notes(ctx context.Context) ([]progress.Note, error) {
	texts, err := m.read(ctx)
	if err != nil {
		return nil, err
	}
	notes := make([]progress.Note, len(texts))
	for i, text := range texts {
		if err := json.Unmarshal([]byte(text), &notes[i]); err != nil {
			return nil, fmt.Errorf("read a progress note: %w", err)
		}
	}
	return notes, nil
}

// Status returns the status in the latest note, with the topics as they are
// now, and how many processes have been heard from in the last few seconds.
func (m *Monitor) Status(ctx context.Context) (status progress.Status, running int, err error) {
	notes, err := m.notes(ctx)
	if err != nil {
		return status, 0, err
	}
	var latest progress.Note
	for _, n := range notes {
		if time.Since(n.Time) < store.Lease {
			running++
		}
		if n.Time.After(latest.Time) {
			latest = n
		}
	}
	status = latest.Status
	if running == 0 {
		status.Waits = nil // nobody is waiting any more
	}
	if m.topics != nil {
		var ends broker.Extents
		ends, err = m.topics.List(ctx, schemas.Topics(), broker.End)
		status.Topics = progress.TopicStatuses(ends, latest.Applied.ByPartition())
	}
	return status, running, err
}

// Wait returns once all that was published before the call is processed and
// its results are out, revisions included. Outages are waited out.
func (m *Monitor) Wait(ctx context.Context) error {
	if err := m.waitForInput(ctx); err != nil || m.copies == nil {
		return err
	}
	// Only the workers know the sources, so this comes after they have been heard from.
	for {
		status, _, err := m.Status(ctx)
		if err == nil && len(status.Sources) == 0 {
			return nil
		}
		for _, source := range status.Sources {
			err = errors.Join(err, m.copies.Await(ctx, sources.Ref{Name: source.Name, Topic: source.Topic}))
		}
		if err == nil {
			return m.waitForInput(ctx)
		}
		if connect.Pause(ctx, progress.NotePeriod) != nil {
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

// waitForInput is [Monitor.Wait] for what is on Credence's own topics.
func (m *Monitor) waitForInput(ctx context.Context) error {
	var ends broker.Extents
	var first []progress.Note
	started := time.Now()
	for {
		var notes []progress.Note
		var err error
		if ends == nil && m.topics != nil {
			ends, err = m.topics.List(ctx, broker.ConsumedTopics(), broker.End)
		}
		if err == nil {
			notes, err = m.notes(ctx)
		}
		if first == nil {
			first = append([]progress.Note{}, notes...)
		}
		if err == nil && m.covered(notes, first, ends.Offsets(), started) {
			return nil
		}
		if connect.Pause(ctx, progress.NotePeriod/5) != nil {
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

// startingGrace is how long Wait distrusts the notes that it found at its
// start. A process that is just starting, perhaps with other settings, has
// removed them by then; if none is, they are the last word.
const startingGrace = 2 * time.Second

// covered reports whether, by the notes, the results of every shard are out for all
// input below the ends. A folder has no offsets, so there the time of the start serves.
func (m *Monitor) covered(notes, first []progress.Note, ends state.Offsets, started time.Time) bool {
	uncovered := shard.All
	for _, n := range notes {
		old := slices.ContainsFunc(first, func(f progress.Note) bool { return f.Worker == n.Worker && f.Time.Equal(n.Time) })
		switch {
		case old && time.Since(started) < startingGrace:
		case m.topics == nil && n.Since.Before(started):
		case n.Settled.ByPartition().Reached(ends):
			uncovered = uncovered.Without(n.Shards)
		}
	}
	return uncovered.Empty()
}
