package links

import (
	"context"
	"fmt"
	"strconv"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// When a resource moves on, its home must tell each patient who was given it. A home that
// rolls back learns again of those whom a publication names. Of those who were found by
// following a reference it is reminded by the journal. But the journal can roll back with
// it, and so their own shards keep the last reminders too, and then send them again.

// A reminder says that a resource was given to a patient whom no publication names.
type reminder struct {
	resource fhir.Address
	patient  string
	origin   uint64
}

func (r reminder) write(to *shard.Sections, s store.Shard, fact byte) {
	r.writeBody(begin(to, s, fact, r.origin))
}

func (r reminder) writeBody(w *pack.Writer) {
	r.resource.Write(w)
	w.Text(r.patient)
}

func readReminder(origin uint64, r *pack.Reader) reminder {
	return reminder{fhir.ReadAddress(r), r.Text(), origin}
}

func (f *filing) remind(r reminder) {
	r.write(f.Outbox(r.origin), shard.Of(r.resource.ID), factReminder)
}

// A shard keeps the reminders of its last keptBatches batches.
const keptBatches = 64

func keptCell(s store.Shard, batch int64) store.Cell {
	return store.Cell{Shard: s, Key: remindersKey, Field: strconv.FormatInt(batch%keptBatches, 10)}
}

func (f *filing) keep(reminders []reminder) {
	rows := map[store.Shard]*pack.Writer{}
	for _, r := range reminders {
		s := shard.Of(r.patient)
		if rows[s] == nil {
			rows[s] = new(pack.Writer)
		}
		r.writeBody(rows[s])
	}
	for s, row := range rows {
		head := f.Tx.Change(s)
		f.Tx.Set(keptCell(s, head.ReminderBatches), string(*row))
		head.ReminderBatches++
	}
}

// firstEntry is the origin of what every reader must wait for.
const firstEntry = 1

// remindAgain sends all that some shards have kept.
func (f *filing) remindAgain(ctx context.Context, shards shard.Set) error {
	var cells []store.Cell
	for s := range shards.Each() {
		for batch := range min(f.Tx.Head(s).ReminderBatches, keptBatches) {
			cells = append(cells, keptCell(s, batch))
		}
	}
	rows, err := f.Tx.Get(ctx, cells)
	for i, row := range rows {
		for r := pack.NewReader(row); r.More(); {
			kept := readReminder(firstEntry, r)
			if r.Err() != nil {
				return fmt.Errorf("read the reminders in shard %d: %w", cells[i].Shard, r.Err())
			}
			f.remind(kept)
		}
	}
	return err
}
