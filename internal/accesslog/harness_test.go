package accesslog

import (
	"context"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/rapidseed"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }

var defaults = auditrec.DefaultParams()

func day(n int) time.Time { return time.Date(2026, 1, 1+n, 0, 0, 0, 0, time.UTC) }

func read(t time.Time, doctor, patient string, indicators ...string) *schemas.Access {
	return &schemas.Access{Time: t, Doctor: doctor, Patient: patient, Indicators: indicators}
}

// spiedTables counts what passes, and lets a test act between two reads.
type spiedTables struct {
	store.Tables
	beforeGet  func(cells []store.Cell) error
	beforeScan func(ctx context.Context) error
	written    int // bytes
}

func (s *spiedTables) Get(ctx context.Context, cells []store.Cell, check store.HeadCheck) ([]string, error) {
	if s.beforeGet != nil {
		if err := s.beforeGet(cells); err != nil {
			return nil, err
		}
	}
	return s.Tables.Get(ctx, cells, check)
}

func (s *spiedTables) Scan(ctx context.Context, scans []store.Scan, check store.HeadCheck) ([]store.Page, error) {
	if s.beforeScan != nil {
		if err := s.beforeScan(ctx); err != nil {
			return nil, err
		}
	}
	return s.Tables.Scan(ctx, scans, check)
}

func (s *spiedTables) Commit(ctx context.Context, commits []store.Commit) ([]store.Shard, error) {
	for _, c := range commits {
		for _, w := range c.Writes {
			s.written += len(w.Value)
		}
	}
	return s.Tables.Commit(ctx, commits)
}

// A site stands in for the pipeline: intake, the owner of all shards, and the commands.
type site struct {
	t        rapid.TB
	tables   spiedTables
	tx       *shard.Tx
	heads    shard.HeadCache
	version  int64
	offset   int64
	packer   Packer
	sections shard.Sections
	waiting  [store.Shards][]string
	commands map[string][]*schemas.AuditCommand
	derived  map[string][]auditrec.Derived
}

func newSite(t rapid.TB) *site {
	s := &site{t: t, tables: spiedTables{Tables: new(store.Memory)}, commands: map[string][]*schemas.AuditCommand{}, derived: map[string][]auditrec.Derived{}}
	s.tx = must(shard.Begin(context.Background(), &s.tables, shard.All))(t)
	return s
}

func must[T any](v T, err error) func(rapid.TB) T {
	return func(t rapid.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// add publishes accesses after all others.
func (s *site) add(accesses ...*schemas.Access) {
	for _, a := range accesses {
		s.offset++
		s.packer.Access(&s.sections, a, schemas.Stamp{Millis: day(400).UnixMilli() + s.offset/100, Offset: s.offset})
	}
}

func (s *site) derive(patient string, replace bool, accesses ...auditrec.Derived) {
	before := s.derived[patient]
	if !replace {
		accesses = slices.Concat(before, accesses)
	}
	s.packer.Derived(&s.sections, patient, before, accesses)
	Stops(&s.sections, patient, accesses)
	s.derived[patient] = accesses
}

func (s *site) addCommand(c *schemas.AuditCommand) {
	s.commands[c.Patient] = append(s.commands[c.Patient], c)
	s.packer.Auditor(&s.sections, c.Patient)
}

// cut ends a journal entry.
func (s *site) cut() {
	for _, section := range s.sections.List() {
		s.waiting[section.Shard] = append(s.waiting[section.Shard], section.Facts)
	}
	s.sections.Reset()
	s.packer.Reset()
}

func (s *site) take(shards shard.Set) (inboxes []Inbox) {
	s.cut()
	for n := range shards.Each() {
		if s.waiting[n] != nil {
			inboxes, s.waiting[n] = append(inboxes, Inbox{n, s.waiting[n]}), nil
		}
	}
	return inboxes
}

func (s *site) fold(inboxes []Inbox) Outcome {
	return must(Fold(context.Background(), s.tx, inboxes, s.commandsOf, nil, nil))(s.t)
}

func (s *site) commit() {
	s.version++
	if err := s.tx.Commit(context.Background(), s.version); err != nil {
		s.t.Fatal(err)
	}
}

// file folds and commits all that waits.
func (s *site) file() Outcome {
	defer s.commit()
	return s.fold(s.take(shard.All))
}

func (s *site) reader() *shard.Reader {
	var progress [store.Shards]shard.Progress
	for n := range shard.All.Each() {
		progress[n] = s.tx.Head(n).Progress
	}
	return shard.NewReader(&s.tables, &progress, &s.heads)
}

func (s *site) totals() shard.Totals { return must(s.reader().Totals(context.Background()))(s.t) }

func (s *site) commandsOf(_ context.Context, _ shard.Source, patients []string) (commands [][]*schemas.AuditCommand, _ error) {
	for _, patient := range patients {
		commands = append(commands, s.commands[patient])
	}
	return commands, nil
}

func (s *site) audit(c *schemas.AuditCommand) *schemas.AuditResult {
	return must(NewAuditor(s.reader()).Audit(context.Background(), c, Chart{}))(s.t)
}

func (s *site) recommend(rc *Recommender, request *schemas.RecommendationRequest) *schemas.Recommendation {
	return must(rc.Recommend(context.Background(), s.reader(), request, Chart{}))(s.t)
}

func (s *site) directory(t *table, owner string) *directory {
	return &must(t.get(context.Background(), s.reader(), []string{owner}))(s.t)[0]
}

// rows visits the rows of all keys with a prefix.
func (s *site) rows(prefix string, visit func(key store.Scan, row store.Row)) {
	ctx, r := context.Background(), s.reader()
	if err := r.Keys(ctx, prefix, func(keys []store.Scan) error {
		for i, rows := range must(r.Rows(ctx, slices.Clone(keys)))(s.t) {
			for _, row := range rows {
				visit(keys[i], row)
			}
		}
		return nil
	}); err != nil {
		s.t.Fatal(err)
	}
}
