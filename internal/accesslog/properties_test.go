package accesslog

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/audittest"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A world is tiny, so that repeats, ties and similar patients are the rule. Its names
// are so long that a few accesses fill a page.
type world struct {
	*site
	t *rapid.T

	params      auditrec.Params
	recommender *Recommender
	published   []publication
	unsent      [3][]publication // by partition

}

type publication struct {
	schemas.Access
	stamp schemas.Stamp
}

func padded(prefix string, n, length int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint(prefix, i, strings.Repeat(".", length)))
	}
	return texts
}

var (
	anyPatient = rapid.SampledFrom(padded("p", 8, 700))
	anyNames   = rapid.SliceOfN(rapid.SampledFrom([]string{"cd4", "CD4", "load", "Load", "mass", "pulse", "sugar"}), 0, 4)
	anyTime    = rapid.Custom(func(t *rapid.T) time.Time {
		late := rapid.SampledFrom([]time.Duration{0, 0, 600 * time.Microsecond, time.Millisecond, time.Hour, -time.Hour})
		return day(20 * rapid.IntRange(0, 6).Draw(t, "day")).Add(late.Draw(t, "late"))
	})
	anyEnd    = rapid.OneOf(rapid.Just(time.Time{}), rapid.Map(anyTime, func(t time.Time) time.Time { return t.Truncate(time.Millisecond) }))
	anyAccess = rapid.Custom(func(t *rapid.T) schemas.Access {
		return schemas.Access{
			Time:       anyTime.Draw(t, "time"),
			Doctor:     rapid.SampledFrom([]string{"d0", "d1", "d2", "d3", schemas.DoctorSelf, schemas.DoctorUnknown}).Draw(t, "doctor"),
			Purpose:    rapid.SampledFrom([]string{"", "", "TREAT", "BTG", "AUDIT"}).Draw(t, "purpose"),
			Restricted: rapid.IntRange(0, 5).Draw(t, "restricted") == 5,
			DoctorName: rapid.SampledFrom(append(padded("Dr ", 3, 2500), "")).Draw(t, "name"),
			Patient:    anyPatient.Draw(t, "patient"),
			Indicators: anyNames.Draw(t, "indicators"),
			Action:     rapid.SampledFrom([]schemas.Action{"", "", "", schemas.ActionRead, schemas.ActionSearch, schemas.ActionWrite}).Draw(t, "action"),
			Denied:     rapid.IntRange(0, 9).Draw(t, "denied") == 9,
		}
	})
	anyCommand = rapid.Custom(func(t *rapid.T) *schemas.AuditCommand {
		return &schemas.AuditCommand{
			Time: anyTime.Draw(t, "time").Truncate(time.Millisecond), Patient: anyPatient.Draw(t, "patient"), Indicators: anyNames.Draw(t, "indicators"),
			From: anyEnd.Draw(t, "from"), To: anyEnd.Draw(t, "to"),
		}
	})
	anyTerms = rapid.SampledFrom([][]auditrec.Term{nil, {{Name: "LOAD", Display: "Viral load"}}, {{Name: "load", Display: "Burden", Synonyms: []string{"sct|9"}}}})
)

func (w *world) publish(a schemas.Access) {
	p := publication{a, schemas.Stamp{
		Millis: day(200).UnixMilli() + int64(len(w.published)), Offset: int64(len(w.published)),
		Partition: rapid.Int32Range(0, 2).Draw(w.t, "partition"),
	}}
	w.published, w.unsent[p.stamp.Partition] = append(w.published, p), append(w.unsent[p.stamp.Partition], p)
}

func (w *world) publishNew(t *rapid.T) {
	a := anyAccess.Draw(t, "access")
	if rapid.IntRange(0, 15).Draw(t, "unplaced") == 15 {
		a.Patient = ""
	}
	w.publish(a)
}

