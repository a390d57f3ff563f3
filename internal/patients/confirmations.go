package patients

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A confirmation is kept in its record's row, so that one read assesses both, and so that
// merges, erasure and undo find it where they find the record. It may come before the record.
type confirmation struct {
	confirmationKey
	versions versions.History[attestation]
}

type confirmationKey struct {
	field        string // empty for the whole record
	practitioner string
}

func (k confirmationKey) compare(other confirmationKey) int {
	return cmp.Or(strings.Compare(k.field, other.field), strings.Compare(k.practitioner, other.practitioner))
}

// An attestation is what one version of a confirmation says.
type attestation struct {
	time      int64 // as a [versions.Made] counts it
	withdrawn bool
}

type attestationVersion = versions.Version[attestation]

// Confirmation packs a confirmation.
func (p *Packer) Confirmation(e *schemas.Confirmation, stamp schemas.Stamp) {
	w := p.begin(shard.Confirmations, e.Patient, schemas.CleanID(e.Record))
	v := attestationVersion{Content: attestation{versions.At(e.Time).Micros, e.Withdrawn}, Made: versions.At(cmp.Or(e.Recorded, e.Time)), First: stamp}
	if e.Withdrawn {
		v.Made.Rank = 1 // it wins a tie
	}
	confirmation{confirmationKey{schemas.CleanID(e.Field), schemas.CleanID(e.Practitioner)}, []attestationVersion{v}}.write(w)
}

func (c confirmation) write(w *pack.Writer) {
	w.Text(c.field)
	w.Text(c.practitioner)
	w.Len(len(c.versions))
	for _, v := range c.versions {
		w.Int(v.Content.time)
		w.Bool(v.Content.withdrawn)
		v.Write(w)
	}
}

func readConfirmation(r *pack.Reader) confirmation {
	c := confirmation{confirmationKey: confirmationKey{r.Text(), r.Text()}}
	for range r.Len() {
		c.versions = append(c.versions, versions.Read(attestation{r.Int(), r.Bool()}, r))
	}
	if len(c.versions) == 0 {
		r.Fail()
	}
	return c
}

func (r *record) findConfirmation(key confirmationKey) (int, bool) {
	return slices.BinarySearchFunc(r.confirmations, key, func(c confirmation, key confirmationKey) int { return c.compare(key) })
}

// fileConfirmation takes one that has one version.
func (o *Owner) fileConfirmation(r *record, c confirmation) {
	v := c.versions[0]
	switch {
	case o.undone.Covers(v.First):
		r.undoConfirmations(o.undone)
		return
	case keepsOut(o, r.cell, nil, v, dateOfAttestation):
		return
	}
	i, found := r.findConfirmation(c.confirmationKey)
	if !found {
		r.confirmations = slices.Insert(r.confirmations, i, confirmation{confirmationKey: c.confirmationKey})
	}
	var superseded bool
	r.confirmations[i].versions, superseded = r.confirmations[i].versions.Add(v)
	o.noteSuperseded(r.cell.Shard, superseded, v.First)
	o.touchRow(touchedRecord, r.cell, v.First.Load)
	o.mark(r, schemas.Agent{Kind: schemas.Practitioner, ID: c.practitioner})
}

// mark notes that a flip of an agent's verdict may change one of the patient's records.
// It stays if the agent's records go: it only costs a flip one look.
func (o *Owner) mark(r *record, who schemas.Agent) {
	o.tx.Set(store.Cell{Shard: r.cell.Shard, Key: agentKey(who), Field: patientOf(r.cell)}, "1")
}

func dateOfAttestation(a attestation) (time.Time, bool) {
	return versions.Made{Micros: a.time}.Time(), a.withdrawn
}

func (r *record) keepConfirmations(keep func(versions.History[attestation]) versions.History[attestation]) {
	for i := range r.confirmations {
		r.confirmations[i].versions = keep(r.confirmations[i].versions)
	}
	r.confirmations = slices.DeleteFunc(r.confirmations, func(c confirmation) bool { return len(c.versions) == 0 })
}

