package schemas

import (
	"errors"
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
	c.person("rater", e.Rater)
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
	c.notFiller("id", e.ID)
	c.moment("time", e.Time)
	c.years("recorded", e.Recorded)
	switch e.Kind {
	case Provider, Practitioner, PatientKind, MergedPatientKind:
	case "":
		c.fail(missing("kind"))
	default:
		c.fail(errAliasKind())
	}
	if len(e.SameAs) == 0 && !e.Withdrawn {
		c.fail(missing("same_as"))
	}
	c.list("same_as", e.SameAs)
	for _, id := range e.SameAs {
		c.notFiller("same_as", id)
	}
	return c.err
}

// Validate implements [Event].
func (e *Record) Validate() error {
	var c check
	c.required("id", e.ID)
	c.serial(e.ID)
	c.required("patient", e.Patient)
	c.notFiller("patient", e.Patient)
	c.years("time", e.Time)
	c.years("recorded", e.Recorded)
	c.person("provider", e.Provider)
	c.person("practitioner", e.Practitioner)
	c.name("provider_from", string(e.ProviderFrom))
	c.name("practitioner_from", string(e.PractitionerFrom))
	switch {
	case len(e.Fields) == 0 && !e.Withdrawn:
		c.fail(refuse(CauseMissing, `"fields" must hold at least one field`))
	case len(e.Fields) > MaxItems:
		c.fail(tooMany("fields"))
	}
	for i := 0; i < len(e.Fields) && c.err == nil; i++ {
		f := &e.Fields[i]
		c.required("name", f.Name)
		c.name("display", f.Display)
		c.name("status", f.Status)
		c.person("provider", f.Provider)
		c.person("practitioner", f.Practitioner)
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
	if e.Doctor != DoctorUnknown {
		c.notFiller("doctor", e.Doctor)
	}
	c.name("doctor_name", e.DoctorName)
	c.name("purpose", e.Purpose)
	switch {
	case !e.PatientUnknown:
		c.required("patient", e.Patient)
		c.notFiller("patient", e.Patient)
	case e.Patient != "":
		c.fail(refuse(CauseInvalid, `"patient_unknown" must not be given beside a "patient"`))
	}
	c.list("indicators", e.Indicators)
	switch e.Action {
	case "", ActionRead, ActionSearch, ActionDisclose, ActionWrite, ActionDelete:
	default:
		c.fail(errAction())
	}
	c.years("recorded", e.Recorded)
	return c.err
}

// Validate implements [Event].
func (e *AuditCommand) Validate() error {
	var c check
	c.required("id", e.ID)
	if !e.Withdrawn || !e.Time.IsZero() {
		c.moment("time", e.Time)
	}
	c.years("recorded", e.Recorded)
	c.required("patient", e.Patient)
	c.window(e.From, e.To)
	if len(e.Indicators) > MaxAuditIndicators {
		c.fail(refuse(CauseLimit, `"indicators" is over the limit of %d for an audit command: name none to ask for all`, MaxAuditIndicators))
	}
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

// person checks the id of an agent or a rater, which may be absent.
func (c *check) person(key, id string) {
	c.optional(key, id)
	c.notFiller(key, id)
}

func (c *check) notFiller(key, id string) {
	if IsFiller(id) {
		c.fail(errFiller(key))
	}
}

// serial checks an event's own id. All events with the id N/A would be versions
// of one, but a count may well start at zero, and a word be a name.
func (c *check) serial(id string) {
	if IsFiller(id) && isNull(id) {
		c.fail(errFiller("id"))
	}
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
	c.serial(e.ID)
	c.moment("time", e.Time)
	c.years("recorded", e.Recorded)
	if e.Provider == "" && e.Practitioner == "" {
		c.fail(refuse(CauseMissing, `"provider" or "practitioner" is required`))
	}
	c.person("provider", e.Provider)
	c.person("practitioner", e.Practitioner)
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

// refuse is [Refusal] as a plain error.
func refuse(cause Cause, format string, args ...any) error { return Refusal(cause, format, args...) }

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
