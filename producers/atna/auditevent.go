package atna

import (
	"regexp"
	"strings"

	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/producers/internal/auditlog"
)

// These are the parts of FHIR R4's AuditEvent that a message fills.
type (
	auditEvent struct {
		ResourceType string    `json:"resourceType"`
		Type         coding    `json:"type,omitzero"`
		Subtype      []coding  `json:"subtype,omitempty"`
		Action       string    `json:"action,omitzero"`
		Outcome      string    `json:"outcome,omitzero"`
		Recorded     string    `json:"recorded,omitzero"`
		Purpose      []concept `json:"purposeOfEvent,omitempty"`
		Agent        []agent   `json:"agent,omitempty"`
		Entity       []entity  `json:"entity,omitempty"`
	}
	agent struct {
		Role      []concept `json:"role,omitempty"`
		Who       reference `json:"who,omitzero"`
		AltID     string    `json:"altId,omitzero"`
		Name      string    `json:"name,omitzero"`
		Requestor bool      `json:"requestor"`
	}
	entity struct {
		What   reference `json:"what,omitzero"`
		Role   coding    `json:"role,omitzero"`
		Name   string    `json:"name,omitzero"`
		Query  string    `json:"query,omitzero"`
		Labels []coding  `json:"securityLabel,omitempty"`
	}
	reference struct {
		Identifier identifier `json:"identifier"`
	}
	identifier struct {
		System string `json:"system,omitzero"`
		Value  string `json:"value"`
	}
	concept struct {
		Coding [1]coding `json:"coding"`
	}
	coding struct {
		Code string `json:"code"`
	}
)

func (d Decoder) auditEvent(m *message) (*auditEvent, error) {
	e := &auditEvent{ResourceType: "AuditEvent", Type: coding{m.eventID}, Action: m.action, Outcome: m.outcome, Recorded: m.time}
	for _, code := range m.eventTypes {
		e.Subtype = append(e.Subtype, coding{code})
	}
	for _, code := range m.purposes {
		e.Purpose = append(e.Purpose, concept{[1]coding{{code}}})
	}
	for _, p := range m.participants {
		e.Agent = append(e.Agent, d.agent(p))
	}
	for _, o := range m.objects {
		if !o.isPatient() {
			e.Entity = append(e.Entity, entity{What: reference{identifier{Value: o.id}}, Role: coding{o.role}, Query: o.query, Labels: o.labels()})
			continue
		}
		patients, err := d.patients(o)
		if err != nil {
			return nil, err
		}
		for _, patient := range patients {
			// The name is not kept. It shows where a participant's name is the patient's, which is then dropped too.
			e.Entity = append(e.Entity, entity{What: reference{patient}, Role: coding{rolePatient}, Name: o.name, Labels: o.labels()})
		}
	}
	return e, nil
}

// assertedUser is how IHE XUA writes the UserName of a person who signed in: alias<user@issuer>.
var assertedUser = regexp.MustCompile(`^[^<>]*<[^<>]*@[^<>]*>$`)

// anonymousAddress is the UserID that a SOAP client has when it gives none.
const anonymousAddress = "http://www.w3.org/2005/08/addressing/anonymous"

// roleOfPerson is FHIR's code for a person, which DICOM's roles lack.
const roleOfPerson = "humanuser"

// rolesByIDType has what the UserIDTypeCode of a participant says that they are.
var rolesByIDType = map[string]string{
	"113871": roleOfPerson,             // Person ID
	"110182": auditlog.RoleApplication, // Node ID
	"110119": auditlog.RoleApplication, // Station AE Title
}

func (d Decoder) agent(p participant) agent {
	a := agent{Name: p.name, Requestor: p.requestor}
	if role := rolesByIDType[p.idType]; role == roleOfPerson || role != "" && p.roles == nil {
		p.roles = append(p.roles, role)
	}
	if assertedUser.MatchString(p.name) {
		// The same person is often listed again, with a role and a better id. That entry
		// must win, so this one is marked as a person only where a program would outrank it.
		if a.Name = ""; !p.requestor && p.roles == nil {
			p.roles = []string{roleOfPerson}
		}
	}
	for _, role := range p.roles {
		a.Role = append(a.Role, concept{[1]coding{{role}}})
	}
	if (auditlog.Agent{Roles: p.roles}).Is() != auditlog.Process { // whose other id is a process number
		a.AltID = p.alternativeID
	}
	switch id := &a.Who.Identifier.Value; {
	case p.id == anonymousAddress:
	case strings.HasPrefix(p.id, "/"), strings.Contains(p.id, "://"):
		*id = endpoint(p.id)
	case strings.Contains(p.id, "^"):
		*id = d.ParsePerson(p.id)
	default:
		*id = p.id
	}
	return a
}

var pathToPatient = regexp.MustCompile(`(?i)(/patients?)/[^$_].*`)

// endpoint cuts the request off a UserID that is a URL. Readers are shown to patients,
// and a request can name another patient or hold a token.
func endpoint(id string) string {
	id, _, _ = strings.Cut(id, "?")
	return pathToPatient.ReplaceAllString(id, "$1")
}

// The codes of RFC 3881 for an object.
const (
	kindPerson           = "1"
	rolePatient          = "1"
	idTypePatientNumber  = "2"
	idTypeSocialSecurity = "7"
)

func (o object) isPatient() bool {
	return o.role == rolePatient || o.role == "" && o.kind == kindPerson && o.idType == idTypePatientNumber
}

// labels reads the sensitivity, which is a code, or code^text^system.
func (o object) labels() []coding {
	if code, _, _ := strings.Cut(o.sensitivity, "^"); code != "" {
		return []coding{{code}}
	}
	return nil
}

// patients returns the ids under which an access is filed, or one empty id if none can
// be used. An ambiguous list gives all its candidates rather than a refusal: syslog
// cannot tell the sender of one, and the read would be missing from the audit.
func (d Decoder) patients(o object) ([]identifier, error) {
	var ids []hl7.Identifier
	switch system, value, isToken := strings.Cut(o.id, "|"); {
	case o.idType == idTypeSocialSecurity:
	case strings.Contains(o.id, "^"):
		var err error
		if ids, err = hl7.ParseIdentifiers(strings.ReplaceAll(o.id, "&amp;", "&")); err != nil { // some senders escape twice
			return nil, err
		}
	case isToken:
		ids = []hl7.Identifier{{Value: value, Authority: hl7.Authority{Universal: system}}}
	default:
		ids = []hl7.Identifier{{Value: o.id}}
	}
	var patients []identifier
	for _, id := range d.Candidates(ids) {
		patients = append(patients, identifier{id.Authority.System(), id.Value})
		if id.Authority != (hl7.Authority{}) && d.OnOtherAuthority != nil {
			d.OnOtherAuthority(id.Choice())
		}
	}
	if patients == nil {
		return []identifier{{}}, nil
	}
	return patients, nil
}
