package fhir

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MarshalJSON writes the elements that Credence uses. It writes a Bundle where
// a resource alone would lose something: a fullUrl by which others may know it,
// its server, its deletion, or its earlier versions.
func (r *Resource) MarshalJSON() ([]byte, error) {
	if !usable(r.kind) {
		return nil, r.Validate()
	}
	if r.url == "" && r.server == "" && r.earlier == nil && !r.isDeletion() {
		return r.marshalAlone()
	}
	b := bundleJSON{ResourceType: bundle, Type: "collection"}
	for _, v := range r.versions() {
		if v.isDeletion() {
			b.Type, b.Entry = "batch", append(b.Entry, v.deletionEntry())
			continue
		}
		data, err := v.marshalAlone()
		if err != nil {
			return nil, err
		}
		b.Entry = append(b.Entry, entryJSON{FullURL: v.entryURL(), Resource: data})
	}
	return json.Marshal(b)
}

func (r *Resource) marshalAlone() (jsontext.Value, error) {
	s := shapeOf(r.kind)
	header := s.header()
	header.ResourceType, header.ID, header.Meta = r.kind, token(r.id), r.meta()
	for _, c := range r.contained {
		data, err := c.marshalAlone()
		if err != nil {
			return nil, err
		}
		header.Contained = append(header.Contained, data)
	}
	s.write(r)
	return json.Marshal(s)
}
