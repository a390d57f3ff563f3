package assessment

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/credence-health/credence/reputation"
)

// Params are the model's settings. None of them affects a [Tally], so they
// can change without the evidence being read again.
type Params struct {
	BaseRate float64 `name:"base-rate" default:"0.5" help:"Share of good experiences that fused_score assumes of a community that has none yet."`

	RouteExperiences     int     `name:"route-experiences" default:"6" help:"Recent experiences with which fused_score leaves out ratings and reports."`
	RouteMonths          int     `name:"route-months" default:"12" help:"Months for which an experience is recent."`
	ReferenceExperiences int     `name:"reference-experiences" default:"6" help:"Experiences that an agent needs before outside sources are judged by it."`
	TrustBaseRate        float64 `name:"trust-base-rate" default:"0.8" help:"Trust in an outside source that could not be compared with our experiences."`

	ReportValues            []float64 `name:"report-values" default:"0,0.2,0.43,0.67,1" help:"Point values of the severities extreme, high, medium, low and none."`
	PractitionerReportPrior []float64 `name:"practitioner-report-prior" default:"0.002,0.006,0.008,0.01,0.974" help:"Chance of each severity, extreme to none, for an unknown practitioner."`
	ProviderReportPrior     []float64 `name:"provider-report-prior" default:"0.002,0.004,0.008,0.01,0.976" help:"Chance of each severity, extreme to none, for an unknown provider."`
	PractitionerRatingPrior []float64 `name:"practitioner-rating-prior" default:"0.1,0.2,0.3,0.2,0.2" help:"Chance of each rating level, 1 to 5, for an unknown practitioner."`
	ProviderRatingPrior     []float64 `name:"provider-rating-prior" default:"0.1,0.2,0.2,0.3,0.2" help:"Chance of each rating level, 1 to 5, for an unknown provider."`

	PriorScore              float64 `name:"prior-score" default:"0.9" help:"Score of an agent with no evidence."`
	PriorWeight             float64 `name:"prior-weight" default:"4" help:"Experiences that prior-score weighs as much as."`
	HalfLifeMonths          float64 `name:"half-life-months" default:"60" help:"Months after which evidence counts half."`
	RatingWeight            float64 `name:"rating-weight" default:"0.5" help:"Experiences that one rating is worth."`
	MaxRatingTrust          float64 `name:"max-rating-trust" default:"0.1" help:"Highest trust in ratings. At 0.1, any number of them weighs less than a quarter of an experience. They never decide a verdict."`
	ReportWeight            float64 `name:"report-weight" default:"2" help:"Bad experiences that one extreme report is worth."`
	PractitionerReportTrust float64 `name:"practitioner-report-trust" default:"0.9" help:"Trust in reports on a practitioner."`
	ProviderReportTrust     float64 `name:"provider-report-trust" default:"0.7" help:"Trust in reports on a provider, whose number grows with its size."`

	UnreliableScore      float64 `name:"unreliable-score" default:"0.66" help:"Score below which an agent can be unreliable."`
	UnreliableEvidence   float64 `name:"unreliable-evidence" default:"1.5" help:"Evidence against an agent, in experiences, needed to call it unreliable."`
	ReliableScore        float64 `name:"reliable-score" default:"0.75" help:"Score from which an agent can be reliable."`
	ReliableEvidence     float64 `name:"reliable-evidence" default:"1.5" help:"Evidence for an agent, in experiences, needed to call it reliable."`
	BarMonths            int     `name:"bar-months" default:"24" help:"Months for which an extreme or high report stands at least. It keeps a practitioner from being reliable."`
	OutlivingExperiences int     `name:"outliving-experiences" default:"8" help:"Good experiences that must follow such a report before it stops standing."`
	PractitionerRunLimit float64 `name:"practitioner-run-limit" default:"6.5" help:"CUSUM at which a run of bad experiences makes a practitioner unreliable. A bad one adds 1.5 and a good one takes off 0.5."`
	ProviderRunLimit     float64 `name:"provider-run-limit" default:"24" help:"The same for a provider, whose many experiences make short runs common."`
}

