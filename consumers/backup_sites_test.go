package consumers_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/schemas"
)

// A site is either driver as an operator of backups sees it. It starts stopped and empty.
type site interface {
	// serve starts it, and returns what stops it.
	serve() (stop func())
	take(events []schemas.Event)
	view() *consumers.View
	erase(patient string)
	ledgers() ledger.Store

	export(to io.Writer) error
	restore(from io.ReadSeeker) error
	trim(export []byte) error
	// lose loses the store, and keeps the ledgers and any topics.
	lose()
	// stored returns all that it keeps, by where that is: see backup_erasure_test.go.
	stored() map[string][]byte
}

type folderSite struct {
	t        *testing.T
	dir      string
	pipeline *consumers.Embedded
}

func newFolderSite(t *testing.T) site { return &folderSite{t: t, dir: t.TempDir()} }

// inBackground runs a pipeline until the test ends, or the function that it returns is called.
func inBackground(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() { cancel(); check(t, <-ended) })
	t.Cleanup(stop)
	return stop
}

func (s *folderSite) serve() func() {
	pipeline, err := consumers.Open(s.t.Context(), s.dir, consumers.Settings{Now: today})
	check(s.t, err)
	s.pipeline = pipeline
	return inBackground(s.t, func(ctx context.Context) error { return errors.Join(pipeline.Run(ctx), pipeline.Close()) })
}

func (s *folderSite) take(events []schemas.Event) {
	check(s.t, s.pipeline.Ingest(s.t.Context(), slices.Values(events)))
}

func (s *folderSite) view() *consumers.View {
	view, err := s.pipeline.View(s.t.Context())
	check(s.t, err)
	return view
}

func (s *folderSite) erase(patient string) {
	_, err := s.pipeline.Erase(s.t.Context(), patient, schemas.EraseLogs, "olive")
	check(s.t, err)
}

func (s *folderSite) ledgers() ledger.Store { return ledger.Folder(s.dir) }

func (s *folderSite) export(to io.Writer) error {
	_, err := s.pipeline.Export(s.t.Context(), to)
	return err
}

func (s *folderSite) restore(from io.ReadSeeker) error {
	_, err := consumers.Import(s.t.Context(), s.dir, from)
	return err
}

func (s *folderSite) trim([]byte) error {
	_, err := s.pipeline.Trim(s.t.Context())
	return err
}

func (s *folderSite) lose() { check(s.t, os.RemoveAll(filepath.Join(s.dir, "store"))) }

type clusterSite struct {
	*cluster
	worker *consumers.Worker
}

func newClusterSite(t *testing.T) site { return &clusterSite{cluster: fakeCluster(t)} }

func (s *clusterSite) serve() func() {
	worker, err := consumers.NewWorker(s.kafka, s.redis, consumers.WorkerOptions{}, consumers.Settings{Now: today})
	check(s.t, err)
	s.worker = worker
	return inBackground(s.t, worker.Run)
}

func (s *clusterSite) take(events []schemas.Event) { s.publish(events) }

func (s *clusterSite) view() *consumers.View {
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		view, err := s.worker.View(s.t.Context())
		if !errors.Is(err, consumers.ErrNotReady) || time.Since(began) > time.Minute {
			check(s.t, err)
			return view
		}
	}
}

func (s *clusterSite) erase(patient string) {
	s.view()
	_, err := s.worker.Erase(s.t.Context(), patient, schemas.EraseLogs, "olive")
	check(s.t, err)
	s.view() // has the order, and so the register has it
}

func (s *clusterSite) ledgers() ledger.Store {
	store, err := ledger.Kafka(s.kafka)
	check(s.t, err)
	s.t.Cleanup(store.Close)
	return store
}

func (s *clusterSite) backups() *consumers.Backups {
	b, err := consumers.NewBackups(s.kafka, s.redis)
	check(s.t, err)
	s.t.Cleanup(func() { _ = b.Close() })
	return b
}

