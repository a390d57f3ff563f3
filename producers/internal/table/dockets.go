package table

import (
	"slices"

	"github.com/credence-health/credence/schemas"
)

// A caseStep is a row that is a version of a subject's case.
type caseStep struct {
	schemas.Report
	line   int
	action string
	amends bool
}

// An openCase has the step that opened it and the one that counts.
type openCase struct{ first, last caseStep }

// keepEarlierCases gives a report of its own to each case that was still open when the same
// action opened another. Otherwise the later case, which has the subject's one id, would replace
// it, and one dismissal would end both. A dismissal ends the latest case that is open.
func (s *sheet) keepEarlierCases() {
	slices.SortStableFunc(s.cases.steps, func(a, b caseStep) int { return a.Time.Compare(b.Time) })
	current, earlier := map[string]*openCase{}, map[string][]string{} // by the shared id
	keep := func(step caseStep, id string) {
		if step.ID = id; step.Validate() == nil {
			s.report(Finding{Line: step.line, Event: &step.Report, Extra: true})
		}
	}
	for _, step := range s.cases.steps {
		switch c, waiting := current[step.ID], earlier[step.ID]; {
		case step.Withdrawn && c == nil && len(waiting) > 0:
			keep(step, waiting[len(waiting)-1])
			earlier[step.ID] = waiting[:len(waiting)-1]
		case step.Withdrawn:
			delete(current, step.ID)
		case c == nil:
			current[step.ID] = &openCase{step, step}
		case step.action == c.first.action && !step.amends && s.dayOf(step.Time) != s.dayOf(c.first.Time):
			id := step.ID + "-" + s.dayOf(c.first.Time)
			keep(c.last, id)
			current[step.ID], earlier[step.ID] = &openCase{step, step}, append(waiting, id)
		case step.amends || !c.last.amends || step.Time.After(c.last.Time):
			c.last = step
		}
	}
}
