package patients

import (
	"slices"
	"time"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// Content is what one version of a record says: who wrote which fields, and nothing
// clinical. Results carry digests of the packed parts, so their form must not change.
type Content struct {
	Time                     int64 // as a [versions.Made] counts it, so 0 where there is none
	Fields                   FieldList
	Providers, Practitioners Authors
	Withdrawn                bool
	FromFHIR                 bool
	// The rest is of a record from FHIR.
	Revised   int64 // when its version was made, counted like Time
	Verifiers Verifiers
	Codings   fhir.Codings
}

func (c *Content) time() time.Time { return versions.Made{Micros: c.Time}.Time() }

// A FieldList is a record's fields, packed.
type FieldList string

// appendFieldList ends with the fields' statuses, and then with which are restricted, only as far as any needs it.
func appendFieldList(w *pack.Writer, fields []schemas.Field) {
	w.Len(len(fields))
	for _, f := range fields {
		w.Text(f.Name)
		w.Text(f.Display)
		w.Text(f.Provider)
		w.Text(f.Practitioner)
	}
	if slices.ContainsFunc(fields, func(f schemas.Field) bool { return f.Status != "" || f.Restricted }) {
		for _, f := range fields {
			w.Text(f.Status)
		}
	}
	if slices.ContainsFunc(fields, func(f schemas.Field) bool { return f.Restricted }) {
		for _, f := range fields {
			w.Bool(f.Restricted)
		}
	}
}

// unpack appends the fields to a list.
func (l FieldList) unpack(fields []schemas.Field) []schemas.Field {
	r, first := pack.NewReader(string(l)), len(fields)
	for range r.Len() {
		fields = append(fields, schemas.Field{Name: r.Text(), Display: r.Text(), Provider: r.Text(), Practitioner: r.Text()})
	}
	for i := first; i < len(fields) && r.More(); i++ {
		fields[i].Status = r.Text()
	}
	for i := first; i < len(fields) && r.More(); i++ {
		fields[i].Restricted = r.Bool()
	}
	return fields
}

// Authors are the candidates for having written a record, packed. They are all
// providers or all practitioners, and there is one unless FHIR names several.
type Authors string

func appendAuthors(w *pack.Writer, kind schemas.Kind, from schemas.Attribution, candidates ...fhir.Author) {
	if w.Len(len(candidates)); len(candidates) > 0 {
		w.Byte(agents.Tag(kind))
		w.Text(string(from))
	}
	for _, c := range candidates {
		w.Text(c.ID)
		w.Text(c.Name)
	}
}

// appendSoleAuthor appends the authors that an event gives by one id, which may be empty.
func appendSoleAuthor(w *pack.Writer, kind schemas.Kind, from schemas.Attribution, id string) {
	if id == "" {
		appendAuthors(w, kind, "")
	} else {
		appendAuthors(w, kind, from, fhir.Author{ID: id})
	}
}

// SoleAuthor packs one id, which may be empty.
func SoleAuthor(kind schemas.Kind, id string) Authors {
	var w pack.Writer
	appendSoleAuthor(&w, kind, "", id)
	return Authors(w)
}

// unpack calls visit with each candidate.
func (a Authors) unpack(visit func(who schemas.Agent, name string)) (from schemas.Attribution) {
	r := pack.NewReader(string(a))
	n := r.Len()
	if n == 0 {
		return ""
	}
	kind, from := agents.KindOf(r.Byte()), schemas.Attribution(r.Text())
	for range n {
		visit(schemas.Agent{Kind: kind, ID: schemas.CleanID(r.Text())}, r.Text())
	}
	return from
}

// agents appends each agent that the content names to a list, some perhaps twice.
func (c *Content) agents(list []schemas.Agent) []schemas.Agent {
	if c == nil || c.Withdrawn {
		return list
	}
	add := func(who schemas.Agent, _ string) { list = append(list, who) }
	c.Providers.unpack(add)
	c.Practitioners.unpack(add)
	var room [8]schemas.Field
	for _, f := range c.Fields.unpack(room[:0]) {
		if f.Provider != "" {
			add(schemas.Agent{Kind: schemas.Provider, ID: schemas.CleanID(f.Provider)}, "")
		}
		if f.Practitioner != "" {
			add(schemas.Agent{Kind: schemas.Practitioner, ID: schemas.CleanID(f.Practitioner)}, "")
		}
	}
	return list
}

// The bits of a packed content's first byte.
const (
	withdrawnBit = 1 << iota
	fhirBit
)

func (c *Content) writeHead(w *pack.Writer) {
	var bits byte
	if c.Withdrawn {
		bits |= withdrawnBit
	}
	if c.FromFHIR {
		bits |= fhirBit
	}
	w.Byte(bits)
	w.Int(c.Time)
}

func (c *Content) write(w *pack.Writer) {
	if c.writeHead(w); !c.Withdrawn {
		w.Text(string(c.Fields))
		w.Text(string(c.Providers))
		w.Text(string(c.Practitioners))
	}
	if c.FromFHIR {
		w.Text(string(c.Codings))
		w.Int(c.Revised)
		w.Text(string(c.Verifiers))
	}
}

func readContent(r *pack.Reader) Content {
	bits := r.Byte()
	c := Content{Time: r.Int(), Withdrawn: bits&withdrawnBit != 0, FromFHIR: bits&fhirBit != 0}
	if !c.Withdrawn {
		c.Fields, c.Providers, c.Practitioners = FieldList(r.Text()), Authors(r.Text()), Authors(r.Text())
	}
	if c.FromFHIR {
		c.Codings, c.Revised, c.Verifiers = fhir.Codings(r.Text()), r.Int(), Verifiers(r.Text())
	}
	return c
}
