package links_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/rapidseed"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }

// A site is a journal, the shards and their owners, each of which moves only when told to.
type site struct {
	t       rapid.TB
	model   state.Model
	journal []entry
	state   *state.State
	tables  *tables
	owners  []*patients.Owner // nil where one has to start afresh
	tokens  uint64
	handed  int // bytes of facts that owners have made
}

type entry struct {
	token uint64
	data  string
	input bool // it can be read from Kafka again
}

// tables remembers its commits, so that some shards can be rolled back.
type tables struct {
	*store.Memory
	commits []store.Commit
}

func (ts *tables) Commit(ctx context.Context, commits []store.Commit) ([]store.Shard, error) {
	refused, err := ts.Memory.Commit(ctx, commits)
	for _, c := range commits {
		if !slices.Contains(refused, c.Shard) {
			ts.commits = append(ts.commits, c)
		}
	}
	return refused, err
}

func newSite(t rapid.TB, owners int) *site {
	model := state.Model{Reliability: assessment.DefaultParams(), Audit: auditrec.DefaultParams(), FHIR: fhir.DefaultOptions()}
	s := &site{t: t, model: model, tables: &tables{Memory: new(store.Memory)}, owners: make([]*patients.Owner, owners)}
	s.restart()
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// restart drops all that is in memory, and reads the journal.
func (s *site) restart() {
	clear(s.owners)
	s.state = state.New(s.model)
	s.state.Backlog.Keep = 1 << 30
	for _, e := range s.journal {
		s.check(s.state.Apply(e.token, e.data))
	}
	var batch state.Batch
	s.state.RecordOptions(&batch)
	s.append(string(batch.Entry()), false)
}

func (s *site) append(data string, input bool) {
	s.tokens++
	s.journal = append(s.journal, entry{s.tokens, data, input})
	s.check(s.state.Apply(s.tokens, data))
}

// A publication is a resource in a message.
type publication struct {
	resource *fhir.Resource
	stamp    schemas.Stamp
}

func (s *site) decode(documents ...string) (all []publication) {
	for _, document := range documents {
		resources, _, err := fhir.Decode([]byte(document))
		s.check(err)
		s.tokens++
		for _, r := range resources {
			all = append(all, publication{r, schemas.Stamp{Offset: int64(s.tokens)}})
		}
	}
	return all
}

func (s *site) take(publications ...publication) {
	var batch state.Batch
	for _, p := range publications {
		if p.stamp.Load != 0 {
			batch.Load(wrong, time.Time{})
		}
		s.check(batch.Add(p.resource, p.stamp))
	}
	s.state.RecordOptions(&batch)
	s.append(string(batch.Entry()), true)
}

// wrong is the one load, which is there to be undone.
var wrong = schemas.Load{ID: "wrong"}

func (s *site) undo() {
	var batch state.Batch
	batch.Undo(schemas.Order{Load: wrong.ID}, time.UnixMilli(0))
	s.append(string(batch.Entry()), true)
}

func (s *site) lend(use func(*patients.Assessor)) { use(s.state.At(time.Unix(0, 0))) }

func (s *site) shardsOf(owner int) shard.Set {
	return shard.OfPartitions([]int32{int32(owner)}, len(s.owners))
}

// unless drops an owner whose shards have changed under it, and reports whether it is still there.
func (s *site) unless(owner int, err error) bool {
	if errors.Is(err, shard.ErrConflict) {
		s.owners[owner] = nil
		return false
	}
	s.check(err)
	return true
}

func (s *site) file(owner int) bool {
	ctx, backlog := context.Background(), &s.state.Backlog
	if s.owners[owner] == nil {
		o, err := patients.Own(ctx, s.tables, s.shardsOf(owner), s.lend)
		s.check(errors.Join(err, o.Resume(backlog, false)))
		s.owners[owner] = o
	}
	o := s.owners[owner]
	err := o.Verify(ctx)
	for err == nil && o.Filed() < backlog.Last() {
		var batch patients.Batch
		o.Follow(patients.Rules{FHIR: s.state.FHIROptions(), Undone: s.state.Undone()})
		if batch, err = o.Next(backlog); err == nil {
			err = o.File(ctx, batch)
		}
	}
	return s.unless(owner, err)
}

// commit returns the owner's report, or nil if it has lost its shards.
func (s *site) commit(owner int) *shard.Report {
	if !s.file(owner) {
		return nil
	}
	o, ctx := s.owners[owner], context.Background()
	if _, err := o.Fold(ctx, shard.All); !s.unless(owner, err) || o.Dirty() && !s.unless(owner, o.Commit(ctx)) {
		return nil
	}
	return new(o.Report(&s.state.Backlog))
}

func (s *site) report(report *shard.Report) {
	for _, section := range report.Sections {
		s.handed += len(section.Facts)
	}
	var batch state.Batch
	batch.Report(*report)
	s.append(string(batch.Entry()), false)
}

func (s *site) flush(owner int) bool {
	report := s.commit(owner)
	if report == nil {
		return false
	}
	s.report(report)
	return s.unless(owner, s.owners[owner].Reported(&s.state.Backlog, *report))
}

// settle does what a reader waits for: the links of the input so far, and then one more flush.
func (s *site) settle() {
	flushAll := func() {
		for owner := range s.owners {
			for tries := 0; !s.flush(owner); tries++ {
				if tries > 3 {
					s.t.Fatal("an owner cannot commit")
				}
			}
		}
	}
	flushAll() // to mend what has rolled back
	last := s.state.Backlog.Last()
	for steps := 0; !s.state.Backlog.Linked(last); steps++ {
		if flushAll(); steps > 100 {
			s.t.Fatal("linking does not end")
		}
	}
	flushAll()
}

// outcome describes all that can be read of some patients.
func (s *site) outcome(ids ...string) string {
	ctx := context.Background()
	shards := shard.NewReader(s.tables, s.state.Backlog.Progress(), new(shard.HeadCache))
	reader := patients.NewReader(shards, s.lend, nil, patients.Shared{Recommender: accesslog.NewRecommender(s.model.Audit), Marks: cases.NewFollower()})
	var out strings.Builder
	for _, patient := range ids {
		records, _, err := reader.Records(ctx, []string{patient}, "", 1<<20)
		s.check(err)
		for _, r := range records {
			for _, f := range r.Fields {
				fmt.Fprintf(&out, "%s %s: %s by %s (%s) %s at %s (%s) %s\n", patient, r.ID, f.Name,
					f.Practitioner, f.PractitionerName, f.PractitionerFrom, f.Provider, f.ProviderName, f.ProviderFrom)
			}
		}
		audit, err := reader.Audit(ctx, &schemas.AuditCommand{Patient: patient}, patients.ForPatient, nil)
		s.check(err)
		for _, a := range slices.Concat(audit.Accesses, audit.OtherAccesses) {
			fmt.Fprintf(&out, "%s %s by %s (%s) %v\n", patient, a.Action, a.Doctor, a.DoctorName, a.Indicators)
		}
	}
	totals, err := shards.Totals(ctx)
	s.check(err)
	fmt.Fprintf(&out, "%d records, %d accesses; without a patient %d and %d", totals.Records, totals.Accesses, totals.RecordsWithoutPatient, totals.ReadsWithoutPatient)
	return out.String()
}

func resource(address string, elements ...string) string {
	kind, id, _ := strings.Cut(address, "/")
	return fmt.Sprintf(`{"resourceType":%q,"id":%q%s}`, kind, id, strings.Join(append([]string{""}, elements...), ","))
}

func to(reference string) string { return fmt.Sprintf(`{"reference":%q}`, reference) }

const (
	npi    = "http://hl7.org/fhir/sid/us-npi"
	ofSara = `"subject":{"reference":"Patient/sara"}`
	aRead  = `"subtype":[{"code":"read"}]`
	atNoon = `"recorded":"2026-03-01T12:00:00Z"`
)
