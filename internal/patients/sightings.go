package patients

import (
	"context"
	"fmt"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A sighting is what one AuditEvent says of one patient, as a fact for their shard.
type sighting struct {
	*fhir.Sighting
	origin uint64
}

func (p *Packer) sighting(s *fhir.Sighting, origin uint64) {
	patient := schemas.CleanID(s.Patient)
	w := p.To(shard.Sightings, shard.Of(patient))
	w.Uint(origin)
	w.Text(patient)
	s.Write(w)
}

func readSighting(r *pack.Reader) sighting {
	return sighting{origin: r.Uint(), Sighting: fhir.ReadSighting(r.Text(), r)}
}

// A group is one row of a patient's sightings, as a batch is changing it.
type group struct {
	*fhir.Group
	cell   store.Cell
	row    string             // as it was read
	before []auditrec.Derived // its accesses then
	origin uint64             // of its earliest new sighting, or 0
}

// fileSightings merges new sightings with those that may be of the same access, and
// puts the difference that this makes to the patients' accesses in the inbox.
func (o *Owner) fileSightings(ctx context.Context, sightings []sighting, recoded []recoding) error {
	cells, err := o.relearn(ctx, recoded)
	if err != nil {
		return err
	}
	for _, s := range sightings {
		for _, name := range s.Groups() {
			cells = append(cells, patientCell(sightingsPrefix, s.Patient, name))
		}
	}
	groups, byCell, err := o.getGroups(ctx, cells)
	if err != nil {
		return err
	}
	for _, s := range sightings {
		for _, name := range s.Groups() {
			g := byCell[patientCell(sightingsPrefix, s.Patient, name)]
			if g.Put(s.Sighting); g.origin == 0 || s.origin < g.origin {
				g.origin = s.origin
			}
		}
	}
	sought := map[string][]string{}
	for _, g := range groups {
		sought[g.Patient] = append(sought[g.Patient], g.Codes()...)
	}
	vocabularies, err := o.vocabularies(ctx, sought)
	if err != nil {
		return err
	}

	var changes Packer
	for _, g := range groups {
		g.Seek(vocabularies[g.Patient])
		accesses := g.Accesses()
		if g.origin != 0 && len(accesses) > 0 { // even if they are not new, since the journal may have lost their stops
			accesslog.Stops(&o.outbox.from(g.origin).Sections, g.Patient, accesses)
		}
		o.row = o.row[:0]
		if g.Write(&o.row); string(o.row) != g.row {
			o.tx.Set(g.cell, string(o.row))
			changes.accesses.Derived(&changes.Sections, g.Patient, g.before, accesses)
		}
	}
	o.inbox.addAll(o.tx, &changes.Sections)
	return nil
}

// getGroups reads each cell once.
func (o *Owner) getGroups(ctx context.Context, cells []store.Cell) (groups []*group, byCell map[store.Cell]*group, err error) {
	byCell = make(map[store.Cell]*group, len(cells))
	cells = slices.DeleteFunc(cells, func(c store.Cell) (repeat bool) {
		if repeat = byCell[c] != nil; !repeat {
			byCell[c] = &group{cell: c}
		}
		return repeat
	})
	rows, err := o.tx.Get(ctx, cells)
	if err != nil {
		return nil, nil, err
	}
	for i, cell := range cells {
		g, r := byCell[cell], pack.NewReader(rows[i])
		if g.Group, g.row = fhir.ReadGroup(patientOf(cell), cell.Field, r), rows[i]; r.Err() != nil {
			return nil, nil, fmt.Errorf("read sightings in shard %d: %w", cell.Shard, r.Err())
		}
		g.before, groups = g.Accesses(), append(groups, g)
	}
	return groups, byCell, nil
}
