package consumers

import (
	"testing"
	"time"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
)

func TestASnapshotLapsesUnlessItIsRenewed(t *testing.T) {
	b := newBench(t)
	tell := func(word func(*state.Batch, uint64), id uint64) {
		var batch state.Batch
		word(&batch, id)
		check(t, b.replica.commit(t.Context(), &batch))
	}
	wantSaved := func(when string, want int) {
		t.Helper()
		check(t, b.filer.flush(t.Context(), false))
		saved := 0
		check(t, b.store.Keys(t.Context(), "~", func(keys []store.Scan) error { saved += len(keys); return nil }))
		if saved != want {
			t.Fatalf("%s %d shards have saved values, want %d", when, saved, want)
		}
	}
	watch := newSnapshotWatch(b.replica, time.Hour)
	lookLater := func() {
		watch.since = watch.since.Add(-time.Hour)
		check(t, watch.look(t.Context()))
	}

	tell((*state.Batch).OpenSnapshot, 7)
	lookLater()
	tell((*state.Batch).RenewSnapshot, 7)
	lookLater()
	wantSaved("after a renewal", store.Shards)
	lookLater()
	wantSaved("after the lease", 0)
	tell((*state.Batch).OpenSnapshot, 7)
	wantSaved("after a late copy of its opening", 0)

	tell((*state.Batch).OpenSnapshot, 8)
	wantSaved("with another open", store.Shards)
	b.restart(*DefaultModel())
	wantSaved("after a restart", 0)
}
