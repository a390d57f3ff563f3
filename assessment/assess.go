package assessment

import (
	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

// An Assessment is one agent's standing, with every step that led to it.
type Assessment struct {
	Kind     schemas.Kind
	Score    float64 // to nine decimals
	Verdict  schemas.Verdict
	Rated    bool            // false if it is uncertain only for want of evidence
	BaseRate float64         // the paper's, which Score does not use
	Evidence schemas.Vectors // not aged

	// The paper's steps, which count all evidence in full. They end in
	// Overall, which fused_score is made from.
	Route             schemas.Route
	Own               reputation.Opinion
	Centre, Authority Advice
	Overall           reputation.Opinion

	// The steps to Score, on aged evidence.
	Experiences, Ratings, Reports Part
	// Merit is the score without the ratings, which is what the verdict goes by.
	Merit   float64
	Run     Run     // makes the verdict unreliable, unless it is zero
	Finding Finding // the newest
	// SeriousReport and Outweighed each bar the verdict reliable.
	SeriousReport bool // a finding on a practitioner stands
	Outweighed    bool // the reports outweigh the good experiences

	Sanctions []schemas.SanctionPeriod // see [Assessment.Sanction]

	sanction          *schemas.SanctionPeriod // of those that have begun, the gravest and then the latest
	recentExperiences int64
	runLimit          float64
	params            *Params
}

// Advice is what an outside source says of an agent, and what we make of it.
type Advice struct {
	Distribution reputation.Levels  // Eq. 4
	Opinion      reputation.Opinion // Eq. 10, 18 and 19
	Trust        reputation.Opinion // Eq. 17
	References   int64              // the agents that Trust rests on
	Discounted   reputation.Opinion // Eq. 20
}

// A Part is what one source adds to a score, in experiences.
type Part struct {
	Aged    reputation.Beta // weighed by age and by what a piece is worth
	Trust   float64
	Counted reputation.Beta // Aged, discounted by Trust
}

// outweighMargin is how far the reports must exceed the good experiences to
// bar an agent. One fresh high report does so where nothing speaks for it.
const outweighMargin = 1.5

// Assess judges the agent whose evidence is t, as of the month now. The tally
// must be empty, counted in c, or cut by [Tally.Until] from one that is.
// For an unchanged tally it allocates nothing, so sweeping all agents is cheap.
//
// The verdict follows from that tally alone, so no other agent's evidence can flip it.
func (c *Community) Assess(kind schemas.Kind, t *Tally, now Month) Assessment {
	aged := t.age(&c.params, now)
	a := Assessment{
		Kind:              kind,
		BaseRate:          c.BaseRate(kind),
		Evidence:          t.Vectors(),
		recentExperiences: aged.recentExperiences,
		runLimit:          c.of(kind).runLimit,
		params:            &c.params,
	}

	// An agent is no witness to the sources that speak of it. If it were, bad
	// ratings could lower the trust in ratings and so raise its score.
	others := c.agreement
	c.compare(&others, kind, t.counted().Vectors(), -1)
	centre, authority := c.sources(kind, a.Evidence)
	a.Centre = advise(centre, &others.centre, c.params.TrustBaseRate)
	a.Authority = advise(authority, &others.authority, c.params.TrustBaseRate)

	a.route()
	a.score(&aged, c.of(kind).reportTrust)
	a.Run = t.run(a.runLimit)
	a.judge()
	return a
}

func advise(source reputation.Dirichlet, s *comparisons, trustBaseRate float64) Advice {
	opinion, trust := source.Opinion(), s.trust(trustBaseRate)
	return Advice{
		Distribution: source.Distribution(),
		Opinion:      opinion,
		Trust:        trust,
		References:   s.agents,
		Discounted:   opinion.Discount(trust.Expectation()),
	}
}

// route forms the paper's overall opinion.
func (a *Assessment) route() {
	a.Own = beta(a.Evidence.Experiences).Opinion(a.BaseRate) // Eq. 12
	if a.recentExperiences >= int64(a.params.RouteExperiences) {
		a.Route, a.Overall = schemas.Internal, a.Own // Eq. 15
		return
	}
	a.Route, a.Overall = schemas.External, reputation.Fuse(a.Own, a.Centre.Discounted, a.Authority.Discounted) // Eq. 16
}

// score fuses all three sources, whatever the route. Unlike Eq. 18 it gives an
// adverse report no weight in the agent's favour, so none can raise a score.
func (a *Assessment) score(e *aged, reportTrust float64) {
	p := a.params
	ratings := e.ratings.Split(reputation.EvenValues())

	a.Experiences = Part{Aged: e.experiences, Trust: 1, Counted: e.experiences}
	a.Ratings = discount(
		reputation.Beta{R: p.RatingWeight * ratings.R, S: p.RatingWeight * ratings.S},
		min(a.Centre.Trust.Expectation(), p.MaxRatingTrust))
	a.Reports = discount(p.reportEvidence(e.reports), reportTrust)

	a.Score = p.expectation(a.Counted())
	a.Merit = p.expectation(a.verified())
	a.Finding, a.SeriousReport = e.finding, a.Kind == schemas.Practitioner && e.finding.Stands
	a.Outweighed = round(a.Reports.Aged.S-e.experiences.R) >= outweighMargin
}

// reportEvidence counts a review that found nothing in favour, and the others against by their severity.
func (p *Params) reportEvidence(reports reputation.Levels) reputation.Beta {
	return reputation.Beta{R: reports[len(reports)-1], S: p.ReportWeight * reports.Split(reputation.Levels(p.ReportValues)).S}
}

func discount(e reputation.Beta, trust float64) Part {
	const anyBaseRate = 0 // evidence does not depend on it
	return Part{Aged: e, Trust: trust, Counted: e.Opinion(anyBaseRate).Discount(trust).Evidence()}
}

// Counted is the evidence behind the score. The three parts share one base
// rate, so fusing them is adding them.
func (a *Assessment) Counted() reputation.Beta { return a.verified().Add(a.Ratings.Counted) }

// Reputation returns the assessment as a result, all but its revision.
func (a *Assessment) Reputation(id string) *schemas.Reputation {
	return &schemas.Reputation{
		Agent:     schemas.Agent{Kind: a.Kind, ID: id},
		Score:     a.Score,
		Verdict:   a.Verdict,
		Rated:     a.Rated,
		Reasons:   a.Reasons(),
		Sanctions: a.Sanctions,
		BaseRate:  round(a.BaseRate),
		Route:     a.Route,
		Evidence:  a.Evidence,
		Distributions: schemas.Distributions{
			Ratings: roundLevels(a.Centre.Distribution),
			Reports: roundLevels(a.Authority.Distribution),
		},
		Opinions: schemas.Opinions{
			Own:                 roundOpinion(a.Own),
			Authority:           roundOpinion(a.Authority.Opinion),
			AuthorityTrust:      roundOpinion(a.Authority.Trust),
			AuthorityDiscounted: roundOpinion(a.Authority.Discounted),
			Centre:              roundOpinion(a.Centre.Opinion),
			CentreTrust:         roundOpinion(a.Centre.Trust),
			CentreDiscounted:    roundOpinion(a.Centre.Discounted),
			Overall:             roundOpinion(a.Overall),
		},
	}
}

func roundLevels(l reputation.Levels) reputation.Levels {
	for i := range l {
		l[i] = round(l[i])
	}
	return l
}

func roundOpinion(o reputation.Opinion) schemas.Opinion {
	return schemas.Opinion{
		Belief:      round(o.Belief),
		Disbelief:   round(o.Disbelief),
		Uncertainty: round(o.Uncertainty),
		BaseRate:    round(o.BaseRate),
	}
}
