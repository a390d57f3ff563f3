package consumers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/internal/backup"
	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// Trimmed says what a trim has done besides deleting.
type Trimmed struct {
	Masked int64 `json:"masked"` // entries of the ledgers that no longer name an erased patient
	// Notices counts those of erasure that wait for [Embedded.Answer] or [Embedded.Run], each with an erased patient's id.
	Notices int `json:"notices,omitzero"`
}

// Trim leaves no file in the folder with anything that was erased or has expired. It
// rewrites the store, and the ledgers if need be. The pipeline goes on meanwhile.
// If it is cut short, nothing is lost, and it can be called again.
func (e *Embedded) Trim(ctx context.Context) (Trimmed, error) {
	folder, kept := e.replica.journal.(*store.Pebble)
	if !kept {
		return Trimmed{}, errNoFolder
	}
	trimmed, err := trimStore(ctx, e, folder, e.ledgers)
	if err != nil {
		return trimmed, err
	}
	return trimmed, folder.Purge(ctx)
}

// trimStore drops what the journal and the ledgers still have of erased patients.
func trimStore(ctx context.Context, pipeline journalFollower, tables store.Tables, ledgers ledger.Store) (trimmed Trimmed, err error) {
	trimmed.Notices, err = awaitForgotten(ctx, pipeline, tables)
	if err == nil {
		err = pipeline.withReplica(ctx, func(r *replica) error { return r.dropJournal(ctx) })
	}
	if err == nil {
		trimmed.Masked, err = backup.MaskLedgers(ctx, ledgers)
	}
	return trimmed, err
}

// dropJournal puts a checkpoint in the place of all entries so far.
func (r *replica) dropJournal(ctx context.Context) (err error) {
	r.with(func(s *state.State) { err = r.journal.Save(ctx, r.at, s.Save) })
	if err != nil {
		return err
	}
	return r.journal.Trim(ctx)
}

// A TrimPlan is what a trim would delete from the topics.
type TrimPlan struct {
	Export ExportHeader
	Topics []TopicTrim
	// LaterErasures counts those that came after the export. It has their patients, and the orders stay.
	LaterErasures int

	upTo kadm.Offsets
}

// A TopicTrim counts a topic's offsets, of which transactions take some besides their messages.
type TopicTrim struct {
	Name          string // with the namespace
	Deleted, Kept int64
}

// PlanTrim checks a whole export, and that it is of these topics. It changes nothing.
func (b *Backups) PlanTrim(ctx context.Context, export io.Reader) (TrimPlan, error) {
	header, err := backup.Verify(export)
	if err != nil {
		return TrimPlan{}, err
	}
	if header.Topics == nil {
		return TrimPlan{}, errors.New("that export is of a folder, and covers no topics: make one of these workers")
	}
	starts, err := b.list(ctx, schemas.SourceTopics(), broker.Start)
	if err != nil {
		return TrimPlan{}, err
	}
	ends, err := b.list(ctx, schemas.SourceTopics(), broker.End)
	if err != nil {
		return TrimPlan{}, err
	}
	erasures, err := ledger.Erasures(b.ledgers).Entries(ctx)
	if err != nil {
		return TrimPlan{}, err
	}
	later := slices.DeleteFunc(erasures, func(e erasure.Entry) bool { return e.Time.Before(header.Time) })
	plan := TrimPlan{Export: header, LaterErasures: len(later), upTo: kadm.Offsets{}}
	for _, topic := range schemas.SourceTopics() {
		covered, exported := header.Topics[topic.Name]
		t := TopicTrim{Name: topic.In(b.kafka.Namespace)}
		if exported && covered.ID != starts[topic.Name].ID {
			return TrimPlan{}, fmt.Errorf("that export is not of the topic %s, but of another cluster or namespace, or of one that was deleted: make a new one", t.Name)
		}
		for number, start := range starts[topic.Name].Ends {
			upTo, end := max(start, covered.Offsets[int32(number)]), ends[topic.Name].Ends[number]
			if upTo > end {
				return TrimPlan{}, fmt.Errorf("the topic %s has lost messages since that export: make a new one", t.Name)
			}
			if t.Deleted, t.Kept = t.Deleted+upTo-start, t.Kept+end-upTo; upTo > start {
				plan.upTo.AddOffset(t.Name, int32(number), upTo, -1)
			}
		}
		plan.Topics = append(plan.Topics, t)
	}
	return plan, nil
}

// Trim deletes what a plan lists, and is otherwise [Embedded.Trim] for Redis and the ledgers. From then on
// the state can be rebuilt only with the plan's export or a later one. At least one worker must be running.
func (b *Backups) Trim(ctx context.Context, plan TrimPlan) (Trimmed, error) {
	// Workers that are rebuilding would stop at the gap.
	if err := b.awaitInput(ctx); err != nil {
		return Trimmed{}, err
	}
	trimmed, err := trimStore(ctx, b, b.store, b.ledgers)
	if err != nil || len(plan.upTo) == 0 {
		return trimmed, err
	}
	deleted, err := kadm.NewClient(b.client).DeleteRecords(ctx, plan.upTo)
	if err := errors.Join(err, deleted.Error()); err != nil {
		return trimmed, fmt.Errorf("delete from the topics: %w", err)
	}
	return trimmed, nil
}
