package fhir

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

// Decode reads one resource or Bundle. It returns the resources that matter to
// Credence, and counts the others by what they are. It does not retain data.
//
// Each error is a [*schemas.InvalidError]. A bad entry of a Bundle does not
// lose the others: they are returned along with the entries' errors, joined.
func Decode(data []byte) (resources []*Resource, skipped map[string]int, err error) {
	return Decoder{}.Decode(data)
}

// A Decoder says how to read times that name no zone, although FHIR requires
// one. Its fields mean what they do in a [schemas.Decoder].
type Decoder struct {
	Location            *time.Location
	OnZoneless          func()
	AllowZonelessAccess bool
}

// Decode is like the function [Decode].
func (d Decoder) Decode(data []byte) (resources []*Resource, skipped map[string]int, err error) {
	switch {
	case len(data) > schemas.MaxDocumentBytes:
		return nil, nil, invalid(schemas.CauseLimit, "the document is over the limit of %d MiB", schemas.MaxDocumentBytes>>20)
	case tooDeep(data):
		return nil, nil, invalid(schemas.CauseLimit, "the JSON is nested over the limit of %d deep", schemas.MaxDepth)
	}
	h := harvest{Decoder: d}
	if r, err := d.parse(data, ""); err != nil {
		h.refuse("", err)
	} else if r.kind == bundle {
		h.unpack("", data)
	} else {
		h.keep("", r)
	}
	if len(h.errs) == 1 {
		return h.resources, h.skipped, h.errs[0]
	}
	return h.resources, h.skipped, errors.Join(h.errs...)
}

// A harvest collects what Decode returns. Its methods take the place in a
// Bundle that they are working on, to begin an error with.
type harvest struct {
	Decoder
	resources []*Resource
	skipped   map[string]int
	errs      []error
}

func (h *harvest) skip(what string) {
	if h.skipped == nil {
		h.skipped = map[string]int{}
	}
	h.skipped[what]++
}

// refuse words an error of ours or the parser's. The parser's own text would quote the input.
func (h *harvest) refuse(place string, err error) {
	refusal := invalid(schemas.CauseMalformed, "not valid JSON in UTF-8")
	if ours, ok := errors.AsType[*schemas.InvalidError](err); ok {
		refusal = ours
	} else if errors.Is(err, jsontext.ErrDuplicateName) {
		refusal.Detail = "a JSON object has the same key twice"
	} else if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		// Only elements that a shape names can be at fault, so the pointer is safe to show.
		refusal = invalid(schemas.CauseInvalid, "the FHIR element %s has the wrong JSON type", semantic.JSONPointer)
	}
	h.errs = append(h.errs, invalid(refusal.Cause, "%s%s", place, refusal.Detail))
}

func (h *harvest) keep(place string, r *Resource) {
	for m := range r.family() {
		m.prune()
	}
	switch {
	case !usable(r.kind):
		h.skip(r.kind)
	case r.kind == auditEvent && !r.matters():
		h.skip("AuditEvent that is no access")
	case r.IsRecord() && !r.withdrawn && r.first(asSubject) == ref{}:
		h.skip(r.kind + " about no patient")
	default:
		if err := r.Validate(); err != nil {
			h.refuse(place, err)
			return
		}
		h.resources = append(h.resources, r)
	}
}

// prune drops what the references of r turned out to have no need of. That
// includes which patient wrote something. Anyone may be an AuditEvent's reader.
func (r *Resource) prune() {
	if r.kind == auditEvent {
		return
	}
	r.links = slices.DeleteFunc(r.links, func(l link) bool { return !l.fits() })
	for i, l := range r.links {
		if l.kind == patient && l.role != asSubject {
			r.links[i].ref = ref{kind: patient}
		}
	}
}

// fits reports whether the link's target is of a type that is of use in its role.
func (l link) fits() bool {
	switch l.role {
	case asSubject:
		return l.kind == patient
	case asEncounter:
		return l.kind == encounter
	case asMedication:
		return l.kind == medication
	case asOrganization:
		return l.kind == organization
	default:
		return l.kind == "" || l.kind == practitioner || l.kind == practitionerRole || l.kind == organization || l.kind == patient
	}
}

// matters reports whether an AuditEvent is a reading that may lead to a patient.
func (r *Resource) matters() bool {
	return r.reading != nil && slices.ContainsFunc(r.targets, func(f ref) bool {
		return f.kind == "" || f.kind == patient || f.kind == encounter || isRecord(f.kind)
	})
}

