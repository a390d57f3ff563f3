package readrules

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Case is one reader's related unusual reads.
type Case struct {
	ID       string
	Reader   string
	Patients []string // in order
	From, To time.Time
	Risk     float64
	Reasons  []schemas.Reason // those of the riskiest read first
	State    State
}

// A State says whether a case awaits an officer.
type State string

// The states. [Cases] never returns Explained: it is the state of a case that was
// returned before, and whose reads later facts have all explained.
const (
	Open      State = "open"
	Proper    State = "proper"
	Violation State = "violation"
	Explained State = "explained"
)

// A Review is an officer's decision on a reader's reads of some patients in a period.
// It names no case, so it outlives a rebuild or a regrouping.
type Review struct {
	Time     time.Time // when it was made
	Reader   string
	Patients []string
	From, To time.Time
	Outcome  State // Proper or Violation
}

// clearedFor is how long after its period a review of Proper covers further reads.
const clearedFor = 90 * 24 * time.Hour

// covers reports whether the review decides a finding on its reader and one of its
// patients. Reads that follow a violation are news, and so is a read after leaving
// the job, whatever was proper before.
func (r *Review) covers(f *Finding) bool {
	until := r.To
	if r.Outcome == Proper && f.Reasons[0] != afterLeaving.Reason {
		until = until.Add(clearedFor)
	}
	return !f.To.Before(r.From) && !f.From.After(until)
}

// assignCases gives each unusual finding of the day its case. There is one case for
// all of a reader's reads after leaving, one for a day with four or more unusual reads,
// and otherwise one for a reader and a patient. The id is a digest of just that, so it
// stays as reads join the case or are explained. A day that gains or loses its fourth
// unusual read moves its reads to other cases, and their reviews follow them.
func (w *Workday) assignCases(findings []Finding) {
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
			f.Case = caseID(w.reader, "left")
		case unusual > several:
			f.Case = caseID(w.reader, fmt.Sprint("day ", w.day))
		default:
			f.Case = caseID(w.reader, "patient "+f.Patient)
		}
	}
}

func caseID(reader, subject string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %s", len(reader), reader, subject))
	return hex.EncodeToString(sum[:12])
}

// Cases groups the unusual findings, of any readers and days, and applies the reviews.
// It needs every finding of each case. The riskiest case comes first.
func Cases(findings []Finding, reviews []Review) []Case {
	groups, reviewsOf := map[string][]*Finding{}, map[pair][]*Review{}
	for i := range findings {
		if f := &findings[i]; f.Unusual {
			groups[f.Case] = append(groups[f.Case], f)
		}
	}
	for i := range reviews {
		for _, patient := range reviews[i].Patients {
			p := pair{reviews[i].Reader, patient}
			reviewsOf[p] = append(reviewsOf[p], &reviews[i])
		}
	}
	var cases []Case
	for _, group := range groups {
		cases = append(cases, newCase(group, reviewsOf))
	}
	slices.SortFunc(cases, func(a, b Case) int { return cmp.Or(cmp.Compare(b.Risk, a.Risk), cmp.Compare(a.ID, b.ID)) })
	return cases
}

type pair struct{ reader, patient string }

func newCase(group []*Finding, reviewsOf map[pair][]*Review) Case {
	slices.SortFunc(group, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(b.Risk, a.Risk), a.From.Compare(b.From), cmp.Compare(a.Patient, b.Patient))
	})
	worst := group[0]
	c := Case{ID: worst.Case, Reader: worst.Reader, From: worst.From, To: worst.To, Risk: worst.Risk, State: Proper}
	for _, f := range group {
		c.Patients = append(c.Patients, f.Patient)
		if f.From.Before(c.From) {
			c.From = f.From
		}
		if f.To.After(c.To) {
			c.To = f.To
		}
		for _, reason := range f.Reasons {
			if !slices.Contains(c.Reasons, reason) {
				c.Reasons = append(c.Reasons, reason)
			}
		}
		if state := stateOf(f, reviewsOf[pair{f.Reader, f.Patient}]); c.State != Open && state != Proper {
			c.State = state
		}
	}
	slices.Sort(c.Patients)
	c.Patients = slices.Compact(c.Patients)
	// Each further patient adds a little: the risk is halfway to 1 with ten more.
	more := float64(len(c.Patients) - 1)
	c.Risk = either(c.Risk, more/(more+10))
	return c
}

// stateOf returns the outcome of the latest review that covers a finding. A
// violation wins a tie.
func stateOf(f *Finding, reviews []*Review) State {
	state, at := Open, time.Time{}
	for _, r := range reviews {
		if r.covers(f) && (state == Open || r.Time.After(at) || r.Time.Equal(at) && r.Outcome == Violation) {
			state, at = r.Outcome, r.Time
		}
	}
	return state
}
