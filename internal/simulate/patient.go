package simulate

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Patient is one person's events, and the truth behind them.
type Patient struct {
	ID       string
	Diseases []string
	// Groups are the audits that the patient should be recommended: the main
	// indicator groups of their diseases, each sorted.
	Groups [][]string
	// RareTest is an indicator that hardly anyone else has, or empty.
	RareTest string
	Audits   bool
	// Snooper is the doctor who read the record with no reason to, or empty.
	// All that doctor's reads of it are improper, and everyone else's proper.
	Snooper string
	// SameWard says that the snooper works on a ward that treats the patient.
	SameWard bool

	Events []schemas.Event // records, accesses and audit commands
}

func newPatient(id string, has []*disease) *Patient {
	p := &Patient{ID: id}
	for _, d := range has {
		p.Diseases = append(p.Diseases, d.name)
		for _, group := range d.groups {
			if group = slices.Sorted(slices.Values(group)); !p.ShouldAudit(group) {
				p.Groups = append(p.Groups, group)
			}
		}
	}
	return p
}

// ShouldAudit reports whether these indicators, in any order, are exactly one
// of the patient's groups.
func (p *Patient) ShouldAudit(indicators []string) bool {
	sorted := slices.Sorted(slices.Values(indicators))
	return slices.ContainsFunc(p.Groups, func(g []string) bool { return slices.Equal(g, sorted) })
}

func patientID(n int) string { return fmt.Sprintf("patient-%04d", n+1) }

// Patients yields every patient.
func (h *Hospital) Patients() iter.Seq[*Patient] {
	return each(h.config.Patients, func(n int) *Patient { return h.chart(n).Patient })
}

// logDays is how far back records and accesses go.
const logDays = 180

// chart plays out a patient's one spell of care.
func (h *Hospital) chart(n int) *chart {
	d := h.dice(patientCare, n)
	has := drawDiseases(d)
	ago := d.between(3, logDays)
	c := &chart{
		Patient: newPatient(patientID(n), has),
		dice:    d,
		prefix:  "note",
		site:    n % h.sites,
		start:   h.end.Add(-time.Duration(ago) * day),
		days:    min(d.between(10, 75), ago),
	}
	if d.chance(0.2) {
		c.emergency()
	}
	for _, disease := range has {
		c.treat(disease)
	}
	if d.chance(h.config.RareTests) {
		c.rareTest(fmt.Sprintf("%s variant %d", pick(d, genes), d.between(1, max(100, h.config.Patients/4))))
	}
	if c.dice = h.dice(patientSnooper, n); c.chance(h.config.Snooped) {
		c.snoop()
	}
	if c.dice = h.dice(patientAudits, n); c.chance(h.config.Auditors) {
		c.audit(h.end)
	}
	return c
}

// snoop has a doctor with no part in the patient's care read the record, at
// the hours and in the ways that others do. One in three is from the ward.
func (c *chart) snoop() {
	c.SameWard = c.chance(1.0 / 3)
	suspects := c.bystanders(c.SameWard)
	if len(suspects) == 0 {
		c.SameWard = false
		return
	}
	snooper := pick(c.dice, suspects)
	c.Snooper = doctorID(snooper)
	for range pick(c.dice, []int{1, 1, 1, 2, 3}) {
		t, _ := c.someTime()
		if c.chance(0.5) {
			c.read(snooper, t, nil)
		} else {
			c.read(snooper, t, pick(c.dice, c.Groups))
		}
	}
}

// bystanders lists the site's doctors, on or off the wards that treat the
// patient, who have not read the record and are in none of its teams.
func (c *chart) bystanders(sameWard bool) (doctors []int) {
	for doc := c.site * doctorsPerSite; doc < (c.site+1)*doctorsPerSite; doc++ {
		onWard := slices.ContainsFunc(c.courses, func(k course) bool { return k.ward == doc/doctorsPerWard })
		inTeam := slices.ContainsFunc(c.courses, func(k course) bool { return k.doctors[0]/teamSize == doc/teamSize })
		if onWard == sameWard && !inTeam && !slices.Contains(c.readers, doc) {
			doctors = append(doctors, doc)
		}
	}
	return doctors
}

// audit has the patient check most of their groups and some other things,
// from the middle of their care to a month after it.
func (c *chart) audit(end time.Time) {
	c.Audits = true
	var worries [][]string
	for _, group := range c.Groups {
		if c.chance(0.8) {
			worries = append(worries, slices.Repeat([][]string{group}, c.between(1, 2))...)
		}
	}
	if c.chance(0.25) {
		worries = append(worries, []string{pick(c.dice, c.courses[0].indicators())})
	}
	if c.RareTest != "" && c.chance(0.3) {
		worries = append(worries, []string{c.RareTest})
	}
	if len(worries) == 0 || c.chance(0.2) {
		worries = append(worries, nil) // everything
	}

	care := time.Duration(c.days) * day
	from := c.start.Add(care / 2)
	for i, indicators := range worries {
		t := from.Add(c.within(min(care/2+30*day, end.Sub(from))))
		c.Events = append(c.Events, &schemas.AuditCommand{
			ID: fmt.Sprint("audit-", i+1), Time: t, Patient: c.ID, Indicators: indicators,
			History: end.Sub(t) > 7*day, // only the last week's still await an answer
		})
	}
}