// publishAgain repeats, withdraws or restores an access that was published or derived.
func (w *world) publishAgain(t *rapid.T) {
	known := []schemas.Access{anyAccess.Draw(t, "new")}
	for _, p := range w.published {
		known = append(known, p.Access)
	}
	for _, d := range w.derived[anyPatient.Draw(t, "patient")] {
		known = append(known, d.Access)
	}
	slices.Reverse(known)
	a := rapid.SampledFrom(known).Draw(t, "access")
	a.Withdrawn, a.DoctorName = rapid.Bool().Draw(t, "withdrawn"), rapid.SampledFrom([]string{a.DoctorName, "Ng"}).Draw(t, "name")
	a.Recorded = rapid.SampledFrom([]time.Time{{}, {}, day(150), day(151)}).Draw(t, "recorded")
	w.publish(a)
}

func (w *world) deriveSome(t *rapid.T) {
	patient, replace := anyPatient.Draw(t, "patient"), rapid.Bool().Draw(t, "replace")
	accesses := rapid.SliceOfN(anyAccess, 0, 6).Draw(t, "derived")
	if rapid.Bool().Draw(t, "repeat") {
		a := rapid.SampledFrom(w.published).Draw(t, "published").Access
		if a.Withdrawn = false; a.Patient != "" {
			patient, accesses = a.Patient, append(accesses, a, a)
		}
	}
	var derived []auditrec.Derived
	for _, a := range accesses {
		a.Patient = patient
		derived = append(derived, auditrec.Derived{Access: a, Terms: anyTerms.Draw(t, "terms")})
	}
	// These do not come through the journal, and so are never folded twice.
	w.cut()
	waiting := w.waiting
	w.waiting = [store.Shards][]string{}
	w.derive(patient, replace, derived...)
	w.file()
	w.waiting = waiting
}

func (w *world) removeCommand(t *rapid.T) {
	if patient := anyPatient.Draw(t, "patient"); len(w.commands[patient]) > 0 {
		w.commands[patient] = w.commands[patient][1:]
		w.packer.Auditor(&w.sections, patient)
	}
}

// send passes on a partition's publications, which overtake those of the others.
func (w *world) send(partition int) {
	for _, p := range w.unsent[partition] {
		w.packer.Access(&w.sections, &p.Access, p.stamp)
	}
	w.unsent[partition] = nil
}

// foldSome folds some shards' sections, as they are, concatenated or twice.
func (w *world) foldSome(t *rapid.T) {
	w.send(rapid.IntRange(0, 2).Draw(t, "partition"))
	bits := rapid.Uint64().Draw(t, "shards")
	inboxes := w.take(shard.Set{bits, ^bits, bits, ^uint64(0)})
	for i := range inboxes {
		switch facts := &inboxes[i].Facts; rapid.IntRange(0, 2).Draw(t, "form") {
		case 1:
			*facts = []string{strings.Join(*facts, "")}
		case 2:
			*facts = slices.Concat(*facts, *facts)
		}
	}
	if w.fold(inboxes); rapid.Bool().Draw(t, "again") {
		if again := w.fold(inboxes); again.Revised != nil {
			t.Fatalf("a repeat revises %d patients", len(again.Revised))
		}
	}
	if rapid.Bool().Draw(t, "commit") {
		w.commit()
	}
}

// settled applies the rules of versions, in their plainest form, to all publications.
func (w *world) settled() (accesses []schemas.Access) {
	identity := func(a schemas.Access) string {
		names := strings.Fields(strings.ToLower(strings.Join(a.Indicators, " ")))
		slices.Sort(names)
		return fmt.Sprint(a.Patient, a.Doctor, a.Time.UnixMilli(), auditrec.KindOf(&a), slices.Compact(names))
	}
	byIdentity := map[string][]schemas.Access{} // the versions, by first publication
	for _, p := range w.published {
		id := identity(p.Access)
		if !slices.ContainsFunc(byIdentity[id], func(a schemas.Access) bool { return a.Withdrawn == p.Withdrawn && a.Recorded.Equal(p.Recorded) }) {
			byIdentity[id] = append(byIdentity[id], p.Access)
		}
	}
	for _, p := range w.published {
		all := byIdentity[identity(p.Access)]
		latest := slices.MaxFunc(all, func(a, b schemas.Access) int { return a.Recorded.Compare(b.Recorded) }).Recorded
		for _, v := range all {
			if v.Recorded.IsZero() || v.Recorded.Equal(latest) {
				p.Withdrawn = v.Withdrawn
			}
		}
		accesses = append(accesses, p.Access)
	}
	return accesses
}

