package fhir

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

const methodDelete = "DELETE"

type entryRequestJSON struct {
	Method  string `json:"method"`
	URL     string `json:"url"`
	IfMatch string `json:"ifMatch,omitzero"`
}

type entryResponseJSON struct {
	Status       token  `json:"status,omitzero"`
	ETag         string `json:"etag,omitzero"`
	LastModified string `json:"lastModified,omitzero"`
}

func (e *entryJSON) does(method string) bool {
	return strings.EqualFold(strings.TrimSpace(e.Request.Method), method)
}

// failed reports whether the server turned the request down. What was not found is gone all the same.
func (j entryResponseJSON) failed() bool {
	code, _, _ := strings.Cut(string(j.Status), " ")
	return len(code) == 3 && code >= "400" && code != "404" && code != "410"
}

func (j entryResponseJSON) meta() metaJSON {
	return metaJSON{VersionID: versionInTag(j.ETag), LastUpdated: j.LastModified}
}

// versionInTag reads W/"3".
func versionInTag(etag string) token {
	return token(strings.Trim(strings.TrimPrefix(strings.TrimSpace(etag), "W/"), `"`))
}

// deletion reads a DELETE entry. In a history, the URL may end in the version that the deletion made.
func (e *entryJSON) deletion(inHistory bool, loc *time.Location) (*Resource, error) {
	url := cmp.Or(e.Request.URL, e.FullURL)
	path, params, _ := strings.Cut(url, "?")
	f := parseReference(path).cleaned()
	switch {
	case f.form != byID && params != "":
		return nil, schemas.Refusal(schemas.CauseInvalid, "a conditional DELETE cannot be applied without the server: give its request.url as Type/id")
	case f.form != byID:
		return nil, schemas.Refusal(schemas.CauseInvalid, "the request.url of a DELETE must be Type/id")
	case strings.Contains(params, "cascade"):
		return nil, schemas.Refusal(schemas.CauseInvalid, "a cascading DELETE cannot be applied without the server: delete each resource by Type/id")
	case versionOf(path) != "" && !inHistory:
		return nil, schemas.Refusal(schemas.CauseInvalid, "a DELETE of one version is not supported: give its request.url as Type/id")
	case f.kind == auditEvent:
		return nil, schemas.Refusal(schemas.CauseInvalid, "a DELETE of an AuditEvent is refused: an access stays in the audit")
	}

	var stub struct { // which some servers send in place of what is gone
		Meta metaJSON `json:"meta"`
	}
	if len(e.Resource) > 0 {
		if err := json.Unmarshal(e.Resource, &stub); err != nil {
			return nil, err
		}
	}
	r, response := deletion(f.kind, f.value), e.Response.meta()
	meta := metaJSON{
		VersionID:   cmp.Or(response.VersionID, token(versionOf(path))),
		LastUpdated: response.LastUpdated,
	}
	if inHistory {
		meta.VersionID, meta.LastUpdated = cmp.Or(meta.VersionID, stub.Meta.VersionID), cmp.Or(meta.LastUpdated, stub.Meta.LastUpdated)
	}
	follows := meta.VersionID == "" && e.Request.IfMatch != ""
	if follows {
		meta.VersionID = versionInTag(e.Request.IfMatch)
	}
	err := meta.read(r, loc)
	if follows && r.made.Rank != 0 {
		r.made.Rank++
	}
	return r, cmp.Or(miscased(f.kind), err)
}

// dateDeletions takes the entries of a history, oldest first, and dates each
// deletion that does not say when it was made to just after the version before
// it. It can then be told from an earlier deletion of the same resource.
func dateDeletions(entries []*Resource) {
	before := map[[2]string]versions.Made{}
	for _, r := range entries {
		key := [2]string{r.kind, r.id}
		if made := before[key]; r.isDeletion() && r.made == (versions.Made{}) {
			r.made = versions.Made{Micros: made.Micros + min(made.Micros, 1), Rank: made.Rank + min(made.Rank, 1)}
		}
		before[key] = r.made
	}
}

// deletionEntry undoes [entryJSON.deletion].
func (r *Resource) deletionEntry() entryJSON {
	meta := r.meta()
	e := entryJSON{FullURL: r.entryURL(), Request: entryRequestJSON{Method: methodDelete, URL: r.Key()}}
	if e.Response.LastModified = meta.LastUpdated; meta.VersionID != "" {
		e.Response.ETag = `W/"` + string(meta.VersionID) + `"`
	}
	return e
}
