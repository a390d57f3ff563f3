package web

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

// with adds members to an event.
func with(event, members string) string { return strings.TrimSuffix(event, "}") + "," + members + "}" }

func TestAnAuditsListsArePagedTogetherAndWithheldByRole(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		officer, alice := s.role[auth.Officer], s.role[auth.Patient]
		s.post(access("alice", "reader", 1), with(access("alice", "writer", 2), `"action":"write"`), access("alice", "hidden", 3),
			with(access("alice", "refused", 4), `"denied":true`), with(access("alice", "insurer", 5), `"action":"disclose"`))
		s.post(with(access("alice", "hidden", 3), `"withdrawn":true`))

		const audit = "POST /v1/patients/alice/audits"
		for _, token := range []string{officer, alice} {
			same(t, s.collect(token, audit+"?limit=1", "accesses", "action"), "read", "disclose")
			same(t, s.collect(token, audit+"?limit=1", "other_accesses", "doctor"), "writer", "refused")
		}
		a := s.want(200, officer, audit+"?limit=4", "")
		if a.at("withdrawn_accesses", 0, "doctor") != "hidden" || a.at("other_accesses", 1, "denied") != true || a.at("next") == nil ||
			a.at("total") != 2.0 || a.at("other_total") != 2.0 || a.at("withdrawn_total") != 1.0 {
			t.Errorf("the officer got %s", a.text)
		}
		// Not even a next page tells the patient of the fifth.
		if a := s.want(200, alice, audit+"?limit=4", ""); strings.Contains(a.text, "hidden") || strings.Contains(a.text, "withdrawn") || a.at("next") != nil {
			t.Errorf("the patient got %s", a.text)
		}
		for _, wrong := range []string{"3", "2026-03-01T10:00:00Z", "2026-03-01T10:00:00Z -1"} {
			s.want(400, officer, audit+"?after="+cursor(wrong), "")
		}
	})
}

func TestChangesBetweenPagesHideAndRepeatNoAccess(t *testing.T) {
	s := embeddedSite(t)
	const audit = "POST /v1/patients/alice/audits?limit=2"
	s.post(access("alice", "dr-2", 2), access("alice", "dr-3", 3), access("alice", "dr-4", 4))
	after := s.want(200, s.role[auth.Patient], audit, "").at("next").(string)
	for _, change := range []string{with(access("alice", "dr-2", 2), `"withdrawn":true`), access("alice", "dr-0", 1), access("alice", "dr-1", 1)} {
		s.post(change)
		same(t, s.collect(s.role[auth.Patient], audit+"&after="+after, "accesses", "doctor"), "dr-4")
	}
}

func TestPagesJoinToTheWholeAudit(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var whole, joined schemas.AuditResult
		lists := func(r *schemas.AuditResult) []*[]schemas.AuditedAccess {
			return []*[]schemas.AuditedAccess{&r.Accesses, &r.OtherAccesses, &r.WithdrawnAccesses}
		}
		var now time.Time // the year 1 is a time like any other
		for i := range random.IntN(30) {
			now = now.Add(time.Duration(random.IntN(3)/2) * time.Millisecond)
			list := lists(&whole)[random.IntN(3)]
			*list = append(*list, schemas.AuditedAccess{Time: now, Doctor: fmt.Sprintf("dr-%02d", i)})
		}
		for after := ""; ; {
			c := call{query: url.Values{"after": {after}}}
			page := pageOf(&whole, must(parseAuditPlace(must(c.page()).after)), 1+random.IntN(5))
			for i, list := range lists(&joined) {
				*list = slices.Concat(*list, *lists(page.AuditResult)[i])
			}
			if after = page.Next; after == "" {
				break
			}
		}
		if got, want := string(must(encode(joined))), string(must(encode(whole))); got != want {
			t.Fatalf("seed %d: the pages join to\n%s, want\n%s", seed, got, want)
		}
	}
}

func TestAnAuditSaysWhetherItsPatientIsKnown(t *testing.T) {
	s := embeddedSite(t)
	s.post(access("alice", "dr", 1), record("bob", "r", "dr"))
	for patient, want := range map[string]bool{"alice": true, "bob": true, "Alice": false} {
		if a := s.want(200, s.role[auth.Officer], "POST /v1/patients/"+patient+"/audits", `{"to":"2020-01-01"}`); a.at("patient_known") != want {
			t.Errorf("%s: %s", patient, a.text)
		}
	}
}

func TestBothSpellingsOfAnAccentNameOnePatient(t *testing.T) {
	const composed, decomposed = "zo\u00eb", "zoe\u0308"
	s := embeddedSite(t)
	s.post(access(composed, "dr", 1))
	_, token := s.grant(auth.Grant{Name: "Zoe", Role: auth.Patient, Patient: decomposed})
	for _, id := range []string{composed, decomposed} {
		same(t, s.collect(token, "POST /v1/patients/"+url.PathEscape(id)+"/audits?", "accesses", "doctor"), "dr")
	}
	same(t, s.collect(s.role[auth.Officer], "GET /v1/reads?what=audit&patient="+url.QueryEscape(composed), "reads", "name"), "Zoe", "Zoe")
}
