package readrules

import (
	"fmt"
	"testing"
)

func TestReviews(t *testing.T) {
	review := func(outcome State, made, from, to int) Review {
		return Review{Time: at(made, 0), Reader: "w3-u5", Patients: []string{"ex-wife"}, From: at(from, 0), To: at(to, 23), Outcome: outcome}
	}
	other := review(Proper, 24, 4, 23)
	other.Patients = []string{"someone else"}
	findings := nightlyReads().findings("w3-u5")
	id := Cases(findings, nil)[0].ID
	for name, c := range map[string]struct {
		reviews []Review
		want    State
	}{
		"none":                               {nil, Open},
		"of another patient":                 {[]Review{other}, Open},
		"a violation":                        {[]Review{review(Violation, 24, 4, 23)}, Violation},
		"more reads after a violation":       {[]Review{review(Violation, 11, 4, 10)}, Open},
		"more reads after a proper one":      {[]Review{review(Proper, 11, 4, 10)}, Proper},
		"reads long after a proper one":      {[]Review{review(Proper, -99, -101, -100)}, Open},
		"reads from before the period":       {[]Review{review(Proper, 24, 10, 23)}, Open},
		"a later review overrules":           {[]Review{review(Proper, 25, 4, 23), review(Violation, 24, 4, 23)}, Proper},
		"a violation wins a tie":             {[]Review{review(Violation, 24, 4, 23), review(Proper, 24, 4, 23)}, Violation},
		"a violation in a part of the reads": {[]Review{review(Proper, 24, 4, 23), review(Violation, 25, 20, 21)}, Violation},
	} {
		if got := Cases(findings, c.reviews); len(got) != 1 || got[0].State != c.want || got[0].ID != id {
			t.Errorf("%s: got %+v, want the same case, %s", name, got, c.want)
		}
	}
}

func TestProperReviewDoesNotCoverReadsAfterLeaving(t *testing.T) {
	s := nightlyReads()
	s.staff["w3-u5"] = Staff{Ended: at(15, 0)}
	cases := Cases(s.findings("w3-u5"), []Review{{Reader: "w3-u5", Patients: []string{"ex-wife"}, From: at(4, 0), To: at(10, 0), Outcome: Proper}})
	if len(cases) != 2 || cases[0].State != Open || cases[0].Reasons[0].Code != "after_leaving" || cases[1].State != Proper {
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
