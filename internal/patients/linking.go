package patients

import (
	"context"

	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/links"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// An outbox holds the facts that filing has made for any shard, until the owner
// has committed and they can go to the journal.
type outbox struct {
	Packer
	origin uint64 // the earliest entry of input that they follow from, or 0 if there are none
}

// from returns the packer for a fact that follows from an entry of input.
func (out *outbox) from(origin uint64) *Packer {
	if out.origin == 0 || origin < out.origin {
		out.origin = origin
	}
	return &out.Packer
}

// link files the FHIR resources of a batch, and sends what follows from them to their patients' shards.
func (o *Owner) link(ctx context.Context, facts *links.Facts, batch *Batch) error {
	facts.RolledBack(o.ahead)
	if o.ahead = (shard.Set{}); facts.Empty() {
		return nil
	}
	filer := o.linker()
	filer.Crowded = batch.crowded
	filer.Superseded = func(s store.Shard, stamp schemas.Stamp) { o.noteSuperseded(s, !batch.again, stamp) }
	return filer.File(ctx, facts)
}

func (o *Owner) linker() links.Filer {
	return links.Filer{
		Tx: o.tx, Options: o.options, Undone: o.undone, Policy: o.policy, Loaded: o.touchResource,
		Outbox: func(origin uint64) *shard.Sections { return &o.outbox.from(origin).Sections },
		Linked: func(linked fhir.Links, origin uint64) {
			for i := range linked.Records {
				o.outbox.from(origin).linkedRecord(&linked.Records[i])
			}
			for i := range linked.Encounters {
				cases.PackLinked(&o.outbox.from(origin).Sections, &linked.Encounters[i], linked.Published)
			}
			for _, s := range linked.Sightings {
				o.outbox.from(origin).sighting(s, origin)
			}
		},
	}
}

func (o *Owner) identities() identity.Filer {
	return identity.Filer{
		Tx: o.tx, Undone: o.undone, Policy: o.policy, Changing: o.markJoined,
		Loaded:     func(cell store.Cell, load schemas.LoadKey) { o.touchRow(touchedStatement, cell, load) },
		Superseded: func(s store.Shard, stamp schemas.Stamp) { o.noteSuperseded(s, true, stamp) },
	}
}

func (p *Packer) linkedRecord(r *fhir.Record) {
	c := Content{Time: versions.At(r.Time).Micros, Withdrawn: r.Gone, FromFHIR: true, Codings: r.Codings}
	if !r.Gone {
		c.Revised, c.Verifiers = versions.At(r.Revised).Micros, packVerifiers(r.Verifiers)
		c.Fields, c.Providers, c.Practitioners = p.fields(r.Fields), linkedAuthors(schemas.Provider, r.Providers), linkedAuthors(schemas.Practitioner, r.Practitioners)
	}
	p.RecordVersion(r.Patient, r.ID, RecordVersion{Content: c, First: r.Stamp}, 0)
}

func linkedAuthors(kind schemas.Kind, authors fhir.Authors) Authors {
	var w pack.Writer
	appendAuthors(&w, kind, authors.From, authors.Candidates...)
	return Authors(w)
}
