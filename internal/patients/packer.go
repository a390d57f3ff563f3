package patients

import (
	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A Packer turns valid events into facts, each in the section of its patient's shard.
// It brings ids to the form in which they are compared. The zero value is empty.
type Packer struct {
	shard.Sections
	accesses accesslog.Packer
	part     pack.Writer // reused
}

// Reset drops the facts and keeps the memory.
func (p *Packer) Reset() {
	p.Sections.Reset()
	p.accesses.Reset()
}

// begin starts a fact about a patient.
func (p *Packer) begin(lane shard.Lane, patient, id string) *pack.Writer {
	patient = schemas.CleanID(patient)
	w := p.To(lane, shard.Of(patient))
	w.Text(patient)
	w.Text(id)
	return w
}

// Record packs a record event as [Packer.RecordVersion] would, with less copying.
func (p *Packer) Record(e *schemas.Record, stamp schemas.Stamp) {
	w := p.begin(shard.Records, e.Patient, schemas.CleanID(e.ID))
	content := Content{Time: versions.At(e.Time).Micros, Withdrawn: e.Withdrawn}
	if content.writeHead(w); !e.Withdrawn {
		appendFieldList(&p.part, e.Fields)
		p.endPart(w)
		appendSoleAuthor(&p.part, schemas.Provider, e.ProviderFrom, schemas.CleanID(e.Provider))
		p.endPart(w)
		appendSoleAuthor(&p.part, schemas.Practitioner, e.PractitionerFrom, schemas.CleanID(e.Practitioner))
		p.endPart(w)
	}
	RecordVersion{Made: versions.At(e.Recorded), First: stamp}.Write(w)
	w.Uint(0)
}

func (p *Packer) endPart(w *pack.Writer) {
	w.Len(len(p.part))
	*w, p.part = append(*w, p.part...), p.part[:0]
}

func (p *Packer) fields(fields []schemas.Field) (list FieldList) {
	appendFieldList(&p.part, fields)
	list, p.part = FieldList(p.part), p.part[:0]
	return list
}

// RecordVersion packs any version of a record. Only a store of format 1 has
// inheritedAsks: the sum of the digests of the stamps that had asked for a result.
func (p *Packer) RecordVersion(patient, id string, v RecordVersion, inheritedAsks uint64) {
	w := p.begin(shard.Records, patient, schemas.CleanID(id))
	v.Content.write(w)
	v.Write(w)
	w.Uint(inheritedAsks)
}

// An Origin says which message a question came in.
type Origin struct {
	Stamp schemas.Stamp
	// These two are for a store of format 1: see [versions.Version] and [Packer.RecordVersion].
	Inherited     bool
	InheritedAsks uint64
}

// Command packs an audit command.
func (p *Packer) Command(e *schemas.AuditCommand, from Origin) {
	p.question(e.Patient, CommandDigest(e.ID), packCommand(e), "", versions.At(e.Recorded), from)
	p.accesses.Auditor(&p.Sections, schemas.CleanID(e.Patient))
}

// Request packs a recommendation request.
func (p *Packer) Request(e *schemas.RecommendationRequest, from Origin) {
	p.question(e.Patient, RequestDigest(e), "", packRequest(e), versions.Made{}, from)
}

func (p *Packer) question(patient, digest string, c packedCommand, r packedRequest, made versions.Made, from Origin) {
	w := p.begin(shard.Questions, patient, digest)
	w.Text(string(r))
	w.Text(string(c))
	versions.Version[packedCommand]{Made: made, First: from.Stamp, Inherited: from.Inherited}.Write(w)
	w.Uint(from.InheritedAsks)
}

// Access packs an access.
func (p *Packer) Access(e *schemas.Access, stamp schemas.Stamp) {
	p.accesses.Access(&p.Sections, e, stamp)
}

// Alias packs an alias of the kind [schemas.PatientKind].
func (p *Packer) Alias(e *schemas.Alias, stamp schemas.Stamp) {
	identity.PackAlias(&p.Sections, e, stamp)
}

// PatientIDs packs what a FHIR resource says of a patient's other ids, if it is a Patient.
func (p *Packer) PatientIDs(r *fhir.Resource, stamp schemas.Stamp) {
	for _, ids := range r.PatientIDs(stamp) {
		s := identity.Statement{Time: ids.Made.Time(), Withdrawn: ids.Deleted, Claims: ids.Replaces, Survivors: ids.ReplacedBy, Identifiers: ids.Identifiers}
		identity.Pack(&p.Sections, identity.FromFHIR, ids.ID, s, ids.Made, ids.Stamp)
	}
}

// Receipt packs the receipt of any result that is about a patient.
func (p *Packer) Receipt(r publication.Receipt) { r.Write(p.To(shard.Receipts, shard.Of(r.Owner))) }

// Flips returns the sections that have every shard check some agents' records again.
func Flips(flipped []schemas.Agent) []shard.Section {
	if len(flipped) == 0 {
		return nil
	}
	var w pack.Writer
	for _, who := range flipped {
		w.Byte(agents.Tag(who.Kind))
		w.Text(who.ID)
	}
	return sameForEach(shard.All, shard.Flips, string(w))
}
