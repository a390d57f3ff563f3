package accesslog

import (
	"context"
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// horizonOf returns the first moment of a patient's log that is kept, or 0.
func horizonOf(policy *erasure.Policy, patient string) auditrec.Moment {
	if h := policy.Horizon(erasure.Accesses, patient); !h.IsZero() {
		return auditrec.MomentOf(h.Time())
	}
	return 0
}

// forgetsStop takes the tick that the horizon is in too, since a timeline may lack a stop.
func forgetsStop(policy *erasure.Policy, s auditrec.Stop) bool {
	horizon := horizonOf(policy, s.Patient)
	return horizon != 0 && s.Tick <= horizon.Tick()
}

// Forget writes that a patient's log may have accesses from before its horizon.
func (p *Packer) Forget(to *shard.Sections, patient string) {
	w := to.To(shard.Accesses, shard.Of(patient))
	w.Byte(factForget)
	w.Text(patient)
}

// HasLogs reports whether a key has the directories of logs, whose fields are their patients.
func HasLogs(key string) bool { return slices.Contains(logs.directories[:], key) }

// HasTimelines reports whether a key has the directories of timelines.
func HasTimelines(key string) bool {
	return strings.HasPrefix(key, "w") && slices.Contains(timelines.directories[:], key)
}

// ForgetStops takes the stops from before their patients' horizons out of the timelines under a key.
func ForgetStops(ctx context.Context, tx *shard.Tx, rows []store.Row, policy *erasure.Policy) error {
	f := &folder{tx: tx}
	for _, row := range rows {
		d, err := timelines.unpackDirectory(row.Field, row.Value)
		if err != nil {
			return err
		}
		w := &rewrite{directory: d, row: row.Value}
		// From the newest page back, since a page that goes changes the numbers of the later ones.
		for end := len(w.older) + 1; end > 0; end -= pagesAtOnce {
			w.touched = w.touched[:0]
			for number := max(0, end-pagesAtOnce); number < end; number++ {
				w.touched = append(w.touched, touchedPage{number: number})
			}
			if err := f.forgetStops(ctx, w, policy); err != nil {
				return err
			}
		}
		w.save(tx)
	}
	return nil
}

func (f *folder) forgetStops(ctx context.Context, w *rewrite, policy *erasure.Policy) error {
	if err := f.loadTouched(ctx, []*rewrite{w}); err != nil {
		return err
	}
	return replacePages(f.tx, &f.timelines, w, func(p touchedPage) (kept []auditrec.Stop, changed bool, err error) {
		f.stops, err = f.timelines.Unpack(f.stops[:0], p.page)
		kept = slices.DeleteFunc(f.stops, func(s auditrec.Stop) bool { return forgetsStop(policy, s) })
		return kept, len(kept) < len(f.stops), err
	})
}

// RewriteRosters replaces a shard's rosters by one that is made afresh from its logs and commands,
// and so has no trace of those who no longer audit. Its inbox must have been folded.
func RewriteRosters(ctx context.Context, tx *shard.Tx, s store.Shard, commandsOf Commands) error {
	lists, err := getRosterLists(ctx, tx, []store.Shard{s})
	if err != nil || len(lists[0]) == 0 {
		return err
	}
	for _, ref := range lists[0] {
		tx.Set(ref.cell(s), "")
	}
	tx.Set(rosterListCell(s), "")

	f := &folder{tx: tx}
	var auditors []*logChange
	if err := eachLog(ctx, tx, s, func(d *directory) error {
		f.reads = emptied(f.reads)
		audits, err := readNotes(d.notes, f.reads)
		if audits {
			auditors = append(auditors, &logChange{patient: strings.Clone(d.owner), commandsChanged: true})
		}
		return err
	}); err != nil {
		return err
	}
	if err := f.loadCommands(ctx, auditors, commandsOf); err != nil {
		return err
	}
	for _, l := range auditors {
		f.noteAuditor(l, false)
	}
	return f.writeRosters(ctx)
}
