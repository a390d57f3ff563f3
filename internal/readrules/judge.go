package readrules

import (
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Finding is the judgement of one reader's openings of one chart on one day.
type Finding struct {
	Reader, Patient string
	From, To        time.Time // of the first and the last opening
	// Judged is false where nothing speaks for or against the read. It is then not Unusual.
	Judged, Unusual bool
	// Risk is from 0 to 1, and 0 unless the read is unusual.
	Risk float64
	// Reasons has the deciding one first. None names a person or a patient.
	Reasons []schemas.Reason
	// Case is the id of the case that an unusual read belongs to. See also [Cases].
	Case string
}

// several is the fewest of anything that is not put down to chance.
const several = 3

// Judge returns a finding for each chart that the reader opened on the day, in order of
// patient. It takes the charts of [Workday.Patients], and asks once for each colleague
// among their [Chart.Readers].
func (w *Workday) Judge(charts map[string]*Chart, colleague func(id string) Colleague) []Finding {
	findings := make([]Finding, len(w.reads))
	for i, r := range w.reads {
		findings[i] = Finding{Reader: w.reader, Patient: r.patient, From: r.from, To: r.to}
	}
	if isAutomated(w.staff, w.habit) {
		for i := range findings {
			findings[i].decide(w.automatedGround(&w.reads[i]))
		}
	} else {
		settings := w.settings(charts, colleague)
		n := newNorm(settings)
		for i := range settings {
			s, f := &settings[i], &findings[i]
			f.decide(w.ground(s, n))
			w.addCircumstances(f, s, n)
		}
	}
	AssignCases(w.day, findings)
	return findings
}

// OfNobody returns the finding on a read by the patient, or by a reader whom the log does not name.
func OfNobody(reader string) Finding {
	if reader == schemas.DoctorSelf {
		return Finding{Reader: reader, Judged: true, Reasons: []schemas.Reason{ownReading.Reason}}
	}
	return Finding{Reader: reader, Reasons: []schemas.Reason{unknownReader.Reason}}
}

// Clear explains an unusual read that an officer has found proper.
func (f *Finding) Clear() {
	f.Unusual, f.Risk, f.Reasons = false, 0, []schemas.Reason{foundProper.Reason}
}

func (f *Finding) decide(g *ground) {
	f.Judged = g != readsLikeProgram && g != readsWithoutCare && g != glanceInClinic && g != tooLittleHistory
	f.Unusual = g.risk > 0
	f.add(g)
}

func (f *Finding) add(g *ground) {
	f.Reasons = append(f.Reasons, g.Reason)
	if f.Unusual {
		f.Risk = either(f.Risk, g.risk)
	}
}

func (w *Workday) automatedGround(r *read) *ground {
	if g := w.forbidden(r); g != nil {
		return g
	}
	if w.staff.Service {
		return serviceAccount
	}
	return readsLikeProgram
}

// forbidden returns what the staff feed alone holds against a read, or nil.
func (w *Workday) forbidden(r *read) *ground {
	switch {
	case !w.staff.Ended.IsZero() && r.to.After(w.staff.Ended):
		return afterLeaving
	case w.staff.OwnPatient == r.patient:
		return ownChart
	}
	return nil
}

// ground returns what decides a read. Facts from the feeds come before inference
// from the log. A stated purpose explains nothing, since a snooper can state any.
func (w *Workday) ground(s *setting, n *norm) *ground {
	related := func(kind schemas.Tie) bool {
		return slices.Contains(s.chart.relationships, Relationship{w.reader, kind})
	}
	if g := w.forbidden(s.read); g != nil {
		return g
	}
	switch {
	case related(schemas.Family):
		return family
	case related(schemas.Household):
		return household
	case s.self.wrote != 0 || s.self.wroteUndated:
		return wroteInRecord
	case s.chart.names(w.reader, allDays):
		return onEncounter
	case related(schemas.Coworker): // staff do treat their colleagues, but then they leave a trace
		return coworker
	case w.inDepartment(s) && !w.standsOut(s, n):
		return inDepartment
	}
	return w.infer(s, n)
}

func (w *Workday) inDepartment(s *setting) bool {
	return w.staff.Department != "" && slices.ContainsFunc(s.chart.encounters, func(e encounter) bool {
		return strings.EqualFold(e.department, w.staff.Department) && e.days&s.near() != 0
	})
}

func (w *Workday) addCircumstances(f *Finding, s *setting, n *norm) {
	if s.self.brokeGlass {
		f.add(brokeGlass)
	}
	if !f.Unusual {
		return
	}
	uncared := s.care != careNow || f.Reasons[0] == onlyGlances.Reason
	for _, c := range []struct {
		ground *ground
		holds  bool
	}{
		{watched, s.chart.watched},
		{midStay, s.care == careNow && s.midStay && !w.offShift && n.relativeFit(s) < 0.2},
		{inCrowd, s.care == careNow && !w.offShift && n.isCrowded(s)},
		{cameBack, !uncared && s.last-s.first > fullDay && (f.Reasons[0] != otherTeam.Reason || !s.attends())},
		{keptLooking, uncared && !s.isGlance()},
		{outOfPlace, s.care != careNow && n.byCare[carePast]+n.byCare[careNone] == 1 && len(n.prepared) == 0},
		{offDuty, len(w.reads) < several && w.habit.Daily > several},
	} {
		if c.holds {
			f.add(c.ground)
		}
	}
}