func (r *record) undoConfirmations(undone versions.Undone) {
	r.keepConfirmations(func(h versions.History[attestation]) versions.History[attestation] { return h.Without(undone) })
}

func (r *record) forgetConfirmations(horizon erasure.Horizon) {
	r.keepConfirmations(func(h versions.History[attestation]) versions.History[attestation] {
		return withoutForgotten(h, horizon, dateOfAttestation)
	})
}

// Verifiers are those who have verified a FHIR record as it stands, packed.
type Verifiers string

func packVerifiers(verifiers []fhir.Verifier) Verifiers {
	var w pack.Writer
	for _, v := range verifiers {
		w.Text(v.ID)
		w.Text(v.Name)
		w.Time(v.Time)
	}
	return Verifiers(w)
}

func (v Verifiers) unpack() (all []schemas.Confirmed) {
	for r := pack.NewReader(string(v)); r.More(); {
		all = append(all, schemas.Confirmed{Practitioner: schemas.CleanID(r.Text()), Name: r.Text(), Time: r.Time()})
	}
	return all
}

// confirmers appends to a list each practitioner who has confirmed some of the record.
func (r *record) confirmers(list []schemas.Agent) []schemas.Agent {
	for _, c := range r.confirmations {
		list = append(list, schemas.Agent{Kind: schemas.Practitioner, ID: c.practitioner})
	}
	if content := r.content(); content != nil {
		for _, v := range content.Verifiers.unpack() {
			list = append(list, schemas.Agent{Kind: schemas.Practitioner, ID: v.Practitioner})
		}
	}
	return list
}

// hasChangedSince reports whether the live record's version is later than the one that a confirmation can
// have been of. Credence sees no values, so any new version may have changed any field.
func (r *record) hasChangedSince(v attestationVersion) bool {
	winner, confirmed := &r.versions[0], v.Content.time
	// An entry cannot be checked before it is written. Either date may be a day alone, and an entry's may lie ahead.
	written := min(winner.Content.Time, versions.At(time.UnixMilli(winner.First.Millis)).Micros)
	switch {
	case written > confirmed+(24*time.Hour).Microseconds():
		return true
	case winner.Content.FromFHIR:
		return winner.Content.Revised > confirmed
	case winner.Made.Micros != 0:
		return winner.Made.Micros > confirmed
	}
	return len(r.versions) > 1 && winner.First.Compare(v.First) > 0
}

// standing appends to a list the confirmations that a live record's field has, or with no name the record as a whole.
func (r *record) standing(list []schemas.Confirmed, field string) []schemas.Confirmed {
	for i, _ := r.findConfirmation(confirmationKey{field: field}); i < len(r.confirmations) && r.confirmations[i].field == field; i++ {
		c := r.confirmations[i]
		if at, withdrawn := dateOfAttestation(c.versions[0].Content); !withdrawn && !r.hasChangedSince(c.versions[0]) {
			list = append(list, schemas.Confirmed{Practitioner: c.practitioner, Time: at})
		}
	}
	return list
}

// confirmed returns the latest confirmation of a field by someone who may confirm it, or nil.
func (a *Assessor) confirmed(r *record, name string, authors *authorship) (latest *schemas.Confirmed) {
	all := r.standing(r.standing(r.content().Verifiers.unpack(), ""), schemas.CleanID(name))
	for i := range all {
		c, n := &all[i], a.Agents.Number(schemas.Practitioner, all[i].Practitioner)
		if a.mayConfirm(n, c.Time, authors) && (latest == nil || c.Time.After(latest.Time)) {
			latest, c.Name = c, cmp.Or(c.Name, a.Agents.DisplayName(n))
		}
	}
	return latest
}

// mayConfirm reports whether a practitioner is none of a field's authors, is not unreliable, and was not barred at a time.
func (a *Assessor) mayConfirm(n uint32, at time.Time, authors *authorship) bool {
	return a.Agents.Source(n).At(at).Verdict != schemas.Unreliable &&
		!slices.ContainsFunc(authors.candidates, func(c candidate) bool { return a.Agents.SamePerson(c.agent, n) })
}
