package sources_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/schemas"
)

const resultsTable = `type = "record"
map = { id = "result_no", patient = "mrn", field = "test", practitioner = "signed_by" }
`

// A result is a row of that table.
type result struct{ patient, test, author string }

func (r result) json(id int) string {
	return fmt.Sprintf(`{"result_no":%d,"mrn":%q,"test":%q,"signed_by":%q,"value":"planted-6.875"}`, id, r.patient, r.test, r.author)
}

func keyOf(id int) string { return fmt.Sprintf(`{"result_no":%d}`, id) }

// change dates all changes alike, as those of one transaction are.
func change(id int, op, before, after string) *kgo.Record {
	return message(keyOf(id), fmt.Sprintf(`{"before":%s,"after":%s,"op":%q,"source":{"ts_ms":1772323200000}}`, before, after, op))
}

func insert(id int, r result) *kgo.Record { return change(id, "c", "null", r.json(id)) }

// A capture gives the messages for a change of a row, which is nil where it does not exist.
type capture func(id int, before, after *result) []*kgo.Record

func debezium(logged func(id int, before *result) string) capture {
	return func(id int, before, after *result) []*kgo.Record {
		switch {
		case before == nil:
			return []*kgo.Record{insert(id, *after)}
		case after == nil:
			return []*kgo.Record{change(id, "d", logged(id, before), "null"), message(keyOf(id), "")}
		}
		return []*kgo.Record{change(id, "u", logged(id, before), after.json(id))}
	}
}

var captures = map[string]capture{
	"whole rows":   debezium(func(id int, before *result) string { return before.json(id) }),
	"primary keys": debezium(func(id int, _ *result) string { return result{}.json(id) }),
	"tombstones": func(id int, _, after *result) []*kgo.Record {
		if after == nil {
			return []*kgo.Record{message(fmt.Sprint(id), "")}
		}
		return []*kgo.Record{message(fmt.Sprint(id), after.json(id))}
	},
}

// A small table is changed at random, so that rows move, return to what they were, and
// come back after a deletion. Between the changes come faults. The records must always be the table's rows.
func TestRecordsFollowATable(t *testing.T) {
	for name, capture := range captures {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 3, resultsTable)
			w, dice, table := s.start(), rand.New(rand.NewPCG(1, uint64(len(name)))), map[int]*result{}
			pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
			mutate := func() {
				var messages []*kgo.Record
				for range 25 {
					id, after := 1+dice.IntN(10), &result{pick("ann", "bob"), pick("K", "Na"), pick("tony", "karen")}
					if table[id] != nil && dice.IntN(3) == 0 {
						after = nil
					}
					messages, table[id] = append(messages, capture(id, table[id], after)...), after
				}
				s.produce(messages...)
			}
			check := func() {
				t.Helper()
				var want []string
				for id, r := range table {
					if r != nil {
						want = append(want, fmt.Sprintf("%s/%d %s by %s", r.patient, id, r.test, r.author))
					}
				}
				w.wantRecords(slices.Sorted(slices.Values(want))...)
			}
			for range 3 {
				mutate()
				check()
			}

			for range 2 { // the worker dies between a step and its commit
				lost := s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Group: "credence.source.ehr", Count: -1})
				mutate()
				must(t, lost.Wait(t.Context(), 1))
				w.stop()
				lost.Remove()
				w = s.start()
				check()
			}

			w.stop() // Redis is lost, and the topic has only its newest messages
			s.redis.FlushAll()
			mutate()
			s.cluster.Compact()
			w = s.start()
			check()
			if !strings.Contains(s.log.String(), "rebuilt the row index") {
				t.Error("the index was not rebuilt")
			}

			second := s.start()
			_, err := s.cluster.WaitGroupStable(t.Context(), "credence", 2)
			must(t, err)
			mutate()
			w = second
			check()
			s.wantLetters()
			if all := s.everything(); strings.Contains(all, "planted") || !strings.Contains(all, "karen") {
				t.Error("a column that is not mapped was kept, or the test cannot see what was")
			}
		})
	}
}

