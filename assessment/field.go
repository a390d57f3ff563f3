package assessment

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

// A Source is an assessment with its reasons already worded, so that it can
// serve all the fields that name its agent.
type Source struct {
	Assessment
	Reasons []schemas.Reason
}

// NewSource words the reasons of a.
func NewSource(a Assessment) *Source {
	return &Source{Assessment: a, Reasons: a.Reasons()}
}

// Field assesses a field by its sources; nil is one that the field does not
// name. It fills in the scores, the verdict and the reasons.
//
// The field has the lower score and the worse verdict, so that a good hospital
// cannot hide a bad doctor, and the reasons of the sources with that verdict.
// Only a provider that is not rated takes nothing from a reliable practitioner.
func Field(provider, practitioner *Source) schemas.FieldReliability {
	f := schemas.FieldReliability{Verdict: schemas.Uncertain}
	if provider == nil && practitioner == nil {
		f.Reasons = []schemas.Reason{{Code: "no_source", Text: "The record does not say who made this entry."}}
		return f
	}
	ignored := provider != nil && !provider.Rated && practitioner.named() == schemas.Reliable
	if f.Verdict = FieldVerdict(provider.named(), practitioner.named()); ignored {
		f.Verdict = schemas.Reliable
	}

	score, opinions := 1.0, make([]reputation.Opinion, 0, 2)
	f.Reasons = make([]schemas.Reason, 0, 2)
	for _, s := range [...]*Source{practitioner, provider} {
		if s == nil {
			continue
		}
		if opinions = append(opinions, s.Overall); s.Rated || !ignored {
			score = min(score, s.Score)
		}
		decides := s.Verdict == f.Verdict
		f.Rated = f.Rated || decides && s.Rated
		for _, r := range s.Reasons {
			if s.passesOn(r, decides) {
				f.Reasons = append(f.Reasons, r)
			}
		}
	}
	f.Score = &score
	f.FusedScore = new(round(reputation.Fuse(opinions...).Expectation())) // Eq. 11

	switch {
	case f.Verdict == schemas.Unreliable:
		f.Reasons = append(f.Reasons, schemas.Reason{Code: confirmCode, Text: "Confirm this entry before relying on it."})
	case practitioner == nil:
		f.Reasons = append(f.Reasons, schemas.Reason{Code: "no_practitioner", Text: "The record does not say which practitioner made this entry."})
	}
	return f
}

// Weaker reports whether s decides of a field that either of two sources may have written.
func (s *Source) Weaker(other *Source) bool {
	if s.Verdict == other.Verdict && s.Rated != other.Rated {
		return s.Rated // doubt says more than ignorance
	}
	return cmp.Or(cmp.Compare(s.Verdict.Rank(), other.Verdict.Rank()), cmp.Compare(s.Score, other.Score)) < 0
}

// Confirm returns a field as it is once another practitioner has checked it. The verdict
// stays, since it is about who made the entry, but the field no longer asks to be confirmed.
func Confirm(f schemas.FieldReliability, by *schemas.Confirmed) schemas.FieldReliability {
	f.Reasons = slices.DeleteFunc(slices.Clone(f.Reasons), func(r schemas.Reason) bool { return r.Code == confirmCode })
	f.Confirmed, f.Reasons = by, append(f.Reasons, schemas.Reason{Code: "confirmed", Text: "Another practitioner has confirmed this entry."})
	return f
}

const confirmCode = "confirm"

// passesOn reports whether a field repeats one of the source's reasons. It never hides a finding
// or a sanction, but for a provider's past ones, which would be on a whole hospital's entries for good.
func (s *Source) passesOn(r schemas.Reason, decides bool) bool {
	switch r.Code {
	case outlivedReport, pastSanction:
		return s.Kind == schemas.Practitioner
	case seriousReport, restrictedCode:
		return true
	}
	return decides
}

// named returns the source's verdict, or nothing if there is no source.
func (s *Source) named() schemas.Verdict {
	if s == nil {
		return ""
	}
	return s.Verdict
}

// FieldVerdict is the verdict of a field whose rated sources have these verdicts; an
// empty one is a source that the field does not name. With no practitioner it
// is at best uncertain.
func FieldVerdict(provider, practitioner schemas.Verdict) schemas.Verdict {
	if practitioner == "" {
		practitioner = schemas.Uncertain
	}
	return worse(provider, practitioner)
}

// Record returns the lowest score and the worst verdict of a record's fields.
// The score is nil if no field has one, and without fields the verdict is
// uncertain.
func Record(fields []schemas.FieldReliability) (score *float64, verdict schemas.Verdict) {
	if len(fields) == 0 {
		return nil, schemas.Uncertain
	}
	for i := range fields {
		f := &fields[i]
		verdict = worse(verdict, f.Verdict)
		if score == nil || f.Score != nil && *f.Score < *score {
			score = f.Score
		}
	}
	return score, verdict
}

// worse returns the worse of two verdicts, or w if v is empty.
func worse(v, w schemas.Verdict) schemas.Verdict {
	if v == "" || w.Rank() < v.Rank() {
		return w
	}
	return v
}
