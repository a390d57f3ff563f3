package hl7

import (
	"cmp"
	"unicode/utf8"

	"github.com/credence-health/credence/schemas"
)

// A concept is what an entry is about: HL7's types CE and CWE.
type concept struct{ code, text, system string }

// conceptIn takes the first coding that has a code.
func conceptIn(field value) concept {
	c := concept{field.component(1).text(), field.component(2).text(), field.component(3).text()}
	if c.code == "" {
		c = concept{field.component(4).text(), cmp.Or(c.text, field.component(5).text()), field.component(6).text()}
	}
	if c.text == "" {
		c.text = field.component(9).text()
	}
	return c
}

// key tells a concept from the others of an order or a visit. It is empty if nothing is named.
func (c concept) key() string { return cmp.Or(c.code, shortened(c.text)) }

// systems gives FHIR's names for the common coding systems of table 0396, so that a
// field has one name in both formats.
var systems = map[string]string{
	"LN": "http://loinc.org", "LOINC": "http://loinc.org",
	"SCT": "http://snomed.info/sct", "SNOMEDCT": "http://snomed.info/sct",
	"CVX": "http://hl7.org/fhir/sid/cvx", "NDC": "http://hl7.org/fhir/sid/ndc",
	"I10": "http://hl7.org/fhir/sid/icd-10", "I10C": "http://hl7.org/fhir/sid/icd-10-cm",
	"I9C": "http://hl7.org/fhir/sid/icd-9-cm", "I9CDX": "http://hl7.org/fhir/sid/icd-9-cm",
	"RXNORM": "http://www.nlm.nih.gov/research/umls/rxnorm", "C4": "http://www.ama-assn.org/go/cpt",
}

// field is named system|code, or by as much of that as there is, or else by the text.
func (c concept) field() schemas.Field {
	if c.code == "" {
		return schemas.Field{Name: schemas.CleanID(c.key())}
	}
	id := Identifier{Value: c.code, Authority: Authority{Name: cmp.Or(systems[c.system], c.system)}}
	return schemas.Field{Name: id.String(), Display: schemas.CleanID(shortened(c.text))}
}

// shortened cuts a text so that it fits in a record's id beside an order's number.
func shortened(text string) string {
	n := schemas.MaxNameBytes / 2
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}
