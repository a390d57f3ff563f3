package assessment

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

// Reasons says in a few sentences what decided the verdict. They are repeated
// in every field of every result, so a reliable agent gets only the source that
// speaks most for it, and any other only the sources that speak against it,
// the heaviest first. A sanction and a serious finding are named whatever the verdict.
func (a *Assessment) Reasons() []schemas.Reason {
	reasons := a.sourceReasons()
	if gravity(a.sanction) != lifted {
		reasons = slices.Insert(reasons, 0, a.sanctionReason())
	} else if a.sanction != nil {
		reasons = append(reasons, a.sanctionReason())
	}
	if a.Finding.Month != 0 {
		reasons = append(reasons, a.findingReason())
	}
	switch {
	case a.Rated:
	case a.Evidence == schemas.Vectors{} && a.sanction == nil:
		reasons = append(reasons, reason("no_evidence", "Nothing is on file about the %s.", a.Kind))
	default:
		reasons = append(reasons, reason("little_evidence", "There is too little evidence to rate the %s.", a.Kind))
	}
	return reasons
}

func (a *Assessment) sourceReasons() (reasons []schemas.Reason) {
	own, reports := a.Experiences.Counted, a.Reports.Counted
	if a.Verdict == schemas.Reliable {
		if round(reports.R-reports.S) > round(own.R-own.S) {
			return []schemas.Reason{a.reportsReason(true)}
		}
		return []schemas.Reason{a.experiencesReason(true)}
	}

	// A finding has its own reason, which need not be said twice.
	adverse, _ := a.reports()
	onlyFinding := adverse == 1 && a.Finding.Month != 0
	reportsCount := a.Outweighed || a.speaksAgainst(reports)
	switch {
	case a.onRun():
		reasons = append(reasons, a.runReason())
	case a.speaksAgainst(own), own.S > 0 && a.Merit < a.params.ReliableScore && !reportsCount:
		reasons = append(reasons, a.experiencesReason(false))
	}
	if reportsCount && !onlyFinding {
		if reasons = append(reasons, a.reportsReason(false)); !a.onRun() && round(reports.S) > round(own.S) {
			slices.Reverse(reasons)
		}
	}
	if !a.Rated && a.Ratings.Aged.Total() > 0 {
		reasons = append(reasons, a.ratingsReason())
	}
	if a.Rated && len(reasons) == 0 && a.Finding.Month == 0 && gravity(a.sanction) == lifted {
		reasons = append(reasons, reason("low_score", "The evidence does not lift the %s's score to %g.", a.Kind, a.params.ReliableScore))
	}
	return reasons
}

func (a *Assessment) runReason() schemas.Reason {
	good := "no good one"
	if a.Run.Good > 0 {
		good = fmt.Sprint(a.Run.Good, " good")
	}
	return reason("bad_run", "Since %s, our staff have recorded %s with the %s, and %s.", day(a.Run.Since), plural(a.Run.Bad, "bad experience"), a.Kind, good)
}

// The codes of a finding that stands, and of one that no longer does.
const seriousReport, outlivedReport = "serious_report", "outlived_report"

func (a *Assessment) findingReason() schemas.Reason {
	made := fmt.Sprintf("The authority made a serious finding against the %s in %s", a.Kind, a.Finding.Month.Start().Format("January 2006"))
	switch f := a.Finding; {
	case !f.Stands:
		return reason(outlivedReport, "%s, and %s followed.", made, plural(f.GoodSince, "good experience"))
	case f.GoodSince < int64(a.params.OutlivingExperiences):
		return reason(seriousReport, "%s, and too little good work has followed to outlive it.", made)
	}
	return reason(seriousReport, "%s, less than %s ago.", made, plural(int64(a.params.BarMonths), "month"))
}

func day(t time.Time) string { return t.UTC().Format("2 January 2006") }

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

func (a *Assessment) ratingsReason() schemas.Reason {
	code := "good_ratings"
	if a.speaksAgainst(a.Ratings.Aged) {
		code = "poor_ratings"
	}
	return reason(code, "The %s has %s, but ratings decide no verdict.", a.Kind, a.ratings())
}

func (a *Assessment) reportsReason(inFavour bool) schemas.Reason {
	adverse, cleared := a.reports()
	if inFavour {
		return reason("cleared_by_review", "The authority found nothing against the %s in %s.", a.Kind, plural(cleared, "review"))
	}
	holds := fmt.Sprintf("The authority holds %s on the %s", plural(adverse, "malpractice report"), a.Kind)
	if a.Outweighed {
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
