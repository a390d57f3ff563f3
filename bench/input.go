package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/credence-health/credence/schemas"
)

// The hospital group that all input is about.
const (
	practitioners = 5000
	providers     = 250
	diseases      = 400
	commonTests   = 20 // indicators that go with any disease
	accessesEach  = 25 // a patient
)

// An input makes seeded events.
type input struct {
	dice     *rand.Rand
	now      time.Time
	patients int
	hot      bool // half of everything is about one agent or one patient
	serial   int
	recent   [1024]schemas.Event
}

func newInput(now time.Time, patients int) *input {
	return &input{dice: rand.New(rand.NewPCG(2026, 12)), now: now, patients: patients}
}

// take yields the next n events of a kind.
func take(n int, next func() schemas.Event) iter.Seq[schemas.Event] {
	return func(yield func(schemas.Event) bool) {
		for i := 0; i < n && yield(next()); i++ {
		}
	}
}

// scramble stands in for the fixed traits of an agent or a patient.
func scramble(n, salt int) uint64 { return rand.NewPCG(uint64(n), uint64(salt)).Uint64() }

func (in *input) pick(n int) int {
	if in.hot && in.dice.IntN(2) == 0 {
		return 0
	}
	return in.dice.IntN(n)
}

// id is as long as a UUID, as the ids in FHIR exports are.
func id(kind, n int) string {
	a, b := scramble(n, kind), scramble(n, -kind)
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, a>>16&0xffff, a&0xffff, b>>48, b&(1<<48-1))
}

func patientID(n int) string  { return id(1, n) }
func providerID(n int) string { return fmt.Sprint("clinic-", n) }

var (
	practitionerID = tabulate(practitioners+providers, func(n int) string { return fmt.Sprint(1_000_000_000 + n) })
	indicatorID    = tabulate(indicatorOf(diseases, 1), func(n int) string { return fmt.Sprintf("http://loinc.org|%d-%d", 10_000+n, n%10) })
)

// tabulate works out the first values of f, so that a long log is cheap to generate.
func tabulate(count int, f func(int) string) func(int) string {
	values := make([]string, count)
	for n := range values {
		values[n] = f(n)
	}
	return func(n int) string { return values[n] }
}

// evidence is half experiences, half ratings and a few reports, from the last
// three years. One in twenty withdraws or repeats a recent piece.
func (in *input) evidence() schemas.Event {
	in.serial++
	slot := &in.recent[in.dice.IntN(len(in.recent))]
	if old, ok := (*slot).(*schemas.Experience); ok && in.dice.IntN(10) == 0 {
		again := *old
		if in.dice.IntN(4) == 0 {
			again.Time, again.Withdrawn, again.Outcome = in.now, true, ""
		}
		return &again
	}
	e := schemas.Evidence{ID: fmt.Sprint("e-", in.serial), Time: in.now.Add(-time.Duration(in.dice.IntN(3*365*86400)) * time.Second)}
	agent := in.pick(practitioners + providers)
	if e.Practitioner = practitionerID(agent); agent >= practitioners {
		e.Provider, e.Practitioner = providerID(agent-practitioners), ""
	}
	sound := in.dice.IntN(100) < []int{30, 60, 90, 95, 95, 98, 98, 98}[scramble(agent, 2)%8]
	switch kind := in.dice.IntN(2000); {
	case kind == 0:
		*slot = &schemas.Report{Evidence: e, Severity: []schemas.Severity{schemas.Extreme, schemas.High, schemas.Medium, schemas.Low, schemas.None}[in.dice.IntN(5)]}
	case kind%2 == 0 && sound:
		*slot = &schemas.Rating{Evidence: e, Level: float64(3 + in.dice.IntN(3))}
	case kind%2 == 0:
		*slot = &schemas.Rating{Evidence: e, Level: float64(1 + in.dice.IntN(3))}
	case sound:
		*slot = &schemas.Experience{Evidence: e, Outcome: schemas.Good}
	default:
		*slot = &schemas.Experience{Evidence: e, Outcome: schemas.Bad}
	}
	return *slot
}

