package sources

import (
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/schemas"
)

// A version is the part of an event that the copy has to know about.
type version struct {
	recorded  *time.Time
	withdrawn *bool
	id        string   // the event's own, if it has one
	subject   []string // the rest of its identity
}

// versionOf reports false for an event that cannot be withdrawn, and for FHIR, which has its own versions.
func versionOf(event schemas.Event) (version, bool) {
	evidence := func(e *schemas.Evidence, rater string) (version, bool) {
		return version{&e.Recorded, &e.Withdrawn, e.ID, []string{e.Provider, e.Practitioner, rater}}, true
	}
	switch e := event.(type) {
	case *schemas.Experience:
		return evidence(&e.Evidence, "")
	case *schemas.Rating:
		return evidence(&e.Evidence, e.Rater)
	case *schemas.Report:
		return evidence(&e.Evidence, "")
	case *schemas.Sanction:
		return evidence(&e.Evidence, "")
	case *schemas.Confirmation:
		return version{&e.Recorded, &e.Withdrawn, "", []string{e.Patient, e.Record, e.Field, e.Practitioner}}, true
	case *schemas.Staff:
		return version{&e.Recorded, &e.Withdrawn, e.ID, nil}, true
	case *schemas.Encounter:
		return version{&e.Recorded, &e.Withdrawn, e.ID, []string{e.Patient}}, true
	case *schemas.Relationship:
		return version{&e.Recorded, &e.Withdrawn, "", []string{e.Patient, e.Doctor, string(e.Kind)}}, true
	case *schemas.Watch:
		return version{&e.Recorded, &e.Withdrawn, "", []string{e.Patient, fmt.Sprint(e.Time.UnixMilli())}}, true
	case *schemas.Alias:
		return version{&e.Recorded, &e.Withdrawn, e.ID, []string{string(e.Kind)}}, true
	case *schemas.Record:
		return version{&e.Recorded, &e.Withdrawn, e.ID, []string{e.Patient}}, true
	case *schemas.AuditCommand:
		return version{&e.Recorded, &e.Withdrawn, e.ID, []string{e.Patient}}, true
	case *schemas.Access:
		what := fmt.Sprint(e.Time.UnixMilli(), e.Action, e.Denied)
		return version{&e.Recorded, &e.Withdrawn, "", append(slices.Sorted(slices.Values(e.Indicators)), e.Patient, e.Doctor, what)}, true
	}
	return version{}, false
}

// An identity is digests of a version's id and subject. The row index holds these, so that it holds no patient's id.
type identity struct{ ID, Subject uint64 }

func identityOf(event schemas.Event) identity {
	v, _ := versionOf(event)
	digest := func(parts ...string) uint64 {
		d := xxhash.New()
		for _, part := range parts {
			_, _ = d.WriteString(part + "\x00")
		}
		return d.Sum64()
	}
	return identity{digest(string(event.Type()), v.id), digest(v.subject...)}
}

// withdraw makes an event the version that takes it back, at a time or else just after it was recorded.
func withdraw(event schemas.Event, at time.Time) schemas.Event {
	v, _ := versionOf(event)
	if !at.After(*v.recorded) {
		at = v.recorded.Add(time.Microsecond)
	}
	if *v.recorded, *v.withdrawn = at, true; event.Type() == schemas.TypeRecord {
		event.(*schemas.Record).Fields = nil
	}
	return event
}

// A clock dates a partition's messages, in microseconds since 1970, so that each is
// later than the one before. Their own times would not do: all changes of one transaction
// have the same, and then a deletion would outrank the insertion that followed it.
type clock int64

// advance moves the clock to a message's time, or else by two ticks. The one between
// is for a withdrawal that must come before the message's own event.
func (c *clock) advance(message, now time.Time) time.Time {
	*c = max(*c+2, clock(min(message.UnixMicro(), now.UnixMicro()))) // one wrong date must not drag all later ones with it
	return time.UnixMicro(int64(*c)).UTC()
}
