package consumers

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/store"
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

func TestCallsThatCloseOvertakesGetAnError(t *testing.T) {
	e, err := Open(t.Context(), t.TempDir(), Settings{})
	check(t, err)
	ingest := func() error { return e.Ingest(t.Context(), slices.Values([]schemas.Event{tonysRecord().Event})) }
	check(t, ingest())
	view, err := e.View(t.Context())
	check(t, err)
	calls := []func() error{
		ingest,
		func() error { return e.Run(t.Context()) },
		func() error { _, _, err := view.Records(t.Context(), "sara", "", 1); return err },
		func() error { _, err := e.Status(t.Context()); return err },
	}
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() {
			err := call()
			for err == nil {
				err = call()
			}
			if !errors.Is(err, store.ErrClosed) {
				t.Errorf("call %d ended with %v", i, err)
			}
		})
	}
	check(t, ingest())
	check(t, e.Close())
	running.Wait()
}