// record has one to four fields. Each practitioner works for one provider.
func (in *input) record() schemas.Event {
	in.serial++
	patient, doctor := in.pick(in.patients), in.pick(practitioners)
	r := &schemas.Record{
		ID: fmt.Sprint("r-", in.serial), Patient: patientID(patient), Time: in.now,
		Provider: providerID(doctor % providers), Practitioner: practitionerID(doctor),
	}
	for i := range 1 + in.dice.IntN(4) {
		r.Fields = append(r.Fields, schemas.Field{Name: indicatorID(indicatorOf(diseaseOf(patient, 0), i))})
	}
	return r
}

// diseaseOf gives a patient's first or second disease. A few are common and most are rare.
func diseaseOf(patient, which int) int {
	u := float64(scramble(patient, 3+which)>>11) / (1 << 53)
	return int(u * u * u * diseases)
}

// indicatorOf gives one of a disease's five indicators. It shares the last with the next disease.
func indicatorOf(disease, which int) int { return commonTests + 4*disease + which }

// A read is an access in numbers.
type read struct {
	patient, doctor, disease int
	indicators               []int
}

// read is by one of a care team of six, for up to three indicators. A third of
// the patients have a second disease.
func (in *input) read() read {
	r := read{patient: in.pick(in.patients)}
	disease := diseaseOf(r.patient, 0)
	if r.patient%3 == 0 && in.dice.IntN(2) == 0 {
		disease = diseaseOf(r.patient, 1)
	}
	r.doctor = int(scramble(disease*4+r.patient%4, 5)%(practitioners/6))*6 + in.dice.IntN(6)
	r.disease, r.indicators = disease, in.indicators(disease)
	return r
}

func (in *input) indicators(disease int) []int {
	first := in.dice.IntN(4)
	return []int{indicatorOf(disease, first), indicatorOf(disease, first+1), in.dice.IntN(commonTests)}[:1+in.dice.IntN(3)]
}

const logSpan = 365 * 24 * time.Hour

// accessOf dates reads so that a year holds accessesEach for each patient.
func (in *input) accessOf(r read) *schemas.Access {
	in.serial++
	elapsed := logSpan / time.Duration(in.patients*accessesEach) * time.Duration(in.serial%(in.patients*accessesEach))
	a := &schemas.Access{Time: in.now.Add(elapsed - logSpan).Truncate(time.Millisecond), Doctor: practitionerID(r.doctor), Patient: patientID(r.patient)}
	for _, n := range r.indicators {
		a.Indicators = append(a.Indicators, indicatorID(n))
	}
	return a
}

func (in *input) access() schemas.Event { return in.accessOf(in.read()) }

// log returns the accesses of a year that has total of them, in order of time. Each
// opening of a chart leaves a burst of rows, which differ in time and indicators.
func (in *input) log(total, burst int) func() schemas.Event {
	var (
		opening         read
		patient, doctor string
		row             int
	)
	step := logSpan / time.Duration(total)
	return func() schemas.Event {
		if row%burst == 0 {
			opening = in.read()
			patient, doctor = patientID(opening.patient), practitionerID(opening.doctor)
		}
		// A millisecond is kept free, so that no two rows have the same time.
		elapsed := step*time.Duration(row) + time.Duration(in.dice.Int64N(int64(step-time.Millisecond)))
		row++
		a := &schemas.Access{Time: in.now.Add(elapsed - logSpan).Truncate(time.Millisecond), Doctor: doctor, Patient: patient, Indicators: make([]string, 0, 3)}
		for _, n := range in.indicators(opening.disease) {
			a.Indicators = append(a.Indicators, indicatorID(n))
		}
		return a
	}
}

// audits reports whether a patient is among the fifth who have audited.
func audits(patient int) bool { return patient%5 == 0 }

// commands yields one remembered audit command for each patient who audits.
func (in *input) commands(yield func(schemas.Event) bool) {
	for patient := range in.patients {
		if audits(patient) && !yield(&schemas.AuditCommand{ID: "audit", Time: in.now, Patient: patientID(patient), History: true, Indicators: audited(patient)}) {
			return
		}
	}
}

// audited gives the indicators of a patient's command.
func audited(patient int) []string {
	disease, first := diseaseOf(patient, 0), int(scramble(patient, 6)%2)*2
	return []string{indicatorID(indicatorOf(disease, first)), indicatorID(indicatorOf(disease, first+1))}
}

// mixed is a hospital's day: five accesses to four pieces of evidence to one record.
func (in *input) mixed() schemas.Event {
	switch n := in.dice.IntN(10); {
	case n < 5:
		return in.access()
	case n < 9:
		return in.evidence()
	}
	return in.record()
}
