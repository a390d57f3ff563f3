package consumers

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/simulate/ehr"
	"github.com/credence-health/credence/schemas"
)

func (b *bench) cases(filter CaseFilter) []*schemas.Case {
	list, err := b.Cases(b.t.Context(), filter, 10_000)
	if check(b.t, err); list.Pending {
		b.t.Fatalf("facts are left unjudged")
	}
	return list.Cases
}

// aContext is an encounter, a relationship or a watch.
func aContext(t *rapid.T, id, patient, department string, at time.Time) schemas.Event {
	doctor, withdrawn := aDoctor.Draw(t, "doctor"), rarely.Draw(t, "withdrawn")
	switch rapid.IntRange(0, 3).Draw(t, "context") {
	case 0:
		return &schemas.Encounter{ID: id, Patient: patient, From: at, Department: department, Staff: []string{doctor}, Withdrawn: withdrawn}
	case 1:
		return &schemas.Watch{Time: at, Patient: patient, Withdrawn: withdrawn}
	}
	return &schemas.Relationship{Time: at, Doctor: doctor, Patient: patient, Kind: rapid.SampledFrom([]schemas.Tie{schemas.Family, schemas.Coworker}).Draw(t, "kind"), Withdrawn: withdrawn}
}

// AHospital returns the log, the notes and the context of a simulated hospital.
func AHospital(t failer, wards, days int) (log *ehr.Log, accesses, rest []schemas.Event) {
	c := ehr.DefaultConfig()
	c.Wards, c.Beds, c.Clinics, c.Days, c.WarmUpDays, c.Snooping = wards, 6, 1, days, days/2, 0.01
	log, err := ehr.Generate(c)
	check(t, err)
	for _, o := range log.Openings {
		for a := range o.Accesses() {
			a.Purpose = o.Purpose
			accesses = append(accesses, &a)
		}
	}
	for i, n := range log.Notes {
		rest = append(rest, &schemas.Record{ID: fmt.Sprint(i), Time: n.Time, Patient: n.Patient, Practitioner: n.Reader, Fields: []schemas.Field{{Name: "note"}}})
	}
	for _, s := range log.Staff {
		rest = append(rest, &schemas.Staff{ID: s.ID, Time: log.Start, Role: s.Role, Department: s.Department, Service: s.Service, OwnPatient: s.OwnPatient, Ended: s.Ended})
	}
	for i, e := range log.Encounters {
		rest = append(rest, &schemas.Encounter{ID: fmt.Sprint(i), Patient: e.Patient, From: e.From, To: e.To, Department: e.Department, Staff: e.Staff})
	}
	for _, r := range log.Relationships {
		rest = append(rest, &schemas.Relationship{Time: log.Start, Doctor: r.Reader, Patient: r.Patient, Kind: schemas.Tie(r.Kind)})
	}
	for _, w := range log.Watches {
		rest = append(rest, &schemas.Watch{Time: w.From, Patient: w.Patient, Until: w.Until})
	}
	return log, accesses, rest
}

func (b *bench) send(load string, events ...schemas.Event) {
	all := make([]loaded, len(events))
	for i, e := range events {
		all[i] = loaded{stamped{e, schemas.Stamp{Millis: today.UnixMilli()}}, schemas.Load{ID: load}}
	}
	b.load(all...)
}

func (b *bench) openCases() map[string]string {
	all := map[string]string{}
	for _, c := range b.cases(CaseFilter{States: []schemas.CaseState{schemas.CaseOpen}}) {
		all[c.ID] = b.text(c)
	}
	return all
}

