package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

// minute is how the table writes a time, in UTC.
const minute = "2006-01-02 15:04"

// auditPeriods holds what a run's audit commands ask about, which their results
// do not repeat. It has only the commands that give a period.
type auditPeriods map[auditKey]period

type auditKey struct{ patient, id string }

// A period is open at an end that is zero.
type period struct{ from, to time.Time }

func (p auditPeriods) note(event schemas.Event) {
	c, ok := event.(*schemas.AuditCommand)
	if !ok {
		return
	}
	key, asked := auditKey{schemas.CleanID(c.Patient), schemas.CleanID(c.ID)}, period{c.From, c.To}
	if before, seen := p[key]; seen && before != asked {
		p[key] = period{} // we cannot tell which version wins
	} else if asked != (period{}) {
		p[key] = asked
	}
}

// whyNoReads explains an audit without reads, which need not mean that nobody read.
func (p auditPeriods) whyNoReads(r *schemas.AuditResult) string {
	asked := p[auditKey{r.Patient, r.ID}]
	span := fmt.Sprintf("from %s to %s UTC", r.LogFrom.UTC().Format(minute), r.LogTo.UTC().Format(minute))
	switch {
	case !r.PatientKnown:
		return "This patient is not in the log, nor in any record. Check the id."
	case r.LogTo.IsZero():
		return "The log is empty, so it cannot say who read this."
	case asked.from.After(r.LogTo), !asked.to.IsZero() && asked.to.Before(r.LogFrom):
		return "This period is outside the log, which runs " + span + "."
	}
	return "The log shows no such read. It runs " + span + ", and says nothing of other times."
}

// An auditDigest is what the table keeps of an audit.
type auditDigest struct {
	id, patient   string
	unusual       int
	reads, others shortlist[schemas.AuditedAccess]
	whyNoReads    string
}

func digestAudit(r *schemas.AuditResult, rows int, periods auditPeriods) auditDigest {
	keep := func(accesses []schemas.AuditedAccess) shortlist[schemas.AuditedAccess] {
		list := shortlist[schemas.AuditedAccess]{limit: rows, compare: unusualThenLatest}
		for _, access := range slices.Backward(accesses) {
			list.add(access)
		}
		return list
	}
	digest := auditDigest{id: r.ID, patient: r.Patient, unusual: unusualReads(r), reads: keep(r.Accesses), others: keep(r.OtherAccesses)}
	if len(r.Accesses) == 0 {
		digest.whyNoReads = periods.whyNoReads(r)
	}
	return digest
}

func unusualThenLatest(a, b schemas.AuditedAccess) int {
	switch {
	case isUnusual(a) == isUnusual(b):
		return b.Time.Compare(a.Time)
	case isUnusual(a):
		return -1
	}
	return 1
}

func (w *tableWriter) showAudits(s *screen) []string {
	reads, others := 0, 0
	for _, audit := range w.audits.first() {
		s.heading(fmt.Sprintf("Who read the data of %s (audit %s)", audit.patient, audit.id))
		s.prose(plain, 0, audit.whyNoReads)
		s.reads(audit.reads.first())
		if shown := audit.others.first(); len(shown) > 0 {
			s.heading(fmt.Sprintf("Writes, deletions and denied attempts (audit %s)", audit.id))
			s.otherAccesses(shown)
		}
		reads, others = reads+audit.reads.leftOut(), others+audit.others.leftOut()
	}
	return slices.Concat(omission(reads, "more read"), omission(others, "other access"), omission(w.audits.leftOut(), "audit"))
}

func (s *screen) reads(accesses []schemas.AuditedAccess) {
	if len(accesses) == 0 {
		return
	}
	g := newGrid("Read", "Time (UTC)", "Action", "Reader", "Indicators")
	for _, a := range accesses {
		r := g.add("-", a.Time.UTC().Format(minute), string(a.Action), cmp.Or(a.DoctorName, a.Doctor), indicatorNames(a.Indicators, a.Displays))
		if isUnusual(a) {
			r.cells[0], r.look, r.note = "unusual", red, sheet.Sentences(a.Reasons)
		}
	}
	g.dropIfAll("Action", string(schemas.ActionRead))
	g.layOut(s)
}

func (s *screen) otherAccesses(accesses []schemas.AuditedAccess) {
	g := newGrid("Outcome", "Time (UTC)", "Action", "By", "Indicators")
	for _, a := range accesses {
		r := g.add("done", a.Time.UTC().Format(minute), string(a.Action), cmp.Or(a.DoctorName, a.Doctor), indicatorNames(a.Indicators, a.Displays))
		if a.Denied {
			r.cells[0], r.look = "denied", yellow
		}
	}
	g.layOut(s)
}
