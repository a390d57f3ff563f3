package fhir

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
)

// A Forgetter takes out of resources what was erased or has expired.
type Forgetter struct {
	Policy  *erasure.Policy
	Options Options
	// Unneeded says that the resources have been linked, and that no other refers to them. Only then
	// does an Encounter or the like expire, or a resource with no patient, who might be under a hold.
	Unneeded bool

	dropped []Mention // of the versions that it has dropped or changed
}

// Publication drops or cuts down the versions that are forgotten, and reports whether it has cut
// any down, and whether any is left. Linked are the patients whom linking has found for the resource so far.
func (fg *Forgetter) Publication(p *Publication, linked []string) (cut, left bool, err error) {
	kept := p.versions[:0]
	for _, v := range p.versions {
		before := v.content
		if v.content, err = fg.content(v.content, v.made, p.Stamp.Millis, nil); err != nil {
			return false, false, err
		}
		if cut = cut || v.content != before; v.content == "" && fg.isAnothers(p.Address, linked) {
			v.content, v.deletion = string(packed(deletion(p.Type, p.ID))), true
		}
		if v.content != "" {
			kept = append(kept, v)
		}
	}
	p.versions = kept
	return cut, len(kept) > 0, nil
}

// Listing does the same for what is stored. Linked returns the patients whom linking has found for a type.
// A resource of which nothing is left goes, with its deletions.
func (fg *Forgetter) Listing(l *Listing, linked func(kind string) []string) (changed bool, err error) {
	kept := l.resources[:0]
	for _, v := range l.resources {
		contents, cut := v.contents[:0], false
		for _, each := range v.contents {
			before := each.Content
			if each.Content, err = fg.content(before, each.Made, each.First.Millis, linked(v.Type)); err != nil {
				return false, err
			}
			if cut = cut || each.Content != before; each.Content != "" {
				contents = append(contents, each)
			} else if fg.isAnothers(v.Address, linked(v.Type)) {
				each.Content = string(packed(deletion(v.Type, v.ID)))
				v.add(each, true)
			}
		}
		// Of a resource that was undone, or only ever deleted, there is just the address.
		bare := !cut && len(contents) == 0 && fg.forgetsAddress(v, linked(v.Type))
		if changed = changed || cut || bare; len(contents) == 0 && (cut || bare) {
			l.mentions = slices.DeleteFunc(l.mentions, func(m Mention) bool { return m.Targeted && m.Type == v.Type })
			continue
		}
		if cut {
			*v = Versions{Address: v.Address, last: v.last, history: history{contents.Settle(), v.deletions}}
		}
		kept = append(kept, v)
	}
	l.resources = kept
	return changed, nil
}

// isAnothers reports whether a record has a version for a patient who was not erased. It may have been
// misfiled under them. So an erased version becomes a deletion, or the one that it corrected would return.
func (fg *Forgetter) isAnothers(a Address, linked []string) bool {
	return a.IsRecord() && fg.Policy.Erases() && slices.ContainsFunc(linked, func(id string) bool { return !fg.Policy.Horizon(erasure.Records, id).Erased() })
}

func (fg *Forgetter) forgetsAddress(v *Versions, linked []string) bool {
	kind := erasure.Records
	switch v.Type {
	case patient:
		linked = []string{v.ID}
	case auditEvent:
		kind = erasure.Accesses
	}
	return len(linked) > 0 && !slices.ContainsFunc(linked, func(id string) bool { return !fg.Policy.Horizon(kind, id).Erased() })
}

// TakeDropped returns the mentions that the versions made which it has dropped since the last call.
func (fg *Forgetter) TakeDropped() (mentions []Mention) {
	mentions, fg.dropped = fg.dropped, nil
	return mentions
}

// content returns what is left of one version, which is "" if nothing is.
func (fg *Forgetter) content(content string, made versions.Made, published int64, linked []string) (string, error) {
	in := unpacker{Reader: pack.NewReader(content)}
	r := in.resource()
	if err := in.Err(); err != nil {
		return "", fmt.Errorf("read a stored FHIR resource: %w", err)
	}
	r.made = made
	mentions := r.appendMentions(nil)
	left, changed := fg.cutDown(r, published, linked)
	if !changed {
		return content, nil
	}
	if fg.dropped = append(fg.dropped, mentions...); left == nil {
		return "", nil
	}
	return string(packed(left)), nil
}

