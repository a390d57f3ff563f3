package fhir

import (
	"cmp"
	"iter"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// Authors are the practitioners, or the providers, that may have written a
// record. Of several the weakest decides. With none, From is empty.
type Authors struct {
	From       schemas.Attribution
	Candidates []Author // by id
}

// An Author with no ID is a display name alone, which matches no evidence.
type Author struct{ ID, Name string }

// A credit is whom one group of references names.
type credit struct {
	practitioners, providers []Author
	lay                      bool // it names a patient or a relative
	layInformant             bool // such a person told them what they wrote
}

// An attribution takes credits in order of rank and keeps, for each kind of
// agent, the first that names one.
type attribution struct {
	practitioners, providers Authors
	secondHand               bool // so nobody whom a later credit names is its practitioner
}

func (a *attribution) consider(from schemas.Attribution, c credit) {
	if a.practitioners.From == "" && !a.secondHand {
		a.practitioners = authorsOf(from, c.practitioners)
		a.secondHand = c.lay && len(c.practitioners) == 0 && from != schemas.FromEncounter
	}
	if a.providers.From == "" {
		a.providers = authorsOf(from, c.providers)
	}
}

func (a *attribution) complete() bool {
	return a.providers.From != "" && (a.practitioners.From != "" || a.secondHand)
}

func authorsOf(from schemas.Attribution, candidates []Author) Authors {
	if len(candidates) == 0 {
		return Authors{}
	}
	slices.SortFunc(candidates, func(a, b Author) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.Name, a.Name)) })
	return Authors{from, slices.CompactFunc(candidates, func(a, b Author) bool { return a == b || a.ID != "" && a.ID == b.ID })}
}

// attribute works out who wrote a record.
func (l *Linker) attribute(r *Resource) (a attribution) {
	sources := l.credit(credit{}, r, asAsserter, r)
	few, bulk := l.provenances(r)
	a.secondHand = sources.lay || few.layInformant
	if r.secondHand && !a.secondHand { // only a practitioner who is named as the source stands for it
		a.practitioners, a.secondHand = authorsOf(schemas.FromResource, slices.Clone(sources.practitioners)), true
	}
	a.consider(schemas.FromResource, l.credit(sources, r, asActor, r))
	a.consider(schemas.FromResource, l.credit(credit{}, r, asRecorder, r))
	a.consider(schemas.FromProvenance, few)
	if a.complete() {
		return a
	}
	if visit, within := l.follow(r.first(asEncounter), r); visit != nil && !visit.withdrawn {
		owner := l.patientID(visit.first(asSubject), within)
		foreign := owner != "" && owner != l.patientID(r.first(asSubject), r)
		// A participant's role supplies the provider only if serviceProvider does not.
		for _, as := range []role{asOrganization, asActor} {
			c := l.credit(credit{}, visit, as, within)
			if foreign { // as a mother's is to her newborn's records
				c.practitioners, c.providers = withoutNames(c.practitioners), withoutNames(c.providers)
			}
			a.consider(schemas.FromEncounter, c)
		}
	}
	a.consider(schemas.FromResource, l.credit(credit{}, r, asOrganization, r))
	a.consider(schemas.FromBulkProvenance, bulk)
	return a
}

// provenances returns whom the Provenances of r credit: those with few
// targets, and those with many.
func (l *Linker) provenances(r *Resource) (few, bulk credit) {
	for p, container := range l.provenancesOf(r) {
		if p.bulk && container != r {
			bulk = l.credit(bulk, p, asActor, p)
			continue
		}
		few = l.credit(few, p, asActor, container)
		few.layInformant = few.layInformant || l.credit(credit{}, p, asAsserter, container).lay
	}
	return few, bulk
}

// provenancesOf yields each Provenance that targets r, with the resource that its references start from.
func (l *Linker) provenancesOf(r *Resource) iter.Seq2[*Resource, *Resource] {
	return func(yield func(p, container *Resource) bool) {
		for _, c := range r.contained {
			if c.kind == provenance && slices.ContainsFunc(c.targets, func(f ref) bool { return f.form == byContainedID && f.value == "" }) && !yield(c, r) {
				return
			}
		}
		for _, value := range [...]string{r.id, r.url} {
			for p := range l.targeting(r, value) {
				if !yield(p, p) {
					return
				}
			}
		}
	}
}

// withoutNames keeps the ids of authors, and none of the text that came with them.
func withoutNames(authors []Author) (ids []Author) {
	for _, who := range authors {
		if who.ID != "" {
			ids = append(ids, Author{ID: who.ID})
		}
	}
	return ids
}

// credit adds to c those whom r names in a role.
func (l *Linker) credit(c credit, r *Resource, as role, container *Resource) credit {
	for f := range r.all(as) {
		l.creditOne(&c, f, container)
	}
	return c
}

// selfContained reports whether f gives an agent's id, kind and name, so that
// the agent's own resource has nothing to add.
func (f ref) selfContained() bool {
	return (f.kind == practitioner || f.kind == organization) && f.display != "" && (f.form == byID || f.form == byIdentifier)
}

func (l *Linker) creditOne(c *credit, f ref, container *Resource) {
	kind, who := f.kind, Author{Name: f.display}
	if f.form != byContainedID {
		who.ID = l.plain(f.identifier).String()
	}
	var target, within *Resource
	if !f.selfContained() && !isLay(kind) {
		target, within = l.follow(f, container)
	}
	if target != nil {
		kind, who.Name = target.kind, cmp.Or(f.display, target.name)
		switch f.form {
		case byURL:
			who.ID = target.id
		case byContainedID:
			who.ID = l.outsideID(target)
		}
	}

	switch {
	case isLay(kind):
		c.lay = true
	case kind == practitionerRole && target != nil && !target.withdrawn:
		if holder := target.first(asActor); holder.kind == practitioner {
			before := len(c.practitioners)
			if l.creditOne(c, holder, within); len(c.practitioners) > before {
				c.practitioners[before].Name = cmp.Or(c.practitioners[before].Name, f.display)
			}
		}
		if employer := target.first(asOrganization); employer.kind == organization {
			l.creditOne(c, employer, within)
		}
	case who == Author{}:
	case kind == organization:
		c.providers = append(c.providers, who)
	case kind == practitionerRole && (f.form == byID || f.form == byURL):
		// The role has not come, or is deleted. Its id must not pass for the Practitioner's with the same id.
		c.practitioners = append(c.practitioners, Author{practitionerRole + "/" + who.ID, who.Name})
	case kind == practitioner, kind == practitionerRole, kind == "" && !f.mayBePatient():
		c.practitioners = append(c.practitioners, who)
	}
}

// outsideID returns the id by which evidence may know a contained agent: an
// identifier that stands alone, else the first, else "".
func (l *Linker) outsideID(agent *Resource) string {
	for _, id := range agent.identifiers {
		if id.system != "" && l.IsBare(id.system) {
			return id.value
		}
	}
	if len(agent.identifiers) > 0 {
		return agent.identifiers[0].String()
	}
	return ""
}
