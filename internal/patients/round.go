package patients

import (
	"context"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/store"
)

// A Round answers the records and questions that an owner had when the round began.
//
// The caller's part is the barrier. Between [Owner.Begin] and the first answer, the
// owner must file all the input that was acknowledged at some moment after Begin.
// Whatever preceded a question is then in its answer.
type Round struct {
	tick               int64
	records, questions int // how many of the queued ones are left for this round

	// PutOff says that something was asked again since the round began, and so
	// waits for the next barrier.
	PutOff bool
}

// Begin starts a round.
func (o *Owner) Begin(ctx context.Context) (*Round, error) {
	err := o.tasks.load(ctx, o.tx)
	return &Round{tick: o.tick, records: o.tasks.records.len(), questions: o.tasks.questions.len()}, err
}

// HasQuestions reports whether the round has audit commands or recommendation requests left.
func (r *Round) HasQuestions() bool { return r.questions > 0 }

// HasRecords reports whether the round has new records left.
func (r *Round) HasRecords() bool { return r.records > 0 }

// HasTasks reports whether a round would have anything to do.
func (o *Owner) HasTasks() bool { return o.tasks.waiting() }

// HasRecordTasks reports whether records are queued, new or old.
func (o *Owner) HasRecordTasks() bool { return o.tasks.records.len()+o.tasks.rechecks.len() > 0 }

// HasAsks reports whether new records or questions are queued.
func (o *Owner) HasAsks() bool { return o.tasks.records.len()+o.tasks.questions.len() > 0 }

// HasRechecks reports whether old records are queued. Any round takes those.
func (o *Owner) HasRechecks() bool { return o.tasks.rechecks.len() > 0 }

// HasStoredTasks reports whether there are tasks that no queue had room for.
func (o *Owner) HasStoredTasks() bool { return o.tasks.unloaded+o.tasks.unqueued > 0 }

// NeedsCommit reports whether tasks wait that only a commit will let a round take.
func (o *Owner) NeedsCommit() bool { return o.tasks.unqueued > 0 && !o.HasAsks() && !o.HasRechecks() }

// A Step is some results of a round. The caller sends them, appends their receipts
// to the journal, calls [Owner.Finish], and has those filed before the next step.
type Step struct {
	Answers  []publication.Answer
	owner    *Owner
	tasks    []*task // by answer
	unneeded []*task // that turned out to need no answer
}

func (s *Step) add(a publication.Answer, t *task) {
	s.Answers, s.tasks = append(s.Answers, a), append(s.tasks, t)
}

// Finish ends the tasks of a step, but for those with an answer that got no receipt.
// These stay in the store, for the next owner.
func (o *Owner) Finish(s *Step, withheld func(answer int) bool) {
	if s.owner != o {
		return
	}
	for _, t := range s.unneeded {
		o.tasks.finish(t)
	}
	for i, t := range s.tasks {
		// A question's two answers are next to each other, and share their task.
		twin := func(j int) bool { return j >= 0 && j < len(s.tasks) && s.tasks[j] == t && withheld(j) }
		if !withheld(i) && !twin(i-1) && !twin(i+1) {
			o.tasks.finish(t)
		}
	}
}

// Each step does about this much, so that the agents are never locked for long, and
// old records that must be revised do not hold up new ones.
const (
	stepRecords  = 2048
	stepRechecks = 512
	stepLookUps  = 4 // of agents or patients, so many keys at a time:
	stepKeys     = 128
	stepFields   = 8192
)

// AnswerRecords assesses some of the round's new records, and some old ones that
// may need revising. The revisions count from the real time.
func (o *Owner) AnswerRecords(ctx context.Context, r *Round, clock time.Time) (*Step, error) {
	var tasks []*task
	for range stepLookUps {
		found, err := o.takeRechecks(ctx, stepRechecks-len(tasks))
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, found...)
	}
	fresh := o.tasks.records.pop(min(r.records, stepRecords))
	r.records -= len(fresh)
	tasks = o.withoutRepeats(append(tasks, fresh...))
	records, err := o.getRecords(ctx, cellsOf(tasks))
	if err != nil {
		return nil, err
	}
	step := &Step{owner: o, Answers: make([]publication.Answer, 0, len(tasks)), tasks: make([]*task, 0, len(tasks))}
	for next := 0; next < len(tasks); {
		o.lend(func(a *Assessor) {
			for fields := 0; next < len(tasks) && fields < stepFields; next++ {
				fields += 1 + o.answerRecord(a, r, &records[next], tasks[next], step, clock)
			}
		})
	}
	return step, nil
}

