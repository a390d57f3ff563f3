package atna_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/credence-health/credence/producers/atna"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/schemas"
)

const (
	event  = `<EventIdentification EventActionCode="R" EventDateTime="2026-03-01T10:00:00Z" EventOutcomeIndicator="0"><EventID csd-code="110110"/></EventIdentification>`
	doctor = `<ActiveParticipant UserID="dr"/>`
	viewer = `<ActiveParticipant UserID="viewer" AlternativeUserID="4242" UserIsRequestor="true"><RoleIDCode code="110152"/></ActiveParticipant>`
)

func patient(id string, inner ...string) string {
	return `<ParticipantObjectIdentification ParticipantObjectID="` + id + `" ParticipantObjectTypeCode="1" ParticipantObjectTypeCodeRole="1">` +
		strings.Join(inner, "") + `</ParticipantObjectIdentification>`
}

func message(parts ...string) string {
	return "<AuditMessage>" + strings.Join(parts, "") + "</AuditMessage>"
}

// Each message must give what the AuditEvent with these agents and entities gives.
func TestMessagesAreAuditEvents(t *testing.T) {
	const (
		byDoctor = `{"who":{"identifier":{"value":"dr"}},"requestor":true}`
		ofP      = `{"what":{"identifier":{"value":"p"}},"role":{"code":"1"}}`
		ofNobody = `{"role":{"code":"1"}}`
	)
	program := func(id string) string {
		return `{"who":{"identifier":{"value":"` + id + `"}},"requestor":true,"type":{"coding":[{"code":"110152"}]}}`
	}
	for name, c := range map[string]struct{ text, agents, entities string }{
		"a person before a program": {message(event, viewer, doctor, patient("p")), program("viewer") + "," + byDoctor, ofP},
		"a person who signed in, but did not ask": {
			message(event, viewer, `<ActiveParticipant UserID="dr" UserName="JD&lt;dr@idp&gt;" UserIsRequestor="false"/>`, patient("p")),
			program("viewer") + "," + byDoctor, ofP,
		},
		"a person as in HL7 v2":       {message(event, `<ActiveParticipant UserID="dr^Oz^^^^^^^HR"/>`, patient("p")), byDoctor, ofP},
		"a process number is no user": {message(event, strings.Replace(viewer, "viewer", "unknown", 1), patient("p")), program(""), ofP},
		"a request in place of a user": {
			message(event, strings.Replace(viewer, "viewer", "https://ehr/Patient/other?token=secret", 1), patient("p")), program("https://ehr/Patient"), ofP,
		},
		"a request to an archive": {
			message(event, strings.Replace(viewer, "viewer", "/rs/patients/other^^^A", 1), patient("p")), program("/rs/patients"), ofP,
		},
		"a person before their workstation": {
			message(event, `<ActiveParticipant UserID="pc7"><UserIDTypeCode csd-code="110182"/></ActiveParticipant>`,
				`<ActiveParticipant UserID="dr"><RoleIDCode csd-code="110153"/><UserIDTypeCode csd-code="113871"/></ActiveParticipant>`, patient("p")),
			`{"who":{"identifier":{"value":"dr"}},"requestor":true,"role":[{"coding":[{"code":"humanuser"}]}]},` + program("pc7"), ofP,
		},
		"the patient's name as a user's": {
			message(event, `<ActiveParticipant UserID="dr" UserName="Ann Lee"/>`, patient("p", "<ParticipantObjectName>Ann Lee</ParticipantObjectName>")), byDoctor, ofP,
		},
		"the site's id in a list": {message(event, doctor, patient("7^^^LAB~p^^^&amp;2.999.1&amp;ISO")), byDoctor, ofP},
		"escaped twice":           {message(event, doctor, patient("p^^^&amp;amp;2.999.1&amp;amp;ISO")), byDoctor, ofP},
		"as a token":              {message(event, doctor, patient("urn:oid:2.999.1|p")), byDoctor, ofP},
		"an ambiguous list": {
			message(event, doctor, patient("7^^^A~8^^^&amp;2.999.2&amp;ISO~9^^^^SS")), byDoctor,
			`{"what":{"reference":"Patient?identifier=A|7"}},{"what":{"reference":"Patient?identifier=urn:oid:2.999.2|8"}}`,
		},
		"a social security number": {message(event, doctor, patient("219099999", `<ParticipantObjectIDTypeCode code="7"/>`)), byDoctor, ofNobody},
		"after a syslog header, with a prefix": {
			"<85>1 - - - - IHE+RFC-3881 - \uFEFF<?xml version='1.0'?><a:AuditMessage xmlns:a='urn:x'>" + event + doctor + patient("p") + "</a:AuditMessage>\n", byDoctor, ofP,
		},
		"in Latin-1": {
			`<?xml version="1.0" encoding="ISO-8859-1"?>` + message(event, doctor, patient("Zo\xeb")), byDoctor, strings.Replace(ofP, `"p"`, `"Zoë"`, 1),
		},
		"converted to UTF-8": {
			`<?xml version="1.0" encoding="UTF-16"?>` + message(event, doctor, patient("Zoë")), byDoctor, strings.Replace(ofP, `"p"`, `"Zoë"`, 1),
		},
	} {
		d := atna.Decoder{Authorities: hl7.Authorities{Patient: []string{"2.999.1"}, Staff: []string{"HR"}}}
		got, err := d.Decode([]byte(c.text))
		want, _, wantErr := fhir.Decode([]byte(`{"resourceType":"AuditEvent","action":"R","recorded":"2026-03-01T10:00:00Z","agent":[` + c.agents + `],"entity":[` + c.entities + `]}`))
		if err != nil || wantErr != nil || got == nil {
			t.Fatalf("%s: %v, %v, %v", name, got, err, wantErr)
		}
		if got, want := written(t, got), written(t, want[0]); got != want {
			t.Errorf("%s:\n%s\nwant\n%s", name, got, want)
		}
	}
}

