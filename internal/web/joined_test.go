package web

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

func TestAPatientsTokenFollowsAMergeAndItsWithdrawal(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		_, token := s.grant(auth.Grant{Role: auth.Patient, Patient: "old", Name: "Zoe"})
		s.post(record("old", "1", "tony"), record("new", "2", "tony"), access("old", "tony", 1), access("new", "karen", 2))
		s.want(403, token, "POST /v1/patients/new/audits", "")

		s.post(`{"type":"alias","kind":"patient","id":"new","same_as":["old"],"time":"2026-12-01"}`)
		for _, id := range []string{"old", "new"} {
			same(t, s.collect(s.role[auth.Officer], "GET /v1/patients/"+id+"/records?limit=1", "records", "patient"), "old", "new")
			same(t, s.collect(token, "POST /v1/patients/"+id+"/audits?limit=1", "accesses", "doctor"), "tony", "karen")
		}
		same(t, s.collect(s.role[auth.Officer], "GET /v1/reads?what=records&patient=old", "reads", "patient"), "new", "new", "old", "old")
		stream := s.listen(token, "?type=audit_result&patient=new")
		next := func() answer { // past the results of the calls above
			for {
				if _, data := stream(); !strings.HasPrefix(data.at("id").(string), "api-") {
					return data
				}
			}
		}
		s.post(command("new"))
		if data := next(); data.at("patient") != "new" {
			t.Errorf("the stream gave %s", data.text)
		}

		s.post(`{"type":"alias","kind":"patient","id":"new","time":"2026-12-02","withdrawn":true}`, command("new"))
		s.want(403, token, "POST /v1/patients/new/audits", "")
		s.post(command("old"))
		if data := next(); data.at("patient") != "old" {
			t.Errorf("after the ids were parted, the stream gave %s", data.text)
		}
	})
}
