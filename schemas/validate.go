package schemas

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// Validate implements [Event].
func (e *Experience) Validate() error {
	var c check
	c.required("id", e.ID)
	c.evidence(&e.Evidence)
	switch {
	case e.Outcome == Good, e.Outcome == Bad:
	case e.Outcome != "":
		c.fail(errOutcome())
	case !e.Withdrawn:
		c.fail(missing("outcome"))
	}
	return c.err
}

// Validate implements [Event].
func (e *Rating) Validate() error {
	var c check
	if e.ID == "" && e.Rater == "" {
		c.fail(refuse(CauseMissing, `"id" or "rater" is required`))
	}
	c.optional("id", e.ID)
	c.optional("rater", e.Rater)
	c.evidence(&e.Evidence)
	switch {
	case isLevel(e.Level):
	case e.Level != 0:
		c.fail(errLevel())
	case !e.Withdrawn:
		c.fail(missing("level"))
	}
	return c.err
}

// Validate implements [Event].
func (e *Report) Validate() error {
	var c check
	c.required("id", e.ID)
	c.evidence(&e.Evidence)
	switch e.Severity {
	case Extreme, High, Medium, Low, None:
	case "":
		if !e.Withdrawn {
			c.fail(missing("severity"))
		}
	default:
		c.fail(errSeverity())
	}
	return c.err
}

// Validate implements [Event].
func (e *Alias) Validate() error {
	var c check
	c.required("id", e.ID)
	c.moment("time", e.Time)
	switch e.Kind {
	case Provider, Practitioner:
	case "":
		c.fail(missing("kind"))
	default:
		c.fail(errKind())
	}
	if len(e.SameAs) == 0 && !e.Withdrawn {
		c.fail(missing("same_as"))
	}
	c.list("same_as", e.SameAs)
	return c.err
}

// Validate implements [Event].
func (e *Record) Validate() error {
	var c check
	c.required("id", e.ID)
	c.required("patient", e.Patient)
	c.years("time", e.Time)
	c.optional("provider", e.Provider)
	c.optional("practitioner", e.Practitioner)
	switch {
	case len(e.Fields) == 0:
		c.fail(refuse(CauseMissing, `"fields" must hold at least one field`))
	case len(e.Fields) > MaxItems:
		c.fail(tooMany("fields"))
	}
	for i := 0; i < len(e.Fields) && c.err == nil; i++ {
		f := &e.Fields[i]
		c.required("name", f.Name)
		c.name("display", f.Display)
		c.optional("provider", f.Provider)
		c.optional("practitioner", f.Practitioner)
		if c.err != nil {
			return inField(i, c.err)
		}
	}
	return c.err
}

// Validate implements [Event].
func (e *Access) Validate() error {
	var c check
	c.moment("time", e.Time)
	c.required("doctor", e.Doctor)
	c.name("doctor_name", e.DoctorName)
	c.required("patient", e.Patient)
	c.list("indicators", e.Indicators)
	return c.err
}

// Validate implements [Event].
func (e *AuditCommand) Validate() error {
	var c check
	c.required("id", e.ID)
	c.moment("time", e.Time)
	c.required("patient", e.Patient)
	c.window(e.From, e.To)
	c.list("indicators", e.Indicators)
	return c.err
}

// Validate implements [Event].
func (e *RecommendationRequest) Validate() error {
	var c check
	c.required("id", e.ID)
	c.required("patient", e.Patient)
	c.window(e.From, e.To)
	if e.Limit < 0 || e.Limit > MaxRecommendations {
		c.fail(errLimit())
	}
	return c.err
}