func (fg *Forgetter) cutDown(r *Resource, published int64, linked []string) (left *Resource, changed bool) {
	forgets := func(kind erasure.Kind, patient string) bool {
		h := fg.Policy.Horizon(kind, patient)
		if !fg.Unneeded && r.kind != auditEvent && slices.Contains(supportingKinds, r.kind) {
			h = h.OfErasure()
		}
		return h.Forgets(r.happened(), published)
	}
	forgetsRef := func(kind erasure.Kind, f ref) bool {
		switch {
		case f.kind != patient || f.value == "":
			return false
		case f.form == byContainedID:
			return forgets(kind, r.Key()+"#"+f.value)
		}
		return forgets(kind, f.identifier.plain(fg.Options.IsBare).String())
	}
	nobodys := fg.Unneeded && linked == nil && r.Patient() == ""
	switch r.kind {
	case patient:
		return r.withoutIDs(func(id string) bool { return forgets(erasure.Identity, id) })
	case provenance: // which is a patient's if it targets them
		if slices.ContainsFunc(r.targets, func(f ref) bool {
			return f.mayBePatient() && fg.Policy.Horizon(erasure.Identity, f.identifier.plain(fg.Options.IsBare).String()).Forgets(r.happened(), published)
		}) {
			return nil, true
		}
	case auditEvent:
		if nobodys {
			linked = []string{""} // which only retention applies to
		}
		lost := len(linked) > 0 && !slices.ContainsFunc(linked, func(id string) bool { return !forgets(erasure.Accesses, id) })
		return r.withoutReadsOf(func(f ref) bool { return forgetsRef(erasure.Accesses, f) }, lost)
	}

	if nobodys && isRecord(r.kind) && forgets(erasure.Records, "") {
		return nil, true
	}
	subjects := slices.DeleteFunc(slices.Clone(r.links), func(l link) bool { return l.role != asSubject })
	forgotten := func(l link) bool { return l.role == asSubject && forgetsRef(erasure.Records, l.ref) }
	if !slices.ContainsFunc(subjects, forgotten) {
		return r, false
	}
	// While a patient's log is kept, a read that names only the resource must still find them.
	unlogged := func(l link) bool { return forgotten(l) && forgetsRef(erasure.Accesses, l.ref) }
	if subjects = slices.DeleteFunc(subjects, unlogged); len(subjects) == 0 {
		return nil, true
	}
	if isOwned(r.kind) { // which may be several patients', and says nothing else
		r.links = subjects
		return r, true
	}
	stub := deletion(r.kind, r.id)
	stub.links = subjects
	return stub, true
}

// withoutIDs cuts down a Patient.
func (r *Resource) withoutIDs(forgets func(id string) bool) (left *Resource, changed bool) {
	if forgets(r.id) {
		return nil, true
	}
	before := len(r.links) + len(r.identifiers)
	r.links = slices.DeleteFunc(r.links, func(l link) bool { return forgets(l.String()) })
	r.identifiers = slices.DeleteFunc(r.identifiers, func(id identifier) bool { return forgets(id.String()) || forgets(id.value) })
	return r, len(r.links)+len(r.identifiers) < before
}

// withoutReadsOf cuts down an AuditEvent. Lost says that all whom linking has found are forgotten.
func (r *Resource) withoutReadsOf(forgets func(ref) bool, lost bool) (left *Resource, changed bool) {
	before := len(r.targets)
	if r.targets = slices.DeleteFunc(r.targets, forgets); lost || len(r.targets) == 0 && before > 0 {
		return nil, true
	}
	changed = len(r.targets) < before
	for i, l := range r.links {
		if forgets(l.ref) { // a patient who read somebody else's data
			r.links[i].ref, changed = ref{kind: patient}, true
		}
	}
	return r, changed
}

// happened returns the date that erasure and retention go by, or the zero time.
func (r *Resource) happened() time.Time { return cmp.Or(r.written, r.Dated()) }

// Remove drops the resource of a type.
func (l *Listing) Remove(kind string) {
	l.resources = slices.DeleteFunc(l.resources, func(v *Versions) bool { return v.Type == kind })
}

// Unmention takes a mention back, and reports whether it was there.
func (l *Listing) Unmention(m Mention) bool {
	at, known := slices.BinarySearchFunc(l.mentions, m, Mention.compare)
	if known {
		l.mentions = slices.Delete(l.mentions, at, at+1)
	}
	return known
}

// Empty reports whether nothing goes by the listing's value.
func (l *Listing) Empty() bool { return len(l.resources)+len(l.mentions) == 0 }

// Forgotten reports whether the sighting is from before a horizon.
func (s *Sighting) Forgotten(h erasure.Horizon) bool { return h.Forgets(s.time, 0) }

// Forget drops the sightings from before a horizon.
func (g *Group) Forget(h erasure.Horizon) {
	g.sightings = slices.DeleteFunc(g.sightings, func(s *Sighting) bool { return s.Forgotten(h) })
}
