package fhir

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type bundleJSON struct {
	ResourceType string      `json:"resourceType"`
	Type         string      `json:"type"`
	Entry        []entryJSON `json:"entry"`
}

type entryJSON struct {
	FullURL  string         `json:"fullUrl"`
	Resource jsontext.Value `json:"resource"`
}

// unpack harvests the entries of a Bundle, and of the Bundles in it.
func (h *harvest) unpack(place string, data []byte) {
	var b struct {
		Type  string           `json:"type"`
		Entry []jsontext.Value `json:"entry"`
	}
	if err := json.Unmarshal(data, &b, lenient); err != nil {
		h.refuse(place, err)
		return
	}
	placeOf := func(entry int) string { return fmt.Sprintf("%sBundle entry %d: ", place, entry+1) }
	entries := make([]*Resource, len(b.Entry))
	atURL := map[string]*Resource{}
	for i, raw := range b.Entry {
		var entry entryJSON
		if err := json.Unmarshal(raw, &entry, lenient); err != nil {
			h.refuse(placeOf(i), err)
			continue
		}
		b.Entry[i] = nil
		if len(entry.Resource) == 0 {
			h.skip("Bundle entry with no resource")
			continue
		}
		switch r, err := h.parse(entry.Resource, entry.FullURL); {
		case err != nil:
			h.refuse(placeOf(i), err)
		case r.kind == bundle:
			h.unpack(placeOf(i), entry.Resource)
		default:
			entries[i] = r
			if at := parseReference(entry.FullURL); at.form == byURL {
				atURL[at.value] = r
			}
		}
	}

	start := len(h.resources)
	for i, r := range entries {
		if r != nil {
			r.relink(atURL)
			h.keep(placeOf(i), r)
		}
	}
	h.resources = append(h.resources[:start], h.newest(h.resources[start:], b.Type == "history")...)
}

// relink turns references to the entries of a Bundle into Type/id. They then
// hold outside it, even if another Bundle gives the same fullUrl to another resource.
func (r *Resource) relink(atURL map[string]*Resource) {
	for m := range r.family() {
		for f := range m.refs() {
			target := atURL[f.value]
			if f.form != byURL || target == nil {
				continue
			}
			if target.kind != f.kind {
				f.kind, f.display = target.kind, ""
			}
			if target.id != "" {
				f.form, f.value = byID, target.id
			}
		}
	}
}

// newest keeps one version of each resource, since all in a Bundle share a
// stamp. That is the last one, except in a history, which starts with the newest.
func (h *harvest) newest(resources []*Resource, history bool) []*Resource {
	if !history {
		slices.Reverse(resources)
	}
	seen := make(map[[2]string]bool, len(resources))
	resources = slices.DeleteFunc(resources, func(r *Resource) bool {
		key := [2]string{r.kind, r.id}
		older := seen[key] && r.kind != auditEvent
		if seen[key] = true; older {
			h.skip("older version in the same Bundle")
		}
		return older
	})
	slices.Reverse(resources)
	return resources
}
