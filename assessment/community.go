package assessment

import (
	"math"

	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

// A Community holds what is known across agents: each kind's experiences, for
// its base rate, and how well the two outside sources agree with them.
type Community struct {
	params                   Params
	providers, practitioners population
	agreement                agreement
}

// A population is the agents of one kind.
type population struct {
	experiences              [2]int64 // good, bad (Eq. 13)
	ratingPrior, reportPrior reputation.Levels
	reportTrust, runLimit    float64
}

// NewCommunity returns a community with no agents. The settings must be valid.
func NewCommunity(p Params) *Community {
	return &Community{
		params: p,
		providers: population{
			ratingPrior: reputation.Levels(p.ProviderRatingPrior),
			reportPrior: reputation.Levels(p.ProviderReportPrior),
			reportTrust: p.ProviderReportTrust,
			runLimit:    p.ProviderRunLimit,
		},
		practitioners: population{
			ratingPrior: reputation.Levels(p.PractitionerRatingPrior),
			reportPrior: reputation.Levels(p.PractitionerReportPrior),
			reportTrust: p.PractitionerReportTrust,
			runLimit:    p.PractitionerRunLimit,
		},
	}
}

func (c *Community) of(kind schemas.Kind) *population {
	if kind == schemas.Provider {
		return &c.providers
	}
	return &c.practitioners
}

// Add counts one agent. When its evidence changes, Remove the old vectors and
// Add the new.
func (c *Community) Add(kind schemas.Kind, v schemas.Vectors) { c.count(kind, v, 1) }

// Remove undoes an earlier Add exactly.
func (c *Community) Remove(kind schemas.Kind, v schemas.Vectors) { c.count(kind, v, -1) }

func (c *Community) count(kind schemas.Kind, v schemas.Vectors, sign int64) {
	for i, n := range v.Experiences {
		c.of(kind).experiences[i] += sign * n
	}
	c.compare(&c.agreement, kind, v, sign)
}

// Totals returns the good and bad experiences with all agents of a kind.
func (c *Community) Totals(kind schemas.Kind) [2]int64 { return c.of(kind).experiences }

// BaseRate is what to expect of an unknown agent of a kind (Eq. 13 and 14).
func (c *Community) BaseRate(kind schemas.Kind) float64 {
	return reputation.BaseRate(beta(c.Totals(kind)), c.params.BaseRate)
}

func beta(experiences [2]int64) reputation.Beta {
	return reputation.Beta{R: float64(experiences[0]), S: float64(experiences[1])}
}

// sources returns what the reputation centre and the authority hold on an agent.
func (c *Community) sources(kind schemas.Kind, v schemas.Vectors) (centre, authority reputation.Dirichlet) {
	pop := c.of(kind)
	centre = reputation.Dirichlet{Counts: v.Ratings, Prior: pop.ratingPrior, Values: reputation.EvenValues()}
	authority = reputation.Dirichlet{Prior: pop.reportPrior, Values: reputation.Levels(c.params.ReportValues)}
	for i, n := range v.Reports {
		authority.Counts[i] = float64(n)
	}
	return centre, authority
}

// agreement is how well each outside source agrees with our own experiences.
type agreement struct {
	centre, authority comparisons
}

// compare adds an agent to a, or with a sign of −1 takes it out, if we know it
// well enough to judge a source by it.
func (c *Community) compare(a *agreement, kind schemas.Kind, v schemas.Vectors, sign int64) {
	own := beta(v.Experiences)
	if own.Total() < float64(c.params.ReferenceExperiences) {
		return
	}
	centre, authority := c.sources(kind, v)
	a.centre.add(own, centre, sign)
	a.authority.add(own, authority, sign)
}

// comparisons sums Eq. 17 over a source's reference agents. The sums are in
// fixed point, because floats would remember the order of their terms.
type comparisons struct {
	agents                 int64
	disbelief, uncertainty int64
}

// fixedOne gives eleven decimals, and room for 134 million reference agents.
const fixedOne = 1 << 36

func (s *comparisons) add(own reputation.Beta, source reputation.Dirichlet, sign int64) {
	if source.Counts.Total() == 0 {
		return
	}
	d, u := reputation.Compare(own, source.Opinion())
	disbelief := int64(math.Round(d * fixedOne))
	s.agents += sign
	s.disbelief += sign * disbelief
	s.uncertainty += sign * min(int64(math.Round(u*fixedOne)), fixedOne-disbelief)
}

// trust is the mean of the comparisons, or vacuous if there are none.
func (s *comparisons) trust(baseRate float64) reputation.Opinion {
	if s.agents == 0 {
		return reputation.Opinion{Uncertainty: 1, BaseRate: baseRate}
	}
	whole := s.agents * fixedOne
	return reputation.Opinion{
		Belief:      float64(whole-s.disbelief-s.uncertainty) / float64(whole),
		Disbelief:   float64(s.disbelief) / float64(whole),
		Uncertainty: float64(s.uncertainty) / float64(whole),
		BaseRate:    baseRate,
	}
}
