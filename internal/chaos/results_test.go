//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// results is what a careful reader knows: for each key, the whole result with
// the highest revision.
type results struct {
	newest  map[string]said
	first   map[string]schemas.Verdict // of each record, by its id
	pending map[string]map[int]schemas.Result
	count   int // of whole results, repeats and revisions included
	audits  int // of those
	split   int

	auditRevisions map[int64]bool // a repeat has the revision that it had

	consumer *kgo.Client
	next     map[string]int64 // offsets, by topic/partition
}

type said struct {
	revision int64
	gist     string
}

func newResults() *results {
	return &results{
		newest: map[string]said{}, first: map[string]schemas.Verdict{},
		pending: map[string]map[int]schemas.Result{}, next: map[string]int64{}, auditRevisions: map[int64]bool{},
	}
}

// gist returns what identifies a result, and what every run must agree on. That
// is all of it but the revision; for a record, whose scores are not kept current,
// it is the texts, sources and verdicts. A withdrawn record is as one never answered.
func gist(t *testing.T, result schemas.Result) (key, text string) {
	key = string(result.Type()) + " " + result.Key()
	switch r := result.(type) {
	case *schemas.Reliability:
		if r.Withdrawn {
			return key, ""
		}
		b := []byte(r.Verdict)
		for _, f := range r.Fields {
			b = fmt.Append(b, " ", f.Name, ",", f.Display, ",", f.Status, ",", f.Provider, ",", f.Practitioner, ",", f.Verdict)
		}
		return key, string(b)
	case *schemas.Reputation:
		r.Revision = 0
	case *schemas.AuditResult:
		key, r.Revision = key+" "+r.ID, 0
	case *schemas.Recommendation:
		key += " " + r.ID
	}
	return key, encode(t, result)
}

func encode(t *testing.T, result schemas.Result) string {
	text, err := schemas.AppendResult(nil, result)
	check(t, err)
	return string(text)
}

func (rs *results) add(t *testing.T, result schemas.Result, revision int64) {
	if result = rs.join(result, revision); result == nil {
		return
	}
	rs.count++
	if r, ok := result.(*schemas.Reliability); ok && rs.first[r.ID] == "" {
		rs.first[r.ID] = r.Verdict
	}
	if result.Type() == schemas.TypeAuditResult {
		rs.audits++
		rs.auditRevisions[revision] = true
	}
	key, text := gist(t, result)
	wantOwnTexts(t, result, text)
	if revision >= rs.newest[key].revision {
		rs.newest[key] = said{revision, text}
	}
}

// ownerOfText finds the patient in what [hospital.text] returns.
var ownerOfText = regexp.MustCompile(`<([^<>]+)> wording`)

// wantOwnTexts requires that a result holds no text from another patient's data.
func wantOwnTexts(t *testing.T, result schemas.Result, text string) {
	patient, _, _ := strings.Cut(result.Key(), "/")
	for _, match := range ownerOfText.FindAllStringSubmatch(text, -1) {
		if match[1] != patient {
			t.Fatalf("the %s for %s holds a text of %s", result.Type(), result.Key(), match[1])
		}
	}
}

// join returns the whole result, or nil while parts of it are missing.
func (rs *results) join(part schemas.Result, revision int64) schemas.Result {
	var split schemas.Split
	switch r := part.(type) {
	case *schemas.Reliability:
		split, r.Split = r.Split, schemas.Split{}
	case *schemas.AuditResult:
		split, r.Split = r.Split, schemas.Split{}
	}
	if split.Parts == 0 {
		return part
	}
	key := fmt.Sprint(part.Type(), part.Key(), revision)
	if rs.pending[key] == nil {
		rs.pending[key] = map[int]schemas.Result{}
	}
	parts := rs.pending[key]
	if parts[split.Part] = part; len(parts) < split.Parts {
		return nil
	}
	rs.split++
	for n := 2; n <= split.Parts; n++ {
		switch whole := parts[1].(type) {
		case *schemas.Reliability:
			whole.Fields = append(whole.Fields, parts[n].(*schemas.Reliability).Fields...)
		case *schemas.AuditResult:
			whole.Accesses = append(whole.Accesses, parts[n].(*schemas.AuditResult).Accesses...)
			whole.OtherAccesses = append(whole.OtherAccesses, parts[n].(*schemas.AuditResult).OtherAccesses...)
		}
	}
	return parts[1]
}

// read brings the site's results up to the present end of their topics.
func (s *site) read() *results {
	s.t.Helper()
	rs := s.results
	var topics []string
	for _, topic := range schemas.ResultTopics() {
		topics = append(topics, s.topic(topic.Name))
	}
	if rs.consumer == nil {
		rs.consumer = s.client(kgo.ConsumeTopics(topics...), kgo.FetchMaxWait(250*time.Millisecond))
	}
	rs.consumer.ForceMetadataRefresh() // for added partitions
	ctx, cancel := context.WithTimeout(s.t.Context(), patience())
	defer cancel()
	s.ends(topics...).Each(func(end kadm.ListedOffset) {
		for rs.next[fmt.Sprint(end.Topic, "/", end.Partition)] < end.Offset {
			fetches := rs.consumer.PollFetches(ctx)
			check(s.t, ctx.Err())
			fetches.EachRecord(func(m *kgo.Record) { rs.addMessage(s.t, m) })
		}
	})
	return rs
}

func (s *site) ends(topics ...string) (ends kadm.ListedOffsets) {
	s.t.Helper()
	eventually(s.t, "end offsets", func() (err error) {
		if ends, err = s.admin.ListEndOffsets(s.t.Context(), topics...); err != nil {
			return err
		}
		return ends.Error()
	})
	return ends
}

func (rs *results) addMessage(t *testing.T, m *kgo.Record) {
	rs.next[fmt.Sprint(m.Topic, "/", m.Partition)] = m.Offset + 1
	result, err := schemas.DecodeResult(m.Value)
	check(t, err)
	id := m.Headers[slices.IndexFunc(m.Headers, func(h kgo.RecordHeader) bool { return h.Key == schemas.HeaderID })]
	digits, _, _ := strings.Cut(string(id.Value), "-")
	revision, err := strconv.ParseInt(digits, 10, 64)
	check(t, err)
	rs.add(t, result, revision)
}

func (rs *results) gists() map[string]string {
	gists := make(map[string]string, len(rs.newest))
	for key, said := range rs.newest {
		gists[key] = said.gist
	}
	return gists
}

// differ describes how two maps differ, if they do.
func differ[V comparable](what string, got, want map[string]V) error {
	all := maps.Clone(got)
	maps.Copy(all, want)
	maps.DeleteFunc(all, func(key string, _ V) bool { return got[key] == want[key] })
	if len(all) == 0 {
		return nil
	}
	key := slices.Min(slices.Collect(maps.Keys(all)))
	return fmt.Errorf("%d of %d %s differ from the clean run's, such as %.100q:\n got %.1500s\nwant %.1500s",
		len(all), len(want), what, key, fmt.Sprint(got[key]), fmt.Sprint(want[key]))
}
