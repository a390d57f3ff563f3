package accesslog

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// onFirstGet calls act just before the first read of a key with a prefix.
func (s *site) onFirstGet(prefix string, act func()) {
	s.tables.beforeGet = func(cells []store.Cell) error {
		if strings.HasPrefix(cells[0].Key, prefix) {
			s.tables.beforeGet = nil
			act()
		}
		return nil
	}
}

func TestAnAuditGoesOnWhenItsPagesAreReplaced(t *testing.T) {
	s := newSite(t)
	own := func(n int) *schemas.Access {
		a := busy(n)
		a.Doctor = schemas.DoctorSelf
		return a
	}
	for n := range 10_000 {
		s.add(own(2 * n))
	}
	s.file()
	s.onFirstGet("lp", func() {
		s.add(own(10_001))
		s.file()
	})
	got := s.audit(&schemas.AuditCommand{Patient: "busy"}).Accesses
	ascending := slices.IsSortedFunc(got, func(a, b schemas.AuditedAccess) int { return a.Time.Compare(b.Time) })
	if len(got) != 10_001 || !ascending {
		t.Errorf("got %d reads, in order: %v", len(got), ascending)
	}
}

// onCall has Eve read Ann's record, and a year of others that Ann's team has not read.
// The access that it returns would explain the read.
func onCall(s *site) *schemas.Access {
	s.add(read(day(0), "ng", "ann"), read(day(0), "wu", "ann"), read(day(5), "eve", "ann"), read(day(0), "ng", "bea"), read(day(0), "wu", "bea"))
	for n := range 3000 {
		s.add(read(day(0).Add(time.Duration(n)*3*time.Hour), "eve", fmt.Sprint("p", n)))
	}
	return read(day(5).Add(time.Hour), "eve", "bea")
}

func reasonForEve(result *schemas.AuditResult) string { return result.Accesses[2].Reasons[0].Code }

func TestASampleGoesOnWhenItsTimelineIsReplaced(t *testing.T) {
	s := newSite(t)
	cover := onCall(s)
	s.file()
	s.onFirstGet("wp", func() {
		s.add(cover)
		s.file()
	})
	if got := reasonForEve(s.audit(&schemas.AuditCommand{Patient: "ann"})); got != auditrec.ReasonCoveringTeam {
		t.Errorf("got %s", got)
	}
	s.add(withdrawal(cover))
	s.file()
	if got := reasonForEve(s.audit(&schemas.AuditCommand{Patient: "ann"})); got != auditrec.ReasonFewSharedPatients {
		t.Errorf("after the withdrawal got %s", got)
	}
}

func TestALostPageIsAnErrorAndNoShorterAudit(t *testing.T) {
	for owner, table := range map[string]*table{"ann": logs, "eve": timelines} {
		s := newSite(t)
		onCall(s)
		for n := range 5000 {
			s.add(read(day(9).Add(time.Duration(n)*time.Second), schemas.DoctorSelf, "ann"))
		}
		s.file()
		d := s.directory(table, owner)
		s.tx.Set(d.pageCell(d.older[0].hash), "")
		s.commit()
		if _, err := NewAuditor(s.reader(), defaults).Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"}, Chart{}, nil); !errors.Is(err, pack.ErrCorrupt) {
			t.Errorf("without a page of %s's got %v", owner, err)
		}
	}
}

func TestALongLogLinksNobodyWhoeverAskedBefore(t *testing.T) {
	s := newSite(t)
	s.add(onCall(s))
	accesses := 3 // Bea's
	for _, c := range []struct {
		accesses int
		want     string
	}{
		{auditrec.LongLog, auditrec.ReasonCoveringTeam},
		{auditrec.LongLog + 1, auditrec.ReasonFewSharedPatients},
		{auditrec.LongLog + 5000, auditrec.ReasonFewSharedPatients},
	} {
		for ; accesses < c.accesses; accesses++ {
			s.add(read(day(9).Add(time.Duration(accesses)*time.Second), "ng", "bea"))
		}
		s.file()
		ann, auditor := &schemas.AuditCommand{Patient: "ann"}, NewAuditor(s.reader(), defaults)
		must(auditor.Audit(t.Context(), &schemas.AuditCommand{Patient: "bea", To: day(8)}, Chart{}, nil))(t)
		if got := must(auditor.Audit(t.Context(), ann, Chart{}, nil))(t); reasonForEve(got) != c.want || !reflect.DeepEqual(got, s.audit(ann)) {
			t.Errorf("with %d accesses got %s, want %s", accesses, reasonForEve(got), c.want)
		}
	}
}

func TestOnlyAuditsOfLongLogsWaitTheirTurn(t *testing.T) {
	s := newSite(t)
	s.add(onCall(s))
	for i := range auditrec.LongLog + 5000 {
		s.add(read(day(9).Add(time.Duration(i)*time.Second), "ng", "bea"))
	}
	s.file()
	auditor := NewAuditor(s.reader(), defaults)
	auditor.Heavy = make(Heavy) // as if others had every turn
	must(auditor.Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"}, Chart{}, nil))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	s.tables.beforeGet = func(cells []store.Cell) error {
		if !slices.Contains(cells, logs.directoryCell("bea")) {
			t.Error("the long log is read out of turn")
		}
		return nil
	}
	if _, err := auditor.Audit(ctx, &schemas.AuditCommand{Patient: "bea"}, Chart{}, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the audit of the long log gives %v", err)
	}
}

func TestOnlyTheReadsThatTrimLeavesAreJudged(t *testing.T) {
	s := newSite(t)
	onCall(s)
	s.file()
	whole := s.audit(&schemas.AuditCommand{Patient: "ann"})
	s.tables.beforeGet = func(cells []store.Cell) error {
		if slices.Contains(cells, timelines.directoryCell("eve")) {
			t.Error("Eve's read is judged")
		}
		return nil
	}
	trim := func(r *schemas.AuditResult) { r.Accesses = r.Accesses[1:2] }
	got := must(NewAuditor(s.reader(), defaults).Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"}, Chart{}, trim))(t)
	if !reflect.DeepEqual(got.Accesses, whole.Accesses[1:2]) {
		t.Errorf("got %v, want %v", got.Accesses, whole.Accesses[1:2])
	}
}

// failEach has ask fail at each read of the store in turn, and then try again.
func (s *site) failEach(start func() (ask func() (any, error))) {
	want, errDown := must(start()())(s.t), errors.New("the store is down")
	for failAt := 1; ; failAt++ {
		gets, ask := 0, start()
		s.tables.beforeGet = func([]store.Cell) error {
			if gets++; gets == failAt {
				return errDown
			}
			return nil
		}
		_, err := ask()
		if s.tables.beforeGet = nil; gets < failAt {
			return
		}
		if got := must(ask())(s.t); !errors.Is(err, errDown) || !reflect.DeepEqual(got, want) {
			s.t.Fatalf("after read %d failed with %v, got\n%v\nwant\n%v", failAt, err, got, want)
		}
	}
}

func TestAnAuditorRecoversFromAFailedRead(t *testing.T) {
	s := newSite(t)
	s.add(onCall(s))
	s.file()
	s.failEach(func() func() (any, error) {
		auditor := NewAuditor(s.reader(), defaults)
		return func() (any, error) {
			return auditor.Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"}, Chart{}, nil)
		}
	})
}
