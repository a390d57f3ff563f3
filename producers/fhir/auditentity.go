package fhir

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

const (
	objectRoleSystem = "http://terminology.hl7.org/CodeSystem/object-role"
	rolePatient      = "1"
	roleData         = "4"
	roleQuery        = "24"
	requestIDCode    = "XrequestId"
)

type entityJSON struct {
	What        *referenceJSON  `json:"what,omitzero"`
	Reference   *referenceJSON  `json:"reference,omitzero"` // STU3's what, like the next
	Identifier  *identifierJSON `json:"identifier,omitzero"`
	Type        *conceptJSON    `json:"type,omitzero"`
	Role        *conceptJSON    `json:"role,omitzero"`
	Name        string          `json:"name,omitzero"`
	Description string          `json:"description,omitzero"`
	Query       string          `json:"query,omitzero"`
	Detail      []detailJSON    `json:"detail,omitzero"`

	SecurityLabel tolerated[*conceptJSON] `json:"securityLabel,omitzero"`
}

type detailJSON struct {
	Type              *codeJSON      `json:"type"`
	ValueString       string         `json:"valueString"`
	ValueBase64Binary string         `json:"valueBase64Binary"`
	ValueReference    *referenceJSON `json:"valueReference"` // R5's
	Value             string         `json:"value"`          // STU3's, in base64
}

// joined makes one Reference of the reference and the identifier that STU3 has side by side.
func joined(reference *referenceJSON, id *identifierJSON) *referenceJSON {
	if id == nil {
		return reference
	}
	both := *cmp.Or(reference, new(referenceJSON))
	both.Identifier = cmp.Or(both.Identifier, id)
	return &both
}

// findings are what the entities of an AuditEvent say.
type findings struct {
	mentions
	patientEntities []*referenceJSON // as they came, to tell whether the reader is one of them
	queries         []query
	request         string
	unnamed         bool // some data was touched that no reference leads to
	others          bool // some entity is known not to be a patient's data
}

func (j *auditJSON) entities(inner containedJSON) *findings {
	found := new(findings)
	byGematik := j.byGematik()
	for _, e := range j.Entity {
		found.addEntity(e, inner)
		if byGematik && insuredNumber.MatchString(e.Name) {
			found.addPatient(&referenceJSON{Identifier: &identifierJSON{Value: token(e.Name)}})
		}
	}
	if j.Patient != nil {
		found.addPatient(inner.lift(j.Patient))
	}
	for _, extension := range j.Extension {
		if extension.URL == r5PatientExtension && extension.ValueReference != nil {
			found.addPatient(inner.lift(extension.ValueReference))
		}
	}
	if f := j.Encounter.bareRef(encounter); f.form == byID || f.form == byURL {
		found.leads = append(found.leads, f)
	}
	for _, q := range found.queries {
		found.merge(q.mentions)
	}
	if found.queries != nil && found.impersonal() { // so its results are nobody's data either
		found.data = slices.DeleteFunc(found.data, func(f ref) bool { return f.kind == bundle })
	}
	return found
}

// Germany's e-prescription service gives the patient's insurance number as an entity's name.
var insuredNumber = regexp.MustCompile(`^[A-Z]\d{9}$`)

func (j *auditJSON) byGematik() bool {
	return slices.ContainsFunc(j.Agent, func(a auditAgentJSON) bool {
		return a.Who != nil && strings.Contains(a.Who.Identifier.identifier().system, "://gematik.de/")
	})
}

func (found *findings) addEntity(e entityJSON, inner containedJSON) {
	original := joined(cmp.Or(e.What, e.Reference), e.Identifier)
	what, isQuery := inner.lift(original), e.Query != "" || e.Role.has(roleQuery)
	if isQuery {
		q := parseQuery(e.Query)
		if q.empty() && e.Description != "" {
			q = parseQuery(e.Description)
		}
		found.queries = append(found.queries, q)
	}
	for _, detail := range e.Detail {
		found.addDetail(detail)
	}

	f := what.bareRef("")
	kind := cmp.Or(what.ref("").kind, e.resourceType())
	var asked query // a request in place of a reference
	if what != nil && f.form != byID {
		asked = parseQuery(what.Reference)
	}
	switch {
	case e.Type.has(requestIDCode) || e.Role.has(requestIDCode):
		found.request = f.value
	case impersonalKinds[kind]:
		found.others = true
	case asked.Typed && (kind != patient || f.form != byIdentifier):
		found.queries = append(found.queries, asked)
	case kind == patient || kind == "" && e.Role.has(rolePatient):
		if f.form == byNothing {
			found.scan(e.Name)
		}
		named := *cmp.Or(what, new(referenceJSON))
		named.Display = cmp.Or(named.Display, e.Name)
		found.addPatient(&named)
	case f.form == byURL && kind != "" && isID(f.value) && !strings.Contains(what.Reference, ":"):
		found.data = append(found.data, ref{form: byID, kind: kind, identifier: f.identifier}.cleaned())
	case f.form == byID || f.form == byURL:
		found.data = append(found.data, f)
	case f.form == byContainedID:
		found.unnamed = true
		for _, owner := range inner.owners(f.value) {
			found.addMention(owner)
		}
	case !isQuery:
		known := len(found.patients) + len(found.data)
		for _, text := range []string{f.value, e.Name, e.Description} {
			found.scan(text)
		}
		found.unnamed = found.unnamed || known == len(found.patients)+len(found.data) && (what != nil || e.Role.has(roleData))
	}
}