func TestCasesDependOnTheFactsAndNotOnTheirOrder(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	t.Parallel()
	log, accesses, rest := AHospital(t, 2, 16)
	events, atOnce, piecemeal := slices.Concat(accesses, rest), newBench(t), newBench(t)
	atOnce.send("", events...)
	want := atOnce.openCases()

	rand.New(rand.NewPCG(1, 2)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for i, some := range slices.Collect(slices.Chunk(events, len(events)/4+1)) {
		if piecemeal.send("", some...); i == 1 { // a wrong load, which is undone at the end
			for _, o := range log.Openings[len(log.Openings)/2:][:300] {
				piecemeal.send("wrong", &schemas.Access{Time: o.Time, Doctor: log.Openings[0].Reader, Patient: o.Patient, Indicators: []string{"x"}})
			}
		}
		if piecemeal.openCases(); i == 2 {
			piecemeal.restart(*DefaultModel())
		}
	}
	piecemeal.undo("wrong", today)
	mustEqual(t, piecemeal.openCases(), want)

	inCases, inAudits, caught := map[ehr.Pair]bool{}, map[ehr.Pair]bool{}, 0
	for _, c := range atOnce.cases(CaseFilter{}) {
		for _, patient := range c.Patients {
			inCases[ehr.Pair{Reader: c.Doctor, Patient: patient}] = true
		}
	}
	patients := map[string]bool{}
	for pair := range inCases {
		patients[pair.Patient] = true
	}
	for pair := range log.Snooping {
		if patients[pair.Patient] = true; inCases[pair] {
			caught++
		}
	}
	for patient := range patients {
		for _, a := range atOnce.audit(patient).Accesses {
			if *a.Unusual {
				inAudits[ehr.Pair{Reader: a.Doctor, Patient: patient}] = true
			}
		}
	}
	if !maps.Equal(inAudits, inCases) {
		t.Errorf("audits mark %d pairs, and the cases have %d", len(inAudits), len(inCases))
	}
	if t.Logf("%d cases, %d of %d snoopers", len(want), caught, len(log.Snooping)); 2*caught <= len(log.Snooping) {
		t.Errorf("the cases have %d of %d snoopers", caught, len(log.Snooping))
	}
}

// nights has Eve open a chart that nobody else does, night after night.
func nights(patient string, from, to int) (reads []schemas.Event) {
	for n := from; n < to; n++ {
		reads = append(reads, &schemas.Access{Time: today.AddDate(0, 0, n-40).Add(150 * time.Minute), Doctor: "eve", Patient: patient})
	}
	return reads
}

// mustHaveCases holds each case to be in a state, and to be of a patient. An empty state means that there are none.
func (b *bench) mustHaveCases(state schemas.CaseState, patient string) (all []*schemas.Case) {
	b.t.Helper()
	all = b.cases(CaseFilter{})
	if (len(all) == 0) != (state == "") || slices.ContainsFunc(all, func(c *schemas.Case) bool { return c.State != state || !slices.Equal(c.Patients, []string{patient}) }) {
		b.t.Fatalf("want cases of %q that are %q, got %d: %+v", patient, state, len(all), all[:min(1, len(all))])
	}
	return all
}

func (b *bench) reviewAll(outcome schemas.CaseState) {
	for _, c := range b.cases(CaseFilter{}) {
		_, err := b.Review(b.t.Context(), c.ID, Review{Outcome: outcome, Note: "asked"}, "olga")
		check(b.t, err)
	}
}

func TestLaterFactsExplainACase(t *testing.T) {
	from := today.AddDate(0, 0, -41)
	for name, fact := range map[string]schemas.Event{
		"encounter": &schemas.Encounter{ID: "e", Patient: "ann", From: from, To: today, Staff: []string{"eve"}},
		"FHIR": resourceOf(t, `{"resourceType":"Encounter","id":"e","subject":{"reference":"Patient/ann"},"period":{"start":%q,"end":"2026-12-30"},
			"participant":[{"type":[{"text":"consultant"}],"individual":{"reference":"Practitioner/eve"}}]}`, from.Format(time.DateOnly)),
		"note": &schemas.Record{ID: "r", Patient: "ann", Practitioner: "eve", Fields: []schemas.Field{{Name: "note"}}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.send("", nights("ann", 0, 20)...)
			b.mustHaveCases(schemas.CaseOpen, "ann")
			b.send("late", fact)
			b.mustHaveCases(schemas.CaseExplained, "ann")
			b.undo("late", today)
			b.mustHaveCases(schemas.CaseOpen, "ann")
		})
	}
}

func TestAReviewKeepsThePatternFromComingBack(t *testing.T) {
	b := newBench(t)
	b.send("", nights("ann", 0, 20)...)
	b.reviewAll(schemas.CaseProper)
	b.restart(*DefaultModel())
	b.send("", nights("ann", 20, 25)...)
	b.mustHaveCases(schemas.CaseProper, "ann")
	if slices.ContainsFunc(b.audit("ann").Accesses, func(a schemas.AuditedAccess) bool { return *a.Unusual }) {
		t.Error("the audit still marks a read")
	}
}

func TestCasesFollowMergesHoldsAndErasure(t *testing.T) {
	b := newBench(t)
	b.send("", nights(markedBefore, 0, 20)...)
	b.mustHaveCases(schemas.CaseOpen, markedBefore)
	b.reviewAll(schemas.CaseProper)
	b.send("", patientAlias(marked, markedBefore))
	b.mustHaveCases(schemas.CaseProper, marked)
	b.eraseMarked()
	b.answer() // the notices name the patient
	b.mustLackMark()
	b.mustHaveCases("", "")

	b.send("", nights("ann", 0, 20)...)
	b.reviewAll(schemas.CaseViolation)
	if held, err := b.view().Holdings(t.Context(), "ann"); err != nil || len(held.Holds) == 0 {
		t.Errorf("after a violation the patient has the holds %v: %v", held.Holds, err)
	}
}
