package assessment

import (
	"math"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Month is a UTC calendar month, counted from January of the year 0.
type Month int32

// MonthOf returns the month that t lies in.
func MonthOf(t time.Time) Month {
	year, month, _ := t.UTC().Date()
	return Month(year*12 + int(month) - 1)
}

// Start returns the month's first instant.
func (m Month) Start() time.Time {
	return time.Date(0, time.January+time.Month(m), 1, 0, 0, 0, 0, time.UTC)
}

// A Vote is what one piece of evidence says, and which source said it. Zero
// is a withdrawal.
//
// Votes are stored, so their values never change. Of two votes from one source
// the smaller is the one that wins a tie: the withdrawal, then the worse.
type Vote uint16

// A vote is one of these plus a grade.
const (
	experienceVote Vote = 1 << 12 // 0 bad, 1 good
	ratingVote     Vote = 2 << 12 // hundredths above level 1: 0 to 400
	reportVote     Vote = 3 << 12 // 0 extreme to 4 none

	gradeMask Vote = 1<<12 - 1
)

// Outcomes and severities by grade.
var (
	outcomes   = [...]schemas.Outcome{schemas.Bad, schemas.Good}
	severities = [...]schemas.Severity{schemas.Extreme, schemas.High, schemas.Medium, schemas.Low, schemas.None}
)

// VoteOf returns the vote of a valid experience, rating or report. It is zero
// for a withdrawal and for any other event.
func VoteOf(e schemas.Event) Vote {
	switch e := e.(type) {
	case *schemas.Experience:
		if !e.Withdrawn {
			return experienceVote + Vote(slices.Index(outcomes[:], e.Outcome))
		}
	case *schemas.Rating:
		if !e.Withdrawn {
			return ratingVote + Vote(math.Round(e.Level*wholeRating)) - wholeRating
		}
	case *schemas.Report:
		if !e.Withdrawn {
			return reportVote + Vote(slices.Index(severities[:], e.Severity))
		}
	}
	return 0
}

// Outcome is that of an experience, and empty for any other vote.
func (v Vote) Outcome() schemas.Outcome {
	if v&^gradeMask != experienceVote {
		return ""
	}
	return outcomes[v&gradeMask]
}

// Level is that of a rating, and 0 for any other vote.
func (v Vote) Level() float64 {
	if v&^gradeMask != ratingVote {
		return 0
	}
	return float64(wholeRating+v&gradeMask) / wholeRating
}

// Severity is that of a report, and empty for any other vote.
func (v Vote) Severity() schemas.Severity {
	if v&^gradeMask != reportVote {
		return ""
	}
	return severities[v&gradeMask]
}
