package consumers

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// A caseOutlet is where revisions of cases go.
type caseOutlet interface {
	// send returns once they are out.
	send(ctx context.Context, revised []*schemas.Case) error
	// readBack returns the newest revision of each case among those that are out, without
	// their details. It goes on from its last call, or if since is not nil, from that time.
	readBack(ctx context.Context, since *time.Time) ([]*schemas.Case, error)
}

// caseWatchers is the outlet of an embedded pipeline, whose store never rolls back.
type caseWatchers struct{ *Embedded }

func (w caseWatchers) send(_ context.Context, revised []*schemas.Case) error {
	for _, c := range revised {
		if err := w.broadcast(c); err != nil {
			return err
		}
	}
	return nil
}

func (caseWatchers) readBack(context.Context, *time.Time) ([]*schemas.Case, error) { return nil, nil }

// A caseTopic is the outlet of workers. After Redis has rolled back, the topic may have
// revisions that the store no longer knows of. So the owner of the cases reads it back.
type caseTopic struct {
	*session
	read state.Offsets
}

// casesAtOnce bounds the revisions that are encoded together.
const casesAtOnce = 256

func (t *caseTopic) send(ctx context.Context, revised []*schemas.Case) error {
	envelopes := newEnvelopes(t.broker, t.namespace)
	for some := range slices.Chunk(revised, casesAtOnce) {
		answers := make([]publication.Answer, len(some))
		for i, c := range some {
			answers[i].Result, answers[i].Receipt.Revision = c, c.Revision
		}
		first, last, err := envelopes.seal(answers, time.Now())
		if err == nil {
			err = t.broker.Produce(ctx, slices.Concat(first, last))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// maxBrokerSkew is how far Kafka's clock may be behind a worker's.
const maxBrokerSkew = time.Hour

func (t *caseTopic) readBack(ctx context.Context, since *time.Time) (_ []*schemas.Case, err error) {
	topics := []schemas.Topic{schemas.CaseTopic()}
	if since != nil {
		from := time.UnixMilli(max(0, since.Add(-maxBrokerSkew).UnixMilli()))
		if t.read, err = retried(ctx, t.outages.retry, "list", func() (state.Offsets, error) { return t.broker.OffsetsSince(ctx, topics[0].Name, from) }); err != nil {
			return nil, err
		}
	}
	ends, err := t.listEnds(ctx, topics)
	if err != nil || len(ends.Unread(topics, t.read)) == 0 {
		return nil, err
	}
	newest := map[string]*schemas.Case{}
	err = t.broker.Replay(ctx, ends.Unread(topics, t.read), func(runs []broker.Run) (bool, error) {
		for _, run := range runs {
			for _, m := range run.Records {
				result, _ := schemas.DecodeResult(m.Value) // which fails for what is not ours
				if c, isCase := result.(*schemas.Case); isCase && (newest[c.ID] == nil || c.Revision > newest[c.ID].Revision) {
					newest[c.ID] = &schemas.Case{ID: c.ID, Revision: c.Revision, Doctor: c.Doctor, From: c.From, To: c.To, Withdrawn: c.Withdrawn}
				}
			}
			t.read[run.Partition] = run.Next()
		}
		return len(ends.Unread(topics, t.read)) == 0, nil
	})
	return slices.Collect(maps.Values(newest)), err
}
