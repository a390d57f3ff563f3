package fhir

import "github.com/credence-health/credence/internal/pack"

// Pack appends the resource in the form that [Graph.Put] reads. No setting
// affects that form, so it can be stored.
func (r *Resource) Pack(w *pack.Writer) { packer{Writer: w}.resource(r) }

// A packer writes resources. Given symbols, it writes each string as its number there.
type packer struct {
	*pack.Writer
	symbols *pack.Table
}

func (p packer) text(s string) {
	switch {
	case p.symbols == nil || s == "":
		p.Text(s)
	default:
		n, _ := p.symbols.Add(s)
		p.Uint(uint64(n) + 1)
	}
}

// Bits that say which of a resource's rarer parts follow.
const (
	isWithdrawn = 1 << iota
	isBulk
	hasNames
	hasContained
	hasReading
)

func bit(set bool, value byte) byte {
	if set {
		return value
	}
	return 0
}

func (p packer) resource(r *Resource) {
	p.text(r.kind)
	p.text(r.id)
	named := r.url != "" || r.name != "" || len(r.identifiers) > 0
	p.Byte(bit(r.withdrawn, isWithdrawn) | bit(r.bulk, isBulk) | bit(named, hasNames) |
		bit(len(r.contained) > 0, hasContained) | bit(r.reading != nil, hasReading))
	if named {
		p.text(r.url)
		p.text(r.name)
		p.identifiers(r.identifiers)
	}
	p.Len(len(r.links))
	for _, l := range r.links {
		p.Byte(byte(l.role))
		p.ref(l.ref)
	}
	p.Len(len(r.concepts))
	for _, c := range r.concepts {
		p.text(c.text)
		p.Len(len(c.codings))
		for _, coding := range c.codings {
			p.identifier(coding.identifier)
			p.text(coding.display)
		}
	}
	if len(r.contained) > 0 {
		p.Len(len(r.contained))
		for _, c := range r.contained {
			p.resource(c)
		}
	}
	if a := r.reading; a != nil {
		p.Time(a.time)
		p.text(a.verb)
		p.text(a.request)
		p.identifiers(a.codes)
		p.Bool(a.unnamed)
	}
	p.Len(len(r.targets))
	for _, f := range r.targets {
		p.ref(f)
	}
}

func (p packer) ref(f ref) {
	p.Byte(byte(f.form))
	p.text(f.kind)
	p.identifier(f.identifier)
	p.text(f.display)
}

func (p packer) identifier(id identifier) {
	p.text(id.system)
	p.text(id.value)
}

func (p packer) identifiers(ids []identifier) {
	p.Len(len(ids))
	for _, id := range ids {
		p.identifier(id)
	}
}

// An unpacker reads what a packer with the same symbols wrote.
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

func (u unpacker) resource() *Resource { return u.withTargets(u.head(true)) }

// head reads all but the targets. They come last so that each of a Provenance's
// thousands of targets can learn its author without reading the others.
func (u unpacker) head(mayContain bool) *Resource {
	r := &Resource{kind: u.text(), id: u.text()}
	flags := u.Byte()
	r.withdrawn, r.bulk = flags&isWithdrawn != 0, flags&isBulk != 0
	if flags&hasNames != 0 {
		r.url, r.name, r.identifiers = u.text(), u.text(), u.identifiers()
	}
	r.links = sized[link](u)
	for i := range r.links {
		r.links[i] = link{role(u.Byte()), u.ref()}
	}
	r.concepts = sized[concept](u)
	for i := range r.concepts {
		c := concept{text: u.text(), codings: sized[coding](u)}
		for j := range c.codings {
			c.codings[j] = coding{u.identifier(), u.text()}
		}
		r.concepts[i] = c
	}
	if flags&hasContained != 0 && mayContain {
		for n := u.Len(); n > 0 && u.More(); n-- {
			r.contained = append(r.contained, u.withTargets(u.head(false)))
		}
	}
	if flags&hasReading != 0 {
		r.reading = &reading{time: u.Time(), verb: u.text(), request: u.text(), codes: u.identifiers(), unnamed: u.Bool()}
	}
	coded := r.IsRecord() || r.kind == medication
	if !usable(r.kind) || r.id == "" || coded != (len(r.concepts) > 0) || (r.kind == auditEvent) != (r.reading != nil) {
		u.Fail()
	}
	return r
}

func (u unpacker) withTargets(r *Resource) *Resource {
	r.targets = sized[ref](u)
	for i := range r.targets {
		r.targets[i] = u.ref()
	}
	return r
}

// sized reads a count and returns a list of that length.
func sized[T any](u unpacker) []T {
	if n := u.Len(); n > 0 {
		return make([]T, n)
	}
	return nil
}

func (u unpacker) ref() ref {
	return ref{form: form(u.Byte()), kind: u.text(), identifier: u.identifier(), display: u.text()}
}

func (u unpacker) identifier() identifier { return identifier{u.text(), u.text()} }

func (u unpacker) identifiers() []identifier {
	ids := sized[identifier](u)
	for i := range ids {
		ids[i] = u.identifier()
	}
	return ids
}
