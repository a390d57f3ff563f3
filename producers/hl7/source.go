package hl7

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A source is the people or the organisation that one field names.
type source struct {
	ids  []string
	from schemas.Attribution
}

// firstOf returns the first source that names anybody.
func firstOf(sources ...source) source {
	for _, s := range sources {
		if len(s.ids) > 0 {
			return s
		}
	}
	return source{}
}

// maxAuthors is how many people one entry may name as its authors.
const maxAuthors = 10

// add stops one past the limit, which is enough to refuse the entry.
func (s *source) add(id string) {
	if id != "" && len(s.ids) <= maxAuthors && !slices.Contains(s.ids, id) {
		s.ids = append(s.ids, id)
	}
}

// sourceIn reads each repetition of a field.
func sourceIn(from schemas.Attribution, field value, idOf func(value) string) source {
	s := source{from: from}
	for v := range field.repetitions() {
		s.add(idOf(v))
	}
	return s
}

// participants reads the PRT segments that follow another, in which versions from
// 2.7 name people and organisations. A role is a code of table 0912.
type participants []segment

func participantsIn(following []segment) participants {
	n := 0
	for n < len(following) && (following[n].name() == "PRT" || following[n].name() == "NTE") {
		n++
	}
	return following[:n]
}

func (p participants) with(role string, from schemas.Attribution, field int, idOf func(value) string) source {
	s := source{from: from}
	for _, prt := range p {
		if prt.name() == "PRT" && prt.field(4).code() == role {
			for v := range prt.field(field).repetitions() {
				s.add(idOf(v))
			}
		}
	}
	return s
}

func (r *reading) peopleAs(role string, p participants) source {
	return p.with(role, "PRT-5", 5, r.person)
}

// registries give numbers that mean the same everywhere, and that evidence uses
// as they stand: the US NPI, and the CLIA numbers of laboratories.
var registries = []string{"NPI", "2.16.840.1.113883.4.6", "CLIA", "2.16.840.1.113883.4.7"}

// agentID returns the id of a practitioner or a provider, or "".
func (a Authorities) agentID(id Identifier) string {
	if id.absent() || id.national() {
		return ""
	}
	if id.Type == "NPI" || id.Authority.among(registries) || id.Authority.among(a.Staff) {
		id.Authority = Authority{}
	}
	return id.String()
}

// ParsePerson returns the id of a practitioner who is written as in PV1-7, with the usual delimiters.
func (a Authorities) ParsePerson(text string) string { return a.person(value{text, &usualSyntax}) }

// person reads the type XCN.
func (a Authorities) person(xcn value) string {
	id := xcn.component(1).subcomponent(1).text()
	if isPersonsName(id) {
		return ""
	}
	return a.agentID(Identifier{Value: id, Authority: authorityIn(xcn.component(9)), Type: xcn.component(13).code()})
}

// datedPerson reads the type NDL, which has the person in the subcomponents of its
// first component. Many senders write an XCN there instead.
func (a Authorities) datedPerson(ndl value) string {
	cnn := ndl.component(1)
	id := cnn.subcomponent(1)
	if id.raw == cnn.raw {
		return a.person(ndl)
	}
	if isPersonsName(id.text()) {
		return ""
	}
	return a.agentID(Identifier{Value: id.text(), Authority: Authority{cnn.subcomponent(9).text(), cnn.subcomponent(10).text()}})
}

// isPersonsName reports a name in the place of an id. It would make one author of all who bear it.
func isPersonsName(id string) bool {
	return strings.ContainsAny(id, " ,") && !strings.ContainsAny(id, "0123456789")
}

// organization reads the id in the type XON, which was its third component until version 2.5.
func (a Authorities) organization(xon value) string {
	id := cmp.Or(xon.component(10).text(), xon.component(3).text())
	return a.agentID(Identifier{Value: id, Authority: authorityIn(xon.component(6)), Type: xon.component(7).code()})
}

// firstComponent reads an organisation that is given by a code or by its name.
func (a Authorities) firstComponent(v value) string {
	return a.agentID(Identifier{Value: v.component(1).text()})
}

// facility reads the type HD from its three parts: by its number in a registry, or else its name.
func (a Authorities) facility(part func(int) value) string {
	name, universal := part(1).text(), part(2).text()
	if slices.Contains(registries, part(3).code()) {
		name = cmp.Or(universal, name)
	}
	return a.agentID(Identifier{Value: cmp.Or(name, Authority{Universal: universal}.System())})
}
