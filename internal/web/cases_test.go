package web

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

// relativeRead is a read that is a case whatever else the log has.
func relativeRead(patient, doctor string, day int) string {
	return access(patient, doctor, day) + "\n" +
		fmt.Sprintf(`{"type":"relationship","time":"2026-01-01","kind":"family","patient":%s,"doctor":%s}`, quote(patient), quote(doctor))
}

func (s *site) cases(query string) (list answer) {
	s.t.Helper()
	eventually(s.t, "all is judged", func() bool {
		list = s.want(200, s.role[auth.Officer], "GET /v1/cases"+query, "")
		return list.at("pending") == nil
	})
	return list
}

func (s *site) openCase() (id string) {
	s.post(relativeRead("cousin", "nosy", 5))
	return s.cases("?doctor=nosy").at("cases", 0, "id").(string)
}

func TestOfficerWorksThroughTheCases(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		officer, id := s.role[auth.Officer], s.openCase()
		s.post(relativeRead("aunt", "=cmd()", 9), relativeRead("uncle", "third", 20),
			`{"type":"staff","time":"2026-01-01","id":"nosy","name":"N. Parker","role":"Clerk"}`,
			`{"type":"encounter","id":"e","patient":"cousin","from":"2026-03-04","to":"2026-03-06","department":"ICU"}`)

		var doctors []any
		for query := "?limit=1"; ; {
			page := s.cases(query)
			if doctors = append(doctors, page.at("cases", 0, "doctor")); page.at("next") == nil {
				break
			}
			query = "?limit=1&after=" + page.at("next").(string)
		}
		if len(doctors) != 3 || !slices.Contains(doctors, "nosy") || !slices.Contains(doctors, "third") {
			t.Errorf("pages of one case give %v", doctors)
		}
		for query, want := range map[string]any{"?from=2026-03-15": "third", "?to=2026-03-05": "nosy", "?patient=aunt": "=cmd()", "?reason=watched": nil, "?state=proper": nil} {
			if list := s.cases(query); list.at("cases", 0, "doctor") != want || list.at("cases", 1) != nil {
				t.Errorf("%s gives %s", query, list.text)
			}
		}
		for _, query := range []string{"state=shut", "after=e30x", "from=soon"} {
			s.want(400, officer, "GET /v1/cases?"+query, "")
		}
		sheet := s.want(200, officer, "GET /v1/cases?patient=aunt", "", "Accept", "text/csv")
		if rows := must(csv.NewReader(strings.NewReader(sheet.text)).ReadAll()); len(rows) != 2 || rows[1][3] != "'=cmd()" {
			t.Errorf("as CSV: %q", rows)
		}

		one := s.want(200, officer, "GET /v1/cases/"+id, "")
		if care := s.want(200, officer, "GET /v1/cases/"+id+"/care", ""); care.at("encounters", 0, "department") != "ICU" || care.at("activity", 0, "role") != "Clerk" {
			t.Errorf("the care: %s", care.text)
		}
		s.want(404, officer, "GET /v1/cases/"+id+"/care?patient=aunt", "")
		s.want(404, officer, "POST /v1/cases/none/reviews", `{"outcome":"proper"}`)
		review := "POST /v1/cases/" + id + "/reviews"
		s.want(400, officer, review, `{"outcome":"open"}`)
		s.want(400, officer, review, `{"outcome":"proper","note":"`+strings.Repeat("x", 2001)+`"}`)
		s.want(412, officer, review, `{"outcome":"proper","revision":1}`)
		closed := s.want(200, officer, review, fmt.Sprintf(`{"outcome":"violation","note":"Admitted it.","revision":%.0f}`, one.at("revision")))
		if closed.at("state") != "violation" || closed.at("doctor_name") != "N. Parker" || closed.at("reviews", 0, "by") != "officer" || closed.at("reviews", 0, "note") != "Admitted it." {
			t.Errorf("after the review: %s", closed.text)
		}
		if list := s.cases("?state=open"); list.at("counts", "open") != 2.0 || list.at("counts", "violation") != 1.0 {
			t.Errorf("the worklist then: %s", list.text)
		}

		for query, want := range map[string]any{"reader=Officer&what=case": "cousin", "reader=other": nil, "to=2020-01-01": nil, "from=2999-01-01": nil} {
			if log := s.want(200, officer, "GET /v1/reads?"+query, ""); log.at("reads", 0, "patient") != want {
				t.Errorf("the log of reads with %s: %s", query, log.text)
			}
		}
	})
}