func (w *world) check(t *rapid.T) {
	for _, partition := range rapid.Permutation([]int{0, 1, 2}).Draw(t, "partitions") {
		w.send(partition)
	}
	w.file()

	history, oracle, unplaced := auditrec.NewHistory(), audittest.Oracle{Derived: map[string][]schemas.Access{}}, audittest.Oracle{}
	for _, a := range w.settled() {
		if a.Patient != "" {
			history.Add(&a)
			oracle.Stored = append(oracle.Stored, a)
		} else if !a.Denied && a.Action != schemas.ActionWrite {
			unplaced.Stored = append(unplaced.Stored, a)
		}
	}
	for patient, derived := range w.derived {
		history.SetDerived(patient, derived)
		for _, d := range derived {
			oracle.Derived[patient] = append(oracle.Derived[patient], d.Access)
		}
	}
	for _, commands := range w.commands {
		for _, c := range commands {
			history.AddCommand(c)
			oracle.Commands = append(oracle.Commands, *c)
		}
	}

	totals := w.totals()
	patients, accesses := oracle.Size()
	want := shard.Totals{Patients: int64(patients), Accesses: int64(accesses), ReadsWithoutPatient: int64(len(unplaced.Accesses())), Superseded: totals.Superseded}
	if all := oracle.Accesses(); len(all) > 0 {
		want.LogFrom, want.LogTo = all[0].Time.UnixMilli(), all[len(all)-1].Time.UnixMilli()
	}
	if totals != want {
		t.Fatalf("the totals are %+v, want %+v", totals, want)
	}
	auditor := NewAuditor(w.reader())
	for range 3 {
		w.checkAudit(t, auditor, history, &oracle)
		w.checkRecommendation(t, history, &oracle)
	}
}

func (w *world) checkAudit(t *rapid.T, auditor *Auditor, history *auditrec.History, oracle *audittest.Oracle) {
	c := anyCommand.Draw(t, "audit")
	if rapid.IntRange(0, 4).Draw(t, "by term") == 4 {
		c.Indicators = []string{"SCT|9"}
	}
	got := must(auditor.Audit(context.Background(), c, Chart{}))(t)
	if want := history.Audit(c); !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.20v\nwant %.20v", got, want)
	}
	if n, want := len(got.Accesses)+len(got.OtherAccesses)+len(got.WithdrawnAccesses), len(oracle.Audit(c)); n != want && !slices.Contains(c.Indicators, "SCT|9") {
		t.Fatalf("the audit has %d accesses, want %d", n, want)
	}
}

func (w *world) checkRecommendation(t *rapid.T, history *auditrec.History, oracle *audittest.Oracle) {
	r := &schemas.RecommendationRequest{Patient: anyPatient.Draw(t, "patient"), From: anyEnd.Draw(t, "from"), To: anyEnd.Draw(t, "to"), Limit: 100}
	if rapid.IntRange(0, 20).Draw(t, "restart") == 20 {
		w.recommender = NewRecommender(w.params)
	}
	got := w.recommend(w.recommender, r)
	if want := history.Recommend(w.params, r); !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %v\nwant %v", got.Recommendations, want.Recommendations)
	}
	if want := oracle.Recommend(w.params, r); !slices.EqualFunc(got.Recommendations, want, func(a, b schemas.Suggestion) bool {
		return a.Basis == b.Basis && math.Abs(a.Priority-b.Priority) <= 1e-9 && slices.EqualFunc(a.Indicators, b.Indicators, strings.EqualFold)
	}) {
		t.Fatalf("got  %v\nthe oracle has %v", got.Recommendations, want)
	}
}

// checkPages holds that every page is in a directory, and returns how many there are.
func (s *site) checkPages(t *table) int {
	stored, listed := 0, 0
	s.rows(t.pages[0][:2], func(store.Scan, store.Row) { stored++ })
	s.rows(t.directories[0][:2], func(_ store.Scan, row store.Row) {
		listed += len(must(t.unpackDirectory(row.Field, row.Value))(s.t).older)
	})
	if stored != listed {
		s.t.Fatalf("%d pages are stored, and %d are in directories", stored, listed)
	}
	return stored
}

