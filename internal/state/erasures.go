package state

import (
	"maps"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/schemas"
)

// forgetting is what the journal says of erasures, holds and retention.
type forgetting struct {
	rules erasure.Rules
	swept erasure.Edition // by which all shards have been swept
	// blind says that an erasure came without its ids, so that only a sweep can find the patient.
	blind bool
	// unsaved says that the journal and the checkpoint may still have what was swept out of the shards.
	unsaved bool
}

// Erase has a patient forgotten. The ids pass through to their shards, and the state keeps only
// the hashes. With no ids, as for an erasure that a restored store has missed, answers wait for a sweep.
func (b *Batch) Erase(e erasure.Erasure, ids []string) {
	e.Write(b.begin())
	for _, id := range ids {
		b.body.Text(schemas.CleanID(id))
	}
	b.end(factErasure)
}

// Hold carries out an order to hold or to release a patient.
func (b *Batch) Hold(order schemas.Order, given time.Time) {
	for _, id := range order.Patients {
		b.hold(erasure.Hold{Patient: schemas.CleanID(id), Name: order.Hold, By: order.By, Time: given}, order.Action == schemas.OrderHold)
	}
}

func (b *Batch) hold(h erasure.Hold, held bool) {
	w := b.begin()
	w.Text(h.Patient)
	w.Text(h.Name)
	w.Text(h.By)
	w.Time(h.Time)
	w.Bool(held)
	b.end(factHold)
}

// Retain adds to a batch the cut-offs as of a time, if the journal has others.
func (s *State) Retain(b *Batch, retention erasure.Retention, now time.Time) error {
	old := s.forgetting.rules.Cutoffs()
	next, err := retention.Advance(old, now)
	if err == nil && !maps.Equal(old, next) {
		next.Write(b.begin())
		b.end(factCutoffs)
	}
	return err
}

// Swept says that all shards have been swept by an edition of the rules.
func (b *Batch) Swept(edition erasure.Edition) {
	b.begin().Hash(uint64(edition))
	b.end(factSwept)
}

func (s *State) applyForgetting(kind fact, r *pack.Reader) {
	f := &s.forgetting
	switch kind {
	case factErasure:
		s.erase(erasure.ReadErasure(r), r)
	case factHold:
		if h := (erasure.Hold{Patient: r.Keep(), Name: r.Keep(), By: r.Keep(), Time: r.Time()}); r.Bool() {
			f.rules.Hold(h)
		} else {
			f.rules.Release(h.Patient, h.Name)
		}
	case factCutoffs:
		f.rules.SetCutoffs(erasure.ReadCutoffs(r))
	case factSwept:
		if edition := erasure.Edition(r.Hash()); edition == f.rules.Edition() {
			f.swept, f.blind, f.unsaved = edition, false, true
			s.Backlog.ForgetFiled()
		}
	default:
		f.swept, f.blind = erasure.Edition(r.Hash()), r.Bool()
	}
}

func (s *State) erase(e erasure.Erasure, r *pack.Reader) {
	var ids []string
	for r.More() {
		ids = append(ids, r.Text())
	}
	f, notice := &s.forgetting, schemas.Erasure{Time: time.UnixMilli(e.Millis), Logs: schemas.KeepLogs}
	if f.blind = f.blind || ids == nil && !f.rules.Has(e); e.Logs {
		notice.Logs = schemas.EraseLogs
	}
	f.rules.Erase(e)
	// The ids are in the journal now, even if the erasure is a repeat. Another sweep ends with a checkpoint.
	f.swept, s.sections = 0, append(s.sections, patients.Erase(ids, notice)...)
}

func (f *forgetting) save(b *Batch) {
	for _, e := range f.rules.Erasures() {
		b.Erase(e, nil)
	}
	for _, h := range f.rules.Holds() {
		b.hold(h, true)
	}
	if cutoffs := f.rules.Cutoffs(); len(cutoffs) > 0 {
		cutoffs.Write(b.begin())
		b.end(factCutoffs)
	}
	b.begin().Hash(uint64(f.swept))
	b.body.Bool(f.blind)
	b.end(factSavedSweep)
}

// Rules returns the erasures, holds and cut-offs. Change them only through the journal, but for their keys.
func (s *State) Rules() *erasure.Rules { return &s.forgetting.rules }

// Unswept reports whether some shard may still have what is to be forgotten.
func (s *State) Unswept() bool { return s.forgetting.swept != s.forgetting.rules.Edition() }

// AnswersWaitForSweep reports whether answers could show an erased patient.
func (s *State) AnswersWaitForSweep() bool { return s.forgetting.blind }

// NeedsCheckpoint reports whether only a new checkpoint will complete a sweep.
func (s *State) NeedsCheckpoint() bool { return s.forgetting.unsaved }

// Saved is called once a checkpoint is whole.
func (s *State) Saved() { s.forgetting.unsaved = false }