func TestReadersPageListsEachReadOnce(t *testing.T) {
	s := embeddedSite(t)
	s.post(access("a", "dr", 1), access("b", "dr", 2), access("c", "dr", 2), access("d", "dr", 2), access("e", "dr", 30), access("a", "other", 2))
	var patients string
	for query := ""; ; {
		page := s.want(200, s.role[auth.Officer], "GET /v1/readers/dr/accesses?limit=1"+query, "")
		if patients += page.at("accesses", 0, "patient").(string); page.at("next") == nil {
			break
		}
		query = "&after=" + page.at("next").(string)
	}
	if patients != "ebcda" {
		t.Errorf("the pages have the patients %s", patients)
	}
	sheet := s.want(200, s.role[auth.Officer], "GET /v1/readers/dr/accesses?limit=2&to=2026-03-02", "", "Accept", "text/csv")
	if strings.Count(sheet.text, "2026-03-02T") != 2 || !strings.Contains(sheet.header.Get("Link"), "after=") {
		t.Errorf("as CSV: %v\n%s", sheet.header, sheet.text)
	}
	audit := s.want(200, s.role[auth.Officer], "POST /v1/patients/a/audits", "")
	if audit.at("log_gaps", 0, "from") != "2026-03-03T00:00:00Z" || audit.at("log_gaps", 0, "to") != "2026-03-29T23:59:59.999Z" {
		t.Errorf("the gap: %s", audit.text)
	}
}

func TestProxyLearnsNothingOfWhatIsRestricted(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		read := func(day int, rest string) string {
			return fmt.Sprintf(`{"type":"access","time":"2026-03-%02dT10:00:00Z","patient":"alice",%s}`, day, rest)
		}
		// asSeen leaves out the ids and revisions, which differ from call to call.
		asSeen := func(role auth.Role) (seen string) {
			for _, body := range []string{"", `{"indicators":["hcg"]}`, `{"indicators":["sertraline"]}`} {
				a := s.want(200, s.role[role], "POST /v1/patients/alice/audits", body)
				seen += fmt.Sprintln(a.at("accesses"), a.at("other_accesses"), a.at("total"), a.at("other_total"))
			}
			return seen + fmt.Sprint(s.want(200, s.role[role], "GET /v1/patients/alice/recommendations", "").at("recommendations"))
		}
		s.post(read(1, `"doctor":"gp","indicators":["weight"]`), read(9, `"doctor":"gp"`))
		before := asSeen(auth.Proxy)
		s.post(
			`{"type":"record","id":"r","patient":"alice","practitioner":"gyn","fields":[{"name":"HCG","restricted":true}]}`,
			read(2, `"doctor":"gyn","indicators":["hcg"]`), read(3, `"doctor":"gyn","action":"write","indicators":["hcg"]`),
			read(1, `"doctor":"gp","indicators":["weight","hcg"]`),
			read(4, `"doctor":"psy","restricted":true`), read(5, `"doctor":"psy","restricted":true,"indicators":["sertraline"]`),
			read(6, `"doctor":"chemist","indicators":["Sertraline"]`))
		own := asSeen(auth.Patient) // which also leaves her commands on record
		if after := asSeen(auth.Proxy); after != before || !strings.Contains(after, "weight") {
			t.Errorf("the proxy saw\n%s\nand now sees\n%s", before, after)
		}
		if !strings.Contains(own, "gyn") || !strings.Contains(own, "psy") {
			t.Errorf("the patient sees only %s", own)
		}
	})
}
