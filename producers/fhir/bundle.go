package fhir

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

type bundleJSON struct {
	ResourceType string      `json:"resourceType"`
	Type         string      `json:"type"`
	Entry        []entryJSON `json:"entry"`
}

type entryJSON struct {
	FullURL  string            `json:"fullUrl,omitzero"`
	Resource jsontext.Value    `json:"resource,omitzero"`
	Request  entryRequestJSON  `json:"request,omitzero"`
	Response entryResponseJSON `json:"response,omitzero"`
}

// unpack harvests the entries of a Bundle, and of the Bundles in it, oldest first.
func (h *harvest) unpack(place string, data []byte) {
	var b struct {
		Type  string              `json:"type"`
		Meta  tolerated[metaJSON] `json:"meta"`
		Entry []jsontext.Value    `json:"entry"`
	}
	if err := json.Unmarshal(data, &b, lenient); err != nil {
		h.refuse(place, err)
		return
	}
	placeOf := func(entry int) string { return fmt.Sprintf("%sBundle entry %d: ", place, entry+1) }
	isHistory := b.Type == "history"
	var (
		entries []*Resource
		numbers []int // of the entries, from 0
	)
	atURL := map[string]*Resource{}
	for i, raw := range b.Entry {
		var entry entryJSON
		if err := json.Unmarshal(raw, &entry, lenient); err != nil {
			h.refuse(placeOf(i), err)
			continue
		}
		b.Entry[i] = nil
		// A bulk export lists its deletions in transactions, and dates only those.
		if b.Type == "transaction" && len(b.Meta) > 0 && entry.does(methodDelete) && entry.Request.IfMatch == "" {
			entry.Response.LastModified = cmp.Or(entry.Response.LastModified, b.Meta[0].LastUpdated)
		}
		r, err := h.parseEntry(&entry, isHistory)
		if err != nil {
			h.refuse(placeOf(i), err)
		}
		if err != nil || r == nil {
			continue
		}
		if r.kind == bundle && !r.withdrawn {
			b.Entry[i] = entry.Resource
		}
		entries, numbers = append(entries, r), append(numbers, i)
		if at := parseReference(entry.FullURL).cleaned(); at.form == byURL {
			atURL[at.value] = r
		}
	}

	if isHistory { // which starts with the newest
		slices.Reverse(entries)
		slices.Reverse(numbers)
		dateDeletions(entries)
	}
	for k, r := range entries {
		if i := numbers[k]; b.Entry[i] != nil {
			h.unpack(placeOf(i), b.Entry[i])
		} else {
			r.relink(atURL)
			h.keep(placeOf(i), r)
		}
	}
}

// parseEntry returns the version that an entry makes, or nil if it has counted the entry as skipped.
func (h *harvest) parseEntry(e *entryJSON, inHistory bool) (*Resource, error) {
	switch {
	case e.does(methodDelete) && e.Response.failed():
		h.skip("DELETE that failed")
		return nil, nil
	case e.does(methodDelete):
		r, err := e.deletion(inHistory, h.Location)
		if err != nil {
			return nil, err
		}
		r.server = h.serverOf(cmp.Or(e.FullURL, e.Request.URL))
		return r, nil
	case len(e.Resource) == 0 && e.does("PATCH"):
		return nil, errPatch()
	case len(e.Resource) == 0:
		h.skip(SkippedEmptyEntry)
		return nil, nil
	}
	r, err := h.parse(e.Resource, e.FullURL)
	switch {
	case err != nil:
		return nil, err
	case e.does("PATCH") && (r.kind == binary || r.kind == "Parameters"): // a history has the patched resource instead
		return nil, errPatch()
	case r.made == versions.Made{} && r.version == "" && r.kind != auditEvent:
		err = e.Response.meta().read(r, h.Location)
	}
	return r, err
}

func errPatch() error {
	return schemas.Refusal(schemas.CauseInvalid, "a PATCH cannot be applied without the server: send the whole resource as it is afterwards")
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
				*f = f.cleaned()
			}
		}
	}
}

// gatherVersions leaves one resource for each Type/id: the version that wins
// among them. It carries those others that the store must know of, to tell their
// retry from a correction or to find the patient of what was deleted.
func (h *harvest) gatherVersions() {
	same := make(map[[3]string][]*Resource, len(h.resources))
	for _, r := range h.resources {
		if r.kind != auditEvent {
			same[[3]string{r.server, r.kind, r.id}] = append(same[[3]string{r.server, r.kind, r.id}], r)
		}
	}
	winners := map[*Resource]bool{}
	for _, all := range same {
		if len(all) > 1 {
			winners[settle(all)] = true
		}
	}
	h.resources = slices.DeleteFunc(h.resources, func(r *Resource) bool {
		older := len(same[[3]string{r.server, r.kind, r.id}]) > 1 && !winners[r]
		if older {
			h.skip("older version in the same Bundle")
		}
		return older
	})
}

// settle takes versions in the order in which they were made, and returns the
// winner with its earlier ones set. A Bundle does not retry, so a version that
// it repeats stands in its last place.
func settle(all []*Resource) *Resource {
	var h history
	seen := map[version]bool{}
	for place, r := range slices.Backward(all) {
		if v := (version{Content: string(packed(r)), Made: r.made}); !seen[v] {
			seen[v], v.First.Offset = true, int64(place)
			h.add(v, r.isDeletion())
		}
	}
	winner, kept := all[h.winner().First.Offset], h.all()
	slices.SortFunc(kept, func(a, b version) int { return a.First.Compare(b.First) })
	for _, v := range kept {
		if r := all[v.First.Offset]; r != winner {
			winner.earlier = append(winner.earlier, r)
		}
	}
	return winner
}
