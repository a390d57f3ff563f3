package fhir

import (
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// packed returns one version of a resource, without its date.
func packed(r *Resource) (w pack.Writer) {
	w = make(pack.Writer, 0, 256)
	packer{&w}.resource(r)
	return w
}

// A packer writes resources.
type packer struct{ *pack.Writer }

// Bits that say which of a resource's rarer parts follow.
const (
	isWithdrawn = 1 << iota
	isBulk      // of a Provenance; any other resource is restricted
	hasNames
	hasContained
	isDated // an AuditEvent has its reading, and any other resource a time
	isSecondHand
	hasVersion
	hasStatus
)

// Bits of a reading.
const (
	isUnnamed = 1 << iota
	isDenied
	isByProcess
	hasPurpose
)

// refHasVersion is a bit beside a reference's form.
const refHasVersion = 1 << 7

func bit(set bool, value byte) byte {
	if set {
		return value
	}
	return 0
}

func (p packer) resource(r *Resource) {
	p.Text(r.kind)
	p.Text(r.id)
	named := r.url != "" || r.name != "" || len(r.identifiers) > 0
	p.Byte(bit(r.withdrawn, isWithdrawn) | bit(r.bulk || r.restricted, isBulk) | bit(named, hasNames) |
		bit(len(r.contained) > 0, hasContained) | bit(r.reading != nil || !r.written.IsZero(), isDated) |
		bit(r.secondHand, isSecondHand) | bit(r.version != "", hasVersion) | bit(r.status != "", hasStatus))
	if r.version != "" {
		p.Text(r.version)
	}
	if r.status != "" {
		p.Text(r.status)
	}
	if named {
		p.Text(r.url)
		p.Text(r.name)
		p.identifiers(r.identifiers)
	}
	p.Len(len(r.links))
	for _, l := range r.links {
		p.Byte(byte(l.role))
		p.ref(l.ref)
	}
	p.concepts(r.concepts)
	if len(r.contained) > 0 {
		p.Len(len(r.contained))
		for _, c := range r.contained {
			p.resource(c)
		}
	}
	if a := r.reading; a != nil {
		p.Time(a.time)
		p.Text(string(a.action))
		p.Text(a.request)
		p.identifiers(a.codes)
		p.Byte(bit(a.unnamed, isUnnamed) | bit(a.denied, isDenied) | bit(a.byProcess, isByProcess) | bit(a.purpose != "", hasPurpose))
		if a.purpose != "" {
			p.Text(a.purpose)
		}
	} else if !r.written.IsZero() {
		if p.Time(r.written); r.kind == encounter {
			p.Time(r.ended)
		}
	}
	p.Len(len(r.targets))
	for _, f := range r.targets {
		p.ref(f)
	}
}

func (p packer) concepts(concepts []concept) {
	p.Len(len(concepts))
	for _, c := range concepts {
		p.Text(c.text)
		p.Len(len(c.codings))
		for _, coding := range c.codings {
			p.identifier(coding.identifier)
			p.Text(coding.display)
		}
	}
}

func (p packer) ref(f ref) {
	p.Byte(byte(f.form) | bit(f.version != "", refHasVersion))
	p.Text(f.kind)
	p.identifier(f.identifier)
	p.Text(f.display)
	if f.version != "" {
		p.Text(f.version)
	}
}

func (p packer) identifier(id identifier) {
	p.Text(id.system)
	p.Text(id.value)
}

func (p packer) identifiers(ids []identifier) {
	p.Len(len(ids))
	for _, id := range ids {
		p.identifier(id)
	}
}

// An unpacker reads what a packer wrote. A checkpoint of format 1 has each string
// as its number among some symbols.
type unpacker struct {
	*pack.Reader
	symbols *pack.Table
}

func (u unpacker) text() string {
	if u.symbols == nil {
		return u.Text()
	}
	switch n := u.Uint(); {
	case n > uint64(u.symbols.Len()):
		u.Fail()
	case n > 0:
		return u.symbols.At(uint32(n - 1))
	}
	return ""
}

func (u unpacker) resource() *Resource { return u.member(true) }

// member reads a resource or one that it contains.
func (u unpacker) member(mayContain bool) *Resource {
	r := &Resource{kind: u.text(), id: u.text()}
	flags := u.Byte()
	r.withdrawn, r.secondHand = flags&isWithdrawn != 0, flags&isSecondHand != 0
	if flags&isBulk != 0 {
		r.bulk, r.restricted = r.kind == provenance, r.kind != provenance
	}
	if flags&hasVersion != 0 {
		r.version = u.text()
	}
	if flags&hasStatus != 0 {
		r.status = u.text()
	}
	if flags&hasNames != 0 {
		r.url, r.name, r.identifiers = u.text(), u.text(), u.identifiers()
	}
	r.links = sized[link](u)
	for i := range r.links {
		r.links[i] = link{role(u.Byte()), u.ref()}
	}
	r.concepts = u.concepts()
	if flags&hasContained != 0 && mayContain {
		for n := u.Len(); n > 0 && u.More(); n-- {
			r.contained = append(r.contained, u.member(false))
		}
	}
	if flags&isDated != 0 && r.kind != auditEvent {
		if r.written = u.Time(); r.kind == encounter {
			r.ended = u.Time()
		}
	} else if flags&isDated != 0 {
		r.reading = &reading{time: u.Time(), action: schemas.Action(u.text()), request: u.text(), codes: u.identifiers()}
		bits := u.Byte()
		r.reading.unnamed, r.reading.denied, r.reading.byProcess = bits&isUnnamed != 0, bits&isDenied != 0, bits&isByProcess != 0
		if bits&hasPurpose != 0 {
			r.reading.purpose = u.text()
		}
	}
	coded := r.IsRecord() || r.kind == medication
	if !usable(r.kind) || r.id == "" || coded != (len(r.concepts) > 0) || (r.kind == auditEvent) != (r.reading != nil) {
		u.Fail()
	}
	r.targets = sized[ref](u)
	for i := range r.targets {
		r.targets[i] = u.ref()
	}
	return r
}

func (u unpacker) concepts() []concept {
	concepts := sized[concept](u)
	for i := range concepts {
		c := concept{text: u.text(), codings: sized[coding](u)}
		for j := range c.codings {
			c.codings[j] = coding{u.identifier(), u.text()}
		}
		concepts[i] = c
	}
	return concepts
}

// sized reads a count and returns a list of that length.
func sized[T any](u unpacker) []T {
	if n := u.Len(); n > 0 {
		return make([]T, n)
	}
	return nil
}

func (u unpacker) ref() ref {
	first := u.Byte()
	f := ref{form: form(first &^ refHasVersion), kind: u.text(), identifier: u.identifier(), display: u.text()}
	if first&refHasVersion != 0 {
		f.version = u.text()
	}
	return f
}

func (u unpacker) identifier() identifier { return identifier{u.text(), u.text()} }

func (u unpacker) identifiers() []identifier {
	ids := sized[identifier](u)
	for i := range ids {
		ids[i] = u.identifier()
	}
	return ids
}
