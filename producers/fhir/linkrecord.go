package fhir

import (
	"cmp"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Record is a clinical resource with its references followed. It replaces
// the one given before under the same patient and id.
type Record struct {
	ID, Patient string
	// Stamp is that of the latest publication of any version, each of which asks for a verdict.
	Stamp schemas.Stamp
	// Time is when it was written, or else last updated, or zero. Erasure and retention go by it.
	Time time.Time
	// Gone says that the patient has no such record: it was entered in error, deleted
	// or now has another patient. It has nothing else then, and may never have been given.
	Gone                     bool
	Fields                   []schemas.Field // with Name, Display, Status and Restricted
	Codings                  Codings
	Providers, Practitioners Authors
	Revised                  time.Time // when its version was made, or zero if there has been no other and it does not say
	Verifiers                []Verifier
}

func (l *Linker) linkRecord(r *Resource, v *Versions, former []string) (links Links) {
	record := Record{ID: r.Key(), Patient: l.patientID(r.first(asSubject), r), Stamp: v.last, Time: r.happened(), Gone: r.withdrawn}
	for _, patient := range former {
		if patient != record.Patient {
			links.Records = append(links.Records, Record{ID: record.ID, Patient: patient, Stamp: v.last, Gone: true})
		}
	}
	if record.Patient == "" {
		links.Orphan = !record.Gone
		return links
	}
	if !record.Gone {
		a, concepts := l.attribute(r), l.concepts(r)
		record.Fields, record.Codings = fieldsOf(r, concepts), codingsOf(concepts)
		record.Practitioners, record.Providers = a.practitioners, a.providers
		record.Revised = v.revised()
		record.Verifiers = l.verifiers(r, record.Revised)
	}
	links.Records = append(links.Records, record)
	return links
}

// concepts returns what a record is about, with a referenced Medication's code
// as its own. The first is empty where the record's code is not known.
func (l *Linker) concepts(r *Resource) []concept {
	if r.concepts[0].empty() {
		if drug, _ := l.follow(r.first(asMedication), r); drug != nil && drug.kind == medication {
			return append([]concept{drug.concepts[0]}, r.concepts[1:]...)
		}
	}
	return r.concepts
}

// fieldsOf returns each field of a record once. A record with no code is named
// by its medication's display text, or else by its type.
func fieldsOf(r *Resource, concepts []concept) []schemas.Field {
	fields := append(make([]schemas.Field, 0, len(concepts)), concepts[0].field())
	fields[0].Name = cmp.Or(fields[0].Name, r.first(asMedication).display, r.kind)
	seen := map[string]bool{fields[0].Name: true}
	for _, c := range concepts[1:] {
		if field := c.field(); !seen[field.Name] {
			seen[field.Name] = true
			fields = append(fields, field)
		}
	}
	for i := range fields {
		fields[i].Status, fields[i].Restricted = r.status, r.restricted
	}
	return fields
}
