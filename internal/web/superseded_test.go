package web

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

func TestReceiptNamesWhatWasSuperseded(t *testing.T) {
	t.Parallel()
	s := embeddedSite(t)
	post := func(lines ...string) answer {
		return s.want(200, s.role[auth.Ingest], "POST /v1/events", strings.Join(lines, "\n"))
	}
	const report = `{"type":"report","id":"c","practitioner":"dr",`
	if a := post(record("alice", "r", "tony"), record("alice", "r", "karen"), report+`"time":"2026-07-01","withdrawn":true}`); a.at("taken") != 3.0 || a.at("superseded") != nil {
		t.Errorf("a correction gave %s", a.text)
	}
	// The record is taken after the evidence, and must keep its line.
	a := post(record("alice", "r", "tony"), record("bob", "r", "tony"), report+`"time":"2026-06-01","severity":"low"}`)
	if a.at("superseded") != 2.0 || !strings.Contains(a.text, `"superseded_lines":[1,3]`) || !strings.Contains(a.text, `later \"recorded\"`) {
		t.Errorf("two old versions gave %s", a.text)
	}
	if a := post(report + `"time":"2026-06-01","recorded":"2026-08-01","severity":"low"}`); a.at("taken") != 1.0 || a.at("superseded") != nil {
		t.Errorf("the remedy gave %s", a.text)
	}
}
