package consumers

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// entryBytes is the size at which a batch is committed.
const entryBytes = 1 << 20

// Ingest takes events, in order, and returns once they are durable. They must
// be valid, as those from a [schemas.Decoder] or a reader of package producers
// are; Validate checks one that was built by hand.
//
// It stops at a resource that [Embedded.AdmitServer] refuses.
// After an error some of them may have been taken. Taking them again is harmless.
func (e *Embedded) Ingest(ctx context.Context, events iter.Seq[schemas.Event]) error {
	return IngestFrom(ctx, e, schemas.Load{}, func(yield func(schemas.Event, struct{}) bool) {
		events(func(event schemas.Event) bool { return yield(event, struct{}{}) })
	}, func(*struct{}) {})
}

// SupersededRemedy tells the sender of a superseded event what to do.
const SupersededRemedy = `To make such a version count, send it again with a later "recorded" (in FHIR, a later meta.lastUpdated).`

// keptOrigins is how many of the latest events' origins [IngestFrom] remembers at least.
const keptOrigins = 1 << 16

// IngestFrom is [Embedded.Ingest] for events that each come with their origin, such
// as a file and a line. It calls superseded for each event that lost to another version
// as it arrived, and so changed nothing. Accesses are compared in bulk, so in a long
// input the origin of one may be forgotten by then, and is nil.
//
// The events are those of a load, unless that has no id: see [Embedded.Undo].
func IngestFrom[Origin any](ctx context.Context, e *Embedded, load schemas.Load, events iter.Seq2[schemas.Event, Origin], superseded func(*Origin)) error {
	var (
		batch   state.Batch
		offsets []int64 // of the stamps: rising, with gaps where other calls took some
		origins []Origin
	)
	if err := e.checkLoad(load); err != nil {
		return err
	}
	call, key := e.beginIngest(), load.Key()
	defer e.endIngest(call)
	commit := func(last bool) error {
		err := e.ingest(ctx, &batch, last)
		for _, offset := range e.takeSuperseded(call) {
			if i, kept := slices.BinarySearch(offsets, offset); kept {
				superseded(&origins[i])
			} else if i == 0 {
				superseded(nil)
			}
		}
		if old := len(offsets) - keptOrigins; old > keptOrigins {
			offsets, origins = slices.Delete(offsets, 0, old), slices.Delete(origins, 0, old)
		}
		return err
	}
	for event, origin := range events {
		if resource, isFHIR := event.(*fhir.Resource); isFHIR {
			if err := e.AdmitServer(ctx, load, resource.Server()); err != nil {
				return err
			}
		}
		if batch.Len() == 0 {
			if batch.Witness(time.UnixMilli(call.millis)); key != 0 {
				batch.Load(load.Shortened(), time.UnixMilli(call.millis).UTC())
			}
		}
		stamp := schemas.Stamp{Millis: call.millis, Offset: e.events.Add(1), Load: key}
		if err := batch.Add(event, stamp); err != nil {
			return err
		}
		offsets, origins = append(offsets, stamp.Offset), append(origins, origin)
		if batch.Len() < entryBytes {
			continue
		}
		if err := commit(false); err != nil {
			return err
		}
	}
	return commit(true)
}

// checkLoad refuses a load that has a bad id or was undone, whose events would be dropped without a word.
func (e *Embedded) checkLoad(load schemas.Load) error {
	if load.ID == "" {
		return nil
	}
	var undone bool
	e.replica.with(func(s *state.State) { _, undone = s.Undone()[load.Key()] })
	if undone {
		return errors.New("that load has been undone: give its events a new one")
	}
	return schemas.CheckLoadID(load.ID)
}

// ingest commits a batch and files it. After the last of a call it links and folds too.
func (e *Embedded) ingest(ctx context.Context, batch *state.Batch, last bool) error {
	e.replica.with(func(s *state.State) { s.RecordOptions(batch) })
	if err := e.commit(ctx, batch); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if last {
		return e.fileAll(ctx)
	}
	if err := e.filer.with(ctx, func(*patients.Owner) error { return nil }); err != nil {
		return err
	}
	return e.compact(ctx, false)
}

// fileAll links and folds all input so far.
func (e *Embedded) fileAll(ctx context.Context) error {
	if err := e.replica.awaitLinks(ctx, e.awaitShards); err != nil {
		return err
	}
	return e.filer.fold(ctx, true)
}

// commit is [replica.commit] for input, which it also counts.
func (e *Embedded) commit(ctx context.Context, batch *state.Batch) error {
	if batch.Len() == 0 {
		return ctx.Err()
	}
	defer batch.Reset()
	err := e.replica.inOrder(ctx, func() error {
		if err := e.replica.append(ctx, batch); err != nil {
			return err
		}
		e.replica.with(func(s *state.State) { e.noteSuperseded(s.Superseded()) })
		e.metrics.committed(batch)
		return nil
	})
	return cmp.Or(err, ctx.Err())
}

// An ingestCall is one call of [IngestFrom].
type ingestCall struct {
	millis     int64   // of all its stamps
	first      int64   // no offset of its stamps is lower
	superseded []int64 // offsets, some perhaps of another call in the same millisecond
}

// beginIngest reads the real clock, but never goes back.
func (e *Embedded) beginIngest() *ingestCall {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.published = max(e.published, time.Now().UnixMilli())
	call := &ingestCall{millis: e.published, first: e.events.Load() + 1}
	e.ingests[call] = struct{}{}
	return call
}

// nextMillisecond returns a time that is after the stamps of all calls so far, and not after those of later ones.
func (e *Embedded) nextMillisecond() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.published = max(e.published, time.Now().UnixMilli()) + 1
	return time.UnixMilli(e.published)
}

func (e *Embedded) endIngest(call *ingestCall) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.ingests, call)
}

func (e *Embedded) noteSuperseded(stamps versions.Superseded) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for call := range e.ingests {
		for _, stamp := range stamps {
			if stamp.Millis == call.millis && stamp.Offset >= call.first {
				call.superseded = append(call.superseded, stamp.Offset)
			}
		}
	}
}

func (e *Embedded) takeSuperseded(call *ingestCall) (offsets []int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	offsets, call.superseded = call.superseded, nil
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// Refuse records input that was not taken, for [Embedded.Status] to show.
func (e *Embedded) Refuse(ctx context.Context, refusals ...Refusal) error {
	var batch state.Batch
	for _, r := range refusals {
		batch.Refuse(r)
	}
	return e.commit(ctx, &batch)
}
