package readrules

import (
	"fmt"
	"testing"

	"github.com/credence-health/credence/schemas"
)

func TestReviews(t *testing.T) {
	review := func(outcome schemas.CaseState, made, from, to int) Review {
		return Review{schemas.Decision{Time: at(made, 0), Outcome: outcome}, "w3-u5", "ex-wife", at(from, 0), at(to, 23)}
	}
	other := review(schemas.CaseProper, 24, 4, 23)
	other.Patient = "someone else"
	findings := nightlyReads().findings("w3-u5")
	id := Cases(findings, nil)[0].ID
	for name, c := range map[string]struct {
		reviews []Review
		want    schemas.CaseState
	}{
		"none":                               {nil, schemas.CaseOpen},
		"of another patient":                 {[]Review{other}, schemas.CaseOpen},
		"a violation":                        {[]Review{review(schemas.CaseViolation, 24, 4, 23)}, schemas.CaseViolation},
		"more reads after a violation":       {[]Review{review(schemas.CaseViolation, 11, 4, 10)}, schemas.CaseOpen},
		"more reads after a proper one":      {[]Review{review(schemas.CaseProper, 11, 4, 10)}, schemas.CaseProper},
		"reads long after a proper one":      {[]Review{review(schemas.CaseProper, -99, -101, -100)}, schemas.CaseOpen},
		"reads from before the period":       {[]Review{review(schemas.CaseProper, 24, 10, 23)}, schemas.CaseOpen},
		"a later review overrules":           {[]Review{review(schemas.CaseProper, 25, 4, 23), review(schemas.CaseViolation, 24, 4, 23)}, schemas.CaseProper},
		"a violation wins a tie":             {[]Review{review(schemas.CaseViolation, 24, 4, 23), review(schemas.CaseProper, 24, 4, 23)}, schemas.CaseViolation},
		"a violation in a part of the reads": {[]Review{review(schemas.CaseProper, 24, 4, 23), review(schemas.CaseViolation, 25, 20, 21)}, schemas.CaseViolation},
	} {
		if got := Cases(findings, c.reviews); len(got) != 1 || got[0].State != c.want || got[0].ID != id {
			t.Errorf("%s: got %+v, want the same case, %s", name, got, c.want)
		}
	}
}

func TestProperReviewDoesNotCoverReadsAfterLeaving(t *testing.T) {
	s := nightlyReads()
	s.staff["w3-u5"] = Staff{Ended: at(15, 0)}
	cases := Cases(s.findings("w3-u5"), []Review{{schemas.Decision{Outcome: schemas.CaseProper}, "w3-u5", "ex-wife", at(4, 0), at(10, 0)}})
	if len(cases) != 2 || cases[0].State != schemas.CaseOpen || cases[0].Reasons[0].Code != "after_leaving" || cases[1].State != schemas.CaseProper {
		t.Errorf("got %+v, want an open case after leaving and a proper one before", cases)
	}
}

func TestCaseKeepsItsIDAsReadsComeAndGo(t *testing.T) {
	findings := nightlyReads().findings("w3-u5")
	if early, late := Cases(findings[:3], nil)[0], Cases(findings[10:], nil)[0]; early.ID != late.ID {
		t.Errorf("the ids are %s and %s", early.ID, late.ID)
	}
}

func TestBrowsingIsOneCaseAndComesFirst(t *testing.T) {
	s := twoWards()
	s.open("east0", "neighbour", at(8, 12))
	for i := range 20 {
		s.open("east0", fmt.Sprint("stranger", i), at(10, 12+float64(i)/60))
	}
	cases := Cases(s.findings("east0"), nil)
	if len(cases) != 2 || len(cases[0].Patients) != 20 || cases[0].Reasons[0].Code != "browsing" || len(cases[1].Patients) != 1 {
		t.Errorf("got %+v, want a case of 20 patients and then one of 1", cases)
	}
}

func TestExplainedCaseKeepsItsReview(t *testing.T) {
	s := nightlyReads()
	id := Cases(s.findings("w3-u5"), nil)[0].ID
	s.patient("ex-wife").Notes = []Note{{Author: "w3-u5"}}
	findings := s.findings("w3-u5")
	for i := range findings {
		findings[i].Case = id
	}
	if got := Cases(findings, nil)[0]; got.State != schemas.CaseExplained || got.Risk != 0 || got.Reasons[0].Code != "wrote_in_record" {
		t.Errorf("got %+v, want a case that the note explains", got)
	}
	violation := Review{schemas.Decision{Outcome: schemas.CaseViolation}, "w3-u5", "ex-wife", at(4, 0), at(5, 0)}
	if got := Cases(findings, []Review{violation})[0]; got.State != schemas.CaseViolation || len(got.Reviews) != 1 {
		t.Errorf("got %+v, want the violation, which no later note takes back", got)
	}
}
