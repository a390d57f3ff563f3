package consumers

import (
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

func TestALaterRunWinsThoughTheClockWasSetBack(t *testing.T) {
	f, dir := fixture{T: t}, t.TempDir()
	for run, doctor := range []string{"tony", "karen"} {
		e, err := Open(t.Context(), dir, Settings{})
		f.check(err)
		if run == 0 {
			e.published = time.Now().Add(time.Hour).UnixMilli()
		}
		record := &schemas.Record{ID: "mole", Patient: "sara", Practitioner: doctor, Fields: []schemas.Field{{Name: "diagnosis"}}}
		f.check(e.Ingest(t.Context(), slices.Values([]schemas.Event{record})))
		records := (&bench{Embedded: e, t: t}).records("sara")
		if got := records[0].Fields[0].Practitioner; string(got) != doctor {
			t.Errorf("after run %d the record is by %s, want %s", run+1, got, doctor)
		}
		f.check(e.Close())
	}
}
