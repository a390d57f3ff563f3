package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// lowerLimits are values of practitioner-run-limit: four, three and two bad experiences in a row.
var lowerLimits = [...]float64{6, 4.5, 3}

// turned asks what it would take to name more of the doctors who turned bad.
type turned struct {
	atLimit [len(lowerLimits)][]judgement
	years   map[lastYear]cohort
}

// A lastYear counts a doctor's experiences since the day on which some turned bad.
type lastYear struct{ good, bad int }

// A cohort counts the doctors who had the same last year.
type cohort struct{ turned, sound int }

func (x *turned) observe(ctx context.Context, h *simulate.Hospital, end time.Time) error {
	for i, limit := range lowerLimits {
		model := consumers.DefaultModel()
		model.Reliability.PractitionerRunLimit = limit
		judged, err := judge(ctx, model, h)
		if err != nil {
			return err
		}
		x.atLimit[i] = append(x.atLimit[i], judged...)
	}
	if x.years == nil {
		x.years = map[lastYear]cohort{}
	}
	years := yearsSince(h, end.AddDate(-1, 0, 0))
	for doc := range h.Doctors() {
		c := x.years[years[doc.ID]]
		switch j := (&judgement{Doctor: doc}); {
		case hasTurned(j):
			c.turned++
		case isSound(j):
			c.sound++
		}
		x.years[years[doc.ID]] = c
	}
	return nil
}

func yearsSince(h *simulate.Hospital, start time.Time) map[string]lastYear {
	years := map[string]lastYear{}
	for event := range h.Evidence() {
		if e, ok := event.(*schemas.Experience); ok && !e.Time.Before(start) {
			y := years[e.Practitioner]
			if e.Outcome == schemas.Bad {
				y.bad++
			} else {
				y.good++
			}
			years[e.Practitioner] = y
		}
	}
	return years
}

// ceiling is the greatest share of the turned that a rule on a last year can name, while it names a given share of the
// sound. By Neyman and Pearson's lemma, that rule takes the cohorts with the most turned for each sound one, and a part of the next.
func ceiling(cohorts []cohort, alarms float64) float64 {
	var all cohort
	for _, c := range cohorts {
		all.turned, all.sound = all.turned+c.turned, all.sound+c.sound
	}
	cohorts = slices.DeleteFunc(slices.Clone(cohorts), func(c cohort) bool { return c.turned == 0 })
	slices.SortFunc(cohorts, func(a, b cohort) int {
		return cmp.Or(cmp.Compare(a.sound*b.turned, b.sound*a.turned), cmp.Compare(a.turned, b.turned))
	})
	caught, left := 0.0, alarms*float64(all.sound)
	for _, c := range cohorts {
		if float64(c.sound) > left {
			caught += float64(c.turned) * left / float64(c.sound)
			break
		}
		caught, left = caught+float64(c.turned), left-float64(c.sound)
	}
	return caught / float64(max(all.turned, 1))
}

func (x *turned) table(byDefault []judgement) Table {
	t := Table{Title: "Named unreliable", Columns: []Column{{"Turned bad", Share}, {"Sound", Share}}}
	add := func(label string, judged []judgement) { t.add(label, named(judged, hasTurned), named(judged, isSound)) }
	add("By default", byDefault)
	for i, limit := range lowerLimits {
		add(fmt.Sprint("With a run limit of ", limit), x.atLimit[i])
	}
	t.add("The ceiling for rules on the year's counts", ceiling(slices.Collect(maps.Values(x.years)), maxSoundNamed), maxSoundNamed)
	return t
}
