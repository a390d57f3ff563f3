package web

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/internal/auth"
)

const (
	// A caller's streams log a patient once, and again after this long or after this many others.
	// The number is above how far apart two streams can be, or each would log for itself.
	logAgainAfter = time.Hour
	maxShown      = 2 * maxBehind
)

// shownPatients are those whom a caller's open streams have lately entered in the
// log of reads. An entry names the caller and not the stream, so the streams share
// one set: a result costs one entry, however many of them it is sent on.
type shownPatients struct {
	// turn is held until a write is durable, so that no stream sends data on the
	// strength of another's write that may yet fail. A stream can give up waiting for it.
	turn   *semaphore.Weighted
	logged map[showing]bool
	since  time.Time
}

// A showing has a role, since one subject's JWTs can give different ones.
type showing struct {
	role    auth.Role
	patient string
}

func newShownPatients() *shownPatients {
	return &shownPatients{turn: semaphore.NewWeighted(1), logged: map[showing]bool{}, since: time.Now()}
}

// record returns once the log of reads has each of the patients for this caller. It passes over "".
func (sp *shownPatients) record(ctx context.Context, reads auth.Reads, c *call, patients []string) error {
	if err := sp.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer sp.turn.Release(1)
	if len(sp.logged) >= maxShown || time.Since(sp.since) >= logAgainAfter {
		sp.logged, sp.since = map[showing]bool{}, time.Now()
	}
	fresh := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(patients))), func(patient string) bool {
		return patient == "" || sp.logged[showing{c.role, patient}]
	})
	if err := reads.Record(ctx, c.caller, c.role, auth.ReadStream, fresh...); err != nil {
		return err
	}
	for _, patient := range fresh {
		sp.logged[showing{c.role, patient}] = true
	}
	return nil
}
