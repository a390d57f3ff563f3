package readrules

import "math/bits"

// A setting is what other people's use of a chart says about one read of it.
type setting struct {
	*read
	chart *Chart
	self  visitor // the reader's own use of the chart

	care care
	// ahead says that the care began only after the day of the read.
	ahead bool
	// attended says that someone else did more than glance at the chart near the read.
	attended bool
	// midStay says that several people were using the chart the day before too. Charts
	// of patients who are just arriving are opened by many who end up with no part.
	midStay bool
	// forerunners is the weight of those who were using the chart well before the read.
	forerunners float64
	// fit is the reader's mean closeness to those who used the chart, at the time
	// around the read when it is highest.
	fit float64
	// pastFit is their mean closeness to those who used it in the two weeks before, if care has ended.
	pastFit float64
	// people counts those who used the chart near the read. Strangers share no patients
	// with the reader at all, and passers looked just once, within a day of the read.
	people, strangers, passers int
	// worksWithNamed says that the reader is close to someone whom an encounter of those days names.
	worksWithNamed bool
	// logIsSeasoned says that the log is old enough to tell a reader who seldom works.
	logIsSeasoned bool

	// sparse says that the reader and most of the chart's other users open only a few charts
	// a day. Such people seldom meet within a day, so fit says little.
	sparse bool
	// acquainted says, of a sparse chart, that one of them has had another of the reader's patients.
	acquainted bool
}

// care says when the patient was in care, as seen from a read.
type care int

const (
	careNow  care = iota // within nearDays, or when the reader opened the chart before
	carePast             // within careDays
	careNone
)

// A gathering is the weighted sum of some people's closeness to the reader.
type gathering struct{ weight, closeness float64 }

func (g *gathering) add(weight, closeness float64) {
	g.weight += weight
	g.closeness += weight * closeness
}

// fit counts one stranger in, so that a lone acquaintance cannot pass for a team.
func (g gathering) fit() float64 { return g.closeness / (g.weight + 1) }

// settings returns the setting of each of the day's reads.
func (w *Workday) settings(charts map[string]*Chart, colleague func(id string) Colleague) []setting {
	all, peersOf := make([]setting, len(w.reads)), make([][]*peer, len(w.reads))
	caseload := min(max(w.habit.Daily, smallCaseload), largeCaseload)
	peers := map[string]*peer{w.reader: {}} // with no weight: readers do not vouch for themselves
	for i := range w.reads {
		r := &w.reads[i]
		chart := charts[r.patient]
		if chart == nil {
			chart = new(Chart)
		}
		all[i], peersOf[i] = setting{read: r, chart: chart, self: chart.visitor(w.reader)}, make([]*peer, len(chart.visitors))
		for j := range chart.visitors {
			v := &chart.visitors[j]
			p := peers[v.id]
			if p == nil {
				c := colleague(v.id)
				p = &peer{habit: c.Habit, asCarer: c.weight(largeCaseload), asTeam: c.weight(caseload)}
				peers[v.id] = p
			}
			if !r.hasty && v.opened&today.widen() != 0 {
				p.shared++
			}
			peersOf[i][j] = p
		}
	}
	c := newComparer(w)
	for i := range all {
		all[i].findCare(peersOf[i])
		all[i].findFit(peersOf[i], c)
		if all[i].care != careNow {
			all[i].findPastFit(peersOf[i], c)
		}
		if w.habit.Patients > 0 && w.habit.Daily <= several {
			all[i].findAcquaintance(peersOf[i], c)
		}
	}
	return all
}

// near returns the days on which care would account for the read.
func (s *setting) near() daySet { return nearToday | s.days }

// attends reports whether the reader uses the chart as a carer does: again within a shift, or day after day.
func (s *setting) attends() bool { return s.lingered || s.days.count() > several }

// isSettled reports whether a whole team was using the chart well before the read.
func (s *setting) isSettled() bool { return s.forerunners > 2*several+1 }

