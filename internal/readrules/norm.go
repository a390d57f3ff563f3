package readrules

import "slices"

// A norm is what the unhurried reads of one day have in common. Each read is held
// against the reader's own norm, so no rule needs to know their job or the hospital's size.
type norm struct {
	reads, hasty int
	// teamFit is the fit that three quarters of the reads reach. It is zero if the
	// reader spent the day with no one team.
	teamFit float64
	// usualFit and usualPeople are the medians of the reads' fits, and of their charts' other users.
	usualFit    float64
	usualPeople int
	// strays counts, by care, the reads that no team accounts for.
	strays [careNone + 1]int
	// amongStrangers counts the reads of charts whose other users nearly all are strangers.
	amongStrangers int
	// unattended counts the reads of charts that others at most glanced at.
	unattended int
	// midStay counts those of patients who were in the middle of a stay.
	midStay int
	// prepared holds the times of the reads whose patients came for care in the next days.
	prepared glances
}

// fullNorm is the fewest reads that show what a day was like.
const fullNorm = 5

// Two levels of fit. People who read all over the hospital mostly lie between them.
const (
	acquainted = 0.05
	teammates  = 0.15
)

func (w *Workday) newNorm(settings []setting) *norm {
	n := new(norm)
	var fits, allFits []float64
	var people []int
	for i := range settings {
		if s := &settings[i]; !s.hasty {
			allFits, people = append(allFits, s.fit), append(people, s.people)
			if s.isAmongStrangers() {
				n.amongStrangers++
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
			if n.reads++; s.fit > 0 {
				fits = append(fits, s.fit)
			}
		}
	}
	n.hasty, n.usualFit, n.usualPeople = len(settings)-n.reads, median(allFits), median(people)
	slices.Sort(n.prepared)
	slices.Sort(fits)
	// The lowest is passed over, since it may be the read in question.
	if i := min(max(1, len(fits)/4), len(fits)-1); i >= 0 && fits[i] >= teammates {
		n.teamFit = fits[i]
	}
	for i := range settings {
		if s := &settings[i]; !s.hasty && (s.care != careNow || s.fit < w.leastFit(s, n)) {
			n.strays[s.care]++
			// A note shows that such a chart is the reader's work, so it counts twice.
			if s.care != careNow && s.self.wrote&nearToday != 0 {
				n.strays[s.care]++
			}
		}
	}
	return n
}

// leastFit is the fit below which a patient belongs to another team than the reader's.
// It asks more of those who keep to their own patients, of those who are very close to
// their team, and where more people used the chart, since the fit is then better known.
func (w *Workday) leastFit(s *setting, n *norm) float64 {
	least := n.teamFit * (w.returns/2 + (n.teamFit-teammates)/5)
	if n.reads < fullNorm && w.hasHabit() { // as on a day off
		least = max(least, w.returns/10)
	}
	least *= max(s.team-1, 0) / (s.team + 2)
	// A thin log leaves all of those low. The day's one read among strangers still stands out.
	if s.isAmongStrangers() && n.amongStrangers == 1 {
		least = max(least, n.teamFit/3)
	}
	// One who spent the day within a close team has no call on a patient who is settled with another.
	if s.settled && n.usualFit >= 2*teammates && w.seesPatientsAgain() {
		least = max(least, 0.3*n.usualFit)
	}
	return least
}

// isArriving reports whether a patient has no team yet that the reader is a stranger to.
// The staff of any ward that may get such a patient look at the chart.
func (n *norm) isArriving(s *setting) bool {
	hasTeam := s.settled || s.strangers >= 10 || (s.midStay || s.isAmongStrangers()) && s.people >= n.usualPeople
	return !hasTeam
}

// standsOut reports whether a reader who keeps to a team fits a watched patient's far less than their others'.
func (w *Workday) standsOut(s *setting, n *norm) bool {
	return s.chart.watched && w.seesPatientsAgain() && s.fit < n.usualFit/2
}

// isRoutine reports whether reads of a kind make up too much of the day to be lapses.
func (n *norm) isRoutine(c care) bool {
	// One who opens charts without care comes upon some with care too.
	alike, own := n.strays[c], n.strays[c]
	if c != careNow {
		alike = n.strays[carePast] + n.strays[careNone]
	}
	return alike >= several && own >= 2 && 6*own >= n.reads
}

// expectsAttendance reports whether the reader's patients have others who do more
// than glance at their charts.
func (n *norm) expectsAttendance() bool {
	return n.reads >= fullNorm && n.unattended < several && len(n.prepared) == 0
}

// isAmongPrepared reports whether a read was one of a batch of charts that were being
// prepared for visits. Some patients never come, and their charts then show no care.
func (n *norm) isAmongPrepared(s *setting) bool {
	batch := n.prepared.between(s.from.Unix()-2*hour, s.from.Unix()+2*hour)
	return len(batch) >= several && !s.hasty && s.days.count() < several
}

// isClinicDay reports whether the reader spent a full day in a close team whose patients
// come and go. Calls and missed visits leave such staff a few charts that show no care.
func (n *norm) isClinicDay() bool {
	return n.reads >= 2*fullNorm && 4*n.midStay < n.reads && n.teamFit > 0.4 && n.unattended >= 2
}
