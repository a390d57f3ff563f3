package readrules

import "slices"

// A norm is what the unhurried reads of one day have in common. Each read is held
// against the reader's own norm, so no rule needs to know their job or the hospital's size.
type norm struct {
	// wroteHasty counts the hasty reads of charts with a note by the reader.
	reads, hasty, wroteHasty int
	// teamFit is the fit that three quarters of the reads reach. It is zero if the
	// reader spent the day with no one team.
	teamFit float64
	// These are medians over the reads.
	usualFit                  float64
	usualPeople, usualPassers int
	// byCare counts the reads by when their patients were in care.
	byCare [careNone + 1]int
	// foreign counts the reads of patients in care with whose team the reader shares next to
	// nothing, and wroteForeign those of them with a note by the reader.
	foreign, wroteForeign int
	// lone counts the reads of charts that hardly anyone else used, and wroteLone those with a note by the reader.
	lone, wroteLone int
	// unattended counts the reads of charts that others at most glanced at.
	unattended int
	// midStay counts those of patients who were in the middle of a stay.
	midStay int
	// prepared holds the times of the reads whose patients came for care in the next days.
	prepared glances
}

// fullNorm is the fewest reads that show what a day was like.
const fullNorm = 5

// Levels of fit. People who read all over the hospital mostly lie between the first two.
const (
	acquainted = 0.05
	teammates  = 0.15
	closeTeam  = 0.4
)

func newNorm(settings []setting) *norm {
	n := new(norm)
	var fits []float64
	var people, passers []int
	for i := range settings {
		if s := &settings[i]; !s.hasty {
			n.count(s)
			fits, people, passers = append(fits, s.fit), append(people, s.people), append(passers, s.passers)
		} else if s.self.wrote&nearToday != 0 {
			n.wroteHasty++
		}
	}
	n.hasty = len(settings) - n.reads
	n.usualFit, n.usualPeople, n.usualPassers = median(fits), median(people), median(passers)
	slices.Sort(n.prepared)
	slices.Sort(fits)
	fits = slices.DeleteFunc(fits, func(fit float64) bool { return fit == 0 })
	// The lowest is passed over, since it may be the read in question.
	if i := min(max(1, len(fits)/4), len(fits)-1); i >= 0 && fits[i] >= teammates {
		n.teamFit = fits[i]
	}
	for i := range settings {
		if s := &settings[i]; !s.hasty && s.care == careNow && n.isForeign(s) {
			if n.foreign++; s.self.wrote&nearToday != 0 {
				n.wroteForeign++
			}
		}
	}
	return n
}

func (n *norm) count(s *setting) {
	n.reads++
	n.byCare[s.care]++
	if s.isLone() {
		if n.lone++; s.self.wrote&nearToday != 0 {
			n.wroteLone++
		}
	}
	if !s.attended {
		n.unattended++
	}
	if s.midStay {
		n.midStay++
	}
	if s.ahead {
		n.prepared = append(n.prepared, s.from.Unix())
	}
}

// relativeFit is a read's fit as a part of the day's usual one. A ward's staff fit another
// ward's patients better in a small hospital than in a large one, and their own too.
func (n *norm) relativeFit(s *setting) float64 { return s.fit / (n.usualFit + 0.02) }

func (n *norm) isForeign(s *setting) bool { return s.strangers >= several && n.relativeFit(s) <= 0.1 }

// isConsulting reports whether other teams' patients were part of the day's work.
func (n *norm) isConsulting() bool {
	return n.wroteForeign > 0 || n.foreign > several && 6*n.foreign >= n.reads
}

// isCrowded reports whether far more people glanced at a chart than at the reader's others.
func (n *norm) isCrowded(s *setting) bool { return s.passers >= 2*n.usualPassers+2*several }

// isWardDay reports whether a good part of the reader's patients were in the middle of a stay.
func (n *norm) isWardDay() bool { return 3*n.midStay > n.reads }

// isRoutine reports whether charts without care make up too much of the day to be lapses.
func (n *norm) isRoutine(s *setting) bool {
	switch {
	case s.care == careNone && 2*n.byCare[carePast] > n.reads && 6*n.byCare[careNone] <= n.reads:
		return false // a coder's charts have all had care
	case n.lone >= fullNorm:
		return 6*n.lone >= n.reads
	}
	// A note in one such chart shows that they are the reader's work.
	return (n.lone > several || n.wroteLone > 0) && !n.isWardDay() && s.days.count() == 1
}

// expectsAttendance reports whether the reader's patients have others who do more
// than glance at their charts.
func (n *norm) expectsAttendance() bool {
	return n.reads >= fullNorm && len(n.prepared) == 0 && n.unattended < several && n.isWardDay()
}

// isAmongPrepared reports whether a read was one of a batch of charts that were being
// prepared for visits. Some patients never come, and their charts then show no care.
// A ward's doctor prepares only one or two, for admissions that may lie further ahead than can be seen.
func (n *norm) isAmongPrepared(s *setting) bool {
	if len(n.prepared) > 0 && n.isWardDay() && s.isGlance() && !s.hasty {
		return true
	}
	batch := n.prepared.between(s.from.Unix()-2*hour, s.from.Unix()+2*hour)
	return len(batch) >= several && !s.hasty && s.days.count() < several
}

// isClinicDay reports whether the reader's patients come and go. Calls and missed
// visits leave such staff a few charts that show no care.
func (n *norm) isClinicDay() bool { return n.reads >= several && 6*n.midStay < n.reads }