func TestEvidenceMovesAndIsWithdrawn(t *testing.T) {
	s := newSite(t, 1, "type = 'rating'\nunits = { date = 'days' }\nwords = { great = 5 }")
	w := s.start()
	rate := func(op, doctor, stars string) *kgo.Record {
		return change(1, op, "null", fmt.Sprintf(`{"id":1,"date":20513,"provider":"city","doctor":%q,"stars":%s}`, doctor, stars))
	}
	want := func(want string) {
		t.Helper()
		var got []string
		page, _ := w.view().Agents(consumers.AgentFilter{}, 10)
		for _, r := range page {
			if r.Evidence.Ratings != [5]float64{} {
				got = append(got, fmt.Sprint(r.ID, r.Evidence.Ratings))
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Fatalf("the ratings are %s, want %s", got, want)
		}
	}
	s.produce(rate("c", "tony", "2"))
	want("city[0 1 0 0 0] tony[0 1 0 0 0]")
	s.produce(rate("u", "karen", `"great"`))
	want("city[0 0 0 0 1] karen[0 0 0 0 1]")
	s.produce(change(1, "d", "null", "null"), rate("c", "karen", "4"))
	want("city[0 0 0 1 0] karen[0 0 0 1 0]")
	s.produce(change(1, "d", "null", "null"))
	want("")
}

// Keys change their partitions when more are added. The copy may then meet a row's messages in either order.
func TestARowMayChangeItsPartition(t *testing.T) {
	for _, partitions := range [][2]int32{{0, 1}, {1, 0}} {
		t.Run(fmt.Sprint(partitions), func(t *testing.T) {
			s := newSite(t, 2, resultsTable)
			s.client = s.dial(kgo.RecordPartitioner(kgo.ManualPartitioner()))
			old := result{"ann", "K", "tony"}
			for i, messages := range [][]*kgo.Record{
				{message("1", old.json(1)), message("2", old.json(2)), message("3", old.json(3)), message("3", "")},
				{message("1", ""), message("2", result{"bob", "K", "tony"}.json(2)), message("3", old.json(3))},
			} {
				for _, m := range messages {
					m.Partition, m.Timestamp = partitions[i], time.Now().Add(time.Duration(i-2)*time.Hour)
				}
				s.produce(messages...)
			}
			s.start().wantRecords("ann/3 K by tony", "bob/2 K by tony")
			s.wantLetters()
		})
	}
}

func TestAKeyThatRowsShareMovesNothing(t *testing.T) {
	s := newSite(t, 1, resultsTable)
	s.produce(message("lab", result{"ann", "K", "tony"}.json(1)), message("lab", result{"bob", "K", "tony"}.json(2)))
	s.start().wantRecords("ann/1 K by tony", "bob/2 K by tony")
}

func TestAPurgedLogKeepsItsReads(t *testing.T) {
	for deletions, want := range map[string]int{"": 1, "deletions = 'withdraw'": 0} {
		t.Run(deletions, func(t *testing.T) {
			s := newSite(t, 1, "type = 'access'\ntimezone = 'America/Chicago'\nunits = { time = 'local-us' }\n"+deletions)
			s.produce(change(1, "c", "null", `{"time":1772357400000000,"user":"karen","patient":"ann"}`), change(1, "d", "null", "null"), message(keyOf(1), ""))
			audit, err := s.start().view().Audit(t.Context(), &schemas.AuditCommand{ID: "a", Patient: "ann", Time: time.Now()})
			must(t, err)
			if len(audit.Accesses) != want || want > 0 && audit.Accesses[0].Time.UTC().Format(time.DateTime) != "2026-03-01 15:30:00" {
				t.Errorf("the audit has %+v", audit.Accesses)
			}
		})
	}
}

const labResult = "MSH|^~\\&|LAB|CITY|||202603011000+0000||ORU^R01|1|P|2.5\rPID|1||ann||planted^Ann\rOBR|1||9\rOBX|1|NM|K||planted||||||F|||||tony"

func TestMessagesTellTheirFormat(t *testing.T) {
	s := newSite(t, 1, "")
	s.produce(
		message("a", labResult),
		message("b", `{"schema":{"type":"string"},"payload":`+fmt.Sprintf("%q", strings.Replace(labResult, "||9", "||10", 1))+`}`),
		message("c", `{"type":"record","id":"1","patient":"bob","fields":[{"name":"Na","practitioner":"karen"}],"planted":true}`),
		message("d", `{"type":"record","id":"2","patient":"bob","fields":["Na"]}`), message("d", ""),
		message("e", "planted, and no format"),
		message("f", `{"id":"3","patient":"planted"}`),
		message("a", ""),
	)
	s.start().wantRecords("ann/result/10/K K by tony", "ann/result/9/K K by tony", "bob/1 Na by karen")
	s.wantLetters("ehr/0@5 malformed", "ehr/0@6 unknown_type")
	if strings.Contains(s.everything(), "planted") {
		t.Error("a name, a value or an unknown key was kept")
	}
}

func TestAnOutboxDeletesWhatItHasSent(t *testing.T) {
	s := newSite(t, 1, "type = 'hl7'\ncolumn = 'body'")
	row := fmt.Sprintf(`{"id":1,"BODY":%q}`, labResult)
	s.produce(change(1, "c", "null", row), change(1, "d", row, "null"), message(keyOf(1), ""), change(2, "c", "null", `{"id":2}`))
	s.start().wantRecords("ann/result/9/K K by tony")
	s.wantLetters("ehr/0@3 missing_field")
}

func TestATombstoneDeletesAResource(t *testing.T) {
	s := newSite(t, 1, "type = 'fhir'")
	observation := func(id string) *kgo.Record {
		return message("Observation/"+id, `{"resourceType":"Observation","id":"`+id+`","meta":{"lastUpdated":"2026-03-01T00:00:00Z"},"status":"final",`+
			`"code":{"text":"K"},"subject":{"reference":"Patient/ann"},"performer":[{"reference":"Practitioner/tony"}]}`)
	}
	s.produce(observation("1"), observation("2"), message("Observation/1", ""), message("2", ""))
	s.start().wantRecords("ann/Observation/2 K by tony")
	s.wantLetters("ehr/0@3 invalid_value")
}

func TestWhatCannotBeAppliedGetsALetter(t *testing.T) {
	s := newSite(t, 1, resultsTable)
	s.produce(insert(1, result{"ann", "K", "tony"}))
	w := s.start()
	w.wantRecords("ann/1 K by tony")
	w.stop()
	s.produce(
		insert(2, result{"ann", "Na", "tony"}), // it expires unread
		change(3, "d", keyOf(3), "null"), message(keyOf(3), ""), change(0, "t", "null", "null"),
		change(1, "u", "null", result{"ann", "__debezium_unavailable_value", "karen"}.json(1)),
	)
	must(t, s.cluster.DeleteRecords("ehr", 0, 2))
	w = s.start()
	w.wantRecords("ann/1 K by tony")
	s.wantLetters("ehr/0@1 missing_field", "ehr/0@2 missing_field", "ehr/0@4 invalid_value", "ehr/0@5 missing_field")
	if status, err := w.Status(t.Context()); err != nil || status.Totals.Refused != 4 {
		t.Errorf("the status counts %d refusals, %v", status.Totals.Refused, err)
	}
}

// Once a row's copy has been trimmed, its key leads nowhere, whether or not the index still has it.
func TestATombstoneAfterATrimGetsALetter(t *testing.T) {
	s := newSite(t, 1, resultsTable)
	s.produce(insert(1, result{"ann", "K", "tony"}), insert(2, result{"ann", "Na", "tony"}))
	w := s.start()
	w.wantRecords("ann/1 K by tony", "ann/2 Na by tony")
	for partition := range s.kafka.Partitions {
		must(t, s.cluster.DeleteRecords("credence.records", partition, -1))
	}
	s.produce(message(keyOf(1), ""))
	w.view()
	for _, key := range s.redis.Keys() {
		if strings.HasPrefix(key, "credence:source:") {
			s.redis.Del(key)
		}
	}
	s.produce(message(keyOf(2), ""))
	w.wantRecords("ann/1 K by tony", "ann/2 Na by tony")
	s.wantLetters("ehr/0@2 missing_field", "ehr/0@3 missing_field")
}

func TestAnOutageOfTheRegistryHoldsTheAnswers(t *testing.T) {
	s, registry := newSite(t, 1, resultsTable), srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema("ehr-value", 1, 7, sr.Schema{Type: sr.TypeJSON, Schema: `{}`})
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	s.sources.Registry.URL = registry.URL()
	w := s.start()
	s.produce(message("1", "\x00\x00\x00\x00\x07"+result{"ann", "K", "tony"}.json(1)))

	outside, err := monitor.Workers(t.Context(), s.kafka, consumers.Redis{URL: consumers.Secret("redis://" + s.redis.Addr())})
	must(t, err)
	defer outside.Close()
	waiting, giveUp := context.WithCancel(t.Context())
	answers := make(chan error, 2)
	go func() { _, err := w.View(waiting); answers <- err }()
	go func() { answers <- outside.Wait(waiting) }()
	s.await("the status to name the wait", func() bool {
		status, _, err := outside.Status(t.Context())
		return err == nil && len(status.Waits) == 1 && status.Waits[0].Topic == "source:ehr" && status.Sources[0].Lag == 1
	})
	giveUp()
	for range 2 {
		if err := <-answers; !errors.Is(err, context.Canceled) {
			t.Errorf("during the outage a wait ended with %v", err)
		}
	}
	registry.ClearInterceptors()
	must(t, outside.Wait(t.Context()))
	w.wantRecords("ann/1 K by tony")
	s.wantLetters()
}

func TestOnlyCommittedMessagesAreCopied(t *testing.T) {
	s := newSite(t, 1, resultsTable)
	w, client := s.start(), s.dial(kgo.TransactionalID("ehr"))
	for id, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), insert(id+1, result{"ann", "K", "tony"})).FirstErr())
		must(t, client.EndTransaction(t.Context(), end))
	}
	w.wantRecords("ann/2 K by tony")
}

