package assessment

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

// Reasons says in a few sentences what decided the verdict. They are repeated
// in every field of every result, so a reliable agent gets only the source that
// speaks most for it, and any other only the sources that speak against it,
// the heaviest first.
func (a *Assessment) Reasons() []schemas.Reason {
	if a.Evidence == (schemas.Vectors{}) {
		return []schemas.Reason{reason("no_evidence", "Nothing is on file about the %s.", a.Kind)}
	}

	type voice struct {
		reputation.Beta
		reason func(inFavour bool) schemas.Reason
		bars   bool
	}
	voices := []voice{
		{a.Experiences.Counted, a.experiencesReason, false},
		{a.Reports.Counted, a.reportsReason, a.barred()},
		{a.Ratings.Counted, a.ratingsReason, false},
	}
	if a.Verdict == schemas.Reliable {
		best := slices.MaxFunc(voices, func(x, y voice) int { return cmp.Compare(round(x.R-x.S), round(y.R-y.S)) })
		return []schemas.Reason{best.reason(true)}
	}

	var reasons []schemas.Reason
	slices.SortStableFunc(voices, func(x, y voice) int { return cmp.Compare(round(y.S), round(x.S)) })
	for _, v := range voices {
		if v.bars || a.speaksAgainst(v.Beta) {
			reasons = append(reasons, v.reason(false))
		}
	}
	if inFavour, against := a.enough(); len(reasons) == 0 || !inFavour && !against {
		reasons = append(reasons, reason("little_evidence", "There is too little recent evidence to judge the %s.", a.Kind))
	}
	return reasons
}

// speaksAgainst reports whether no amount of evidence like e would make an
// agent reliable.
func (a *Assessment) speaksAgainst(e reputation.Beta) bool {
	return e.S > 0 && round(e.R/e.Total()) < a.params.ReliableScore
}

func (a *Assessment) experiencesReason(inFavour bool) schemas.Reason {
	code := "bad_experiences"
	if inFavour {
		code = "good_experiences"
	}
	// Say so where the plain counts point the other way.
	note := ""
	if a.speaksAgainst(beta(a.Evidence.Experiences)) != a.speaksAgainst(a.Experiences.Aged) {
		note = "; recent ones count for more"
	}
	return reason(code, "Our staff recorded %s with the %s%s.", a.experiences(), a.Kind, note)
}

func (a *Assessment) ratingsReason(inFavour bool) schemas.Reason {
	code := "poor_ratings"
	if inFavour {
		code = "good_ratings"
	}
	return reason(code, "The %s has %s.", a.Kind, a.ratings())
}

func (a *Assessment) reportsReason(inFavour bool) schemas.Reason {
	adverse, cleared := a.reports()
	if inFavour {
		return reason("cleared_by_review", "The authority found nothing against the %s in %s.", a.Kind, plural(cleared, "review"))
	}
	holds := fmt.Sprintf("The authority holds %s on the %s", plural(adverse, "malpractice report"), a.Kind)
	switch {
	case a.SeriousReport:
		return reason("serious_report", "%s, with a serious finding in the last %s.", holds, plural(int64(a.params.BarMonths), "month"))
	case a.Outweighed:
		return reason("reports_outweigh", "%s, and we have too few good experiences to offset that.", holds)
	}
	return reason("adverse_reports", "%s.", holds)
}

// experiences puts the counts in words, such as "6 good experiences and 1 bad".
func (a *Assessment) experiences() string {
	switch good, bad := a.Evidence.Experiences[0], a.Evidence.Experiences[1]; {
	case good == 0 && bad == 0:
		return "no experiences"
	case bad == 0:
		return plural(good, "good experience")
	case good == 0:
		return plural(bad, "bad experience")
	default:
		return fmt.Sprintf("%s and %d bad", plural(good, "good experience"), bad)
	}
}

// ratings puts the counts in words, such as "17 ratings averaging 2.2 of 5".
func (a *Assessment) ratings() string {
	e := reputation.Levels(a.Evidence.Ratings).Split(reputation.EvenValues())
	n := int64(math.Round(e.Total()))
	if n == 0 {
		return "no ratings"
	}
	return fmt.Sprintf("%s averaging %.1f of 5", plural(n, "rating"), 1+4*e.R/e.Total())
}

// reports counts the reports that found a fault and those that found none.
func (a *Assessment) reports() (adverse, cleared int64) {
	r := a.Evidence.Reports
	return r[0] + r[1] + r[2] + r[3], r[4]
}

func reason(code, format string, args ...any) schemas.Reason {
	return schemas.Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
