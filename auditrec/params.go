package auditrec

import (
	"errors"
	"fmt"
)

// Weights says how indicators are weighted when patients are compared.
type Weights string

// The weightings that the paper compares.
const (
	Inverse Weights = "inverse" // Eq. 2, the paper's RABM: a rare indicator counts for more
	None    Weights = "none"    // the paper's ABM: all indicators count alike
)

// maxDays keeps a period's length far from overflow.
const maxDays = 36500

// Params are the settings of recommendations. None
// affects what a [History] stores, so they may differ from one call to the next.
type Params struct {
	WindowDays    int     `default:"90"      help:"Days before a patient's latest access that the default window reaches back."`
	Similarity    float64 `default:"0.8"     help:"Cosine above which two patients are similar."`
	Weights       Weights `default:"inverse" help:"Weights of indicators when patients are compared: inverse or none."`
	MinPatients   int     `default:"3"       help:"Other patients who must have used an audit before it is recommended. Fewer can disclose one person's worry."`
	Limit         int     `default:"5"       help:"Recommendations given where a request names no limit."`
	KeepUnrelated bool    `help:"Also recommend similar patients' audits that touch none of the patient's own indicators."`
	SimilarOnly   bool    `help:"Recommend from similar patients alone, leaving out the other two tiers."`
}

// DefaultParams returns the settings for real use.
func DefaultParams() Params {
	return Params{WindowDays: 90, Similarity: 0.8, Weights: Inverse, MinPatients: 3, Limit: 5}
}

// PaperParams returns the paper's method as published: the first tier alone,
// with both of its filters off. It is for experiments, since it can pass one
// patient's audit on to another.
func PaperParams(weights Weights) Params {
	p := DefaultParams()
	p.Weights, p.MinPatients, p.KeepUnrelated, p.SimilarOnly = weights, 1, true, true
	return p
}

// Validate names the first setting that is out of range.
func (p Params) Validate() error {
	switch {
	case p.WindowDays < 1 || p.WindowDays > maxDays:
		return fmt.Errorf("window-days must be from 1 to %d", maxDays)
	case !(p.Similarity >= 0 && p.Similarity < 1):
		return errors.New("similarity must be at least 0 and below 1")
	case p.Weights != Inverse && p.Weights != None:
		return fmt.Errorf("weights must be %s or %s", Inverse, None)
	case p.MinPatients < 1:
		return errors.New("min-patients must be at least 1")
	case p.Limit < 1 || p.Limit > 100:
		return errors.New("limit must be from 1 to 100")
	}
	return nil
}
