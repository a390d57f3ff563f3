package consumers_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/backup"
	"github.com/credence-health/credence/schemas"
)

func TestBackups(t *testing.T) {
	t.Parallel()
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
	drivers := map[string]func(*testing.T) site{"a folder": newFolderSite, "workers": newClusterSite}
	for name, open := range drivers {
		run("an export of "+name+" during ingest", func(t *testing.T) { testExportDuringIngest(t, open(t)) })
		if testing.Short() {
			continue
		}
		for otherName, other := range drivers {
			run("from "+name+" to "+otherName, func(t *testing.T) { testRoundTrip(t, open(t), other(t)) })
		}
		run("a restore revives nothing of "+name, func(t *testing.T) { testNothingRevives(t, open(t)) })
		run("a refused import leaves "+name+" as before", func(t *testing.T) { testRefusedImports(t, open(t)) })
		run("erase, export and trim leave no trace in "+name, func(t *testing.T) { testNoTrace(t, open(t)) })
	}
	run("a flushed Redis comes back", func(t *testing.T) { testFlushedRedis(t, &clusterSite{cluster: fakeCluster(t)}) })
	run("an import is not rebuilt without", func(t *testing.T) { testImportLeavesATrace(t, &clusterSite{cluster: fakeCluster(t)}) })
	run("an import that dies", func(t *testing.T) { testImportDies(t, &clusterSite{cluster: fakeCluster(t)}) })
}

func wantError(t *testing.T, what string, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("%s gave the error %v, want one with %q", what, err, phrase)
	}
}

func newToken(t *testing.T, s site, g auth.Grant) (id, secret string) {
	token, secret, err := auth.NewTokens(s.ledgers()).Create(t.Context(), g)
	check(t, err)
	return token.ID, secret
}

func checkToken(t *testing.T, s site, secret string) error {
	_, err := auth.NewTokens(s.ledgers()).Check(t.Context(), secret)
	return err
}

func readsOf(t *testing.T, s site) (lines []string) {
	reads, _, err := auth.NewReads(s.ledgers()).Page(t.Context(), auth.ReadFilter{}, 100)
	check(t, err)
	for _, r := range slices.Backward(reads) {
		lines = append(lines, fmt.Sprintf("%s (%s) read %s", r.Name, r.Role, cmp.Or(r.Patient, "somebody")))
	}
	return lines
}

func look(t *testing.T, s site, as auth.Role, name, patient string) {
	check(t, auth.NewReads(s.ledgers()).Record(t.Context(), auth.Caller{ID: "id of " + name, Name: name}, as, auth.ReadAudit, patient))
}

