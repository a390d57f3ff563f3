package readrules

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Review is an officer's decision on a reader's reads of one patient in a period.
type Review struct {
	schemas.Decision
	Reader, Patient string
	From, To        time.Time
}

// clearedFor is how long after its period a review of Proper covers further reads.
const clearedFor = 90 * 24 * time.Hour

// Covers reports whether the review decides a finding. Reads that follow a violation
// are news, and so is a read after leaving the job, whatever was proper before.
func (r *Review) Covers(f *Finding) bool {
	until := r.To
	if r.Outcome == schemas.CaseProper && f.Unusual && f.Reasons[0] != afterLeaving.Reason {
		until = until.Add(clearedFor)
	}
	return r.Reader == f.Reader && r.Patient == f.Patient && !f.To.Before(r.From) && !f.From.After(until)
}

// AssignCases gives each unusual finding of a reader's day its case. There is one case for
// all of a reader's reads after leaving, one for a day with four or more unusual reads,
// and otherwise one for a reader and a patient. The id is a digest of just that, so it
// stays as reads join the case or are explained. A day that gains or loses its fourth
// unusual read moves its reads to other cases, and their reviews follow them.
func AssignCases(d Day, findings []Finding) {
	unusual := 0
	for i := range findings {
		if findings[i].Unusual {
			unusual++
		}
	}
	for i := range findings {
		switch f := &findings[i]; {
		case !f.Unusual:
		case f.Reasons[0] == afterLeaving.Reason:
			f.Case = caseID(f.Reader, "left")
		case unusual > several:
			f.Case = caseID(f.Reader, fmt.Sprint("day ", d))
		default:
			f.Case = caseID(f.Reader, "patient "+f.Patient)
		}
	}
}

func caseID(reader, subject string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %s", len(reader), reader, subject))
	return hex.EncodeToString(sum[:12])
}

// Cases groups the findings that have a case, of any readers and days, and applies the
// reviews. It needs every finding of each case. The riskiest case comes first.
//
// A finding that later facts have explained may keep its case. A case with no other is
// explained, unless a review has decided it.
func Cases(findings []Finding, reviews []Review) []schemas.Case {
	groups, reviewsOf := map[string][]*Finding{}, map[string][]*Review{}
	for i := range findings {
		if f := &findings[i]; f.Case != "" {
			groups[f.Case] = append(groups[f.Case], f)
		}
	}
	for i := range reviews {
		reviewsOf[reviews[i].Patient] = append(reviewsOf[reviews[i].Patient], &reviews[i])
	}
	var cases []schemas.Case
	for _, group := range groups {
		cases = append(cases, newCase(group, reviewsOf))
	}
	slices.SortFunc(cases, func(a, b schemas.Case) int { return CompareCases(&a, &b) })
	return cases
}

// CompareCases is the order of a worklist: by risk, and then the most recent first.
func CompareCases(a, b *schemas.Case) int {
	return cmp.Or(cmp.Compare(b.Risk, a.Risk), b.To.Compare(a.To), cmp.Compare(a.ID, b.ID))
}

func newCase(group []*Finding, reviewsOf map[string][]*Review) schemas.Case {
	slices.SortFunc(group, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(b.Risk, a.Risk), a.From.Compare(b.From), cmp.Compare(a.Patient, b.Patient))
	})
	worst := group[0]
	c := schemas.Case{ID: worst.Case, Doctor: worst.Reader, From: worst.From, To: worst.To, State: schemas.CaseExplained}
	for _, f := range group {
		state, decisions := f.Reviewed(reviewsOf[f.Patient])
		if !f.Unusual && worst.Unusual && decisions == nil {
			continue
		}
		c.Patients, c.Reviews = append(c.Patients, f.Patient), append(c.Reviews, decisions...)
		if f.From.Before(c.From) {
			c.From = f.From
		}
		if f.To.After(c.To) {
			c.To = f.To
		}
		for _, reason := range f.Reasons {
			if f.Unusual == worst.Unusual && !slices.Contains(c.Reasons, reason) {
				c.Reasons = append(c.Reasons, reason)
			}
		}
		if slices.Index(byUrgency, state) < slices.Index(byUrgency, c.State) {
			c.State = state
		}
	}
	slices.Sort(c.Patients)
	slices.SortFunc(c.Reviews, compareDecisions)
	c.Patients, c.Reviews = slices.Compact(c.Patients), slices.Compact(c.Reviews)
	if worst.Unusual {
		// Each further patient adds a little: the risk is halfway to 1 with ten more.
		more := float64(len(c.Patients) - 1)
		c.Risk = math.Round(100*either(worst.Risk, more/(more+10))) / 100
	}
	return c
}

// byUrgency orders the states. A case has the first that any of its findings has.
var byUrgency = []schemas.CaseState{schemas.CaseOpen, schemas.CaseViolation, schemas.CaseProper, schemas.CaseExplained}

// Reviewed returns the decisions of the reviews that cover a finding, and the state in which the latest leaves it.
func (f *Finding) Reviewed(reviews []*Review) (state schemas.CaseState, decisions []schemas.Decision) {
	for _, r := range reviews {
		if r.Covers(f) {
			decisions = append(decisions, r.Decision)
		}
	}
	switch {
	case decisions != nil:
		return slices.MaxFunc(decisions, compareDecisions).Outcome, decisions
	case f.Unusual:
		return schemas.CaseOpen, nil
	}
	return schemas.CaseExplained, nil
}

// compareDecisions puts a violation after a proper one of the same time.
func compareDecisions(a, b schemas.Decision) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.By, b.By), cmp.Compare(a.Note, b.Note))
}