func written(t *testing.T, r *fhir.Resource) string {
	data, err := schemas.AppendEvent(nil, r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestRefusalsQuoteNothing(t *testing.T) {
	for text, want := range map[string]string{
		`<!DOCTYPE a [<!ENTITY SECRET "aaaa"><!ENTITY b "&SECRET;&SECRET;">]>` + message(event, patient("&b;")): "DOCTYPE",
		`<?xml version="1.0"?><!DOCTYPE a [<!ENTITY x SYSTEM "SECRET.txt">]>` + message(event, patient("&x;")):  "DOCTYPE",
		message(event, patient("&SECRET;")):                                      "an entity",
		message(event, "<SECRET></other>"):                                       "not well-formed",
		message(event, patient("SECRET\xff")):                                    "not UTF-8",
		"<AuditMessage>" + event + `<SECRET a="`:                                 "cut short",
		message(doctor):                                                          "no EventIdentification",
		message(event) + message(event):                                          "a second audit message",
		message(event, strings.Repeat("<a>", 200)):                               "nested deeper",
		message(event, strings.Repeat(doctor, 10_001)):                           "10000 participants",
		message(event, strings.Repeat(" ", atna.MaxMessageBytes)):                "1 MiB",
		message(strings.Replace(event, "00Z", "00", 1), patient("p")):            "set --timezone",
		message(strings.Replace(event, "2026-03-01", "SECRET", 1), patient("p")): "EventDateTime must be",
		"<13>Mar  1 10:00:00 host cron: SECRET":                                  "no AuditMessage",
	} {
		_, err := atna.Decoder{}.Decode([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.120s: %v, want %s", text, err, want)
		}
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(message(event, viewer, doctor, patient("7^^^A~8^^^&amp;1.2.3&amp;ISO", "<ParticipantObjectName>A</ParticipantObjectName>")))
	f.Add(`<85>1 - <?xml version="1.0" encoding="latin1"?><w>` + message(event, `<ParticipantObjectIdentification ParticipantObjectTypeCodeRole="24">`,
		"<ParticipantObjectQuery>UGF0aWVudC83</ParticipantObjectQuery></ParticipantObjectIdentification>"))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := atna.Decoder{}.Decode([]byte(text))
		if _, invalid := errors.AsType[*schemas.InvalidError](err); err != nil && !invalid {
			t.Fatal(err)
		}
		if r != nil {
			if again, _, err := fhir.Decode([]byte(written(t, r))); err != nil || len(again) != 1 {
				t.Fatalf("%s would not be taken from Kafka: %v", written(t, r), err)
			}
		}
	})
}

func TestPurposeAndSensitivityAreKept(t *testing.T) {
	stated := strings.Replace(event, "</Event", `<PurposeOfUse csd-code="BTG"/></Event`, 1)
	for sensitivity, restricted := range map[string]bool{"HIV": true, "R^restricted^2.16.840.1.113883.5.25": true, "N": false, "VIP": false} {
		labelled := strings.Replace(patient("p"), ">", ` ParticipantObjectSensitivity="`+sensitivity+`">`, 1)
		resource, err := atna.Decoder{}.Decode([]byte(message(stated, doctor, labelled)))
		if err != nil {
			t.Fatal(err)
		}
		kept, _ := schemas.AppendEvent(nil, resource)
		if text := string(kept); !strings.Contains(text, `"BTG"`) || strings.Contains(text, "v3-Confidentiality") != restricted || strings.Contains(text, "HIV") {
			t.Errorf("%s gave %s", sensitivity, text)
		}
	}
}
