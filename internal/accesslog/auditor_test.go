package accesslog

import (
	"cmp"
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

// busyReader has Eve read Ann's record, and another every three hours for a year. It returns one more of her reads.
func busyReader(s *site) *schemas.Access {
	s.add(read(day(0), "ng", "ann"), read(day(5), "eve", "ann"))
	for n := range 3000 {
		s.add(read(day(0).Add(time.Duration(n)*3*time.Hour), "eve", fmt.Sprint("p", n)))
	}
	return read(day(5).Add(time.Hour), "eve", "bea")
}

// evesWeek has 56 of those reads, and that of Ann's record.
func evesWeek(s *site) ([][]auditrec.Stop, error) {
	from := day(2).Add(90 * time.Minute)
	return Timelines(context.Background(), s.reader(), []string{"eve"}, auditrec.Period{First: auditrec.MomentOf(from), Last: auditrec.MomentOf(from.AddDate(0, 0, 7))})
}

func TestATimelineIsReadAgainWhenItsPagesAreReplaced(t *testing.T) {
	s := newSite(t)
	more := busyReader(s)
	s.file()
	s.onFirstGet("wp", func() {
		s.add(withdrawal(more)) // which is a stop like any other
		s.file()
	})
	if stops := must(evesWeek(s))(t)[0]; len(stops) != 58 || !slices.IsSortedFunc(stops, auditrec.Stop.Compare) {
		t.Errorf("got %d stops: %v", len(stops), stops)
	}
}

func TestALostPageIsAnErrorAndNoShorterList(t *testing.T) {
	for owner, table := range map[string]*table{"ann": logs, "eve": timelines} {
		s := newSite(t)
		busyReader(s)
		for n := range 5000 {
			s.add(read(day(9).Add(time.Duration(n)*time.Second), schemas.DoctorSelf, "ann"))
		}
		s.file()
		d := s.directory(table, owner)
		s.tx.Set(d.pageCell(d.older[0].hash), "")
		s.commit()
		_, ofLog := NewAuditor(s.reader()).Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"}, Chart{})
		if _, ofTimeline := evesWeek(s); !errors.Is(cmp.Or(ofLog, ofTimeline), pack.ErrCorrupt) {
			t.Errorf("without a page of %s's got %v and %v", owner, ofLog, ofTimeline)
		}
	}
}

func TestOnlyAuditsOfLongLogsWaitTheirTurn(t *testing.T) {
	s := newSite(t)
	s.add(busyReader(s))
	for i := range auditrec.LongLog + 5000 {
		s.add(read(day(9).Add(time.Duration(i)*time.Second), "ng", "bea"))
	}
	s.file()
	auditor := NewAuditor(s.reader())
	auditor.Heavy = make(Heavy) // as if others had every turn
	must(auditor.Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"}, Chart{}))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	s.tables.beforeGet = func(cells []store.Cell) error {
		if !slices.Contains(cells, logs.directoryCell("bea")) {
			t.Error("the long log is read out of turn")
		}
		return nil
	}
	if _, err := auditor.Audit(ctx, &schemas.AuditCommand{Patient: "bea"}, Chart{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the audit of the long log gives %v", err)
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
	s.add(busyReader(s))
	s.file()
	s.failEach(func() func() (any, error) {
		auditor := NewAuditor(s.reader())
		return func() (any, error) {
			return auditor.Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"}, Chart{})
		}
	})
}
