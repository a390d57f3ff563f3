package accesslog

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

func withdrawal(a *schemas.Access) *schemas.Access {
	w := *a
	w.Withdrawn = true
	return &w
}

// All of a scenario is published in one millisecond, as the lines of a file are. After
// each step, all sections so far are filed again.
func TestVersionsOfAnAccess(t *testing.T) {
	type step struct {
		withdrawn  bool
		recorded   time.Time
		superseded bool
		shown      int
	}
	for name, steps := range map[string][]step{
		"a retry does not bring it back": {{shown: 1}, {withdrawn: true}, {superseded: true}, {superseded: true}, {withdrawn: true}},
		"it follows its withdrawal":      {{withdrawn: true}, {shown: 1}, {withdrawn: true, superseded: true, shown: 1}},
		"only a later date brings it back": {
			{recorded: day(2), shown: 1},
			{withdrawn: true, recorded: day(1), superseded: true, shown: 1},
			{withdrawn: true, recorded: day(3)},
			{recorded: day(2), superseded: true},
			{recorded: day(4), shown: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, lost := newSite(t), int64(0)
			var all []Inbox
			for i, step := range steps {
				a, stamp := read(day(0), "ng", "ann"), schemas.Stamp{Millis: day(9).UnixMilli(), Offset: int64(i + 1), Partition: 2, Topic: 1}
				a.Withdrawn, a.Recorded = step.withdrawn, step.recorded
				s.packer.Access(&s.sections, a, stamp)
				inboxes := s.take(shard.All)
				var want []schemas.Stamp
				if step.superseded {
					want, lost = append(want, stamp), lost+1
				}
				if got := s.fold(inboxes).Superseded; !slices.Equal(got, want) {
					t.Errorf("step %d supersedes %v, want %v", i+1, got, want)
				}
				if all = append(all, inboxes...); s.fold(all).Superseded != nil {
					t.Errorf("after step %d, filing again supersedes again", i+1)
				}
				s.commit()
				got, totals := s.audit(&schemas.AuditCommand{Patient: "ann"}), s.totals()
				if len(got.Accesses) != step.shown || len(got.WithdrawnAccesses) != 1-step.shown || totals.Accesses != int64(step.shown) || totals.Superseded != lost {
					t.Errorf("step %d leaves %v and the totals %+v", i+1, got, totals)
				}
			}
		})
	}
}

func TestRevisedHasTheEarliestRealChange(t *testing.T) {
	derived := func(n int, display string) auditrec.Derived {
		return auditrec.Derived{Access: *read(day(n), "ng", "ann", "loinc|2"), Terms: []auditrec.Term{{Name: "loinc|2", Display: display}}}
	}
	one, two, three := derived(1, "Load"), derived(2, "Load"), derived(3, "Load")
	s := newSite(t)
	for i, step := range []struct {
		replace  bool
		accesses []auditrec.Derived
		want     time.Time
	}{
		{false, []auditrec.Derived{three, two}, day(2)},
		{true, []auditrec.Derived{two, three}, time.Time{}},
		{true, []auditrec.Derived{two, derived(3, "Viral load")}, day(3)},
		{false, []auditrec.Derived{one}, day(1)},
		{true, []auditrec.Derived{one}, day(2)},
		{true, nil, day(1)},
	} {
		s.derive("ann", step.replace, step.accesses...)
		want := map[string]time.Time{}
		if !step.want.IsZero() {
			want["ann"] = step.want
		}
		if got := s.file().Revised; !maps.Equal(got, want) {
			t.Errorf("step %d revises %v, want %v", i+1, got, want)
		}
	}
	if totals := s.totals(); totals != (shard.Totals{}) || s.bytes("l") != 0 {
		t.Errorf("a patient with no accesses leaves %+v and %d bytes", totals, s.bytes("l"))
	}
}

func TestIDsAreCleaned(t *testing.T) {
	s := newSite(t)
	s.add(read(day(0), " ng", "Zoe\u0308 "), read(day(0), "ng", "Zo\u00eb"))
	s.derive(" Zoe\u0308", false, auditrec.Derived{Access: *read(day(0), "ng ", "")})
	s.file()
	if got := s.audit(&schemas.AuditCommand{Patient: "Zoe\u0308"}).Accesses; len(got) != 1 || got[0].Doctor != "ng" {
		t.Errorf("got %v, want one read by ng", got)
	}
}