// DefaultParams returns the default settings. The priors and point values are
// those of the paper's example (Table 1).
func DefaultParams() Params {
	return Params{
		BaseRate: 0.5,

		RouteExperiences:     6,
		RouteMonths:          12,
		ReferenceExperiences: 6,
		TrustBaseRate:        0.8,

		ReportValues:            []float64{0, 0.2, 0.43, 0.67, 1},
		PractitionerReportPrior: []float64{0.002, 0.006, 0.008, 0.01, 0.974},
		ProviderReportPrior:     []float64{0.002, 0.004, 0.008, 0.01, 0.976},
		PractitionerRatingPrior: []float64{0.1, 0.2, 0.3, 0.2, 0.2},
		ProviderRatingPrior:     []float64{0.1, 0.2, 0.2, 0.3, 0.2},

		PriorScore:              0.9,
		PriorWeight:             4,
		HalfLifeMonths:          60,
		RatingWeight:            0.5,
		MaxRatingTrust:          0.1,
		ReportWeight:            2,
		PractitionerReportTrust: 0.9,
		ProviderReportTrust:     0.7,

		UnreliableScore:      0.66,
		UnreliableEvidence:   1.5,
		ReliableScore:        0.75,
		ReliableEvidence:     1.5,
		BarMonths:            24,
		OutlivingExperiences: 8,
		PractitionerRunLimit: 6.5,
		ProviderRunLimit:     24,
	}
}

// maxSetting bounds weights, counts and months, so that no sum overflows.
const maxSetting = 1e6

// Validate names every setting that is out of range.
func (p Params) Validate() error {
	return errors.Join(
		between("base-rate", p.BaseRate, 0, 1),
		between("route-experiences", p.RouteExperiences, 1, maxSetting),
		between("route-months", p.RouteMonths, 1, maxSetting),
		between("reference-experiences", p.ReferenceExperiences, 1, maxSetting),
		between("trust-base-rate", p.TrustBaseRate, 0, 1),
		pointValues("report-values", p.ReportValues),
		prior("practitioner-report-prior", p.PractitionerReportPrior),
		prior("provider-report-prior", p.ProviderReportPrior),
		prior("practitioner-rating-prior", p.PractitionerRatingPrior),
		prior("provider-rating-prior", p.ProviderRatingPrior),
		between("prior-score", p.PriorScore, 0, 1),
		between("prior-weight", p.PriorWeight, 1, maxSetting),
		between("half-life-months", p.HalfLifeMonths, 1, maxSetting),
		between("rating-weight", p.RatingWeight, 0, maxSetting),
		between("max-rating-trust", p.MaxRatingTrust, 0, 1),
		between("report-weight", p.ReportWeight, 0, maxSetting),
		between("practitioner-report-trust", p.PractitionerReportTrust, 0, 1),
		between("provider-report-trust", p.ProviderReportTrust, 0, 1),
		between("unreliable-score", p.UnreliableScore, 0, 1),
		between("unreliable-evidence", p.UnreliableEvidence, 0, maxSetting),
		between("reliable-score", p.ReliableScore, p.UnreliableScore, 1),
		between("reliable-evidence", p.ReliableEvidence, 0, maxSetting),
		between("bar-months", p.BarMonths, 0, maxSetting),
		between("outliving-experiences", p.OutlivingExperiences, 0, maxSetting),
		between("practitioner-run-limit", p.PractitionerRunLimit, 1, maxSetting),
		between("provider-run-limit", p.ProviderRunLimit, 1, maxSetting),
	)
}

func between[N int | float64](name string, x, low, high N) error {
	if low <= x && x <= high {
		return nil
	}
	return fmt.Errorf("%s is %v: it must be from %v to %d", name, x, low, int(high))
}

// fractions reports whether xs holds a number in [0, 1] for each level.
func fractions(xs []float64) bool {
	return len(xs) == len(reputation.Levels{}) &&
		!slices.ContainsFunc(xs, func(x float64) bool { return math.IsNaN(x) || x < 0 || x > 1 })
}

func pointValues(name string, xs []float64) error {
	if fractions(xs) && slices.IsSorted(xs) {
		return nil
	}
	return fmt.Errorf("%s is %v: it must be five numbers from 0 to 1, lowest first", name, xs)
}

func prior(name string, xs []float64) error {
	if fractions(xs) && round(reputation.Levels(xs).Total()) == 1 {
		return nil
	}
	return fmt.Errorf("%s is %v: it must be five numbers from 0 to 1 that sum to 1", name, xs)
}

// round keeps nine decimals. Every number passes through it before it meets a
// threshold, so that no verdict hangs on the last bits of a float.
func round(x float64) float64 { return math.Round(x*1e9) / 1e9 }
