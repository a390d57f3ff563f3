package publisher

import (
	"cmp"
	"context"
	"iter"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/producers/internal/spool"
	"github.com/credence-health/credence/schemas"
)

// PublishAll sends evidence before questions, in whatever order the events come,
// so that each answer reflects all of them. Questions wait in a temporary file
// if there are many. Errors are as for [Publisher.Publish].
func (p *Publisher) PublishAll(ctx context.Context, events iter.Seq[schemas.Event]) error {
	items := func(yield func(Item, error) bool) {
		line := 0
		for event := range events {
			if line++; !yield(Item{Event: event, Origin: Origin{Line: line}}, nil) {
				return
			}
		}
	}
	var refused RefusedError
	return cmp.Or(p.PublishItems(ctx, items, refused.add), refused.orNil())
}

// PublishItems is [Publisher.PublishAll] for what a producers.Reader yields. It calls
// refused for each item that the Reader or the broker refused. If reading
// fails it sends no question, since the evidence would be incomplete.
func (p *Publisher) PublishItems(ctx context.Context, items iter.Seq2[Item, error], refused func(Item)) error {
	return p.PublishLoad(ctx, schemas.Load{}, items, refused)
}

// PublishLoad is [Publisher.PublishItems] for the events of a load, which can be undone
// together. [schemas.NewLoad] makes one.
func (p *Publisher) PublishLoad(ctx context.Context, load schemas.Load, items iter.Seq2[Item, error], refused func(Item)) error {
	if err := schemas.CheckLoadID(load.ID); load.ID != "" && err != nil {
		return err
	}
	b := batch{Publisher: p, refused: refused, load: load.Shortened()}
	var questions backlog
	defer questions.close()
	for item, err := range items {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		m, ok := b.encode(item)
		if !ok {
			continue
		}
		if round := questions.roundFor(item.Event); round != nil {
			err = round.Add(m.origin.Line, m.origin.Path, string(m.eventType), string(m.key), string(m.value))
		} else {
			err = b.add(ctx, m)
		}
		if err != nil {
			return err
		}
	}
	for round := range Rounds {
		if err := b.flush(ctx); err != nil {
			return err
		}
		for row, err := range questions.rounds[round].All() {
			if err != nil {
				return err
			}
			path, eventType, key, value := row.Cells[0], row.Cells[1], row.Cells[2], row.Cells[3]
			m := message{schemas.Type(eventType), []byte(key), []byte(value), Origin{path, row.Line}}
			if err := b.add(ctx, m); err != nil {
				return err
			}
		}
	}
	return b.flush(ctx)
}

// Rounds is how many values [RoundOf] gives.
const Rounds = 3

// RoundOf says whether an event can ask for a result, and if so in which round
// it should follow the evidence. Each round is evidence to the next: a record
// tells an audit what an access read, and audit commands shape recommendations.
func RoundOf(event schemas.Event) (round int, asks bool) {
	switch e := event.(type) {
	case *schemas.Record:
		return 0, true
	case fhirResource:
		return 0, e.IsRecord()
	case *schemas.AuditCommand:
		return 1, true
	case *schemas.RecommendationRequest:
		return 2, true
	}
	return 0, false
}

// A backlog holds questions until their evidence is acknowledged.
type backlog struct {
	rounds [Rounds]spool.Spool
	asked  map[uint64]struct{} // a hash of the patient and id of each waiting command
}

func (q *backlog) close() {
	for round := range q.rounds {
		q.rounds[round].Close()
	}
}

// roundFor returns the round that an event waits in, or nil if it is sent now.
//
// A history-only command is evidence. But if an earlier version of it waits, so
// does it: of two versions, the one that was first published later wins.
func (q *backlog) roundFor(event schemas.Event) *spool.Spool {
	round, waits := RoundOf(event)
	if e, ok := event.(*schemas.AuditCommand); ok {
		if q.asked == nil {
			q.asked = map[uint64]struct{}{}
		}
		identity := xxhash.Sum64String(schemas.JoinKey(schemas.CleanID(e.Patient), schemas.CleanID(e.ID)))
		if !e.History {
			q.asked[identity] = struct{}{}
		}
		_, waits = q.asked[identity]
	}
	if !waits {
		return nil
	}
	return &q.rounds[round]
}
