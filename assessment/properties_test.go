package assessment

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

const today Month = 2026*12 + 11

var (
	good = VoteOf(&schemas.Experience{Outcome: schemas.Good})
	bad  = VoteOf(&schemas.Experience{Outcome: schemas.Bad})

	ann    = schemas.Agent{Kind: schemas.Practitioner, ID: "ann"}
	clinic = schemas.Agent{Kind: schemas.Provider, ID: "clinic"}
	agents = []schemas.Agent{ann, clinic, {Kind: schemas.Practitioner, ID: "bo"}, {Kind: schemas.Provider, ID: "bo"}}
)

func rating(level float64) Vote      { return VoteOf(&schemas.Rating{Level: level}) }
func report(s schemas.Severity) Vote { return VoteOf(&schemas.Report{Severity: s}) }

func repeat(n int, a schemas.Agent, age Month, v Vote) []ballot {
	return slices.Repeat([]ballot{{a, today - age, v}}, n)
}

var anyVote = rapid.OneOf(
	rapid.SampledFrom([]Vote{good, bad}),
	rapid.Map(rapid.Float64Range(1, 5), rating),
	rapid.Map(rapid.SampledFrom(severities[:]), report),
)

func anyBallot(vote *rapid.Generator[Vote]) *rapid.Generator[ballot] {
	return rapid.Custom(func(t *rapid.T) ballot {
		age := rapid.Int32Range(-2, 240).Draw(t, "age")
		return ballot{rapid.SampledFrom(agents).Draw(t, "agent"), today - Month(age), vote.Draw(t, "vote")}
	})
}

// anyHistory repeats ballots, so that agents reach every route and verdict.
var anyHistory = rapid.Custom(func(t *rapid.T) (history []ballot) {
	for _, b := range rapid.SliceOfN(anyBallot(anyVote), 8, 30).Draw(t, "ballots") {
		history = append(history, slices.Repeat([]ballot{b}, rapid.IntRange(1, 12).Draw(t, "times"))...)
	}
	return history
})

func worldOf(history []ballot) *world {
	w := newWorld(today)
	w.add(history...)
	return w
}

func (w *world) assessAll() map[schemas.Agent]Assessment {
	all := map[schemas.Agent]Assessment{}
	for _, a := range agents {
		all[a] = w.assess(a)
	}
	return all
}

func checkNoBetter(t *rapid.T, before, after Assessment) {
	t.Helper()
	if after.Score > before.Score || after.Verdict.Rank() > before.Verdict.Rank() {
		t.Errorf("went from %v (%s) to %v (%s)", before.Score, before.Verdict, after.Score, after.Verdict)
	}
}

func TestAdverseReportHelpsNobody(t *testing.T) {
	adverse := rapid.Map(rapid.SampledFrom(severities[:4]), report)
	rapid.Check(t, func(t *rapid.T) {
		w := worldOf(anyHistory.Draw(t, "history"))
		before := w.assessAll()
		w.add(anyBallot(adverse).Draw(t, "report"))
		for agent, after := range w.assessAll() {
			checkNoBetter(t, before[agent], after)
		}
	})
}

func TestWorstVoteNeverHelpsItsAgent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := worldOf(anyHistory.Draw(t, "history"))
		b := anyBallot(rapid.SampledFrom([]Vote{bad, rating(1)})).Draw(t, "worst")
		before := w.assess(b.agent)
		w.add(b)
		checkNoBetter(t, before, w.assess(b.agent))
	})
}

func TestOrderAndWithdrawalsLeaveNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kept, withdrawn := anyHistory.Draw(t, "kept"), anyHistory.Draw(t, "withdrawn")
		w := worldOf(rapid.Permutation(slices.Concat(kept, withdrawn)).Draw(t, "order"))
		w.remove(withdrawn...)
		if got, want := w.assessAll(), worldOf(kept).assessAll(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		w.remove(kept...)
		if !w.tally(ann).Empty() || !reflect.DeepEqual(w.community, NewCommunity(DefaultParams())) {
			t.Errorf("left behind: %+v and %+v", w.tally(ann), w.community)
		}
	})
}

func TestMillionRatingsWeighLessThanAQuarterOfAnExperience(t *testing.T) {
	// The centre agrees with us about the clinic, so it is trusted in full.
	w := worldOf(slices.Concat(repeat(500, clinic, 0, good), repeat(500, clinic, 0, rating(5))))
	for range 1_000_000 {
		w.tally(ann).Add(today, rating(5))
	}
	w.community.Add(ann.Kind, w.tally(ann).Vectors())
	a := w.assess(ann)
	if got := a.Counted().Total(); a.Centre.Trust.Expectation() < 0.99 || got < 0.22 || got >= 0.25 {
		t.Errorf("at a trust of %v the ratings weigh %v, want just under 2/9", a.Centre.Trust.Expectation(), got)
	}
}

func TestRatingsAndOtherAgentsChangeNoVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := anyHistory.Draw(t, "history")
		all := worldOf(history)
		all.community.params.MaxRatingTrust = 1
		for _, agent := range agents {
			own := slices.DeleteFunc(slices.Clone(history), func(b ballot) bool { return b.agent != agent || b.vote&^gradeMask == ratingVote })
			got, want := all.assess(agent), worldOf(own).assess(agent)
			if got.Verdict != want.Verdict || got.Rated != want.Rated {
				t.Errorf("%v is %s, but %s by its own experiences and reports", agent, got.Verdict, want.Verdict)
			}
		}
	})
}

func TestFindingIsAlwaysAReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := worldOf(anyHistory.Draw(t, "history"))
		w.add(ballot{ann, today - Month(rapid.Int32Range(0, 300).Draw(t, "age")), report(schemas.High)})
		if got := codes(w.field(clinic.ID, ann.ID).Reasons); !strings.Contains(got, "serious_report") && !strings.Contains(got, "outlived_report") {
			t.Errorf("the field's reasons are %s", got)
		}
	})
}

// The tally gets experiences in any order, with withdrawals and with assessments in between.
// The oracle goes through the hours one by one, as the textbook does.
func TestRunIsTheCUSUMInOrderOfTime(t *testing.T) {
	const hours = 4000
	type experience struct {
		hour int
		vote Vote
	}
	at := func(hour int) time.Time { return (today - 6).Start().Add(time.Duration(hour) * time.Hour) }
	rapid.Check(t, func(t *rapid.T) {
		c := NewCommunity(DefaultParams())
		var tally Tally
		var live []experience
		for range rapid.IntRange(1, 8).Draw(t, "batches") {
			for range rapid.IntRange(0, 25).Draw(t, "batch") {
				e := experience{rapid.IntRange(0, 99).Draw(t, "when") * hours / 100, rapid.SampledFrom([]Vote{bad, good, good}).Draw(t, "vote")}
				tally.AddAt(at(e.hour), e.vote)
				live = append(live, e)
			}
			for range rapid.IntRange(0, len(live)/4).Draw(t, "withdrawals") {
				tally.RemoveAt(at(live[0].hour), live[0].vote)
				live = live[1:]
			}
			var steps [hours]float64
			for _, e := range live {
				steps[e.hour] += map[Vote]float64{bad: 1.5, good: -0.5}[e.vote]
			}
			want := 0.0
			for _, step := range steps {
				want = max(0, want+step)
			}
			if want < 6.5 {
				want = 0
			}
			if got := c.Assess(ann.Kind, &tally, today).Run; got.Sum() != want {
				t.Fatalf("got the run %+v with the sum %v, want %v", got, got.Sum(), want)
			}
		}
	})
}

func TestAssessmentsAreWellFormed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := anyHistory.Draw(t, "history")
		w := worldOf(history[:rapid.IntRange(0, len(history)).Draw(t, "length")])
		w.community.params = anyParams(t)
		until := today - Month(rapid.Int32Range(-3, 250).Draw(t, "months ago"))
		for _, agent := range agents {
			checkWellFormed(t, w.assess(agent))
			checkWellFormed(t, w.community.Assess(agent.Kind, w.tally(agent).Until(until), until))
		}
	})
}

// anyParams varies, up to their bounds, settings that only Assess reads.
func anyParams(t *rapid.T) Params {
	p := DefaultParams()
	for _, x := range []*float64{&p.BaseRate, &p.TrustBaseRate, &p.MaxRatingTrust, &p.PriorScore} {
		*x = rapid.SampledFrom([]float64{0, 1, *x}).Draw(t, "share")
	}
	for _, x := range []*float64{&p.RatingWeight, &p.ReportWeight, &p.ReliableEvidence, &p.UnreliableEvidence} {
		*x = rapid.SampledFrom([]float64{0, maxSetting, *x}).Draw(t, "weight")
	}
	p.HalfLifeMonths = rapid.Float64Range(1, maxSetting).Draw(t, "half-life")
	if err := p.Validate(); err != nil {
		t.Fatal(err)
	}
	return p
}

func checkWellFormed(t *rapid.T, a Assessment) {
	t.Helper()
	for _, o := range []reputation.Opinion{
		a.Own, a.Overall,
		a.Centre.Opinion, a.Centre.Trust, a.Centre.Discounted,
		a.Authority.Opinion, a.Authority.Trust, a.Authority.Discounted,
	} {
		if !fractions([]float64{o.Belief, o.Disbelief, o.Uncertainty, o.BaseRate, a.Score}) || round(o.Belief+o.Disbelief+o.Uncertainty) != 1 {
			t.Errorf("malformed opinion %v or score %v", o, a.Score)
		}
	}
	if n := len(a.Reasons()); n == 0 || n > 4 {
		t.Errorf("got %d reasons, want 1 to 4", n)
	}
}

func TestUntilSeesThePastWithTodaysTrust(t *testing.T) {
	w := worldOf(slices.Concat(
		repeat(9, clinic, 0, good), repeat(4, clinic, 0, rating(4)),
		repeat(7, ann, 30, good), repeat(5, ann, 29, bad), repeat(20, ann, 3, rating(1)),
	))
	past := w.community.Assess(ann.Kind, w.tally(ann).Until(today-30), today-30)
	if want := (schemas.Vectors{Experiences: [2]int64{7, 0}}); past.Evidence != want {
		t.Errorf("evidence = %v, want %v", past.Evidence, want)
	}
	if want := w.assess(ann).Centre.Trust; past.Centre.Trust != want {
		t.Errorf("trust = %v, want %v", past.Centre.Trust, want)
	}
}
