package fhir

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

const (
	npiSystem = "http://hl7.org/fhir/sid/us-npi"
	ssnSystem = "http://hl7.org/fhir/sid/us-ssn"

	participationSystem = "http://terminology.hl7.org/CodeSystem/v3-ParticipationType"
)

// A token is an id or a code: a string, trimmed, or an integer as its digits.
type token string

func (t *token) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	tok, err := dec.ReadToken()
	if err != nil {
		return err
	}
	switch kind, text := tok.Kind(), tok.String(); {
	case kind == '"', kind == '0' && !strings.ContainsAny(text, ".eE"):
		*t = token(strings.TrimSpace(text))
	case kind != 'n':
		return errors.New("neither a string nor an integer")
	}
	return nil
}

// many is an element that is a list in some resource types or versions of
// FHIR, and single in others.
type many[T any] []T

func (m *many[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if kind := dec.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(dec, (*[]T)(m))
	}
	*m = make([]T, 1)
	return json.UnmarshalDecode(dec, &(*m)[0])
}

// extensionsJSON is read only to learn which extensions there are, and is never written.
type extensionsJSON []struct {
	URL string `json:"url"`
}

func (list extensionsJSON) sayAbsent() bool {
	for _, extension := range list {
		if saysAbsent(extension.URL) {
			return true
		}
	}
	return false
}

func (list extensionsJSON) has(url string) bool {
	for _, extension := range list {
		if extension.URL == url {
			return true
		}
	}
	return false
}

type identifierJSON struct {
	Type      *conceptJSON   `json:"type,omitzero"`
	System    token          `json:"system,omitzero"`
	Value     token          `json:"value,omitzero"`
	Extension extensionsJSON `json:"extension,omitzero"`
}

func (j *identifierJSON) identifier() identifier {
	if j == nil || j.Extension.sayAbsent() {
		return identifier{}
	}
	return identifier{string(j.System), string(j.Value)}.cleaned()
}

// personal reports a social security, passport, driving licence or national number.
func (j *identifierJSON) personal() bool {
	return j != nil && (j.System == ssnSystem || j.Type.has("SS", "PPN", "DL", "NI"))
}

func (id identifier) json() *identifierJSON {
	return &identifierJSON{System: token(id.system), Value: token(id.value)}
}

type identifiersJSON []*identifierJSON

// identifiers returns those that have a value and are not personal.
func (list identifiersJSON) identifiers() (ids []identifier) {
	for _, j := range list {
		if id := j.identifier(); id.value != "" && !j.personal() {
			ids = append(ids, id)
		}
	}
	return ids
}

func writeIdentifiers(ids []identifier) (list identifiersJSON) {
	for _, id := range ids {
		list = append(list, id.json())
	}
	return list
}

type codingJSON struct {
	System  token  `json:"system,omitzero"`
	Code    token  `json:"code,omitzero"`
	Display string `json:"display,omitzero"`
}

// conceptJSON is a CodeableConcept or a lone Coding. R5 changed many elements
// of an AuditEvent from the one to the other.
type conceptJSON struct {
	codingJSON
	Coding []codingJSON `json:"coding,omitzero"`
	Text   string       `json:"text,omitzero"`
}

func codingOf(system, code token) *conceptJSON {
	return &conceptJSON{codingJSON: codingJSON{System: system, Code: code}}
}

func conceptOf(system, code token) *conceptJSON {
	return &conceptJSON{Coding: []codingJSON{{System: system, Code: code}}}
}

// has reports whether the concept has one of the codes, in any system and
// letter case, or has it as its text.
func (j *conceptJSON) has(codes ...string) bool {
	return j != nil && slices.ContainsFunc(codes, func(code string) bool {
		is := func(c codingJSON) bool { return strings.EqualFold(string(c.Code), code) }
		return is(j.codingJSON) || slices.ContainsFunc(j.Coding, is) || strings.EqualFold(j.Text, code)
	})
}

// codes returns the concept's codes and its text.
func (j *conceptJSON) codes() (codes []string) {
	if j == nil {
		return nil
	}
	for _, c := range j.Coding {
		codes = append(codes, string(c.Code))
	}
	return append(codes, string(j.Code), j.Text)
}

func codesOf(concepts []*conceptJSON, one *conceptJSON) []string {
	codes := one.codes()
	for _, j := range concepts {
		codes = append(codes, j.codes()...)
	}
	return codes
}

func anyHas(concepts []*conceptJSON, codes ...string) bool {
	return slices.ContainsFunc(concepts, func(j *conceptJSON) bool { return j.has(codes...) })
}

// A concept says what a field is about.
type concept struct {
	codings []coding
	text    string // "" where it only repeats the first coding's display
}

type coding struct {
	identifier
	display string
}

func (j *conceptJSON) concept() (c concept) {
	if j == nil {
		return c
	}
	c.text = strings.TrimSpace(j.Text)
	for _, cj := range j.Coding {
		if cj.Code == "" {
			c.text = cmp.Or(c.text, strings.TrimSpace(cj.Display))
			continue
		}
		c.codings = append(c.codings, coding{identifier{string(cj.System), string(cj.Code)}, shorten(cj.Display)})
	}
	if len(c.codings) > 0 {
		if c.text = shorten(c.text); c.text == c.codings[0].display {
			c.text = ""
		}
	}
	return c
}

// shorten cuts a display text to the length of a name. It identifies nothing,
// so a long one is no reason to refuse a record.
func shorten(display string) string {
	display = strings.TrimSpace(display)
	if len(display) <= schemas.MaxNameBytes {
		return display
	}
	end := schemas.MaxNameBytes
	for !utf8.RuneStart(display[end]) {
		end--
	}
	return strings.TrimSpace(display[:end])
}

func (c concept) empty() bool { return len(c.codings) == 0 && c.text == "" }

// field names the concept by its first coding, or else by its text.
func (c concept) field() schemas.Field {
	if len(c.codings) == 0 {
		return schemas.Field{Name: c.text}
	}
	return schemas.Field{Name: c.codings[0].String(), Display: cmp.Or(c.codings[0].display, c.text)}
}

func (c concept) json() *conceptJSON {
	if c.empty() {
		return nil
	}
	j := &conceptJSON{Text: c.text}
	for _, coding := range c.codings {
		j.Coding = append(j.Coding, codingJSON{token(coding.system), token(coding.value), coding.display})
	}
	return j
}
