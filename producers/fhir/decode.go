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

	"github.com/credence-health/credence/internal/versions"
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
// one. Its first fields mean what they do in a [schemas.Decoder].
type Decoder struct {
	Location            *time.Location
	OnZoneless          func()
	AllowZonelessAccess bool

	// PatientSystems are those of which a Patient's identifiers are kept: see [Options].
	PatientSystems []string

	// ResolveLocal, if set, gets the time of each AuditEvent that was read in Location,
	// and returns the time that counts. Events with equal content would be one access.
	ResolveLocal func(t time.Time, id string, content func() string) time.Time

	// OnOtherIdentifier, if set, gets each identifier of a Patient that is dropped, and would be kept if its system were named.
	OnOtherIdentifier func(system, value string)

	// SharedIDs says that all servers have one set of ids, so that no resource has a [Resource.Server].
	SharedIDs bool
}

// Decode is like the function [Decode].
func (d Decoder) Decode(data []byte) (resources []*Resource, skipped map[string]int, err error) {
	switch {
	case len(data) > schemas.MaxDocumentBytes:
		return nil, nil, schemas.Refusal(schemas.CauseLimit, "the document is over the limit of %d MiB", schemas.MaxDocumentBytes>>20)
	case tooDeep(data):
		return nil, nil, schemas.Refusal(schemas.CauseLimit, "the JSON is nested over the limit of %d deep", schemas.MaxDepth)
	}
	h := harvest{Decoder: d}
	if r, err := d.parse(data, ""); err != nil {
		h.refuse("", err)
	} else if r.kind == bundle {
		h.unpack("", data)
		h.gatherVersions()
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
	refusal := schemas.Refusal(schemas.CauseMalformed, "not valid JSON in UTF-8")
	if ours, ok := errors.AsType[*schemas.InvalidError](err); ok {
		refusal = ours
	} else if errors.Is(err, jsontext.ErrDuplicateName) {
		refusal.Detail = "a JSON object has the same key twice"
	} else if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		// Only elements that a shape names can be at fault, so the pointer is safe to show.
		refusal = schemas.Refusal(schemas.CauseInvalid, "the FHIR element %s has the wrong JSON type", semantic.JSONPointer)
	}
	h.errs = append(h.errs, schemas.Refusal(refusal.Cause, "%s%s", place, refusal.Detail))
}

func (h *harvest) keep(place string, r *Resource) {
	r.prune()
	switch {
	case !usable(r.kind), isOwned(r.kind) && !r.withdrawn && (r.id == "" || r.links == nil):
		h.skip(r.kind)
	case r.kind == auditEvent && !r.matters():
		h.skip("AuditEvent that is no access")
	case isPlaceholder(r.kind, r.id) && r.kind != auditEvent:
		h.skip(r.kind + " with a placeholder for its id")
	default:
		if err := r.Validate(); err != nil {
			h.refuse(place, err)
			return
		}
		h.resources = append(h.resources, r)
	}
}

// parse reads a resource that was found under fullURL, if any. One that
// Credence has no shape for comes back with its type alone.
func (d Decoder) parse(data []byte, fullURL string) (*Resource, error) {
	r, contained, err := d.parseAlone(data, d.serverOf(fullURL))
	if err != nil || !usable(r.kind) {
		return r, err
	}
	if err := r.contain(contained); err != nil {
		return nil, err
	}
	if isPlaceholder(r.kind, r.id) && r.IsRecord() {
		r.id = "" // or each record would replace the last
	}
	at := parseReference(fullURL).cleaned()
	if r.id == "" && (at.form == byID || at.form == byURL) && isID(at.value) {
		r.id = at.value
	}
	if r.id == "" && r.reading != nil {
		r.id = r.eventID()
	} else if r.id == "" && !isOwned(r.kind) {
		// Canonical JSON, so that spacing and the order of keys do not matter.
		content := jsontext.Value(data).Clone()
		if err := content.Canonicalize(); err != nil {
			return nil, err
		}
		r.id = contentID(content)
	}
	if r.kind != auditEvent || !absoluteReference.Match(data) {
		r.server = d.serverOf(fullURL)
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

// parseAlone is parse without a resource's contained resources, and of its surroundings with only its server.
func (d Decoder) parseAlone(data []byte, server string) (*Resource, []jsontext.Value, error) {
	kind, err := resourceType(data)
	if err != nil {
		return nil, nil, err
	}
	r := &Resource{kind: kind}
	if kind == bundle {
		return r, nil, nil
	}
	if err := miscased(kind); err != nil {
		return nil, nil, err
	}
	s := shapeOf(kind)
	if s == nil {
		return r, nil, json.Unmarshal(data, &struct{}{})
	}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, nil, err
	}
	header := s.header()
	if r.id = schemas.CleanID(string(header.ID)); r.id != "" && !isID(r.id) {
		return nil, nil, schemas.Refusal(schemas.CauseInvalid, "the id of the %s must not hold /, ? or #", kind)
	}
	if header.Meta.saysDeleted() && kind != auditEvent {
		r = deletion(kind, r.id)
		return r, nil, header.Meta.read(r, d.Location)
	}
	header.decoder, header.server = d, server
	r.restricted = !slices.Contains(unlabelledKinds, kind) && restricts(header.Meta.Security)
	if err := s.read(r); err != nil || kind == auditEvent { // which has no versions
		return r, header.Contained, err
	}
	return r, header.Contained, header.Meta.read(r, d.Location)
}

// contain adds the contained resources that can tell who wrote r or what it is about.
func (r *Resource) contain(contained []jsontext.Value) error {
	for _, data := range contained {
		kind, err := resourceType(data)
		if err = cmp.Or(err, miscased(kind)); err != nil {
			return err
		}
		if kind == auditEvent || kind != relatedPerson && !slices.Contains(supportingKinds, kind) {
			continue
		}
		c, _, err := Decoder{}.parseAlone(data, "")
		if err != nil {
			return err
		}
		if c.made = (versions.Made{}); c.kind == provenance && c.id == "" {
			c.id = contentID(data) // nothing refers to it, so it needs none of its own
		}
		if c.id != "" {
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
		return "", schemas.Refusal(schemas.CauseMalformed, "a FHIR resource must be a JSON object")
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
			return "", schemas.Refusal(schemas.CauseUnknownType, "resourceType must be the name of a FHIR resource, such as Observation")
		}
		if err := p.dec.SkipValue(); err != nil {
			return "", err
		}
	}
	return "", schemas.Refusal(schemas.CauseMissing, "the FHIR resource has no resourceType")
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
