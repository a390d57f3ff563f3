package fhir

import "slices"

// prune drops what the references of r turned out to have no need of, once a
// Bundle has told the types of their targets.
func (r *Resource) prune() {
	for m := range r.family() {
		if m.kind == auditEvent {
			m.pruneTargets()
		} else {
			m.pruneLinks()
		}
	}
	if r.isDeletion() {
		made, server := r.made, r.server
		*r = *deletion(r.kind, r.id)
		r.made, r.server = made, server
	}
	if r.server != "" && !r.hasLocalIDs() {
		r.server = ""
	}
}

// pruneLinks also drops which patient or relative wrote something.
func (r *Resource) pruneLinks() {
	r.targets = slices.DeleteFunc(r.targets, func(f ref) bool { return f.form == byNothing })
	if r.links = slices.DeleteFunc(r.links, func(l link) bool { return !l.fits() }); len(r.links) == 0 {
		r.links = nil
	}
	for i, l := range r.links {
		if isLay(l.kind) && l.role != asSubject && r.kind != patient {
			r.links[i].ref = ref{kind: l.kind}
		}
	}
}

// fits reports whether the link's target is of a type that is of use in its role.
func (l link) fits() bool {
	switch l.role {
	case asSubject:
		return l.kind == patient && l.form != byNothing
	case asEncounter:
		return l.kind == encounter && l.form != byNothing
	case asMedication:
		return l.kind == medication
	case asOrganization:
		return l.kind == organization
	case asAttachment:
		return l.kind == binary
	default:
		return l.kind == "" && l.ref != ref{} || l.kind == practitioner || l.kind == practitionerRole || l.kind == organization || isLay(l.kind)
	}
}

// pruneTargets leaves an AuditEvent the targets that may lead to a patient, in
// one order, so that two logs of the same access come out equal.
func (r *Resource) pruneTargets() {
	if r.reading == nil {
		return
	}
	r.targets = slices.DeleteFunc(r.targets, func(f ref) bool {
		r.reading.unnamed = r.reading.unnamed || f.form == byNothing && !impersonalKinds[f.kind]
		return f.form == byNothing || impersonalKinds[f.kind]
	})
	if r.targets = distinct(r.targets); len(r.targets) == 0 {
		r.reading.codes = nil
	}
}

// matters reports whether an AuditEvent may lead to a patient, or is a read to
// count for want of one.
func (r *Resource) matters() bool {
	return r.reading != nil && (len(r.targets) > 0 || r.reading.unnamed && r.reading.revealed())
}
