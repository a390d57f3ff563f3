package main

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// unseenSeed is used neither to tune nor to evaluate.
const unseenSeed = 880_301

// A feature is one kind of work. Each interface is given them all, in order,
// and keeps its state from one to the next.
type feature struct {
	name   string
	events func(*ward) []schemas.Event
	needs  []string // the features without which it would have less to do
	// revises says that its cost is the revisions that it causes, and is counted by them.
	revises bool
	// inFHIR says that FHIR can express it. If it cannot but withFHIR is set, it
	// is given as JSON and not timed, so that there are answers to compare.
	inFHIR, withFHIR bool
}

var (
	logs   = []string{"Accesses", "Accesses to one patient"}
	habits = slices.Concat(logs, []string{"Audit commands"})
)

// features has the questions after all that could change their answers.
var features = []feature{
	{name: "Evidence", events: (*ward).evidence, withFHIR: true},
	{name: "Aliases", events: (*ward).aliases},
	{name: "Records", events: only[*schemas.Record], needs: []string{"Evidence"}, inFHIR: true},
	{name: "Accesses", events: only[*schemas.Access], inFHIR: true},
	{name: "Accesses to one patient", events: (*ward).crowd, inFHIR: true},
	{name: "Audit commands", events: (*ward).commands, needs: logs, withFHIR: true},
	{name: "Recommendation requests", events: (*ward).requests, needs: habits},
	{name: "Requests about the past", events: (*ward).pastRequests, needs: habits},
	{name: "Revisions after a flip", events: (*ward).scandals, revises: true},
}

// A ward is a simulated hospital, and more kinds of event about it.
type ward struct {
	*simulate.Hospital
	end      time.Time
	patients []*simulate.Patient
}

func newWard(now time.Time, patients int) (*ward, error) {
	config := simulate.DefaultConfig()
	config.Seed, config.Patients, config.End = unseenSeed, patients, now.Truncate(24*time.Hour)
	hospital, err := simulate.New(config)
	if err != nil {
		return nil, err
	}
	return &ward{hospital, config.End, slices.Collect(hospital.Patients())}, nil
}

func (w *ward) evidence() []schemas.Event { return slices.Collect(w.Evidence()) }

// only returns the patients' events of one type.
func only[E schemas.Event](w *ward) (events []schemas.Event) {
	for _, p := range w.patients {
		for _, event := range p.Events {
			if _, ok := event.(E); ok {
				events = append(events, event)
			}
		}
	}
	return events
}

// aliases give each doctor five more ids, one at a time.
func (w *ward) aliases() (events []schemas.Event) {
	for _, register := range []string{"npi", "licence", "staff", "login", "payroll"} {
		for doctor := range w.Doctors() {
			other := register + "-" + doctor.ID
			events = append(events, &schemas.Alias{ID: other, Time: w.end, Kind: schemas.Practitioner, SameAs: []string{doctor.ID, other}})
		}
	}
	return events
}

// commands are all to be answered, however old.
func (w *ward) commands() (events []schemas.Event) {
	for _, event := range only[*schemas.AuditCommand](w) {
		command := *event.(*schemas.AuditCommand)
		command.History = false
		events = append(events, &command)
	}
	return events
}

const requestPrefix = "request-"

func (w *ward) requests() (events []schemas.Event) {
	for _, p := range w.patients {
		events = append(events, &schemas.RecommendationRequest{ID: requestPrefix + "now", Patient: p.ID})
	}
	return events
}

// pastRequests come from one patient in twenty, each with an end of its own in the last two months.
func (w *ward) pastRequests() (events []schemas.Event) {
	for n, p := range everyNth(20, slices.Values(w.patients)) {
		ago := time.Duration(1+scramble(n, 1)%(60*24*60)) * time.Minute
		events = append(events, &schemas.RecommendationRequest{ID: requestPrefix + "past", Patient: p.ID, To: w.end.Add(-ago)})
	}
	return events
}

// crowd repeats one access in five for a single patient.
func (w *ward) crowd() (events []schemas.Event) {
	for _, event := range everyNth(5, slices.Values(only[*schemas.Access](w))) {
		access := *event.(*schemas.Access)
		access.Patient = "celebrity"
		events = append(events, &access)
	}
	return events
}

// scandals make one doctor in three unreliable.
func (w *ward) scandals() (events []schemas.Event) {
	for _, doctor := range everyNth(3, w.Doctors()) {
		for range 3 {
			about := schemas.Evidence{ID: fmt.Sprint("scandal-", len(events)), Time: w.end, Practitioner: doctor.ID}
			events = append(events, &schemas.Report{Evidence: about, Severity: schemas.Extreme})
		}
	}
	return events
}

func everyNth[T any](n int, all iter.Seq[T]) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		i := 0
		for v := range all {
			if i++; i%n == 0 && !yield(i, v) {
				return
			}
		}
	}
}
