//go:build chaos

package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// testAddedPartitions also puts a report on a partition that no worker has heard
// of yet, and a record right after it on an old one.
func testAddedPartitions(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	s.allDated = true // since keys move to other partitions
	first, second := s.serve(), s.serve()
	s.busy(first)
	s.busy(second)
	tony := s.trusted("tony")
	var topics []string
	for _, topic := range schemas.Topics() {
		topics = append(topics, s.topic(topic.Name))
	}
	added, err := s.admin.UpdatePartitions(t.Context(), 5, topics...)
	check(t, errors.Join(err, added.Error()))

	report := s.records(events(complaint(tony)))[0]
	report.Partition = 4
	eventually(t, "the new partition", func() error {
		return s.client(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(t.Context(), report).FirstErr()
	})
	s.send(events(recordBy("tony", "after")))
	s.producer.ForceMetadataRefresh()
	s.feed(size(5_000, 100_000))
	s.ask()
	s.busy(first)
	s.verify()
	wantDoubted(t, s.results, "after")
}

// testPublishedAgain sends all input a second time, and then takes the store away.
// Neither changes an audit, so the first may only repeat results under the
// revisions that they had, and the second may give none.
func testPublishedAgain(t *testing.T, kafka broker) {
	store := startRedis(t)
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	w := s.serve()
	s.feed(size(5_000, 100_000))
	s.ask()
	s.feed(2000)
	s.verify()
	revisions := len(s.results.auditRevisions)

	s.send(slices.Clone(s.sent))
	s.verify()
	if now := len(s.results.auditRevisions); revisions == 0 || now != revisions {
		t.Errorf("audit results had %d revisions, and after a second publication have %d", revisions, now)
	}

	audits := s.results.audits
	w.stop()
	check(t, redisAdmin(t, store).FlushAll(t.Context()).Err())
	s.serve()
	s.verify()
	if s.results.audits != audits {
		t.Errorf("a rebuild has turned %d audit results into %d", audits, s.results.audits)
	}
}

// trusted makes a practitioner's records reliable, so that a report has something to change.
func (s *site) trusted(doctor string) schemas.Evidence {
	s.t.Helper()
	who := schemas.Evidence{Practitioner: doctor}
	s.send(praise(who))
	s.send(events(recordBy(doctor, "before")))
	s.wait()
	if verdict := s.read().first["before"]; verdict != schemas.Reliable {
		s.t.Fatalf("before any report the verdict is %q, so the test would show nothing", verdict)
	}
	return who
}

// wantDoubted requires that even the first result for a record knew of the complaint.
func wantDoubted(t *testing.T, rs *results, id string) {
	t.Helper()
	if verdict := rs.first[id]; verdict == "" || verdict == schemas.Reliable {
		t.Errorf("the first result for the record %s is %q, although a report came before it", id, verdict)
	}
}

func testTransactions(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	w := s.serve()
	producer := s.client(kgo.TransactionalID(s.kafka.Namespace), kgo.TransactionTimeout(10*time.Minute))
	begin := func(messages []message) {
		check(t, producer.BeginTransaction())
		check(t, producer.ProduceSync(t.Context(), s.records(messages)...).FirstErr())
	}
	// Every partition ends in a marker, of one kind and then of the other.
	for round := range size(4, 40) {
		kept, source, commit := len(s.sent), s.hospital, kgo.TransactionEndTry(round%2 == 0)
		if !commit { // other versions of the same things, which ours must not go on from
			source = newHospital(*seed + uint64(round))
		}
		begin(source.take(1500))
		check(t, producer.EndTransaction(t.Context(), commit))
		if !commit {
			s.sent = s.sent[:kept]
		}
		s.wait()
	}

	// A record is not answered while a report that came before it is undecided.
	tony := s.trusted("tony")
	begin(events(complaint(tony)))
	before := w.taken()
	s.send(events(recordBy("tony", "after")))
	eventually(t, "the record to be taken", func() error { return unless(w.taken() > before, "it is not") })
	s.credence("status", "--wait", "2s").wantExit(1, "not all results are out")
	if verdict := s.read().first["after"]; verdict != "" {
		t.Errorf("the record was answered as %s during the transaction", verdict)
	}
	check(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	s.ask()
	s.feed(1000)
	s.verify()
	wantDoubted(t, s.results, "after")
}

func testRecordAfterReport(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	pairs := size(40, 400)
	doctor := func(i int) schemas.Evidence { return schemas.Evidence{Practitioner: fmt.Sprint("pair-", i)} }
	pair := func(i int) {
		s.send(events(complaint(doctor(i))))
		s.send(events(recordBy(doctor(i).Practitioner, doctor(i).Practitioner)))
	}
	for i := range pairs + 2 {
		s.post(praise(doctor(i)))
	}
	first, second := s.serve(), s.serve()
	s.awaitMembers(2)
	s.trusted("tony")
	for i := range pairs {
		pair(i)
	}

	// The backlog is on the reports' own topic, so the record is read long before its report.
	first.stop()
	second.stop()
	for i := range size(100, 1000) {
		backlog := make([]message, 1000)
		for j := range backlog {
			old := schemas.Evidence{ID: fmt.Sprint(i, "-", j), Time: s.time(), Practitioner: s.doctor()}
			backlog[j].event = &schemas.Report{Evidence: old, Severity: schemas.None}
		}
		s.send(backlog)
	}
	pair(pairs)
	s.serve()
	s.serve().awaitReady()
	pair(pairs + 1)
	s.verify()
	for i := range pairs + 2 {
		wantDoubted(t, s.results, doctor(i).Practitioner)
	}
}

// testLargeFlip sends new records once a provider's old ones have begun to be
// revised. The revisions, which grow with time, tell which were answered first.
func testLargeFlip(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	ward, records := schemas.Evidence{Provider: "large"}, size(60_000, 500_000)
	s.send(append(praise(ward), praise(schemas.Evidence{Practitioner: "tony"})...))
	s.send(experiences(schemas.Evidence{Provider: "careless"}, 30, schemas.Bad))
	old := make([]message, records)
	for i := range old {
		old[i].event = &schemas.Record{ID: fmt.Sprint(i), Patient: s.patient(), Provider: ward.Provider, Practitioner: "tony", Fields: []schemas.Field{{Name: mark}}}
	}
	s.send(old)
	w := s.serve()
	s.wait()

	s.send(events(&schemas.Alias{ID: "merger", Time: s.time(), Kind: schemas.Provider, SameAs: []string{ward.Provider, "careless"}}))
	var fresh []*schemas.Record
	for began := time.Now(); w.metric("revisions_total") < records; {
		check(t, unless(time.Since(began) < patience(), "the records have not been revised"))
		if w.metric("revisions_total") > 0 {
			fresh = append(fresh, recordBy("dr-1", fmt.Sprint("fresh-", len(fresh))))
			s.send(events(fresh[len(fresh)-1]))
		}
	}
	s.verify()

	var lastRevised int64
	for key, said := range s.results.newest {
		if strings.HasPrefix(key, "reliability") && !strings.Contains(key, "fresh-") {
			lastRevised = max(lastRevised, said.revision)
		}
	}
	overtook := 0
	for _, r := range fresh {
		if key, _ := gist(t, &schemas.Reliability{ID: r.ID, Patient: r.Patient}); s.results.newest[key].revision < lastRevised {
			overtook++
		}
	}
	t.Logf("of %d records sent while %d were revised, %d were answered before that was over", len(fresh), records, overtook)
	if overtook == 0 {
		t.Error("new records waited for the flip")
	}
}

// wantStopped requires a running worker and then a starting one to stop and name
// the remedy, and the remedy to work.
func wantStopped(s *site, running *worker, problem string) {
	s.t.Helper()
	phrases := []string{s.topic("experiences"), problem, "restore Redis or Kafka", "--accept-gaps"}
	running.wantExit(1, phrases...)
	s.serve().wantExit(1, phrases...)
	s.serve("--accept-gaps").awaitReady()
	s.ask()
	s.feed(2000)
	s.verify()
}

// trim deletes all that a topic holds, as retention would.
func (s *site) trim(topic string) {
	trimmed, err := s.admin.DeleteRecords(s.t.Context(), s.ends(s.topic(topic)).Offsets())
	check(s.t, errors.Join(err, trimmed.Error()))
}

func testTrimmedTopic(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	w := s.serve()
	s.feed(3000)
	s.wait()
	s.trim("experiences") // only what the store has, which is no gap
	s.busy(w)
	s.wait()

	// The worker sleeps through messages that come and go. By the time the group
	// has dropped it, no fetch of its own is left waiting for them at the broker.
	w.signal(syscall.SIGSTOP)
	s.awaitMembers(0)
	kept := len(s.sent)
	s.send(praise(schemas.Evidence{Practitioner: "lost"}))
	s.sent = s.sent[:kept]
	s.trim("experiences")
	w.signal(syscall.SIGCONT)
	wantStopped(s, w, "has been trimmed")
}

func testRecreatedTopic(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	w := s.serve()
	s.feed(3000)
	s.wait()

	// The new topic is longer than the old, so offsets alone would not tell.
	w.signal(syscall.SIGSTOP)
	_, err := s.admin.DeleteTopic(t.Context(), s.topic("experiences"))
	check(t, err)
	eventually(t, "the new topic", func() error {
		_, err := s.admin.CreateTopic(t.Context(), 3, 1, nil, s.topic("experiences"))
		return err
	})
	eventually(t, "the broker to serve the new topic", func() error {
		var held int64
		s.admin = kadm.NewClient(s.client())
		s.ends(s.topic("experiences")).Each(func(end kadm.ListedOffset) { held += end.Offset })
		return unless(held == 0, "it still has the old one")
	})
	s.producer = s.client()
	s.feed(6000)
	w.signal(syscall.SIGCONT)
	wantStopped(s, w, "has been recreated")
}
