package web

import (
	"fmt"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/auth"
)

func TestTheDigestFollowsWhatFlipsNoVerdict(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		clinician := s.role[auth.Clinician]
		report := func(finding string) string {
			return fmt.Sprintf(`{"type":"report","id":"case","time":%q,"practitioner":"dr-new",%s}`, time.Now().Format(time.RFC3339Nano), finding)
		}
		// The record that changes is on the second page.
		digest := func() any {
			same(t, s.collect(clinician, "GET /v1/patients/alice/records?digest=true&limit=1", "records", "verdict"), "reliable", "uncertain")
			return s.want(200, clinician, "GET /v1/patients/alice/records?digest=true&limit=1", "").at("digest")
		}
		s.post(experiences("dr-good", "good", 500), record("alice", "a", "dr-good"), record("alice", "b", "dr-new"))
		next := s.listen(clinician, "?type=reliability&patient=alice&digest=true")
		await := func(want any) {
			for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
				if event, data := next(); event == "digest" && data.at("digest") == want {
					return
				}
			}
			t.Fatalf("the stream never sent the digest %v", want)
		}

		before := digest()
		s.post(experiences("dr-good", "good", 501), record("bob", "c", "dr-new"))
		if digest() != before {
			t.Error("one more good experience of a reliable doctor changed the digest")
		}
		s.post(report(`"severity":"high"`))
		reported := digest()
		if reported == before {
			t.Fatal("a serious report left the digest as it was")
		}
		await(reported)
		s.post(report(`"withdrawn":true`))
		await(before)

		same(t, s.collect(s.role[auth.Officer], "GET /v1/reads?what=stream", "reads", "patient"), "alice")
		s.want(400, clinician, "GET /v1/stream?digest=true", "")
		s.want(400, s.role[auth.Patient], "GET /v1/stream?digest=true", "")
	})
}