func TestATopicMayComeLateAndBeRecreated(t *testing.T) {
	s := newSite(t, 1, resultsTable)
	must(t, s.cluster.DeleteTopic("ehr"))
	w := s.start()
	w.wantRecords()
	if s.cluster.TopicInfo("ehr") != nil {
		t.Fatal("the worker has created the topic")
	}
	for _, author := range []string{"tony", "karen"} { // both at offset 0
		must(t, s.cluster.CreateTopic("ehr", 1, nil))
		s.client = s.dial()
		s.produce(insert(1, result{"ann", "K", author}))
		w.wantRecords("ann/1 K by " + author)
		must(t, s.cluster.DeleteTopic("ehr"))
	}
}

func TestADaysCopyCanBeUndone(t *testing.T) {
	s := newSite(t, 1, resultsTable)
	s.produce(insert(1, result{"ann", "K", "tony"}))
	w := s.start()
	loads := w.view().Loads()
	if len(loads) != 1 || loads[0].Name != "source:ehr" {
		t.Fatalf("the loads are %+v", loads)
	}
	must(t, w.Undo(t.Context(), loads[0].ID, "olive"))
	w.wantRecords()
	s.produce(insert(2, result{"bob", "K", "tony"}))
	w.wantRecords("bob/2 K by tony")

	w.stop() // a rebuild copies nothing again
	s.redis.FlushAll()
	s.start().wantRecords("bob/2 K by tony")
}

func TestAWorkerThatMayNotReadASourceStops(t *testing.T) {
	s := newSite(t, 1, resultsTable)
	s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "ehr", Err: kerr.TopicAuthorizationFailed, Count: -1})
	w, err := consumers.NewWorker(s.kafka, consumers.Redis{URL: consumers.Secret("redis://" + s.redis.Addr())}, consumers.WorkerOptions{Sources: s.sources}, consumers.Settings{})
	must(t, err)
	if err := w.Run(t.Context()); !errors.Is(err, kerr.TopicAuthorizationFailed) || !strings.Contains(err.Error(), "source ehr") {
		t.Errorf("the worker ended with %v", err)
	}
}