func TestNobodyIsShownTheReadsWithoutPatient(t *testing.T) {
	s := newSite(t)
	s.add(read(day(0), "ng", "", "sugar"))
	s.file()
	if got := s.audit(&schemas.AuditCommand{Patient: " "}); got.PatientKnown || s.totals().ReadsWithoutPatient != 1 {
		t.Errorf("got %v and %+v", got, s.totals())
	}
}

func TestPackingDoesNotAllocate(t *testing.T) {
	s, a := newSite(t), read(day(0), "ng", "ann", "sugar", "Pulse")
	if got := testing.AllocsPerRun(10, func() {
		s.sections.Reset()
		s.packer.Reset()
		s.packer.Access(&s.sections, a, schemas.Stamp{Millis: 1})
	}); got != 0 {
		t.Errorf("%v allocations", got)
	}
}

func TestFactsForAnotherShardAreRefused(t *testing.T) {
	s := newSite(t)
	s.add(read(day(0), schemas.DoctorSelf, "ann"))
	inboxes := s.take(shard.All)
	inboxes[0].Shard++
	if _, err := Fold(t.Context(), s.tx, inboxes, s.commandsOf, nil, nil); !errors.Is(err, pack.ErrCorrupt) || s.tx.Dirty() {
		t.Errorf("got %v", err)
	}
}

// busy returns the nth access of a long log.
func busy(n int) *schemas.Access {
	return read(day(0).Add(time.Duration(n)*time.Minute), fmt.Sprint("d", n%5), "busy", fmt.Sprint("test ", n%30))
}

func TestAChangeToALongLogTouchesLittleOfIt(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	const accesses = 60_000
	for name, access := range map[string]func(n int) *schemas.Access{
		"in order":     busy,
		"newest first": func(n int) *schemas.Access { return busy(accesses - n) },
		"at one time": func(n int) *schemas.Access {
			return read(day(0), "ng", "busy", fmt.Sprint(n%300), fmt.Sprint("x", n/300))
		},
		"one reader's": func(n int) *schemas.Access { return read(day(0), "ng", fmt.Sprint(n*7919%accesses)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			for n := range accesses {
				if n != accesses/2 {
					s.add(access(n))
				}
				if n%10_000 == 0 || n > accesses-100 {
					s.file()
				}
			}
			if pages, bytes := s.checkPages(logs)+s.checkPages(timelines), s.bytes("lp")+s.bytes("wp"); pages < 40 || bytes/pages < timelinePageBytes/2 {
				t.Errorf("%d pages have %d bytes", pages, bytes)
			}
			for _, a := range []*schemas.Access{access(accesses), access(accesses / 2), access(7)} {
				gets, cells := 0, 0
				s.tables.written, s.tables.beforeGet = 0, func(c []store.Cell) error { gets, cells = gets+1, cells+len(c); return nil }
				s.add(a)
				s.fold(s.take(shard.All))
				s.tables.beforeGet = nil
				if s.commit(); gets > 2 || cells > 4 || s.tables.written > 48<<10 {
					t.Errorf("%d reads of %d cells, and %d bytes written", gets, cells, s.tables.written)
				}
			}
			if got := s.totals().Accesses; got < accesses || got > accesses+1 {
				t.Errorf("%d accesses", got)
			}
		})
	}
}

func TestWithdrawingTheEndsOfALongLog(t *testing.T) {
	s, history := newSite(t), auditrec.NewHistory()
	rare := []*schemas.Access{read(day(1), "ng", "busy", "rare"), read(day(12), "ng", "busy", "rare"), read(day(5), "ng", "ann", "rare")}
	add := func(accesses ...*schemas.Access) {
		for _, a := range accesses {
			s.add(a)
			history.Add(a)
		}
	}
	add(rare...)
	for n := range 20_000 {
		add(busy(n))
	}
	s.file()
	rc := NewRecommender(defaults)
	s.recommend(rc, &schemas.RecommendationRequest{Patient: "ann"})
	add(withdrawal(busy(0)), withdrawal(busy(19_999)), withdrawal(rare[1]))
	s.file()
	if got := s.totals(); got.LogFrom != busy(1).Time.UnixMilli() || got.LogTo != busy(19_998).Time.UnixMilli() {
		t.Errorf("got %+v", got)
	}
	for from, holders := range map[int]float64{1: 2, 2: 1} {
		r := &schemas.RecommendationRequest{Patient: "ann", From: day(from)}
		if got := s.recommend(rc, r); got.Recommendations[0].Priority != 1/holders || !reflect.DeepEqual(got, history.Recommend(defaults, r)) {
			t.Errorf("from day %d got %v, want %v holders", from, got, holders)
		}
	}
}
