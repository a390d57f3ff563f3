package fhir

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

// A reading is what an AuditEvent says besides who read and what they read.
type reading struct {
	time    time.Time
	verb    string       // read, search or disclose
	request string       // the X-Request-Id that client and server share
	codes   []identifier // what a search asked for, sorted
	unnamed bool         // some data was read that no reference leads to
}

const (
	verbRead     = "read"
	verbSearch   = "search"
	verbDisclose = "disclose"

	objectRoleSystem = "http://terminology.hl7.org/CodeSystem/object-role"
	rolePatient      = "1"
	roleData         = "4"
	roleQuery        = "24"
	requestIDCode    = "XrequestId"
)

// auditJSON is an AuditEvent of R4 or R5. It is written as R4.
type auditJSON struct {
	headerJSON
	Type             *conceptJSON     `json:"type,omitzero"`
	Subtype          []*conceptJSON   `json:"subtype,omitzero"`
	Category         []*conceptJSON   `json:"category,omitzero"` // R5's type
	Code             *conceptJSON     `json:"code,omitzero"`     // R5's subtype
	Action           string           `json:"action,omitzero"`
	Outcome          outcomeJSON      `json:"outcome,omitzero"`
	Recorded         string           `json:"recorded,omitzero"`
	Period           periodJSON       `json:"period,omitzero"`
	OccurredDateTime string           `json:"occurredDateTime,omitzero"`
	OccurredPeriod   periodJSON       `json:"occurredPeriod,omitzero"`
	Patient          *referenceJSON   `json:"patient,omitzero"`
	Agent            []auditAgentJSON `json:"agent,omitzero"`
	Entity           []entityJSON     `json:"entity,omitzero"`
}

