package fhir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
)

// A vocabulary says what each code means in one patient's records, so that a
// search that gave one coding, or a code without its system, shows in an audit
// by any other. No other patient's records count: their texts are theirs.
type vocabulary struct {
	senses   map[string]map[sense]bool // by code
	searched map[string]bool           // the codes that were looked up
}

type sense struct {
	system, display string
	others          string // what else a search for it finds, a line each: its other codings, and a panel's components
	broad           bool   // there are too many others to list
}

// vocabularyOf returns a patient's vocabulary. Most patients never need one, so
// it is made from their records at the first search by code.
func (g *Graph) vocabularyOf(patient string) *vocabulary {
	key := g.intern(patient)
	if g.vocabularies[key] == nil {
		v := &vocabulary{map[string]map[sense]bool{}, map[string]bool{}}
		for n := range g.charts.under(key, 0, g.nodes) {
			if r := g.load(n); g.nodes[n].reported == key && !r.withdrawn {
				v.add(g.concepts(r))
			}
		}
		g.vocabularies[key] = v
	}
	return g.vocabularies[key]
}

// chart files a record under its patient, who may be "". It returns the
// patients whose searches may now mean something else.
func (g *Graph) chart(n nodeID, r *Resource, patient string) (changed []string) {
	now, at := g.intern(patient), &g.nodes[n]
	before := at.reported
	if at.charted && before == now {
		return nil
	}
	if at.reported, at.charted = now, true; now != 0 {
		g.charts.add(now, 0, n)
	}
	if before == 0 { // a new record can only add senses
		if v := g.vocabularies[now]; v != nil && !r.withdrawn && v.add(g.concepts(r)) {
			return []string{patient}
		}
		return nil
	}
	for _, key := range []symbol{before, now} {
		if g.vocabularies[key] != nil {
			delete(g.vocabularies, key)
			changed = append(changed, g.text(key))
		}
	}
	return changed
}

// add takes the concepts of a record, and reports whether a code that was looked up gained a sense.
func (v *vocabulary) add(concepts []concept) (changed bool) {
	for i, c := range concepts {
		var names []string
		if len(c.codings) > 1 {
			names = c.names()
		}
		if i == 0 {
			for _, component := range concepts[1:] {
				names = append(names, component.term().Synonyms...)
			}
		}
		// Each coding gets every name, so their product must be bounded.
		broad := len(c.codings) > 1 && len(c.codings)*len(names) > maxIndicators
		if broad {
			names = nil
		}
		others := strings.Join(names, "\n")
		for _, coding := range c.codings {
			code, s := coding.value, sense{coding.system, coding.display, others, broad}
			if v.senses[code] == nil {
				v.senses[code] = map[sense]bool{}
			}
			changed = changed || v.searched[code] && !v.senses[code][s]
			v.senses[code][s] = true
		}
	}
	return changed
}

// commonSystems are where a code with no system is assumed to be from, as long
// as no record of the patient has it.
var commonSystems = []string{
	"http://loinc.org",
	"http://snomed.info/sct",
	"http://www.nlm.nih.gov/research/umls/rxnorm",
	"http://hl7.org/fhir/sid/cvx",
	"http://hl7.org/fhir/sid/icd-10",
	"http://hl7.org/fhir/sid/icd-10-cm",
}

// sought returns the indicators that a search for some codes touched, or none if they are too many to list.
func (v *vocabulary) sought(codes []identifier) (all []auditrec.Term) {
	for _, code := range codes {
		terms, whole := v.terms(code)
		if !whole {
			return nil
		}
		all = append(all, terms...)
	}
	return all
}

// terms returns the indicators that a search for a code touched, and whether that is all of them.
func (v *vocabulary) terms(code identifier) (terms []auditrec.Term, whole bool) {
	v.searched[code.value] = true
	for s := range v.senses[code.value] {
		if code.system == "" || code.system == s.system {
			if s.broad {
				return nil, false
			}
			term := auditrec.Term{Name: identifier{s.system, code.value}.String(), Display: s.display}
			term.Synonyms = append(strings.Split(s.others, "\n"), code.String())
			terms = append(terms, term)
		}
	}
	if terms != nil {
		return terms, true
	}
	term := auditrec.Term{Name: code.String()}
	if code.system == "" {
		for _, system := range commonSystems {
			term.Synonyms = append(term.Synonyms, identifier{system, code.value}.String())
		}
	}
	return []auditrec.Term{term}, true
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