func testRoundTrip(t *testing.T, from, to site) {
	from.serve()
	from.take(wardDay(t, 1))
	from.take(wardDay(t, 2))
	_, secret := newToken(t, from, auth.Grant{Name: "Olive", Role: auth.Officer})
	look(t, from, auth.Officer, "Olive", "p1")

	check(t, to.restore(bytes.NewReader(exportOf(t, from))))
	to.serve()
	wantDays(t, to, 2)
	check(t, checkToken(t, to, secret))
	if got := readsOf(t, to); !slices.Equal(got, []string{"Olive (officer) read p1"}) {
		t.Errorf("the log of reads has %q", got)
	}
	to.take(slices.Concat(wardDay(t, 1), wardDay(t, 3))) // a repeat still counts once
	wantDays(t, to, 3)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// The export's reader is so slow that two days pass between any two blocks.
func testExportDuringIngest(t *testing.T, s site) {
	s.serve()
	filler := parseEvents(t, `600 {"type":"record","id":"r","patient":"other#","practitioner":"dr-good","fields":[{"name":"pulse"}]}`+"\n")
	for i, e := range filler {
		for name := range slices.Chunk(noise(4000+i), 200) {
			e.(*schemas.Record).Fields = append(e.(*schemas.Record).Fields, schemas.Field{Name: string(name)})
		}
	}
	s.take(slices.Concat(filler, wardDay(t, 1)))
	answersOf(t, s.view())

	var export bytes.Buffer
	days := 1
	check(t, s.export(writerFunc(func(block []byte) (int, error) {
		for range 2 {
			days++
			s.take(wardDay(t, days))
			answersOf(t, s.view())
		}
		return export.Write(block)
	})))
	if days < 7 {
		t.Fatalf("only %d days passed during the export", days-1)
	}
	wantDays(t, s, days)

	copied := newFolderSite(t)
	check(t, copied.restore(bytes.NewReader(export.Bytes())))
	copied.serve()
	wantDays(t, copied, 1)
}

func TestExportsBesideABusyWriterEndBetweenItsEntries(t *testing.T) {
	t.Parallel()
	s := newFolderSite(t).(*folderSite)
	s.serve()
	var days [][]schemas.Event
	for day := range 28 {
		days = append(days, wardDay(t, day+1))
	}
	var taken atomic.Int64
	stop := inBackground(t, func(ctx context.Context) error {
		for _, events := range days {
			if err := s.pipeline.Ingest(context.WithoutCancel(ctx), slices.Values(events)); err != nil {
				return err
			}
			taken.Add(1)
		}
		return nil
	})
	exports := make([]bytes.Buffer, 3)
	var exporters errgroup.Group
	for i := range exports {
		exporters.Go(func() error {
			for taken.Load() <= int64(4*i) {
				time.Sleep(time.Millisecond)
			}
			return s.export(&exports[i])
		})
	}
	check(t, exporters.Wait())
	stop()
	for _, export := range exports {
		header, err := backup.Verify(bytes.NewReader(export.Bytes()))
		check(t, err)
		copied := newFolderSite(t)
		check(t, copied.restore(bytes.NewReader(export.Bytes())))
		copied.serve()
		wantDays(t, copied, int(header.Events)/len(days[0]))
	}
}

func TestANoticeThatNobodyWasGivenIsCounted(t *testing.T) {
	pipeline, err := consumers.Open(t.Context(), t.TempDir(), consumers.Settings{Now: today})
	check(t, err)
	defer pipeline.Close()
	step(t, pipeline, wardDay(t, 1))
	_, err = pipeline.Erase(t.Context(), "p1", schemas.EraseLogs, "olive")
	check(t, err)
	for _, want := range []int{1, 0} {
		header, err := pipeline.Export(t.Context(), io.Discard)
		check(t, err)
		trimmed, err := pipeline.Trim(t.Context())
		if check(t, err); header.Notices != want || trimmed.Notices != want {
			t.Errorf("the export counts %d and the trim %d, want %d", header.Notices, trimmed.Notices, want)
		}
		step(t, pipeline, nil)
	}
}

func testNothingRevives(t *testing.T, s site) {
	stop := s.serve()
	s.take(wardDay(t, 1))
	revoked, revokedSecret := newToken(t, s, auth.Grant{Name: "Mallory", Role: auth.Officer})
	_, keptSecret := newToken(t, s, auth.Grant{Name: "Olive", Role: auth.Officer})
	_, ownSecret := newToken(t, s, auth.Grant{Name: "Pia", Role: auth.Patient, Patient: "p1"})
	look(t, s, auth.Officer, "Olive", "p1")
	export := exportOf(t, s)

	check(t, auth.NewTokens(s.ledgers()).Revoke(t.Context(), revoked))
	s.erase("p1")
	look(t, s, auth.Officer, "Olive", "p2")
	want := answersOf(t, s.view())
	if workers, ok := s.(*clusterSite); ok {
		plan, err := workers.backups().PlanTrim(t.Context(), bytes.NewReader(export))
		if check(t, err); plan.LaterErasures != 1 {
			t.Errorf("the plan counts %d erasures since the export", plan.LaterErasures)
		}
	}
	check(t, s.trim(export))
	stop()
	s.lose()

	check(t, s.restore(bytes.NewReader(export)))
	s.serve()
	if got := answersOf(t, s.view()); !maps.Equal(got, want) || got["reliability p1/chart"] != "" || got["reliability p2/chart"] == "" {
		t.Errorf("the answers differ from those after the erasure. Of the erased patient: %s", got["reliability p1/chart"])
	}
	wantError(t, "the revoked token", checkToken(t, s, revokedSecret), "revoked")
	wantError(t, "the erased patient's token", checkToken(t, s, ownSecret), "not known")
	check(t, checkToken(t, s, keptSecret))
	if got := readsOf(t, s); !slices.Equal(got, []string{"Olive (officer) read somebody", "Olive (officer) read p2"}) {
		t.Errorf("the log of reads has %q", got)
	}
}

// smallExport is of a folder with the ward's first day and a token.
func smallExport(t *testing.T) []byte {
	s := newFolderSite(t)
	defer s.serve()()
	s.take(wardDay(t, 1))
	newToken(t, s, auth.Grant{Name: "Olive", Role: auth.Officer})
	return exportOf(t, s)
}

func testRefusedImports(t *testing.T, s site) {
	export, before := smallExport(t), s.stored()
	flipped := slices.Clone(export)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{nil, export[:len(export)-1], flipped, slices.Concat(export, export)} {
		if err := s.restore(bytes.NewReader(damaged)); !errors.Is(err, consumers.ErrDamagedExport) {
			t.Errorf("an export of %d bytes in place of %d gave %v", len(damaged), len(export), err)
		}
	}
	if after := s.stored(); !maps.EqualFunc(after, before, bytes.Equal) {
		t.Errorf("it had %v, and now has %v", slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	}

	stop := s.serve()
	s.take(slices.Concat(wardDay(t, 1), wardDay(t, 2)))
	s.view()
	stop()
	if err := s.restore(bytes.NewReader(export)); !errors.Is(err, consumers.ErrNotEmpty) {
		t.Errorf("an import into a store with events gave %v", err)
	}
	s.serve()
	wantDays(t, s, 2)
	if tokens, err := auth.NewTokens(s.ledgers()).List(t.Context()); len(tokens) > 0 || err != nil {
		t.Errorf("a refused import left %d tokens, and the error %v", len(tokens), err)
	}
}

func testFlushedRedis(t *testing.T, s *clusterSite) {
	stop := s.serve()
	s.take(wardDay(t, 1))
	older := exportOf(t, s)
	s.take(wardDay(t, 2))
	export := exportOf(t, s)
	s.take(wardDay(t, 3))

	wantError(t, "a trim to a folder's export", s.trim(smallExport(t)), "covers no topics")
	wantError(t, "a trim to half an export", s.trim(export[:len(export)/2]), "cut short")
	wantError(t, "a trim of other topics", newClusterSite(t).trim(export), "another cluster")
	// A trim that was killed has deleted from some partitions only.
	header, err := backup.Verify(bytes.NewReader(export))
	check(t, err)
	var some kadm.Offsets
	for number, offset := range header.Topics["records"].Offsets {
		some.AddOffset(s.topic("records"), number, offset, -1)
	}
	_, err = kadm.NewClient(s.client).DeleteRecords(t.Context(), some)
	check(t, err)
	wantDays(t, s, 3)
	check(t, s.trim(export))
	plan, err := s.backups().PlanTrim(t.Context(), bytes.NewReader(export))
	check(t, err)
	var left int64
	for _, topic := range plan.Topics {
		left += topic.Deleted + topic.Kept
	}
	if want := len(wardDay(t, 3)); left != int64(want) {
		t.Errorf("the topics have %d messages, want the %d that came after the export", left, want)
	}

	s.results()
	stop()
	s.lose()
	wantError(t, "a worker without the export", s.mustStop(consumers.Settings{Now: today}), "credence import")
	wantError(t, "an import of an older export", s.restore(bytes.NewReader(older)), "trimmed past this export")
	check(t, s.restore(bytes.NewReader(export)))
	s.serve()
	wantDays(t, s, 3)
	if again := s.results(); len(again) > 0 {
		t.Errorf("the restore said %q again", newReader(t).take(again))
	}
}

func testImportLeavesATrace(t *testing.T, s *clusterSite) {
	export := smallExport(t)
	stop := s.serve() // it has an empty store, and waits for the import
	s.view()
	check(t, s.restore(bytes.NewReader(export)))
	s.take(wardDay(t, 2))
	s.wait()
	wantDays(t, s, 2)
	stop()

	s.lose()
	wantError(t, "a worker without the export", s.mustStop(consumers.Settings{Now: today}), "the topics lack the events that were imported")
	check(t, s.restore(bytes.NewReader(export)))
	s.serve()
	wantDays(t, s, 2)
}

// A failingRereader fails at the end of its second pass, when all rows are written.
type failingRereader struct {
	*bytes.Reader
	passes int
}

func (r *failingRereader) Seek(offset int64, whence int) (int64, error) {
	r.passes++
	return r.Reader.Seek(offset, whence)
}

func (r *failingRereader) Read(p []byte) (int, error) {
	if r.passes == 2 && r.Len() == 0 {
		return 0, errors.New("the disk has failed")
	}
	return r.Reader.Read(p)
}

// An import that fails cleans up no more than one that is killed.
func testImportDies(t *testing.T, s *clusterSite) {
	wantError(t, "the import", s.restore(&failingRereader{Reader: bytes.NewReader(smallExport(t))}), "the disk has failed")
	rows, err := s.redisClient().Keys(t.Context(), s.kafka.Namespace+":t:*").Result()
	if check(t, err); len(rows) < wardPatients {
		t.Fatalf("the import died too early, with %d keys", len(rows))
	}
	s.serve()
	wantDays(t, s, 0)
}
