package fhir

import (
	"cmp"
	"iter"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// Options say how references become ids. They apply to what is linked, never to
// how a resource is stored, so they may change from one run to the next.
type Options struct {
	BareSystems []string `name:"bare-systems" default:"http://hl7.org/fhir/sid/us-npi" help:"FHIR identifier systems whose value is an id by itself, without 'system|' before it."`
	// PatientSystems apply as a Patient is read, so a change needs the Patients sent again.
	PatientSystems []string `name:"patient-systems" json:",omitempty" placeholder:"SYSTEM" help:"FHIR identifier systems, such as that of record numbers, whose values are further ids of the Patient that has them. Other identifiers of patients are not kept."`
}

// DefaultOptions lets the US National Provider Identifier stand alone.
func DefaultOptions() Options { return Options{BareSystems: []string{npiSystem}} }

// IsBare reports whether a system is among the BareSystems.
func (o Options) IsBare(system string) bool { return slices.Contains(o.BareSystems, system) }

// A Linker follows the references of one resource at a time. It learns of others
// through its two functions alone, so their calls show all that the outcome depends on.
type Linker struct {
	Find   func(Name) *Listing // which is never nil
	IsBare func(system string) bool

	err error
}

// Links are what follows from a record, an AuditEvent or an Encounter.
type Links struct {
	Records   []Record
	Sightings []*Sighting
	// Encounters each replace the one given before under the same patient and id.
	Encounters []schemas.Encounter
	Published  int64 // when the Encounter's present version first was, in Unix milliseconds
	// Orphan says that a record is about no patient, or that a read may be missing from somebody's audit.
	Orphan bool
}

// Patients yields whom the links are for.
func (links Links) Patients() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range links.Records {
			if !yield(links.Records[i].Patient) {
				return
			}
		}
		for i := range links.Encounters {
			if !yield(links.Encounters[i].Patient) {
				return
			}
		}
		for _, s := range links.Sightings {
			if !yield(s.Patient) {
				return
			}
		}
	}
}

// Link returns something for each patient of a resource, and its removal for each
// of the former patients who is none now.
func (l *Linker) Link(v *Versions, former []string) (links Links, err error) {
	l.err = nil
	switch r := l.open(v); {
	case v == nil:
	case v.Type == encounter:
		if links = l.linkEncounter(r, v.ID, former); r != nil {
			links.Published = v.winner().First.Millis
		}
	case r == nil && v.IsRecord():
		links = l.linkRecord(deletion(v.Type, v.ID), v, former)
	case r == nil:
		links.Sightings = goneSightings(v.ID, &v.trace, former)
	case r.IsRecord():
		links = l.linkRecord(r, v, former)
	case r.kind == auditEvent:
		links = l.linkEvent(r, v.winner().Inherited, former)
	}
	return links, l.err
}

// open returns the resource as it stands, or nil if there is none.
func (l *Linker) open(v *Versions) *Resource {
	if !v.exists() {
		return nil
	}
	r, err := v.resource()
	l.err = cmp.Or(l.err, err)
	return r
}

func (l *Linker) at(a Address) *Versions {
	return l.Find(Name{Value: a.ID, Type: a.Type}).Resource(a.Type)
}

func (l *Linker) plain(id identifier) identifier { return id.plain(l.IsBare) }

// follow returns the target of a reference in container, or nil if it has not
// come or is ambiguous. The target's own references start from within.
func (l *Linker) follow(f ref, container *Resource) (target, within *Resource) {
	if f.form == byContainedID {
		target, within = container.inner(f.value), container
	} else {
		target = l.locate(f)
		within = target
	}
	if target == nil || f.kind != "" && f.kind != target.kind {
		return nil, nil
	}
	return target, within
}

func (l *Linker) locate(f ref) *Resource {
	switch f.form {
	case byID, byURL:
		if r := l.open(l.at(Address{f.kind, f.value})); r != nil || f.form == byID {
			return r
		}
		return l.soleClaimant(urlAlias(f.value))
	case byIdentifier:
		kinds := []string{f.kind}
		if f.kind == "" && f.system == "" {
			kinds = []string{practitioner} // a bare user id may equal any organisation's id by chance
		} else if f.kind == "" {
			kinds = []string{practitioner, practitionerRole, organization}
		}
		for _, kind := range kinds {
			if r := l.soleClaimant(alias{kind, l.plain(f.identifier)}); r != nil {
				return r
			}
		}
	case byNothing, byContainedID:
	}
	return nil
}

// soleClaimant returns the resource that has an alias, unless there are none or several.
func (l *Linker) soleClaimant(a alias) (found *Resource) {
	name := Name{Value: a.value, Type: a.kind}
	listing := l.Find(name)
	from, to := listing.mentionsOf(name)
	if to-from == maxMentions {
		return nil
	}
	for _, m := range listing.mentions[from:to] {
		r := l.open(l.at(m.By))
		if r == nil || !slices.ContainsFunc(r.aliases(), func(own alias) bool { return own.value == a.value && own.plain(l.IsBare) == a }) {
			continue
		}
		if found != nil {
			return nil
		}
		found = r
	}
	return found
}

// targeting yields the Provenances that target a record by its id or its fullUrl. One that
// names a version applies to that version, and to a record that gives none.
func (l *Linker) targeting(record *Resource, value string) iter.Seq[*Resource] {
	applies := func(f ref) bool {
		return (f.kind == "" || f.kind == record.kind) && (f.version == "" || value == record.id && (record.version == "" || f.version == record.version))
	}
	return func(yield func(*Resource) bool) {
		if value == "" {
			return
		}
		name := Name{value, record.kind, true}
		for _, m := range l.Find(name).mentions {
			if !name.Covers(m.Name) {
				continue
			}
			v := l.at(m.By)
			if p := l.open(v); p != nil && slices.ContainsFunc(v.targetsAt(value), applies) && !yield(p) {
				return
			}
		}
	}
}

// targetsAt spares each of the thousands of targets of an open Provenance a pass over the others.
func (v *Versions) targetsAt(value string) []ref {
	if v.targets == nil {
		v.targets = make(map[string][]ref, len(v.current.targets))
		for _, f := range v.current.targets {
			v.targets[f.value] = append(v.targets[f.value], f)
		}
	}
	return v.targets[value]
}

// patientID returns the id of the patient that f refers to, or "".
func (l *Linker) patientID(f ref, container *Resource) string {
	switch f.form {
	case byContainedID:
		if target, _ := l.follow(f, container); target == nil {
			return ""
		}
		return container.Key() + "#" + f.value
	case byURL:
		if target, _ := l.follow(f, container); target != nil {
			return target.id
		}
	default:
	}
	return l.plain(f.identifier).String()
}
