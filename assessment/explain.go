package assessment

import (
	"fmt"
	"strings"

	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

// A Step is one stage of an assessment, in words and numbers.
type Step struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	// Paper marks the steps to fused_score, which do not decide the verdict.
	Paper bool `json:"paper,omitzero"`
}

// Explain retraces the assessment: first the steps to the score and the
// verdict, then the paper's steps to the opinion that fused_score is made from.
func (a *Assessment) Explain() []Step {
	p := a.params
	return []Step{
		{Title: "Starting point", Text: fmt.Sprintf(
			"A %s that we know nothing of scores %.3f. That weighs as much as %g experiences.", a.Kind, p.PriorScore, p.PriorWeight)},
		{Title: "Experiences", Text: fmt.Sprintf(
			"Our staff recorded %s. Evidence counts half after %g months, which leaves %s.",
			a.experiences(), p.HalfLifeMonths, sides(a.Experiences.Counted))},
		{Title: "Ratings", Text: fmt.Sprintf(
			"The reputation centre has %s.%s", a.ratings(),
			a.Ratings.explain(fmt.Sprintf("at %g experiences a rating", p.RatingWeight)))},
		{Title: "Reports", Text: fmt.Sprintf(
			"The authority has %s.%s%s", a.severities(),
			a.Reports.explain("weighed by severity"), a.explainFinding())},
		{Title: "Run", Text: a.explainRun()},
		{Title: "Score", Text: a.explainScore()},
		{Title: "Verdict", Text: a.explainVerdict()},

		{Paper: true, Title: "Own opinion", Text: fmt.Sprintf(
			"Our experiences, whatever their age, give %s (Eq. 12).", masses(a.Own))},
		{Paper: true, Title: "Centre's opinion", Text: a.Centre.explain("ratings")},
		{Paper: true, Title: "Authority's opinion", Text: a.Authority.explain("reports")},
		{Paper: true, Title: "Overall opinion", Text: a.explainRoute()},
	}
}

// A Prior is where every score starts.
type Prior struct {
	Score  float64 `json:"score"`
	Weight float64 `json:"weight"` // in experiences
}

// Prior returns the one that the assessment used.
func (a *Assessment) Prior() Prior { return Prior{a.params.PriorScore, a.params.PriorWeight} }

func (p Part) explain(weighing string) string {
	if p.Aged.Total() == 0 {
		return ""
	}
	return fmt.Sprintf(" Aged and %s, that is %s. At a trust of %.2f it counts as %s.",
		weighing, sides(p.Aged), p.Trust, sides(p.Counted))
}

// severities puts the reports in words, such as "2 reports (2 of severity low)".
func (a *Assessment) severities() string {
	var counts []string
	for i, n := range a.Evidence.Reports {
		if n > 0 {
			counts = append(counts, fmt.Sprintf("%d of severity %s", n, severities[i]))
		}
	}
	if counts == nil {
		return "no reports"
	}
	adverse, cleared := a.reports()
	return fmt.Sprintf("%s (%s)", plural(adverse+cleared, "report"), strings.Join(counts, ", "))
}

func (a *Assessment) explainFinding() string {
	if !a.Finding.Stands {
		return ""
	}
	return fmt.Sprintf(" A serious finding does not age until it is %s old and %d good experiences have followed it. The newest has had %d.",
		plural(int64(a.params.BarMonths), "month"), a.params.OutlivingExperiences, a.Finding.GoodSince)
}

func (a *Assessment) explainRun() string {
	rule := fmt.Sprintf("Going back from the newest experience, each bad one adds %g and each good one takes off %g.", badStep, -goodStep)
	if !a.onRun() {
		return fmt.Sprintf("%s The sum never reaches the limit of %g.", rule, a.runLimit)
	}
	return fmt.Sprintf("%s Back to %s, %d bad and %d good make %g, and the limit is %g. That holds the score to %.3f at most.",
		rule, day(a.Run.Since), a.Run.Bad, a.Run.Good, a.Run.Sum(), a.runLimit, a.params.runCeiling())
}

