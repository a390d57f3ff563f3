package consumers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

type (
	// A CaseFilter picks cases. Empty values match all.
	CaseFilter = cases.Filter
	// A CasePlace is where a case stands in the worklist.
	CasePlace = cases.Place
	// Care is what went on with a patient in the weeks around a case.
	Care = cases.Care
	// A ReaderQuery asks for a page of one reader's reads.
	ReaderQuery = cases.ReaderQuery
	// A ReaderPage answers it.
	ReaderPage = cases.ReaderPage
	// A ReaderAccess is one read on such a page.
	ReaderAccess = cases.ReaderAccess
)

// A Worklist is a page of cases, the riskiest first.
type Worklist struct {
	cases.Worklist
	// Pending says that some of the facts so far may not have been judged yet.
	Pending bool
}

var (
	// ErrUnknownCase means that no case has some id.
	ErrUnknownCase = errors.New("no case has that id")
	// ErrCaseChanged means that a case is no longer the revision that its reviewer saw.
	ErrCaseChanged = errors.New("the case has changed since it was shown: look at it again")
)

// ForPatient returns a view whose audits leave the reads unjudged, which saves most of their cost.
func (v *View) ForPatient() *View { return v.forAudience(patients.ForPatient) }

// ForProxy is [View.ForPatient] with audits and recommendations as if what is restricted had never happened.
func (v *View) ForProxy() *View { return v.forAudience(patients.ForProxy) }

func (v *View) forAudience(audience patients.Audience) *View {
	narrower := *v
	narrower.audience = audience
	return &narrower
}

// casePatience is how long a list of cases waits for the newest facts to be judged.
const casePatience = 2 * time.Second

// awaitCases waits until the marks meet a condition, or patience ends. It is given those from the start too.
func (v *View) awaitCases(ctx context.Context, patience time.Duration, met func(first, now *cases.Marks) bool) (ok bool, err error) {
	if v.findCases != nil {
		if err := v.findCases(ctx); err != nil {
			return false, err
		}
	}
	err = v.after(ctx, shard.All, true, func(ctx context.Context) error {
		var first *cases.Marks
		for deadline := time.Now().Add(patience); ; {
			marks, err := v.reads.caseMarks(ctx)
			if err != nil {
				return err
			}
			if first == nil {
				first = marks
			}
			if ok = met(first, marks); ok || v.await == nil || time.Now().After(deadline) {
				return nil
			}
			if err := sleep(ctx, casePause/10); err != nil {
				return err
			}
		}
	})
	return ok, err
}

// Cases lists up to limit cases.
func (v *View) Cases(ctx context.Context, filter CaseFilter, limit int) (list Worklist, err error) {
	current, err := v.awaitCases(ctx, casePatience, func(first, now *cases.Marks) bool {
		return now.HasJudged(first) || !now.Due() && !now.HasRenamed(v.reads.readerGroups(now))
	})
	if err != nil {
		return list, err
	}
	filter.Doctor, filter.Patient = schemas.CleanID(filter.Doctor), schemas.CleanID(filter.Patient)
	err = v.reads.read(ctx, func(r *patients.Reader) (err error) {
		list.Worklist, err = cases.List(ctx, r.Cases(), filter, limit)
		return err
	})
	list.Cases, list.Pending = v.withoutErased(list.Cases), !current
	return list, err
}

// Cases is [View.Cases] of all that has been ingested.
func (e *Embedded) Cases(ctx context.Context, filter CaseFilter, limit int) (Worklist, error) {
	view, err := e.View(ctx)
	if err != nil {
		return Worklist{}, err
	}
	return view.Cases(ctx, filter, limit)
}

// withoutErased hides the patients whom the stored cases will lose once their days are judged again.
func (v *View) withoutErased(list []*schemas.Case) []*schemas.Case {
	var policy *erasure.Policy
	v.reads.replica.with(func(s *state.State) { policy = s.Rules().Policy() })
	return slices.DeleteFunc(list, func(c *schemas.Case) bool {
		c.Patients = slices.DeleteFunc(c.Patients, func(id string) bool { return policy.Horizon(erasure.Accesses, id).Erases(c.To) })
		return len(c.Patients) == 0
	})
}

// reviewPatience is how long a case waits for a review that is on its way.
const reviewPatience = 10 * time.Second

