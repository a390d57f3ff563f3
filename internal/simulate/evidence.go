package simulate

import (
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/credence-health/credence/schemas"
)

// evidenceSpan is how far back experiences, ratings and reports go.
const evidenceSpan = 5 * year

// Evidence yields the experiences, ratings, reports and dismissals of every
// provider and doctor.
func (h *Hospital) Evidence() iter.Seq[schemas.Event] {
	return func(yield func(schemas.Event) bool) {
		for ward := range h.sites * wardsPerSite {
			if !yieldAll(yield, h.providerEvidence(ward)) {
				return
			}
		}
		for doc := range h.Doctors() {
			if !yieldAll(yield, h.doctorEvidence(&doc)) || !yieldAll(yield, h.campaign(&doc)) {
				return
			}
		}
	}
}

// A dossier collects evidence, and numbers it.
type dossier struct {
	dice
	prefix string // of ids; no two dossiers share one
	count  int
	events []schemas.Event
}

func (f *dossier) newID() string {
	f.count++
	return fmt.Sprintf("%s-%d", f.prefix, f.count)
}

// next starts a piece of evidence about the agents that it names.
func (f *dossier) next(t time.Time, provider, practitioner string) schemas.Evidence {
	return schemas.Evidence{ID: f.newID(), Time: t, Provider: provider, Practitioner: practitioner}
}

func (f *dossier) experience(e schemas.Evidence, errorRate float64) {
	outcome := schemas.Good
	if f.chance(errorRate) {
		outcome = schemas.Bad
	}
	f.events = append(f.events, &schemas.Experience{Evidence: e, Outcome: outcome})
}

// rating is a whole number of stars around mean, from a rater of its own.
func (f *dossier) rating(e schemas.Evidence, mean, spread float64) {
	level := min(max(math.Round(mean+spread*f.NormFloat64()), 1), 5)
	f.events = append(f.events, &schemas.Rating{Evidence: e, Level: level, Rater: "rater-" + e.ID})
}

// report returns the dismissal that would take the report back. Its time is
// for the caller to set.
func (f *dossier) report(e schemas.Evidence, severity schemas.Severity) *schemas.Report {
	f.events = append(f.events, &schemas.Report{Evidence: e, Severity: severity})
	e.Withdrawn = true
	return &schemas.Report{Evidence: e}
}

// dismiss ends a case after 2 to 12 months, unless the history ends first.
func (f *dossier) dismiss(dismissal *schemas.Report, end time.Time) {
	dismissal.Time = dismissal.Time.Add(60*day + f.within(300*day))
	if dismissal.Time.Before(end) {
		f.events = append(f.events, dismissal)
	}
}

// checkWork is our staff relying on a doctor's data. Now and then they blame
// the doctor for a fault of the ward.
func (f *dossier) checkWork(doc *Doctor, t time.Time) {
	f.experience(f.next(t, doc.Provider.ID, doc.ID), doc.errorRate+0.15*doc.Provider.errorRate)
}

// rate is a patient rating a doctor, as much for manner as for competence.
func (f *dossier) rate(doc *Doctor, t time.Time) {
	f.rating(f.next(t, "", doc.ID), 4.3-1.5*doc.errorRate+doc.manner, 1)
}

// complain files a report on a doctor.
func (f *dossier) complain(doc *Doctor, t time.Time) *schemas.Report {
	return f.report(f.next(t, "", doc.ID), pick(f.dice, complaintsAbout(doc.Bad).severities))
}

// complaints describes the reports that an agent draws.
type complaints struct {
	perYear    float64
	dismissed  float64            // the share that is taken back
	severities []schemas.Severity // each entry is equally likely
}

var (
	soundComplaints = complaints{0.05, 0.6, []schemas.Severity{
		schemas.High, schemas.Medium, schemas.Medium, schemas.Low, schemas.Low,
		schemas.Low, schemas.Low, schemas.None, schemas.None, schemas.None,
	}}
	badComplaints = complaints{0.4, 0.2, []schemas.Severity{
		schemas.Extreme, schemas.High, schemas.High, schemas.High, schemas.Medium,
		schemas.Medium, schemas.Medium, schemas.Low, schemas.Low, schemas.None,
	}}
)

func complaintsAbout(bad bool) *complaints {
	if bad {
		return &badComplaints
	}
	return &soundComplaints
}

func (h *Hospital) doctorEvidence(doc *Doctor) []schemas.Event {
	f := dossier{dice: h.dice(doctorEvidence, doc.number), prefix: fmt.Sprint("d", doc.number)}
	for _, s := range h.spells(doc) {
		for _, t := range f.arrivals(doc.experiences, s.from, s.to) {
			f.checkWork(s.doctor, t)
		}
		for _, t := range f.arrivals(doc.ratings, s.from, s.to) {
			f.rate(s.doctor, t)
		}
		c := complaintsAbout(s.doctor.Bad)
		for _, t := range f.arrivals(c.perYear, s.from, s.to) {
			if dismissal := f.complain(s.doctor, t); f.chance(c.dismissed) {
				f.dismiss(dismissal, h.end)
			}
		}
	}
	return f.events
}

// campaign is false ratings, each from its own account: within one month of the
// last half year or, if it is slow, spread over all the years that have evidence.
// Slander comes with a recent false report, which is dismissed in time.
func (h *Hospital) campaign(doc *Doctor) []schemas.Event {
	f := dossier{dice: h.dice(doctorCampaign, doc.number), prefix: fmt.Sprint("c", doc.number)}
	start := h.end.Add(-30*day - f.within(150*day))
	from, span := start, 30*day
	if doc.Slow {
		from = h.spells(doc)[0].from.Truncate(time.Second)
		span = h.end.Sub(from)
	}
	flood := func(n int, level float64) {
		for range n {
			f.rating(f.next(from.Add(f.within(span)), "", doc.ID), level, 0)
		}
	}
	switch {
	case doc.Bought:
		flood(f.between(50, 200), 5)
	case doc.Slandered:
		flood(f.between(10, 60), 1)
		f.dismiss(f.report(f.next(start, "", doc.ID), schemas.Medium), h.end)
	}
	return f.events
}

func (h *Hospital) providerEvidence(ward int) []schemas.Event {
	const complaintsFactor = 10 // a ward draws this many doctors' worth
	p, from := h.provider(ward), h.end.Add(-evidenceSpan)
	f := dossier{dice: h.dice(providerEvidence, ward), prefix: fmt.Sprint("w", ward)}
	for _, t := range f.arrivals(120, from, h.end) {
		f.experience(f.next(t, p.ID, ""), p.errorRate)
	}
	for _, t := range f.arrivals(20, from, h.end) {
		f.rating(f.next(t, p.ID, ""), 4.1-1.5*p.errorRate, 1)
	}
	c := complaintsAbout(p.Bad)
	for _, t := range f.arrivals(complaintsFactor*c.perYear, from, h.end) {
		if dismissal := f.report(f.next(t, p.ID, ""), pick(f.dice, c.severities)); f.chance(c.dismissed) {
			f.dismiss(dismissal, h.end)
		}
	}
	return f.events
}
