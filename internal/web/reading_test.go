package web

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

// collect follows the pages of a list, and returns one member of each item.
func (s *site) collect(token, request, list, member string) (values []string) {
	for after := ""; ; {
		a := s.want(200, token, request+after, "")
		for _, item := range a.at(list).([]any) {
			values = append(values, fmt.Sprint(item.(map[string]any)[member]))
		}
		if a.at("next") == nil {
			return values
		}
		after = "&after=" + a.at("next").(string)
	}
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOddIDsStayTextAndReachable(t *testing.T) {
	ids := []string{"<script>alert(1)</script>", "a/b", "a//b/../c", "100%", "%2F", "a?b#c&d;e+f", "a\x00\x1b[2J", "a\n\nevent: end", "名前"}
	onBoth(t, func(t *testing.T, s *site) {
		officer := s.role[auth.Officer]
		next := s.listen(officer, "?type=reliability")
		for _, id := range ids {
			s.post(record(id, id, id), record("all", id, id), access(id, id, 1), experiences(id, "bad", 1))
			forms := []string{"-%s?id=" + strings.ReplaceAll(url.QueryEscape(id), "%", "%%"), strings.ReplaceAll(url.PathEscape(id), "%", "%%") + "%s"}
			for _, form := range forms {
				records := s.want(200, officer, "GET /v1/patients/"+fmt.Sprintf(form, "/records"), "")
				audit := s.want(200, officer, "POST /v1/patients/"+fmt.Sprintf(form, "/audits"), "")
				agent := s.want(200, officer, "GET /v1/agents/practitioner/"+fmt.Sprintf(form, ""), "")
				if records.at("records", 0, "id") != id || audit.at("accesses", 0, "doctor") != id || agent.at("id") != id || agent.at("known") != true {
					t.Errorf("%q by %s:\n%s%s%s", id, form, records.text, audit.text, agent.text)
				}
				if strings.ContainsAny(records.text+audit.text+agent.text, "<\x00\x1b") {
					t.Errorf("%q is not escaped", id)
				}
			}
		}
		// No new event may name these, but a store can hold them from before.
		for _, id := range []string{".", "..", "/", "-"} {
			if a := s.want(200, officer, "POST /v1/patients/-/audits?id="+id, ""); a.at("patient") != id {
				t.Errorf("%q is out of reach: %s", id, a.text)
			}
		}
		for streamed := map[any]bool{}; len(streamed) < len(ids); {
			_, data := next()
			if streamed[data.at("id")] = true; !slices.Contains(ids, fmt.Sprint(data.at("id"))) {
				t.Fatalf("streamed %s", data.text)
			}
		}
		sorted := slices.Sorted(slices.Values(ids))
		same(t, s.collect(officer, "GET /v1/patients/all/records?limit=1", "records", "id"), sorted...)
		same(t, s.collect(officer, "GET /v1/agents?limit=2", "agents", "id"), sorted...)
	})
}

func TestVerdictsAndTheirDerivation(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		officer, clinician := s.role[auth.Officer], s.role[auth.Clinician]
		s.post(record("alice", "r", "dr-bad"), experiences("dr-bad", "bad", 20), experiences("dr-good", "good", 60))
		same(t, s.collect(clinician, "GET /v1/patients/alice/records?", "records", "verdict"), "unreliable")
		same(t, s.collect(clinician, "GET /v1/agents?verdict=reliable", "agents", "id"), "dr-good")
		if a := s.want(200, officer, "GET /v1/agents/practitioner/dr-bad", ""); a.at("evidence", "experiences", 1) != 20.0 ||
			a.at("steps", 0) == nil || a.at("months", 0) == nil || a.at("records") != 1.0 {
			t.Errorf("the officer got %s", a.text)
		}
		if a := s.want(200, clinician, "GET /v1/agents/practitioner/dr-bad", ""); a.at("reasons", 0) == nil || a.at("evidence") != nil {
			t.Errorf("the clinician got %s", a.text)
		}
		for _, wrong := range []string{"agents?verdict=good", "agents?limit=0", "agents?after=!", "agents/nurse/x", "patients/%ff/records",
			"patients/alice/recommendations?from=2026-02-01&to=2026-01-01", "reads?after=eA"} {
			s.want(400, officer, "GET /v1/"+wrong, "")
		}
	})
}

func TestOnlyAPatientsAuditIsRemembered(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		officer := s.role[auth.Officer]
		commands := func() any {
			return s.want(200, officer, "GET /v1/overview", "").at("totals", "taken", "audit_command")
		}
		s.post(access("alice", "dr-1", 1), access("alice", "dr-2", 2), access("alice", "dr-3", 3))
		if a := s.want(200, officer, "POST /v1/patients/alice/audits", `{"from":"2026-03-02","to":"2026-03-02"}`); a.at("total") != 1.0 || commands() != nil {
			t.Errorf("%v commands after %s", commands(), a.text)
		}
		same(t, s.collect(s.role[auth.Patient], "POST /v1/patients/alice/audits?limit=2", "accesses", "doctor"), "dr-1", "dr-2", "dr-3")
		if commands() != 1.0 {
			t.Errorf("%v commands, want 1", commands())
		}
	})
}

func TestEachReadIsRecordedAndStaysOutOfLogsAndMetrics(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		officer := s.role[auth.Officer]
		next := s.listen(s.role[auth.Clinician], "")
		s.post(record("alice", "r", "dr"))
		next()
		s.want(200, officer, "GET /v1/patients/alice/records", "")
		s.want(200, officer, "GET /v1/patients/bob/records", "")
		s.want(200, s.role[auth.Patient], "POST /v1/patients/alice/audits", "")
		s.want(200, officer, "GET /v1/patients/alice/recommendations", "")
		s.want(404, officer, "GET /v1/patients/alice/nothing", "")
		same(t, s.collect(officer, "GET /v1/reads?patient=alice&limit=1", "reads", "what"), "recommendations", "audit", "records", "stream")
		same(t, s.collect(officer, "GET /v1/reads?what=audit&what=stream", "reads", "name"), "patient", "clinician")
		if told := s.log.String() + s.want(200, "", "GET /metrics", "").text; strings.Contains(told, "alice") || !strings.Contains(told, "{id}/records") {
			t.Errorf("the log and metrics:\n%s", told)
		}
	})
}

func TestWhatCannotBeRecordedIsNotServed(t *testing.T) {
	s := embeddedSite(t)
	must(0, os.Mkdir(filepath.Join(s.dir, "reads.jsonl"), 0o700))
	next := s.listen(s.role[auth.Officer], "")
	s.post(record("alice", "r", "dr"))
	if event, data := next(); event != "end" {
		t.Errorf("streamed %s", data.text)
	}
	for _, rt := range s.routes() {
		if strings.Contains(rt.pattern, "patients") && slices.Contains(rt.roles, auth.Officer) {
			s.want(503, s.role[auth.Officer], strings.Replace(rt.pattern, "{id}", "alice", 1), "")
		}
	}
	for _, order := range []string{"GET /v1/patients/alice/erasure?logs=keep", "DELETE /v1/patients/alice?logs=keep", "PUT /v1/patients/alice/holds"} {
		s.want(503, s.role[auth.Admin], order, "")
	}
	if log := s.log.String(); strings.Contains(log, "alice") || !strings.Contains(log, "a call failed") {
		t.Errorf("the log:\n%s", log)
	}
}