func (s *clusterSite) export(to io.Writer) error {
	_, err := s.backups().Export(s.t.Context(), to)
	return err
}

func (s *clusterSite) restore(from io.ReadSeeker) error {
	_, err := s.backups().Import(s.t.Context(), from, consumers.ImportOptions{})
	return err
}

func (s *clusterSite) trim(export []byte) error {
	b := s.backups()
	plan, err := b.PlanTrim(s.t.Context(), bytes.NewReader(export))
	if err == nil {
		_, err = b.Trim(s.t.Context(), plan)
	}
	return err
}

func (s *clusterSite) lose() { s.wipe() }

func exportOf(t *testing.T, s site) []byte {
	t.Helper()
	var export bytes.Buffer
	check(t, s.export(&export))
	return export.Bytes()
}

// wardPatients is how many patients the events of a ward have.
const wardPatients = 24

// wardDay returns a day of a ward. Each corrects every patient's record, and moves the doctors' verdicts.
func wardDay(t testing.TB, day int) []schemas.Event {
	return parseEvents(t, strings.NewReplacer("DAY", fmt.Sprintf("%02d", day), "OUTCOME", []string{"good", "bad"}[day%2], "ALL", fmt.Sprint(wardPatients)).Replace(
		`5 {"type":"experience","id":"eDAY-#","time":"2026-12-DAY","practitioner":"dr-OUTCOME","outcome":"OUTCOME"}
ALL {"type":"record","id":"chart","patient":"p#","recorded":"2026-12-DAY","practitioner":"dr-OUTCOME","fields":[{"name":"as of DAY"}]}
ALL {"type":"record","id":"noteDAY","patient":"p#","practitioner":"dr-good","fields":[{"name":"note"}]}
ALL {"type":"access","time":"2026-12-DAYT09:00:00Z","doctor":"dr-OUTCOME","patient":"p#","indicators":["pulse","iDAY"]}
3 {"type":"audit_command","id":"aDAY","time":"2026-12-DAY","patient":"p#","indicators":["pulse"]}
`))
}

var revisions = regexp.MustCompile(`"revision":\d+,?|"previous_verdict":"\w+",?`)

// answersOf returns all that a view says of a ward.
func answersOf(t *testing.T, view *consumers.View) map[string]string {
	t.Helper()
	answers := map[string]string{}
	add := func(r schemas.Result, err error) {
		check(t, err)
		text, err := schemas.AppendResult(nil, r)
		check(t, err)
		answers[fmt.Sprint(r.Type(), " ", r.Key())] = revisions.ReplaceAllString(string(text), "")
	}
	for n := range wardPatients {
		patient := fmt.Sprint("p", n+1)
		records, _, err := view.Records(t.Context(), patient, "", 100)
		check(t, err)
		for _, r := range records {
			add(r, nil)
		}
		add(view.Audit(t.Context(), &schemas.AuditCommand{ID: "all", Patient: patient}))
		add(view.Recommend(t.Context(), &schemas.RecommendationRequest{ID: "all", Patient: patient, Limit: 10}))
	}
	agents, _ := view.Agents(consumers.AgentFilter{}, 100)
	for _, r := range agents {
		add(r, nil)
	}
	return answers
}

// wantDays holds a site against a pipeline in memory that has had the ward's first days, and no backup.
func wantDays(t *testing.T, s site, days int) {
	t.Helper()
	plain, err := consumers.Open(t.Context(), "", consumers.Settings{Now: today})
	check(t, err)
	for day := range days {
		check(t, plain.Ingest(t.Context(), slices.Values(wardDay(t, day+1))))
	}
	view, err := plain.View(t.Context())
	check(t, err)
	got, want := answersOf(t, s.view()), answersOf(t, view)
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if got[key] != want[key] {
			t.Fatalf("after %d days the %s is\n%s\nwant\n%s", days, key, got[key], want[key])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("after %d days there are %d answers, want %d", days, len(got), len(want))
	}
}
