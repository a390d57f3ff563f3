package fhir

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A Resource is the part of a FHIR resource that Credence uses. It marshals to
// FHIR JSON with those elements alone, which [Decode] reads back to the same.
type Resource struct {
	kind, id    string
	url         string // its Bundle entry's fullUrl, where the id does not imply it
	server      string // see [Resource.Server]; it is not stored with the resource
	name        string // of a Practitioner or an Organization, or an Encounter's department
	made        versions.Made
	written     time.Time // when a record or a verifier's Provenance was, if it says
	ended       time.Time // of an Encounter, which began when written says
	restricted  bool      // it has a label that keeps it from proxies
	version     string    // a record's meta.versionId, which a Provenance may target
	withdrawn   bool      // entered in error, or deleted
	status      string    // of a record that does not assert what its code says
	secondHand  bool      // a record of what somebody else said or did
	bulk        bool      // a Provenance with more than fewTargets
	identifiers []identifier
	links       []link
	concepts    []concept   // the code, which may be empty, then the components' codes
	contained   []*Resource // by id
	reading     *reading    // of an AuditEvent
	targets     []ref       // of a Provenance, or an AuditEvent's patients and data
	earlier     []*Resource // other versions from the same Bundle, oldest first
}

// A link is a reference and the part that it plays in its resource.
type link struct {
	role role
	ref
}

// The values of a role are stored.
type role byte

const (
	asSubject role = iota
	asEncounter
	asMedication
	asAsserter // or any other source of the information
	asActor    // performer, requester, participant, author, reader, or a role's practitioner
	asRecorder
	asOrganization
	asAttachment // the Binary that holds a document's content
	asRequestor  // of an AuditEvent, where that is not its reader
	asSender     // the person who made a disclosure
	asReplaced   // by this Patient
	asSurvivor   // the Patient that has replaced this one
	asVerifier
	asParticipant // of an Encounter, who is not taken for the author of its records
)

// Type returns [schemas.TypeFHIR].
func (*Resource) Type() schemas.Type { return schemas.TypeFHIR }

// IsRecord reports whether the resource asks for a verdict.
func (r *Resource) IsRecord() bool { return isRecord(r.kind) }

// Dated returns the time of an AuditEvent, or when another resource was last
// updated. It is the zero time if the resource does not say.
func (r *Resource) Dated() time.Time {
	if r.reading == nil {
		return r.made.Time()
	}
	return r.reading.time
}

// Patient returns the patient that the resource names, as it names them, or "".
// It suits a Kafka key; only a [Linker] knows the id under which results appear.
func (r *Resource) Patient() string {
	if r.kind == patient {
		return r.id
	}
	for f := range r.refs() {
		if f.kind == patient && f.value != "" && f.form != byContainedID {
			return f.value
		}
	}
	return ""
}

// Key returns Type/id. A resource that came with no id has one made from its content.
func (r *Resource) Key() string { return r.kind + "/" + r.id }

func (r *Resource) add(as role, f ref) {
	if f != (ref{}) {
		r.links = append(r.links, link{as, f})
	}
}

// first returns the first reference in a role, or the zero ref.
func (r *Resource) first(as role) ref {
	for _, l := range r.links {
		if l.role == as {
			return l.ref
		}
	}
	return ref{}
}

// all yields the references in a role.
func (r *Resource) all(as role) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for _, l := range r.links {
			if l.role == as && !yield(l.ref) {
				return
			}
		}
	}
}

// references returns the references in a role as JSON.
func (r *Resource) references(as role) (list []referenceJSON) {
	for f := range r.all(as) {
		list = append(list, *f.json())
	}
	return list
}

// versions returns the earlier versions that the resource carries, and then itself.
func (r *Resource) versions() []*Resource { return append(slices.Clip(r.earlier), r) }

// refs yields every reference of the resource itself, for reading or changing.
func (r *Resource) refs() iter.Seq[*ref] {
	return func(yield func(*ref) bool) {
		for i := range r.links {
			if !yield(&r.links[i].ref) {
				return
			}
		}
		for i := range r.targets {
			if !yield(&r.targets[i]) {
				return
			}
		}
	}
}

// family yields the resource and those that it contains.
func (r *Resource) family() iter.Seq[*Resource] {
	return func(yield func(*Resource) bool) {
		if !yield(r) {
			return
		}
		for _, c := range r.contained {
			if !yield(c) {
				return
			}
		}
	}
}

// inner returns the contained resource with an id, or nil.
func (r *Resource) inner(id string) *Resource {
	i, ok := slices.BinarySearchFunc(r.contained, id, func(c *Resource, id string) int { return strings.Compare(c.id, id) })
	if !ok {
		return nil
	}
	return r.contained[i]
}

// Validate holds the resource to the limits on input.
func (r *Resource) Validate() error {
	if r.kind == "" {
		return schemas.Refusal(schemas.CauseMissing, "the FHIR resource has no resourceType")
	}
	for m := range r.family() {
		switch longest, most := m.extent(r); {
		case longest > schemas.MaxNameBytes:
			return schemas.Refusal(schemas.CauseLimit, "%s has an id or name over the limit of %d bytes", r.kind, schemas.MaxNameBytes)
		case most > schemas.MaxItems:
			return schemas.Refusal(schemas.CauseLimit, "%s has a list over the limit of %d items", r.kind, schemas.MaxItems)
		}
	}
	return nil
}

// extent returns the lengths of the longest id or name, as results would spell
// it, and of the longest list. A Provenance's targets and a Group's members are not
// counted: a lifetime's chart or a cohort has more than any limit, and each costs little.
func (r *Resource) extent(container *Resource) (longest, most int) {
	longest = max(len(r.kind)+1+len(r.id), len(r.url), len(r.name), len(r.version))
	if most = max(len(r.identifiers), len(r.concepts), len(r.contained)); len(r.links) > most && !isOwned(r.kind) {
		most = len(r.links)
	}
	for f := range r.refs() {
		longest = max(longest, f.size(), len(f.kind), len(f.display), len(f.version))
		if f.form == byContainedID {
			longest = max(longest, len(container.Key())+1+len(f.value))
		}
	}
	for _, id := range r.identifiers {
		longest = max(longest, id.size())
	}
	for _, c := range r.concepts {
		longest, most = max(longest, len(c.text)), max(most, len(c.codings))
		for _, coding := range c.codings {
			longest = max(longest, coding.size())
		}
	}
	if r.reading != nil {
		longest, most = max(longest, len(r.reading.request)), max(most, len(r.targets), len(r.reading.codes))
		for _, code := range r.reading.codes {
			longest = max(longest, code.size())
		}
	}
	return longest, most
}