// isLone reports whether at most one other person used the chart near the read.
func (s *setting) isLone() bool { return s.people < 2 }

// findCare takes an encounter, someone else's note, or two people's openings
// within a day or so, as the sign of care.
func (s *setting) findCare(peers []*peer) {
	const twoPeople = 1.5  // of whom one may be busy
	const arrivalHours = 7 // about a stay in an emergency department
	var openers [chartDays]float64
	var dayBefore float64
	cared, used, attended := s.chart.documented, s.chart.documented, s.chart.documented
	for i, p := range peers {
		if v := &s.chart.visitors[i]; p.asCarer > 0 {
			cared, used = cared|v.wrote, used|v.opened
			if !v.passedBy() {
				attended |= v.opened | v.wrote
			}
			if v.opened&yesterday != 0 {
				dayBefore += p.asCarer
			}
			if v.since != 0 && v.since < s.from.Unix()-arrivalHours*hour {
				s.forerunners += p.asCarer
			}
			for d := range v.opened.widen().all() {
				if openers[d] += p.asCarer; openers[d] >= twoPeople {
					cared |= 1 << d
				}
			}
		}
	}
	s.attended, s.midStay = attended&s.near() != 0, dayBefore > several
	switch {
	case cared&s.near() != 0:
		s.care, s.ahead = careNow, used&nearToday&(pastDays|today) == 0
	case cared != 0:
		s.care = carePast
	default:
		s.care = careNone
	}
}

// findFit compares the reader with those who used the chart in the hours around the
// read, and on each day near it. So a patient who changes ward fits the staff of both.
func (s *setting) findFit(peers []*peer, c *comparer) {
	var company gathering
	var byDay [chartDays]gathering
	hours := s.self.hours.widen(companyHours)
	for i, p := range peers {
		v := &s.chart.visitors[i]
		days := v.opened.widen() & s.near()
		if p.asCarer == 0 || days == 0 {
			continue
		}
		weight, closeness := p.asTeam, c.closeness(p)
		if s.people++; closeness == 0 {
			s.strangers++
		}
		s.logIsSeasoned = s.logIsSeasoned || p.seasoned
		s.worksWithNamed = s.worksWithNamed || closeness > 1.0/3 && s.chart.names(v.id, s.near())
		if v.passedBy() {
			weight /= 2
			if v.opened&today.widen() != 0 {
				s.passers++
			}
		}
		if v.hours&hours != 0 {
			company.add(weight, closeness)
		}
		for d := range days.all() {
			byDay[d].add(weight, closeness)
		}
	}
	s.fit = company.fit()
	for d := range s.near().all() {
		s.fit = max(s.fit, byDay[d].fit())
	}
}

func (s *setting) findPastFit(peers []*peer, c *comparer) {
	const twoWeeks = pastDays &^ (today>>14 - 1)
	var team gathering
	for i, p := range peers {
		if v := &s.chart.visitors[i]; p.asCarer > 0 && v.opened&twoWeeks != 0 && !v.passedBy() {
			team.add(p.asTeam, c.closeness(p))
		}
	}
	s.pastFit = team.fit()
}

func (s *setting) findAcquaintance(peers []*peer, c *comparer) {
	const habitSpan = pastDays &^ (today>>habitDays - 1)
	var all, light int
	for i, p := range peers {
		if p.asCarer == 0 {
			continue
		}
		if all++; p.habit.Daily > several {
			continue
		}
		light++
		c.compare(p)
		thisOne := 0
		if s.days&pastDays != 0 && s.chart.visitors[i].opened&habitSpan != 0 {
			thisOne = 1
		}
		s.acquainted = s.acquainted || p.ever > thisOne
	}
	s.sparse = all >= several && 4*light >= 3*all
}

// passedBy reports whether the visitor looked once and wrote nothing, as other
// snoopers and hospital-wide staff mostly do.
func (v *visitor) passedBy() bool {
	return v.wrote == 0 && v.opened.count() < 2 && bits.OnesCount64(uint64(v.hours)) < 2
}
