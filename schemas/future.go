package schemas

import "time"

// CheckDate refuses an event that is dated more than [MaxAhead] after it was
// published: by "recorded", or by the "time" of evidence, an alias or an access.
// Such an event would outrank every honest version of itself until its date came.
//
// A withdrawal dated by its day alone is judged by the start of that day: east
// of Greenwich, today ends more than 24 hours from now in UTC.
func CheckDate(e Event, published time.Time) error {
	var happened, recorded time.Time
	var withdrawn bool
	switch e := e.(type) {
	case *Experience:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Rating:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Report:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Sanction: // which may start later
		if recorded, withdrawn = e.Recorded, e.Withdrawn; withdrawn {
			happened = e.Time
		}
	case *Confirmation:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Alias:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Access:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Staff:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Relationship:
		happened, recorded, withdrawn = e.Time, e.Recorded, e.Withdrawn
	case *Encounter: // which may be planned
		recorded, withdrawn = e.Recorded, e.Withdrawn
	case *Watch:
		recorded, withdrawn = e.Recorded, e.Withdrawn
	case *Record:
		recorded, withdrawn = e.Recorded, e.Withdrawn
	case *AuditCommand:
		recorded, withdrawn = e.Recorded, e.Withdrawn
	case interface{ Dated() time.Time }: // a FHIR resource
		happened = e.Dated()
	}
	limit := published.Add(MaxAhead)
	switch {
	case isAfter(happened, withdrawn, limit):
		return errFuture("time")
	case isAfter(recorded, withdrawn, limit):
		return errFuture("recorded")
	}
	return nil
}

func isAfter(dated time.Time, withdrawn bool, limit time.Time) bool {
	if withdrawn && dated.Nanosecond() == lastNanosecond {
		dated = dated.Add(time.Nanosecond - 24*time.Hour)
	}
	return dated.After(limit)
}

func errFuture(key string) error {
	return refuse(CauseFuture, "%q is over the limit of %.0f hours after the event was published", key, MaxAhead.Hours())
}
