package fhir

import (
	"cmp"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

// Changes receives what [Graph.Drain] reports. A nil function is not called,
// and none may use the graph.
type Changes struct {
	Record   func(Record)
	Accesses func(patient string, all []auditrec.Derived) // replaces that patient's; may be none
	Agent    func(Identity)
	// MoreAccesses, if set, is called in place of Accesses where a patient who has
	// many only gains some. They add to those reported before.
	MoreAccesses func(patient string, more []auditrec.Derived)
}

// A Record is a clinical resource with its references followed. It replaces
// the one reported before under the same patient and id.
type Record struct {
	ID, Patient string
	// Stamp is that of the latest publication of any version, so it never goes back.
	Stamp schemas.Stamp
	// Gone says that the patient has no such record: it was entered in error, deleted
	// or now has another patient. It has no fields then, and may never have been reported.
	Gone                     bool
	Fields                   []schemas.Field // with Name, Display and Status
	Providers, Practitioners Authors
}

// Drain reports what may have changed since the last Drain, at a cost that
// follows the change. A record is reported whenever it is published again,
// in any version, and whenever something that it refers to changed.
func (g *Graph) Drain(to Changes) {
	if g.propagate(); len(g.queue) == 0 {
		return
	}
	audits := auditRound{graph: g}
	for _, n := range g.queue {
		g.nodes[n].queued, g.nodes[n].spread = false, false
		if g.nodes[n].superseded {
			continue
		}
		switch kind := g.kindOf(n); {
		case isRecord(kind):
			g.reportRecord(n, to.Record, &audits)
		case kind == auditEvent:
			audits.refile(n)
		case (kind == practitioner || kind == organization) && to.Agent != nil:
			to.Agent(g.identity(g.load(n)))
		}
	}
	g.queue = nil
	if to.Accesses != nil {
		audits.report(to)
	}
}

// WithoutPatient counts the reads whose patient was not found, and the records
// about no patient, as of the last Drain.
func (g *Graph) WithoutPatient() (reads, records int) { return g.orphanReads, g.orphanRecords }

// setOrphan keeps a count of the nodes that lead to no patient.
func (g *Graph) setOrphan(n nodeID, orphan bool, count *int) {
	switch was := g.nodes[n].orphan; {
	case orphan && !was:
		*count++
	case was && !orphan:
		*count--
	}
	g.nodes[n].orphan = orphan
}

func (g *Graph) reportRecord(n nodeID, report func(Record), audits *auditRound) {
	r, before := g.load(n), g.text(g.nodes[n].reported)
	record := Record{ID: r.Key(), Patient: g.patientID(r.first(asSubject), r), Stamp: g.nodes[n].last, Gone: r.withdrawn}
	g.setOrphan(n, record.Patient == "" && !record.Gone, &g.orphanRecords)
	audits.patients = append(audits.patients, g.chart(n, r, record.Patient)...)
	if report == nil {
		return
	}
	if before != "" && before != record.Patient {
		report(Record{ID: record.ID, Patient: before, Stamp: record.Stamp, Gone: true})
	}
	if record.Patient == "" {
		return
	}
	if !record.Gone {
		a := g.attribute(r)
		record.Fields, record.Practitioners, record.Providers = g.fields(r), a.practitioners, a.providers
	}
	report(record)
}

// concepts returns what a record is about, with a referenced Medication's code
// as its own. The first is empty where the record's code is not known.
func (g *Graph) concepts(r *Resource) []concept {
	if r.concepts[0].empty() {
		if drug, _ := g.follow(r.first(asMedication), r); drug != nil && drug.kind == medication {
			return append([]concept{drug.concepts[0]}, r.concepts[1:]...)
		}
	}
	return r.concepts
}

// fields returns each field of a record once. A record with no code is named
// by its medication's display text, or else by its type.
func (g *Graph) fields(r *Resource) []schemas.Field {
	concepts := g.concepts(r)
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
		fields[i].Status = r.status
	}
	return fields
}
