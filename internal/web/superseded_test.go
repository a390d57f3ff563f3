package web

import (
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/auth"
)

func TestReceiptNamesWhatWasSuperseded(t *testing.T) { onBoth(t, testSuperseded) }

func testSuperseded(t *testing.T, s *site) {
	workers, onWorkers := s.backend.(*onKafka)
	if onWorkers {
		workers.patience = time.Minute
	}
	post := func(lines ...string) answer {
		return s.want(200, s.role[auth.Ingest], "POST /v1/events", strings.Join(lines, "\n"))
	}
	const report = `{"type":"report","id":"c","practitioner":"dr",`
	if a := post(record("alice", "r", "tony"), record("alice", "r", "karen"), report+`"time":"2026-07-01","withdrawn":true}`); a.at("taken") != 3.0 || a.at("superseded") != nil {
		t.Errorf("a correction gave %s", a.text)
	}
	// The record is taken after the evidence, and must keep its line.
	a := post(record("alice", "r", "tony"), record("bob", "r", "tony"), report+`"time":"2026-06-01","severity":"low"}`)
	if a.at("superseded") != 2.0 || !onWorkers && !strings.Contains(a.text, `"superseded_lines":[1,3]`) || !strings.Contains(a.text, `later \"recorded\"`) {
		t.Errorf("two old versions gave %s", a.text)
	}
	if a := post(report + `"time":"2026-06-01","recorded":"2026-08-01","severity":"low"}`); a.at("taken") != 1.0 || a.at("superseded") != nil {
		t.Errorf("the remedy gave %s", a.text)
	}
	withdrawn := strings.Replace(access("alice", "dr", 1), "}", `,"withdrawn":true,"recorded":"2026-04-01"}`, 1)
	observation := func(version string) string {
		return `{"resourceType":"Observation","id":"o","meta":{"versionId":"` + version + `"},"code":{"text":"pulse"},"subject":{"reference":"Patient/bob"}}`
	}
	post(access("alice", "dr", 1))
	post(withdrawn, observation("2"))
	if a := post(access("alice", "dr", 1), observation("1")); a.at("superseded") != 2.0 || a.at("uncompared") != nil {
		t.Errorf("an old access and an old resource gave %s", a.text)
	}
	if onWorkers {
		workers.patience = 0
		if a := post(observation("1")); a.at("taken") != 1.0 || a.at("uncompared") != true {
			t.Errorf("with no time to compare, the receipt is %s", a.text)
		}
	}
}
