package simulate

import (
	"fmt"
	"iter"
	"time"

	"github.com/credence-health/credence/schemas"
)

// Live yields what happens after the history, without end and as fast as it is
// asked: visits, experiences and ratings, now and then an audit or a report,
// the dismissal of reports on sound doctors, and snooping, which also comes
// first. Events are dated by the clock, but for the stay that a snooper looks in on.
//
// Reports are far more frequent and more serious than in the history, so that
// a viewer sees verdicts change. No accuracy figure rests on these events.
func (h *Hospital) Live(clock func() time.Time) iter.Seq[schemas.Event] {
	return func(yield func(schemas.Event) bool) {
		// Ids start from the clock, so that a second run adds to the first.
		l := live{hospital: h, dossier: dossier{dice: h.dice(liveEvents, 0), prefix: fmt.Sprint("live", clock().Unix())}}
		for yieldAll(yield, l.step(clock().UTC().Truncate(time.Second))) {
		}
	}
}

type live struct {
	dossier
	hospital *Hospital
	open     []*schemas.Report // dismissals to come, oldest first
	// incidents counts the snooping so far.
	incidents int
}

// maxOpenCases is how many reports await dismissal before one is dismissed.
const maxOpenCases = 3

func (l *live) step(now time.Time) []schemas.Event {
	l.events = nil
	c := l.hospital.chart(l.IntN(l.hospital.config.Patients))
	k := &c.courses[l.IntN(len(c.courses))]
	doctor := pick(l.dice, k.doctors)
	doc := l.hospital.doctor(doctor)

	switch roll := l.Float64(); {
	case roll < 0.004 || l.incidents == 0:
		return l.incident(c, now)
	case roll < 0.55:
		c.Events, c.dice, c.prefix, c.records = nil, l.dice, l.newID(), 0
		c.Events = append(c.Events, &schemas.Encounter{
			ID: c.prefix, Patient: c.ID, From: now, To: now, Department: providerID(k.ward), Staff: []string{doctorID(doctor)},
		})
		c.look(k, doctor, now)
		if l.chance(0.5) {
			c.write(doctor, now, fields(pick(c.dice, k.groups)...)...)
		}
		return c.Events
	case roll < 0.75:
		l.checkWork(&doc, now)
	case roll < 0.93:
		l.rate(&doc, now)
	case roll < 0.98:
		return []schemas.Event{&schemas.AuditCommand{
			ID: l.newID(), Time: now, Patient: c.ID, Indicators: pick(l.dice, c.Groups),
		}}
	default:
		l.accuse(&doc, now)
	}
	return l.events
}

func (l *live) accuse(doc *Doctor, now time.Time) {
	dismissal := l.report(l.next(now, "", doc.ID), pick(l.dice, badComplaints.severities))
	if !doc.Bad {
		l.open = append(l.open, dismissal)
	}
	if len(l.open) > maxOpenCases {
		l.open[0].Time = now
		l.events, l.open = append(l.events, l.open[0]), l.open[1:]
	}
}