func TestAnyOrderAndBatchingGiveWhatAPlainHistoryDoes(t *testing.T) {
	var logPages, timelinePages int
	rapid.Check(t, func(t *rapid.T) {
		w := &world{site: newSite(t), t: t, params: defaults}
		w.params.Similarity, w.params.MinPatients = rapid.SampledFrom([]float64{0.8, 0.4, 0}).Draw(t, "similarity"), rapid.IntRange(1, 3).Draw(t, "min")
		w.recommender = NewRecommender(w.params)
		command := func(t *rapid.T) { w.addCommand(anyCommand.Draw(t, "command")) }
		for i := range 1 + 20*rapid.IntRange(0, 5).Draw(t, "size") {
			if w.publishNew(t); i%4 == 0 {
				command(t)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish": w.publishNew, "again": w.publishAgain, "once more": w.publishAgain, "derive": w.deriveSome,
			"command": command, "remove": w.removeCommand, "fold": w.foldSome, "check": w.check,
			"cut": func(*rapid.T) { w.cut() },
		})
		w.check(t)
		logPages, timelinePages = logPages+w.checkPages(logs), timelinePages+w.checkPages(timelines)
	})
	if logPages == 0 || timelinePages == 0 {
		t.Errorf("the generators filled %d pages of logs and %d of timelines", logPages, timelinePages)
	}
}

// A hospital is the part of a simulated one that audits are about.
type hospital struct {
	patients []string
	accesses []*schemas.Access
	commands []*schemas.AuditCommand
}

func newHospital(tb testing.TB, patients int) *hospital {
	config := simulate.DefaultConfig()
	config.Patients = patients
	h := &hospital{}
	for p := range must(simulate.New(config))(tb).Patients() {
		h.patients = append(h.patients, p.ID)
		for _, e := range p.Events {
			switch e := e.(type) {
			case *schemas.Access:
				h.accesses = append(h.accesses, e)
			case *schemas.AuditCommand:
				h.commands = append(h.commands, e)
			}
		}
	}
	return h
}

// Here logs and timelines have many pages. The history never sees the accesses that are replaced.
func TestHospitalResultsAreThoseOfAPlainHistory(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	for _, precision := range []time.Duration{time.Millisecond, 30 * 24 * time.Hour} {
		h, s, history, dice := newHospital(t, 600), newSite(t), auditrec.NewHistory(), rand.New(rand.NewPCG(1, 2))
		for n, i := range dice.Perm(len(h.accesses)) {
			a := h.accesses[i]
			a.Time = a.Time.Truncate(precision)
			a.Patient += strings.Repeat(".", 300) // so that timelines have pages
			history.Add(a)
			s.add(a)
			mistake := *a
			mistake.Doctor, mistake.Time = h.accesses[dice.IntN(len(h.accesses))].Doctor, a.Time.Add(time.Millisecond)
			if s.derive(a.Patient, false, auditrec.Derived{Access: mistake}); n%1000 == 0 {
				s.file()
			}
		}
		for _, c := range h.commands {
			c.Patient += strings.Repeat(".", 300)
			history.AddCommand(c)
			s.addCommand(c)
		}
		s.file()
		for _, patient := range h.patients {
			s.derive(patient+strings.Repeat(".", 300), true)
		}
		s.file()

		auditor, rc := NewAuditor(s.reader()), NewRecommender(defaults)
		for i, id := range h.patients {
			patient := id + strings.Repeat(".", 300)
			c := &schemas.AuditCommand{Patient: patient}
			got := must(auditor.Audit(t.Context(), c, Chart{}))(t)
			if want := history.Audit(c); !reflect.DeepEqual(got, want) {
				t.Fatalf("got  %v\nwant %v", got, want)
			}
			r := &schemas.RecommendationRequest{Patient: patient, To: []time.Time{{}, day(-20), day(-50).Add(time.Hour)}[i%3]}
			if got, want := s.recommend(rc, r), history.Recommend(defaults, r); !reflect.DeepEqual(got, want) {
				t.Fatalf("got  %v\nwant %v", got, want)
			}
		}
		if s.checkPages(timelines) == 0 {
			t.Error("no timeline has pages")
		}
	}
}
