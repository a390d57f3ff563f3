package web

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

func TestACallerWhoTakesThemselvesForAnotherIsRefusedAndBlamesNobody(t *testing.T) {
	s := embeddedSite(t)
	olga, _ := s.grant(auth.Grant{Name: "Olga", Role: auth.Officer})
	otto, token := s.grant(auth.Grant{Name: "Otto", Role: auth.Officer})
	for _, rt := range s.routes() {
		if !rt.link && !rt.ehr {
			request := strings.NewReplacer("{id}", "alice", "{kind}", "practitioner").Replace(rt.pattern)
			s.want(409, token, request, "", callerHeader, olga)
		}
	}
	s.want(409, token, "GET /v1/me", "", callerHeader, "%")
	same(t, s.collect(token, "GET /v1/reads?", "reads", "name"))

	s.want(200, token, "GET /v1/patients/alice/records", "", callerHeader, otto)
	same(t, s.collect(token, "GET /v1/reads?what=records", "reads", "name"), "Otto")
}