func (a *Assessment) explainScore() string {
	p, e := a.params, a.Counted()
	text := fmt.Sprintf("Together that is %s, which gives (%.2f + %g × %.3f) / (%.2f + %.2f + %g) = %.3f.",
		sides(e), e.R, p.PriorWeight, p.PriorScore, e.R, e.S, p.PriorWeight, p.expectation(e))
	if a.Ratings.Counted.Total() > 0 {
		text += fmt.Sprintf(" The verdict goes by the score without ratings, which is %.3f.", a.Merit)
	}
	return text
}

func (a *Assessment) explainVerdict() string {
	p := a.params
	switch {
	case gravity(a.sanction) == barring:
		return "Unreliable, with a score of 0, whatever the evidence. " + a.sanctionReason().Text
	case gravity(a.sanction) == restricting && a.Verdict == schemas.Uncertain:
		return "Uncertain: a restriction bars reliable. " + a.sanctionReason().Text
	case a.onRun():
		return "Unreliable: the run of bad experiences has reached the limit. Only later good ones end it."
	case a.Verdict == schemas.Unreliable:
		return fmt.Sprintf("Unreliable: the score is below %g, with evidence of at least %g against.", p.UnreliableScore, p.UnreliableEvidence)
	case a.Verdict == schemas.Reliable:
		return fmt.Sprintf("Reliable: the score is at least %g, with evidence of at least %g for, and nothing bars it.", p.ReliableScore, p.ReliableEvidence)
	case !a.Rated:
		return fmt.Sprintf("Not rated: reliable needs evidence of at least %g for, from experiences or reviews.", p.ReliableEvidence)
	case a.Merit < p.UnreliableScore:
		return fmt.Sprintf("Uncertain: the score is below %g, but unreliable needs evidence of at least %g against.", p.UnreliableScore, p.UnreliableEvidence)
	case a.Merit < p.ReliableScore:
		return fmt.Sprintf("Uncertain: the score lies between %g and %g.", p.UnreliableScore, p.ReliableScore)
	case a.SeriousReport:
		return "Uncertain: the score is high enough, but a serious finding bars reliable while it stands."
	}
	return fmt.Sprintf("Uncertain: the score is high enough, but the reports (%.2f) exceed the good experiences (%.2f) by %g or more.",
		a.Reports.Aged.S, a.Experiences.Aged.R, outweighMargin)
}

func (v Advice) explain(evidence string) string {
	basis := "With no other agent to compare the source with us on"
	if v.References > 0 {
		basis = "Comparing the source with us on " + plural(v.References, "other agent")
	}
	return fmt.Sprintf("The %s give %s (Eq. 18, 19). %s, we trust it %.3f (Eq. 17). That leaves %s (Eq. 20).",
		evidence, masses(v.Opinion), basis, v.Trust.Expectation(), masses(v.Discounted))
}

func (a *Assessment) explainRoute() string {
	how := "all three opinions are fused (Eq. 16)"
	if a.Route == schemas.Internal {
		how = "our own opinion stands alone (Eq. 15)"
	}
	return fmt.Sprintf("We have %s from the last %s, and the internal route needs %d. So the route is %s and %s: %s. Its expectation is %.3f.",
		plural(a.recentExperiences, "experience"), plural(int64(a.params.RouteMonths), "month"), a.params.RouteExperiences,
		a.Route, how, masses(a.Overall), a.Overall.Expectation())
}

func sides(e reputation.Beta) string { return fmt.Sprintf("%.2f for and %.2f against", e.R, e.S) }

func masses(o reputation.Opinion) string {
	return fmt.Sprintf("belief %.3f, disbelief %.3f and uncertainty %.3f at a base rate of %.3f", o.Belief, o.Disbelief, o.Uncertainty, o.BaseRate)
}