type periodJSON struct {
	Start string `json:"start"`
	End   string `json:"end"`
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

func (j outcomeJSON) failed() bool {
	return !slices.Contains([]token{"", "0", "success", "information", "warning"}, j.Code.Code)
}

type auditAgentJSON struct {
	Type      *conceptJSON   `json:"type,omitzero"`
	Role      []*conceptJSON `json:"role,omitzero"`
	Who       *referenceJSON `json:"who,omitzero"`
	Name      string         `json:"name,omitzero"`
	Requestor bool           `json:"requestor"`
}

type entityJSON struct {
	What        *referenceJSON `json:"what,omitzero"`
	Type        *conceptJSON   `json:"type,omitzero"`
	Role        *conceptJSON   `json:"role,omitzero"`
	Description string         `json:"description,omitzero"`
	Query       string         `json:"query,omitzero"`
}

// read leaves r without a reading if the event is no access.
func (j *auditJSON) read(r *Resource) error {
	var (
		access   reading
		queries  []query
		patients []*referenceJSON
	)
	entities := j.Entity
	if j.Patient != nil {
		entities = append(entities, entityJSON{What: j.Patient, Role: codingOf("", rolePatient)})
	}
	for _, e := range entities {
		if e.Query != "" || e.Role.has(roleQuery) {
			queries = append(queries, parseQuery(cmp.Or(e.Query, e.Description)))
		}
		switch what := e.What.bareRef(""); {
		case e.Type.has(requestIDCode) || e.Role.has(requestIDCode):
			access.request = what.value
		case what.kind == patient || what.kind == "" && e.Role.has(rolePatient):
			if what.form != byNothing {
				patients = append(patients, e.What)
				r.targets = append(r.targets, e.What.bareRef(patient))
			}
		case what.form == byID || what.form == byURL:
			r.targets = append(r.targets, what)
		case e.What != nil && !e.Role.has(roleQuery) || e.Role.has(roleData):
			access.unnamed = true
		}
	}
	if access.verb = j.verb(queries); access.verb == "" || j.Outcome.failed() {
		return nil
	}
	for _, q := range queries {
		r.targets = append(r.targets, q.data...)
		if patients == nil {
			r.targets = append(r.targets, q.patients...)
		}
	}
	access.codes = searchedCodes(queries)
	r.add(asActor, j.reader(patients))
	r.reading = &access
	if !r.matters() {
		return nil
	}
	var err error
	access.time, err = j.time()
	return err
}

// verb tells what kind of access the event is, or "". The action comes last,
// since vendors log a search as E or R, and E also covers erasing and deciding.
func (j *auditJSON) verb(queries []query) string {
	const (
		export, importing, querying   = "110106", "110107", "110112" // DICOM's event codes
		securityAlert, authentication = "110113", "110114"
		login, logout                 = "110122", "110123"
	)
	for _, codes := range [][]*conceptJSON{append(j.Subtype, j.Code), append(j.Category, j.Type)} {
		switch {
		case anyHas(codes, verbDisclose, "disclosure", "transmit", export):
			return verbDisclose
		case anyHas(codes, verbSearch, "search-type", "search-system", "search-compartment", querying):
			return verbSearch
		case anyHas(codes, verbRead, "vread", "history", "history-instance", "history-type", "history-system", "access"):
			return verbRead
		case anyHas(codes, "create", "update", "patch", "delete", "capabilities", "AuthZ-Consent",
			importing, securityAlert, authentication, login, logout):
			return ""
		}
	}
	searched := slices.ContainsFunc(queries, func(q query) bool { return q.search })
	switch action := strings.ToUpper(j.Action); {
	case searched && (action == "R" || action == "E" || action == ""):
		return verbSearch
	case action == "R":
		return verbRead
	}
	return ""
}

func (j *auditJSON) time() (time.Time, error) {
	text := strings.TrimSpace(cmp.Or(j.Recorded, j.OccurredDateTime,
		j.Period.Start, j.Period.End, j.OccurredPeriod.Start, j.OccurredPeriod.End))
	if text == "" {
		return time.Time{}, invalid(schemas.CauseMissing, "AuditEvent has no time: it needs recorded, period or occurred[x]")
	}
	t, zoneless, err := schemas.ParseTime("recorded", text, j.zone.Location, schemas.StartOfDay)
	if zoneless && j.zone.Location == nil {
		if !j.zone.AllowZonelessAccess {
			return time.Time{}, invalid(schemas.CauseInvalid, "the time of the AuditEvent has no zone: end it in Z or an offset, or read its file with --timezone")
		}
		if j.zone.OnZoneless != nil {
			j.zone.OnZoneless()
		}
	}
	return t.Truncate(time.Microsecond), err
}

// reader returns who read: the requestor, else the agent that is a person.
func (j *auditJSON) reader(patients []*referenceJSON) ref {
	named := slices.DeleteFunc(j.Agent, func(a auditAgentJSON) bool { return a.Who.ref("") == ref{} && a.Name == "" })
	agents := firstGroup(named,
		func(a auditAgentJSON) bool { return a.Requestor && a.person() },
		func(a auditAgentJSON) bool { return a.Requestor },
		auditAgentJSON.person,
	)
	if agents == nil {
		return ref{}
	}
	a := agents[0]
	f := a.Who.agentRef("")
	inPatientRole := f.kind == "" && (a.Type.has("PAT") || anyHas(a.Role, "PAT"))
	if i := slices.IndexFunc(patients, a.Who.repeats); i >= 0 {
		return patients[i].bareRef(patient)
	}
	switch {
	case inPatientRole:
		return ref{kind: patient}
	case f.mayBePatient():
		return f
	}
	f.display = cmp.Or(f.display, strings.TrimSpace(a.Name))
	if slices.ContainsFunc(patients, func(p *referenceJSON) bool { return strings.EqualFold(strings.TrimSpace(p.Display), f.display) }) {
		f.display = "" // a patient's name is not sent, and does not show that the patient read
	}
	return f
}

func (a auditAgentJSON) person() bool {
	switch a.Who.ref("").kind {
	case practitioner, practitionerRole, patient, "RelatedPerson", "Person":
		return true
	case "":
		return anyHas(append(a.Role, a.Type), "humanuser", "IRCP", "AUT", "PAT", "UserSamlAgent", "UserOauthAgent")
	}
	return false
}

func (j *auditJSON) write(r *Resource) {
	system := token("http://hl7.org/fhir/restful-interaction")
	if r.reading.verb == verbDisclose {
		system = "http://terminology.hl7.org/CodeSystem/iso-21089-lifecycle"
	}
	j.Subtype = []*conceptJSON{codingOf(system, token(r.reading.verb))}
	j.Recorded = r.reading.time.Format(time.RFC3339Nano)
	if who := r.first(asActor).json(); who != nil {
		j.Agent = []auditAgentJSON{{Who: who, Requestor: true}}
	}
	for _, f := range r.targets {
		j.Entity = append(j.Entity, entityJSON{What: f.json()})
	}
	if r.reading.unnamed {
		j.Entity = append(j.Entity, entityJSON{Role: codingOf(objectRoleSystem, roleData)})
	}
	if len(r.reading.codes) > 0 {
		j.Entity = append(j.Entity, entityJSON{Role: codingOf(objectRoleSystem, roleQuery), Query: formatQuery(r.reading.codes)})
	}
	if request := r.reading.request; request != "" {
		what := &referenceJSON{Identifier: identifier{value: request}.json()}
		j.Entity = append(j.Entity, entityJSON{What: what, Type: codingOf("", requestIDCode)})
	}
}
