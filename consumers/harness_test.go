package consumers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

var today = time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC)

type failer interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func completed(t failer, s Settings) Settings {
	s, err := s.complete()
	check(t, err)
	return s
}

// A stamped event has its place among versions fixed, whatever the order of arrival.
type stamped struct {
	schemas.Event
	stamp schemas.Stamp
}

// A bench is a pipeline whose store outlives it, with a reader of its results.
type bench struct {
	*Embedded
	t       failer
	store   *simStore
	ledgers ledger.Store
	retain  Retention
	now     time.Time
	newest  map[string]schemas.Result
}

func newBench(t failer) *bench {
	w := &world{faults: map[string]int{}, redis: simRedis{nodes: make([]simNode, 1)}}
	b := &bench{t: t, store: &simStore{process: &process{world: w, instant: true}}, ledgers: ledger.Memory(), now: today, newest: map[string]schemas.Result{}}
	b.start(*DefaultModel())
	return b
}

func (b *bench) start(m Model) {
	var err error
	b.Embedded, err = open(b.t.Context(), completed(b.t, Settings{Model: &m, Now: today, Retain: b.retain}), b.store, b.store, b.ledgers, false)
	check(b.t, err)
	b.replica.now = func() time.Time { return b.now }
}

// restart is a crash: what the owner has not committed is lost. Every other time a
// checkpoint comes just before.
func (b *bench) restart(m Model) {
	if r := b.replica; r.at.Seq%2 == 0 {
		check(b.t, errors.Join(b.store.Save(b.t.Context(), r.at, r.state.Save), b.store.Trim(b.t.Context())))
	}
	b.start(m)
}

func (b *bench) take(events ...stamped) {
	var batch state.Batch
	for _, e := range events {
		check(b.t, batch.Add(e.Event, e.stamp))
	}
	check(b.t, b.ingest(b.t.Context(), &batch, true))
}

func (b *bench) read(r schemas.Result) { b.newest[keyOf(r)] = r }

// round gives one round of results as a running pipeline does.
func (b *bench) round(flush func() error) (results []schemas.Result, whole bool, err error) {
	b.delivery = delivery{out: emitter{func(r schemas.Result) error {
		b.read(r)
		results = append(results, r)
		return nil
	}, flush}}
	whole, err = b.answerer.round(b.t.Context(), true, false)
	return results, whole, err
}

// answer gives all the results that are needed.
func (b *bench) answer() (all []schemas.Result) {
	check(b.t, b.fileAll(b.t.Context()))
	for {
		results, whole, err := b.round(nil)
		check(b.t, err)
		if all = slices.Concat(all, results); whole {
			return all
		}
	}
}

// answerAndDie lets some results out, and stops before their receipts are in.
func (b *bench) answerAndDie() {
	if _, _, err := b.round(func() error { return errDead }); !errors.Is(err, errDead) {
		check(b.t, err)
	}
}

func (b *bench) view() *View {
	view, err := b.View(b.t.Context())
	check(b.t, err)
	return view
}

func (b *bench) records(patient string) []*schemas.Reliability {
	records, _, err := b.view().Records(b.t.Context(), patient, "", 100)
	check(b.t, err)
	return records
}

func (b *bench) audit(patient string) *schemas.AuditResult {
	result, err := b.view().Audit(b.t.Context(), &schemas.AuditCommand{ID: "all", Patient: patient})
	check(b.t, err)
	return result
}

func (b *bench) recommend(patient string) *schemas.Recommendation {
	result, err := b.view().Recommend(b.t.Context(), &schemas.RecommendationRequest{ID: "all", Patient: patient, Limit: 100})
	check(b.t, err)
	return result
}

func (b *bench) mismatches() Mismatches {
	m, err := b.view().Mismatches(b.t.Context())
	check(b.t, err)
	return m
}

var history = regexp.MustCompile(`"revision":\d+,?|"previous_verdict":"\w+",?`)

func (b *bench) text(r schemas.Result) string {
	text, err := schemas.AppendResult(nil, r)
	check(b.t, err)
	return history.ReplaceAllString(string(text), "")
}

// fresh assesses everything that the generators can name.
func (b *bench) fresh() map[string]string {
	status, err := b.Status(b.t.Context())
	check(b.t, err)
	t := status.Totals
	all := map[string]string{"totals": fmt.Sprint(t.UnmatchedWithdrawals, t.Records, t.Patients, t.Accesses, status.Coverage, b.mismatches())}
	add := func(r schemas.Result) { all[keyOf(r)] = b.text(r) }
	for _, patient := range somePatients {
		for _, r := range b.records(patient) {
			add(r)
		}
		add(b.audit(patient))
		add(b.recommend(patient))
	}
	maps.Copy(all, b.openCases())
	agents, _ := b.view().Agents(AgentFilter{}, 100)
	for _, r := range agents {
		add(r)
	}
	return all
}

func mustEqual(t failer, got, want map[string]string) {
	t.Helper()
	for key := range maps.Keys(want) {
		if got[key] != want[key] {
			t.Fatalf("%s is\n%s\nwant\n%s", key, got[key], want[key])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d results, want %d", len(got), len(want))
	}
}

// countingTables counts the rows that are read.
type countingTables struct {
	store.Tables
	rows *int
}

func (c countingTables) Get(ctx context.Context, cells []store.Cell, check store.HeadCheck) ([]string, error) {
	*c.rows += len(cells)
	return c.Tables.Get(ctx, cells, check)
}

func (c countingTables) Scan(ctx context.Context, scans []store.Scan, check store.HeadCheck) ([]store.Page, error) {
	pages, err := c.Tables.Scan(ctx, scans, check)
	for _, page := range pages {
		*c.rows += len(page.Rows)
	}
	return pages, err
}
