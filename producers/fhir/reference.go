package fhir

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// An identifier is a value within a system: of an agent, a patient or a code.
type identifier struct{ system, value string }

// String returns system|value, or the value alone where there is no system.
func (id identifier) String() string {
	if id.system == "" {
		return id.value
	}
	return id.system + "|" + id.value
}

// size is len(id.String()).
func (id identifier) size() int { return len(id.system) + min(len(id.system), 1) + len(id.value) }

func (id identifier) compare(other identifier) int {
	return cmp.Or(cmp.Compare(id.system, other.system), cmp.Compare(id.value, other.value))
}

// parseToken reads a search token: system|value, |value or value.
func parseToken(token string) identifier {
	system, value, ok := strings.Cut(token, "|")
	if !ok {
		system, value = "", token
	}
	return identifier{strings.TrimSpace(system), strings.TrimSpace(value)}
}

// A ref is a FHIR reference, reduced to one way of finding its target.
type ref struct {
	form       form
	kind       string // the target's resource type, or "" where the reference does not tell
	identifier        // the system is set only byIdentifier
	display    string
	version    string // set only in the target of a Provenance
}

// The values of a form are stored.
type form byte

const (
	byNothing     form = iota // a display name or a type alone
	byID                      // Type/id, under any base URL and of any version
	byURL                     // a Bundle entry's fullUrl, less any urn:uuid:
	byContainedID             // #id
	byIdentifier
)

const uuidScheme = "urn:uuid:"

// parseReference reads Reference.reference. What it cannot follow, such as a
// search by name, is byNothing.
func parseReference(s string) ref {
	s = strings.TrimSpace(s)
	if id, ok := strings.CutPrefix(s, "#"); ok {
		return ref{form: byContainedID, identifier: identifier{value: id}}
	}
	path, query, _ := strings.Cut(s, "?")
	path = strings.TrimSpace(path)
	if uuid, ok := strings.CutPrefix(path, uuidScheme); ok && uuid != "" && !strings.Contains(uuid, ":") {
		return ref{form: byURL, identifier: identifier{value: uuid}}
	}
	unversioned, _, _ := strings.Cut(path, "/_history/")
	base, last := cutLastSegment(unversioned)
	_, kind := cutLastSegment(base)
	switch {
	case query != "" && isTypeName(last):
		return conditionalReference(last, query)
	case isTypeName(kind) && isID(last):
		return ref{form: byID, kind: kind, identifier: identifier{value: last}}
	case path == "" || query != "" || isTypeName(kind):
		return ref{}
	}
	return ref{form: byURL, identifier: identifier{value: path}}
}

// versionOf returns the version that a reference ends in, or "".
func versionOf(reference string) string {
	reference, _, _ = strings.Cut(reference, "?")
	_, version, _ := strings.Cut(reference, "/_history/")
	if version = schemas.CleanID(version); !isID(version) || isTemplate(version) {
		return ""
	}
	return version
}

func conditionalReference(kind, query string) ref {
	for name, value := range parameters(query) {
		if id := parseToken(value); name == "identifier" && id.value != "" {
			return ref{form: byIdentifier, kind: kind, identifier: id}
		}
	}
	return ref{kind: kind}
}

// parameters yields the names and values of a query string. Unlike
// url.ParseQuery it keeps a value that was logged without being escaped.
func parameters(query string) func(yield func(name, value string) bool) {
	return func(yield func(name, value string) bool) {
		for pair := range strings.SplitSeq(query, "&") {
			name, value, _ := strings.Cut(strings.TrimPrefix(pair, "amp;"), "=") // as a log that was once XML has it
			if !yield(unescape(name), unescape(value)) {
				return
			}
		}
	}
}

// unescape undoes percent-encoding, if s has none but valid escapes.
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return strings.ToValidUTF8(plain, "\uFFFD")
	}
	return s
}

