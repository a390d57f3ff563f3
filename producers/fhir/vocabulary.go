package fhir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
)

// A vocabulary says what each code means in the live records, so that a search
// that gave one coding, or a code without its system, shows in an audit by any other.
type vocabulary map[string]map[sense]*int // how many codings have the sense

type sense struct {
	system, display string
	others          string // what else a search for it finds, a line each: its other codings, and a panel's components
}

// codeKind stands for a resource type where an AuditEvent cites a code.
const codeKind = "code"

// countSenses adds the codings of r to the vocabulary, or takes them out.
func (g *Graph) countSenses(r *Resource, change int) {
	for m := range r.family() {
		for i, c := range m.concepts {
			var names []string
			if len(c.codings) > 1 {
				names = c.names()
			}
			if i == 0 {
				for _, component := range m.concepts[1:] {
					names = append(names, component.term().Synonyms...)
				}
			}
			others := strings.Join(names, "\n")
			for _, coding := range c.codings {
				g.countSense(coding.value, sense{coding.system, coding.display, others}, change)
			}
		}
	}
}

func (g *Graph) countSense(code string, s sense, change int) {
	count := g.senses[code][s]
	if count == nil {
		own := func(text string) string { return g.text(g.intern(text)) }
		if g.senses[code] == nil {
			g.senses[own(code)] = map[sense]*int{}
		}
		count = new(int)
		g.senses[code][sense{own(s.system), own(s.display), own(s.others)}] = count
		g.touch(code, codeKind)
	}
	if *count += change; *count == 0 {
		delete(g.senses[code], s)
		g.touch(code, codeKind)
	}
}

// commonSystems are where a code with no system is assumed to be from, as long
// as no record has it.
var commonSystems = []string{
	"http://loinc.org",
	"http://snomed.info/sct",
	"http://www.nlm.nih.gov/research/umls/rxnorm",
	"http://hl7.org/fhir/sid/cvx",
	"http://hl7.org/fhir/sid/icd-10",
	"http://hl7.org/fhir/sid/icd-10-cm",
}

// terms returns the indicators that a search for a code touched.
func (v vocabulary) terms(code identifier) (terms []auditrec.Term) {
	for s := range v[code.value] {
		if code.system == "" || code.system == s.system {
			term := auditrec.Term{Name: identifier{s.system, code.value}.String(), Display: s.display}
			term.Synonyms = append(strings.Split(s.others, "\n"), code.String())
			terms = append(terms, term)
		}
	}
	if terms != nil {
		return terms
	}
	term := auditrec.Term{Name: code.String()}
	if code.system == "" {
		for _, system := range commonSystems {
			term.Synonyms = append(term.Synonyms, identifier{system, code.value}.String())
		}
	}
	return []auditrec.Term{term}
}

func (c concept) names() (names []string) {
	for _, coding := range c.codings {
		names = append(names, coding.String())
	}
	return names
}

// term returns the concept's field, and all else that an audit may call it.
func (c concept) term() auditrec.Term {
	field := c.field()
	term := auditrec.Term{Name: field.Name, Display: field.Display, Synonyms: append(c.names(), c.text)}
	for _, coding := range c.codings {
		term.Synonyms = append(term.Synonyms, coding.display)
	}
	return term
}

// mergeTerms returns one term for each name, sorted, each with its synonyms once.
func mergeTerms(terms []auditrec.Term) (merged []auditrec.Term) {
	slices.SortFunc(terms, func(a, b auditrec.Term) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Display, a.Display))
	})
	for _, t := range terms {
		if len(merged) == 0 || merged[len(merged)-1].Name != t.Name {
			merged = append(merged, auditrec.Term{Name: t.Name, Display: t.Display})
		}
		last := &merged[len(merged)-1]
		last.Synonyms = append(append(last.Synonyms, t.Synonyms...), t.Display)
	}
	for i, t := range merged {
		synonyms := slices.DeleteFunc(t.Synonyms, func(s string) bool { return s == "" || s == t.Name || s == t.Display })
		slices.Sort(synonyms)
		merged[i].Synonyms = append([]string(nil), slices.Compact(synonyms)...)
	}
	return merged
}
