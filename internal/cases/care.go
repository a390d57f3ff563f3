package cases

import (
	"context"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/schemas"
)

// Care is what went on with a patient in the weeks around a case.
type Care struct {
	Patient    string          `json:"patient"`
	From       time.Time       `json:"from"`
	To         time.Time       `json:"to"`
	Encounters []CareEncounter `json:"encounters"`
	// Activity has each opening of the chart and each note in it, by time. Past maxActivity, the earliest are left out.
	Activity []Activity `json:"activity"`
}

// A CareEncounter is a visit or a stay. To is zero while it is open.
type CareEncounter struct {
	From       time.Time `json:"from"`
	To         time.Time `json:"to,omitzero"`
	Department string    `json:"department,omitzero"`
}

// Activity is one use of a chart.
type Activity struct {
	Time   time.Time `json:"time"`
	Doctor string    `json:"doctor"`
	schemas.Position
	Wrote bool `json:"wrote,omitzero"`
}

const maxActivity = 2000

// CareAround returns the care of one of a case's patients, over the days by which its last read was judged.
func (j *Judge) CareAround(ctx context.Context, c *schemas.Case, patient string) (*Care, error) {
	days := readrules.ChartSpan(readrules.DayOf(c.To))
	histories, err := j.readHistories(ctx, []string{patient}, days)
	if err != nil {
		return nil, err
	}
	h, period := histories[0], periodOf(days)
	care := &Care{Patient: patient, From: period.First.Time(), To: period.Last.Time()}
	for _, e := range h.encounters {
		if !e.From.After(care.To) && (e.To.IsZero() || !e.To.Before(care.From)) {
			care.Encounters = append(care.Encounters, CareEncounter{e.From, e.To, e.Department})
		}
	}
	for i, o := range h.openings {
		care.Activity = append(care.Activity, Activity{Time: h.visits[i].First.Time(), Doctor: o.Reader})
	}
	for _, n := range h.notes {
		if days.Holds(readrules.DayOf(n.Time)) {
			care.Activity = append(care.Activity, Activity{Time: n.Time, Doctor: n.Author, Wrote: true})
		}
	}
	slices.SortStableFunc(care.Activity, func(a, b Activity) int { return a.Time.Compare(b.Time) })
	care.Activity = care.Activity[max(0, len(care.Activity)-maxActivity):]
	err = j.loadStaff(ctx, distinct(care.Activity, func(a Activity) string { return a.Doctor }))
	for i := range care.Activity {
		a := &care.Activity[i]
		a.Position = j.position(a.Doctor, h.names[a.Doctor])
	}
	return care, err
}
