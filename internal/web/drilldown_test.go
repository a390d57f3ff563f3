package web

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

// each returns one member of each item of a list, over all its pages.
func (s *site) each(request, list, member string) string {
	var all []string
	for after := any(""); after != nil; {
		a := s.want(200, s.role[auth.Officer], fmt.Sprint(request, "&after=", after), "")
		for i := range a.at(list).([]any) {
			all = append(all, fmt.Sprint(a.at(list, i, member)))
		}
		after = a.at("next")
	}
	return strings.Join(all, " ")
}

func TestDrillingDownFromAnAgent(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		dated := func(patient, id, day string) string {
			return strings.Replace(record(patient, id, "tony"), "{", `{"time":"`+day+`",`, 1)
		}
		load := s.want(200, s.role[auth.Ingest], "POST /v1/events?name=board", strings.Join([]string{
			`{"resourceType":"Practitioner","id":"tony","name":[{"text":"Dr Tony Hart"}],"identifier":[{"value":"A100"}]}`,
			`{"type":"sanction","id":"=order","practitioner":"A100","status":"suspended","time":"2020-03-01","until":"2020-06-01"}`,
			`{"type":"rating","id":"stars","practitioner":"tony","time":"2019-01-01","level":5}`,
		}, "\n")).at("load")
		s.post(experiences("tony", "good", 3), experiences("abel", "good", 1), experiences("zed", "bad", 5),
			dated("alice", "before", "2020-02-29"), dated("alice", "during", "2020-03-01"), dated("bob", "after", "2020-06-01"), record("carol", "other", "zed"))

		const tony = "GET /v1/agents/practitioner/tony/"
		for _, c := range [][4]string{
			{tony + "evidence?limit=2", "evidence", "id", "0 1 2 =order stars"},
			{tony + "evidence?type=experience", "evidence", "for", "1 1 1"},
			{tony + "evidence?type=sanction", "evidence", "load", load.(string)},
			{tony + "records?limit=9", "records", "id", "after during before"},
			{tony + "records?limit=1&verdict=unreliable", "records", "id", "during"},
			{tony + "records?limit=1&to=2020-02-29", "records", "id", "before"},
			{"GET /v1/agents/practitioner/A100/records?from=2020-03-02", "records", "id", "after"},
			{"GET /v1/agents/provider/tony/records?", "records", "id", ""},
			{"GET /v1/agents?limit=1&order=score", "agents", "verdict", "unreliable uncertain reliable"},
			{"GET /v1/agents?limit=1&order=name", "agents", "id", "abel A100 zed"},
			{"GET /v1/agents?search=HART+tony", "agents", "name", "Dr Tony Hart"},
		} {
			if got := s.each(c[0], c[1], c[2]); got != c[3] {
				t.Errorf("%s has the %ss %q, want %q", c[0], c[2], got, c[3])
			}
		}
		if got := s.each("GET /v1/reads?what=agent_records&patient=bob", "reads", "name"); got != "officer officer" {
			t.Errorf("two lists had Bob, and the log has %q", got)
		}
		for request, want := range map[string]string{
			tony + "evidence?type=sanction":     "sanction '=order A100 2020-03-01T00:00:00Z suspended 2020-06-01T00:00:00Z",
			tony + "records?verdict=unreliable": "2020-03-01T00:00:00Z alice during hiv   unreliable",
			"GET /v1/agents?search=a100":        "practitioner A100 Dr Tony Hart reliable",
		} {
			rows := must(csv.NewReader(strings.NewReader(s.want(200, s.role[auth.Officer], request, "", "Accept", "text/csv").text)).ReadAll())
			if len(rows) != 2 || !strings.HasPrefix(strings.Join(rows[1], " "), want) {
				t.Errorf("%s as CSV is %q", request, rows)
			}
		}
		for _, wrong := range []string{"evidence?type=alias", "evidence?after=e30x", "records?after=" + cursor(`{"Shard":300}`), "records?from=2021-01-01&to=2020-01-01", "records?patient=bob"} {
			s.want(400, s.role[auth.Officer], tony+wrong, "")
		}
	})
}

func TestAClinicianConfirmsAsTheirOwnPractitioner(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		const request, hiv = "POST /v1/patients/alice/confirmations", `{"record":"r","field":"hiv"`
		s.post(experiences("tony", "bad", 5), experiences("hart", "bad", 5),
			`{"type":"record","id":"r","patient":"alice","time":"2026-03-01","recorded":"2026-03-02","practitioner":"tony","fields":["hiv"]}`)
		for practitioner, status := range map[string]int{"": 403, "tony": 422, "hart": 422} {
			_, token := s.grant(auth.Grant{Name: "karen", Role: auth.Clinician, Practitioner: practitioner})
			s.want(status, token, request, hiv+"}")
		}
		karen := s.role[auth.Clinician]
		for body, status := range map[string]int{
			hiv + `,"practitioner":"osei"}`: 403, `{"record":"x"}`: 404, `{"record":"r","field":"x"}`: 404, `{"record":"r","fields":["hiv"]}`: 400, `{}`: 400,
		} {
			s.want(status, karen, request, body)
		}
		digest := func() any { return s.want(200, karen, "GET /v1/patients/alice/records?digest=true", "").at("digest") }
		before := digest()
		a := s.want(200, karen, request, hiv+"}")
		if a.at("fields", 0, "confirmed", "practitioner") != "karen" || a.at("verdict") != "unreliable" || digest() == before {
			t.Errorf("confirmed: %s", a.text)
		}
		if a = s.want(200, karen, request, hiv+`,"withdrawn":true}`); a.at("fields", 0, "confirmed") != nil {
			t.Errorf("taken back: %s", a.text)
		}
		if got := s.each("GET /v1/reads?what=confirmation", "reads", "patient"); got != "alice alice" {
			t.Errorf("the log of reads has %q", got)
		}
	})
}