// parse reads a resource that was found under fullURL, if any. One that
// Credence has no shape for comes back with its type alone.
func (d Decoder) parse(data []byte, fullURL string) (*Resource, error) {
	r, contained, err := d.parseAlone(data)
	if err != nil || !usable(r.kind) {
		return r, err
	}
	if err := r.contain(contained); err != nil {
		return nil, err
	}
	at := parseReference(fullURL)
	if r.id == "" && (at.form == byID || at.form == byURL) && isID(at.value) {
		r.id = at.value
	}
	if r.id == "" && r.reading != nil {
		r.id = contentID(packed(r)) // the graph knows an AuditEvent by what is kept of it
	} else if r.id == "" {
		// Canonical JSON, so that spacing and the order of keys do not matter.
		content := jsontext.Value(data).Clone()
		if err := content.Canonicalize(); err != nil {
			return nil, err
		}
		r.id = contentID(content)
	}
	if at.form == byURL && at.value != r.id {
		r.url = at.value
	}
	return r, nil
}

// contentID starts with a tilde, which no FHIR server's id has.
func contentID(content []byte) string {
	sum := sha256.Sum256(content)
	return "~" + hex.EncodeToString(sum[:16])
}

// parseAlone is parse without a resource's surroundings and contained resources.
func (d Decoder) parseAlone(data []byte) (*Resource, []jsontext.Value, error) {
	kind, err := resourceType(data)
	if err != nil {
		return nil, nil, err
	}
	r := &Resource{kind: kind}
	if kind == bundle {
		return r, nil, nil
	}
	s := shapeOf(kind)
	if s == nil {
		return r, nil, cmp.Or(miscased(kind), json.Unmarshal(data, &struct{}{}))
	}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, nil, err
	}
	if r.id = string(s.header().ID); r.id != "" && !isID(r.id) {
		return nil, nil, invalid(schemas.CauseInvalid, "the id of the %s must not hold /, ? or #", kind)
	}
	s.header().zone = d
	return r, s.header().Contained, s.read(r)
}

// contain adds the contained resources that can tell who wrote r or what it is about.
func (r *Resource) contain(contained []jsontext.Value) error {
	for _, data := range contained {
		c, _, err := Decoder{}.parseAlone(data)
		if err != nil {
			return err
		}
		if c.kind == provenance && c.id == "" {
			c.id = contentID(data) // nothing refers to it, so it needs none of its own
		}
		if c.id != "" && !c.IsRecord() && c.kind != auditEvent {
			r.contained = append(r.contained, c)
		}
	}
	slices.SortStableFunc(r.contained, func(a, b *Resource) int { return cmp.Compare(a.id, b.id) })
	return nil
}

// A peeker reads the start of a document. Making one costs more than using it.
type peeker struct {
	input bytes.Buffer
	dec   jsontext.Decoder
}

var peekers = sync.Pool{New: func() any { return new(peeker) }}

// resourceType reads no further than that key, which nearly always comes first.
func resourceType(data []byte) (string, error) {
	p := peekers.Get().(*peeker)
	defer func() {
		p.input = bytes.Buffer{}
		p.dec.Reset(&p.input)
		peekers.Put(p)
	}()
	p.input = *bytes.NewBuffer(data)
	p.dec.Reset(&p.input, lenient)
	if open, err := p.dec.ReadToken(); err != nil || open.Kind() != '{' {
		return "", invalid(schemas.CauseMalformed, "a FHIR resource must be a JSON object")
	}
	for p.dec.PeekKind() != '}' {
		key, err := p.dec.ReadToken()
		if err != nil {
			return "", err
		}
		if key.String() == "resourceType" {
			value, err := p.dec.ReadToken()
			if err != nil {
				return "", err
			}
			if kind := value.String(); isTypeName(kind) {
				return kind, nil
			}
			return "", invalid(schemas.CauseUnknownType, "resourceType must be the name of a FHIR resource, such as Observation")
		}
		if err := p.dec.SkipValue(); err != nil {
			return "", err
		}
	}
	return "", invalid(schemas.CauseMissing, "the FHIR resource has no resourceType")
}

// lenient is for passing over a Bundle's entries, which are each judged by themselves later.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// tooDeep reports nesting past the limit. Most resources have too few brackets
// to need a closer look.
func tooDeep(data []byte) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= schemas.MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= schemas.MaxDepth; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > schemas.MaxDepth
}

// MarshalJSON writes the elements that Credence uses. A resource that others
// may know by its fullUrl is written as a Bundle of one entry, which keeps it.
func (r *Resource) MarshalJSON() ([]byte, error) {
	s := shapeOf(r.kind)
	if s == nil {
		return nil, r.Validate()
	}
	header := s.header()
	header.ResourceType, header.ID = r.kind, token(r.id)
	for _, c := range r.contained {
		data, err := c.MarshalJSON()
		if err != nil {
			return nil, err
		}
		header.Contained = append(header.Contained, data)
	}
	s.write(r)
	data, err := json.Marshal(s)
	if err != nil || r.url == "" {
		return data, err
	}
	return json.Marshal(bundleJSON{ResourceType: bundle, Type: "collection", Entry: []entryJSON{{fullURL(r.url), data}}})
}