// Case returns the case with an id, or else [ErrUnknownCase].
func (v *View) Case(ctx context.Context, id string) (*schemas.Case, error) {
	if _, err := v.awaitCases(ctx, reviewPatience, func(_, now *cases.Marks) bool { return !now.HasReviews() }); err != nil {
		return nil, err
	}
	found, err := retried(ctx, v.reads.replica.retry, "get", func() ([]*schemas.Case, error) { return cases.Get(ctx, v.reads.shards(), id) })
	if err != nil {
		return nil, err
	}
	if found = v.withoutErased(found); len(found) == 0 {
		return nil, ErrUnknownCase
	}
	return found[0], nil
}

func (v *View) withJudge(ctx context.Context, use func(context.Context, *cases.Judge) error) error {
	return v.after(ctx, shard.All, true, func(ctx context.Context) error {
		return v.reads.read(ctx, func(r *patients.Reader) error {
			judge, err := r.Judge(ctx)
			if err != nil {
				return err
			}
			return use(ctx, judge)
		})
	})
}

// Care returns what went on with one of a case's patients around its last read.
func (v *View) Care(ctx context.Context, c *schemas.Case, patient string) (care *Care, err error) {
	err = v.withJudge(ctx, func(ctx context.Context, j *cases.Judge) (err error) {
		care, err = j.CareAround(ctx, c, patient)
		return err
	})
	return care, err
}

// ReadsBy returns a page of all that one reader opened, the newest first.
func (v *View) ReadsBy(ctx context.Context, q ReaderQuery) (page *ReaderPage, err error) {
	q.Doctor = schemas.CleanID(q.Doctor)
	err = v.withJudge(ctx, func(ctx context.Context, j *cases.Judge) (err error) {
		page, err = j.ReadsBy(ctx, q)
		return err
	})
	return page, err
}

// A Gap is whole days in UTC, inside the log, on which nobody's chart has an access.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// LogGaps returns the gaps that reach into a period, either end of which may be zero.
func (v *View) LogGaps(ctx context.Context, from, to time.Time) (gaps []Gap, err error) {
	marks, err := v.reads.caseMarks(ctx)
	if err != nil {
		return nil, err
	}
	for _, days := range marks.Gaps() {
		if g := (Gap{days.From.Start(), (days.To + 1).Start().Add(-time.Millisecond)}); !g.To.Before(from) && (to.IsZero() || !g.From.After(to)) {
			gaps = append(gaps, g)
		}
	}
	return gaps, nil
}

// A Review closes a case.
type Review struct {
	Outcome schemas.CaseState `json:"outcome"` // proper or violation
	Note    string            `json:"note,omitzero"`
	// Revision, unless zero, is that of the case as the reviewer saw it.
	Revision int64 `json:"revision,omitzero"`
}

// Review closes a case in the name of by, and returns it as it then is. A violation puts its patients under a legal hold.
func (e *Embedded) Review(ctx context.Context, id string, r Review, by string) (*schemas.Case, error) {
	return review(ctx, e, id, r, by)
}

// Review is [Embedded.Review] for all workers. The order goes to [schemas.OrderTopic].
func (w *Worker) Review(ctx context.Context, id string, r Review, by string) (*schemas.Case, error) {
	return review(ctx, w, id, r, by)
}

func review(ctx context.Context, pipeline orderTaker, id string, r Review, by string) (*schemas.Case, error) {
	view, err := pipeline.View(ctx)
	if err != nil {
		return nil, err
	}
	c, err := view.Case(ctx, id)
	if err != nil {
		return nil, err
	}
	if r.Revision != 0 && r.Revision != c.Revision {
		return nil, ErrCaseChanged
	}
	order := schemas.Order{Action: schemas.OrderReview, By: by, Review: c.Review(r.Outcome, r.Note)}
	// Under all ids, so that the review and its hold stay with the reads if a merge is taken back.
	err = view.reads.read(ctx, func(r *patients.Reader) error {
		ids, err := r.AllIDs(ctx, c.Patients)
		order.Review.Patients = slices.Concat(ids...)
		return err
	})
	if err := cmp.Or(err, order.Validate()); err != nil {
		return nil, err
	}
	if err := pipeline.order(ctx, order); err != nil {
		return nil, err
	}
	if view, err = pipeline.View(ctx); err != nil { // which passes the barrier
		return nil, err
	}
	return view.Case(ctx, id)
}
