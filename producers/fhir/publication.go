package fhir

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// An Address tells a resource from all others.
type Address struct{ Type, ID string }

// String returns Type/id.
func (a Address) String() string { return a.Type + "/" + a.ID }

func (a Address) compare(b Address) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.ID, b.ID))
}

// IsRecord reports whether the resource asks for a verdict.
func (a Address) IsRecord() bool { return isRecord(a.Type) }

// IsAuditEvent reports whether the resource tells of accesses.
func (a Address) IsAuditEvent() bool { return a.Type == auditEvent }

// IsLinked reports whether [Linker.Link] can give anything for the resource.
func (a Address) IsLinked() bool { return a.IsRecord() || a.IsAuditEvent() || a.Type == encounter }

// IsAgent reports whether the resource belongs in a [Directory].
func (a Address) IsAgent() bool { return a.Type == practitioner || a.Type == organization }

// Write appends the address.
func (a Address) Write(w *pack.Writer) {
	w.Text(a.Type)
	w.Text(a.ID)
}

// ReadAddress takes what [Address.Write] appended.
func ReadAddress(r *pack.Reader) Address { return Address{r.Text(), r.Text()} }

// A Publication is what one message says of a resource. No setting affects it, so it can be stored.
type Publication struct {
	Address
	Stamp schemas.Stamp
	// Patients are those whom it names by an id that no reference or setting can change.
	Patients []string

	inherited bool // it comes from a store of format 1
	versions  []packedVersion
}

type packedVersion struct {
	made     versions.Made
	deletion bool
	content  string
}

// Publish returns the publication of a resource in a message, and the mentions by
// which other resources may find it.
//
// AuditEvents have no versions, and are known by what is kept of them. So one
// that reuses an id, by accident or to cover an access, adds to the first.
func (r *Resource) Publish(stamp schemas.Stamp) (p Publication, mentions []Mention) {
	if r.kind == auditEvent {
		event := *r
		event.url, event.made = "", versions.Made{}
		event.id = event.eventID()
		r = &event
	}
	p = Publication{Address: r.address(), Stamp: stamp}
	for _, v := range r.versions() {
		p.versions = append(p.versions, packedVersion{v.made, v.isDeletion(), string(packed(v))})
		p.Patients, mentions = v.appendPatients(p.Patients), v.appendMentions(mentions)
	}
	slices.Sort(p.Patients)
	p.Patients = slices.Compact(p.Patients)
	return p, mentions
}

func (r *Resource) address() Address { return Address{r.kind, r.id} }

// eventID is the same for two AuditEvents of which the same is kept.
func (r *Resource) eventID() string {
	nameless := *r
	nameless.id, nameless.url = "", ""
	return contentID(packed(&nameless))
}

func (r *Resource) appendPatients(patients []string) []string {
	var refs []ref
	if r.IsRecord() || r.kind == encounter && !r.written.IsZero() {
		refs = []ref{r.first(asSubject)}
	} else if r.kind == auditEvent {
		refs = r.targets
	}
	for _, f := range refs {
		if f.kind == patient && (f.form == byID || f.form == byIdentifier && f.system == "") {
			patients = append(patients, f.value)
		}
	}
	return patients
}

// Write appends the publication.
func (p *Publication) Write(w *pack.Writer) {
	p.Address.Write(w)
	versions.WriteStamp(w, p.Stamp)
	w.Texts(p.Patients)
	w.Bool(p.inherited)
	w.Len(len(p.versions))
	for _, v := range p.versions {
		w.Int(v.made.Micros)
		w.Int(v.made.Rank)
		w.Bool(v.deletion)
		w.Text(v.content)
	}
}

// ReadPublication takes what [Publication.Write] appended, and shares its memory.
func ReadPublication(r *pack.Reader) Publication {
	p := Publication{Address: ReadAddress(r), Stamp: versions.ReadStamp(r), Patients: r.Texts(nil), inherited: r.Bool()}
	for range r.Len() {
		p.versions = append(p.versions, packedVersion{versions.Made{Micros: r.Int(), Rank: r.Int()}, r.Bool(), r.Text()})
	}
	if len(p.versions) == 0 {
		r.Fail()
	}
	return p
}
