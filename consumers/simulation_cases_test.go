package consumers

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// These are counted with the faults, so that the runs cannot pass for want of cases.
const openCases, reviewedCases = "open case", "reviewed case"

// publishContext publishes what makes a doctor's reads a case or explains them, or has an officer review them.
func (sim *simulation) publishContext(now time.Time, doctor, patient string) {
	switch withdrawn := sim.dice.IntN(4) == 0; sim.dice.IntN(6) {
	case 0:
		sim.publish(&schemas.Staff{ID: doctor, Time: now, Role: sim.pick("role", 2), Ended: now.Add(-time.Hour), Withdrawn: sim.dice.IntN(2) == 0})
	case 1:
		sim.publish(&schemas.Encounter{ID: "stay", Patient: patient, From: now, Staff: []string{doctor}, Recorded: now, Withdrawn: withdrawn})
	case 2:
		if patient == leaver {
			return
		}
		order := schemas.Order{Action: schemas.OrderReview, By: "olga", Review: &schemas.Review{
			Case: fmt.Sprint(len(sim.reviews)), Doctor: doctor, Patients: []string{patient}, From: now.Add(-time.Hour), To: now.Add(time.Hour), Outcome: schemas.CaseProper,
		}}
		value, err := json.Marshal(order)
		sim.check(err)
		sim.append("orders", 0, kgo.Record{Value: value})
		sim.reviews = append(sim.reviews, order)
	default:
		sim.publish(&schemas.Access{Time: now, Doctor: doctor, Patient: patient})
		sim.publish(&schemas.Relationship{Time: now, Doctor: doctor, Patient: patient, Kind: schemas.Family, Withdrawn: withdrawn})
	}
}

// checkCases holds the stored cases, and the newest revision of each on the topic, against a clean pass.
// It leaves out those with no unusual read, which tell how the facts came.
func (sim *simulation) checkCases(clean *Embedded) {
	standing := func(e *Embedded) map[string]string {
		list, err := e.Cases(sim.t.Context(), CaseFilter{}, 1000)
		sim.check(err)
		return describeCases(list.Cases)
	}
	shared := &simStore{&process{world: sim.world, instant: true}, sim.redis.journal.generation}
	stored, err := open(sim.t.Context(), completed(sim.t, Settings{}), shared, shared, sim.ledgers, true)
	sim.check(err)
	stored.running.Store(true) // so that it does no work that the workers have left
	want := standing(clean)
	if got := standing(stored); !maps.Equal(got, want) {
		sim.t.Errorf("not kept current: the cases are\n%v\nwant\n%v", got, want)
	}

	newest := map[string]*schemas.Case{}
	for p, log := range sim.logs {
		for i := 0; i < len(log) && p.Topic == schemas.CaseTopic().Name; i++ {
			result, err := schemas.DecodeResult(log[i].Value)
			sim.check(err)
			if c := result.(*schemas.Case); newest[c.ID] == nil || c.Revision > newest[c.ID].Revision {
				newest[c.ID] = c
			}
		}
	}
	sent := describeCases(slices.Collect(maps.Values(newest)))
	for id, says := range want {
		if sent[id] != says {
			sim.t.Errorf("not kept current: the newest revision of a case says %q, want %q", sent[id], says)
		}
		sim.faults[map[bool]string{true: openCases, false: reviewedCases}[newest[id] != nil && newest[id].State == schemas.CaseOpen]]++
	}
	for id, says := range sent {
		if want[id] == "" {
			sim.t.Errorf("not kept current: the newest revision of a case that is gone says %q", says)
		}
	}
}

func describeCases(cases []*schemas.Case) map[string]string {
	all := map[string]string{}
	for _, c := range cases {
		if c.Risk > 0 {
			all[c.ID] = fmt.Sprint(c.State, c.Doctor, c.Role, c.Patients, c.From.UnixMilli(), c.To.UnixMilli(), c.Risk, len(c.Reviews))
		}
	}
	return all
}