// CheckDate refuses evidence, an alias or an access that is dated more than
// [MaxAhead] after it was published. Such an event would outrank every honest
// version of itself until its date came.
//
// A withdrawal dated by its day alone is judged by the start of that day: east
// of Greenwich, today ends more than 24 hours from now in UTC.
func CheckDate(e Event, published time.Time) error {
	var dated time.Time
	var withdrawn bool
	switch e := e.(type) {
	case *Experience:
		dated, withdrawn = e.Time, e.Withdrawn
	case *Rating:
		dated, withdrawn = e.Time, e.Withdrawn
	case *Report:
		dated, withdrawn = e.Time, e.Withdrawn
	case *Alias:
		dated, withdrawn = e.Time, e.Withdrawn
	case *Access:
		dated = e.Time
	case interface{ Dated() time.Time }: // a FHIR resource; zero unless it logs an access
		dated = e.Dated()
	default:
		return nil
	}
	if withdrawn && dated.Nanosecond() == lastNanosecond {
		dated = dated.Add(time.Nanosecond - 24*time.Hour)
	}
	if dated.After(published.Add(MaxAhead)) {
		return refuse(CauseFuture, `"time" is over the limit of %.0f hours after the event was published`, MaxAhead.Hours())
	}
	return nil
}

// A check holds values to the contract and keeps the first fault.
type check struct{ err error }

func (c *check) fail(err error) {
	if err != nil && c.err == nil {
		c.err = err
	}
}

func (c *check) name(key, s string) {
	switch {
	case len(s) > MaxNameBytes:
		c.fail(refuse(CauseLimit, "%q is over the limit of %d bytes for an id or a name", key, MaxNameBytes))
	case !utf8.ValidString(s):
		c.fail(refuse(CauseMalformed, "%q is not valid UTF-8", key))
	}
}

// optional checks an id or a name. Readers trim these, so one that is not
// trimmed was built in code, and would be a second agent or patient.
func (c *check) optional(key, id string) {
	if id == "" {
		return
	}
	c.name(key, id)
	if len(strings.TrimSpace(id)) != len(id) {
		c.fail(refuse(CauseInvalid, "%q must not start or end with white space", key))
	}
}

func (c *check) required(key, id string) {
	if id == "" {
		c.fail(missing(key))
	}
	c.optional(key, id)
}

func (c *check) list(key string, ids []string) {
	if len(ids) > MaxItems {
		c.fail(tooMany(key))
	}
	for i := 0; i < len(ids) && c.err == nil; i++ {
		if ids[i] == "" {
			c.fail(refuse(CauseInvalid, "%q must not hold an empty entry", key))
		}
		c.optional(key, ids[i])
	}
}

func (c *check) evidence(e *Evidence) {
	c.moment("time", e.Time)
	if e.Provider == "" && e.Practitioner == "" {
		c.fail(refuse(CauseMissing, `"provider" or "practitioner" is required`))
	}
	c.optional("provider", e.Provider)
	c.optional("practitioner", e.Practitioner)
}

func (c *check) years(key string, t time.Time) {
	if !t.IsZero() && (t.Before(firstTime) || t.After(lastTime)) {
		c.fail(errYears(key))
	}
}

// moment checks a time that must be a real one. Go and .NET write the first
// instant of year 1 for a time that was never set; taken at its word, it would
// hide an access from every audit, or every access from one.
func (c *check) moment(key string, t time.Time) {
	switch {
	case t.After(firstTime) && !t.After(lastTime):
	case t.IsZero():
		c.fail(missing(key))
	case t.Equal(firstTime):
		c.fail(refuse(CauseInvalid, "%q is the start of year 1, which stands for a time that was never set", key))
	default:
		c.fail(errYears(key))
	}
}

func (c *check) window(from, to time.Time) {
	c.years("from", from)
	if to.IsZero() {
		return
	}
	c.moment("to", to)
	if from.After(to) {
		c.fail(refuse(CauseInvalid, `"from" is after "to"`))
	}
}

// refuse must be given keys and limits only, never a piece of the input.
func refuse(cause Cause, format string, args ...any) error {
	return &InvalidError{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

func missing(key string) error { return refuse(CauseMissing, "%q is required", key) }

func tooMany(key string) error {
	return refuse(CauseLimit, "%q is over the limit of %d entries", key, MaxItems)
}

func errLimit() error {
	return refuse(CauseInvalid, `"limit" must be a whole number from 1 to %d`, MaxRecommendations)
}

// inField says which of a record's fields err is about, counting from 1.
func inField(index int, err error) error {
	if invalid, ok := errors.AsType[*InvalidError](err); ok {
		return refuse(invalid.Cause, "field %d: %s", index+1, invalid.Detail)
	}
	return err
}
