package consumers

import (
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

// These tests are of a log that outlives its patient's records.
func bothWaysToLoseRecords(t *testing.T, test func(t *testing.T, b *bench, loseRecords func())) {
	t.Run("erased", func(t *testing.T) {
		b := newBench(t)
		test(t, b, func() { b.eraseAndSweep("ann", schemas.KeepLogs) })
	})
	t.Run("expired", func(t *testing.T) {
		b := newBench(t)
		test(t, b, func() { b.expire(Retention{"records": "1d"}) })
	})
}

func TestAProxyLearnsNothingOnceARestrictedRecordIsGone(t *testing.T) {
	bothWaysToLoseRecords(t, func(t *testing.T, b *bench, loseRecords func()) {
		old, recent := aNote("ann", today.AddDate(-1, 0, 0)), aNote("ann", time.Now().Add(time.Hour))
		old.Fields, recent.ID = []schemas.Field{{Name: "hiv", Restricted: true}}, "recent"
		b.takeNow(old, &schemas.Access{Time: old.Time, Doctor: "tony", Patient: "ann", Indicators: []string{"hiv", "diagnosis"}})
		loseRecords()
		b.takeNow(recent)
		audit, err := b.view().ForProxy().Audit(t.Context(), &schemas.AuditCommand{Patient: "ann"})
		if check(t, err); len(audit.Accesses) != 1 || !slices.Equal(audit.Accesses[0].Indicators, []string{"diagnosis"}) {
			t.Errorf("a proxy sees %+v, want one read of the diagnosis", audit.Accesses)
		}
	})
}

func TestLosingRecordsNeitherOpensNorClosesACase(t *testing.T) {
	from := today.AddDate(0, 0, -41)
	for name, c := range map[string]struct {
		context schemas.Event
		want    schemas.CaseState
	}{
		"a stranger": {aNote("ann", from), schemas.CaseOpen},
		"a relative": {&schemas.Relationship{Time: from, Doctor: "eve", Patient: "ann", Kind: schemas.Family}, schemas.CaseOpen},
		"a carer":    {&schemas.Encounter{ID: "e", Patient: "ann", From: from, To: today.AddDate(0, 0, -10), Staff: []string{"eve"}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			bothWaysToLoseRecords(t, func(t *testing.T, b *bench, loseRecords func()) {
				b.takeNow(append(nights("ann", 0, 20), c.context)...)
				before := b.mustHaveCases(c.want, "ann")
				loseRecords()
				if after := b.mustHaveCases(c.want, "ann"); len(after) != len(before) {
					t.Errorf("there were %d cases, and are %d", len(before), len(after))
				}
				if marked := slices.ContainsFunc(b.audit("ann").Accesses, func(a schemas.AuditedAccess) bool { return *a.Unusual }); marked != (c.want != "") {
					t.Errorf("the audit marks a read: %t", marked)
				}
			})
		})
	}
}
