package web

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

func TestAnAdminListsAndUndoesLoads(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		admin := s.role[auth.Admin]
		post := func(name, body string) string {
			return s.want(200, s.role[auth.Ingest], "POST /v1/events?name="+name, body).at("load").(string)
		}
		audit := func() string { return s.want(200, s.role[auth.Officer], "POST /v1/patients/alice/audits", "").text }
		right := post("monday", access("alice", "dr-right", 1))
		audit() // so that the two loads are not of one millisecond
		wrong := post("tuesday", access("alice", "dr-right", 1)+"\n"+access("alice", "dr-wrong", 2))

		page := s.want(200, admin, "GET /v1/loads?limit=1", "")
		if page.at("loads", 0, "id") != wrong || page.at("loads", 0, "name") != "tuesday" || page.at("loads", 0, "taken", "access") != 2.0 {
			t.Fatalf("the first page is %s", page.text)
		}
		if page = s.want(200, admin, "GET /v1/loads?limit=1&after="+page.at("next").(string), ""); page.at("loads", 0, "id") != right || page.at("next") != nil {
			t.Errorf("the second page is %s", page.text)
		}

		s.want(404, admin, "DELETE /v1/loads/nothing", "")
		s.want(204, admin, "DELETE /v1/loads/"+wrong, "")
		s.want(204, admin, "DELETE /v1/loads/"+wrong, "")
		if text := audit(); strings.Contains(text, "dr-wrong") || !strings.Contains(text, "dr-right") {
			t.Errorf("the audit is then %s", text)
		}
		if page = s.want(200, admin, "GET /v1/loads", ""); page.at("loads", 0, "undone", "by") != "admin" || page.at("loads", 1, "undone") != nil {
			t.Errorf("the list is then %s", page.text)
		}
	})
}
