//go:build chaos

package chaos

import (
	"fmt"
	"regexp"
	"time"

	"github.com/credence-health/credence/producers/fhir"
)

const codeSystem = "http://loinc.org"

// A resource is a clinical resource or an Encounter on the hospital's FHIR server.
type resource struct {
	kind, id string
	patient  string
}

func (r *resource) reference() string { return r.kind + "/" + r.id }

// code returns one of a few codes, which all patients share and each words differently.
func (h *hospital) code() string { return fmt.Sprint(mark, "-code-", h.dice.IntN(12)) }

func (h *hospital) fhir() message {
	roll := h.dice.IntN(100)
	if len(h.following) > 20 { // far enough behind to be in another batch now and then
		m := h.following[0]
		h.following = h.following[1:]
		return m
	}
	if roll < 40 || len(h.resources) == 0 {
		r := &resource{kind: pick(h, []string{"Observation", "Observation", "Condition", "Encounter"}), patient: h.patient()}
		if r.id = h.id(); r.kind == "Encounter" {
			r.id = h.encounterOf(r.patient)
		}
		h.resources = remember(h.resources, r)
		return h.write(r)
	}
	switch r := pick(h, h.resources); {
	case roll < 42 && r.kind != "Encounter": // it was filed under the wrong patient
		r.patient = h.patient()
		return h.write(r)
	case roll < 52:
		return h.write(r)
	case roll < 57:
		return h.delete(r)
	default:
		return h.read(r)
	}
}

// encounterOf names one of a patient's two Encounters, which may come before or
// after the resources that refer to it, or never.
func (h *hospital) encounterOf(patient string) string {
	return fmt.Sprint(patient, "-visit-", h.dice.IntN(2))
}

// write returns the next version of a resource. Its author is in it, or in its Encounter.
func (h *hospital) write(r *resource) message {
	key, made := h.order(r.reference())
	head := fmt.Sprintf(`"resourceType":%q,"id":%q,"subject":{"reference":"Patient/%s"}`, r.kind, r.id, r.patient)
	if !made.IsZero() {
		head += fmt.Sprintf(`,"meta":{"versionId":"%d","lastUpdated":%q}`, h.count, made.Format(time.RFC3339Nano))
	}
	doctor := fmt.Sprintf(`{"reference":"Practitioner/%s"}`, h.doctor())
	if r.kind == "Encounter" {
		return fhirMessage(key, `{%s,"participant":[{"individual":%s}],"serviceProvider":{"reference":"Organization/%s"}}`, head, doctor, h.provider())
	}
	author := fmt.Sprintf(`"encounter":{"reference":"Encounter/%s"}`, h.encounterOf(r.patient))
	if h.dice.IntN(2) == 0 {
		author += map[string]string{"Observation": `,"performer":[` + doctor + `]`, "Condition": `,"asserter":` + doctor}[r.kind]
	}
	return fhirMessage(key, `{%s,%s,"code":{"coding":[{"system":%q,"code":%q,"display":%q}]}}`, head, author, codeSystem, h.code(), h.text(r.patient))
}

// delete returns a deletion as a server's history has it.
func (h *hospital) delete(r *resource) message {
	key, made := h.order(r.reference())
	response := `"status":"204"`
	if !made.IsZero() {
		response += fmt.Sprintf(`,"etag":"W/\"%d\"","lastModified":%q`, h.count, made.Format(time.RFC3339Nano))
	}
	return fhirMessage(key, `{"resourceType":"Bundle","type":"history","entry":[{"request":{"method":"DELETE","url":%q},"response":{%s}}]}`, r.reference(), response)
}

// read returns the server's account of a read. Often the client's follows, which
// knows the user by a name alone. The server does not always say whose data it was.
func (h *hospital) read(r *resource) message {
	request, at := h.id(), h.time()
	account := func(side string, at time.Time, who, patient string) message {
		return fhirMessage("", `{"resourceType":"AuditEvent","id":"%s-%s","type":{"code":"rest"},"subtype":[{"code":"read"}],"action":"R","outcome":"0","recorded":%q,`+
			`"source":{"observer":{"reference":"Device/%[2]s"}},"agent":[{"requestor":true,"who":%[4]s}],`+
			`"entity":[{"type":{"code":"XrequestId"},"what":{"identifier":{"value":%[1]q}}},{"what":{"reference":%[5]q}}%s]}`,
			request, side, at.Format(time.RFC3339), who, r.reference(), patient)
	}
	patient := fmt.Sprintf(`,{"role":{"code":"1"},"what":{"reference":"Patient/%s"}}`, r.patient)
	if h.dice.IntN(2) == 0 {
		h.following = append(h.following, account("client", at.Add(-time.Second), fmt.Sprintf(`{"display":%q}`, h.text(r.patient)), patient))
	}
	return account("server", at, fmt.Sprintf(`{"reference":"Practitioner/%s"}`, h.doctor()), pick(h, []string{patient, patient, ""}))
}

func fhirMessage(key, format string, args ...any) message {
	m := message{topic: "fhir", key: key, bytes: fmt.Appendf(nil, format, args...)}
	resources, _, err := fhir.Decode(m.bytes)
	if err != nil || len(resources) != 1 {
		panic(fmt.Sprintf("the hospital's FHIR gives %d resources and the error %v:\n%s", len(resources), err, m.bytes))
	}
	m.resources = append(m.resources, resources[0])
	return m
}

var patientReference = regexp.MustCompile(`"Patient/([^"]+)"`)

// patients lists those whom a message of FHIR names.
func (m message) patients() (ids []string) {
	if m.resources != nil {
		for _, match := range patientReference.FindAllSubmatch(m.bytes, -1) {
			ids = append(ids, string(match[1]))
		}
	}
	return ids
}
