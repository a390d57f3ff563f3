package fhir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
)

// A Vocabulary says what some codes mean in one patient's records, so that a
// search that gave one coding, or a code without its system, shows in an audit
// by any other. No other patient's records count: their texts are theirs.
type Vocabulary map[string]Senses

// Senses are the meanings of one code, sorted.
type Senses []sense

type sense struct {
	system, display string
	others          string // what else a search for it finds, a line each: its other codings, and a panel's components
	broad           bool   // there are too many others to list
}

func (s sense) compare(t sense) int {
	return cmp.Or(cmp.Compare(s.system, t.system), cmp.Compare(s.display, t.display), cmp.Compare(s.others, t.others), cmp.Compare(bit(s.broad, 1), bit(t.broad, 1)))
}

// Write appends the senses.
func (senses Senses) Write(w *pack.Writer) {
	w.Len(len(senses))
	for _, s := range senses {
		w.Text(s.system)
		w.Text(s.display)
		w.Text(s.others)
		w.Bool(s.broad)
	}
}

// ReadSenses takes what [Senses.Write] appended.
func ReadSenses(r *pack.Reader) (senses Senses) {
	for range r.Len() {
		senses = append(senses, sense{r.Text(), r.Text(), r.Text(), r.Bool()})
	}
	return senses
}

// Codings are what a record adds to a vocabulary: its concepts, packed.
type Codings string

func codingsOf(concepts []concept) Codings {
	if !slices.ContainsFunc(concepts, func(c concept) bool { return len(c.codings) > 0 }) {
		return ""
	}
	w := make(pack.Writer, 0, 128)
	packer{&w}.concepts(concepts)
	return Codings(w)
}

func (c Codings) concepts() []concept { return unpacker{Reader: pack.NewReader(string(c))}.concepts() }

// Codes lists the codes that the record gives a meaning to.
func (c Codings) Codes() (codes []string) {
	for _, each := range c.concepts() {
		for _, coding := range each.codings {
			codes = append(codes, coding.value)
		}
	}
	return codes
}

// Blank returns a vocabulary of the same codes, with no senses.
func (v Vocabulary) Blank() Vocabulary {
	blank := make(Vocabulary, len(v))
	for code := range v {
		blank[code] = nil
	}
	return blank
}

// Learn takes a record, for the codes that the vocabulary has.
func (v Vocabulary) Learn(record Codings) {
	record.eachSense(func(code string, s sense) {
		if at, lacking := v.place(code, s); lacking {
			v[code] = slices.Insert(v[code], at, s)
		}
	})
}

// Lacks reports whether learning a record would change the vocabulary.
func (v Vocabulary) Lacks(record Codings) (lacks bool) {
	record.eachSense(func(code string, s sense) {
		_, lacking := v.place(code, s)
		lacks = lacks || lacking
	})
	return lacks
}

func (v Vocabulary) place(code string, s sense) (at int, lacking bool) {
	senses, wanted := v[code]
	at, known := slices.BinarySearchFunc(senses, s, sense.compare)
	return at, wanted && !known
}

func (c Codings) eachSense(visit func(code string, s sense)) {
	concepts := c.concepts()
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
			visit(coding.value, sense{coding.system, coding.display, others, broad})
		}
	}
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
func (v Vocabulary) sought(codes []identifier) (all []auditrec.Term) {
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
func (v Vocabulary) terms(code identifier) (terms []auditrec.Term, whole bool) {
	for _, s := range v[code.value] {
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
