package fhir

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/producers/internal/auditlog"
	"github.com/credence-health/credence/schemas"
)

// A reading is what an AuditEvent says besides who read and what they read.
type reading struct {
	time      time.Time
	action    schemas.Action
	request   string       // the X-Request-Id that client and server share
	codes     []identifier // what a search asked for, sorted
	purpose   string
	unnamed   bool // some data was read that no reference leads to
	denied    bool
	byProcess bool // its reader is no person
}

// IsAuditEvent reports whether the resource tells of accesses.
func (r *Resource) IsAuditEvent() bool { return r.kind == auditEvent }

// revealed reports whether anybody got to see data.
func (a *reading) revealed() bool { return a.action.Reveals() && !a.denied }

// auditJSON is an AuditEvent of STU3, R4 or R5. It is written as R4.
type auditJSON struct {
	headerJSON
	Type             *conceptJSON                      `json:"type,omitzero"`
	Subtype          []*conceptJSON                    `json:"subtype,omitzero"`
	Category         []*conceptJSON                    `json:"category,omitzero"` // R5's type
	Code             *conceptJSON                      `json:"code,omitzero"`     // R5's subtype
	Action           string                            `json:"action,omitzero"`
	Outcome          outcomeJSON                       `json:"outcome,omitzero"`
	Recorded         string                            `json:"recorded,omitzero"`
	Period           periodJSON                        `json:"period,omitzero"`
	OccurredDateTime string                            `json:"occurredDateTime,omitzero"`
	OccurredPeriod   periodJSON                        `json:"occurredPeriod,omitzero"`
	Patient          *referenceJSON                    `json:"patient,omitzero"`
	Encounter        *referenceJSON                    `json:"encounter,omitzero"`
	PurposeOfEvent   tolerated[*conceptJSON]           `json:"purposeOfEvent,omitzero"`
	Authorization    tolerated[*conceptJSON]           `json:"authorization,omitzero"` // R5's purposeOfEvent
	Extension        tolerated[referenceExtensionJSON] `json:"extension,omitzero"`
	Agent            []auditAgentJSON                  `json:"agent,omitzero"`
	Entity           []entityJSON                      `json:"entity,omitzero"`
	Event            *struct{}                         `json:"event,omitzero"` // in which DSTU2 has most of the above
}

// r5PatientExtension is how R4 carries the element patient of R5.
const r5PatientExtension = "http://hl7.org/fhir/5.0/StructureDefinition/extension-AuditEvent.patient"

type referenceExtensionJSON struct {
	URL            string         `json:"url"`
	ValueReference *referenceJSON `json:"valueReference"`
}

type periodJSON struct {
	Start string `json:"start,omitzero"`
	End   string `json:"end,omitzero"`
}

// outcomeJSON is a code in R4, and holds a Coding in R5.
type outcomeJSON struct {
	Code codingJSON `json:"code"`
}

func (j *outcomeJSON) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return j.Code.Code.UnmarshalJSONFrom(dec)
	}
	type plain outcomeJSON
	return json.UnmarshalDecode(dec, (*plain)(j))
}

func (j outcomeJSON) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteToken(jsontext.String(string(j.Code.Code)))
}

// read leaves r without a reading if the event is no access.
func (j *auditJSON) read(r *Resource) error {
	if j.Event != nil {
		return schemas.Refusal(schemas.CauseInvalid, "the AuditEvent is of FHIR DSTU2: convert it to STU3, R4 or R5")
	}
	inner := containedIn(j.Contained)
	found := j.entities(inner)
	event := auditlog.Event{
		Types: codesOf(j.Category, j.Type), Subtypes: codesOf(j.Subtype, j.Code),
		Action: j.Action, Outcome: string(j.Outcome.Code.Code),
	}
	for _, q := range found.queries {
		event.Requests = append(event.Requests, q.Request)
	}
	action, reach := event.Judge()
	if r.targets = found.targets(); reach == auditlog.Never || reach == auditlog.IfNamed && r.targets == nil {
		return nil
	}
	r.reading = &reading{
		action: action, denied: event.Failed(), request: found.request, codes: found.codes(),
		unnamed: found.unnamed || r.targets == nil && !found.impersonal(),
	}
	j.readAgents(r, found, inner)
	j.readUse(r)
	if !r.matters() {
		return nil
	}
	var err error
	r.reading.time, err = j.time(r)
	return err
}

func (j *auditJSON) time(r *Resource) (time.Time, error) {
	text := strings.TrimSpace(cmp.Or(j.Recorded, j.OccurredDateTime,
		j.Period.Start, j.Period.End, j.OccurredPeriod.Start, j.OccurredPeriod.End))
	if text == "" {
		return time.Time{}, schemas.Refusal(schemas.CauseMissing, "AuditEvent has no time: it needs recorded, period or occurred[x]")
	}
	t, zoneless, err := schemas.ParseTime("recorded", text, j.decoder.Location, schemas.StartOfDay)
	if zoneless && j.decoder.Location == nil {
		if !j.decoder.AllowZonelessAccess {
			return time.Time{}, schemas.Refusal(schemas.ZonelessAccess().Cause,
				"the time of the AuditEvent has no zone: end it in Z or an offset, or read its file with --timezone")
		}
		if j.decoder.OnZoneless != nil {
			j.decoder.OnZoneless()
		}
	}
	if zoneless && j.decoder.Location != nil && j.decoder.ResolveLocal != nil {
		t = j.decoder.ResolveLocal(t, r.id, r.accessID)
	}
	return t.Truncate(time.Microsecond), err
}

// accessID is the same for AuditEvents that differ only in their ids and those of their requests.
func (r *Resource) accessID() string {
	event, access := *r, *r.reading
	event.reading, access.request = &access, ""
	return event.eventID()
}

func (j *auditJSON) write(r *Resource) {
	const seriousFailure = "8"
	system, code := token("http://hl7.org/fhir/restful-interaction"), token(r.reading.action)
	switch r.reading.action {
	case schemas.ActionDisclose:
		system = "http://terminology.hl7.org/CodeSystem/iso-21089-lifecycle"
	case schemas.ActionWrite:
		code = "update"
	default:
	}
	j.Subtype = []*conceptJSON{codingOf(system, code)}
	if r.reading.denied {
		j.Outcome.Code.Code = seriousFailure
	}
	j.Recorded = r.reading.time.Format(time.RFC3339Nano)
	if r.reading.purpose != "" {
		j.PurposeOfEvent = []*conceptJSON{conceptOf("", token(r.reading.purpose))}
	}
	j.writeAgents(r)
	j.writeEntities(r)
}
