package web

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/producers"
)

const localLog = "time,doctor,patient\n2026-03-01 09:00,dr,alice\n2026-03-02 23:30,dr,alice\n"

func TestACheckReportsAndKeepsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		check := func(query, body string) answer { return s.want(200, s.role[auth.Admin], "POST /v1/checks"+query, body) }
		if a := check("", localLog); a.at("receipt", "taken") != 0.0 || !strings.Contains(a.text, "?timezone") {
			t.Errorf("a log with no zone gave %s", a.text)
		}
		a := check("?timezone=America/Chicago", localLog)
		if a.at("accesses") != 2.0 || a.at("first_access") != "2026-03-01T15:00:00Z" || a.at("last_access") != "2026-03-03T05:30:00Z" {
			t.Errorf("a log from Chicago gave %s", a.text)
		}
		bundle := func(host string) string {
			return `{"resourceType":"Bundle","entry":[{"fullUrl":"https://` + host + `/Patient/7","resource":{"resourceType":"Patient","id":"7"}}]}`
		}
		check("", bundle("a"))
		if a := s.want(200, s.role[auth.Admin], "GET /v1/loads", ""); a.at("loads", 0) != nil {
			t.Errorf("the checks left %s", a.text)
		}
		if a := s.want(200, s.role[auth.Officer], "POST /v1/patients/alice/audits", ""); a.at("patient_known") != false {
			t.Errorf("the checks left %s", a.text)
		}

		s.post(experiences("dr-rated", "good", 1), record("bob", "r", "dr-busy"), bundle("b"))
		a = check("", record("alice", "1", "dr-rated")+"\n"+record("alice", "2", "dr-new")+"\n"+experiences("dr-busy", "bad", 1)+bundle("a"))
		if a.at("no_evidence", 0, "id") != "dr-new" || a.at("no_evidence", 1) != nil || a.at("no_records", 0) != nil ||
			a.at("coverage", "practitioner", "with_evidence") != 1.0 || a.at("receipt", "refusals", 0, "cause") != "ambiguous" {
			t.Errorf("against the store, the report is %s", a.text)
		}
	})
}

func TestABodyIsReadAsTheSiteSaysUnlessItsQueryDoes(t *testing.T) {
	t.Parallel()
	reading := producers.Options{Timezone: "America/Chicago", Map: map[string]string{"doctor": "A"}}
	s := serve(t, embeddedBackend(t, ""), Options{}, Settings{Reading: reading}).withRoles()
	for patient, c := range map[string]struct{ query, doctor, time string }{
		"site":  {"", "a", "2026-03-01T15:00:00Z"},
		"query": {"?timezone=UTC&map=Doctor=B", "b", "2026-03-01T09:00:00Z"},
	} {
		s.want(200, s.role[auth.Admin], "POST /v1/events"+c.query, "time,A,B,patient\n2026-03-01 09:00,a,b,"+patient)
		a := s.want(200, s.role[auth.Officer], "POST /v1/patients/"+patient+"/audits", "")
		if a.at("accesses", 0, "doctor") != c.doctor || a.at("accesses", 0, "time") != c.time {
			t.Errorf("as the %s says, the audit is %s", patient, a.text)
		}
	}
}

func TestTheFirstLinkCanLoadAFile(t *testing.T) {
	t.Parallel()
	s := embeddedSite(t)
	_, secret, _ := strings.Cut(must(s.Link(t.Context())), "=")
	operator := s.want(200, secret, "POST /v1/session", "").at("token").(string)
	s.want(200, operator, "POST /v1/events", record("alice", "r", "dr"))
	s.want(200, operator, "GET /v1/patients/alice/records", "")
}
