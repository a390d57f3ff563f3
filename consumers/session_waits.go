package consumers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
)

const (
	waitThreshold = 3 * time.Second  // a shorter wait is part of normal work
	waitLogPeriod = 30 * time.Second // how often the log repeats a wait
)

// A waitWatcher finds the partitions that a barrier would wait for. It looks
// whether or not a question is waiting, so that an alert can come before one.
type waitWatcher struct {
	*session
	intake  *intake
	lagging map[state.Partition]*lag
	logged  map[Wait]time.Time // see report
}

// A lag is a partition whose end the journal has yet to reach.
type lag struct {
	end      int64 // as listed at since
	since    time.Time
	at       int64 // the journal's offset at the last look
	readable bool  // a message is at that offset, so nothing but time is wanting
}

func newWaitWatcher(s *session) *waitWatcher {
	return &waitWatcher{session: s, intake: newIntake(s), lagging: map[state.Partition]*lag{}, logged: map[Wait]time.Time{}}
}

func (w *waitWatcher) look(ctx context.Context) (err error) {
	ends := w.ends.Load()
	if ends == nil {
		return nil
	}
	applied := w.applied()
	var overdue, stuck []state.Partition
	for p, end := range ends.Offsets() {
		l, at := w.lagging[p], applied[p]
		switch {
		case !broker.IsInput(p.Topic):
		case l != nil && at < l.end:
			if time.Since(l.since) >= waitThreshold {
				overdue = append(overdue, p)
			}
			if at != l.at {
				l.at, l.readable = at, false
			} else if !l.readable && w.broker.Owns(p) {
				stuck = append(stuck, p)
			}
		case at < end:
			w.lagging[p] = &lag{end: end, since: time.Now(), at: at}
		default:
			delete(w.lagging, p)
		}
	}
	w.report(append(w.explain(ctx, overdue), w.sourceWaits()...))
	for _, p := range stuck {
		if w.lagging[p].readable, err = w.intake.unblock(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// explain finds the cause of each wait.
func (w *waitWatcher) explain(ctx context.Context, overdue []state.Partition) (waits []Wait) {
	if len(overdue) == 0 {
		return nil
	}
	stable := w.broker.StableOffsets(ctx)
	for _, p := range overdue {
		l := w.lagging[p]
		wait := Wait{
			Topic: p.Topic, Partition: p.Number, Offset: l.at, Seconds: time.Since(l.since).Round(time.Second).Seconds(), Cause: WaitUnread,
			Remedy: "if the offset is moving, wait or add workers; if not, look for a worker that hangs, and at the consumer group and the partition's leader",
		}
		if first, listed := stable[p]; listed && first < l.end {
			wait.Offset, wait.Cause = first, WaitOpenTransaction
			wait.Remedy = fmt.Sprintf("have the producer commit or abort, restart it with the same transactional.id, or wait out its transaction.timeout.ms; "+
				"if the transaction outlives that, run kafka-transactions.sh abort --topic %s.%s --partition %d --start-offset %d", w.namespace, p.Topic, p.Number, first)
		}
		waits = append(waits, wait)
	}
	// Open transactions come first, since they need somebody to act, and then the longest waits.
	slices.SortFunc(waits, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(b.Seconds, a.Seconds), strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return waits
}

// report hands the waits to the status, the gauge and the log. The log names
// each open transaction, but only the longest of the other waits: a rebuild has
// one for every partition.
func (w *waitWatcher) report(waits []Wait) {
	var before []Wait
	if shown := w.waits.Swap(&waits); shown != nil {
		before = *shown
	}
	w.metrics.showWaits(before, waits)

	maps.DeleteFunc(w.logged, func(_ Wait, at time.Time) bool { return time.Since(at) >= waitLogPeriod })
	for _, wait := range waits {
		key := Wait{Cause: wait.Cause}
		if wait.Cause == WaitOpenTransaction {
			key.Topic, key.Partition, key.Offset = wait.Topic, wait.Partition, wait.Offset
		}
		if _, recent := w.logged[key]; !recent {
			w.logged[key] = time.Now()
			w.log.Warn("all answers are waiting for a partition", "partition", w.nameOf(state.Partition{Topic: wait.Topic, Number: wait.Partition}),
				"offset", wait.Offset, "seconds", wait.Seconds, "cause", wait.Cause, "remedy", wait.Remedy)
		}
	}
}
