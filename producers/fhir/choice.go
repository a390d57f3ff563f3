package fhir

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The elements here have one JSON form in one version of FHIR and another in the next.

// usuallyOne is [many] for an element that is written as a list only if it must be.
type usuallyOne[T any] many[T]

func (m *usuallyOne[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return (*many[T])(m).UnmarshalJSONFrom(dec)
}

func (m usuallyOne[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(m) == 1 {
		return json.MarshalEncode(enc, &m[0])
	}
	return json.MarshalEncode(enc, []T(m))
}

// codeJSON is a CodeableConcept or a bare code.
type codeJSON conceptJSON

func (j *codeJSON) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '"' {
		return j.Code.UnmarshalJSONFrom(dec)
	}
	return json.UnmarshalDecode(dec, (*conceptJSON)(j))
}

func (j *codeJSON) concept() *conceptJSON { return (*conceptJSON)(j) }

// codeableReferenceJSON is a Reference, or R5's CodeableReference, which holds
// one or a concept. It is written as a Reference.
type codeableReferenceJSON struct {
	referenceJSON
	Inner   innerReferenceJSON `json:"reference,omitzero"`
	Concept *conceptJSON       `json:"concept,omitzero"`
}

// innerReferenceJSON is the string in a Reference, or the Reference in a CodeableReference.
type innerReferenceJSON struct {
	text  string
	whole *referenceJSON
}

func (j *innerReferenceJSON) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '{' {
		return json.UnmarshalDecode(dec, &j.whole)
	}
	return json.UnmarshalDecode(dec, &j.text)
}

func (j innerReferenceJSON) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteToken(jsontext.String(j.text))
}

func codeableReferenceTo(target *referenceJSON) *codeableReferenceJSON {
	return &codeableReferenceJSON{referenceJSON: *target, Inner: innerReferenceJSON{text: target.Reference}}
}

func (j *codeableReferenceJSON) reference() *referenceJSON {
	switch {
	case j == nil:
		return nil
	case j.Inner.whole != nil:
		return j.Inner.whole
	}
	j.Reference = j.Inner.text
	return &j.referenceJSON
}

func (j *codeableReferenceJSON) concept() *conceptJSON {
	if j == nil {
		return nil
	}
	return j.Concept
}
