package patients

import (
	"context"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/schemas"
)

// A question is answered each time that it is published. If the answer is the one
// that it had, it keeps its revision, by which a reader knows it for a repeat.

// stepQuestions is how many questions a step answers.
const stepQuestions = 256

// Questions are some that an owner has handed out. Answering them reads across
// shards and may take long, so it does not involve the owner.
type Questions struct {
	owner     *Owner
	tasks     []*task
	questions []question
}

// TakeQuestions returns the round's next questions.
func (o *Owner) TakeQuestions(ctx context.Context, r *Round) (*Questions, error) {
	tasks := o.tasks.questions.pop(min(r.questions, stepQuestions))
	r.questions -= len(tasks)
	tasks = o.withoutRepeats(tasks)
	questions, err := o.getQuestions(ctx, cellsOf(tasks))
	taken := &Questions{owner: o}
	for i, q := range questions {
		if q.asks.tick > r.tick { // it was asked again since the round began
			r.PutOff = true
			o.tasks.add(tasks[i].kind, q.cell)
			o.tasks.finish(tasks[i])
			continue
		}
		taken.tasks, taken.questions = append(taken.tasks, tasks[i]), append(taken.questions, q)
	}
	return taken, err
}

// Answer returns the results that the questions need. The reader must see all that
// came before the round's barrier, with the accesses folded.
func (qs *Questions) Answer(ctx context.Context, r *Reader, clock time.Time) (*Step, error) {
	step := &Step{owner: qs.owner}
	patients := make([]string, len(qs.questions))
	for i := range qs.questions {
		patients[i] = patientOf(qs.questions[i].cell)
	}
	charts, err := r.charts(ctx, patients)
	if err != nil {
		return nil, err
	}
	for i, t := range qs.tasks {
		q, given := &qs.questions[i], len(step.Answers)
		r.lend(func(a *Assessor) {
			q.audit = a.Withheld.Newest(q.subject(publication.Audit), q.audit)
			q.recommendation = a.Withheld.Newest(q.subject(publication.Recommendation), q.recommendation)
		})
		reply := replier{r, q, t, charts[i], step, clock}
		if err := reply.audit(ctx); err != nil {
			return nil, err
		}
		if err := reply.recommend(ctx); err != nil {
			return nil, err
		}
		if len(step.Answers) == given {
			step.unneeded = append(step.unneeded, t)
		}
	}
	return step, nil
}

// A replier adds the answers to one question to a step.
type replier struct {
	reader *Reader
	*question
	task  *task
	chart *chart
	step  *Step
	clock time.Time
}

func (r replier) audit(ctx context.Context) error {
	command := r.command()
	if !r.needsAudit() && (r.task.kind != reviseAudit || command == nil) {
		return nil
	}
	result, err := r.reader.audit(ctx, command, r.chart, ForOfficer, func(all *schemas.AuditResult) { all.WithdrawnAccesses = nil })
	if err != nil {
		return err
	}
	outcome := auditOutcome(result, r.question)
	if r.needsAudit() || pastOf(outcome) != pastOf(r.question.audit.Outcome) {
		a := r.answer(publication.Audit, result, r.question.audit, outcome)
		result.Revision = a.Receipt.Revision
		r.step.add(a, r.task)
	}
	return nil
}

func (r replier) recommend(ctx context.Context) error {
	if !r.needsRecommendation() {
		return nil
	}
	request := &schemas.RecommendationRequest{Patient: patientOf(r.cell)}
	if command := r.command(); command != nil {
		request.ID = command.ID
	} else {
		request = r.request.unpack(request.Patient)
	}
	result, err := r.reader.recommend(ctx, request, r.chart, ForOfficer)
	if err != nil {
		return err
	}
	a := r.answer(publication.Recommendation, result, r.recommendation, recommendationOutcome(result))
	a.AskedAt = r.asks.latest().Millis
	r.step.add(a, r.task)
	return nil
}

func (r replier) answer(kind publication.Kind, result schemas.Result, before publication.Published, outcome publication.Outcome) publication.Answer {
	fresh := publication.Published{Revision: before.Revision, Input: r.asks.digest, Outcome: outcome}
	if before.Revision == 0 || outcome != before.Outcome {
		r.reader.lend(func(a *Assessor) { fresh.Revision = a.Revisions.Next(r.clock) })
	}
	return publication.Answer{Result: result, Receipt: publication.Receipt{Subject: r.subject(kind), Published: fresh}, Before: before}
}

// pastOf returns the part of an audit's outcome that covers the accesses from before
// the command was published. An undo, or FHIR that comes late, revises an audit only if it changes those.
func pastOf(o publication.Outcome) uint32 { return uint32(o) }

// auditOutcome has a digest of all that the audit says of its patient above [pastOf].
func auditOutcome(result *schemas.AuditResult, q *question) publication.Outcome {
	var past, rest pack.Writer
	asked := q.asks.latest().Millis
	for other, list := range [...][]schemas.AuditedAccess{result.Accesses, result.OtherAccesses} {
		for _, a := range list {
			w := &rest
			if a.Time.UnixMilli() <= asked {
				w = &past
			}
			w.Time(a.Time)
			w.Text(a.Doctor)
			w.Text(a.DoctorName)
			w.Texts(a.Indicators)
			if other == 1 {
				w.Text(string(a.Action))
			}
			rest.Text(string(a.Action))
			rest.Bool(a.Denied)
			rest.Bool(a.Restricted)
			rest.Texts([]string{a.Purpose, a.Role, a.Department})
			writeDisplays(&rest, a.Indicators, a.Displays)
			for _, reason := range a.Reasons {
				rest.Text(reason.Code)
			}
		}
	}
	// The log's ends are left out: they move with other patients' accesses.
	rest.Bool(result.PatientKnown)
	rest.Text(string(q.commands[0].Content))
	digest := xxhash.Sum64(past)
	return publication.Outcome(publication.Mix(digest, xxhash.Sum64(rest))<<32 | digest&math.MaxUint32)
}

func recommendationOutcome(result *schemas.Recommendation) publication.Outcome {
	var w pack.Writer
	if result.From != nil {
		w.Time(*result.From)
	}
	for _, s := range result.Recommendations {
		w.Texts(s.Indicators)
		writeDisplays(&w, s.Indicators, s.Displays)
		w.Text(string(s.Basis))
		w.Hash(math.Float64bits(s.Priority))
	}
	return publication.Outcome(xxhash.Sum64(w))
}

func writeDisplays(w *pack.Writer, indicators []string, displays map[string]string) {
	for _, name := range indicators {
		w.Text(displays[name])
	}
}