func (o *Owner) answerRecord(a *Assessor, round *Round, r *record, t *task, step *Step, clock time.Time) (fields int) {
	if t.kind == tellErasure {
		step.add(noticeOf(t, a.Revisions.Next(clock)), t)
		return 0
	}
	fresh, needed := a.check(r)
	if askedAgain := r.asks.tick > round.tick; askedAgain || !needed {
		round.PutOff = round.PutOff || askedAgain // and that made a task of its own
		o.tasks.finish(t)
		return 0
	}
	result, before := a.reliability(r), a.Withheld.Newest(r.subject(), r.published)
	if !fresh.Outcome.SameDetails(before.Outcome) {
		result.PreviousVerdict = before.Outcome.Verdict()
	}
	fresh.Revision = a.Revisions.Next(clock)
	result.Revision = fresh.Revision
	answer := publication.Answer{Result: result, Receipt: publication.Receipt{Subject: r.subject(), Published: fresh}, Before: before}
	if fresh.Input != before.Input {
		answer.AskedAt = r.latest().Millis
	}
	step.add(answer, t)
	o.tx.Set(r.cell, r.row) // the receipt will change it in a moment, and need not fetch it again
	return len(result.Fields)
}

// withoutRepeats keeps one task for each row, so that no step answers it twice.
func (o *Owner) withoutRepeats(tasks []*task) []*task {
	kept := make(map[store.Cell]*task, len(tasks))
	for _, t := range tasks {
		if kept[t.cell] == nil || t.kind == reviseAudit { // which does all that the other would, and more
			kept[t.cell] = t
		}
	}
	return slices.DeleteFunc(tasks, func(t *task) bool {
		if kept[t.cell] != t {
			o.tasks.finish(t)
		}
		return t.done
	})
}

func cellsOf(tasks []*task) []store.Cell {
	cells := make([]store.Cell, len(tasks))
	for i, t := range tasks {
		cells[i] = t.cell
	}
	return cells
}

// takeRechecks returns the next tasks that are about one record. On the way it
// replaces those about an agent by their patients, and those about a patient by
// the records that need a result. So a flip costs what its agent's patients have.
func (o *Owner) takeRechecks(ctx context.Context, limit int) (records []*task, err error) {
	var wide []*task
	var keys []store.Scan
	for o.tasks.rechecks.len() > 0 && len(records) < limit && len(wide) < stepKeys {
		if t := o.tasks.rechecks.pop(1)[0]; t.kind == recheckRecord {
			records = append(records, t)
		} else {
			wide, keys = append(wide, t), append(keys, keyOf(t.cell))
		}
	}
	if wide == nil {
		return records, nil
	}
	rows, err := o.tx.Rows(ctx, keys)
	if err != nil {
		return nil, err
	}
	for i, t := range wide {
		if t.kind == recheckAgent {
			for _, row := range rows[i] {
				o.tasks.add(recheckPatient, patientCell(recordsPrefix, row.Field, ""))
			}
		} else if err := o.recheckAll(keys[i], rows[i]); err != nil {
			return nil, err
		}
		o.tasks.finish(t)
	}
	return records, nil
}

func (o *Owner) recheckAll(key store.Scan, rows []store.Row) error {
	records, err := recordsUnder(key, rows)
	for some := range slices.Chunk(records, stepRecords) {
		o.lend(func(a *Assessor) {
			for i := range some {
				if _, needed := a.check(&some[i]); needed {
					o.tasks.add(recheckRecord, patientCell(recordsPrefix, patientOf(some[i].cell), some[i].cell.Field))
				}
			}
		})
	}
	return err
}
