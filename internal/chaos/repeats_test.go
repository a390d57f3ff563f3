//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// answerIDs returns the ce_id of every message that patients have got, sorted.
func (s *site) answerIDs() (ids []string) {
	s.t.Helper()
	s.wait()
	topics, count := []string{s.topic("audit-results"), s.topic("recommendations")}, 0
	s.ends(topics...).Each(func(end kadm.ListedOffset) { count += int(end.Offset) })
	reader := s.client(kgo.ConsumeTopics(topics...))
	defer reader.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience())
	defer cancel()
	for len(ids) < count {
		for m := range reader.PollFetches(ctx).RecordsAll() {
			ids = append(ids, string(m.Headers[slices.IndexFunc(m.Headers, func(h kgo.RecordHeader) bool { return h.Key == schemas.HeaderID })].Value))
		}
		check(s.t, ctx.Err())
	}
	slices.Sort(ids)
	return ids
}

func testAuditIDs(t *testing.T, kafka broker) {
	store := startRedis(t)
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	file := filepath.Join(t.TempDir(), "audit.jsonl")
	check(t, os.WriteFile(file, fmt.Appendf(nil, `{"type":"access","time":"2024-01-01T10:00:00Z","doctor":"bob","patient":%[1]q,"indicators":[%[1]q]}
{"type":"audit_command","id":"c","time":"2024-01-05","patient":%[1]q}
`, mark), 0o600))
	w := s.serve()
	s.credence("publish", file).wantExit(0)
	first := s.answerIDs()
	if len(first) != 2 || first[0] == first[1] {
		t.Errorf("an audit and its recommendation have the ids %q, want two that differ", first)
	}

	s.credence("publish", file).wantExit(0)
	twice := s.answerIDs()
	if !slices.Equal(slices.Compact(slices.Clone(twice)), first) {
		t.Errorf("after a second publication the ids are %q, want none but %q", twice, first)
	}

	w.stop()
	check(t, redisAdmin(t, store).FlushAll(t.Context()).Err())
	s.serve().awaitReady()
	if rebuilt := s.answerIDs(); !slices.Equal(rebuilt, twice) {
		t.Errorf("a rebuild has turned the ids %q into %q", twice, rebuilt)
	}
}

// testResentVersion resends a Bundle that was refused in part. Its good entry
// was taken then, and has been corrected since.
func testResentVersion(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	w := s.serve()
	observation := func(author string) string {
		return fmt.Sprintf(`{"resourceType":"Observation","id":"o","status":"final","code":{"text":"pulse"},
			"subject":{"reference":"Patient/%s"},"performer":[{"reference":"Practitioner/%s"}]}`, mark, author)
	}
	s.sendLines("fhir",
		`{"resourceType":"Bundle","type":"collection","entry":[{"resource":`+observation("wrong")+`},{"resource":{"resourceType":"Observation","id":"bad","code":7}}]}`,
		observation("right"),
		`{"resourceType":"AuditEvent","action":"R","recorded":"2024-01-01T10:00:00Z","type":{"code":"rest"},
			"agent":[{"requestor":true,"who":{"reference":"Practitioner/d"}}],"entity":[{"what":{"reference":"Observation/unseen"}}]}`)
	s.wait()
	s.credence("dead-letters", "resend").wantExit(0, "resent 1 message")
	s.wait()

	view, err := consumers.Inspect(t.Context(), s.redis, s.kafka.Namespace, consumers.Settings{Now: today})
	check(t, err)
	defer view.Close()
	records, _, err := view.Records(t.Context(), mark, "", 10)
	check(t, err)
	if len(records) != 1 || !strings.HasSuffix(string(records[0].Fields[0].Practitioner), "right") {
		t.Error("the record is not the corrected version")
	}
	wantPhrases(t, s.table("status"), "Superseded 1 event", `a later "recorded"`, "1 read has no known patient")
	if superseded, unplaced := w.metric("superseded_events"), w.metric(`without_patient{type="read"}`); superseded != 1 || unplaced != 1 {
		t.Errorf("the metrics have %d superseded events and %d reads without a patient, want one of each", superseded, unplaced)
	}
}
