package fhir

import (
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// format2 begins a packed resource and a part of a saved graph. Format 1 began
// both with a string that is not empty, and so never with a zero.
const format2 = "\x00\x02"

// takeFormat2 reads that mark, if it comes next.
func takeFormat2(in *pack.Reader) bool {
	ahead := *in
	if ahead.Byte() != format2[0] || ahead.Byte() != format2[1] {
		return false
	}
	*in = ahead
	return true
}

// Pack appends the resource in the form that [Graph.Put] reads. No setting
// affects that form, so it can be stored.
func (r *Resource) Pack(w *pack.Writer) {
	*w = append(*w, format2...)
	w.Len(len(r.earlier) + 1)
	for _, v := range r.versions() {
		w.Int(v.made.Micros)
		w.Int(v.made.Rank)
		packer{Writer: w}.resource(v)
	}
}

// unpackVersions reads what Pack wrote after its mark.
func unpackVersions(in *pack.Reader, all []*Resource) []*Resource {
	for n := in.Len(); n > 0 && in.Err() == nil; n-- {
		made := versions.Made{Micros: in.Int(), Rank: in.Int()}
		r := unpacker{Reader: in}.resource()
		r.made, all = made, append(all, r)
	}
	if len(all) == 0 {
		in.Fail()
	}
	return all
}

func packed(r *Resource) (w pack.Writer) {
	r.Pack(&w)
	return w
}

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
	isSecondHand
	hasVersion
	hasStatus
)

// Bits of a reading.
const (
	isUnnamed = 1 << iota
	isDenied
	isByProcess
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
	p.text(r.kind)
	p.text(r.id)
	named := r.url != "" || r.name != "" || len(r.identifiers) > 0
	p.Byte(bit(r.withdrawn, isWithdrawn) | bit(r.bulk, isBulk) | bit(named, hasNames) |
		bit(len(r.contained) > 0, hasContained) | bit(r.reading != nil, hasReading) |
		bit(r.secondHand, isSecondHand) | bit(r.version != "", hasVersion) | bit(r.status != "", hasStatus))
	if r.version != "" {
		p.text(r.version)
	}
	if r.status != "" {
		p.text(r.status)
	}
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
		p.text(string(a.action))
		p.text(a.request)
		p.identifiers(a.codes)
		p.Byte(bit(a.unnamed, isUnnamed) | bit(a.denied, isDenied) | bit(a.byProcess, isByProcess))
	}
	p.Len(len(r.targets))
	for _, f := range r.targets {
		p.ref(f)
	}
}

func (p packer) ref(f ref) {
	p.Byte(byte(f.form) | bit(f.version != "", refHasVersion))
	p.text(f.kind)
	p.identifier(f.identifier)
	p.text(f.display)
	if f.version != "" {
		p.text(f.version)
	}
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
	r.withdrawn, r.bulk, r.secondHand = flags&isWithdrawn != 0, flags&isBulk != 0, flags&isSecondHand != 0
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
		r.reading = &reading{time: u.Time(), action: schemas.Action(u.text()), request: u.text(), codes: u.identifiers()}
		bits := u.Byte()
		r.reading.unnamed, r.reading.denied, r.reading.byProcess = bits&isUnnamed != 0, bits&isDenied != 0, bits&isByProcess != 0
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