func cutLastSegment(path string) (rest, last string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// isTypeName reports whether s is spelled like a resource type.
func isTypeName(s string) bool {
	const longest = 40
	if s == "" || len(s) > longest || s[0] < 'A' || s[0] > 'Z' {
		return false
	}
	return !strings.ContainsFunc(s, func(c rune) bool { return c|0x20 < 'a' || c|0x20 > 'z' })
}

// isID reports whether s can follow Type/ in a reference. That is more than
// FHIR allows, since servers break its rule of 64 letters, digits, dots and dashes.
func isID(s string) bool {
	return s != "" && s == strings.TrimSpace(s) &&
		strings.IndexByte(s, '/') < 0 && strings.IndexByte(s, '?') < 0 && strings.IndexByte(s, '#') < 0
}

// fullURL undoes what parseReference does to a byURL value.
func fullURL(value string) string {
	if strings.Contains(value, ":") {
		return value
	}
	return uuidScheme + value
}

func (f ref) compare(other ref) int {
	return cmp.Or(cmp.Compare(f.kind, other.kind), cmp.Compare(f.form, other.form), f.identifier.compare(other.identifier))
}

// distinct sorts references that have no display name, and drops the repeats.
func distinct(refs []ref) []ref {
	slices.SortFunc(refs, ref.compare)
	return slices.Compact(refs)
}

type referenceJSON struct {
	Reference  string          `json:"reference,omitzero"`
	Type       string          `json:"type,omitzero"`
	Identifier *identifierJSON `json:"identifier,omitzero"`
	Display    string          `json:"display,omitzero"`
	Extension  extensionsJSON  `json:"extension,omitzero"`
}

// ref reads the reference. The target is of type usual unless it says otherwise.
// The display name is left out where the target is, or may turn out to be, a patient.
func (j *referenceJSON) ref(usual string) ref {
	if j == nil {
		return ref{}
	}
	f := parseReference(j.Reference)
	if _, stated := cutLastSegment(j.Type); f.kind == "" && isTypeName(stated) {
		f.kind = stated
	}
	if !j.Extension.sayAbsent() {
		f.display = strings.TrimSpace(j.Display)
	}
	stated := f.kind
	f.kind = cmp.Or(stated, usual)
	if f = f.cleaned(); f.form == byNothing {
		if f.identifier = j.Identifier.identifier(); f.value != "" {
			f.form = byIdentifier
		} else if stated == "" && f.display == "" {
			return ref{}
		}
	}
	if f.mayBePatient() {
		f.display = ""
	}
	return f
}

// bareRef is ref for an element whose display text is never shown.
func (j *referenceJSON) bareRef(usual string) ref {
	f := j.ref(usual)
	if f.form == byNothing {
		return ref{}
	}
	f.display = ""
	return f
}

// agentRef is ref for a practitioner or an organisation, who are never known
// by a personal number.
func (j *referenceJSON) agentRef(usual string) ref {
	f := j.ref(usual)
	if f.form == byIdentifier && (f.kind == patient || f.system == ssnSystem || j.Identifier.personal()) {
		return ref{kind: f.kind}
	}
	return f
}

func (f ref) mayBePatient() bool {
	return f.kind == patient || f.kind == "" && (f.form == byURL || f.form == byContainedID)
}

// repeats reports whether j, which may lack a type, points where other does.
func (j *referenceJSON) repeats(other *referenceJSON) bool {
	f, o := j.ref(""), other.ref("")
	if f.form == byNothing || other == nil || f.kind != "" && f.kind != patient {
		return false
	}
	return f.form == o.form && f.identifier == o.identifier ||
		f.form == byIdentifier && f.identifier == other.Identifier.identifier()
}

func (f ref) json() *referenceJSON {
	if f == (ref{}) {
		return nil
	}
	j := &referenceJSON{Type: f.kind, Display: f.display}
	switch f.form {
	case byID:
		j.Reference, j.Type = f.kind+"/"+f.value, ""
		if f.version != "" {
			j.Reference += "/_history/" + f.version
		}
	case byURL:
		j.Reference = fullURL(f.value)
	case byContainedID:
		j.Reference = "#" + f.value
	case byIdentifier:
		j.Identifier = f.identifier.json()
	case byNothing:
	}
	return j
}
