package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

func observation(id string, version int, author string) string {
	return fmt.Sprintf(`{"resourceType":"Observation","id":%q,"meta":{"versionId":"%d"},"status":"final","code":{"text":"K"},`+
		`"subject":{"reference":"Patient/alice"},"performer":[{"reference":"Practitioner/%s"}]}`, id, version, author)
}

// notification is as R5 has it.
func notification(kind string, entries ...string) string {
	status := `{"resource":{"resourceType":"SubscriptionStatus","type":"` + kind + `"}}`
	return `{"resourceType":"Bundle","type":"subscription-notification","entry":[` + strings.Join(append([]string{status}, entries...), ",") + `]}`
}

func TestSubscriptions(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		ingest, officer := s.role[auth.Ingest], s.role[auth.Officer]
		wantAuthors := func(want string) {
			t.Helper()
			var authors []any
			for a, i := s.want(200, officer, "GET /v1/patients/alice/records", ""), 0; a.at("records", i) != nil; i++ {
				authors = append(authors, a.at("records", i, "fields", 0, "practitioner"))
			}
			if got := fmt.Sprint(authors); got != want {
				t.Fatalf("the records are by %s, want %s", got, want)
			}
		}
		s.want(200, ingest, "PUT /v1/fhir/Observation/1?_format=json", observation("1", 2, "karen"))
		s.want(200, ingest, "PUT /v1/fhir/Observation/1", observation("1", 1, "tony")) // a late retry
		s.want(200, ingest, "POST /v1/fhir", notification("handshake"))
		s.want(200, ingest, "POST /v1/fhir", notification("event-notification", `{"resource":`+observation("2", 1, "reyes")+`}`))
		wantAuthors("[karen reyes]")
		s.want(204, ingest, "DELETE /v1/fhir/Observation/1", "")
		wantAuthors("[reyes]")
		if a := s.want(200, ingest, "PUT /v1/fhir/Claim/1", `{"resourceType":"Claim","id":"1"}`); !strings.Contains(a.text, "of no use to Credence: Claim") {
			t.Errorf("a resource that is skipped got %s", a.text)
		}

		s.want(400, ingest, "PUT /v1/fhir/Observation/3", observation("4", 1, "tony"))
		s.want(400, ingest, "PUT /v1/fhir/Observation/3", `<Observation xmlns="http://hl7.org/fhir"/>`)
		s.want(400, ingest, "POST /v1/fhir", "")
		s.want(400, ingest, "POST /v1/fhir", record("alice", "r", "tony"))
		s.want(422, ingest, "POST /v1/fhir", notification("event-notification", `{"fullUrl":"https://ehr.example/Observation/3"}`))
		s.want(422, ingest, "DELETE /v1/fhir/AuditEvent/1", "")
		s.want(422, ingest, "DELETE /v1/fhir/Observation%2F2%3F/1", "")
		wantAuthors("[reyes]")

		loads := s.collect(s.role[auth.Admin], "GET /v1/loads?", "loads", "id")
		if len(loads) == 0 || len(loads) > 2 { // two if midnight has passed
			t.Fatalf("the deliveries are in the loads %v", loads)
		}
		for _, id := range loads {
			s.want(204, s.role[auth.Admin], "DELETE /v1/loads/"+id, "")
		}
		wantAuthors("[]")
		s.want(200, ingest, "PUT /v1/fhir/Observation/1", observation("1", 2, "karen"))
		wantAuthors("[karen]")
	})
}
