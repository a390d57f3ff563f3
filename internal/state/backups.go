package state

import (
	"maps"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
)

// backups is what the state knows of exports and imports.
type backups struct {
	snapshot shard.Snapshot
	renewals uint64
	ended    uint64          // the id of the last snapshot, which a late copy of its entry must not open again
	imported map[string]bool // by the id of the export
}

// A backupStep begins a fact of the kind factBackup. The values are stored.
type backupStep byte

const (
	openSnapshot backupStep = iota
	renewSnapshot
	endSnapshot
	noteImport
	savedSnapshot // only in a checkpoint
)

func (b *Batch) snapshotStep(step backupStep, id uint64) {
	b.begin().Byte(byte(step))
	b.body.Hash(id)
	b.end(factBackup)
}

// OpenSnapshot opens one with a new id, unless another is open. The batch must have nothing else.
func (b *Batch) OpenSnapshot(id uint64) { b.snapshotStep(openSnapshot, id) }

// RenewSnapshot shows that somebody is still reading a snapshot.
func (b *Batch) RenewSnapshot(id uint64) { b.snapshotStep(renewSnapshot, id) }

// EndSnapshot ends one, if it is open.
func (b *Batch) EndSnapshot(id uint64) { b.snapshotStep(endSnapshot, id) }

// NoteImport says that the state has the events of an export, which the topics lack.
func (b *Batch) NoteImport(export string) {
	b.begin().Byte(byte(noteImport))
	b.body.Text(export)
	b.end(factBackup)
}

func (s *State) applyBackup(r *pack.Reader) error {
	k, step := &s.backups, backupStep(r.Byte())
	if step == noteImport {
		if k.imported == nil {
			k.imported = map[string]bool{}
		}
		k.imported[r.Keep()] = true
		return nil
	}
	mark := func(id uint64) {
		k.snapshot, s.sections = shard.Snapshot{ID: id, Entry: s.Backlog.Last() + 1}, append(s.sections, shard.Touch()...)
	}
	switch id := r.Hash(); step {
	case openSnapshot:
		if k.snapshot.ID == 0 && id != k.ended {
			mark(id)
		}
	case renewSnapshot:
		if id == k.snapshot.ID {
			k.renewals++
		}
	case endSnapshot:
		if id == k.snapshot.ID {
			k.ended = id
			mark(0)
		}
	case savedSnapshot:
		k.snapshot, k.ended = shard.Snapshot{ID: id, Entry: r.Uint()}, r.Hash()
	default:
		return ErrUnknownFact
	}
	return nil
}

func (k *backups) save(b *Batch) {
	b.begin().Byte(byte(savedSnapshot))
	b.body.Hash(k.snapshot.ID)
	b.body.Uint(k.snapshot.Entry)
	b.body.Hash(k.ended)
	b.end(factBackup)
	for export := range k.imported {
		b.NoteImport(export)
	}
}

// Snapshot returns the one that is open, or else when the last one ended.
func (s *State) Snapshot() shard.Snapshot { return s.backups.snapshot }

// SnapshotRenewals counts the calls of [Batch.RenewSnapshot] that this replica has seen.
func (s *State) SnapshotRenewals() uint64 { return s.backups.renewals }

// Imports lists the exports that [Batch.NoteImport] has named.
func (s *State) Imports() []string { return slices.Sorted(maps.Keys(s.backups.imported)) }

// Events counts all that were taken, repeats included.
func (s *State) Events() (sum int64) {
	for _, n := range s.counters.taken {
		sum += n
	}
	return sum
}