// resourceType returns the entity's type if that is a type of resource.
func (e entityJSON) resourceType() string {
	for _, code := range e.Type.codes() {
		if isKnown(code) {
			return code
		}
	}
	return ""
}

func (found *findings) addPatient(j *referenceJSON) {
	found.patientEntities = append(found.patientEntities, j)
	if f := patientRef(j); f.form != byNothing && f.form != byContainedID {
		found.patients = append(found.patients, f)
	}
}

// patientRef reads a reference to a patient. Logs that began as ATNA put
// Patient/id where an identifier belongs.
func patientRef(j *referenceJSON) ref {
	f := j.bareRef(patient)
	if f.form == byIdentifier && f.system == "" {
		if inside := parseReference(f.value); inside.form == byID && inside.kind == patient {
			return inside.cleaned()
		}
	}
	return f
}

// addDetail looks for what some servers list in details: the results of a
// search, the patient, or the request.
func (found *findings) addDetail(detail detailJSON) {
	found.addMention(detail.ValueReference.bareRef(""))
	text := cmp.Or(detail.ValueString, fromBase64(cmp.Or(detail.ValueBase64Binary, detail.Value)))
	if detail.Type.concept().has("patient", "patientId", "patient-id", "patient_id") && !strings.Contains(text, " ") {
		found.addParameter(patient, "_id", text)
	} else {
		found.scan(text)
	}
}

// impersonal reports whether all that the event tells of is known not to be a patient's data.
func (found *findings) impersonal() bool {
	if found.patientEntities != nil || slices.ContainsFunc(found.queries, func(q query) bool { return !impersonalKinds[q.kind] }) {
		return false
	}
	return found.others || found.queries != nil
}

// targets returns the patients and the data. What only hints at a patient
// serves where the event names none outright.
func (found *findings) targets() []ref {
	all := slices.Concat(found.patients, found.data)
	if found.patients == nil {
		all = slices.Concat(all, found.identified, found.leads)
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// namedPatients returns the patients among the targets, each once.
func (found *findings) namedPatients() []ref {
	return distinct(slices.DeleteFunc(found.targets(), func(f ref) bool { return f.kind != patient }))
}

// codes returns what was searched for, if that holds for every patient named.
// Otherwise one patient's audit would tell what was sought in another's chart.
func (found *findings) codes() []identifier {
	named := distinct(slices.DeleteFunc(found.targets(), func(f ref) bool { return !f.mayBePatient() }))
	if len(named) > 1 {
		for _, q := range found.queries {
			asked := distinct(slices.Concat(q.patients, q.identified))
			notAsked := func(f ref) bool { _, ok := slices.BinarySearchFunc(asked, f, ref.compare); return !ok }
			if len(asked) > 0 && slices.ContainsFunc(named, notAsked) || len(asked) == 0 && len(found.queries) > 1 {
				found.unnamed = true
				return nil
			}
		}
	}
	return searchedCodes(found.queries)
}

// containedJSON has, by id, what an AuditEvent's contained resources say of patients.
type containedJSON map[string]*containedResourceJSON

type containedResourceJSON struct {
	ownedJSON
	Identifier tolerated[*identifierJSON] `json:"identifier"`

	firstID *identifierJSON // of those that may leave the machine
	listed  bool            // its owners have been taken
}

// containedIn passes over what it cannot read, which [Resource.contain] refuses.
func containedIn(resources []jsontext.Value) (inner containedJSON) {
	for _, data := range resources {
		if c := new(containedResourceJSON); json.Unmarshal(data, c) == nil {
			if inner == nil {
				inner = containedJSON{}
			}
			if ids := identifiersJSON(c.Identifier).identifiers(); ids != nil {
				c.firstID = ids[0].json()
			}
			inner[schemas.CleanID(string(c.ID))] = c
		}
	}
	return inner
}

// lift makes a reference to a contained Patient hold outside the event, through
// the Patient's first identifier.
func (inner containedJSON) lift(j *referenceJSON) *referenceJSON {
	if inner == nil || j == nil {
		return j
	}
	f := parseReference(j.Reference).cleaned()
	if target := inner[f.value]; f.form == byContainedID && target != nil && target.ResourceType == patient {
		return &referenceJSON{Type: patient, Identifier: cmp.Or(target.firstID, j.Identifier), Display: j.Display}
	}
	return j
}

// owners returns the patients of a contained resource, the first time that it is asked.
func (inner containedJSON) owners(id string) (owners []ref) {
	if inner[id] == nil || inner[id].listed {
		return nil
	}
	inner[id].listed = true
	for _, f := range inner[id].owners() {
		if f = inner.lift(f.json()).bareRef(""); f.kind == patient && f.form != byContainedID {
			owners = append(owners, f)
		}
	}
	return owners
}

func (j *auditJSON) writeEntities(r *Resource) {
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
