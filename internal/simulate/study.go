package simulate

import (
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Study is the experiment in section VI of Han, Sun and Wang, "Audit
// Recommendation for Privacy Protection in Personal Health Record Systems".
// Their data was not published, so this follows their description: 141
// patients with one or two of 28 diseases, 5 to 7 doctors who read each
// disease's indicators, and audit logs that follow from the diseases.
type Study struct {
	Patients []*Patient
	// Subjects are the four of the paper's figures 2 to 5, and the first of Patients.
	Subjects []*Patient
	// From and To enclose every event.
	From, To time.Time
}

// cast holds the patients whom the paper's text describes. Nobody else has HIV.
var cast = []struct {
	id       string
	diseases []string
}{
	{"Alice", []string{"HIV"}},
	{"Bob", []string{"HIV", "pneumonia"}},
	{"Cathy", []string{"diabetes"}},
	{"David", []string{"flu"}},
	{patientID(4), []string{"HIV"}},
	{patientID(5), []string{"HIV", "gastritis"}},
	{patientID(6), []string{"HIV", "gastritis"}},
	{patientID(7), []string{"diabetes", "hepatitis"}},
}

// NewStudy draws the experiment's patients from a seed.
func NewStudy(seed uint64) *Study {
	const patients, subjects = 141, 4
	s := &Study{To: DefaultConfig().End}
	s.From = s.To.Add(-30 * day)
	d := newDice(seed, studyPatients, 0)
	for _, member := range cast {
		var has []*disease
		for _, name := range member.diseases {
			has = append(has, diseaseNamed(name))
		}
		s.enrol(d, member.id, has)
	}
	for len(s.Patients) < patients {
		if has := drawDiseases(d); !slices.Contains(has, diseaseNamed("HIV")) {
			s.enrol(d, patientID(len(s.Patients)), has)
		}
	}
	s.Subjects = s.Patients[:subjects]
	return s
}

func diseaseNamed(name string) *disease {
	return &diseases[slices.IndexFunc(diseases, func(d disease) bool { return d.name == name })]
}

func (s *Study) enrol(d dice, id string, has []*disease) {
	c := chart{Patient: newPatient(id, has), dice: d}
	c.Audits = true
	someTime := func() time.Time { return s.From.Add(d.within(s.To.Sub(s.From))) }
	for _, disease := range has {
		for _, i := range d.Perm(doctorsPerWard)[:d.between(5, 7)] {
			c.read(disease.specialty*doctorsPerWard+i, someTime(), disease.indicators())
		}
	}
	for _, group := range c.Groups {
		for range d.between(1, 3) {
			c.Events = append(c.Events, &schemas.AuditCommand{
				ID: fmt.Sprint("audit-", len(c.Events)), Time: someTime(), Patient: id, Indicators: group, History: true,
			})
		}
	}
	s.Patients = append(s.Patients, c.Patient)
}
