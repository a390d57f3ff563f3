package simulate

import (
	"iter"
	"strconv"
	"strings"
	"time"
)

// Wards and doctors are numbered through the whole hospital, so that a number
// is enough to tell who works with whom.
const (
	teamSize       = 6
	teamsPerWard   = 3
	doctorsPerWard = teamSize * teamsPerWard
	doctorsPerSite = doctorsPerWard * wardsPerSite
)

// A Provider is the truth about one ward.
type Provider struct {
	ID  string
	Bad bool

	errorRate float64 // in its own data, such as laboratory results
}

// A Doctor is the truth about one practitioner.
type Doctor struct {
	ID       string
	Provider Provider
	Bad      bool // at the end of the history
	// Changed marks a doctor who was the opposite before: a bad one turned a year
	// before the end, and a sound one reformed two years before it.
	Changed bool
	// Bought and Slandered mark a campaign of false ratings, for or against.
	// A slow one lasts for years.
	Bought, Slandered, Slow bool

	number      int
	errorRate   float64
	changedAt   time.Time
	formerRate  float64 // the error rate before changedAt
	manner      float64 // what patients like in them besides competence, in rating levels
	tenure      time.Duration
	experiences float64 // a year
	ratings     float64 // a year
}

// Doctors yields every doctor.
func (h *Hospital) Doctors() iter.Seq[Doctor] { return each(h.sites*doctorsPerSite, h.doctor) }

func (h *Hospital) provider(ward int) Provider {
	d := h.dice(providerTraits, ward)
	p := Provider{ID: providerID(ward), Bad: d.chance(0.08), errorRate: d.uniform(0.02, 0.08)}
	if p.Bad {
		p.errorRate = d.uniform(0.4, 0.7)
	}
	return p
}

func (h *Hospital) doctor(n int) Doctor {
	d := h.dice(doctorTraits, n)
	doc := Doctor{
		ID:          doctorID(n),
		Provider:    h.provider(n / doctorsPerWard),
		Bad:         d.chance(h.config.BadDoctors),
		number:      n,
		errorRate:   min(d.logNormal(0.05, 0.6), 0.2),
		manner:      0.5 * d.NormFloat64(),
		tenure:      time.Duration(d.uniform(0.5, 15) * float64(year)),
		experiences: d.logNormal(h.config.Checks, 0.7),
		ratings:     d.logNormal(3, 0.9),
	}
	course := h.dice(doctorCourse, n)
	doc.Slow = course.chance(h.config.Slow)
	switch {
	case doc.Bad:
		doc.errorRate = d.badErrorRate()
	case doc.tenure > 2*year && course.chance(h.config.Turned):
		doc.Bad, doc.Changed, doc.changedAt = true, true, h.end.Add(-year)
		doc.formerRate, doc.errorRate = doc.errorRate, course.badErrorRate()
	case doc.tenure > 3*year && course.chance(h.config.Reformed):
		doc.Changed, doc.changedAt, doc.formerRate = true, h.end.Add(-2*year), course.badErrorRate()
	}
	if doc.Bad {
		doc.Bought = d.chance(h.config.Bought)
	} else {
		doc.Slandered = d.chance(h.config.Slander)
	}
	return doc
}

func (d dice) badErrorRate() float64 { return d.uniform(0.3, 0.7) }

// A spell is a time in which a doctor's quality stays the same.
type spell struct {
	doctor   *Doctor // as they were then
	from, to time.Time
}

// spells divides the years that have evidence on a doctor.
func (h *Hospital) spells(doc *Doctor) []spell {
	from := h.end.Add(-min(doc.tenure, evidenceSpan))
	if !doc.Changed {
		return []spell{{doc, from, h.end}}
	}
	former := *doc
	former.Bad, former.errorRate = !doc.Bad, doc.formerRate
	return []spell{{&former, from, doc.changedAt}, {doc, doc.changedAt, h.end}}
}

// onCall is the doctor who covers a ward's nights and weekend in the week of t.
func onCall(ward int, t time.Time) int {
	const stride = 7 // shares no factor with doctorsPerWard, so all take turns
	_, week := t.ISOWeek()
	return ward*doctorsPerWard + (week*stride+ward)%doctorsPerWard
}

// liaison is the doctor whom a ward sends when another asks for an opinion.
func liaison(ward int) int { return ward * doctorsPerWard }

var (
	siteNames = []string{"northside", "riverside", "hillcrest", "lakeview", "eastgate", "westfield", "harbour", "parkland"}
	surnames  = strings.Fields(`Abara Berg Castro Dubois Eze Farouk Gupta Haddad Ivanova Jensen Kim Lopez Moreau Nakamura Okafor
		Petrov Quinn Rossi Silva Tanaka Usman Varga Walsh Xu Yilmaz Zhou Novak Mensah Larsen`)
	givenNames = strings.Fields(`Ada Ben Chloe Dev Elena Femi Grace Hugo Ines Jon Kira Leo Mina Noor Omar Priya Rosa`)
)

func providerID(ward int) string {
	site := ward / wardsPerSite
	name := siteNames[site%len(siteNames)]
	if site >= len(siteNames) {
		name += strconv.Itoa(site/len(siteNames) + 1)
	}
	return name + "-" + specialties[ward%wardsPerSite]
}

func doctorID(n int) string {
	return "dr-" + strings.ToLower(surnames[n%len(surnames)]) + "-" + strconv.Itoa(n+1)
}

func doctorName(n int) string {
	return "Dr " + givenNames[n%len(givenNames)] + " " + surnames[n%len(surnames)]
}
